"""A generative prior with MetricNet's scale; and MetricNav*, which also guides it (App. D.2)."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from scipy import ndimage
from scipy.cluster.vq import kmeans2
from torch import Tensor
from torch.nn import functional

from pathlift_core.bench.metricnet import ScalePredictor
from pathlift_core.common.arrays import Array, lengths
from pathlift_core.common.settings import Settings
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.lift import free_space
from pathlift_core.priors.interface import Policy, Subgoal
from pathlift_core.priors.learned.generative import Guide, waypoints_of
from pathlift_core.priors.learned.policy import NetworkPolicy
from pathlift_core.sim.simulation import Simulation
from pathlift_core.train.losses import clearance_at
from pathlift_core.types import Observation

# The authors' values:
_SAMPLES = 40
_CLUSTERS = 3
_AIMING_WAYPOINT = 5
_GUIDED_STEPS = 3
_STEP_SIZE = 0.1
_BLUR = 2.0  # cells; this one is ours


class MetricSettings(Settings):
    """The defaults are the authors'."""

    gain: float = Field(default=1.0, gt=0, le=5, description="A factor on MetricNet's scale")
    goal_weight: float = Field(default=0.5, ge=0, description="Cost of turning from the goal")
    map_weight: float = Field(default=0.01, ge=0, description="Cost of passing near obstacles")
    half_width: float = Field(default=0.15, ge=0, le=1, description="Of the body, m")


class MetricNetPolicy(Policy):
    """It stands in for the policy and for the lifter, to which it passes its path's length."""

    def __init__(
        self,
        policy: NetworkPolicy,
        predictor: ScalePredictor,
        simulation: Simulation,
        tuning: MetricSettings,
    ) -> None:
        self._policy = policy
        self._predictor = predictor
        self._simulation = simulation
        self._tuning = tuning
        self.frame_count = policy.frame_count
        self.can_explore = policy.can_explore
        self.has_distance_head = policy.has_distance_head
        self.prepare = policy.prepare
        self._reach = 1.0  # m to the end of the last path

    def reset(self) -> None:
        self._policy.reset()

    def act(self, recent: list[Observation], subgoal: Subgoal | None) -> Array:
        goals = [subgoal.image] if subgoal else []
        return self.sample(self.assess([seen.colour() for seen in recent], goals)[0], 1)[0]

    def assess(self, frames: Sequence[Array], goals: Sequence[Array]) -> tuple[Tensor, Array]:
        self._image = frames[-1]
        return self._policy.assess(frames, goals)

    def sample(self, conditions: Tensor, samples: int) -> Array:
        path = self._metric_path(conditions.clone())
        self._reach = float(lengths(path[-1]))
        return path[None, None]

    def lift(self, prior: Array, frame: DepthFrame) -> Array:
        return self._reach * prior

    def _metric_path(self, conditions: Tensor) -> Array:
        samples = self._policy.sample(conditions, 1)[0]
        return samples[0] * self._scales(samples)[0]

    def _scales(self, samples: Array) -> Array:
        return self._tuning.gain * self._predictor.scales(self._image, samples)


class MetricNavPolicy(MetricNetPolicy):
    """Its map is made from perfect depth, where the lift has the sensor's."""

    def _metric_path(self, conditions: Tensor) -> Array:
        policy = self._policy
        seed = self._simulation.ticks
        field = torch.tensor(signed_distances(self._simulation.perfect_depth()))
        first = policy.sample_guided(conditions, _SAMPLES, seed, lambda actions, _: actions)[0]
        scales = torch.tensor(self._scales(first)).float()[:, None, None]
        goal = torch.tensor(consensus(first)).float()
        guide = guidance(field, goal, scales, self._tuning)
        guided = policy.sample_guided(conditions, _SAMPLES, seed, guide)[0]
        paths = torch.tensor(guided) * scales
        values = _map_values(field, paths, self._tuning.half_width)
        scores = _rescaled(_cosines(paths, goal)) + _rescaled(values)
        return paths[scores.argmax()].numpy()


def signed_distances(frame: DepthFrame) -> Array:
    """Over FreeSpace's grid: the logarithm of the cells to an obstacle, negative inside one."""
    is_free = free_space.FreeSpace(frame).clearance > free_space.CELL
    if is_free.all():
        return np.zeros(free_space.SHAPE, np.float32)
    cells = ndimage.distance_transform_edt(is_free) + ndimage.distance_transform_edt(~is_free)
    values = np.where(is_free, 1, -1) * np.log(cells + np.e)
    return np.asarray(ndimage.gaussian_filter(values, _BLUR), np.float32)


def consensus(samples: Array) -> Array:
    """The direction of the sample nearest the centre of the largest cluster."""
    points = samples[:, _AIMING_WAYPOINT].astype(float)
    directions = points / np.maximum(lengths(points), 1e-9)[:, None]
    rightmost, leftmost = directions[directions[:, 1].argsort()[[0, -1]]]
    seeds = np.linspace(rightmost, leftmost, _CLUSTERS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A cluster may be empty.
        centres, labels = kmeans2(directions, seeds, minit="matrix")
    return directions[lengths(directions - centres[np.bincount(labels).argmax()]).argmin()]


def guidance(field: Tensor, goal: Tensor, scales: Tensor, tuning: MetricSettings) -> Guide:
    """The last steps of denoising also descend a cost of direction and clearance."""

    @torch.enable_grad()
    def guide(actions: Tensor, steps_left: int) -> Tensor:
        if steps_left >= _GUIDED_STEPS:
            return actions
        moved = actions.detach().cpu().requires_grad_()
        paths = scales * waypoints_of(moved)
        values = _map_values(field, paths, tuning.half_width)
        costs = tuning.goal_weight * (1 - _cosines(paths, goal)) - tuning.map_weight * values
        return actions - _STEP_SIZE * torch.autograd.grad(costs.sum(), moved)[0].to(actions.device)

    return guide


def _cosines(paths: Tensor, goal: Tensor) -> Tensor:
    return functional.cosine_similarity(paths[:, _AIMING_WAYPOINT], goal[None], dim=-1)


def _map_values(field: Tensor, paths: Tensor, half_width: float) -> Tensor:
    """Summed over the centre line, and a line to each side."""
    tangents = functional.normalize(paths.diff(dim=1), dim=-1)
    normals = tangents.flip(-1) * tangents.new_tensor([-1, 1])
    lines = [paths[:, :-1] + side * half_width * normals for side in (-1, 0, 1)]
    return clearance_at(field[None], torch.cat(lines, dim=1)[None])[0].sum(dim=1)


def _rescaled(values: Tensor) -> Tensor:
    return (values - values.min()) / (values.max() - values.min() + 1e-9)

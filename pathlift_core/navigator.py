"""The chosen prior, its route, and the loop that feeds it.

The prior node, the simulator and replay all run this one.
"""

import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.checked_policy import CheckedMission, CheckedPolicy, Exploration
from pathlift_core.priors.choice import FEATURES, MAP, PolicySettings, load_policy
from pathlift_core.priors.distance_head import DistanceHead, DistanceSettings, localises
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.priors.interface import Policy
from pathlift_core.priors.prior import PRIOR_PERIOD, Mission
from pathlift_core.priors.topomap import read_topomap
from pathlift_core.routes.map import storage
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.storage import is_route_map
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.routes.mission.policy_steering import PolicySteering
from pathlift_core.routes.mission.spots import Spot
from pathlift_core.types import Observation, PriorOutput, Reason, Status

Goal = Array | str | Spot | None  # an image, a place's name, a spot, or none to explore
_QUIET = 3.0  # s for which a folder must be unchanged, before it is read for no goal


class NavigatorSettings(PolicySettings, DistanceSettings):
    descriptor: str = Field(
        default="",
        description="A DINOv2 model's hub name or folder, to recognise places; empty for none",
    )
    localiser: Literal["map", "policy"] = Field(
        default="map",
        description="What places a learned prior on a route map: that, or its own distance head",
    )
    learn_after: float = Field(
        default=0.0,
        ge=0,
        le=1e7,
        description="A route map learns a change that has lasted this long, s; 0 for never",
    )
    period: float = Field(
        default=PRIOR_PERIOD, ge=0.05, le=1, description="Between frames in its training, s"
    )

    @property
    def uses_map(self) -> bool:
        """Whether a route is best taught to it as a route map, and not as a topomap."""
        prior = self.prior.lower()
        return prior == MAP or (prior != FEATURES and self.localiser == "map")


class Navigator:
    """Holds what outlasts a goal: the policy, the route, and where on it the robot is."""

    def __init__(self, settings: NavigatorSettings, policy: Policy | None = None) -> None:
        """`policy` takes the place of the one that the settings name."""
        self.settings = settings
        policy = policy or load_policy(settings)
        self._policy = None
        if policy:
            if settings.localiser == "policy" and not localises(policy):
                raise ValueError(f"{policy} has no distance head: set localiser to map")
            timeout = settings.policy_timeout if settings.is_external else None
            self._policy = CheckedPolicy(policy, timeout)
        self.frame_count = policy.frame_count if policy else 1
        self.use(())

    def __str__(self) -> str:
        return str(self._policy.policy) if self._policy else self.settings.prior.lower()

    @property
    def needs_calibration(self) -> bool:
        """A distance head needs none. It places its policy wherever no metric map does."""
        return self._is_metric or not (self._policy and localises(self._policy.policy))

    @property
    def needs_odometry(self) -> bool:
        """A route map is followed by pose and depth too. Other routes take images alone."""
        return self._is_metric or (self._policy is not None and self._policy.policy.needs_depth)

    @property
    def _is_metric(self) -> bool:
        """A map that is loaded still counts if its folder has gone."""
        if self._map_prior and self._map_prior.route.has_poses:
            return True
        route = self._route
        return self.settings.uses_map and isinstance(route, Path) and is_route_map(route)

    def use(self, route: Path | Iterable[Array]) -> None:
        """Follow a route map's or a topomap's folder, or these images in order."""
        self._route = route if isinstance(route, Path) else list(route)
        self._map_prior: MapPrior | None = None
        self._loaded_at = 0  # the folder's time of change, ns
        self._checked_at = -1
        self._fault = ""

    def switch(self, folder: Path) -> None:
        """As `use`, but the folder is read now. If it is refused, the last route stays."""
        before = (self._route, self._map_prior, self._loaded_at)
        self.use(folder)
        try:
            self._read_route()
        except BaseException:
            self._route, self._map_prior, self._loaded_at = before
            raise

    def refresh(self) -> str:
        """Read a folder that has changed, once it is quiet. Returns what is wrong with it."""
        folder = self._route
        if not isinstance(folder, Path):
            return ""
        changed_at = _changed_at(folder)
        is_quiet = abs(time.time() - changed_at / 1e9) > _QUIET
        if changed_at != self._checked_at and is_quiet:
            self._checked_at = changed_at
            try:
                self._fault = self._read_route()
            except (ValueError, OSError) as error:
                self._fault = explain(error)
        return self._fault if changed_at == self._checked_at else ""

    @property
    def loaded_map(self) -> MapPrior | None:
        return self._map_prior

    def _read_route(self) -> str:
        """Returns any damage that it can be used in spite of."""
        return "; ".join(self.map_prior().route.damage[:1])

    def mission(self, goal: Goal, seen: Observation, start: str | None = None) -> Mission:
        """Take up a goal. `seen` is any observation by the robot's camera."""
        checked = self._policy
        policy = checked and checked.policy
        if checked:
            checked.begin_goal()
        if goal is None:
            if not (checked and checked.policy.can_explore):
                raise ValueError(
                    f"{self} needs a goal: of ours, only NoMaD and FlowNav can explore"
                )
            return Exploration(checked)
        if policy and policy.needs_goal_pose and not self._is_metric:
            raise ValueError(f"{policy} steers to a pose, which only a route map gives")
        if self._route:
            prior = self.map_prior()
        elif isinstance(goal, str | Spot):
            raise ValueError("a place needs a route map")
        else:  # The goal image is all the route that there is.
            prior, start = MapPrior(RouteMap.from_images([goal], None, None)), None

        if prior.route.has_poses:
            prior.go_to(goal, start)
        elif checked and localises(policy):
            settings = self.settings
            head = DistanceHead(policy, prior.route.images(), seen, settings.samples, settings)
            prior.go_by_head(goal, start, head)
            return CheckedMission(checked, prior)
        else:
            prior.go_by_features(goal, start, seen, by_heading=self.settings.uses_map)
        return PolicySteering(prior, checked) if checked else prior

    def map_prior(self) -> MapPrior:
        """It is loaded again only if more than its names and zones have changed.

        So the robot keeps its place through such an edit.
        """
        changed_at = _changed_at(self._route) if isinstance(self._route, Path) else 0
        if self._map_prior is None or changed_at != self._loaded_at:
            if not (self._map_prior and self._map_prior.route.take_up_names()):
                self._map_prior = MapPrior(self._loaded_route(), self.settings.learn_after)
            self._loaded_at = changed_at
        return self._map_prior

    def _loaded_route(self) -> RouteMap:
        route, descriptor = self._route, self.settings.descriptor or None
        if not isinstance(route, Path):
            return RouteMap.from_images(route, None, None, descriptor)
        if self.settings.uses_map or not is_route_map(route):
            return RouteMap.load(route, descriptor)
        taught = RouteMap.load(route)  # Its images are taken as a topomap.
        chain = RouteMap.from_images(taught.images(), None, None, descriptor)
        for name, keyframe in taught.places.items():
            chain.places[name] = min(bisect_left(taught.index.keyframes, keyframe), len(chain) - 1)
        if taught.zones.all:
            chain.damage.append("its closures and zones count only with the map's own localiser")
        return chain

    def last_image(self) -> Array | None:
        """The one that was taught last, or None if there is no route."""
        return next(iter(deque(self._images(), maxlen=1)), None)

    def _images(self) -> Iterable[Array]:
        if not isinstance(self._route, Path):
            return self._route
        if is_route_map(self._route):
            return RouteMap.load(self._route).images()
        return read_topomap(self._route)


def refusal(error: Exception) -> Reason:
    """Why the robot stands still after `take_up` has raised this."""
    return Status.GOAL_REFUSED.worded(f"{Status.GOAL_REFUSED}: {explain(error)}")


def _changed_at(folder: Path) -> int:
    """When the folder or a file in it was last written, in nanoseconds. Learning does not count."""
    if is_route_map(folder):
        return storage.changed_at(folder)
    paths = [folder, *folder.glob("[!.]*")]
    return max((path.stat().st_mtime_ns for path in paths if path.exists()), default=0)


class PriorLoop:
    """Keeps one observation a period, and asks the mission about the latest of them."""

    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator
        self._context = FrameBuffer[Observation](navigator.settings.period, navigator.frame_count)
        self.recent: list[Observation] = []  # one for each of the last periods, oldest first
        self._goal: tuple[Goal, str | None] = (None, None)
        self._mission: Mission | None = None
        self._answer = (PriorOutput(), Pose())

    def is_due(self, stamp: float) -> bool:
        """Whether `add` would keep an observation with this stamp."""
        return self._context.is_due(stamp)

    def add(self, seen: Observation) -> bool:
        """Say whether it was kept. Another thread may be answering meanwhile."""
        is_kept = self._context.add(seen.stamp, seen)
        if is_kept:
            self.recent = self._context.frames()
        return is_kept

    def go_to(self, goal: Goal, start: str | None = None) -> None:
        """The goal is checked by `take_up`, once an observation has shown the camera."""
        self._goal = (goal, start)
        self._mission = None

    def take_up(self, seen: Observation) -> Mission:
        """`seen` shows the camera. Raises ValueError if the goal is refused."""
        goal, start = self._goal
        self._mission = self._mission or self._navigator.mission(goal, seen, start)
        return self._mission

    def answer(self, recent: list[Observation]) -> PriorOutput:
        """Which way to go, in the body frame of the last of these, which came from `recent`."""
        return self.take_up(recent[-1]).guide(recent)

    def track(self, recent: list[Observation]) -> None:
        """With no goal, only keep the robot's place on a map that is already loaded."""
        self._mission = None
        prior = self._navigator.loaded_map
        if prior is not None:
            prior.stop()
            prior.guide(recent)

    def step(self, seen: Observation) -> tuple[PriorOutput, Pose]:
        """Add and answer in one thread. Between periods, the last answer and its pose hold."""
        if self.add(seen):
            self._answer = (self.answer(self.recent), seen.odometry or Pose())
        return self._answer

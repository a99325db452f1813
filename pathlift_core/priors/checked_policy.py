"""Asks a policy, and turns whatever goes wrong into a stop with its reason."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pathlift_core.common.arrays import as_floats
from pathlift_core.common.settings import explain
from pathlift_core.geometry.upright import quarter_turns, turned, upright
from pathlift_core.priors.external.watchdog import Watchdog
from pathlift_core.priors.interface import Policy, Subgoal
from pathlift_core.priors.prior import Mission
from pathlift_core.types import Observation, PriorOutput, Status

_MOST_SAMPLES = 64
_MOST_WAYPOINTS = 1000


class CheckedPolicy:
    def __init__(self, policy: Policy, timeout: float | None) -> None:
        """With no `timeout`, in seconds, it waits for as long as the policy takes."""
        self.policy = policy
        self._watchdog = Watchdog(timeout) if timeout else None
        self._needs_reset = True

    def begin_goal(self) -> None:
        self._needs_reset = True

    def toward(self, subgoal: Subgoal | None, recent: list[Observation]) -> PriorOutput:
        """With no subgoal, it explores."""
        if self.policy.needs_depth and recent[-1].depth is None:
            return PriorOutput(reason=Status.NO_DEPTH.worded(f"{self.policy} has no depth image"))

        def act() -> PriorOutput:
            answer = self.policy.act([_upright(seen) for seen in recent], subgoal)
            samples = as_floats(answer, "its answer", ("N", 2), ("P", "N", 2))
            return PriorOutput(samples if samples.ndim == 3 else samples[None])

        return self.checked(act)

    def checked(self, ask: Callable[[], PriorOutput]) -> PriorOutput:
        """`ask` is anything that calls the policy."""

        def work() -> PriorOutput:
            if self._needs_reset:
                self.policy.reset()
                self._needs_reset = False
            return ask()

        try:
            output = self._watchdog.call(work) if self._watchdog else work()
            if not np.isfinite(output.samples).all():
                raise ValueError("its waypoints are not finite")
            if output.samples.shape[1] > _MOST_WAYPOINTS:
                raise ValueError(f"it gives over {_MOST_WAYPOINTS} waypoints")
        except Exception as error:  # It may be other people's code.
            cause = explain(error) or type(error).__name__
            text = f"the policy {self.policy} has failed: {cause:.300}"
            return PriorOutput(reason=Status.BAD_PRIOR.worded(text))
        return replace(output, samples=output.samples[:_MOST_SAMPLES])


@dataclass(frozen=True)
class Exploration:
    policy: CheckedPolicy

    def guide(self, recent: list[Observation]) -> PriorOutput:
        return self.policy.toward(None, recent)


@dataclass(frozen=True)
class CheckedMission:
    """For a mission that calls the policy by itself."""

    policy: CheckedPolicy
    mission: Mission

    def guide(self, recent: list[Observation]) -> PriorOutput:
        return self.policy.checked(lambda: self.mission.guide(recent))


def _upright(seen: Observation) -> Observation:
    if seen.camera and seen.mount:
        image, camera, mount = upright(seen.colour(), seen.camera, seen.mount)
        depth = seen.depth and seen.depth.upright()
        return replace(seen, image=image, camera=camera, mount=mount, depth=depth)
    turns = quarter_turns(None, seen.mount) if seen.mount else 0
    return replace(seen, image=turned(seen.colour(), turns))

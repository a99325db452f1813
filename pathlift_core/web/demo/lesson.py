"""Someone teaches the simulated robot the rooms that its map lacks."""

from collections.abc import Iterator
from pathlib import Path

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import RouteRecorder
from pathlift_core.sim.office import EAST_WING, HALL, OfficeSimulation
from pathlift_core.sim.simulation import TICK
from pathlift_core.types import Observation
from pathlift_core.viz.growing_plan import GrowingPlan
from pathlift_core.web.remote import Heard, Live, Teaching

_REST = 10.0  # s in each room, for it to be named


class Lesson:
    """It hosts the classes that the recorder node hosts."""

    def __init__(self, simulation: OfficeSimulation, folder: Path, live: Live) -> None:
        self.recorder = RouteRecorder(folder)
        self._plan = GrowingPlan(self.recorder)
        self._simulation = simulation
        self._folder = folder
        self._live = live
        self._steps = self._walk()
        simulation.put_down(HALL)

    def steer(self) -> bool:
        """Before each tick. False once the walk is over."""
        return next(self._steps, False) is None

    def record(self, seen: Observation) -> None:
        self.recorder.add(seen)
        if floor := self._plan.redrawn():
            self._live.taught_floor = Heard(floor)
        pose = self._plan.odom.compose(seen.odometry or Pose())
        self._live.teaching = Heard(Teaching(self._folder, len(self.recorder.route), pose))

    def _walk(self) -> Iterator[None]:
        for room in EAST_WING:
            yield from self._simulation.shown_to(room)
            yield from [None] * round(_REST / TICK)

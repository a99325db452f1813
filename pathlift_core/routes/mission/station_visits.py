"""Puts stations round a mission: out of the one that the robot is at, and into its goal."""

import math
from contextlib import suppress
from dataclasses import replace

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.localiser import Localiser
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.mission.berth import Berth
from pathlift_core.routes.mission.docking import Entering, Leaving, Passage
from pathlift_core.routes.mission.gauge import LOOSE, Marks
from pathlift_core.routes.mission.goal_lookup import Target
from pathlift_core.routes.mission.map_mission import MapMission
from pathlift_core.routes.mission.station import Station
from pathlift_core.types import PriorOutput, Status

_TRIES = 3
_SAME_POSE = (0.1, 0.2)  # m and rad, within which a goal means the station
_SAME_VIEW = (0.04, 0.08)  # m and rad, within which a view is the station's own
_FITTING = 0.7  # share of it that must fit
_SLACK = 0.5  # m by which the localiser must disagree, to take the robot off an approach


class StationVisits:
    def __init__(self, localiser: Localiser) -> None:
        self._localiser = localiser
        self._route = localiser.route
        self._stations: dict[tuple[str, int], Station] = {}
        self._berth: Berth | None = None  # while the robot is on an approach
        self._hint: int | None = None
        self._moved = Pose()  # since it was switched on, put down, or told where it is
        self._wheels = Pose()
        self.stop()

    def stop(self) -> None:
        self._goal: Station | None = None
        self._passage: Passage | None = None
        self._ending: PriorOutput | None = None
        self._is_new = True
        self._tries = 0

    def suggest(self, keyframe: int) -> None:
        """The robot is said to stand there now."""
        self._hint, self._moved = keyframe, Pose()

    def aim_at(self, target: Target) -> Target:
        """Where the mission should go. Raises ValueError for a station that has no approach."""
        self.stop()
        self._goal = self._station_at(target)
        if self._goal is None:
            return target
        self._tolerance = self._route.stations[self._goal.name]
        return self._goal.entry

    def _station_at(self, target: Target) -> Station | None:
        route = self._route
        for name in route.stations:
            near = route.graph.layout_around(target.keyframe, 1.0).get(route.places[name])
            offset = near and target.offset.relative_to(near)
            if offset and _is_within(offset, _SAME_POSE):
                return self._station(name)
        return None

    def follow(self, wheels: Pose) -> None:
        """After each update of the localiser, with the step that odometry reported."""
        self._wheels = wheels
        motion, berth = self._localiser.motion, self._berth
        self._moved = Pose() if motion.is_broken else self._moved.compose(motion.step.mean)
        if not _is_within(self._moved, _SAME_POSE):
            self._hint = None
        if berth is None:
            return
        passage = self._passage
        berth.update(motion.step.mean, motion.view if not passage or passage.is_lined_up else None)
        if not (passage or berth.station.holds(berth.pose.mean)) or self._is_elsewhere(berth):
            self._berth = self._passage = None

    def guide(self, mission: MapMission, period: float) -> PriorOutput:
        if self._ending:
            return self._ending
        if self._is_new and self._route.stations:
            self._berth = self._berth or self._find_berth()
            self._is_new = not (self._berth or self._localiser.belief.sure())
            if self._berth:
                self._passage = self._passage_from(self._berth)
        if self._passage:
            if output := self._pass(self._passage, period):
                return output
            mission.restart()
        output = mission.guide(period)
        goal = self._goal
        if goal is None:
            return output
        pose = output.arrived and mission.followed and goal.pose_of(mission.followed.place)
        if not pose:
            return replace(output, distance_left=output.distance_left + goal.length)
        self._berth = Berth(goal, pose.mean)
        self._passage = self._passage_from(self._berth)
        return PriorOutput(reason=Status.CONFIRMING, distance_left=goal.length)

    def _passage_from(self, berth: Berth) -> Passage:
        return Entering(berth, self._tolerance) if berth.station is self._goal else Leaving(berth)

    def _pass(self, passage: Passage, period: float) -> PriorOutput | None:
        """None once the robot is off the approach."""
        berth = passage.berth
        output = passage.guide(self._wheels, period)
        if isinstance(passage, Entering):
            if output and not self._route.zones.barred.edges.isdisjoint(berth.station.edges):
                return PriorOutput(reason=Status.NO_WAY)
            self._tries += bool(passage.fault)  # A wait is no try, as it may be for a pause.
            if output is None and self._tries < _TRIES:
                self._passage = Leaving(berth, turns=False)
                return PriorOutput(reason=Status.CONFIRMING)
            if passage.fault:
                text = f'could not dock at "{berth.station.name}" in {_TRIES} tries'
                output = PriorOutput(reason=Status.NOT_DOCKED.worded(f"{text}: {passage.fault}"))
            if output and (output.arrived or passage.fault):
                self._ending, self._passage = output, None
        if output is None:
            self._passage = self._berth = None
        return output

    def _is_elsewhere(self, berth: Berth) -> bool:
        """As after it was carried off."""
        sure = self._localiser.belief.sure()
        pose = sure and berth.station.pose_of(sure.place)
        is_off = not pose or math.dist(pose.mean[:2], berth.pose.mean[:2]) > _SLACK
        return bool(sure) and is_off

    def _find_berth(self) -> Berth | None:
        """By the localiser; or, before that is sure, by a hint or by the station's very view.

        A robot that is switched on there can neither turn nor drive to find itself.
        """
        sure = self._localiser.belief.sure()
        view = Marks(self._localiser.motion.view)
        found = []
        for name in self._route.stations:
            with suppress(ValueError):
                station = self._station(name)
                pose = station.pose_of(sure.place) if sure else self._seen_at(station, view)
                found += [Berth(station, pose.mean)] if pose and station.holds(pose.mean) else []
        hinted = [berth for berth in found if self._is_hinted(berth.station)]
        found = hinted or found
        if not found or (len(found) > 1 and not sure):
            return None
        if not sure:
            self._localiser.suggest(found[0].station.keyframe)
        return min(found, key=lambda berth: berth.pose.mean.distance)

    def _seen_at(self, station: Station, view: Marks) -> UncertainPose | None:
        if not _is_within(self._moved, _SAME_POSE):
            return None
        pose, fitting = station.marks[0].fit(view, LOOSE)
        if math.isnan(fitting):
            is_blind_there = station.marks[0].is_blank and view.is_blank
            return pose if is_blind_there and self._is_hinted(station) else None
        return pose if fitting > _FITTING and _is_within(pose.mean, _SAME_VIEW) else None

    def _is_hinted(self, station: Station) -> bool:
        if self._hint is None:
            return False
        pose = station.pose_of(MapPose(self._hint, UncertainPose()))
        return bool(pose and pose.mean.distance < _SLACK)

    def _station(self, name: str) -> Station:
        key = (name, self._route.places[name])
        if key not in self._stations:
            self._stations[key] = Station(self._route, name)
        return self._stations[key]


def _is_within(pose: Pose, limits: tuple[float, float]) -> bool:
    return pose.distance < limits[0] and abs(pose.yaw) < limits[1]

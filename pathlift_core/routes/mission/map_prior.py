"""A route map as a prior: it takes a goal, and then gives a direction for each observation."""

import math
from dataclasses import replace

import numpy as np

from pathlift_core.common.arrays import Array, check_rgb
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.geometry.upright import quarter_turns, turned
from pathlift_core.priors.distance_head import DistanceHead
from pathlift_core.priors.matching import MIN_MATCHES, find_features
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes.localisation.belief import Hypothesis
from pathlift_core.routes.localisation.distance_evidence import DistanceEvidence
from pathlift_core.routes.localisation.localiser import Localiser
from pathlift_core.routes.localisation.match_evidence import MatchEvidence
from pathlift_core.routes.localisation.place_evidence import PlaceEvidence
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.map_view import MapView
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zone_updates import ZoneUpdates
from pathlift_core.routes.mission.goal_lookup import Target, find_image
from pathlift_core.routes.mission.image_steering import ChainSteering, FeatureSteering, HeadSteering
from pathlift_core.routes.mission.location import Location, Locator
from pathlift_core.routes.mission.map_mission import MapMission
from pathlift_core.routes.mission.nearby_zones import NearbyZones
from pathlift_core.routes.mission.spots import Spot, find_spot, keyframes_by
from pathlift_core.routes.mission.station_visits import StationVisits
from pathlift_core.routes.mission.steering import LineSteering, Steering
from pathlift_core.routes.sensing.snapshot import Snapshot, brightened, shrunk
from pathlift_core.routes.teaching.learning import MapLearner
from pathlift_core.types import Observation, PriorOutput, Status

_LONGEST_PERIOD = 1.0  # s that a gap in the observations counts as, in any wait
_AHEAD = 3.0  # m along edges


class MapPrior:
    """On a metric map, it stays localised from one goal to the next."""

    def __init__(self, route: RouteMap, learn_after: float = 0.0) -> None:
        """The map learns a change that has lasted `learn_after` seconds; with 0, never."""
        self.route = route
        self._zone_updates = ZoneUpdates(route)
        self._learner = MapLearner(route, learn_after) if learn_after else None
        self.localiser = Localiser(route)
        self._visits = StationVisits(self.localiser)
        self._locator = Locator(route)
        self._nearby_zones = NearbyZones(route)
        self._has_poses = route.has_poses
        self._mission: MapMission | None = None
        self._head: DistanceHead | None = None
        self._mismatch: str | None = None  # of the robot's sensors and the map's
        self._stamp = 0.0
        self._pose = Pose()  # in odom
        self._turn_error = 0.0  # rad, in the last step
        self.has_jumped = False  # At the last observation, odom no longer fitted the one before.

    def go_to(self, goal: str | Spot | Array, start: str | None = None) -> None:
        """Raises ValueError for an unknown place, or an image that shows none; the robot stops."""
        self.stop()
        if self._has_poses:
            target = self._visits.aim_at(self.target_of(goal))
            self._begin(LineSteering(self.localiser, target), target.keyframe, start)
        else:
            self.go_by_features(goal, start)

    def go_by_features(
        self,
        goal: str | Spot | Array,
        start: str | None,
        seen: Observation | None = None,
        by_heading: bool = True,
    ) -> None:
        """On a route of images. `seen` shows the camera, so that its own photos are met exactly."""
        self.stop()
        own = None
        if not isinstance(goal, str | Spot):
            check_rgb(goal)
            if len(find_features(brightened(goal))[0]) < MIN_MATCHES:
                raise ValueError("the goal image has too little texture to be recognised")
            if seen is not None:
                self.route.assume_camera(*seen.calibration())
                if goal.shape == seen.colour().shape:
                    own = Snapshot.of(Observation(goal, *seen.calibration()))
                goal = turned(goal, quarter_turns(*seen.calibration()))
        keyframe = self.target_of(goal).keyframe
        matches = MatchEvidence(self.route)
        self.localiser = Localiser(self.route, None, [PlaceEvidence(self.route), matches])
        steering = FeatureSteering(self.localiser, matches, keyframe, own, by_heading)
        self._begin(steering, keyframe, start)

    def go_by_head(self, goal: str | Spot | Array, start: str | None, head: DistanceHead) -> None:
        """On a route of images, which are the head's."""
        self.stop()
        if isinstance(goal, str | Spot):
            keyframe = self.target_of(goal).keyframe
        else:
            jpeg = Keyframe.of_image(goal, None, None).jpeg
            copies = (n for n, taught in enumerate(self.route.keyframes) if taught.jpeg == jpeg)
            keyframe = head.aim_at(goal, next(copies, None))
        distances = DistanceEvidence(head.distances, len(self.route), head.settings)
        self.localiser = Localiser(self.route, None, [distances])
        self._begin(HeadSteering(head, distances, keyframe), keyframe, start)
        self._head = head

    def _begin(self, steering: Steering, goal: int, start: str | None) -> None:
        if start is not None:
            self._hint_at(self.route.keyframe_of(start))
        self._mission = MapMission(self.localiser, steering, goal)

    def _hint_at(self, keyframe: int) -> None:
        self.localiser.suggest(keyframe)
        self._visits.suggest(keyframe)

    def suggest(self, pose: Pose) -> None:
        """The robot is said to be there, in the map frame. Raises ValueError if that is off it."""
        self._check_has_poses()
        self._hint_at(keyframes_by(self.route, self.route.poses, pose.position)[0])
        self._locator.suggest(pose, self._pose)

    def location(self) -> Location | None:
        """None until a metric map has some idea of where the robot is."""
        if not (self._has_poses and self._stamp):
            return None
        found = self._locator.locate(self.localiser.belief, self._belief(), self._pose, self._stamp)
        return found and replace(found, way=self._way_from(found.keyframe))

    def stop(self) -> None:
        """Drop the goal. `guide` then only keeps track of the robot."""
        self._mission = None
        self._head = None
        self._visits.stop()

    def guide(self, recent: list[Observation]) -> PriorOutput:
        """Only the last observation counts, except to a distance head."""
        seen = recent[-1]
        localiser = self.localiser
        period = min(seen.stamp - self._stamp, _LONGEST_PERIOD)
        self._stamp = seen.stamp
        self._zone_updates.check()
        mission = self._mission
        if self._has_poses:
            if seen.odometry is None:
                return PriorOutput(reason=Status.NO_POSE)
            self._track(seen, seen.odometry)
        elif mission and self._head:
            self._head.look(recent)
            localiser.update_by_image(Snapshot(shrunk(seen.colour())), mission.is_lost)
        elif mission and seen.image is None:
            reason = "the route has only images, and cannot place a robot that has no colour camera"
            return PriorOutput(reason=Status.INPUT_MISSING.worded(reason))
        elif mission:
            localiser.update_by_image(localiser.snapshot(seen), mission.is_lost)
        if mission is None:
            return PriorOutput(reason=Status.NO_GOAL)
        if self._mismatch:
            return PriorOutput(reason=Status.INPUT_MISSING.worded(self._mismatch))
        output = self._visits.guide(mission, period if period > 0 else PRIOR_PERIOD)
        if self._is_chain_barred(mission):
            output = PriorOutput(reason=Status.NO_WAY)
        elif self.route.zones.all and self._has_poses and len(output.samples):
            output = self._heeding_zones(output, mission.followed)
        return replace(output, confidence=self._confidence(), turn_error=self._turn_error)

    def _heeding_zones(self, output: PriorOutput, followed: Hypothesis | None) -> PriorOutput:
        areas = self._nearby_zones.keep_outs(self.localiser.belief, followed)
        followed = followed or self._belief()
        if followed is None:
            return replace(output, areas=areas)
        if not (output.turn_only or output.approach):
            way = np.array([(0.0, 0.0), *(pose[:2] for _, pose in self.way_ahead()[1:])])
            areas += self._nearby_zones.doors(followed.place, way)
        allowed = self.route.zones.pace(followed.place, output.samples[0, -1])
        return replace(output, pace=min(output.pace, allowed), areas=areas)

    def _is_chain_barred(self, mission: MapMission) -> bool:
        """A route of images has only the one way."""
        if not (isinstance(mission.steering, ChainSteering) and mission.followed):
            return False
        ahead = range(mission.followed.place.keyframe, mission.steering.goal)
        return any(edge.start in ahead for edge in self.route.zones.barred.edges)

    def _track(self, seen: Observation, pose: Pose) -> None:
        wheels, self._pose = pose.relative_to(self._pose), pose
        if self._mismatch != "":  # Once it has been served, odometry bridges a sensor's outage.
            self._mismatch = self.localiser.mismatch(seen)
        self.localiser.update(seen, PRIOR_PERIOD)
        motion = self.localiser.motion
        self.has_jumped = motion.has_jumped or motion.is_broken
        self._turn_error = 0.0 if self.has_jumped else motion.turn_error
        self._nearby_zones.follow(self.localiser.belief, motion.step)
        self._visits.follow(wheels)
        if self._learner:
            self._learner.update(seen.stamp, motion.view, self.localiser.belief.sure())

    def view(self) -> MapView:
        """While the robot is not found, the map's beginning is put where it stands."""
        belief = self._belief()
        if belief is None:
            unplaced = MapView.around(self.route, MapPose(0, UncertainPose()), self._pose)
            return replace(unplaced, deviation=math.inf)
        view = MapView.around(self.route, belief.place, self._pose)
        way = self._way_from(belief.place.keyframe)
        return replace(view, planned=[n for n in way if n in view.keyframes]) if way else view

    def way_ahead(self) -> list[tuple[int, Pose]]:
        """While it follows a metric map: the next keyframes, with their poses in the body frame."""
        belief = self._belief()
        assert belief is not None
        place = belief.place
        poses = self.route.graph.around(place.keyframe, _AHEAD)
        way = self._way_from(place.keyframe) or [place.keyframe]
        return [(n, poses[n].mean.relative_to(place.pose.mean)) for n in way if n in poses]

    def next_keyframe(self) -> int:
        """The same for a route of images only: the one to head for."""
        steering = self._mission and self._mission.steering
        assert isinstance(steering, ChainSteering)
        return steering.subgoal

    def whereabouts(self) -> str:
        """For the log."""
        belief = self._belief()
        place = self.route.describe(belief.place.keyframe) if belief else "an unknown place"
        return f"at {place}; {self._pose.describe()} in odom" if self._has_poses else ""

    def target_of(self, goal: str | Spot | Array) -> Target:
        """Raises ValueError, with the cause, for a goal that it would refuse."""
        if isinstance(goal, str):
            return Target(self.route.keyframe_of(goal))
        if not isinstance(goal, Spot):
            return find_image(self.route, goal)
        self._check_has_poses()
        if goal.in_map_frame:
            return find_spot(self.route, self.route.poses, goal)
        if not self.localiser.belief.sure():
            raise ValueError(
                "the robot has yet to find itself on the map: send it to a place first"
            )
        in_odom = self.view().keyframes
        poses = np.full((len(self.route), 3), np.nan)
        poses[list(in_odom)] = list(in_odom.values())
        return find_spot(self.route, poses, goal)

    def _check_has_poses(self) -> None:
        if not self._has_poses:
            raise ValueError("a pose needs a route map that was taught with odometry")

    def _way_from(self, keyframe: int) -> list[int]:
        """The keyframes that it plans to pass."""
        steering = self._mission and self._mission.steering
        return steering.replanner.way_from(keyframe) if isinstance(steering, LineSteering) else []

    def _belief(self) -> Hypothesis | None:
        belief = self.localiser.belief
        followed = self._mission.followed if self._mission else None
        return followed if followed in belief.hypotheses else next(iter(belief.contenders()), None)

    def _confidence(self) -> float:
        """The probability of the place that it goes by."""
        believed = self._belief()
        return min(self.localiser.belief.share_at(believed.place), 1.0) if believed else 0.0

"""What the robot does about a zone that it stands in, and about a door that is shut."""

from dataclasses import replace

import cv2
import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths, progress_along, resample
from pathlift_core.geometry.polygons import gaps_to
from pathlift_core.geometry.poses import wrap_angle
from pathlift_core.planning.behaviour import Behaviour
from pathlift_core.planning.errands import Errand
from pathlift_core.planning.follow import driving
from pathlift_core.planning.look import GLANCE
from pathlift_core.planning.scene import Scene
from pathlift_core.planning.search import Ends, among
from pathlift_core.safety.check import ROOMY
from pathlift_core.types import Plan, Status

_STANDING_BACK = 0.6  # m from a shut door's zone, which leaves room for whoever comes out


class GetOut(Errand):
    """Leaves by the shortest way, or else stands. It may still turn to find out where it is."""

    status = Status.LEAVING_ZONE

    def step(self, scene: Scene) -> Plan | None:
        intent = scene.intent
        if not intent.trespassed:
            return None
        if intent.heading is not None:
            plan = scene.turn(wrap_angle(intent.heading - scene.pose.yaw), Status.TURNING)
        else:
            plan = super().step(scene)
        name = intent.trespassed[0].name
        stop = Status.IN_ZONE.worded(f'it stands in the zone "{name}", and sees no way out')
        return plan if plan and plan.reason is not Status.BLOCKED else Plan.stop(stop)

    def _call(self, scene: Scene) -> Ends | None:
        outlines = [  # A zone's every corner would take too long.
            cv2.approxPolyDP(area.corners.astype(np.float32), ROOMY / 2, closed=True)[:, 0]
            for area in scene.intent.trespassed
        ]
        clear = scene.sweeper.body.outer_radius + scene.settings.margin + ROOMY

        def is_outside(places: Array) -> Array:
            return np.all([gaps_to(corners, places) > clear for corners in outlines], axis=0)

        return among(is_outside)


class WaitAtDoor(Behaviour):
    """Drives up to a shut door, stands clear of it, and faces it so as to see it open."""

    def __init__(self) -> None:
        self._driving = driving()

    def cancel(self) -> None:
        self._driving.cancel()

    def step(self, scene: Scene) -> Plan | None:
        door = scene.intent.door
        if door is None:
            self.cancel()
            return None
        way = resample(door.way, ROOMY / 2)
        gaps = gaps_to(door.corners, way)
        is_near = gaps < scene.sweeper.body.outer_radius + _STANDING_BACK
        before = way[: is_near.argmax()]
        before = before[arc_lengths(way)[: len(before)] > progress_along(way, scene.pose.position)]
        if len(before) > 1:
            line = np.vstack([scene.pose.position, before[1:]])
            intent = replace(scene.intent, line=line, nearness=1.0, lift=lambda _: [])
            if plan := self._driving.step(replace(scene, intent=intent)):
                return plan
        scene.clock.restart()
        middle = way[gaps <= gaps.min() + ROOMY].mean(axis=0)
        reason = Status.DOOR_SHUT.worded(f'waiting for the door "{door.name}" to open')
        return scene.face(middle, GLANCE / 2) or Plan.stop(reason)

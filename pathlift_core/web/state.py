"""The robot at this moment, as JSON."""

import math
from typing import Any

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths
from pathlift_core.types import Status, code_of
from pathlift_core.web.advice import Advice, advise, sentence
from pathlift_core.web.building import Building
from pathlift_core.web.remote import Heard, Live, Remote

Json = dict[str, Any]
STALE = 1.25  # s; the page asks four times a second, and so shows it within 2 s
_WARNING_LIFE = 3.0  # s; each node reports once a second
_RESUMABLE = (Status.PAUSED, Status.HELD, Status.STALLED)


def state_of(robot: Remote, building: Building | None) -> Json:
    live = robot.live
    status, charge, floor = _status(live), live.battery, live.shown[1]
    reports = (heard.value for heard in live.warnings.values() if heard.age < _WARNING_LIFE)
    warnings = dict.fromkeys(sentence(line) for lines in reports for line in lines)
    return {
        "robot": robot.name,
        "status": status,
        "warnings": [line for line in warnings if line[1:] not in status["detail"]],
        "goal": _goal(live, building),
        "location": _location(live),
        "round": live.round and live.round._asdict(),
        "teaching": _aged(live.teaching, keyframes=live.teaching.value.keyframes)
        if live.teaching and live.is_teaching
        else None,
        "battery": charge
        and _aged(charge, level=round(charge.value.level, 2), charging=charge.value.is_charging),
        "camera": live.camera and _aged(live.camera, version=version_of(live.camera)),
        "map": building and building.revision,
        "floor": floor
        and {"version": version_of(floor), "origin": floor.value.origin, "cell": floor.value.cell},
        "scenes": dict(robot.scenes),
    }


def version_of(heard: Heard[Any]) -> str:
    return f"{heard.at:.4f}"


def _aged(heard: Heard[Any], **values: Any) -> Json:
    return values | {"age": round(heard.age, 2)}


def _status(live: Live) -> Json:
    status, teaching = live.status, live.teaching
    is_heard = status is not None and status.age < STALE
    code = code_of(status.value) if status and is_heard else None
    if teaching and live.is_teaching and teaching.age < STALE:
        words = Advice("busy", "Being taught", "", "Drive it by joystick, and name its places.")
    elif status and is_heard:
        words = advise(status.value, live.goal)
    elif teaching and not status and teaching.at < live.finished_at + STALE:
        words = Advice("idle", "Teaching has ended", "", "Start the robot on this map to drive it.")
    else:
        what_to_do = "What you see may be old. If it stays so, go to the robot."
        words = Advice("trouble", "No word from the robot", "", what_to_do)
    return words._asdict() | {"code": code and code.name, "resumable": code in _RESUMABLE}


def _goal(live: Live, building: Building | None) -> Json | None:
    if not live.goal:
        return None
    way = list(live.position.value.way) if live.position else []
    if not (way and building and max(way) < len(building.route)):
        return {"name": live.goal, "way": [], "metres": None}
    metres = arc_lengths(building.route.poses[way, :2])[-1]
    return {"name": live.goal, "way": way, "metres": round(float(metres), 1)}


def _location(live: Live) -> Json | None:
    if live.teaching and live.shown[1] is live.taught_floor and live.taught_floor:
        pose = live.teaching.value.pose
        return _aged(live.teaching, **pose._asdict(), sure=True, near="", doubt=[0, 0, 0])
    if not live.position:
        return None
    pose, covariance, is_sure, near, _ = live.position.value
    doubt = _ellipse(covariance)
    return _aged(live.position, **pose._asdict(), sure=is_sure, near=near, doubt=doubt)


def _ellipse(covariance: Array) -> list[float]:
    """Two deviations along and across its longer axis, and that axis's angle."""
    variances, axes = np.linalg.eigh(covariance)
    across, along = 2 * np.sqrt(variances.clip(0))
    return [round(float(one), 3) for one in (along, across, math.atan2(axes[1, 1], axes[0, 1]))]

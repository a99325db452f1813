"""The API's commands for the robot."""

import asyncio
import io
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image
from pydantic import Field

from pathlift_core.common.arrays import lengths
from pathlift_core.common.settings import Settings
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.io.files import encoded, read_picture
from pathlift_core.rounds.round_file import Round
from pathlift_core.routes.map.names import checked_name
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.spots import Spot, keyframes_by
from pathlift_core.web.command import Command, Nothing
from pathlift_core.web.inbox import Answer
from pathlift_core.web.remote import Remote, RoundVerb
from pathlift_core.web.saved_rounds import check_revision, round_text
from pathlift_core.web.views import Views

_PATIENCE = 15.0  # s for the robot to answer
_PHOTO_SIZE = (1280, 1280)  # px at most; the robot looks a photo up at less
_ON_THE_WAY = 0.4  # m from a keyframe


class _Named(Settings):
    name: str


class _Where(Settings):
    place: str | None = None
    x: float | None = None
    y: float | None = None
    yaw: float | None = None

    def on(self, route: RouteMap) -> str | Spot:
        """Raises ValueError if that is not on the map, before the robot's goal is given up."""
        if self.place is not None and (self.x, self.y, self.yaw) == (None, None, None):
            route.keyframe_of(self.place)
            return route.find_place(self.place) or self.place
        if self.place is not None or self.x is None or self.y is None:
            raise ValueError("give a place, or x and y")
        if math.hypot(self.x, self.y) > 1e4 or not len(route):
            raise ValueError("that point is not on the map")
        keyframes_by(route, route.poses, np.array([self.x, self.y]))
        return Spot(self.x, self.y, self.yaw, in_map_frame=True)


class _Place(_Named):
    tolerance: float = Field(default=0.0, ge=0, le=1)  # m; above 0, it is a station


class _SavedRound(_Named):
    revision: str | None = None
    round: Round


class Orders:
    def __init__(self, robot: Remote, views: Views) -> None:
        self._robot = robot
        self._views = views

    def commands(self) -> dict[str, Command]:
        robot, ask = self._robot, self._ask

        async def to_round(verb: RoundVerb, name: str = "") -> str:
            return f"the round {await ask(robot.command_round, verb, name)}"

        return {
            "pause": Command(Nothing, lambda _: ask(robot.pause), "told to pause", stops=True),
            "cancel": Command(Nothing, lambda _: ask(robot.cancel), "cancelled", stops=True),
            "resume": Command(Nothing, lambda _: ask(robot.resume), "resumed", moves=True),
            "go": Command(_Where, self._go, moves=True),
            "go/photo": Command(_small_jpeg, partial(ask, robot.go_to), moves=True),
            "locate": Command(_Where, self._locate),
            "round/start": Command(_Named, lambda body: to_round("start", body.name), moves=True),
            "round/resume": Command(Nothing, lambda _: to_round("resume"), moves=True),
            "round/pause": Command(Nothing, lambda _: to_round("pause"), stops=True),
            "round/cancel": Command(Nothing, lambda _: to_round("cancel"), stops=True),
            "round/save": Command(_SavedRound, self._save_round),
            "teaching/name": Command(_Place, self._name_place),
            "teaching/finish": Command(Nothing, lambda _: ask(robot.finish_teaching)),
            "incident/save": Command(Nothing, self._save_incident),
            "scene": Command(_Named, lambda body: ask(robot.stage, body.name), moves=True),
        }

    async def _ask(self, command: Callable[..., Answer], *arguments: object) -> str:
        answer = self._robot.inbox.submit(partial(command, *arguments))
        return await asyncio.wait_for(asyncio.wrap_future(answer), _PATIENCE)

    async def _go(self, where: _Where) -> str:
        route = (self._views.building.latest or await self._views.loaded_map()).route
        goal = where.on(route)
        if isinstance(goal, Spot) and goal.yaw is None:  # Off the way, it faces as it comes.
            offsets = np.array(goal[:2]) - route.poses[:, :2]
            offset = offsets[lengths(offsets).argmin()]
            if math.hypot(*offset) > _ON_THE_WAY:
                goal = goal._replace(yaw=bearing_of(offset))
        return await self._ask(self._robot.go_to, goal)

    async def _locate(self, where: _Where) -> str:
        route = (await self._views.loaded_map()).route
        spot = where.on(route)
        if isinstance(spot, str):
            pose = Pose(*route.poses[route.keyframe_of(spot)].tolist())
        else:
            pose = Pose(spot.x, spot.y, spot.yaw or 0.0)
        await self._ask(self._robot.locate, pose)
        return "it has been told, and checks that against what it sees"

    async def _save_round(self, body: _SavedRound) -> str:
        check_revision(await self._views.rounds.anew(), body.name, body.revision)
        await self._ask(self._robot.save_round, body.name, round_text(body.round))
        await self._views.rounds.anew()
        return f'saved the round "{body.name.strip()}"'

    async def _name_place(self, body: _Place) -> str:
        name = checked_name(body.name)
        await self._ask(self._robot.name_place, name, body.tolerance)
        return f'named this place "{name}"'

    async def _save_incident(self, _: Nothing) -> str:
        await self._ask(self._robot.save_incident)
        await self._views.incidents.anew()
        return "saved the last 30 s as an incident"


def _small_jpeg(photo: bytes) -> bytes:
    """Upright, and so small that it is no burden to the robot."""
    try:
        picture = Image.fromarray(read_picture(io.BytesIO(photo)))
    except ValueError as error:
        raise ValueError("that is not a JPEG or PNG photo of up to 50 megapixels") from error
    picture.thumbnail(_PHOTO_SIZE)
    return encoded(picture, "JPEG", quality=95)

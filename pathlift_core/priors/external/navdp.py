"""A policy server that speaks NavDP's protocol over HTTP."""

import json
from typing import Any

import cv2
import numpy as np
import urllib3

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import readings
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.io.files import encoded
from pathlift_core.priors.external.contracts import ServerContract
from pathlift_core.priors.images import shrunk
from pathlift_core.priors.interface import Policy, Subgoal
from pathlift_core.types import Observation

_WIDTH = 320  # px; its network takes 224
_DEPTH_UNIT = 1e-4  # m
_MAX_REPLY_BYTES = 2_000_000
# The robot stops much sooner. This only frees the connection; a first reset loads the network.
_TIMEOUT = urllib3.Timeout(connect=1, read=30)  # s


class NavDpPolicy(Policy):
    """The server keeps the past frames itself."""

    needs_depth = True
    can_explore = True

    def __init__(self, contract: ServerContract, samples: int) -> None:
        self._contract = contract
        self._samples = samples
        self.needs_goal_pose = contract.goal == "pose"
        self._connections = urllib3.PoolManager(timeout=_TIMEOUT, retries=False)
        self.reset()

    def __str__(self) -> str:
        return f"NavDP at {self._contract.server}"

    def reset(self) -> None:
        self._is_introduced = False

    def act(self, recent: list[Observation], subgoal: Subgoal | None) -> Array:
        seen = recent[-1]
        camera = _sent_camera(seen)
        if not self._is_introduced:
            self._introduce(camera)
        self._is_introduced = False  # If this step fails, the server may have been restarted.
        depth = encoded(_registered_depth(seen, camera), "PNG")
        fields: dict[str, Any] = {
            "image": self._jpeg(seen.colour(), camera),
            "depth": ("depth.png", depth, "image/png"),
        }
        if subgoal is None or self._contract.goal == "none":
            step = "nogoal_step"
        elif self.needs_goal_pose and subgoal.pose:
            step = "pointgoal_step"
            point = {"goal_x": [subgoal.pose.x], "goal_y": [subgoal.pose.y]}
            fields["goal_data"] = json.dumps(point)
        else:
            step = "imagegoal_step"
            fields["goal"] = self._jpeg(subgoal.image, camera)
        reply = self._post(step, fields=fields)
        self._is_introduced = True
        return _best_first(reply)[: self._samples]

    def _introduce(self, camera: PinholeCamera) -> None:
        settings = {
            "intrinsic": [[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]],
            "stop_threshold": self._contract.stop_threshold,
            "batch_size": 1,
        }
        headers = {"Content-Type": "application/json"}
        self._post("navigator_reset", body=json.dumps(settings), headers=headers)

    def _jpeg(self, image: Array, camera: PinholeCamera) -> tuple[str, bytes, str]:
        """The server swaps red and blue before its network sees them."""
        pixels = shrunk(image, (camera.width, camera.height), crop=False)
        sent = pixels[..., ::-1] if self._contract.channels == "rgb" else pixels
        return "image.jpg", encoded(sent, "JPEG", quality=92), "image/jpeg"

    def _post(self, step: str, **content: Any) -> Any:
        url = f"{self._contract.server.rstrip('/')}/{step}"
        try:
            with self._connections.request(
                "POST", url, redirect=False, preload_content=False, **content
            ) as reply:
                body = reply.read(_MAX_REPLY_BYTES + 1)
        except urllib3.exceptions.HTTPError as error:
            raise ValueError(f"{url} does not answer ({error})") from error
        if reply.status != 200:
            raise ValueError(f"{url} answers with the HTTP status {reply.status}")
        if len(body) > _MAX_REPLY_BYTES:
            raise ValueError(f"{url} answers with over {_MAX_REPLY_BYTES / 1e6:g} MB")
        try:
            return json.loads(body)
        except ValueError as error:
            raise ValueError(f"{url} does not answer in JSON") from error


def _sent_camera(seen: Observation) -> PinholeCamera:
    camera = seen.calibration()[0]
    sent = camera.resampled(_WIDTH, round(_WIDTH * camera.height / camera.width))
    if not isinstance(sent, PinholeCamera):
        raise ValueError("NavDP needs a pinhole colour camera")
    return sent


def _registered_depth(seen: Observation, camera: PinholeCamera) -> Array:
    """uint16 depth for each colour pixel, or 0. The two cameras are taken to be at one place."""
    frame = seen.depth
    assert frame is not None
    rays = camera.depth_rays() @ (frame.mount.rotation.T @ seen.calibration()[1].rotation).T
    pixels = np.nan_to_num(frame.camera.project(rays), nan=-1).astype(np.float32)
    stored = cv2.remap(readings(frame.depth).astype(np.float32), pixels, None, cv2.INTER_NEAREST)
    units = np.nan_to_num(stored / frame.camera.depth_of(rays)) / _DEPTH_UNIT
    return units.clip(0, 65535).astype(np.uint16)


def _best_first(reply: Any) -> Array:
    """Its chosen path, then the others by their value. It zeroes any that is under 0.5 m."""
    try:
        chosen, paths, values = (
            np.array(reply[key], float)[0] for key in ("trajectory", "all_trajectory", "all_values")
        )
        ranked = np.concatenate([chosen[None, :, :2], paths[np.argsort(-values)][1:, :, :2]])
        moving = ranked[ranked.any(axis=(1, 2))]
        return moving if len(moving) else ranked[:1]
    except (KeyError, TypeError, IndexError, ValueError) as error:
        raise ValueError(
            f"the reply lacks a sound trajectory, all_trajectory or all_values ({error!r:.100})"
        ) from error

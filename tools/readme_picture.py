"""Draws the README's picture from a simulated drive, in AWS RoboMaker's small house as a glTF file.

python tools/readme_picture.py house.glb docs/kitchen.jpg
"""

import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from pathlift_core import Mount, Pilot, PinholeCamera
from pathlift_core.bench.missions import teach
from pathlift_core.common.arrays import Array
from pathlift_core.geometry.grid_graph import smoothed
from pathlift_core.geometry.paths import from_origin
from pathlift_core.geometry.poses import Pose
from pathlift_core.io.files import write_image
from pathlift_core.routes import RouteFollower, RouteMap
from pathlift_core.sim.missions import RIG, MissionSimulation, Teaching
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.sensors import render_rgb
from pathlift_core.sim.surface import Surface, box, cylinder
from pathlift_core.sim.world import World
from pathlift_core.sim.world_source import load_world
from pathlift_core.viz import drawing
from pathlift_core.viz.drawing import INK, PATH, captioned

GOAL = "kitchen"
ROUTE = np.array([(-5, 0.2), (0, 0.3), (3.2, 0.3), (7.4, -1.9)])
PARCEL = Surface.plain(box(Pose(4.5, -0.45, 0.4), 0.4, 0.4, 0, 0.4), (0.85, 0.45, 0.15))
MOMENT = 3.1  # m along x
VIEWER = Pose(0.9, 1.5, -0.47)
VIEWER_MOUNT = Mount(z=1.9, pitch=0.4)
LENS = PinholeCamera.from_fov(1344, 768, 1.15)  # twice the size that is shown
TAUGHT = (60, 110, 225)


def seen_by_viewer(places: Array) -> Array:
    floor = np.pad(VIEWER.to_body(places), ((0, 0), (0, 1)))
    pixels = LENS.project(VIEWER_MOUNT.to_optical(floor))
    return pixels[(np.abs(pixels) < 2 * LENS.width).all(axis=1)]


def from_outside(world: World, pose: Pose, taught: Array, path: Array) -> Array:
    radius = RIG.robot.radius
    parts = [
        Surface.plain(cylinder(pose, 2 * radius, 0.02, 0.3), (0.2, 0.22, 0.26)),
        Surface.plain(cylinder(pose, 0.04, 0.3, 0.4), (0.6, 0.6, 0.6)),
        Surface.plain(box(pose, 0.05, 0.18, 0.37, 0.43), (0.95, 0.95, 0.95)),
    ]
    bare, image = (
        render_rgb(shown, VIEWER, LENS, VIEWER_MOUNT, np.random.default_rng(0))
        for shown in (world, world.with_added(Surface.join([PARCEL, *parts])))
    )
    is_floor = (bare == image).all(axis=-1)  # The lines pass behind the robot and the parcel.
    drawing.draw_line(bare, seen_by_viewer(taught), TAUGHT, 4)
    drawing.draw_line(bare, seen_by_viewer(pose.to_world(from_origin(path))), PATH, 9)
    image[is_floor] = bare[is_floor]
    x, y = seen_by_viewer(taught[-1:])[0].astype(int).tolist()
    cv2.circle(image, (x, y), 10, TAUGHT, -1, cv2.LINE_AA)
    cv2.putText(
        image, GOAL, (x + 18, y + 12), cv2.FONT_HERSHEY_SIMPLEX, 1.3, TAUGHT, 3, cv2.LINE_AA
    )
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def main(house: Path, picture: Path) -> None:
    world = load_world(house, "y")
    teaching = Teaching(world, smoothed(ROUTE, 0.1, sigma=5), seed=0)
    with TemporaryDirectory() as folder:
        teach(Path(folder), teaching, "bedroom", GOAL)
        follower = RouteFollower(RouteMap.load(folder), Pilot(RIG.robot))
    scenario = Scenario.clear(world.with_added(PARCEL), teaching.line, RIG.robot)
    simulation = MissionSimulation(scenario, teaching.poses[0], seed=1)
    follower.go_to(GOAL)
    while simulation.base.true_pose.x < MOMENT and not simulation.verdict(False):
        if simulation.image_due:
            step = follower.step(seen := simulation.observe())
            pose = simulation.base.true_pose
            simulation.base.command(step.linear, step.angular)
        simulation.tick()

    assert seen.depth is not None
    assert math.isfinite(follower.distance_left)
    title = f'going to "{GOAL}", {follower.distance_left:.1f} m left: {step.status}'
    outside = from_outside(world, pose, teaching.line, step.path)
    views = {
        "camera": (seen.colour(), RIG.colour_camera),
        "depth": (drawing.shade_depth(seen.depth), RIG.depth_camera),
    }
    panels = [
        captioned(drawing.camera_panel(*view, RIG.mount, step.path, 180), (name, INK))
        for name, view in views.items()
    ]
    left = captioned(outside, (title, INK), ("path", PATH), ("taught route", TAUGHT))
    write_image(picture, Image.fromarray(np.hstack([left, np.vstack(panels)])), quality=92)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))

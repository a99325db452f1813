"""Time `from_points` beside one NumPy transform-and-project of the same points."""

import timeit
from functools import partial

import numpy as np

from pathlift_core import Mount, PinholeCamera
from pathlift_core.common.arrays import Array
from pathlift_core.depth import from_points

CAMERA = PinholeCamera.from_fov(640, 480, np.pi / 2)
TO_OPTICAL = np.linalg.inv(Mount(x=0.1, z=0.4).matrix) @ Mount(z=0.6).scanner_matrix


def transform_and_project(points: Array, transform: Array, camera: PinholeCamera) -> Array:
    optical = points @ transform[:3, :3].T + transform[:3, 3]
    return optical[:, :2] / optical[:, 2:] * (camera.fx, camera.fy) + (camera.cx, camera.cy)


def main() -> None:
    print("| Points | NumPy, ms | `from_points`, ms | Ratio |\n| --- | --- | --- | --- |")
    for count in (120_000, 400_000, 1_200_000):
        points = np.random.default_rng(0).normal(0, (8, 8, 1), (count, 3)).astype(np.float32)
        calls = [
            partial(f, points, TO_OPTICAL, CAMERA) for f in (transform_and_project, from_points)
        ]
        times = [[1000 * timeit.timeit(call, number=1) for call in calls] for _ in range(21)]
        plain, ours = np.median(times, axis=0)
        print(f"| {count:,} | {plain:.1f} | {ours:.1f} | {ours / plain:.2f} |")


if __name__ == "__main__":
    main()

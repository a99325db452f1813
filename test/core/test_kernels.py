"""Each compiled kernel, against a slow and obvious one on random input."""

import math
from itertools import product

import numpy as np
import pathlift_kernels as kernels
import pytest
from scipy.ndimage import (
    distance_transform_edt,
    find_objects,
    gaussian_filter1d,
    label,
    map_coordinates,
)

from pathlift_core import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.constants import Tracing
from pathlift_core.routes.sensing.outline import BAND_EDGES
from pathlift_core.routes.sensing.scan import BINS, Scan, SurfacePoints
from pathlift_core.routes.sensing.submap import Submap


def rough_depth(rng):
    """Slanted patches, with noise and holes."""
    depth = np.kron(rng.uniform(0.5, 4, (4, 5)), np.ones((5, 5))) + 0.02 * np.arange(25)
    depth[:, 4:-1:5] = (depth[:, 3:-2:5] + depth[:, 5::5]) / 2
    depth += rng.normal(0, 0.03, depth.shape)
    return np.where(rng.random(depth.shape) < 0.3 * rng.random(), np.nan, depth).astype("f4")


def around_the_eye(rng, count, sectors):
    """Points whose bearings keep off the sectors' borders, and their sectors."""
    numbers = rng.integers(sectors, size=count)
    bearings = (numbers + rng.uniform(0.001, 0.999, count)) / sectors * math.tau - math.pi
    offsets = rng.uniform(0.2, 3, count) * np.exp(1j * bearings)
    heights = rng.uniform(0, 1.5, count) ** 4
    return np.column_stack([offsets.real + 0.25, offsets.imag, heights]).astype("f4"), numbers


def surface_points(rng, count):
    places = rng.uniform(-2, 2, count) + 1j * rng.uniform(-2, 2, count)
    normals = np.exp(1j * rng.uniform(0, math.tau, count))
    columns = rng.integers(3, size=count), rng.uniform(0.02, 0.1, count), np.zeros(count, bool)
    return SurfacePoints(places, normals, *columns)


def submap_of(points):
    return Submap.of(Scan.of(points, slice(3), 0j, 0.0, np.zeros(BINS)))


def partners(points, others, reach):
    """Pairs of indices."""
    for i, (place, normal, band, *_) in enumerate(zip(*points, strict=True)):
        gaps = np.hypot(abs(others.places - place), 0.3 * abs(others.normals - normal))
        gaps[others.bands != band] = np.inf
        if gaps.min() < reach:
            yield i, gaps.argmin()


def test_distances_are_the_exact_ones_interpolated(rng):
    for share, far in product((0.002, 0.05), (0.2, 0.8, 9.0)):
        marked = rng.random((60, 60)) < share
        marked[3, 4] = True
        cells = rng.uniform(-10, 70, (300, 2))
        cells[::2] = cells[::2].round()
        exact = map_coordinates(distance_transform_edt(~marked), cells.clip(0, 59).T, order=1)
        found = kernels.DistanceGrid(marked, 1 - 2j, 0.05, far).at(0.05 * cells + (1, -2))
        assert found == pytest.approx(np.minimum(0.05 * exact, far), abs=1e-5)
    assert kernels.DistanceGrid(marked & False, 0, 0.05, 0.8).at(cells) == pytest.approx(0.8)


def test_points_fall_in_the_nearest_cell_or_on_the_border(rng):
    points = rng.uniform(-2, 5, (500, 3))
    x, y = np.rint((points[:, :2] - (0.5, -1)) / 0.1).clip(0, 29).T
    assert (kernels.flat_cells(points, 0.5 - 1j, 0.1, 30) == 30 * x + y).all()


def test_the_last_point_of_each_box_is_kept(rng):
    points = rng.uniform(-0.3, 0.3, (2000, 3))
    boxes = np.rint((points - (0.01, 0.02, 0)) / (0.05, 0.05, 0.2))
    last = {tuple(box): index for index, box in enumerate(boxes)}
    kept = kernels.is_last_in_box(points, 0.01 + 0.02j, 0.05, 0.2)
    assert np.flatnonzero(kept).tolist() == sorted(last.values())


def test_cells_that_touch_share_a_cluster(rng):
    marked = rng.random((20, 30)) < 0.3
    cells = rng.permutation(np.flatnonzero(marked).repeat(2))
    labels, count = label(marked, np.ones((3, 3)))
    owners, diagonals = kernels.clusters(cells, 20, 30)
    assert len({*zip(owners, labels.take(cells), strict=True)}) == len(diagonals) == count
    boxes = [math.hypot(*marked[box].shape) for box in find_objects(labels)]
    assert diagonals[owners] == pytest.approx(np.take(boxes, labels.take(cells) - 1))


def test_points_change_frames(rng):
    points = rng.normal(size=(50, 3))
    moved = (points[:, 0] + 1j * points[:, 1]) * (0.6 + 0.8j) + (1 - 2j)
    assert kernels.moved(points, 0.6 + 0.8j, 1 - 2j) @ (1, 1j) == pytest.approx(moved)
    mount = Mount(x=0.1, y=-0.2, z=0.5, roll=0.2, pitch=0.3, yaw=-1)
    assert mount.to_optical(mount.to_body(points)) == pytest.approx(points)
    pixels = points[:, :2] / points[:, 2:] * (300, 200) + (160, 90)
    pixels[points[:, 2] < 0] = np.nan
    np.testing.assert_allclose(kernels.pinhole_pixels(points, 300, 200, 160, 90), pixels)


@pytest.mark.parametrize("count", [1, 2, 5, 40])
def test_polylines_are_measured_resampled_and_blurred(rng, count):
    line = rng.normal(size=(count, 2)).repeat(rng.integers(1, 3, count), axis=0)
    along = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
    assert kernels.arc_lengths(line) == pytest.approx(along)
    wanted = np.linspace(0, along[-1], int(along[-1] / 0.1) + 2)
    even = np.column_stack([np.interp(wanted, along, axis) for axis in line.T])
    assert kernels.resample(line, 0.1) == pytest.approx(even)

    blurred = kernels.blurred(even, 1.5)
    assert blurred[[0, -1]] == pytest.approx(even[[0, -1]], abs=1e-3)
    if len(even) > 6:
        mirrored = np.pad(even, ((6, 6), (0, 0)), "reflect", reflect_type="odd")
        assert blurred == pytest.approx(gaussian_filter1d(mirrored, 1.5, axis=0)[6:-6])


def test_depth_is_cleaned_pixel_by_pixel(rng):
    flying = 0
    for depth in (rough_depth(rng) for _ in range(5)):
        inverse = 1 / depth
        cleaned, denoised = depth.copy(), np.full(depth.shape, np.nan)
        for y, x in np.ndindex(depth.shape):
            own = inverse[y, x]
            window = inverse[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
            agreeing = window[abs(window - own) < 0.06 * own + 0.02 * own**2]
            denoised[y, x] = 1 / agreeing.mean() if len(agreeing) >= 3 else np.nan
            if 2 <= x < depth.shape[1] - 2:
                a, b, _, d, e = inverse[y, x - 2 : x + 3]
                is_between = (own - b) * (d - own) > (0.04 * own) ** 2 and abs(d - b) > 0.1 * own
                if is_between and abs(e - a) < 1.4 * abs(d - b):
                    cleaned[y, x] = np.nan
                    flying += 1
        np.testing.assert_array_equal(kernels.without_flying_pixels(depth, 0.04, 0.1), cleaned)
        np.testing.assert_allclose(kernels.denoised(depth, 0.06, 0.02), denoised, 1e-5)
    assert flying > 20


def test_holes_are_filled_from_above_unless_they_hide_a_foot(rng):
    depth = np.where(rng.random((20, 200)) < 0.6, np.nan, rng.uniform(1, 2, (20, 200))).astype("f4")
    depth[:, 0] = np.nan
    heights = depth - 1
    filled = depth.copy()
    for y, x in np.argwhere(np.isnan(depth)):
        rows = np.flatnonzero(depth[:, x] > 0)
        above, below = rows[rows < y].max(initial=0), rows[rows > y].min(initial=19)
        if not (below - above > 3 and heights[above, x] > 0.5 > heights[below, x]):
            filled[y, x] = depth[above, x]
    np.testing.assert_array_equal(kernels.filled_downward(depth, heights, 3, 0.5), filled)
    lowest = [np.flatnonzero(column > 0).max(initial=0) for column in depth.T]
    assert kernels.lowest_readings(depth).tolist() == lowest


def test_readings_are_placed_and_looked_up(rng):
    mount = Mount(x=0.1, z=0.5, roll=0.2, pitch=0.3, yaw=-1)
    rays, depth = rng.normal(size=(3, 20, 25)), rough_depth(rng)
    expected = mount.to_body((rays * depth).reshape(3, -1).T).T
    np.testing.assert_allclose(kernels.readings_at(rays, depth, mount.matrix), expected, atol=1e-5)

    pixels = np.vstack([rng.uniform(-20, 120, (500, 2)), [np.nan, np.nan]])
    columns, rows = np.rint((pixels - 2) / 4).T
    indices, is_inside = kernels.thinned_pixels(pixels, 4, 25, 20, 1)
    assert (is_inside == (columns >= 1) & (columns < 24) & (rows >= 1) & (rows < 19)).all()
    assert (indices == 25 * rows + columns)[is_inside].all()
    assert 0 <= indices.min() <= indices.max() < 500


def test_a_ground_cell_holds_its_lowest_flat_readings(rng):
    points, sectors = around_the_eye(rng, 1500, 12)
    ranges = np.hypot(points[:, 0] - 0.25, points[:, 1])
    cells = sectors * 25 + (ranges / Tracing.RING).astype(int)
    is_near = (ranges < 25 * Tracing.RING) & (points[:, 2] < 0.9)
    expected = []
    for cell in np.unique(cells[is_near]):
        own = is_near & (cells == cell)
        above = points[:, 2] - points[own, 2].min()
        low = own & (above < Tracing.THICKNESS)
        if not (own & ~low & (above < Tracing.HEADROOM)).any():
            expected.append((cell, ranges[low].mean(), points[low, 2].mean()))
    found = kernels.ground_cells(np.vstack([points, [np.nan] * 3]), 0.25, 0.9, 12, 25, Tracing)
    assert np.transpose(found) == pytest.approx(np.array(expected), abs=1e-5)


def test_slopes_are_fitted_by_reweighted_least_squares(rng):
    points = rng.normal(0, (1, 1, 0.05), (80, 3))
    slopes = start = np.array([0.02, -0.01])
    for tolerance in (0.08, 0.02):
        weights = 1 / (1 + ((points[:, 2] - points[:, :2] @ slopes) / tolerance) ** 2)
        rows = np.vstack([points * weights[:, None], 2 * np.column_stack([np.eye(2), start])])
        slopes = np.linalg.lstsq(rows[:, :2], rows[:, 2], rcond=None)[0]
    found = kernels.fit_slopes(points, complex(*start), 4.0, (0.08, 0.02))
    assert found == pytest.approx(complex(*slopes))


def test_a_silhouette_is_measured_across_the_ray(rng):
    points = rng.normal((2, 1, 0.8), 0.2, (100, 3))
    centre = points[:, :2].mean(axis=0)
    ray = (centre - (0.1, 0)) / np.linalg.norm(centre - (0.1, 0))
    across = (points[:, :2] - centre) @ (-ray[1], ray[0])
    *numbers, samples = kernels.silhouette(points, 0.1, 12)
    heights = points[:, 2]
    expected = [complex(*centre), heights.mean(), complex(*ray), across.min(), across.max()]
    assert numbers == pytest.approx([*expected, np.ptp(heights)])
    assert (samples == points[across.argsort()[::9]]).all()


def test_a_scan_holds_the_second_nearest_surface(rng):
    points, bins = around_the_eye(rng, 4000, 16)
    offsets = points[:, 0] - 0.25 + 1j * points[:, 1]
    ranges = abs(offsets)
    levels = np.searchsorted(BAND_EDGES, points[:, 2]) * (points[:, 2] > 0.1 + 0.01 * ranges)
    outline, farthest, *slopes = kernels.sort_readings(points, 0.25, 0.4, BAND_EDGES, 16, 0.01, 2.5)
    for level, number in np.ndindex(farthest.shape):
        own = (levels == level) & (bins == number)
        assert farthest[level, number] == pytest.approx(min(ranges[own].max(), 2.5), abs=1e-5)
        if 1 <= level < len(BAND_EDGES):
            own &= abs(ranges - np.sort(ranges[own])[1]) < 0.04 + 0.011 * ranges**2
            expected = offsets[own].mean() if own.sum() >= 2 else np.nan
            np.testing.assert_allclose(outline[level - 1, number], expected, atol=1e-5)
    rises = (points[:, 2] - 0.4) / ranges
    assert slopes == pytest.approx([rises.min(), rises.max()], abs=1e-4)


def test_scans_are_paired_and_weighed_point_by_point(rng):
    submap, live = submap_of(surface_points(rng, 600)), surface_points(rng, 200)
    taught = submap.points
    pose, slack = Pose(0.1, -0.2, 0.3), np.diag([0.01, 0.02, 0.003]) + 0.001
    moved = live.moved(pose)
    rows = []
    for i, j in partners(moved, taught, 0.4):
        normal = taught.normals[j]
        residual = ((moved.places[i] - taught.places[j]) / normal).real
        variance = moved.deviations[i] ** 2 + taught.deviations[j] ** 2
        lever = (1j * (moved.places[i] - complex(pose.x, pose.y)) / normal).real
        row = np.array([normal.real, normal.imag, lever])
        weight = 1 / variance / (1 + residual**2 / 4 / (variance + row @ slack @ row)) ** 2
        weight *= residual**2 < 4 * (variance + 1.5 * row @ slack @ row)
        rows.append([*row, residual, weight * ((moved.normals[i] / normal).real > 0.5)])
    assert 20 < len(rows) < 180

    jacobian, residuals, weights = np.split(np.array(rows), [3, 4], axis=1)
    weakest = np.linalg.eigh(jacobian[:, :2].T @ (weights * jacobian[:, :2]))[1][:, 0]
    along = jacobian[:, :2] @ weakest
    jacobian[:, :2] -= np.outer(along * (abs(along) < 0.45), weakest)
    information, gradient = submap.compiled.normal_equations(
        live, 0.1 - 0.2j, 0.3, 1.5 * slack, slack, 0.4, 2, 0.45
    )
    assert information == pytest.approx(jacobian.T @ (weights * jacobian))
    assert gradient == pytest.approx((jacobian.T @ (weights * residuals)).ravel())


def test_what_is_not_finite_indexes_nothing_outside_a_grid():
    wild = np.array(list(product([np.nan, np.inf, -np.inf, 1e300, 0], repeat=3)))
    assert np.isfinite(kernels.DistanceGrid(np.eye(9, dtype=bool), 0, 0.1, 1).at(wild)).all()
    assert set(kernels.flat_cells(wild, 0, 0.1, 9)) == {0, 8, 72, 80}
    assert kernels.is_last_in_box(wild, 0, 0.1, 0.1).sum() == 27


@pytest.mark.parametrize(
    "call",
    [
        lambda: kernels.flat_cells(np.zeros((3, 1)), 0, 0.1, 9),
        lambda: kernels.DistanceGrid(np.zeros((3, 4), bool), 0, 0.1, 1),
        lambda: kernels.resample(np.zeros((0, 2)), 0.1),
        lambda: kernels.resample(np.array([[0, 0], [np.nan, 0]]), 0.1),
        lambda: kernels.readings_at(np.ones((3, 4)), np.ones(5), np.eye(4)),
        lambda: kernels.filled_downward(np.ones((3, 4)), np.ones((3, 3)), 1, 1),
        lambda: kernels.clusters(np.array([6]), 2, 3),
        lambda: kernels.seen_from(np.ones((4, 3)), np.ones((2, 3)), 0, 0, 0),
        lambda: kernels.silhouette(np.zeros((0, 3)), 0, 5),
        lambda: kernels.ShapeSearch((np.ones(3), np.ones(2), *np.ones((3, 3))), 12, 0.2),
    ],
)
def test_arrays_that_do_not_fit_are_refused(call):
    with pytest.raises(ValueError, match=r"must|need|too few|differ"):
        call()

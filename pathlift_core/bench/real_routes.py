"""Localisation on recorded traversals of real routes, from images alone."""

import csv
import io
import json
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from pathlift_core.bench.report import Report, Rows
from pathlift_core.bench.runner import Case, Done, Suite
from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.io.files import read_picture, read_text
from pathlift_core.priors.choice import FEATURES, MAP
from pathlift_core.priors.topomap import numbered_images
from pathlift_core.routes import Localiser, Observation, RouteMap
from pathlift_core.routes.localisation.evidence import Evidence
from pathlift_core.routes.localisation.match_evidence import MatchEvidence
from pathlift_core.routes.localisation.place_evidence import PlaceEvidence

TRUTH = "truth.csv"
_COLUMNS = ("taught", "repeat", "frame", "taught_frame")
_TRACKED = 2  # frames
_MISPLACED = 5  # frames
_SHOWINGS = 4
_MOUNT = Mount(z=1.5)

Locate = Callable[[Array], int | None]  # an image to the index of a taught one


class PairScore(BaseModel):
    route: str
    taught: str
    repeat: str
    frames: int
    tracked: float
    misplaced: float
    foreign: float


def suite(folder: Path, prior: str, descriptor: str) -> Suite:
    """Of a route's folder, or of a folder of routes."""
    if prior not in (MAP, FEATURES):
        raise ValueError(f"real routes are scored for the priors {MAP} and {FEATURES}, not {prior}")
    pairs = [
        (path.parent, *names, truth)
        for path in sorted(folder.rglob(TRUTH))
        for names, truth in read_truth(path).items()
    ]
    if not pairs:
        raise ValueError(f"{folder} holds no {TRUTH} that pairs two traversals")
    return Suite(
        name="routes",
        settings={"prior": prior, "descriptor": descriptor},
        cases=[Case("", index) for index in range(len(pairs))],
        run=partial(_run, pairs, prior, descriptor or None),
        conclude=lambda scores: Report([table(scores)], {"pairs": list(map(dict, scores))}),
    )


def _run(pairs: list[Any], prior: str, descriptor: str | None, cases: list[Case]) -> list[Done]:
    return [Done(case, _score(prior, descriptor, *pairs[case.trial])) for case in cases]


def read_truth(path: Path) -> dict[tuple[str, str], dict[int, int]]:
    """For each taught and repeated traversal: where in the first each frame of the second was."""
    lines = read_text(path).splitlines()
    header = next((n for n, line in enumerate(lines) if "taught_frame" in line.lower()), None)
    if header is None:
        raise ValueError(f"{path} needs the columns {', '.join(_COLUMNS)}")
    separator = max(",;\t", key=lines[header].count)
    text = io.StringIO("\n".join(lines[header:]))
    names, *rows = ([c.strip() for c in row] for row in csv.reader(text, delimiter=separator))
    pairs: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for number, row in enumerate(rows, header + 2):
        cells = dict(zip(map(str.lower, names), row, strict=False))
        if not any(row):
            continue
        try:
            frame, taught_frame = (_whole(cells[name]) for name in _COLUMNS[2:])
            pairs[cells["taught"], cells["repeat"]][frame] = taught_frame
        except (KeyError, ValueError) as error:
            raise ValueError(
                f"{path}, line {number}: it needs two folders' names and two whole numbers,"
                f" under {', '.join(_COLUMNS)}"
            ) from error
    return pairs


def _whole(text: str) -> int:
    """Spreadsheets may write 3 as 3.0."""
    if not float(text).is_integer():
        raise ValueError(text)
    return int(float(text))


def table(scores: list[PairScore]) -> Rows:
    shares = 100 * np.array([(score.tracked, score.misplaced, score.foreign) for score in scores])
    rows = [["Route", "Taught", "Repeated", "Frames", "Tracked, %", "Misplaced, %", "Foreign, %"]]
    for score, own in zip(scores, shares, strict=True):
        names = [score.route, score.taught, score.repeat, str(score.frames)]
        rows.append([*names, *(f"{share:.0f}" for share in own)])
    return [*rows, ["Mean", "", "", "", *(f"{share:.1f}" for share in shares.mean(axis=0))]]


def _score(
    prior: str, descriptor: str | None, route: Path, taught: str, repeat: str, truth: dict[int, int]
) -> PairScore:
    taught_files = numbered_images(route / taught)
    repeat_files = numbered_images(route / repeat)
    for name, missing in (
        (repeat, truth.keys() - repeat_files.keys()),
        (taught, set(truth.values()) - taught_files.keys()),
    ):
        if missing:
            raise ValueError(f"{route / TRUTH} names frame {min(missing)}, which {name} lacks")
    images = [read_picture(path) for path in taught_files.values()]
    camera = _camera(route, images[0])
    frames = sorted(truth)
    expected = np.searchsorted(list(taught_files), [truth[frame] for frame in frames])

    def places(known: list[Array]) -> Array:
        locate = _locator(known, camera, prior, descriptor)
        return np.array([_shown(locate, read_picture(repeat_files[frame])) for frame in frames])

    errors = np.abs(places(images) - expected)
    half = max(len(images) // 2, 1)
    foreign = np.isfinite(places(images[:half]))[expected >= half]
    return PairScore(
        route=route.name,
        taught=taught,
        repeat=repeat,
        frames=len(frames),
        tracked=float(np.mean(errors <= _TRACKED)),
        misplaced=float(np.mean(errors > _MISPLACED)),
        foreign=foreign.sum() / max(len(foreign), 1),
    )


def _camera(route: Path, image: Array) -> PinholeCamera:
    path = route / "camera.json"
    try:
        field_of_view = math.radians(json.loads(read_text(path))["fov_deg"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f'{path} must hold a pinhole\'s view, as {{"fov_deg": 60}}') from error
    return PinholeCamera.from_fov(image.shape[1], image.shape[0], field_of_view)


def _locator(
    images: list[Array], camera: PinholeCamera, prior: str, descriptor: str | None
) -> Locate:
    route = RouteMap.from_images(images, camera, _MOUNT, descriptor)
    matches: list[Evidence] = [MatchEvidence(route)] if prior == FEATURES else []
    localiser = Localiser(route, None, [PlaceEvidence(route), *matches])

    def locate(image: Array) -> int | None:
        fix = localiser.locate(Observation(image, camera, _MOUNT))
        return None if fix is None else fix.keyframe

    return locate


def _shown(locate: Locate, image: Array) -> float:
    """NaN if it gets no fix, however often it is shown."""
    places = (locate(image) for _ in range(_SHOWINGS))
    return next((place for place in places if place is not None), math.nan)

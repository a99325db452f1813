"""How alike an image and each keyframe look, by their place descriptors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.routes.sensing.correlation import correlate, peaks
from pathlift_core.routes.sensing.descriptors import Descriptor

_COMPARED = 100  # keyframes that are compared patch by patch
_SAMPLE = 32  # keyframes that show what the map's patches are like
_DAMPING = 0.1  # of the mean variance, so that whitening does not raise noise


class Likeness(NamedTuple):
    keyframes: Array
    scores: Array  # up to 1, for the same image
    shifts: Array  # how far to the right the keyframe's scenery lies in the image, in its widths


class _Whitening:
    """What a map's patches share tells nothing, and what often varies tells little."""

    def __init__(self, descriptor: Descriptor, grids: Sequence[Array]) -> None:
        self._descriptor = descriptor
        self.row_means: Array = np.array(grids, np.float32).mean(axis=(0, 2))
        sample = np.array([self._centred(grid, descriptor.stride) for grid in grids])
        sample = sample.reshape(-1, sample.shape[-1])
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        self._matrix = axes / np.sqrt(variances + _DAMPING * variances.mean() + 1e-9)

    def patches(self, grid: Array, is_taught: bool) -> Array:
        centred = self._centred(grid, self._descriptor.stride if is_taught else 1)
        return _unit(centred @ self._matrix)

    def _centred(self, grid: Array, stride: int) -> Array:
        return self._descriptor.patches(grid - self.row_means[:, None])[::stride, ::stride]


class PlaceIndex:
    """A keyframe is described when a look-up first needs it."""

    def __init__(self, descriptors: Sequence[Descriptor]) -> None:
        self._descriptors = descriptors
        self._count = 0
        self._images: dict[int, Callable[[], Array]] = {}  # of keyframes that have one
        self._grids: dict[int, list[Array]] = {}  # by keyframe, then by descriptor
        self._rows: dict[int, Array] = {}  # the same grids' `_row_means`
        self._last: list[tuple[Array, list[Array]]] = []  # the latest images, and their grids
        self._whitenings = lru_cache(maxsize=1)(self._fit_whitenings)
        self._patches = lru_cache(maxsize=3 * _COMPARED)(self._taught_patches)

    def add(self, image: Callable[[], Array] | None) -> None:
        """A function that gives the next keyframe's image, or None if it has none."""
        if image is not None:
            self._images[self._count] = image
            self._whitenings.cache_clear()
            self._patches.cache_clear()
        self._count += 1

    @property
    def keyframes(self) -> list[int]:
        """Those that have an image."""
        return list(self._images)

    def to_arrays(self) -> dict[str, Array]:
        """All that is slow to derive from the images. It describes any keyframe that is left."""
        grids = zip(*map(self._grids_at, self._images), strict=True)
        arrays = {f"grids_{index}": np.array(each) for index, each in enumerate(grids)}
        return {"keyframes": np.array(self.keyframes, int), **arrays}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take what `to_arrays` gave for the same images and descriptors. More may have been added.

        Raises ValueError, and changes nothing, if the arrays' shapes show that they are others'.
        """
        names = ["keyframes", *(f"grids_{index}" for index in range(len(self._descriptors)))]
        if not self._images:
            return
        if set(arrays) != set(names):
            raise ValueError("the place index was made with other descriptors")
        numbers, *grids = (arrays[name] for name in names)
        if numbers.ndim != 1 or numbers.tolist() != self.keyframes[: len(numbers)]:
            raise ValueError("the place index was made for other keyframes")
        for given, own in zip(grids, self._grids_at(self.keyframes[0]), strict=True):
            if given.shape != (len(numbers), *own.shape) or given.dtype != own.dtype:
                raise ValueError("the place index was made with other descriptors")
        self._grids.update(zip(numbers.tolist(), map(list, zip(*grids, strict=True)), strict=True))
        self._rows.update((number, _row_means(self._grids[number])) for number in numbers.tolist())
        self._whitenings()  # Neither is left for the first look-up, which a tick waits for.

    def most_alike(self, image: Array, among: Iterable[int], count: int) -> list[int]:
        likeness = self.compare(image, self.shortlist(image, among))
        return likeness.keyframes[np.argsort(-likeness.scores, kind="stable")[:count]].tolist()

    def shortlist(self, image: Array, among: Iterable[int]) -> list[int]:
        """Those that are worth comparing patch by patch."""
        numbers = [number for number in among if number in self._images]
        if len(numbers) <= _COMPARED:
            return numbers
        for number in set(numbers) - self._rows.keys():
            self._rows[number] = _row_means(self._grids_at(number))
        usual = np.concatenate([one.row_means.ravel() for one in self._whitenings()])
        rows = _unit(np.array([self._rows[number] for number in numbers]) - usual)
        scores = rows @ (_row_means(self._grids_of(image)) - usual)
        return [numbers[index] for index in np.argsort(-scores)[:_COMPARED]]

    def compare(self, image: Array, among: Iterable[int]) -> Likeness:
        """With each of those keyframes that has an image, in ascending order."""
        numbers = sorted({number for number in among if number in self._images})
        if not numbers:
            return Likeness(np.empty(0, int), np.empty(0), np.empty(0))
        return Likeness(np.array(numbers), *self._fit(image, list(map(self._patches, numbers))))

    def _fit(self, image: Array, taught: list[list[Array]]) -> tuple[Array, Array]:
        """The descriptors' mean scores, and the shifts at which they fit best together."""
        live = self._whitened(self._grids_of(image), False)
        fits = [
            correlate(live[index], np.array([one[index] for one in taught]), descriptor.stride)
            for index, descriptor in enumerate(self._descriptors)
        ]
        shifts = [
            (np.arange(curves.shape[1]) - curves.shape[1] // 2) / descriptor.columns
            for (_, curves), descriptor in zip(fits, self._descriptors, strict=True)
        ]
        resampled = [
            [np.interp(shifts[0], own, curve) for curve in curves]
            for (_, curves), own in zip(fits, shifts, strict=True)
        ]
        scores = np.mean([scores for scores, _ in fits], axis=0)
        return scores, peaks(np.sum(resampled, axis=0)) / self._descriptors[0].columns

    def _fit_whitenings(self) -> list[_Whitening]:
        sample = self.keyframes[:: len(self._images) // _SAMPLE + 1]
        grids = zip(*map(self._grids_at, sample), strict=True)
        return [_Whitening(*pair) for pair in zip(self._descriptors, grids, strict=True)]

    def _taught_patches(self, number: int) -> list[Array]:
        return self._whitened(self._grids_at(number), True)

    def _whitened(self, grids: list[Array], is_taught: bool) -> list[Array]:
        pairs = zip(self._whitenings(), grids, strict=True)
        return [whitening.patches(grid, is_taught) for whitening, grid in pairs]

    def _grids_at(self, number: int) -> list[Array]:
        if number not in self._grids:
            self._grids[number] = self._describe(self._images[number]())
        return self._grids[number]

    def _grids_of(self, image: Array) -> list[Array]:
        """A tick asks several times about one image, with a few others between."""
        known = next((pair for pair in self._last if pair[0] is image), None)
        pair = known or (image, self._describe(image))
        self._last = [pair, *(other for other in self._last if other is not pair)][:3]
        return pair[1]

    def _describe(self, image: Array) -> list[Array]:
        return [descriptor.grid(image).astype(np.float16) for descriptor in self._descriptors]


def _row_means(grids: list[Array]) -> Array:
    """As one vector. A turn hardly changes them."""
    return np.concatenate([grid.astype(np.float32).mean(axis=1).ravel() for grid in grids])


def _unit(vectors: Array) -> Array:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]

"""How alike an image and each keyframe look, by their place descriptors."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.routes.sensing.descriptors import Descriptor

_COMPARED = 100  # keyframes that are compared patch by patch


class Likeness(NamedTuple):
    keyframes: Array
    scores: Array  # the share of patches that match, and agree on one shift
    shifts: Array  # how far to the right the keyframe's scenery now lies, in image widths


class PlaceIndex:
    """What all of a route's patches share tells nothing, so their mean is taken off."""

    def __init__(self, descriptors: Sequence[Descriptor]) -> None:
        self._descriptors = descriptors
        self._grids: dict[int, list[Array]] = {}  # by keyframe, then by descriptor
        self._count = 0
        self._totals: list[Array] = [np.zeros(1, np.float32) for _ in descriptors]
        self._last: tuple[Array, list[Array]] | None = None  # an image, and its grids
        self._rows: list[list[Array]] = []  # the same grids' `_row_means`, in order
        self._summaries: Array | None = None  # those rows pooled, when first needed

    def add(self, image: Array | None) -> None:
        """The next keyframe's image, or None if it is damaged."""
        if image is not None:
            grids = [descriptor.grid(image) for descriptor in self._descriptors]
            self._grids[self._count] = [grid.astype(np.float16) for grid in grids]  # for memory
            self._rows.append(_row_means(grids))
            means = (grid.mean(axis=(0, 1), dtype=np.float32) for grid in grids)
            self._totals = [total + mean for total, mean in zip(self._totals, means, strict=True)]
        self._count += 1
        self._summaries = None

    def most_alike(self, image: Array, among: Iterable[int], count: int) -> list[int]:
        likeness = self.compare(image, among)
        return likeness.keyframes[np.argsort(-likeness.scores, kind="stable")[:count]].tolist()

    def compare(self, image: Array, among: Iterable[int], always: Iterable[int] = ()) -> Likeness:
        """With a shortlist of `among`, and with all of `always`."""
        ours = self.patches_of(image)
        wanted = (number for number in always if number in self._grids)
        numbers = sorted({*self.shortlist(image, among), *wanted})
        found = [self.likeness(ours, self._patches(self._grids[number])) for number in numbers]
        scores, shifts = np.reshape(found, (-1, 2)).T
        return Likeness(np.array(numbers, int), scores, shifts)

    def shortlist(self, image: Array, among: Iterable[int]) -> list[int]:
        """Those that are worth comparing patch by patch."""
        numbers = [number for number in among if number in self._grids]
        if len(numbers) <= _COMPARED:
            return numbers
        scores = self._all_pooled() @ self._pooled(_row_means(self._grids_of(image)))
        return [numbers[index] for index in np.argsort(-scores[numbers])[:_COMPARED]]

    def patches_of(self, image: Array) -> list[Array]:
        return self._patches(self._grids_of(image))

    def likeness(self, ours: list[Array], theirs: list[Array]) -> tuple[float, float]:
        """The descriptors' geometric mean score, and the shift by the first of them."""
        scores, shifts = np.array([_match(a, b) for a, b in zip(ours, theirs, strict=True)]).T
        return float(scores.prod() ** (1 / len(scores))), shifts[0] / self._descriptors[0].columns

    def _grids_of(self, image: Array) -> list[Array]:
        if self._last is None or self._last[0] is not image:
            self._last = (image, [descriptor.grid(image) for descriptor in self._descriptors])
        return self._last[1]

    def _centred(self, grids: list[Array]) -> list[Array]:
        count = max(len(self._grids), 1)
        return [grid - total / count for grid, total in zip(grids, self._totals, strict=True)]

    def _patches(self, grids: list[Array]) -> list[Array]:
        pairs = zip(self._descriptors, self._centred(grids), strict=True)
        return [_unit(descriptor.patches(grid)) for descriptor, grid in pairs]

    def _all_pooled(self) -> Array:
        """A row for each keyframe. A damaged one's is zero."""
        if self._summaries is None:
            rows = self._pooled([np.array(each) for each in zip(*self._rows, strict=True)])
            self._summaries = np.zeros((self._count, rows.shape[1]), rows.dtype)
            self._summaries[list(self._grids)] = rows
        return self._summaries

    def _pooled(self, row_means: list[Array]) -> Array:
        """One vector from each descriptor's (..., rows, length)."""
        flat = (rows.reshape(*rows.shape[:-2], -1) for rows in self._centred(row_means))
        return np.concatenate([_unit(vectors) for vectors in flat], axis=-1)


def _row_means(grids: list[Array]) -> list[Array]:
    """A turn hardly changes them."""
    return [np.einsum("ijk->ik", grid, dtype=np.float32) / grid.shape[1] for grid in grids]


def _unit(vectors: Array) -> Array:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]


def _match(ours: Array, theirs: Array) -> tuple[float, float]:
    """Mutually nearest patches vote for their shift, in columns, and for those beside it."""
    rows, columns, length = ours.shape
    similarities = ours.reshape(-1, length) @ theirs.reshape(-1, length).T
    partners = similarities.argmax(axis=1)
    own = np.arange(len(partners))
    best = similarities[own, partners]
    mutual = np.flatnonzero(best >= similarities.max(axis=0)[partners])
    # In a blank image all patches tie, and would all vote for one partner.
    mutual = mutual[np.unique(partners[mutual], return_index=True)[1]]
    shifts = (np.array(divmod(mutual, columns)) - divmod(partners[mutual], columns)).astype(np.int8)
    is_alike = (np.abs(shifts[:, :, None] - shifts[:, None]) <= 1).all(axis=0)
    agreeing = is_alike[is_alike.sum(axis=1).argmax()]
    return agreeing.sum() / (rows * columns), shifts[1, agreeing].mean()

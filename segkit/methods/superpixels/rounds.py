"""Merging clusters down to an exact count.

In each round, every cluster makes an *offer* to the neighbour that is cheapest to merge with, and the offers are taken
from the cheapest up. That is much faster than a queue of single merges, and nearly as good.
"""

import math

import numpy as np

from segkit._support.jit import inlined, kernel, lean_kernel
from segkit._support.progress import checkpoint
from segkit.methods.superpixels.clusters import AREA, COLUMN, NONE, ROW, Borders, Clusters, add_border
from segkit.methods.superpixels.settings import Terms
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch, set_pair
from segkit.regions.components import find, number_sets

_CHUNK = 512
# An offer is one number, so that offers sort quickly: its cost's bits above its border's index.
_NO_OFFER = np.iinfo(np.int64).max
_INDEX_BITS = 0xFFFFFFFF
_HIGHEST_COST = 1e38

# These were chosen on BSDS train.
_CONTRAST_FLOOR = 2.0  # colours that differ count even across a soft border
_CAREFUL_FROM = 6  # at this many times the final count, rounds start to take only the cheaper offers
_CAREFUL_SHARE = 0.6


@inlined
def _cost(means: np.ndarray, borders: Borders, border: int, distance: float, terms: Terms) -> float:
    """Ward's criterion on colour and position, raised where the border is sharp, or short for the clusters' size."""
    a, b, length = borders.pairs[border, 0], borders.pairs[border, 1], borders.lengths[border]
    contrast = borders.contrasts[border] / (length * terms.colour_unit)
    colour = distance / terms.colour_unit * (contrast + _CONTRAST_FLOOR)
    index = ((means[a, ROW] - means[b, ROW]) ** 2 + (means[a, COLUMN] - means[b, COLUMN]) ** 2) / terms.mean_area
    size = means[a, AREA] * means[b, AREA] / (means[a, AREA] + means[b, AREA])
    cost = (colour + terms.compactness * index) * size * math.sqrt(math.sqrt(size) / length)
    return abs(cost) if cost < _HIGHEST_COST else _HIGHEST_COST  # an overflowing distance gives NaN


@lean_kernel
def _make_offers(
    means: np.ndarray, borders: Borders, terms: Terms, callback: DistanceCallback, batch: np.ndarray, offers: np.ndarray
) -> None:
    pairs = borders.pairs
    for first in range(0, len(pairs), _CHUNK):
        count = min(_CHUNK, len(pairs) - first)
        for column in range(count):
            set_pair(batch, column, means, pairs[first + column, 0], pairs[first + column, 1])
        measure(callback, batch, count)
        for column in range(count):
            border = first + column
            a, b = pairs[border, 0], pairs[border, 1]
            if means[a, AREA] + means[b, AREA] <= terms.max_area:
                cost = _cost(means, borders, border, batch[DISTANCES, column], terms)
                offer = np.int64(np.float32(cost).view(np.int32)) << 32 | border
                offers[a], offers[b] = min(offers[a], offer), min(offers[b], offer)


@inlined
def _pool(means: np.ndarray, kept: int, gone: int) -> None:
    means[kept, AREA] += means[gone, AREA]
    share = means[gone, AREA] / means[kept, AREA]
    for column in (0, 1, 2, ROW, COLUMN):
        means[kept, column] += share * (means[gone, column] - means[kept, column])


@kernel
def _take_offers(offers: np.ndarray, means: np.ndarray, pairs: np.ndarray, most: int, max_area: float) -> np.ndarray:
    """Make at `most` this many merges, and return each cluster's parent. A root's row of `means` is its whole set's."""
    parents = np.arange(len(means), dtype=np.int32)
    has_merged = np.zeros(len(means), np.bool_)
    for offer in offers:
        if most == 0 or offer == _NO_OFFER:
            break
        host, guest = pairs[offer & _INDEX_BITS, 0], pairs[offer & _INDEX_BITS, 1]
        if has_merged[guest]:
            host, guest = guest, host
        # A merge puts a cluster's costs out of date. They still hold for a smaller guest, whose own size rules them.
        root = find(parents, host)
        if has_merged[guest] or (has_merged[host] and means[guest, AREA] > means[root, AREA]):
            continue
        if means[root, AREA] + means[guest, AREA] <= max_area:
            has_merged[host] = has_merged[guest] = True
            parents[max(root, guest)] = min(root, guest)
            _pool(means, min(root, guest), max(root, guest))
            most -= 1
    return parents


@lean_kernel
def _keep_roots(means: np.ndarray, parents: np.ndarray) -> None:
    kept = 0
    for cluster in range(len(parents)):
        for column in range(means.shape[1]):
            means[kept, column] = means[cluster, column]
        kept += parents[cluster] == cluster


@kernel
def _renumber_borders(borders: Borders, numbers: np.ndarray, count: int) -> Borders:
    """In place. Borders inside a cluster go, and those between the same two clusters become one."""
    latest, earlier = np.full(count, NONE, np.int32), np.empty(len(borders.pairs), np.int32)
    used = 0
    for border in range(len(borders.pairs)):
        a, b = numbers[borders.pairs[border, 0]], numbers[borders.pairs[border, 1]]
        if a != b:
            used = add_border(borders, used, latest, earlier, a, b, borders.lengths[border], borders.contrasts[border])
    return Borders(borders.pairs[:used], borders.lengths[:used], borders.contrasts[:used])


class Merger:
    """One attempt at merging the first clusters, which it leaves as they are."""

    def __init__(self, clusters: Clusters, callback: DistanceCallback) -> None:
        self.means = clusters.means.copy()
        self._borders = Borders(*(column.copy() for column in clusters.borders))
        self._callback, self._batch = callback, new_batch(_CHUNK)
        self._renumberings: list[np.ndarray] = []
        self.history = [(0.0, self.count)]  # after each round: the dearest offer that it considered, and the count

    @property
    def count(self) -> int:
        return len(self.means) - 1

    @property
    def has_borders(self) -> bool:
        return len(self._borders.pairs) > 0

    def merge_down_to(self, wanted: int, terms: Terms, usual: int | None = None) -> bool:
        """False if it stops early, because no two neighbours fit in `terms.max_area`.

        With `usual`, the rounds are those that would lead to that count.
        """
        while self.count > wanted:
            checkpoint()
            offers = np.full(len(self.means), _NO_OFFER)
            _make_offers(self.means, self._borders, terms, self._callback, self._batch, offers)
            offers.sort()
            if offers[0] == _NO_OFFER:
                return False
            if self.count <= _CAREFUL_FROM * (usual or wanted):
                offers = offers[: math.ceil(_CAREFUL_SHARE * len(offers))]
            self._adopt(_take_offers(offers, self.means, self._borders.pairs, self.count - wanted, terms.max_area))
            dearest = offers[np.searchsorted(offers, _NO_OFFER) - 1]
            self.history.append((float(np.int32(dearest >> 32).view(np.float32)), self.count))
        return True

    def numbers(self) -> np.ndarray:
        """The present cluster of each first cluster."""
        numbers = np.arange(len(self.means), dtype=np.int32)
        for renumbering in reversed(self._renumberings):
            numbers = numbers[renumbering]
        return numbers

    def _adopt(self, parents: np.ndarray) -> None:
        _keep_roots(self.means, parents)
        rows = number_sets(parents)
        self.means = self.means[:rows]
        self._borders = _renumber_borders(self._borders, parents, rows)
        self._renumberings.append(parents)

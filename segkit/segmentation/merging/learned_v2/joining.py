"""Joining basins into first regions by Ward's criterion, in a few sweeps with a rising limit.

Sweeps come close to the order of `ward.py` at a fraction of its time, which counts with ten thousand basins.
"""

from dataclasses import replace

import numpy as np

from segkit._support.jit import inlined, kernel, lean_kernel
from segkit._support.progress import checkpoint
from segkit.metrics.native import DISTANCES, Ruler, measure, new_batch, set_pair
from segkit.segmentation.adjacency import AREA
from segkit.segmentation.components import find, number_sets, renumber, unite
from segkit.segmentation.first_regions import FirstRegions
from segkit.segmentation.joining import touching_pairs

_SWEEPS = (0.125, 0.25, 0.5, 0.75, 1.0, 1.0)  # shares of the limit
_CHUNK = 256


@inlined
def _size_weight(means: np.ndarray, a: int, b: int) -> float:
    return np.sqrt(means[a, AREA] * means[b, AREA] / (means[a, AREA] + means[b, AREA]))


@kernel
def _ward_costs(pairs: np.ndarray, means: np.ndarray, ruler: Ruler, batch: np.ndarray) -> np.ndarray:
    costs = np.empty(len(pairs), np.float32)
    for first in range(0, len(pairs), _CHUNK):
        part = pairs[first : first + _CHUNK]
        for i in range(len(part)):
            set_pair(batch, i, means, part[i, 0], part[i, 1])
        measure(ruler, batch, len(part))
        for i in range(len(part)):
            costs[first + i] = batch[DISTANCES, i] * _size_weight(means, part[i, 0], part[i, 1])
    return costs


@lean_kernel
def _join(
    pairs: np.ndarray,
    parents: np.ndarray,
    means: np.ndarray,
    limit: float,
    smallest: int,
    allowed: int,
    ruler: Ruler,
    batch: np.ndarray,
) -> int:
    """Join those pairs that still cost under `limit`, or hold a region under `smallest`. Counts down `allowed`."""
    for i in range(len(pairs)):
        a, b = find(parents, pairs[i, 0]), find(parents, pairs[i, 1])
        if a == b or allowed <= 0:
            continue
        set_pair(batch, 0, means, a, b)
        measure(ruler, batch, 1)
        if batch[DISTANCES, 0] * _size_weight(means, a, b) < limit or min(means[a, AREA], means[b, AREA]) < smallest:
            area, kept = means[a, AREA] + means[b, AREA], unite(parents, a, b)
            for channel in range(3):
                means[kept, channel] = (means[a, channel] * means[a, AREA] + means[b, channel] * means[b, AREA]) / area
            means[kept, AREA] = area
            allowed -= 1
    return allowed


@kernel
def _remaining_pairs(pairs: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """The pairs of joined regions that still differ. Most repeats are dropped, and the rest do no harm."""
    remaining, last_partner, count = np.empty_like(pairs), np.zeros(len(parents), np.int32), 0
    for first, second in pairs:
        a, b = find(parents, first), find(parents, second)
        remaining[count, 0], remaining[count, 1] = a, b
        count += (a != b) & (last_partner[a] != b) & (last_partner[b] != a)
        last_partner[max(a, b)] = min(a, b)
    return remaining[:count]


def _cheapest_first(costs: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    """Places in order of cost, with ties in their own order. One sort of integers is far faster than `argsort`."""
    places = np.flatnonzero(is_wanted)
    return np.sort(np.abs(costs[places]).view(np.int32).astype(np.int64) << 32 | places) & 0xFFFFFFFF


def join_basins(basins: FirstRegions, limit: float, smallest: int, at_least: int) -> FirstRegions:
    """Join neighbours that cost under `limit`, and then regions under `smallest` pixels, while `at_least` remain."""
    means, parents = basins.means.copy(), np.arange(basins.count + 1, dtype=np.int32)
    pairs, batch = touching_pairs(basins.labels, basins.count, 4), new_batch(_CHUNK)
    allowed = basins.count - at_least
    with basins.metric.form.ruler() as ruler:
        for share, least_area in (*((share, 0) for share in _SWEEPS), (0.0, smallest)):
            checkpoint()
            costs = _ward_costs(pairs, means, ruler, batch)
            is_wanted = costs < limit * share if share else (means[:, AREA] < least_area)[pairs].any(axis=1)
            ranked = pairs.take(_cheapest_first(costs, is_wanted), axis=0)
            allowed = _join(ranked, parents, means, limit * share, least_area, allowed, ruler, batch)
            pairs = _remaining_pairs(pairs, parents)
    count, labels = number_sets(parents) - 1, np.empty_like(basins.labels)
    renumber(basins.labels, parents, labels)
    return replace(basins, labels=labels, count=count)

"""Joining basins into first regions by Ward's criterion, in a few sweeps with a rising limit.

Sweeps come close to the order of `ward.py` at a fraction of its time, which counts with ten thousand basins.
"""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from segkit._support.jit import inlined, kernel, lean_kernel
from segkit._support.progress import checkpoint
from segkit._support.threads import thread_map
from segkit.metrics.native import DISTANCES, Ruler, measure, new_batch, set_pair
from segkit.segmentation.adjacency import AREA
from segkit.segmentation.components import find, number_sets, renumber, unite
from segkit.segmentation.first_regions import FirstRegions
from segkit.segmentation.joining import touching_pairs

_CHEAP_SHARES, _DEAR_SHARES = (0.1, 0.2, 0.3), (0.45, 0.6, 0.8, 1.0, 1.0)  # of the limit, one for each sweep
_CHUNK = 256


class _Sweep(NamedTuple):
    limit: float  # pairs that cost less join
    smallest: int  # and so do those with a region under this area
    fewest: int  # but it stops when this many regions are left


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
    sweep: _Sweep,
    count: int,
    ruler: Ruler,
    batch: np.ndarray,
) -> int:
    """Join those pairs that the sweep still allows, and return how many of `count` regions are left."""
    for i in range(len(pairs)):
        a, b = find(parents, pairs[i, 0]), find(parents, pairs[i, 1])
        if a == b or count <= sweep.fewest:
            continue
        set_pair(batch, 0, means, a, b)
        measure(ruler, batch, 1)
        cost = batch[DISTANCES, 0] * _size_weight(means, a, b)
        if cost < sweep.limit or min(means[a, AREA], means[b, AREA]) < sweep.smallest:
            area, kept = means[a, AREA] + means[b, AREA], unite(parents, a, b)
            for channel in range(3):
                means[kept, channel] = (means[a, channel] * means[a, AREA] + means[b, channel] * means[b, AREA]) / area
            means[kept, AREA] = area
            count -= 1
    return count


@kernel
def _remaining_pairs(pairs: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """The pairs of joined regions that still differ. Most repeats are dropped, and the rest do no harm."""
    remaining, last_partner, count = np.empty_like(pairs), np.zeros(len(parents), np.int32), 0
    for region in range(len(parents)):  # a parent precedes its child, so this leads each straight to its root
        parents[region] = parents[parents[region]]
    for i in range(len(pairs)):
        a, b = parents[pairs[i, 0]], parents[pairs[i, 1]]
        remaining[count, 0], remaining[count, 1] = a, b
        count += (a != b) & (last_partner[a] != b) & (last_partner[b] != a)
        last_partner[max(a, b)] = min(a, b)
    return remaining[:count]


def _cheapest_first(costs: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    """Places in order of cost, with ties in their own order. One sort of integers is far faster than `argsort`."""
    places = np.flatnonzero(is_wanted)
    return np.sort(np.abs(costs[places]).view(np.int32).astype(np.int64) << 32 | places) & 0xFFFFFFFF


def join_basins(basins: FirstRegions, limit: float, smallest: int, wanted: int, at_least: int) -> FirstRegions:
    """Join neighbours that cost under `limit`, and then regions under `smallest` pixels, while `at_least` remain.

    All but the cheapest joins also stop once `wanted` remain, so that a dull picture keeps its faint borders.
    """
    tasks: list[Callable[[], Any]] = [
        lambda: touching_pairs(basins.labels, basins.count, 4),
        lambda: basins.means.copy(),
    ]
    pairs, means = thread_map(operator.call, tasks)
    parents, batch, count = np.arange(basins.count + 1, dtype=np.int32), new_batch(_CHUNK), basins.count
    sweeps = [_Sweep(limit * share, 0, at_least) for share in _CHEAP_SHARES]
    sweeps += [_Sweep(limit * share, 0, max(wanted, at_least)) for share in _DEAR_SHARES]
    with basins.metric.form.ruler() as ruler:
        for sweep in (*sweeps, _Sweep(0.0, smallest, at_least)):
            checkpoint()
            if count > sweep.fewest:
                costs = _ward_costs(pairs, means, ruler, batch)
                is_small = means[:, AREA] < sweep.smallest
                may_join = is_small[pairs[:, 0]] | is_small[pairs[:, 1]] if sweep.smallest else costs < sweep.limit
                ranked = pairs.take(_cheapest_first(costs, may_join), axis=0)
                count = _join(ranked, parents, means, sweep, count, ruler, batch)
                pairs = _remaining_pairs(pairs, parents)
    labels = np.empty_like(basins.labels)
    number_sets(parents)
    renumber(basins.labels, parents, labels)
    return replace(basins, labels=labels, count=count)

"""Joining basins into first regions by Ward's criterion, in a few sweeps with a rising limit.

Sweeps come close to the order of `ward.py` at a fraction of its time, which counts with ten thousand basins.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit._support.progress import checkpoint
from segkit._support.threads import side_by_side
from segkit.methods.hierarchy.merging.learned_v2.cracks import BEFORE, list_cracks
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch, set_pair
from segkit.regions.adjacency import AREA
from segkit.regions.components import find, number_sets, renumber, unite

_CHEAP_SHARES, _DEAR_SHARES = (0.1, 0.2, 0.3), (0.45, 0.6, 0.8, 1.0, 1.0)  # of the limit, one for each sweep
_CHUNK = 256
_REMEMBERED = 8  # partners of each region, to drop repeated pairs


class Joined(NamedTuple):
    labels: np.ndarray
    n_regions: int
    means: np.ndarray  # as `region_means` gives them


class _Sweep(NamedTuple):
    limit: float  # pairs that cost less join
    smallest: int  # and so do those with a region under this area
    fewest: int  # but it stops when this many regions are left


@inlined
def _ward_cost(distance: float, first_area: float, second_area: float) -> float:
    return distance * np.sqrt(first_area * second_area / (first_area + second_area))


@lean_kernel
def _price(
    firsts: np.ndarray,
    seconds: np.ndarray,
    means: np.ndarray,
    callback: DistanceCallback,
    batch: np.ndarray,
    areas: np.ndarray,
    costs: np.ndarray,
) -> None:
    """`areas` is room for those of a batch's pairs."""
    for start in range(0, len(costs), _CHUNK):
        part = costs[start : start + _CHUNK]
        for i in range(len(part)):
            a, b = firsts[np.uintp(start + i)], seconds[np.uintp(start + i)]
            set_pair(batch, i, means, a, b)
            areas[0, i], areas[1, i] = means[a, AREA], means[b, AREA]
        measure(callback, batch, len(part))
        for i in range(len(part)):
            part[i] = _ward_cost(batch[DISTANCES, i], areas[0, i], areas[1, i])


@lean_kernel
def _join(
    firsts: np.ndarray,
    seconds: np.ndarray,
    parents: np.ndarray,
    means: np.ndarray,
    sweep: _Sweep,
    count: int,
    callback: DistanceCallback,
    batch: np.ndarray,
) -> int:
    """Join those pairs that the sweep still allows, and return how many of `count` regions are left."""
    for i in range(len(firsts)):
        a, b = find(parents, np.int32(firsts[i])), find(parents, np.int32(seconds[i]))
        if a == b or count <= sweep.fewest:
            continue
        set_pair(batch, 0, means, a, b)
        measure(callback, batch, 1)
        cost = _ward_cost(batch[DISTANCES, 0], means[a, AREA], means[b, AREA])
        if cost < sweep.limit or means[a, AREA] < sweep.smallest or means[b, AREA] < sweep.smallest:
            area, kept = means[a, AREA] + means[b, AREA], unite(parents, a, b)
            for channel in range(3):
                means[kept, channel] = (means[a, channel] * means[a, AREA] + means[b, channel] * means[b, AREA]) / area
            means[kept, AREA] = area
            count -= 1
    return count


@lean_kernel
def _keep_distinct(firsts: np.ndarray, seconds: np.ndarray, parents: np.ndarray, partners: np.ndarray) -> int:
    """Move to the front the pairs of joined regions that still differ, and count them. A few repeats do no harm."""
    for region in range(len(parents)):  # a parent precedes its child, so this leads each straight to its root
        parents[region] = parents[parents[region]]
    count = 0
    for i in range(len(firsts)):
        a, b = parents[firsts[i]], parents[seconds[i]]
        low = a if a < b else b
        slot = np.uintp((a + b - low) * _REMEMBERED + (low & (_REMEMBERED - 1)))
        firsts[np.uintp(count)], seconds[np.uintp(count)] = a, b
        count += (a != b) & (partners[slot] != low)
        partners[slot] = low
    return count


def _cheapest_first(costs: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    """Indices in order of cost, with ties in their own order. One sort of integers is far faster than `argsort`."""
    indices = np.flatnonzero(is_wanted)
    return np.sort(np.abs(costs.take(indices)).view(np.int32).astype(np.int64) << 32 | indices) & 0xFFFFFFFF


def join_basins(basins: FirstRegions, limit: float, smallest: int, wanted: int, at_least: int) -> Joined:
    """Join neighbours that cost under `limit`, and then regions under `smallest` pixels, while `at_least` remain.

    All but the cheapest joins also stop once `wanted` remain, so that a dull picture keeps its faint borders.
    """
    (_, firsts, seconds), means = side_by_side(lambda: list_cracks(basins.labels, BEFORE), lambda: basins.means.copy())
    parents, batch, count = np.arange(basins.count + 1, dtype=np.int32), new_batch(_CHUNK), basins.count
    sweeps = [_Sweep(limit * share, 0, at_least) for share in _CHEAP_SHARES]
    sweeps += [_Sweep(limit * share, 0, max(wanted, at_least)) for share in _DEAR_SHARES]
    with basins.metric.form.callback() as callback:
        for sweep in (*sweeps, _Sweep(0.0, smallest, at_least)):
            checkpoint()
            if count > sweep.fewest:
                left = _keep_distinct(firsts, seconds, parents, np.zeros(len(parents) * _REMEMBERED, np.int32))
                firsts, seconds, costs = firsts[:left], seconds[:left], np.empty(left, np.float32)
                _price(firsts, seconds, means, callback, batch, np.empty((2, _CHUNK)), costs)
                if sweep.smallest:
                    is_small = means[:, AREA] < sweep.smallest
                    ranked = _cheapest_first(costs, is_small.take(firsts) | is_small.take(seconds))
                else:
                    ranked = _cheapest_first(costs, costs < sweep.limit)
                count = _join(firsts.take(ranked), seconds.take(ranked), parents, means, sweep, count, callback, batch)
    labels, roots = np.empty_like(basins.labels), np.flatnonzero(parents == np.arange(len(parents)))
    number_sets(parents)
    renumber(basins.labels, parents, labels)
    return Joined(labels, count, means.take(roots, axis=0))

"""Joining neighbouring regions whose mean colours are close, closest first."""

import numpy as np

from segkit._support.jit import inlined, kernel, lean_kernel
from segkit._support.progress import checkpoint
from segkit._support.simd import prefetch
from segkit._support.threads import thread_map
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch, set_pair
from segkit.regions.adjacency import AREA
from segkit.regions.components import NEIGHBOURS, find, number_sets, renumber_in_bands

_CHUNK = 8192
_INDEX_BITS = 0xFFFFFFFF
_AHEAD = 8  # pairs


@inlined
def _note_pair(pairs: np.ndarray, count: int, recent: np.ndarray, a: int, b: int) -> int:
    """Append a pair unless it is a loop or was the higher region's last one, which drops most repeats."""
    low, high = min(a, b), max(a, b)
    if low == high or low == 0 or recent[high] == low:
        return count
    recent[high] = low
    pairs[count, 0], pairs[count, 1] = low, high
    return count + 1


@kernel
def touching_pairs(labels: np.ndarray, count: int, connectivity: int) -> np.ndarray:
    """(n, 2) pairs of neighbouring regions, lower first. Some are listed more than once."""
    height, width = labels.shape
    pairs = np.empty((height * width * connectivity // 2, 2), np.int32)  # only the part used is ever touched
    recent = np.zeros(count + 1, np.int32)
    found = 0
    for y in range(height):
        own, above = labels[y], labels[max(y - 1, 0)]
        for x in range(width):
            before = np.uintp(max(x - 1, 0))
            if connectivity == 4 and (own[x] == own[before]) & (own[x] == above[x]):
                continue  # most pixels
            for step in range(connectivity // 2):
                row, column = y + NEIGHBOURS[step][0], x + NEIGHBOURS[step][1]
                if row >= 0 and 0 <= column < width:
                    found = _note_pair(pairs, found, recent, labels[y, x], labels[row, column])
    return pairs[:found]


@kernel
def _contract(pairs: np.ndarray, parents: np.ndarray, has_changed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of what the regions are now, and the indices of those in which either has changed."""
    recent, changed = np.zeros(len(parents), np.int32), np.empty(len(pairs), np.int32)
    kept, n_changed = np.intp(0), 0
    for i in range(len(pairs)):
        a, b, place = pairs[i, 0], pairs[i, 1], kept
        if not has_changed[np.uintp(a)] | has_changed[np.uintp(b)]:  # after the first sweep, nearly all
            pairs[kept, 0], pairs[kept, 1] = a, b
            kept += 1
            continue
        kept = _note_pair(pairs, kept, recent, find(parents, a), find(parents, b))
        if kept > place:
            changed[n_changed] = place
            n_changed += 1
    return pairs[:kept], changed[:n_changed]


@inlined
def _either_is_small(means: np.ndarray, a: int, b: int, min_size: float) -> bool:
    return min(means[a, AREA], means[b, AREA]) < min_size


@kernel
def _rank_pairs(
    pairs: np.ndarray,
    indices: np.ndarray,
    means: np.ndarray,
    threshold: float,
    min_size: float,
    callback: DistanceCallback,
    batch: np.ndarray,
) -> np.ndarray:
    """Sort keys for those of these pairs that may join: the distance's bits above the pair's index."""
    keys = np.empty(len(indices), np.int64)
    count = 0
    for i in indices:
        if _either_is_small(means, pairs[i, 0], pairs[i, 1], min_size):
            set_pair(batch, count, means, pairs[i, 0], pairs[i, 1])
            keys[count] = i
            count += 1
    measure(callback, batch, count)
    kept = 0
    for i in range(count):
        if batch[DISTANCES, i] < threshold:
            keys[kept] = np.int64(np.float32(abs(batch[DISTANCES, i])).view(np.int32)) << 32 | keys[i]
            kept += 1
    return keys[:kept].copy()


@inlined
def _look_ahead(keys: np.ndarray, rank: int, pairs: np.ndarray, parents: np.ndarray, means: np.ndarray) -> None:
    """Sorted pairs lie all over a large image, so each step of their lookup is asked for a little earlier."""
    if rank + 3 * _AHEAD < len(keys):
        prefetch(pairs, 2 * (keys[rank + 3 * _AHEAD] & _INDEX_BITS))
        for side in range(2):
            prefetch(parents, pairs[keys[rank + 2 * _AHEAD] & _INDEX_BITS, side])
            parent = parents[pairs[keys[rank + _AHEAD] & _INDEX_BITS, side]]
            prefetch(parents, parent)
            prefetch(means, parent * means.shape[1])


@lean_kernel
def _join(
    keys: np.ndarray,
    pairs: np.ndarray,
    parents: np.ndarray,
    has_changed: np.ndarray,
    means: np.ndarray,
    threshold: float,
    min_size: float,
    callback: DistanceCallback,
    batch: np.ndarray,
) -> None:
    for rank in range(len(keys)):
        _look_ahead(keys, rank, pairs, parents, means)
        index = keys[rank] & _INDEX_BITS
        a, b = find(parents, pairs[index, 0]), find(parents, pairs[index, 1])
        if a == b or not _either_is_small(means, a, b, min_size):
            continue
        if threshold < np.inf:  # earlier joins may have moved the means apart
            set_pair(batch, 0, means, a, b)
            measure(callback, batch, 1)
            if not batch[DISTANCES, 0] < threshold:
                continue
        a, b = min(a, b), max(a, b)
        parents[b] = a
        has_changed[a] = has_changed[b] = True
        means[a, AREA] += means[b, AREA]
        share = means[b, AREA] / means[a, AREA]
        for channel in range(3):
            means[a, channel] += share * (means[b, channel] - means[a, channel])


class Joiner:
    """Joins the regions of a label map, given their means and `touching_pairs`. `finish` renumbers that map."""

    def __init__(self, labels: np.ndarray, means: np.ndarray, pairs: np.ndarray, callback: DistanceCallback) -> None:
        self._labels, self._means, self._pairs, self._callback = labels, means, pairs, callback
        self._parents = np.arange(len(means), dtype=np.int32)

    def join_similar(self, threshold: float) -> None:
        """Join neighbours, closest first, until no two have means under `threshold` apart."""
        waiting = np.arange(len(self._pairs), dtype=np.int32)
        while len(waiting):  # two regions that were too far apart stay so until one of them changes
            has_changed = self._sweep(waiting, threshold, np.inf)
            self._pairs, waiting = _contract(self._pairs, self._parents, has_changed)

    def absorb_small(self, min_size: int) -> None:
        """Join each region under `min_size` pixels to its closest neighbours until it is not."""
        self._sweep(np.arange(len(self._pairs), dtype=np.int32), np.inf, float(min_size))

    def finish(self) -> tuple[np.ndarray, int]:
        count = number_sets(self._parents)
        renumber_in_bands(self._labels, self._parents, self._labels)
        return self._labels, count - 1

    def _sweep(self, indices: np.ndarray, threshold: float, min_size: float) -> np.ndarray:
        """Try these pairs, closest first. It returns which regions took part in a join."""
        pairs, rule = self._pairs, (self._means, threshold, min_size, self._callback)

        def rank(start: int) -> np.ndarray:
            some = indices[start : start + _CHUNK]
            return _rank_pairs(pairs, some, *rule, new_batch(len(some)))

        keys = np.concatenate([np.empty(0, np.int64), *thread_map(rank, range(0, len(indices), _CHUNK))])
        keys.sort()
        has_changed, batch = np.zeros(len(self._parents), bool), new_batch(1)
        for start in range(0, len(keys), _CHUNK):
            checkpoint()
            _join(keys[start : start + _CHUNK], pairs, self._parents, has_changed, *rule, batch)
        return has_changed

"""What a label map says of its regions: their mean colours, their areas, and which of them touch."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import kernel

AREA = 3  # the column of `region_means` after the mean colour


class Adjacency(NamedTuple):
    """The regions that share a border, with each pair listed once."""

    pairs: np.ndarray  # (edges, 2) labels, the lower first, in ascending order
    lengths: np.ndarray  # how many pixel sides each pair shares


@kernel
def region_means(labels: np.ndarray, count: int, colours: np.ndarray) -> np.ndarray:
    """(count + 1, 4): each label's mean colour and area."""
    sums = np.zeros((count + 1, 4))
    for y in range(labels.shape[0]):
        row, x = labels[y], 0
        while x < len(row):  # a run of one label at a time, which keeps its sums in registers
            label, start = row[x], x
            first, second, third = sums[label, 0], sums[label, 1], sums[label, 2]
            while x < len(row) and row[x] == label:
                at = np.uintp(x)
                first, second, third = first + colours[0, y, at], second + colours[1, y, at], third + colours[2, y, at]
                x += 1
            sums[label, 0], sums[label, 1], sums[label, 2] = first, second, third
            sums[label, AREA] += x - start
    for region in range(count + 1):
        for channel in range(3):
            sums[region, channel] /= max(sums[region, AREA], 1.0)
    return sums


@kernel
def _count_shared_sides(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each region chains the edges to its lower neighbours. In reading order those are few."""
    height, width = labels.shape
    room = min(2 * labels.size, 3 * count)  # connected regions in a plane have under three edges each
    pairs, lengths = np.empty((room, 2), np.int32), np.zeros(room, np.int64)
    first_edge, next_edge = np.full(count + 1, -1), np.full(room, -1)
    found = 0
    for y in range(height):
        for x in range(width):
            for neighbour in (labels[y, max(x - 1, 0)], labels[max(y - 1, 0), x]):
                low, high = min(labels[y, x], neighbour), max(labels[y, x], neighbour)
                if low == high or low == 0:
                    continue
                edge = first_edge[high]
                while edge >= 0 and pairs[edge, 0] != low:
                    edge = next_edge[edge]
                if edge < 0:
                    if found == room:
                        raise ValueError("each region must be connected")
                    edge, found = found, found + 1
                    pairs[edge, 0], pairs[edge, 1] = low, high
                    next_edge[edge], first_edge[high] = first_edge[high], edge
                lengths[edge] += 1
    return pairs[:found], lengths[:found]


def pair_keys(pairs: np.ndarray) -> np.ndarray:
    """One number for each unordered pair of labels. Sorting by it sorts by the lower label, then the higher."""
    first, second = pairs.T.astype(np.int64)
    return np.minimum(first, second) << 32 | np.maximum(first, second)


def keyed_pairs(keys: np.ndarray) -> np.ndarray:
    """The inverse of `pair_keys`."""
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)


def find_adjacency(labels: np.ndarray, count: int) -> Adjacency:
    """Of 4-connected regions 1..count. Label 0 touches nothing."""
    pairs, lengths = _count_shared_sides(labels, count)
    order = np.argsort(pair_keys(pairs))
    return Adjacency(pairs[order], lengths[order])

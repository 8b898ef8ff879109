"""Connected components of pixels, and the union-find that merging shares."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit._support.threads import row_bands, thread_map

# A pixel's links to the neighbours that precede it in reading order, one bit each, as (down, right).
NEIGHBOURS = ((0, -1), (-1, 0), (-1, -1), (-1, 1))
_LEFT_AND_UP = 0b11


@inlined
def find(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@inlined
def unite(parents: np.ndarray, a: int, b: int) -> int:
    """Join two sets under the lower root, so that roots keep reading order."""
    a, b = find(parents, a), find(parents, b)
    parents[max(a, b)] = min(a, b)
    return min(a, b)


@lean_kernel
def number_sets(parents: np.ndarray) -> int:
    """Turn a forest whose parents precede their children into set numbers, from 0, in place."""
    count = 0
    for node in range(len(parents)):
        if parents[node] == node:
            parents[node] = count
            count += 1
        else:
            parents[node] = parents[parents[node]]
    return count


@lean_kernel
def _label_roughly(links: np.ndarray, valid: np.ndarray, labels: np.ndarray, parents: np.ndarray) -> int:
    """Give pixels provisional labels, unite those of one component in `parents`, and return how many there are."""
    height, width = links.shape
    parents[0] = 0
    used = 1
    for y in range(height):
        label, above, own, own_links, own_valid = 0, labels[max(y - 1, 0)], labels[y], links[y], valid[y]
        for x in range(width):
            # Most pixels are linked to the left and up, where both already have one label.
            at = np.uintp(x)
            if own_links[at] == _LEFT_AND_UP and label == above[at] and label != 0 and own_valid[at]:
                own[at] = label
                continue
            label = 0
            if valid[y, x]:
                for bit in range(4):
                    if links[y, x] >> bit & 1:
                        other = labels[y + NEIGHBOURS[bit][0], x + NEIGHBOURS[bit][1]]
                        if other != 0 and other != label:
                            label = unite(parents, label, other) if label else other
                if label == 0:
                    label = parents[used] = used
                    used += 1
            labels[y, x] = label
    return used


@lean_kernel
def _label_runs(values: np.ndarray, valid: np.ndarray, reach: int, labels: np.ndarray, parents: np.ndarray) -> int:
    """As `_label_roughly`, for runs of one value. A run touches the row above as far as `reach` beyond its ends."""
    height, width = values.shape
    parents[0] = 0
    used = 1
    for y in range(height):
        own, own_valid, above, end = values[y], valid[y], labels[y - 1], 0
        while end < width:
            start, value, is_valid = end, own[end], own_valid[end]
            while end < width and own[np.uintp(end)] == value and own_valid[np.uintp(end)] == is_valid:
                end += 1
            label = last = 0
            if is_valid and y > 0:
                for x in range(max(start - reach, 0), min(end + reach, width)):
                    other = above[np.uintp(x)]
                    if other != last and other != 0 and values[y - 1, x] == value:
                        label = unite(parents, label, other) if label else other
                    last = other
            if is_valid and label == 0:
                label = parents[used] = used
                used += 1
            labels[y, start:end] = label
    return used


def _numbered(label: Callable[[np.ndarray, np.ndarray], int], shape: tuple[int, ...]) -> tuple[np.ndarray, int]:
    labels, parents = np.empty(shape, np.int32), np.empty(math.prod(shape) + 1, np.int32)
    count = number_sets(parents[: label(labels, parents)])
    renumber_in_bands(labels, parents, labels)
    return labels, count - 1


def label_linked(links: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, int]:
    """Components numbered 1..n in reading order, and n. Pixels outside `valid` get 0."""
    return _numbered(partial(_label_roughly, links, valid), links.shape)


def split_into_components(labels: np.ndarray, valid: np.ndarray, connectivity: int = 4) -> tuple[np.ndarray, int]:
    """Give each connected component of each label a number of its own."""
    values = np.require(labels, np.int32, ["C", "W"])
    if not np.can_cast(labels.dtype, np.int32) and (values != labels).any():
        values = np.unique(labels, return_inverse=True)[1].reshape(labels.shape).astype(np.int32)
    return _numbered(partial(_label_runs, values, np.require(valid, bool, ["C", "W"]), connectivity // 8), labels.shape)


@lean_kernel
def renumber(labels: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = numbers[labels]`, without NumPy's 64-bit copy of the indices."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            out[y, x] = numbers[np.uintp(labels[y, x])]


def renumber_in_bands(labels: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> None:
    """`renumber`, on all threads for a large image."""
    bands = [slice(*band) for band in row_bands(labels.shape, 1_000_000)]
    thread_map(lambda band: renumber(labels[band], numbers, out[band]), bands)

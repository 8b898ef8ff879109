"""The borders between first regions, cut into short fragments that can each be judged on their own."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import kernel
from segkit.regions.adjacency import keyed_pairs

_CELL = 10  # a fragment is the part of a border inside one square of this side
# Columns of a fragment. The normal points from the lower region to the higher; then come each side's colours.
LENGTH, Y, X, NORMAL_Y, NORMAL_X, SIDES = range(6)
_COLUMNS = SIDES + 6


class Borders(NamedTuple):
    pairs: np.ndarray  # (edges, 2) regions, the same as those of `FirstRegions.adjacency`
    starts: np.ndarray  # each edge's first fragment, and the end
    fragments: np.ndarray

    @property
    def edge_of_fragment(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.pairs)), np.diff(self.starts))

    def sum_over_edges(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts[:-1], axis=0)


@kernel
def _cut_fragments(labels: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = labels.shape
    # Upper bounds; only the part used is ever touched.
    keys, fragments = np.empty(2 * labels.size, np.int64), np.empty((2 * labels.size, _COLUMNS), np.float32)
    count = 0
    for top in range(0, height, _CELL):
        for left in range(0, width, _CELL):
            first = count
            for y in range(top, min(top + _CELL, height)):
                for x in range(left, min(left + _CELL, width)):
                    for down in range(2):
                        y2, x2 = min(y + down, height - 1), min(x + 1 - down, width - 1)
                        a, b = labels[y, x], labels[y2, x2]
                        if a == b or a == 0 or b == 0:
                            continue
                        key, i = np.int64(min(a, b)) << 32 | max(a, b), count - 1
                        while i >= first and keys[i] != key:
                            i -= 1
                        if i < first:
                            i, keys[count] = count, key
                            for column in range(_COLUMNS):
                                fragments[i, column] = 0
                            count += 1
                        fragments[i, LENGTH] += 1
                        fragments[i, Y] += 0.5 * (y + y2)
                        fragments[i, X] += 0.5 * (x + x2)
                        fragments[i, NORMAL_X - down] += 1 if a < b else -1
                        for channel in range(3):
                            fragments[i, SIDES + channel + 3 * (a > b)] += colours[channel, y, x]
                            fragments[i, SIDES + channel + 3 * (a < b)] += colours[channel, y2, x2]
    return keys[:count], fragments[:count]


@kernel
def _steady_normals(fragments: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Add the normals of nearby fragments of the same border, since a short fragment's own is erratic."""
    normals = np.zeros((len(fragments), 2), np.float32)
    for edge in range(len(starts) - 1):
        for i in range(starts[edge], starts[edge + 1]):
            for j in range(max(starts[edge], i - 32), min(starts[edge + 1], i + 33)):
                squared = (fragments[i, Y] - fragments[j, Y]) ** 2 + (fragments[i, X] - fragments[j, X]) ** 2
                weight = max(1 - squared / 100, 0.0)
                normals[i, 0] += weight * fragments[j, NORMAL_Y]
                normals[i, 1] += weight * fragments[j, NORMAL_X]
    return normals


def find_borders(labels: np.ndarray, colours: np.ndarray) -> Borders:
    keys, fragments = _cut_fragments(labels, colours)
    order = np.argsort(keys, kind="stable")
    keys, fragments = keys[order], fragments[order]
    starts = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))
    fragments[:, Y:] /= fragments[:, :1]
    fragments[:, NORMAL_Y:SIDES] *= fragments[:, :1]
    normals = _steady_normals(fragments, starts)
    normals[~normals.any(axis=1), 0] = 1  # a closed loop has no direction
    fragments[:, NORMAL_Y:SIDES] = normals / np.hypot(*normals.T)[:, None]
    return Borders(keyed_pairs(keys[starts[:-1]]), starts, fragments)

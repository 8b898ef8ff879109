"""Cracks: the sides that two pixels of different regions share."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit.methods.hierarchy.merging.ordering import stable_order
from segkit.regions.adjacency import Adjacency

# Columns of a crack. Positions count from the image's centre, and normals point to the higher region.
Y, X, NORMAL_Y, NORMAL_X = range(4)
BEFORE, AFTER = -1, 1  # a pixel's neighbours to the left and above, or to the right and below


class CrackList(NamedTuple):
    """In reading order."""

    sides: np.ndarray  # twice the number of a pixel, plus 1 if its neighbour is in another row
    lows: np.ndarray  # the lower of the two labels
    highs: np.ndarray


class EdgeCracks(NamedTuple):
    cracks: np.ndarray  # edge by edge, and in reading order within each
    starts: np.ndarray  # each edge's first crack, and the end
    pairs: np.ndarray  # as in `Adjacency`

    @property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.pairs, np.diff(self.starts))


@lean_kernel
def _list(labels: np.ndarray, width: int, step: int, sides: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> int:
    """Every side is written down, and counted only if it is a crack. That is faster than a branch."""
    count = found = 0
    for row in range(0, len(labels), width):
        across_rows = step * width if 0 <= row + step * width < len(labels) else 0
        for x in range(width):
            pixel = row + x
            own, beside = labels[np.uintp(pixel)], pixel + step if 0 <= x + step < width else pixel
            sides[np.uintp(count)] = 2 * pixel
            count += own != labels[np.uintp(beside)]
            sides[np.uintp(count)] = 2 * pixel + 1
            count += own != labels[np.uintp(pixel + across_rows)]
    for i in range(count):
        side, at = sides[i], np.uintp(found)
        own, other = labels[np.uintp(side >> 1)], labels[np.uintp((side >> 1) + step * (1 + (side & 1) * (width - 1)))]
        sides[at], lows[at], highs[at] = side, own if own < other else other, other if own < other else own
        found += (own != 0) & (other != 0)
    return found


def list_cracks(labels: np.ndarray, neighbours: int) -> CrackList:
    """Between each pixel and its `neighbours`, BEFORE or AFTER it. Label 0 touches nothing."""
    room = [np.empty(2 * labels.size, np.uint32) for _ in CrackList._fields]  # only the part used is ever touched
    count = _list(labels.ravel(), labels.shape[1], neighbours, *room)
    return CrackList(*(values[:count] for values in room))


@lean_kernel
def _position(
    labels: np.ndarray, listed: CrackList, order: np.ndarray, cracks: np.ndarray, starts: np.ndarray, pairs: np.ndarray
) -> int:
    """Fill in the fields of `EdgeCracks`, and count the edges. The last two have one row to spare."""
    height, width = labels.shape
    edges = last_low = last_high = 0
    for i in range(len(order)):
        side, low, high = listed.sides[order[i]], listed.lows[order[i]], listed.highs[order[i]]
        y, down = np.uint32(side >> 1) // np.uint32(width), side & 1
        x = (side >> 1) - y * width
        sign = 2 * (labels[y, np.uintp(x)] == low) - 1
        cracks[i, Y], cracks[i, X] = y + (down + 1 - height) / 2, x + (2 - down - width) / 2
        cracks[i, NORMAL_Y], cracks[i, NORMAL_X] = sign * down, sign * (1 - down)
        edge = np.uintp(edges)
        starts[edge], pairs[edge, 0], pairs[edge, 1] = i, low, high
        edges += (low != last_low) | (high != last_high)
        last_low, last_high = low, high
    starts[edges] = len(order)
    return edges


def cracks_by_edge(labels: np.ndarray, count: int) -> EdgeCracks:
    """Of regions 1..count."""
    listed = list_cracks(labels, AFTER)
    by_high, _ = stable_order(listed.highs, count + 1)
    order, _ = stable_order(listed.lows, count + 1, by_high)
    cracks = np.empty((len(order), 4), np.float32)
    starts, pairs = np.empty(len(order) + 1, np.int64), np.empty((len(order) + 1, 2), np.int32)
    edges = _position(labels, listed, order, cracks, starts, pairs)
    return EdgeCracks(cracks, starts[: edges + 1].copy(), pairs[:edges].copy())

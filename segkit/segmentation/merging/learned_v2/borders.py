"""The borders between first regions, each halved along its own length until its pieces are short and nearly straight.

A *crack* is the side that two pixels of different regions share. No grid is involved, so a border gives the same pieces
wherever it lies and however it is turned.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import kernel, subroutine
from segkit.segmentation.adjacency import Adjacency

_LONGEST = 14  # cracks in a piece
_SHORTEST_BENT = 6  # a shorter piece is not halved for being bent
# Columns of a crack and of a piece. Places count from the image's centre, and normals point to the higher region.
Y, X, NORMAL_Y, NORMAL_X = range(4)
f32 = np.float32


class Borders(NamedTuple):
    cracks: np.ndarray  # piece by piece
    starts: np.ndarray  # each piece's first crack, and the end
    edge_of_piece: np.ndarray  # ascending
    pieces: np.ndarray  # the mean of their cracks, with a normal of length 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)


@kernel
def _cracks_by_edge(labels: np.ndarray, pairs: np.ndarray, first_edges: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """`first_edges[r]` is the first of `pairs` whose lower region is r or more."""
    height, width = labels.shape
    cracks, free = np.empty((starts[-1], 4), f32), starts.copy()
    for y in range(height):
        for x in range(width):
            for down in range(2):
                own, other = labels[y, x], labels[min(y + down, height - 1), min(x + 1 - down, width - 1)]
                low, high = min(own, other), max(own, other)
                if low == high or low == 0:
                    continue
                edge, end = first_edges[low], first_edges[low + 1]
                while end - edge > 1:
                    middle = (edge + end) // 2
                    edge, end = (middle, end) if pairs[middle, 1] <= high else (edge, middle)
                at, sign = free[edge], 1 if own < other else -1
                cracks[at, Y], cracks[at, X] = y + (down + 1 - height) / 2, x + (2 - down - width) / 2
                cracks[at, NORMAL_Y], cracks[at, NORMAL_X] = sign * down, sign * (1 - down)
                free[edge] += 1
    return cracks


@subroutine
def _summarise(cracks: np.ndarray, piece: np.ndarray) -> bool:
    """Fill in the piece. Returns whether it is short and straight enough."""
    y = x = ny = nx = 0.0
    for i in range(len(cracks)):
        y, x, ny, nx = y + cracks[i, Y], x + cracks[i, X], ny + cracks[i, NORMAL_Y], nx + cracks[i, NORMAL_X]
    chord = np.sqrt(ny * ny + nx * nx)
    piece[Y], piece[X] = y / len(cracks), x / len(cracks)
    piece[NORMAL_Y], piece[NORMAL_X] = (ny / chord, nx / chord) if chord else (1.0, 0.0)
    return len(cracks) <= _LONGEST and (len(cracks) < _SHORTEST_BENT or chord > 0.45 * len(cracks))


@subroutine
def _halve(cracks: np.ndarray, piece: np.ndarray) -> int:
    """Put first the cracks that lie on one side of the middle of their longest axis, and count them."""
    yy = xx = xy = 0.0
    for i in range(len(cracks)):
        y, x = np.float64(cracks[i, Y] - piece[Y]), np.float64(cracks[i, X] - piece[X])
        yy, xx, xy = yy + y * y, xx + x * x, xy + x * y
    reach = (abs(yy - xx) + np.sqrt((yy - xx) ** 2 + 4 * xy * xy)) / 2 + 1e-9
    axis_y, axis_x = (reach, xy) if yy > xx else (xy, reach)
    count = 0
    for i in range(len(cracks)):
        if (cracks[i, Y] - piece[Y]) * axis_y + (cracks[i, X] - piece[X]) * axis_x < 0:
            for column in range(4):
                cracks[i, column], cracks[count, column] = cracks[count, column], cracks[i, column]
            count += 1
    return count if 0 < count < len(cracks) else len(cracks) // 2


@kernel
def _cut(cracks: np.ndarray, edge_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pieces, starts, edges = np.empty_like(cracks), np.zeros(len(cracks) + 1, np.intp), np.empty(len(cracks), np.intp)
    ends, count = np.empty(len(cracks), np.intp), 0  # a stack of the parts that wait
    for edge in range(len(edge_starts) - 1):
        ends[0], depth = edge_starts[edge + 1], 0
        while depth >= 0:
            part = cracks[starts[count] : ends[depth]]
            if _summarise(part, pieces[count]):
                starts[count + 1], edges[count] = ends[depth], edge
                count, depth = count + 1, depth - 1
            else:
                depth += 1
                ends[depth] = starts[count] + _halve(part, pieces[count])
    return starts[: count + 1].copy(), edges[:count].copy(), pieces[:count].copy()


def find_borders(labels: np.ndarray, count: int, adjacency: Adjacency) -> Borders:
    first_edges = np.searchsorted(adjacency.pairs[:, 0], np.arange(count + 2))
    edge_starts = np.append(0, np.cumsum(adjacency.lengths))
    cracks = _cracks_by_edge(labels, adjacency.pairs, first_edges, edge_starts)
    return Borders(cracks, *_cut(cracks, edge_starts))

"""The borders between first regions, each halved along its length until its fragments are short and nearly straight.

No grid is involved, so a border gives the same fragments wherever it lies and however it is turned.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit.methods.hierarchy.merging.learned_v2.cracks import NORMAL_X, NORMAL_Y, EdgeCracks, X, Y

_LONGEST = 14  # cracks in a fragment
_SHORTEST_BENT = 6  # a shorter fragment is not halved for being bent


class Borders(NamedTuple):
    cracks: np.ndarray  # fragment by fragment
    starts: np.ndarray  # each fragment's first crack, and the end
    edge_of_fragment: np.ndarray  # ascending
    fragments: np.ndarray  # the mean of their cracks, in the same columns and with a normal of length 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)


@inlined
def _summarise(cracks: np.ndarray, fragment: np.ndarray) -> bool:
    """Fill in the fragment. Returns whether it is short and straight enough."""
    y = x = ny = nx = 0.0
    for i in range(len(cracks)):
        y, x, ny, nx = y + cracks[i, Y], x + cracks[i, X], ny + cracks[i, NORMAL_Y], nx + cracks[i, NORMAL_X]
    chord = np.sqrt(ny * ny + nx * nx)
    fragment[Y], fragment[X] = y / len(cracks), x / len(cracks)
    fragment[NORMAL_Y], fragment[NORMAL_X] = (ny / chord, nx / chord) if chord else (1.0, 0.0)
    return len(cracks) <= _LONGEST and (len(cracks) < _SHORTEST_BENT or chord > 0.45 * len(cracks))


@inlined
def _halve(cracks: np.ndarray, fragment: np.ndarray) -> int:
    """Put first the cracks that lie on one side of the middle of their longest axis, and count them."""
    yy = xx = xy = 0.0
    for i in range(len(cracks)):
        y, x = np.float64(cracks[i, Y] - fragment[Y]), np.float64(cracks[i, X] - fragment[X])
        yy, xx, xy = yy + y * y, xx + x * x, xy + x * y
    reach = (abs(yy - xx) + np.sqrt((yy - xx) * (yy - xx) + 4 * xy * xy)) / 2 + 1e-9
    axis_y, axis_x = (reach, xy) if yy > xx else (xy, reach)
    count = 0
    for i in range(len(cracks)):
        is_first = (cracks[i, Y] - fragment[Y]) * axis_y + (cracks[i, X] - fragment[X]) * axis_x < 0
        other = np.uintp(i + is_first * (count - i))  # swapping a crack with itself is faster than a branch
        for column in range(4):
            cracks[i, column], cracks[other, column] = cracks[other, column], cracks[i, column]
        count += is_first
    return count if 0 < count < len(cracks) else len(cracks) // 2


@lean_kernel
def _cut(edge_starts: np.ndarray, ends: np.ndarray, borders: Borders) -> int:
    """Fill in the borders, and count their fragments. `ends` is room for a stack of the parts that wait."""
    cracks, starts, edge_of_fragment, fragments = borders
    count = starts[0] = 0
    for edge in range(len(edge_starts) - 1):
        ends[0], depth = edge_starts[edge + 1], 0
        while depth >= 0:
            part = cracks[starts[count] : ends[depth]]
            if _summarise(part, fragments[count]):
                starts[count + 1], edge_of_fragment[count] = ends[depth], edge
                count, depth = count + 1, depth - 1
            else:
                depth += 1
                ends[depth] = starts[count] + _halve(part, fragments[count])
    return count


def find_borders(by_edge: EdgeCracks) -> Borders:
    most = len(by_edge.cracks)
    cracks, fragments = by_edge.cracks.copy(), np.empty_like(by_edge.cracks)
    starts, edge_of_fragment = np.empty(most + 1, np.intp), np.empty(most, np.intp)
    count = _cut(by_edge.starts, np.empty(most, np.intp), Borders(cracks, starts, edge_of_fragment, fragments))
    return Borders(cracks, starts[: count + 1].copy(), edge_of_fragment[:count].copy(), fragments[:count].copy())

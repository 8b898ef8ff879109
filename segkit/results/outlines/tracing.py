"""The exact outlines of a label map, along the sides of its pixels.

A *part* is a 4-connected component of one label. A *ring* is a closed outline: each part has an outer one, and one for
each hole. Points are (x, y) pixel corners, so the first pixel spans (0, 0) to (1, 1).
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, kernel
from segkit.regions.components import split_into_components


class Rings(NamedTuple):
    """Rings in reading order of their first points, so a part's outer ring comes before its holes."""

    points: np.ndarray  # (n, 2): every turn, and every point where the neighbour changes
    starts: np.ndarray  # ring i is `points[starts[i] : starts[i + 1]]`, without a repeat of its first point

    @property
    def first_pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of a pixel of each ring's part."""
        x, y = self.points[self.starts[:-1]].T
        return y, x


def find_parts(labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Each pixel's part, from 1, inside a frame of zeros. The areas that are left out are parts as well."""
    parts, count = split_into_components(labels, valid)
    if not valid.all():
        left_out, _ = split_into_components(valid, ~valid)
        parts = np.where(valid, parts, left_out + np.int32(count))
    return np.pad(parts, 1)


@inlined
def _ahead_right(parts: np.ndarray, x: int, y: int, dx: int, dy: int) -> int:
    """The part on the right of the pixel side that leaves (x, y) in the direction (dx, dy)."""
    return parts[y + (dy + dx + 1) // 2, x + (dx - dy + 1) // 2]


@inlined
def _follow_ring(parts: np.ndarray, left: int, top: int, is_traced: np.ndarray, points: np.ndarray, used: int) -> int:
    """Walk from a pixel's top left corner with its part on the right, adding to the `used` points."""
    part = parts[top + 1, left + 1]
    x, y, dx, dy = left, top, 1, 0
    is_point = True
    while True:
        if is_point:
            points[used, 0], points[used, 1] = x, y
            used += 1
        if dx == 1:
            is_traced[y, x] = True
        neighbour = _ahead_right(parts, x + dx, y + dy, -dx, -dy)
        x, y = x + dx, y + dy
        ahead_left = _ahead_right(parts, x, y, dy, -dx)
        is_point = True
        # Turning left wherever possible keeps a ring from touching itself where its part meets itself at a corner.
        if ahead_left == part:
            dx, dy = dy, -dx
        elif _ahead_right(parts, x, y, dx, dy) != part:
            dx, dy = -dy, dx
        else:
            is_point = ahead_left != neighbour
        if x == left and y == top and dx == 1:
            return used


@kernel
def _trace(parts: np.ndarray, most_points: int) -> tuple[np.ndarray, np.ndarray]:
    height, width = parts.shape[0] - 2, parts.shape[1] - 2
    is_traced = np.zeros((height, width), np.bool_)  # of each pixel's top side
    points = np.empty((most_points, 2), np.int32)
    starts = np.zeros(most_points // 4 + 1, np.int64)
    count = 0
    for y in range(height):
        for x in range(width):
            if parts[y + 1, x + 1] != parts[y, x + 1] and not is_traced[y, x]:
                starts[count + 1] = _follow_ring(parts, x, y, is_traced, points, starts[count])
                count += 1
    return points[: starts[count]], starts[: count + 1]


def trace_rings(parts: np.ndarray) -> Rings:
    """The rings of `find_parts`. Outer ones have a positive signed area and holes a negative one, as in GeoJSON."""
    border_sides = np.count_nonzero(parts[1:] != parts[:-1]) + np.count_nonzero(parts[:, 1:] != parts[:, :-1])
    return Rings(*_trace(parts, 2 * border_sides))

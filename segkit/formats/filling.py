"""From rings back to pixels, for the formats that can hold a hole only as a mask."""

from collections.abc import Sequence

import numpy as np

from segkit.formats.shapes import Ring


def run_edges(rings: Sequence[Ring], height: int) -> np.ndarray:
    """The positions where runs of filled pixels start and end in turn, counting down each column from the left.

    A pixel is filled if its centre is inside an odd number of rings.
    """
    x0, y0 = np.array([point for ring in rings for point in ring[:-1]], np.int64).T
    x1, y1 = np.array([point for ring in rings for point in ring[1:]], np.int64).T
    widths = np.abs(x1 - x0)
    side = np.repeat(np.arange(len(widths)), widths)  # once for each column that a side crosses
    first_crossings = np.cumsum(widths) - widths
    columns = np.minimum(x0, x1)[side] + np.arange(len(side)) - first_crossings[side]
    crossed_at = y0[side] + (columns + 0.5 - x0[side]) * (y1 - y0)[side] / (x1 - x0)[side]
    rows = np.ceil(crossed_at - 0.5).astype(np.int64)
    positions, counts = np.unique(columns * height + rows, return_counts=True)
    return positions[counts % 2 == 1]


def filled_box(rings: Sequence[Ring]) -> tuple[int, int, np.ndarray]:
    """The left and top of the first ring's box, and the mask of the filled pixels in it."""
    (left, top), (right, bottom) = np.min(rings[0], axis=0).tolist(), np.max(rings[0], axis=0).tolist()
    height, width = bottom - top, right - left
    switches = np.zeros(height * width + 1, bool)
    switches[run_edges(rings, height) - (left * height + top)] = True
    return left, top, np.logical_xor.accumulate(switches[:-1]).reshape(width, height).T

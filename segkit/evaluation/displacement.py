"""Boundaries and distance maps for the boundary displacement error."""

import numpy as np

from segkit._support.jit import kernel


def gradient_boundary(labels: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
    """Flat indices where the labels' central difference is not zero, or the frame if there are none.

    With `counted`, only differences between two counted pixels make a boundary.
    """
    around = np.pad(labels, 1, mode="edge")
    down, across = around[2:, 1:-1] != around[:-2, 1:-1], around[1:-1, 2:] != around[1:-1, :-2]
    if counted is not None:
        around = np.pad(counted, 1, mode="edge")
        down &= around[2:, 1:-1] & around[:-2, 1:-1]
        across &= around[1:-1, 2:] & around[1:-1, :-2]
    boundary = down | across
    if not boundary.any():
        boundary[[0, -1]] = boundary[:, [0, -1]] = True
    return np.flatnonzero(boundary)


@kernel
def _column_distances(points: np.ndarray, height: int, width: int) -> np.ndarray:
    """How far each pixel is from the nearest point in its own column."""
    far = height + width
    vertical = np.full(height * width, far, np.int32)
    for point in points:
        vertical[point] = 0
    rows = vertical.reshape(height, width)
    for y in range(1, height):
        for x in range(width):
            rows[y, x] = min(rows[y, x], rows[y - 1, x] + 1)
    for y in range(height - 2, -1, -1):
        for x in range(width):
            rows[y, x] = min(rows[y, x], rows[y + 1, x] + 1)
    return rows


@kernel
def distances_at(points: np.ndarray, queries: np.ndarray, height: int, width: int) -> np.ndarray:
    """`distance_map(points)[queries]`, by searching outwards along each query's row."""
    rows, distances = _column_distances(points, height, width), np.empty(len(queries))
    for i in range(len(queries)):
        row, x = rows[queries[i] // width], queries[i] % width
        best, step = np.int64(row[x]) ** 2, 1
        while step * step < best and step < width:
            # Repeating the end columns at a greater distance does no harm.
            nearest = np.int64(min(row[max(x - step, 0)], row[min(x + step, width - 1)]))
            best, step = min(best, nearest * nearest + step * step), step + 1
        distances[i] = np.sqrt(best)
    return distances


@kernel
def distance_map(points: np.ndarray, height: int, width: int) -> np.ndarray:
    """The flat, exact Euclidean distance to the nearest point (Felzenszwalb and Huttenlocher, 2012).

    SciPy's transform gives the same numbers, several times more slowly.
    """
    rows = _column_distances(points, height, width)
    distances = np.empty((height, width))
    # The lower envelope of parabolas: each one's column, its height plus column squared, and where it starts.
    columns, lifted, starts = np.empty(width), np.empty(width), np.empty(width + 1)
    for y in range(height):
        top = -1
        for x in range(width):
            value = float(rows[y, x]) ** 2 + float(x) ** 2
            while top >= 0 and value - lifted[top] <= 2 * starts[top] * (x - columns[top]):
                top -= 1
            starts[top + 1] = (value - lifted[top]) / (2 * (x - columns[top])) if top >= 0 else -1.0
            top += 1
            columns[top], lifted[top] = x, value
        starts[top + 1] = np.inf
        top = 0
        for x in range(width):
            while starts[top + 1] < x:
                top += 1
            distances[y, x] = np.sqrt(lifted[top] + x * (x - 2 * columns[top]))
    return distances.reshape(-1)

"""The boundary displacement error, and the boundaries and distance maps behind it."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import kernel, lean_kernel


def _across_neighbours(compare: np.ufunc, values: np.ndarray) -> np.ndarray:
    """(2, H, W): `compare` of the values above and below each pixel, and of those left and right of it.

    At the frame, a pixel stands in for its missing neighbour.
    """
    both = np.empty((2, *values.shape), bool)
    for lines, out in ((values, both[0]), (values.T, both[1].T)):
        inward = min(1, len(lines) - 1)
        compare(lines[2:], lines[:-2], out=out[1:-1])
        compare(lines[0], lines[inward], out=out[0])
        compare(lines[-1], lines[-1 - inward], out=out[-1])
    return both


def gradient_boundary(labels: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
    """True where the labels' central difference is not zero, or on the frame if that is nowhere.

    With `counted`, only differences between two counted pixels make a boundary.
    """
    differs = _across_neighbours(np.not_equal, labels)
    if counted is not None:
        differs &= _across_neighbours(np.logical_and, counted)
    boundary = differs[0] | differs[1]
    if not boundary.any():
        boundary[[0, -1]] = boundary[:, [0, -1]] = True
    return boundary


@lean_kernel
def _sweep_columns(marked: np.ndarray, rows: np.ndarray) -> None:
    height, width = marked.shape
    for y in range(height):
        row, above, marks = rows[y + 1], rows[y], marked[y]
        for x in range(width):
            row[x] = (above[x] + 1) * (1 - marks[x])  # a product, since a branch would be mispredicted
    for y in range(height - 1, 0, -1):
        row, below = rows[y], rows[y + 1]
        for x in range(width):
            row[x] = min(row[x], np.int32(below[x] + 1))


def _column_distances(marked: np.ndarray) -> np.ndarray:
    """How far each pixel is from the nearest marked one in its own column. With none, it is further than any."""
    rows = np.empty((marked.shape[0] + 1, marked.shape[1]), np.int32)
    rows[0] = sum(marked.shape)
    _sweep_columns(np.ascontiguousarray(marked).view(np.uint8), rows)
    return rows[1:]


@lean_kernel
def _search_rows(rows: np.ndarray, ys: np.ndarray, xs: np.ndarray, distances: np.ndarray) -> None:
    width = rows.shape[1]
    for i in range(len(ys)):
        row, x = rows[ys[i]], xs[i]
        best, step = np.int64(row[x]) ** 2, 1
        while step * step < best and step < width:
            # Repeating the end columns at a greater distance does no harm.
            nearest = np.int64(min(row[max(x - step, 0)], row[min(x + step, width - 1)]))
            best, step = min(best, nearest * nearest + step * step), step + 1
        distances[i] = np.sqrt(best)


def distances_at(marked: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    """`distance_map(marked)` at these positions, by searching outwards along each one's row."""
    distances = np.empty(len(ys))
    _search_rows(_column_distances(marked), ys, xs, distances)
    return distances


def distance_map(marked: np.ndarray) -> np.ndarray:
    """The flat, exact Euclidean distance to the nearest marked pixel (Felzenszwalb and Huttenlocher, 2012).

    SciPy's transform gives the same numbers, several times more slowly.
    """
    return _lower_envelopes(_column_distances(marked)).ravel()


@kernel
def _lower_envelopes(rows: np.ndarray) -> np.ndarray:
    height, width = rows.shape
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
    return distances


class DrawnBoundaries(NamedTuple):
    """Several people's boundaries, pooled so that the mean over people takes one pass."""

    ys: np.ndarray  # of the pixels on anybody's boundary
    xs: np.ndarray
    weights: np.ndarray  # each pixel's share in the mean, over people, of a mean over their boundary
    mean_distances: np.ndarray  # flat: every pixel's distance to a person's boundary, averaged over people
    counted: np.ndarray | None


def pool_boundaries(maps: list[np.ndarray], counted: np.ndarray | None) -> DrawnBoundaries:
    weights, distances = np.zeros(maps[0].size), np.zeros(maps[0].size)
    for labels in maps:
        boundary = gradient_boundary(labels, counted)
        points = np.flatnonzero(boundary)
        weights[points] += 1 / len(points)
        distances += distance_map(boundary)
    distances /= len(maps)
    points = np.flatnonzero(weights > 0)
    ys, xs = np.divmod(points, maps[0].shape[1])
    return DrawnBoundaries(ys, xs, weights[points] / len(maps), distances, counted)


def displacement(labels: np.ndarray, drawn: DrawnBoundaries) -> float:
    """The mean distance from the labels' boundary to the drawn one, averaged with that of the way back."""
    boundary = gradient_boundary(labels, drawn.counted)
    to_drawn = np.einsum("i,i", drawn.mean_distances, boundary.ravel()) / np.count_nonzero(boundary)
    from_drawn = (distances_at(boundary, drawn.ys, drawn.xs) * drawn.weights).sum()
    return float(to_drawn + from_drawn) / 2

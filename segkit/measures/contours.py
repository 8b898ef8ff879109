"""One-pixel-wide boundaries, as the BSDS benchmark makes them."""

import numpy as np

from segkit._support.jit import lean_kernel


def label_boundaries(labels: np.ndarray) -> np.ndarray:
    """Pixels that start a 2 x 2 block holding two labels."""
    boundary = np.zeros(labels.shape, bool)
    np.not_equal(labels[:-1], labels[1:], out=boundary[:-1])
    boundary[:, :-1] |= labels[:, :-1] != labels[:, 1:]
    boundary[:-1, :-1] |= labels[:-1, :-1] != labels[1:, 1:]
    return boundary


def counted_blocks(counted: np.ndarray) -> np.ndarray:
    """Pixels that start a 2 x 2 block with no ignored pixel in it."""
    return counted & ~label_boundaries(counted)


def _deletion_tables() -> np.ndarray:
    """Guo and Hall's two rules, by neighbourhood: bit i is the i-th neighbour anticlockwise from east."""
    x = [(np.arange(256) >> i % 8 & 1).astype(bool) for i in range(9)]
    crossings = sum(~x[i] & (x[i + 1] | x[i + 2]) for i in (0, 2, 4, 6))
    weight = np.min([sum(x[i] | x[i + 1] for i in range(first, 8, 2)) for first in (0, 1)], axis=0)
    removable = (crossings == 1) & (weight >= 2) & (weight <= 3)
    return np.stack([removable & ~((x[i + 1] | x[i + 2] | ~x[(i + 7) % 8]) & x[i]) for i in (0, 4)])


_DELETABLE = _deletion_tables()


# A pixel's value while thinning is 0 once it is gone. Otherwise it is odd, and the higher bits count the looks that
# are still due to it: one under each rule, after any change beside it.
_AT_REST, _ONE_LOOK = 1, 2
_STIRRED = _AT_REST + 2 * _ONE_LOOK


@lean_kernel
def _thin_points(image: np.ndarray, width: int, due: np.ndarray, doomed: np.ndarray, deletable: np.ndarray) -> None:
    ring = (1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1)
    n_due, rule = len(due), 0
    while n_due:
        n_doomed = kept = 0
        for point in due[:n_due]:
            code = 0
            for bit in range(8):
                code |= (image[point + ring[bit]] & 1) << bit
            image[point] -= _ONE_LOOK
            if deletable[rule, code]:
                doomed[n_doomed] = point
                n_doomed += 1
            elif image[point] != _AT_REST:
                due[kept] = point
                kept += 1
        for point in doomed[:n_doomed]:
            image[point] = 0
        for point in doomed[:n_doomed]:
            for step in ring:
                if image[point + step] == _AT_REST:
                    due[kept] = point + step
                    kept += 1
                if image[point + step]:
                    image[point + step] = _STIRRED
        n_due, rule = kept, 1 - rule


def positions(marked: np.ndarray) -> np.ndarray:
    """`np.argwhere`, which is several times slower."""
    return np.column_stack(np.divmod(np.flatnonzero(marked), marked.shape[1]))


def thin_places(boundary: np.ndarray) -> np.ndarray:
    """The (n, 2) positions that `skimage.morphology.thin` leaves. Only pixels beside a change are visited again."""
    padded = np.zeros((boundary.shape[0] + 2, boundary.shape[1] + 2), bool)
    padded[1:-1, 1:-1] = boundary
    points, image = np.flatnonzero(padded), padded.ravel().view(np.uint8)
    image[points] = _STIRRED
    _thin_points(image, padded.shape[1], points.copy(), np.empty_like(points), _DELETABLE)
    return np.column_stack(np.divmod(points[image[points] > 0], padded.shape[1])) - 1


def thin(boundary: np.ndarray) -> np.ndarray:
    thinned = np.zeros(boundary.shape, bool)
    thinned[tuple(thin_places(boundary).T)] = True
    return thinned

"""One-pixel-wide boundaries, as the BSDS benchmark makes them."""

import numpy as np

from segkit._support.jit import kernel


def label_boundaries(labels: np.ndarray) -> np.ndarray:
    """Pixels that start a 2 x 2 block holding two labels."""
    around = np.pad(labels, ((0, 1), (0, 1)), mode="edge")
    return (labels != around[1:, :-1]) | (labels != around[:-1, 1:]) | (labels != around[1:, 1:])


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


@kernel
def _thin_points(image: np.ndarray, width: int, points: np.ndarray, deletable: np.ndarray) -> None:
    ring = (1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1)
    doomed = np.empty_like(points)
    idle = step = 0
    while idle < 2:
        count = 0
        for point in points:
            if image[point]:
                code = 0
                for bit in range(8):
                    code |= image[point + ring[bit]] << bit
                doomed[count] = point
                count += deletable[step & 1, code]
        for point in doomed[:count]:
            image[point] = 0
        idle, step = (0 if count else idle + 1), step + 1


def thin(boundary: np.ndarray) -> np.ndarray:
    """The result of `skimage.morphology.thin`, visiting only the marked pixels."""
    image = np.ascontiguousarray(np.pad(boundary, 1), np.uint8)
    _thin_points(image.ravel(), image.shape[1], np.flatnonzero(image), _DELETABLE)
    return image[1:-1, 1:-1].astype(bool)

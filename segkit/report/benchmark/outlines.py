"""Boundaries as SVG paths, which stay thin and sharp however far a picture is enlarged."""

import numpy as np

from segkit.regions.nearest import filled_from_nearest


def _runs(mask: np.ndarray) -> list[list[int]]:
    """The row, first column and length of each stretch of true values along a row."""
    steps = np.diff(mask.astype(np.int8), axis=1, prepend=0, append=0)
    (rows, starts), (_, ends) = np.nonzero(steps == 1), np.nonzero(steps == -1)
    return np.column_stack([rows, starts, ends - starts]).tolist()


def outline_path(labels: np.ndarray, counted: np.ndarray | None = None) -> str:
    """Lines along the pixel sides that part two labels. Both pixels have to be `counted`."""
    below, beside = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
    if counted is not None:
        below &= counted[1:] & counted[:-1]
        beside &= counted[:, 1:] & counted[:, :-1]
    across = (f"M{column} {row + 1}h{length}" for row, column, length in _runs(below))
    down = (f"M{column + 1} {row}v{length}" for column, row, length in _runs(beside.T))
    return "".join((*across, *down))


def area_path(mask: np.ndarray) -> str:
    """A shape to be filled, which covers the true pixels."""
    return "".join(f"M{column} {row}h{length}v1h-{length}z" for row, column, length in _runs(mask))


def without_specks(labels: np.ndarray, smallest: int) -> np.ndarray:
    """Labels with no part under `smallest` pixels.

    Smaller segments that touch become one patch. A patch that is still too small goes to what lies nearest.
    """
    from scipy import ndimage

    def in_small(parts: np.ndarray) -> np.ndarray:
        return (np.bincount(parts.ravel()) < smallest)[parts]

    patches = ndimage.label(in_small(labels))[0]
    joined = np.where(patches > 0, patches + labels.max(), labels)
    return filled_from_nearest(joined, ~in_small(joined))

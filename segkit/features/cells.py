"""Which of a network's tokens lies over which part of the image. Configurations do not reliably say, so it is tried."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from segkit.errors import FeatureError

NO_GRID = "its output is not a grid over the image"
_TEST_SIDE = 224  # a multiple of every usual patch size
# The cells that a test paints, as shares of the height and the width. No shift or mirror maps them onto each other.
_PAINTED = np.array([[0.2, 0.1], [0.75, 0.25], [0.35, 0.4], [0.6, 0.6], [0.2, 0.75], [0.8, 0.85]])
_MOST_CHANGED = 0.25  # the share of all cells that the painted ones must be among

# From pixels to each layer's (tokens, channels), or to its (rows, columns, channels) if it is convolutional.
Layers = Callable[[np.ndarray], list[np.ndarray]]


class Cells(NamedTuple):
    """Of one layer. Its cells are in reading order, between any tokens that stand for the whole image."""

    patch: int  # the side of the square of pixels under one cell
    n_before: int = 0
    n_after: int = 0

    def grid(self, name: str, layer: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """(rows, columns, channels), for an image of this shape."""
        rows, columns = shape[0] // self.patch, shape[1] // self.patch
        if layer.shape[:-1] not in ((rows, columns), (self.n_before + rows * columns + self.n_after,)):
            raise FeatureError(f"{name} cannot take {shape[1]} x {shape[0]} pixels: {NO_GRID}")
        return layer[self.n_before : len(layer) - self.n_after].reshape(rows, columns, -1)


def _cells_by_change(change: np.ndarray, is_painted: np.ndarray, patch: int) -> Cells | None:
    """Given how much painting changed each token, and whether each pixel was painted. None if the two disagree."""
    painted_cells = np.flatnonzero(is_painted[patch // 2 :: patch, patch // 2 :: patch])
    n_cells = is_painted.size // patch**2
    n_others = len(change) - n_cells
    if n_others < 0:
        return None
    n_before = max(range(n_others + 1), key=lambda start: change[start + painted_cells].sum())
    of_cells = change[n_before : n_before + n_cells]
    is_among_most_changed = of_cells[painted_cells] > np.quantile(of_cells, 1 - _MOST_CHANGED)
    return Cells(patch, n_before, n_others - n_before) if is_among_most_changed.mean() > 0.8 else None


def locate_cells(name: str, layers_of: Layers) -> list[Cells]:
    """For each layer. A row of tokens is refused unless a change to some cells shows in those cells."""
    refusal = FeatureError(f"{name} is no vision backbone: {NO_GRID}")
    picture = np.random.RandomState(0).randint(120, 136, (_TEST_SIDE, 2 * _TEST_SIDE, 3), np.uint8)
    squares, wides = layers_of(picture[:, :_TEST_SIDE]), layers_of(picture)
    # Twice the width adds the cells of one square, and no other tokens.
    added = [wide[..., 0].size - square[..., 0].size for square, wide in zip(squares, wides, strict=True)]
    if not all(count > 0 and math.isqrt(count) ** 2 == count for count in added):
        raise refusal
    patches = [_TEST_SIDE // math.isqrt(count) for count in added]

    side, is_painted = max(patches), np.zeros(picture.shape[:2], bool)
    for top, left in (_PAINTED * is_painted.shape // side).astype(int) * side:
        is_painted[top : top + side, left : left + side] = True
    painted = np.where(is_painted[..., None], np.array([255, 0, 0], np.uint8), picture)
    # Layers of one length have one order. The first of them has mixed its tokens least, so it shows that best.
    found: dict[tuple[int, ...], Cells] = {}
    for before, after, patch in zip(wides, layers_of(painted), patches, strict=True):
        if before.shape[:-1] in found:
            continue
        change = np.abs(after - before).sum(axis=-1)
        if (cells := Cells(patch) if change.ndim == 2 else _cells_by_change(change, is_painted, patch)) is None:
            raise refusal
        cells.grid(name, before, picture.shape)  # only to check its shape
        found[change.shape] = cells
    return [found[layer.shape[:-1]] for layer in wides]

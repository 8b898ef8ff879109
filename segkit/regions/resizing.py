"""Bringing planes of numbers, and labels, to another size."""

import numpy as np
from PIL.Image import Resampling

from segkit.io.arrays import on_colour_scale
from segkit.io.resampling import resampled
from segkit.io.windows import Window
from segkit.regions.numbering import by_component


def resized(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Of (planes, H, W) float32."""
    if planes.shape[1:] == shape:
        return planes
    return np.array([resampled(plane, shape, Resampling.BILINEAR) for plane in planes])


def resized_pixels(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(H, W, 3) float32 on the 0-255 scale."""
    return np.moveaxis(resized(on_colour_scale(np.moveaxis(pixels, 2, 0)), shape), 0, 2)


def nearest_resized(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel takes the label under its centre."""
    if labels.shape == shape:
        return labels
    return labels[np.ix_(*Window.whole(shape).nearest_in(shape, labels.shape))]


def spread_to_neighbours(numbers: np.ndarray) -> np.ndarray:
    """Objects grown by a pixel into the background, to leave room for an outline that is drawn more finely."""
    around = np.pad(numbers, 1)  # SciPy's maximum filter takes five times as long
    rows = np.maximum(around[:-2], around[2:])
    np.maximum(rows, around[1:-1], out=rows)
    highest = np.maximum(rows[:, :-2], rows[:, 2:])
    np.maximum(highest, rows[:, 1:-1], out=highest)
    np.copyto(highest, numbers, where=numbers > 0)
    return highest


def largest_pieces(numbers: np.ndarray) -> np.ndarray:
    """Without the crumbs that resizing has cut off objects."""
    pieces, objects = by_component(numbers, numbers > 0)
    by_size = np.argsort(-np.bincount(pieces.ravel())[1:], kind="stable")
    is_largest = np.zeros(len(objects) + 1, bool)
    is_largest[by_size[np.unique(objects[by_size], return_index=True)[1]] + 1] = True
    return numbers * is_largest[pieces]


def resized_objects(numbers: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """At the size of `valid`, with smooth outlines. Each object stays in one piece."""
    if numbers.shape == valid.shape:
        return numbers
    is_object = resized((numbers > 0).astype(np.float32)[None], valid.shape)[0] > 0.5
    return largest_pieces(nearest_resized(spread_to_neighbours(numbers), valid.shape) * (is_object & valid))

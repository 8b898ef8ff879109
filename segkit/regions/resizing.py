"""Bringing planes of numbers, and labels, to another size."""

import numpy as np
from PIL.Image import Resampling

from segkit.io.resampling import resampled
from segkit.io.windows import Window
from segkit.regions.nearest import filled_from_nearest
from segkit.regions.numbering import by_component


def resized(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Of (planes, H, W) float32."""
    if planes.shape[1:] == shape:
        return planes
    return np.array([resampled(plane, shape, Resampling.BILINEAR) for plane in planes])


def nearest_resized(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel takes the label under its centre."""
    if labels.shape == shape:
        return labels
    return labels[np.ix_(*Window.whole(shape).nearest_in(shape, labels.shape))]


def resized_objects(numbers: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """At the size of `valid`, with smooth outlines. Each object stays in one piece."""
    if numbers.shape == valid.shape:
        return numbers
    is_object = resized((numbers > 0).astype(np.float32)[None], valid.shape)[0] > 0.5
    nearest = nearest_resized(filled_from_nearest(numbers, numbers > 0), valid.shape)
    pieces, objects = by_component(nearest, is_object & valid)
    by_size = np.argsort(-np.bincount(pieces.ravel())[1:], kind="stable")
    _, largest = np.unique(objects[by_size], return_index=True)
    return nearest * np.isin(pieces, by_size[largest] + 1)

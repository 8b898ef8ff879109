"""Classifying an image, from its pixels to a `ClassMap`."""

from itertools import count
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support.files import PathLike
from segkit._support.threads import thread_limit
from segkit.classes.borders import fit_borders
from segkit.classes.classifier import Classifier, Parts, load_classifier
from segkit.classes.features import describe_pixels
from segkit.classes.regions import Regions, find_regions, without_hidden_colours
from segkit.io.arrays import own_pixels
from segkit.segmentation.class_map import ClassMap, label_type

_LEAST_PIXEL_CHANCE = 0.02  # a pixel's colour alone never rules a class out


def label_pixels(
    parts: Parts, regions: Regions, pixels: np.ndarray, valid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's class, as its place among the classifier's, and its confidence."""
    weight = parts.settings.pixel_weight

    def pixel_weights(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        chances = parts.pixel_forest.chances(describe_pixels(pixels, rows, columns, parts.metric))
        return (chances + _LEAST_PIXEL_CHANCE) ** weight

    chances = regions.smoothed(parts.region_forest.chances(regions.features), parts.settings.smoothing)
    return fit_borders(regions.labels, chances, valid, pixel_weights if weight else None)


def _no_class(names: dict[int, str]) -> int:
    """The label of pixels that are left out."""
    return 0 if 0 not in names else next(value for value in count(255) if value not in names)


def classify(
    image: Any,
    model: Classifier | PathLike,
    *,
    mask: Any = None,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> ClassMap:
    """Give every pixel one of the classes that a model was trained on.

    Parameters
    ----------
    image : any image that `segment` takes, at about the magnification of the training images.
    model : a `Classifier`, or the path of one.
    mask : (H, W), true where pixels are to be classified. The rest, and transparent pixels, get label 0, or if that
        is a class, the first value from 255 up that is not.
    threads, max_pixels : as for `segment`.

    Returns
    -------
    A `ClassMap` with the training masks' own values.

    Examples
    --------
    >>> samples = segkit.evaluation.load_dataset("my-data", limit=2)
    >>> model = segkit.learning.train_classifier(samples, metric="luv")
    >>> segkit.classify(segkit.read_image("my-data/images/cells1.png"), model)
    <ClassMap of 96 x 72 pixels in 5 classes>
    """
    model = load_classifier(model)
    pixels, valid = own_pixels(image, mask, max_pixels)
    places, confidence = np.zeros(valid.shape, np.int16), np.zeros(valid.shape, np.float32)
    with thread_limit(threads):
        if valid.any():
            shown = without_hidden_colours(pixels, valid)
            regions = find_regions(shown, valid, model.metric, model.parts.settings.working_shape(valid.shape))
            places, confidence = label_pixels(model.parts, regions, shown, valid)
    values = np.array(list(model.names))
    labels: np.ndarray = values.astype(label_type(values))[places]
    labels[~valid], confidence[~valid] = _no_class(model.names), 0
    return ClassMap(labels, model.names, confidence, pixels, valid)

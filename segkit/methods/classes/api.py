"""Classifying an image, from its pixels to a `ClassMap`."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support.files import PathLike
from segkit._support.progress import track
from segkit._support.threads import thread_limit
from segkit.composites import Composite
from segkit.errors import ImageError
from segkit.features.loading import FeaturesLike
from segkit.features.maps import FeatureMap, network_windows
from segkit.io.arrays import within_mask
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.opening import as_raster
from segkit.io.rasters.ranges import ValueRange
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Read, Window, reader_of
from segkit.methods.classes.borders import Evidence
from segkit.methods.classes.classifier import Classifier, load_classifier
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.deciding import decide
from segkit.methods.classes.doubt import doubt_of
from segkit.methods.classes.features import describe_pixels
from segkit.methods.classes.forest import Forest
from segkit.methods.classes.light import corrected, typical_colours
from segkit.methods.classes.pretrained import Framing
from segkit.methods.classes.probe import Probe, means_over
from segkit.methods.classes.regions import find_regions
from segkit.methods.classes.voting import mixed
from segkit.metrics import Metric
from segkit.regions.nearest import filled_from_nearest
from segkit.results.class_map import ClassMap, label_type, no_class
from segkit.results.segmentation import Segmentation
from segkit.tiling.lattice import Lattice

_LEAST_PIXEL_PROBABILITY = 0.02  # a pixel's colour alone never rules a class out


def pixel_weights(
    forest: Forest, metric: Metric, pixels: np.ndarray, power: float, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    return (forest.probabilities(describe_pixels(pixels, rows, columns, metric)) + _LEAST_PIXEL_PROBABILITY) ** power


def evidence_in(
    model: Classifier,
    pixels: np.ndarray,
    valid: np.ndarray,
    cutout: Cutout,
    logits_in: Callable[[Probe, Window], np.ndarray],
) -> Evidence:
    """`logits_in` answers for a probe in one of the network's windows."""
    if not valid.any():
        return Evidence(np.zeros(cutout.small.shape, np.int32), np.zeros((0, len(model.names))), valid, None, cutout)
    parts, shown = model.parts, corrected(filled_from_nearest(pixels, valid), cutout.correction)
    regions = find_regions(shown, valid, parts.metric, cutout, parts.region_model.needs_layout, parts.settings.filter)
    comparison = parts.seen and parts.seen.compare(regions)
    if not model.needs_votes:
        return Evidence(regions.labels, np.zeros((0, len(model.names))), valid, None, cutout, comparison)
    probabilities = parts.region_model.probabilities(regions.features)
    if probe := parts.probe:
        windows = track("Features", network_windows(cutout.small_shape, probe.scale, cutout.small))
        logits = FeatureMap(cutout.small_shape, probe.scale, {window: logits_in(probe, window) for window in windows})
        probabilities = mixed(probabilities, means_over(regions, logits), probe.share)
    probabilities, power = regions.smoothed(probabilities, parts.settings.smoothing), parts.settings.pixel_weight
    weights = partial(pixel_weights, parts.pixel_forest, parts.metric, shown, power) if power else None
    return Evidence(regions.labels, probabilities, valid, weights, cutout, comparison)


def surveyed(model: Classifier, raster: Raster, read: Read, draw_lattice: Callable[[], Lattice]) -> Cutout:
    """With all that a part of the image must know of the whole: its size, its light, and the size of its objects."""
    whole, light, finder = model.cutout_of(raster), model.parts.light, model.parts.finder
    lattice = cache(draw_lattice)
    if light:
        colours = typical_colours(lattice().colours)
        whole = whole._replace(correction=light.correction_for(colours, doubt_of(model, read, whole)))
    if finder and finder.pretrained:
        whole = whole._replace(framing=finder.pretrained.framing(read, raster.shape, lattice()))
    return whole


def composite_for(model: Classifier, raster: Raster) -> Composite:
    if raster.n_bands != model.bands:
        raise ImageError(
            f"the classifier takes {model.bands} bands, but the image has {raster.n_bands}: check bands (--bands)"
        )
    return Composite(raster, model.parts.metric, model.parts.band_map)


def classified(model: Classifier, image: Raster, mask: Any = None, framing: Framing | None = None) -> ClassMap:
    """`framing` is that of a larger image, of which this is a part."""
    composite = composite_for(model, image.as_trained(model).loaded())
    pixels, valid = composite.read()
    valid = within_mask(valid, mask)
    read = reader_of(pixels, valid)
    whole = surveyed(model, composite.raster, read, partial(Lattice.of, pixels, valid))
    whole = whole._replace(framing=framing or whole.framing)
    evidence = evidence_in(model, pixels, valid, whole, lambda probe, window: probe.logits_in(read, whole, window))
    indices, confidence, of_all_classes, numbers = decide(model, evidence, pixels)
    values = np.array(list(model.names))
    labels: np.ndarray = values.astype(label_type(values))[indices]
    labels[~valid], confidence[~valid] = no_class(model.names), 0
    result = ClassMap(labels, model.names, confidence, pixels, valid, composite.origin(), of_all_classes)
    if numbers is not None:
        result.found = Segmentation(numbers, numbers.max(), pixels)
    if seen := model.parts.seen:
        comparisons, name = filter(None, [evidence.comparison]), composite.raster.path or "the image"
        result.is_unfamiliar = seen.warn_if_unfamiliar(comparisons, name)
    return result


def classify(
    image: Any,
    model: Classifier | PathLike,
    *,
    mask: Any = None,
    features: FeaturesLike | None = None,
    bands: Bands = None,
    value_range: ValueRange = None,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> ClassMap:
    """Give every pixel one of the classes that a model was trained on.

    Parameters
    ----------
    image : any image that `segment` takes. If both it and the training images have a pixel size, it is analysed at
        theirs. Otherwise it should have about their magnification.
    model : a `Classifier`, or the path of one.
    mask : (H, W), true where pixels are to be classified. The rest, and transparent pixels, get label 0, or if that
        is a class, the first value from 255 up that is not.
    features : for a model trained with features, which loads the ones that its file names. Give them if they are a
        function, lie in another folder now, or should run on another device.
    bands, value_range : as for `segment`. The defaults are those that the model was trained with.
    threads, max_pixels : as for `segment`.

    Returns
    -------
    A `ClassMap` with the training masks' own values. It warns if the image is far from all that the model saw.

    Examples
    --------
    >>> samples = segkit.evaluation.load_dataset("my-data", limit=2)
    >>> model = segkit.learning.train_classifier(samples, metric="luv")
    >>> segkit.classify(segkit.read_image("my-data/images/cells1.png"), model)
    <ClassMap of 96 x 72 pixels in 5 classes>
    """
    model = load_classifier(model).using(features)
    with thread_limit(threads):
        return classified(model, as_raster(image, bands, value_range, max_pixels), mask)

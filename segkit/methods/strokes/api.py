"""The public call. It checks its arguments, and hands the work on."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._support.progress import track
from segkit._support.threads import thread_limit
from segkit.composites import prepare
from segkit.errors import SegkitError, warn
from segkit.features.loading import FeaturesLike, given_features
from segkit.features.maps import FeatureMap
from segkit.features.source import FeatureSource
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.opening import as_raster
from segkit.io.rasters.ranges import ValueRange
from segkit.io.rasters.raster import Raster
from segkit.io.resampling import shrunk_with_mask, working_shape
from segkit.io.windows import Window
from segkit.methods.clicks.borders import Outline
from segkit.methods.clicks.model import ClickModel, SeenImage, load_click_model
from segkit.methods.hierarchy.hierarchy import Hierarchy
from segkit.methods.hierarchy.merging.loading import default_merge_model, is_dinov2
from segkit.methods.meanshift.first_regions import WORKING_PIXELS
from segkit.methods.segment import build_hierarchy
from segkit.methods.strokes.alone import outline_by_segments, outline_in_box
from segkit.methods.strokes.as_clicks import clicks_of
from segkit.methods.strokes.cues import find_cues
from segkit.methods.strokes.flooding import refit
from segkit.methods.strokes.marks import UNMARKED, Marks, gather_marks
from segkit.methods.strokes.nodes import along_cuts, find_nodes
from segkit.methods.strokes.outlines import Picture, class_map_of
from segkit.methods.strokes.spreading import WITH_FEATURES, WITHOUT_FEATURES, spread
from segkit.metrics import Luv
from segkit.metrics.loading import MetricLike
from segkit.results.class_map import ClassMap, background_of, class_names, label_type

_MOST_CLOSER_LOOKS = 4  # each takes as long as the whole image
_LEAST_MARGIN = 100  # pixels round a box


def _of_all_classes(
    nodes: np.ndarray,
    candidates: np.ndarray,
    probabilities: np.ndarray,
    indices: np.ndarray,
    is_given: np.ndarray,
    n_labels: int,
) -> np.ndarray:
    """(H, W, labels). A pixel that was marked is certain, and one that flooding moved swaps its two labels' values."""
    of_nodes = np.zeros((1 + len(candidates), n_labels), np.float32)
    np.put_along_axis(of_nodes[1:], candidates, probabilities.clip(0, 1), axis=1)
    found = of_nodes.take(nodes, axis=0)
    found[is_given] = 0
    found[is_given, indices[is_given]] = 1
    likeliest = found.argmax(axis=2)
    moved = (likeliest != indices) & (indices < n_labels)
    old, new = likeliest[moved], indices[moved]
    found[moved, old], found[moved, new] = found[moved, new], found[moved, old]
    return found


def features_of(tree: Hierarchy, source: FeatureSource) -> FeatureMap:
    """From the copy on which the hierarchy was built, so that a source which remembers it need not run again."""
    pixels, valid = tree.image, tree.labels > 0
    shape = working_shape(valid.shape, WORKING_PIXELS * tree.detail**2)
    return FeatureMap.of(source, *shrunk_with_mask(pixels, valid, shape))


def _picture_of(image: Hierarchy | Raster, mask: Any = None) -> Picture:
    if isinstance(image, Hierarchy):
        return Picture(image.image, image.labels > 0, image.origin)
    pixels, valid, _, origin = prepare(image, Luv(), mask)
    return Picture(pixels, valid, origin)


def _by_model(model: ClickModel, picture: Picture, marks: Marks, names: dict[int, str]) -> ClassMap:
    clicks = clicks_of(marks, picture.valid)
    seen = SeenImage(model.sam, picture.pixels, picture.valid)
    closer = len(clicks) <= _MOST_CLOSER_LOOKS
    outlines = {index: next(seen.outlines(clicks[index], closer=closer)) for index in track("Outlining", list(clicks))}
    return class_map_of(outlines, marks, names, picture)


def _by_box(build: Callable[..., Hierarchy], raster: Raster, box: Window, valid: np.ndarray) -> Outline:
    """A hierarchy of only the box's surroundings has finer regions than one of a large image."""
    around = box.grown(max(max(box.shape) // 2, _LEAST_MARGIN), raster.shape)
    tree = build(raster.part(around), mask=valid[around.slices])
    return outline_in_box(tree, box.moved(-around.top, -around.left)).moved(around.top, around.left)


def _grown(tree: Hierarchy, marks: Marks, names: dict[int, str], source: FeatureSource | None) -> ClassMap:
    if tree.n_regions == 0:
        raise SegkitError("every pixel of the image is transparent or masked out")
    if marks.is_alone:
        return class_map_of({1 - marks.background: outline_by_segments(tree, marks)}, marks, names, _picture_of(tree))
    if source and not is_dinov2(source):
        message = (
            f"strokes trust the features {source.name} as far as DINOv2's: compare the result with one without them"
        )
        warn(message)
    nodes = find_nodes(tree, marks)
    cues = find_cues(nodes, tree.image, marks, features_of(tree, source) if source else None)
    probabilities = spread(cues, WITH_FEATURES if source else WITHOUT_FEATURES)
    masked_out = len(marks.labels)  # one more, for the pixels of node 0
    likeliest = np.take_along_axis(cues.candidates, probabilities.argmax(axis=1, keepdims=True), axis=1)
    index_of_node = np.append(masked_out, likeliest).astype(np.int32)
    indices = index_of_node.take(nodes.labels)
    confidence = np.append(0, probabilities.max(axis=1).clip(0, 1)).astype(np.float32).take(nodes.labels)

    is_given = np.zeros(indices.shape, bool) if marks.outside is None else marks.outside & (tree.labels > 0)
    indices[is_given] = marks.background
    indices.ravel()[marks.pixels] = marks.indices
    is_given.ravel()[marks.pixels] = True
    confidence[is_given] = 1

    if (is_along := along_cuts(nodes, index_of_node)).any():
        refit(indices, is_along.take(nodes.labels) & ~is_given, tree.labels, tree.image)
    labels: np.ndarray = np.append(marks.labels, UNMARKED).astype(label_type(marks.labels)).take(indices)
    valid = (tree.labels > 0) | (labels != UNMARKED)
    of_all_classes = partial(
        _of_all_classes, nodes.labels, cues.candidates, probabilities, indices, is_given, len(marks.labels)
    )
    return ClassMap(labels, names, confidence, tree.image, valid, tree.origin, of_all_classes)


def grow(
    image: Any,
    seeds: Any = None,
    *,
    points: Mapping[int, Any] | None = None,
    box: Sequence[float] | None = None,
    background: int | None = None,
    names: Mapping[int, str] | None = None,
    model: PathLike | ClickModel | None = None,
    metric: MetricLike | None = None,
    detail: float | None = None,
    features: FeaturesLike | None = None,
    mask: Any = None,
    bands: Bands = None,
    value_range: ValueRange = None,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> ClassMap:
    """Grow a click, a box or a few strokes into masks. Every marked pixel keeps its label.

    Parameters
    ----------
    image : an image, or its `Hierarchy`. Build that once to try many strokes.
    seeds : (H, W) whole numbers: a label on each marked pixel, and 0 elsewhere.
    points : each label's (row, column) pairs, in place of `seeds` or as well. Those of label 0 are on no object.
    box : (top, left, bottom, right), the last two exclusive. All that is unmarked outside it is background.
        With no other marks, its object gets the label 1.
    background : the label outside the box, and round a model's objects. The default is the label most marked outside
        the box, or else 0.
    names : a name for each label, for legends, tables and annotations.
    model : "sam", or whatever else `load_click_model` takes or returns, to outline each label's object with a network.
        Without one, strokes spread until they cover the image.
    features : also go by a pretrained network's features, as `load_features` takes them. A hierarchy that was built
        with features has kept them, unless it was read from a file.
    metric, detail, mask, bands, value_range, threads, max_pixels : as for `segment`, if a hierarchy has to be built.

    Returns
    -------
    A `ClassMap` with the marks' own labels. Transparent and masked-out pixels are 0.

    Examples
    --------
    >>> tree = segkit.build_hierarchy(skimage.data.coffee())
    >>> seeds = np.zeros((400, 600), int)
    >>> seeds[140:145, 250:330] = 7  # the coffee
    >>> seeds[20:380, 20:25] = seeds[40:45, 250:330] = 3  # the table and the cup
    >>> int(segkit.grow(tree, seeds).labels[160, 290])
    7
    >>> segkit.grow(tree, points={1: [(150, 290)]}, box=(90, 195, 200, 385), names={1: "coffee"}).names
    {0: '0', 1: 'coffee'}
    """
    if isinstance(image, Hierarchy):
        settled = {"metric": metric, "detail": detail, "mask": mask, "bands": bands, "value_range": value_range}
        checks.refuse("cannot be used with a hierarchy that is built already", **settled)
        shape = image.labels.shape
    else:
        image = as_raster(image, bands, value_range, max_pixels)
        shape = image.shape
    if model is not None:
        checks.refuse("cannot be used with a model", metric=metric, detail=detail, features=features)
        if background is None and isinstance(names, Mapping):
            background = next(iter(background_of(class_names(names, names))), None)
    marks = gather_marks(shape, seeds, points, box, background, has_model=model is not None)
    names = class_names(marks.labels, names)

    with thread_limit(threads):
        if model is not None:
            return _by_model(load_click_model(model), _picture_of(image, mask), marks, names)
        if isinstance(image, Hierarchy):
            return _grown(image, marks, names, given_features(features) or image.source)
        metric, merging = defaults.METRIC if metric is None else metric, default_merge_model(given_features(features))
        build = partial(build_hierarchy, metric=metric, merge_model=merging, detail=detail)
        if marks.box and not len(marks.pixels):
            picture = _picture_of(image, mask)
            outline = _by_box(build, image, marks.box, picture.valid)
            return class_map_of({1 - marks.background: outline}, marks, names, picture)
        tree = build(image, mask=mask)
        return _grown(tree, marks, names, tree.source)

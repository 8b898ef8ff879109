"""The public call. It checks its arguments, and hands the work on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from segkit import defaults
from segkit.errors import SegkitError
from segkit.io.rasters.opening import as_raster
from segkit.methods.hierarchy.hierarchy import Hierarchy
from segkit.methods.segment import build_hierarchy
from segkit.methods.strokes.flooding import refit
from segkit.methods.strokes.marks import UNMARKED, Marks, gather_marks
from segkit.methods.strokes.pieces import along_cuts, find_pieces
from segkit.methods.strokes.spreading import spread
from segkit.results.class_map import ClassMap, class_names, label_type


def _grown(tree: Hierarchy, marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """Every pixel's label, and its confidence."""
    if tree.n_regions == 0:
        raise SegkitError("every pixel of the image is transparent or masked out")
    pieces = find_pieces(tree, marks)
    chances = spread(pieces, tree.image, marks)
    masked_out = len(marks.labels)  # one more place, for the pixels of piece 0
    place_of_piece = np.append(masked_out, chances.argmax(axis=1)).astype(np.int32)
    places = place_of_piece.take(pieces.labels)
    confidence = np.append(0, chances.max(axis=1).clip(0, 1)).astype(np.float32).take(pieces.labels)

    is_given = np.zeros(places.shape, bool) if marks.outside is None else marks.outside & (tree.labels > 0)
    places[is_given] = marks.background
    places.ravel()[marks.pixels] = marks.places
    is_given.ravel()[marks.pixels] = True
    confidence[is_given] = 1

    if (is_along := along_cuts(pieces, place_of_piece)).any():
        refit(places, is_along.take(pieces.labels) & ~is_given, tree.labels, tree.image)
    return np.append(marks.labels, UNMARKED).astype(label_type(marks.labels)).take(places), confidence


def grow(
    image: Any,
    seeds: Any = None,
    *,
    points: Mapping[int, Any] | None = None,
    box: Sequence[float] | None = None,
    background: int | None = None,
    names: Mapping[int, str] | None = None,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> ClassMap:
    """Grow a few strokes or points into masks that cover the image. Every marked pixel keeps its label.

    Parameters
    ----------
    image : an image, or its `Hierarchy`. Build that once to try many strokes, or to choose a distance or a mask.
    seeds : (H, W) whole numbers: a label on each marked pixel, and 0 elsewhere.
    points : each label's (row, column) pairs, in place of `seeds` or as well.
    box : (top, left, bottom, right), the last two exclusive. All that is unmarked outside it is background.
    background : the label outside the box. The default is the label most marked there, or else 0.
    names : a name for each label, for legends, tables and annotations.
    threads, max_pixels : as for `segment`. They matter only if the hierarchy has to be built.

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
    if not isinstance(image, Hierarchy):
        image = as_raster(image, max_pixels)
    shape = image.labels.shape if isinstance(image, Hierarchy) else image.shape
    marks = gather_marks(shape, seeds, points, box, background)
    names = class_names(marks.labels, names)
    tree = image if isinstance(image, Hierarchy) else build_hierarchy(image, threads=threads, max_pixels=max_pixels)
    labels, confidence = _grown(tree, marks)
    return ClassMap(labels, names, confidence, tree.image, (tree.labels > 0) | (labels != UNMARKED), tree.origin)

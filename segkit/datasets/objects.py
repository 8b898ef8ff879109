"""Ground truth as objects: from masks that number them, or from annotations with a shape for each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit.datasets.masks import OBJECT, Mask, stacked_files
from segkit.datasets.truths import ClassMask, Placed, Source, as_sources, class_files, read_truths
from segkit.formats.annotations import Annotation
from segkit.formats.names import BACKGROUND, IGNORED, makes_no_objects
from segkit.io.labels import read_labels_with
from segkit.io.notes import read_note
from segkit.io.reading import Reading
from segkit.measures.truth import Ignore
from segkit.regions.components import split_into_components
from segkit.regions.numbering import numbered_objects
from segkit.results.class_map import background_of


class TrueObjects(NamedTuple):
    numbers: np.ndarray  # from 1, and 0 for none
    classes: ClassMask


def _shapes(sources: Sequence[Source], reading: Reading, labels: np.ndarray, inside: np.ndarray) -> np.ndarray | None:
    """Each pixel's object. None if the labels themselves number the objects."""
    source = sources[0]
    if files := class_files(sources):
        labels = stacked_files(files, reading)[1]
    elif isinstance(source, Mask) and source.objects_file:
        return read_labels_with(source.objects_file, reading.for_labels())
    elif not (source.names if isinstance(source, Mask) else "class_names" in read_note(Path(source))):
        return None
    return split_into_components(labels, inside, 8)[0]


def read_objects(
    truths: Sequence[Any], reading: Reading, ignore: Ignore, known: Mapping[int, str] | None = None
) -> TrueObjects:
    """Whatever no object covers is background, in a vector file and under a mask's nodata too."""
    sources = as_sources(truths)
    labels, counted, names = read_truths(sources, reading, ignore).numbered_as(known or {}).class_mask()
    background, shapes = next(iter(background_of(names)), 0), None
    if isinstance(sources[0], Placed):
        _, is_labelled, shapes = sources[0].source.read(sources[0].window)
        labels, counted = np.where(is_labelled, labels, background), counted | ~is_labelled
        if shapes is not None:
            uncounted = [value for value, name in names.items() if makes_no_objects(name)]
            counted &= ~np.isin(labels, uncounted)
            names = {value: name for value, name in names.items() if value not in uncounted}
    elif isinstance(sources[0], Annotation):
        shapes = sources[0].draw(reading).objects
        counted = counted & (shapes != IGNORED)  # a crowd holds objects, but does not say where
    inside = (labels != background) & counted
    shapes = _shapes(sources, reading, labels, inside) if shapes is None else shapes
    numbers, _ = numbered_objects(np.where(inside, labels if shapes is None else shapes, 0), may_be_mask=shapes is None)
    if names:
        return TrueObjects(numbers, ClassMask(labels, counted, {background: BACKGROUND} | names))
    return TrueObjects(numbers, ClassMask((numbers > 0).astype(np.uint8), counted, {0: BACKGROUND, 1: OBJECT}))

"""Ground truth as objects: from masks that number them, or from annotations with a shape for each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit.datasets.truths import ClassMask, Placed, as_sources, read_truths
from segkit.formats.annotations import Annotation
from segkit.io.notes import read_note
from segkit.io.reading import Reading
from segkit.measures.truth import Ignore
from segkit.regions.components import split_into_components
from segkit.regions.numbering import numbered_objects
from segkit.results.class_map import background_of

NAMES = {0: "background", 1: "object"}  # the classes of a mask that numbers objects


class TrueObjects(NamedTuple):
    numbers: np.ndarray  # from 1, and 0 for none
    classes: ClassMask


def read_objects(truths: Sequence[Any], reading: Reading, ignore: Ignore) -> TrueObjects:
    """Whatever no object covers is background, in a vector file and under a mask's nodata too."""
    sources = as_sources(truths)
    mask, source = read_truths(sources, reading, ignore).class_mask(), sources[0]
    if isinstance(source, Placed):
        aligned = source.source.read(source.window)
        labels = np.where(aligned.is_labelled, mask.labels, 0)
        mask, shapes = mask._replace(labels=labels, counted=mask.counted | ~aligned.is_labelled), aligned.shapes
    else:
        shapes = source.shapes(reading) if isinstance(source, Annotation) else None
    is_background = np.isin(mask.labels, background_of({0: "0"} | mask.names)) | ~mask.counted
    if shapes is None and isinstance(source, Path) and "class_names" in read_note(source):  # a class map of segkit's
        shapes, _ = split_into_components(mask.labels, ~is_background, 8)
    if shapes is None:
        numbers, _ = numbered_objects(np.where(is_background, 0, mask.labels))
    else:
        numbers, _ = numbered_objects(np.where(is_background, 0, shapes), may_be_mask=False)
    if mask.names:
        return TrueObjects(numbers, mask._replace(names={0: NAMES[0]} | mask.names))
    return TrueObjects(numbers, ClassMask((numbers > 0).astype(np.uint8), mask.counted, NAMES))

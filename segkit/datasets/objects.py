"""Ground truth as objects: from masks that number them, or from annotations with a shape for each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit.datasets.masks import OBJECT, Mask, stacked_files, understood
from segkit.datasets.truths import ClassMask, Placed, Source, StoredLabels, as_sources, class_files, read_truths
from segkit.formats.annotations import Annotation
from segkit.formats.names import BACKGROUND, IGNORED, makes_no_objects
from segkit.io.labels import read_labels_with
from segkit.io.notes import read_note
from segkit.io.reading import Reading
from segkit.measures.truth import Ignore
from segkit.regions.numbering import Numbered, by_component, by_value, numbered_objects
from segkit.results.class_map import background_of

_TASKS_OF_SEGMENTS = ("SegmentTask", "SuperpixelTask")


class TrueObjects(NamedTuple):
    numbers: np.ndarray  # from 1, and 0 for none
    classes: ClassMask


def explained(path: Path, reading: Reading) -> Source:
    """A label image that belongs to no data set, judged as if it were one."""
    return understood({path.stem: [path]}, reading)[path.stem][0]


def _holds(source: Source) -> str | None:
    """Whether the source says that its values are "classes" or "numbers"."""
    if isinstance(source, StoredLabels):
        return source.holds
    if isinstance(source, Mask):
        return "classes" if source.names else None
    note = read_note(Path(source))
    if note.get("holds") == "objects":  # a page's, where a number may be left on several objects
        return "classes"
    return "classes" if "class_names" in note else "numbers" if note.get("task") in _TASKS_OF_SEGMENTS else None


def _number(sources: Sequence[Source], reading: Reading, mask: ClassMask, background: int | None) -> Numbered:
    source, (labels, counted, _) = sources[0], mask
    holds, inside = _holds(source), counted & (labels != (background or 0))
    if files := class_files(sources):
        in_file, is_one_each = stacked_files(files, reading)[1], OBJECT in files[0].names.values() and len(files) > 1
        return _of_shapes(in_file if is_one_each else by_component(in_file, inside).numbers, labels, inside)
    if isinstance(source, Mask) and source.objects_file:
        return _of_shapes(read_labels_with(source.objects_file, reading.for_labels()), labels, inside)
    if holds is None:
        return numbered_objects(labels, counted, background)
    return by_value(labels, inside) if holds == "numbers" else by_component(labels, inside)


def _of_shapes(shapes: np.ndarray, labels: np.ndarray, inside: np.ndarray) -> Numbered:
    """Where the source says which shape each pixel lies in. An object's value is then its class."""
    numbers, found = by_value(shapes, inside & (shapes != 0))
    values = np.zeros(len(found) + 1, labels.dtype)
    values[numbers] = labels
    return Numbered(numbers, values[1:])


def find_objects(
    truths: Sequence[Any],
    reading: Reading,
    ignore: Ignore,
    known: Mapping[int, str] | None = None,
    background: int | None = None,
) -> tuple[Numbered, ClassMask]:
    """And the labels as they are stored. What no shape covers is background, and so is a mask's nodata."""
    sources = as_sources(truths)
    labels, counted, names = read_truths(sources, reading, ignore).numbered_as(known or {}).class_mask()
    if background is None and names:
        background = next(iter(background_of(names)), 0)
    source, shapes = sources[0], None
    if isinstance(source, Placed):
        _, is_labelled, shapes = source.source.read(source.window)
        labels, counted = np.where(is_labelled, labels, background or 0), counted | ~is_labelled
        if shapes is not None:
            uncounted = [value for value, name in names.items() if makes_no_objects(name)]
            counted &= ~np.isin(labels, uncounted)
            names = {value: name for value, name in names.items() if value not in uncounted}
    elif isinstance(source, Annotation):
        shapes = source.draw(reading).objects
        counted = counted & (shapes != IGNORED)  # a crowd holds objects, but does not say where
    mask = ClassMask(labels, counted, {background or 0: BACKGROUND} | names if names else {})
    if shapes is None:
        return _number(sources, reading, mask, background), mask
    return _of_shapes(shapes, labels, counted & (labels != (background or 0))), mask


def read_objects(
    truths: Sequence[Any], reading: Reading, ignore: Ignore, known: Mapping[int, str] | None = None
) -> TrueObjects:
    """Objects whose classes have no names are all of one class."""
    (numbers, _), mask = find_objects(truths, reading, ignore, known)
    if not mask.names:
        mask = ClassMask((numbers > 0).astype(np.uint8), mask.counted, {0: BACKGROUND, 1: OBJECT})
    return TrueObjects(numbers, mask)

"""Reading ground truth from any source: BSDS files, label images, annotations, labels on the map, or arrays."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.archive import digest
from segkit._support.files import PathLike, StandsForFile
from segkit.datasets.masks import Mask, stacked_files
from segkit.defaults import MAX_PIXELS
from segkit.errors import DataError, SegkitError
from segkit.formats.aligning import LabelSource, is_on_a_map, labels_of_array, open_labels
from segkit.formats.annotations import Annotation, has_annotation_suffix, only_annotation
from segkit.formats.bsds import read_people, read_seg
from segkit.formats.names import IGNORED, SharedNames, given_names
from segkit.formats.vector_labels import is_vector_file
from segkit.io.labels import read_labels_with, whole_labels
from segkit.io.notes import read_class_names, read_left_out
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading
from segkit.io.windows import Window
from segkit.measures.contours import label_boundaries, thin
from segkit.measures.truth import GroundTruth, Ignore, NothingLabelled, as_ground_truth, ignored_labels
from segkit.results.class_map import ClassMap
from segkit.results.label_map import LabelMap
from segkit.results.objects import Objects

LABEL_SUFFIXES = frozenset((".png", ".tif", ".tiff", ".npy", ".bmp", ".gif", ".pgm", ".ppm"))
TRUTH_SUFFIXES = LABEL_SUFFIXES | {".mat", ".seg"}
_UNLABELLED = -(2**31)


@dataclass(frozen=True)
class Placed(StandsForFile):
    """A file of labels on the map, and the window of an image that they are wanted for."""

    path: Path
    source: LabelSource
    window: Window
    is_part: bool = False  # of a scene

    def labels(self) -> np.ndarray:
        """Pixels without a label get a value that is always ignored."""
        labels, is_labelled, _ = self.source.read(self.window)
        # Masks of a single class often declare their background, 0, as nodata.
        is_binary = self.source.nodata == 0 and not self.is_part and len(np.unique(labels[is_labelled])) <= 1
        return labels if is_binary or is_labelled.all() else np.where(is_labelled, labels, np.int64(_UNLABELLED))


class ClassMask(NamedTuple):
    """Unlike `GroundTruth`, it never renumbers: its values are classes."""

    labels: np.ndarray
    counted: np.ndarray  # false on ignored pixels
    names: dict[int, str]  # those that the source gives


@dataclass(frozen=True, eq=False)
class StoredLabels:
    """One image's ground truth in memory, with the values that its source holds."""

    source: str  # for messages
    people: list[tuple[np.ndarray, np.ndarray | None]]  # each one's labels, and their boundaries if those are given
    ignored: tuple[int, ...] = ()
    names: dict[int, str] = field(default_factory=dict)
    holds: Literal["classes", "numbers"] | None = None  # where that is known, and need not be judged from the values

    def __fspath__(self) -> str:
        return self.source

    def fingerprint(self) -> str:
        return digest([self.ignored, *(part for person in self.people for part in person)])

    def numbered_as(self, known: Mapping[int, str]) -> "StoredLabels":
        """With the value that each class's name has in `known`. A class without a name keeps its own."""
        shared = SharedNames(known)
        new_values = shared.add(self.names)
        if all(old == new for old, new in new_values.items()):
            return self
        people = []
        for labels, drawn in self.people:
            renumbered = labels.astype(np.int64)
            for old, new in new_values.items():
                renumbered[labels == old] = new
            renumbered[np.isin(labels, self.ignored)] = _UNLABELLED
            people.append((renumbered, drawn))
        names = {value: shared.names[value] for value in new_values.values()}
        return StoredLabels(self.source, people, (_UNLABELLED,), names)

    def cut_to(self, raster: Raster) -> "StoredLabels":
        """For a window or a pyramid level of the image that was labelled."""
        sources = (labels_of_array(labels, raster, self.source) for labels, _ in self.people)
        return replace(self, people=[(each.read(Window.whole(raster.shape)).labels, None) for each in sources])

    def ground_truth(self) -> GroundTruth:
        try:
            boundaries = None
            if any(drawn is not None for _, drawn in self.people):
                boundaries = [
                    thin(label_boundaries(labels)) if drawn is None else drawn for labels, drawn in self.people
                ]
            return GroundTruth([labels for labels, _ in self.people], boundaries, ignore=self.ignored)
        except SegkitError as error:
            kind = NothingLabelled if isinstance(error, NothingLabelled) else DataError
            raise kind(f"{self.source}: {error}") from None

    def class_mask(self) -> ClassMask:
        if len(self.people) != 1:
            raise DataError(f"classes need one mask for an image, but there are {len(self.people)} in {self.source}")
        labels = self.people[0][0]
        return ClassMask(labels, ~np.isin(labels, self.ignored), self.names)


Source = Path | Mask | Annotation | Placed | StoredLabels


def as_source(labels: Any, name: str) -> Source:
    """Of a path, a result, a `GroundTruth`, or one label map or several."""
    if isinstance(labels, str | os.PathLike):
        return Path(labels)
    try:
        truth = as_ground_truth(labels)
    except SegkitError as error:
        raise DataError(f"{name}: {error}") from None
    has_left_out = isinstance(labels, LabelMap) and not isinstance(labels, Objects)  # whose 0 is a true background
    left_out = np.unique(labels.labels[~labels.valid]).tolist() if has_left_out else []
    people = list(zip_longest(map(whole_labels, truth.as_given), truth.boundaries or ()))
    stored = StoredLabels(name, people, (*truth.ignored, *left_out), given_names(getattr(labels, "names", {})))
    if isinstance(labels, ClassMap) or truth.as_given[0].dtype == bool:
        return replace(stored, holds="classes")
    return replace(stored, holds="numbers") if isinstance(labels, LabelMap) else stored


def needs_placing(truth: PathLike) -> bool:
    return not isinstance(truth, Annotation | StoredLabels) and Path(truth).is_file() and is_on_a_map(Path(truth))


def is_annotation_file(path: PathLike) -> bool:
    return has_annotation_suffix(path) and Path(path).is_file() and not is_vector_file(Path(path))


def placed_on(
    open_image: Callable[[], Raster], truths: Sequence[Source], label_field: str | None, known: Mapping[int, str]
) -> list[Source]:
    """Ground truth that is on the map, or has no size of its own, is fitted to the image, which is opened only then."""
    raster = cache(open_image)

    def placed(truth: Source) -> Source:
        if isinstance(truth, Annotation) and truth.size is None:
            return replace(truth, size=raster().full_shape, place=raster().place_in_stack)
        if not needs_placing(truth):
            return truth
        labels = open_labels(Path(truth), raster(), field=label_field, known=known)
        return Placed(Path(truth), labels, Window.whole(raster().shape))

    return list(map(placed, as_sources(truths, known)))


def names_in(sources: Iterable[Source]) -> dict[int, str]:
    names: dict[int, str] = {}
    for source in sources:
        if isinstance(source, Annotation):
            names.update(source.classes)
        elif isinstance(source, Mask | StoredLabels):
            names |= source.names
        else:
            names |= read_class_names(Path(source)) | (source.source.names if isinstance(source, Placed) else {})
    return names


def _read(source: Source, reading: Reading, ignored: tuple[int, ...]) -> StoredLabels:
    """Annotations, VOC's masks and segkit's class maps each have a value of their own for what is to be ignored."""
    if isinstance(source, StoredLabels):
        return source
    if isinstance(source, Annotation):
        labels, _, unlabelled = source.draw(reading, ignored)
        return StoredLabels(str(source), [(labels, None)], unlabelled)
    if isinstance(source, Mask):
        labels = source.read(reading)
        return StoredLabels(str(source), [(labels, None)], (IGNORED,) if (labels == IGNORED).any() else ())
    left_out = tuple(read_left_out(Path(source)))
    if isinstance(source, Placed):
        return StoredLabels(str(source), [(source.labels(), None)], (*left_out, _UNLABELLED))
    if source.suffix.lower() == ".mat":
        return StoredLabels(str(source), read_people(source))
    read = read_seg if source.suffix.lower() == ".seg" else read_labels_with
    return StoredLabels(str(source), [(read(source, reading.for_labels()), None)], left_out)


def as_sources(truths: Iterable[Any], known: Mapping[int, str] | None = None) -> list[Source]:
    sources = [each if isinstance(each, Source) else Path(each) for each in truths]
    return [
        only_annotation(each, known) if isinstance(each, Path) and is_annotation_file(each) else each
        for each in sources
    ]


def class_files(sources: Iterable[Source]) -> list[Mask]:
    """Those that hold one class each."""
    return [each for each in sources if isinstance(each, Mask) and each.only_class is not None]


def read_truths(truths: Iterable[Any], reading: Reading, ignore: Ignore = None) -> StoredLabels:
    """All of one image's sources together."""
    sources, given = as_sources(truths), ignored_labels(ignore)
    if files := class_files(sources):
        parts = [StoredLabels(", ".join(map(str, files)), [(stacked_files(files, reading)[0], None)])]
    else:
        parts = [_read(source, reading, given) for source in sources]
    ignored = ignored_labels([*given, *(value for part in parts for value in part.ignored)])
    people = [person for part in parts for person in part.people]
    return StoredLabels(", ".join(part.source for part in parts), people, ignored, names_in(sources))


def read_ground_truth(
    paths: PathLike | Sequence[PathLike], *, upright: bool = True, ignore: Ignore = None, max_pixels: int = MAX_PIXELS
) -> GroundTruth:
    """Read one image's ground truth.

    Parameters
    ----------
    paths : a `.mat`, `.seg`, label-image, labelme or one-image COCO file, or a list of them. Each but a `.mat` holds
        one person's segmentation.
    upright : turn label images by their EXIF orientation.
    ignore : a label, or several, whose pixels no score counts.
    max_pixels : refuse larger maps.

    Returns
    -------
    A `GroundTruth`.

    Examples
    --------
    >>> len(segkit.evaluation.read_ground_truth(["my-data/masks/cells0.png"]))
    1
    """
    return read_truths(checks.as_list(paths), Reading(upright=upright, max_pixels=max_pixels), ignore).ground_truth()

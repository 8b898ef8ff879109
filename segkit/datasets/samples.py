"""One image of a data set, with its ground truth. Each may be a file or an array."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.archive import digest
from segkit._support.files import file_digest
from segkit._support.progress import track
from segkit.datasets.objects import TrueObjects, read_objects
from segkit.datasets.truths import ClassMask, Placed, Source, StoredLabels, names_in, placed_on, read_truths
from segkit.errors import DataError
from segkit.formats.aligning import LabelSource, open_labels
from segkit.formats.names import SharedNames
from segkit.io.rasters.opening import open_with
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading
from segkit.io.windows import Window
from segkit.measures.truth import GroundTruth

_LONGEST_BLOCK = 700  # larger images would be shrunk for classifying
_SHORTEST_BLOCK = 64
_FEWEST_BLOCKS = 3  # along the longer side, so that some can be held out


@dataclass(frozen=True)
class Sample:
    """An image and its human segmentations. `load()` reads both.

    Examples
    --------
    >>> image, truth = segkit.evaluation.load_dataset("my-data")[0].load()
    >>> image.shape[:2] == truth.shape
    True
    """

    name: str
    image_path: Path  # of an array, only its name in messages
    truth_paths: tuple[Source, ...]
    reading: Reading = field(default_factory=Reading, repr=False)
    ignore: tuple[int, ...] = ()
    label_field: str | None = None
    known_names: tuple[tuple[int, str], ...] = ()  # of all the data set's classes, so that a name has one value
    window: Window | None = None  # if this is one block of a scene
    image: Any = field(default=None, repr=False, compare=False)  # if it is no file
    white: int | None = field(default=None, repr=False)  # of all the data set's images that have over 8 bits
    has_objects: bool = field(default=False, repr=False)  # its truth is then read as their classes

    def of_files(self, image: Path, *truths: Source) -> "Sample":
        """For segkit's own use: a sample that is read as this one is."""
        return replace(self, name=image.stem, image_path=image, truth_paths=truths)

    def with_reading(self, **changes: Any) -> "Sample":
        return replace(self, reading=replace(self.reading, **changes))

    @property
    def source_key(self) -> object:
        """The same for all the samples of one file or array."""
        return self.image_path if self.image is None else id(self.image)

    @property
    def class_names(self) -> dict[int, str]:
        """Each label's name, where the ground truth has names."""
        if self.has_objects:
            return self.read_objects().classes.names
        shared = SharedNames(dict(self.known_names))
        return {value: shared.names[value] for value in shared.add(names_in(self._truths())).values()}

    def as_given(self) -> "Sample":
        """For segkit's own use: the sample that this one was made from, if any."""
        return self

    def _open_whole(self) -> Raster:
        if isinstance(self.image, Raster):
            return self.image.choosing(self.reading.bands, self.reading.value_range, trained_white=self.white)
        raster = open_with(self.image_path if self.image is None else self.image, self.reading)
        return raster.choosing(trained_white=self.white)

    def _scene(self) -> tuple[Raster, LabelSource]:
        stamps = tuple(Path(path).stat().st_mtime_ns for path in (self.image_path, *self.truth_paths))
        return _open_scene(replace(self, name="", window=None, ignore=()), stamps)

    def raster(self) -> Raster:
        return self._open_whole() if self.window is None else self._scene()[0].part(self.window)

    def _truths(self) -> list[Source]:
        if self.window is not None:
            return [Placed(Path(self.truth_paths[0]), self._scene()[1], self.window, is_part=True)]
        return placed_on(self._open_whole, self.truth_paths, self.label_field, dict(self.known_names))

    def _stored_labels(self) -> StoredLabels:
        if self.has_objects:
            labels, counted, names = self.read_objects().classes
            return StoredLabels(self.name, [(np.where(counted, labels, np.int64(-1)), None)], (-1,), names)
        stored = read_truths(self._truths(), self.reading, self.ignore).numbered_as(dict(self.known_names))
        return stored.cut_to(self.raster()) if self.reading.is_partial else stored

    def read_objects(self) -> TrueObjects:
        numbers, (labels, counted, names) = read_objects(
            self._truths(), self.reading, self.ignore, dict(self.known_names)
        )
        if self.reading.is_partial:
            planes = StoredLabels(self.name, [(each, None) for each in (numbers, labels, counted)])
            numbers, labels, counted = (each for each, _ in planes.cut_to(self.raster()).people)
        return TrueObjects(numbers, ClassMask(labels, counted.astype(bool), names))

    def read_image(self) -> np.ndarray:
        return self.raster().read()

    def read_truth(self) -> GroundTruth:
        return self._stored_labels().ground_truth()

    def read_class_mask(self) -> ClassMask:
        return self._stored_labels().class_mask()

    def load(self) -> tuple[np.ndarray, GroundTruth]:
        image, truth = self.read_image(), self.read_truth()
        truth.check_shape(image.shape[:2], str(self.image_path))
        return image, truth

    def fingerprint(self) -> str:
        image = file_digest(self.image_path) if self.image is None else self.raster().fingerprint()
        truths = (
            each.fingerprint() if isinstance(each, StoredLabels) else file_digest(each) for each in self.truth_paths
        )
        options = self.reading.changes(), self.label_field, self.window, self.ignore
        return digest([self.name, image, *truths, *options, *self.class_names.items()])


@lru_cache(maxsize=2)
def _open_scene(whole: Sample, stamps: tuple[int, ...]) -> tuple[Raster, LabelSource]:
    """Remembered, so that all the blocks of a scene share one survey of it."""
    raster, truth = whole._open_whole(), Path(whole.truth_paths[0])
    return raster, open_labels(truth, raster, field=whole.label_field, known=dict(whole.known_names))


def with_shared_names(samples: list[Sample]) -> list[Sample]:
    """So that a class has one value throughout, whichever it has in each file."""
    shared = SharedNames()
    for sample in samples:
        shared.add(replace(sample, has_objects=False).class_names)
    return [replace(sample, known_names=tuple(shared.names.items())) for sample in samples]


def labelled_blocks(scene: Sample) -> list[Sample]:
    """The blocks of one scene or slide that hold labels. Holding some out then tests on other ground."""
    raster, labels = scene._scene()
    side = min(max(max(raster.shape) / _FEWEST_BLOCKS, _SHORTEST_BLOCK), _LONGEST_BLOCK)
    height, width = (math.ceil(length / math.ceil(length / side - 1e-9)) for length in raster.shape)
    blocks = []
    for window in track("Finding labels", Window.whole(raster.shape).divided(height, width)):
        values, is_labelled, _ = labels.read(window)
        is_counted = is_labelled & ~np.isin(values, scene.ignore)
        if is_counted.any() and (is_counted & raster.valid(window)).any():
            blocks.append(replace(scene, name=f"{scene.name}_{window.top}_{window.left}", window=window))
    if not blocks:
        raise DataError(f"no label of {scene.truth_paths[0]} lies on a valid pixel of {scene.image_path}")
    return blocks

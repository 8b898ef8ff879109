"""One image of a data set, with its ground truth."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from segkit._support.archive import digest
from segkit._support.files import file_digest
from segkit._support.progress import track
from segkit.datasets.truth_files import ClassMask, Placed, needs_placing, read_class_mask, read_ground_truth
from segkit.defaults import MAX_PIXELS
from segkit.errors import DataError
from segkit.formats.aligning import LabelSource, open_labels
from segkit.formats.annotations import Annotation
from segkit.io.arrays import as_image
from segkit.io.decoded import explaining
from segkit.io.rasters.opening import open_raster
from segkit.io.rasters.ranges import ValueRange
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.measures.truth import GroundTruth

_LONGEST_BLOCK = 700  # larger images would be shrunk for classifying
_SHORTEST_BLOCK = 64
_FEWEST_BLOCKS = 3  # along the longer side, so that some can be held out


@dataclass(frozen=True)
class Sample:
    """An image file and the files of its human segmentations. `load()` reads both.

    Examples
    --------
    >>> image, truth = segkit.evaluation.load_dataset("my-data")[0].load()
    >>> image.shape[:2] == truth.shape
    True
    """

    name: str
    image_path: Path
    truth_paths: tuple[Path | Annotation, ...]
    upright: bool = True
    ignore: tuple[int, ...] = ()
    bit_depth: int | None = None
    bands: tuple[int, ...] | None = None
    value_range: ValueRange = None
    label_field: str | None = None
    known_names: tuple[tuple[int, str], ...] = ()  # of the classes in all the data set's vector files
    window: Window | None = None  # if this is one block of a scene

    @property
    def class_names(self) -> dict[int, str]:
        """Each label's name, if the ground truth is a labelme, COCO or vector file that has names."""
        names = dict(each for path in self.truth_paths if isinstance(path, Annotation) for each in path.classes)
        return names | dict(
            each for path in self._truths() if isinstance(path, Placed) for each in path.source.names.items()
        )

    def _open_whole(self) -> Raster:
        return open_raster(
            self.image_path,
            bands=self.bands,
            value_range=self.value_range,
            upright=self.upright,
            bit_depth=self.bit_depth,
        )

    def _open_truth(self, path: Path, raster: Raster) -> LabelSource:
        return open_labels(path, raster, field=self.label_field, known=dict(self.known_names), upright=self.upright)

    def _scene(self) -> tuple[Raster, LabelSource]:
        stamps = tuple(Path(path).stat().st_mtime_ns for path in (self.image_path, *self.truth_paths))
        return _open_scene(replace(self, name="", window=None, ignore=()), stamps)

    def raster(self) -> Raster:
        return self._open_whole() if self.window is None else self._scene()[0].part(self.window)

    def _truths(self) -> list[Path | Annotation | Placed]:
        if self.window is not None:
            return [Placed(Path(self.truth_paths[0]), self._scene()[1], self.window, is_part=True)]
        if not any(map(needs_placing, self.truth_paths)):
            return list(self.truth_paths)
        raster = self._open_whole()
        whole = Window.whole(raster.shape)
        return [
            Placed(Path(path), self._open_truth(Path(path), raster), whole) if needs_placing(path) else path
            for path in self.truth_paths
        ]

    def read_image(self) -> np.ndarray:
        """As a picture. Only some learners take other bands, and they use `raster`."""
        raster = self.raster().loaded(MAX_PIXELS)
        if raster.n_bands == 3:
            return raster.read()
        with explaining(self.image_path):
            return as_image(raster)

    def read_truth(self) -> GroundTruth:
        return read_ground_truth(self._truths(), upright=self.upright, ignore=self.ignore)

    def read_class_mask(self) -> ClassMask:
        return read_class_mask(self._truths(), upright=self.upright, ignore=self.ignore)

    def load(self) -> tuple[np.ndarray, GroundTruth]:
        image, truth = self.read_image(), self.read_truth()
        truth.check_shape(image.shape[:2], str(self.image_path))
        return image, truth

    def fingerprint(self) -> str:
        files = map(file_digest, (self.image_path, *self.truth_paths))
        options = ("bit_depth", "bands", "value_range", "label_field", "window")
        given = [{name: getattr(self, name)} for name in options if getattr(self, name)]
        return digest([self.name, self.upright, *files, *self.ignore, *given, *self.class_names.items()])


@lru_cache(maxsize=2)
def _open_scene(whole: Sample, stamps: tuple[int, ...]) -> tuple[Raster, LabelSource]:
    """Remembered, so that all the blocks of a scene share one survey of it."""
    raster = whole._open_whole()
    return raster, whole._open_truth(Path(whole.truth_paths[0]), raster)


def labelled_blocks(scene: Sample) -> list[Sample]:
    """The blocks of one scene or slide that hold labels. Holding some out then tests on other ground."""
    raster, labels = scene._scene()
    side = min(max(max(raster.shape) / _FEWEST_BLOCKS, _SHORTEST_BLOCK), _LONGEST_BLOCK)
    height, width = (math.ceil(length / math.ceil(length / side - 1e-9)) for length in raster.shape)
    blocks = []
    for window in track("Finding labels", Window.whole(raster.shape).divided(height, width)):
        values, is_labelled = labels.read(window)
        is_counted = is_labelled & ~np.isin(values, scene.ignore)
        if is_counted.any() and (is_counted & raster.valid(window)).any():
            blocks.append(replace(scene, name=f"{scene.name}_{window.top}_{window.left}", window=window))
    if not blocks:
        raise DataError(f"no label of {scene.truth_paths[0]} lies on a valid pixel of {scene.image_path}")
    return blocks

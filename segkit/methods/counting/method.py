"""Counting: whole, in tiles, and in batches."""

import os
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.archive import format_name
from segkit._support.threads import thread_limit
from segkit.composites import Composite, in_own_range
from segkit.errors import DataError, ImageError, SegkitError, warn
from segkit.formats.aligning import labels_of_array
from segkit.io.arrays import within_mask
from segkit.io.rasters.bands import Bands, listed_names
from segkit.io.rasters.opening import as_raster
from segkit.io.rasters.ranges import ValueRange
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading
from segkit.io.slices import Slices, image_slices, open_first_slice, slices_beside
from segkit.io.windows import Read, Window, reader_of
from segkit.methods.counting.diameter import checked_diameter, in_pixels, pixel_aspect
from segkit.methods.counting.model import Counter, counter_names, read_counter, shipped_counter
from segkit.methods.counting.survey import MARGIN, WHOLE_PIXELS, Survey, look_at, objects_around, survey
from segkit.methods.counting.view import View
from segkit.methods.counting.volume import brightness, in_one_range, joined, survey_of_slices
from segkit.methods.method import ObjectMethod
from segkit.metrics import Luv
from segkit.regions.volumes.linking import written_to
from segkit.results.corrections import Corrections
from segkit.results.label_map import LabelMap
from segkit.results.objects import Classes, Objects
from segkit.results.segmentation import Segmentation
from segkit.results.volumes import VOLUME_OUTPUTS, Volumes
from segkit.tiling.components import TileLabels
from segkit.tiling.grid import Grid, Tile, aligned
from segkit.tiling.label_maps import TiledSegmentation, confidence_plane, read_confidence
from segkit.tiling.lattice import Lattice
from segkit.tiling.source import Source, TileRun
from segkit.tiling.stitched import Stitched, label_tiles
from segkit.tiling.workspace import Workspace

# In a survey's conviction: what it takes to believe that objects, and not the ground, fill most of a volume.
_CONVINCING, _CLEAR_GAIN = 0.85, 0.08
_TILE_LIMITS = (64, 4096)


def _loaded(model: Any) -> Any:
    """A `Counter`, or a classifier of objects."""
    if isinstance(model, str) and model in counter_names():
        return shipped_counter(model)
    if isinstance(model, Counter):
        return model
    from segkit.methods.classes.classifier import CLASSIFIER_FORMAT, load_classifier

    if isinstance(model, str | os.PathLike) and format_name(model) != CLASSIFIER_FORMAT.name:
        if not Path(model).is_file():
            raise DataError(f"no model {os.fspath(model)!r}: it is no file, and none of {', '.join(counter_names())}")
        return read_counter(model)
    classifier = load_classifier(model).using(None)
    if not classifier.has_objects:
        raise DataError("the classifier was not trained on objects: train it with --objects, or use classify --split")
    return classifier


def _label_tile(counter: Counter, source: Source, view: View, min_size: int, tile: Tile) -> TileLabels:
    window = tile.window.grown(int(MARGIN / 2 / view.zoom), view.shape)
    numbers, confidence = objects_around(counter, source.read, view, tile.window, window, min_size)
    return TileLabels(numbers, window, planes=confidence_plane(confidence[tile.window.inside(window)]))


def _one_class(numbers: Segmentation, window: Window) -> np.ndarray:
    return numbers.read(window) > 0


@dataclass(kw_only=True)
class Count(ObjectMethod):
    task, default_tile, gives = "CountTask", defaults.COUNT_TILE, ("objects",)
    model: Any = defaults.COUNTER
    diameter: Any = None
    volume: bool = False  # whether a batch joins the slices of each stack

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole_number("min_size", self.min_size, 1)
        self.model, self.diameter = _loaded(self.model), checked_diameter(self.diameter)
        self._classify = None
        if self.volume and self.corrections:
            raise SegkitError("--corrections are made on single images, so they cannot be used with --volume")
        if not isinstance(self.model, Counter):
            from segkit.methods.classes.method import Classify

            checks.refuse(
                "cannot be used with a trained classifier, which knows its objects' size", diameter=self.diameter
            )
            self._classify = Classify(model=self.model)

    @property
    def usual_outputs(self) -> list[str]:
        return self.object_outputs

    def kinds(self, outputs: Collection[str]) -> set[str]:
        for name in outputs if self.volume else ():
            checks.one_of("with --volume, --save", name, VOLUME_OUTPUTS)
        return super().kinds(outputs)

    @property
    def takes_all_slices(self) -> bool:
        return self.volume

    def open(self, path: Path, reading: Reading) -> Raster:
        return open_first_slice(path, reading) if self.volume else super().open(path, reading)

    def results(self, result: Any, kinds: Collection[str], corrections: Corrections | None) -> dict[str, LabelMap]:
        objects = corrections.of_objects(result, self.min_size, of_classes=False) if corrections else result
        return super().results(objects.with_cells(self.expand), kinds, None)

    def object_names(self) -> list[str]:
        return self._classify.object_names() if self._classify else [self.model.name]

    def composite(self, raster: Raster) -> Composite:
        if self._classify:
            return self._classify.composite(raster)
        if raster.n_bands != 3:
            raise ImageError(
                f"the image has {raster.n_bands} bands{listed_names(raster.channel_names)}: say with bands (--bands) "
                "which one shows the objects, or which three are red, green and blue"
            )
        # The network stretches an image anyway, so no bit depth need be guessed, and overlays are not dark.
        return Composite(in_own_range(raster), Luv(), None)

    def _survey(
        self, raster: Raster, read: Read, shape: tuple[int, int], lattice: Lattice, may_be_packed: bool = False
    ) -> Survey:
        look = partial(survey, self.model, read, shape, lattice, in_pixels(self.diameter, raster), pixel_aspect(raster))
        found = look()
        if may_be_packed and found.conviction < 1 - _CLEAR_GAIN:
            packed = look(is_packed=True)
            found = packed if packed.conviction > max(found.conviction + _CLEAR_GAIN, _CONVINCING) else found
        if found.why_unfamiliar:
            warn(
                f"{raster.path or 'the image'} is unlike what the model knows ({found.why_unfamiliar}), so its count "
                "may be wrong: try another model, or label a few images and train one"
            )
        return found

    def _stitched(self, run: TileRun, view: View) -> Stitched:
        """A tile's side counts the pixels that the network sees."""
        grid = run.grid._replace(side=aligned(np.clip(run.grid.side / view.zoom, *_TILE_LIMITS)))
        label = partial(_label_tile, self.model, run.source, view, self.min_size)
        return label_tiles(run._replace(grid=grid), "counted", "Tiles", label, connectivity=8)

    def _objects(self, numbers: Segmentation, confidence: Any, valid: Any, seen: Survey) -> Objects:
        is_unfamiliar = bool(seen.why_unfamiliar)
        classes = Classes({1: self.model.name}, partial(_one_class, numbers), confidence, is_unfamiliar, valid)
        return Objects(numbers, classes, None)

    def _numbers(self, composite: Composite, valid: np.ndarray, seen: Survey) -> tuple[np.ndarray, np.ndarray]:
        """And each pixel's confidence."""
        whole = Window.whole(valid.shape)
        if seen.found:
            return seen.found.objects(seen.view, whole, valid, self.model.settings, self.min_size)
        # In tiles even so, since the network takes far more memory than its image.
        source = Source(composite, labels_of_array(valid, composite.raster))
        with tempfile.TemporaryDirectory() as folder:
            run = TileRun(source, Grid(valid.shape, defaults.COUNT_TILE), Workspace(Path(folder), None, None))
            found = self._stitched(run, seen.view)
            return TiledSegmentation(source, found).read(whole), read_confidence(found, whole)

    def _in_image(self, composite: Composite, mask: Any, seen: Survey | None = None) -> Objects:
        """A slice of a volume is `seen` as all the others are."""
        pixels, valid = composite.read()
        valid = within_mask(valid, mask)
        read = reader_of(pixels, valid)
        if seen is None:
            seen = self._survey(composite.raster, read, valid.shape, Lattice.of(pixels, valid))
        elif (part := Window.whole(seen.view.zoomed_shape)).size <= WHOLE_PIXELS:
            seen = seen._replace(found=look_at(self.model, read, seen.view, part))
        numbers, confidence = self._numbers(composite, valid, seen)
        segments = Segmentation(numbers.astype(np.int32, copy=False), numbers.max(), pixels, origin=composite.origin())
        return self._objects(segments, partial(_part_of, confidence), partial(_part_of, valid), seen)

    def run(self, image: Raster, mask: Any = None) -> Any:
        if self.volume:
            return self.run_on_slices(slices_beside(image), mask)
        if self._classify:
            return self._classify.run(image, mask).objects(min_size=self.min_size)
        return self._in_image(self.composite(image.loaded()), mask)

    def run_on_slices(self, images: Slices[Raster], mask: Any) -> Volumes:
        if len(images) == 1:
            raise ImageError("a volume needs several slices in depth, but this image has one")
        flat = replace(self, volume=False, min_size=1)
        if self._classify:
            composites = images.mapped(lambda image: self.composite(image.loaded()))
            return joined(
                images.mapped(lambda image: (flat.run(image, mask), None)), images, composites, mask, self.min_size
            )
        composites, typical = in_one_range(images, self.composite, mask)
        seen = survey_of_slices(typical, mask, partial(self._survey, images[0], may_be_packed=True))
        found = composites.mapped(lambda each: (flat._in_image(each, mask, seen), brightness(each, seen.view)))
        return joined(found, images, composites, mask, self.min_size)

    def suits_tiles(self, shape: tuple[int, int]) -> bool:
        return not self.volume

    def run_in_tiles(self, run: TileRun) -> Objects:
        if self.volume:
            raise SegkitError("--volume works a whole slice at a time: leave --tile out, or give --window")
        if self._classify:
            return self._classify.run_in_tiles(run).objects(min_size=self.min_size)
        seen = self._survey(run.source.composite.raster, run.source.read, run.source.shape, Lattice.in_tiles(run))
        found = self._stitched(run, seen.view)
        numbers = TiledSegmentation(run.source, found)
        return self._objects(numbers, partial(read_confidence, found), partial(_valid_in, run.source), seen)


def _part_of(plane: np.ndarray, window: Window) -> np.ndarray:
    return plane[window.slices]


def _valid_in(source: Source, window: Window) -> np.ndarray:
    return source.read(window)[1]


def count(
    image: Any,
    model: Any = defaults.COUNTER,
    *,
    diameter: float | str | None = None,
    min_size: int = 1,
    expand: float | str | None = None,
    mask: Any = None,
    bands: Bands = None,
    value_range: ValueRange = None,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> Objects:
    """Find, part and number the objects in an image, with no labels.

    Parameters
    ----------
    image : a grey or RGB image of any bit depth, as `segment` takes it. Of other bands, choose one or three.
    model : "nuclei", "particles", a pinned name such as "nuclei-v1", or a classifier that was trained on objects.
    diameter : of a typical object, in pixels or with a unit as in "12um". By default the model finds it.
    min_size : the fewest pixels that count as an object.
    expand : how far each grows into a cell, as for `Objects.with_cells`.
    mask : (H, W), true where objects are to be found.
    bands, value_range, threads, max_pixels : as for `segment`.

    Returns
    -------
    `Objects`. It warns if the model cannot judge this kind of image, and the table's `unfamiliar` says so too.

    Examples
    --------
    >>> y, x = np.mgrid[:80, :120]
    >>> segkit.count(np.hypot(y % 40 - 20, x % 40 - 20) < 11)
    <Objects: 6 in 120 x 80 pixels>
    """
    with thread_limit(threads):
        method = Count(model=model, diameter=diameter, min_size=min_size, expand=expand)
        return method.run(as_raster(image, bands, value_range, max_pixels), mask).with_cells(method.expand)


def count_volume(
    image: Any,
    model: Any = defaults.COUNTER,
    *,
    diameter: float | str | None = None,
    min_size: int = 1,
    mask: Any = None,
    bands: Bands = None,
    threads: int | None = None,
    out: Any = None,
) -> np.ndarray:
    """Find objects in three dimensions: `count` in each slice, at one contrast and one zoom, and then `link_slices`.

    Parameters
    ----------
    image : a (Z, H, W) or (Z, H, W, bands) array, or a `Raster` of any one slice of a file.
    model, diameter, mask, bands, threads : as for `count`. The mask serves every slice.
    min_size : the fewest voxels that count as an object.
    out : as for `link_slices`.

    Returns
    -------
    (Z, H, W) int32 labels, or `out`. `measure` takes them.

    Examples
    --------
    >>> z, y, x = np.mgrid[:48:4, :40, :40]
    >>> int(segkit.count_volume((z % 24 - 10) ** 2 + (y - 20) ** 2 + (x - 20) ** 2 < 12**2).max())
    2
    """
    with thread_limit(threads):
        images = image_slices(image, Reading(bands=bands))
        found = Count(model=model, diameter=diameter, min_size=min_size).run_on_slices(images, mask)
        return written_to(out, found.slices, (len(images), *found.shape), found.n_labels)

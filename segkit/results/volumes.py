"""Objects in three dimensions, with their table and the files that a batch saves them as."""

import copy
import math
from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from PIL.Image import Resampling

from segkit._support.files import PathLike
from segkit.composites import Origin
from segkit.errors import SegkitError
from segkit.io.label_stacks import write_label_stack
from segkit.io.label_tiffs import TIFF_SUFFIXES
from segkit.io.labels import label_suffix
from segkit.io.notes import Note
from segkit.io.rasters.raster import Raster
from segkit.io.resampling import eight_bit, resampled
from segkit.io.slices import Slices, Spacing, on_disk
from segkit.io.windows import Window
from segkit.regions.numbering import by_value
from segkit.results.cells import Distance
from segkit.results.channel_columns import with_channel_names, with_position
from segkit.results.class_pictures import font
from segkit.results.label_map import LabelMap, unfamiliar_column
from segkit.results.object_pictures import draw_objects, picture_sheet
from segkit.results.objects import write_object_table
from segkit.results.region_table import Columns
from segkit.results.volume_cells import cell_slices
from segkit.results.volume_table import volume_columns
from segkit.results.zone_tables import count_table, write_zone_table, zone_columns

VOLUME_OUTPUTS = ("objects", "object-overlay", "object-table", "counts", "rois", "cells", "cell-rois")
_SLICES_SHOWN, _SIDES_SHOWN, _GUTTER = 12, (320, 1024), 4


class VolumeClasses(NamedTuple):
    """What a model says of the objects."""

    names: dict[int, str]
    columns: Columns  # each one's `class`, `name` and `confidence`
    is_unfamiliar: bool | None


_NO_CLASSES = VolumeClasses({1: "object"}, {}, None)


class Volumes(LabelMap):
    """Its `shape` is a slice's. It has `slices` in the place of `labels`."""

    is_tiled = True  # it is never in memory whole
    cells: "Volumes | None" = None

    def __init__(
        self,
        slices: Slices[np.ndarray],
        count: int,
        first: Raster,
        images: Slices[Raster] | None,
        shown: Slices[tuple[np.ndarray, np.ndarray]] | None = None,
        classes: VolumeClasses = _NO_CLASSES,
    ) -> None:
        """The `first` slice tells the sizes, and the `images` are measured. `shown` has each slice's picture, and which
        of its pixels are valid."""
        self.slices, self._count, self._origin, self._spacing = slices, count, Origin(first, None), Spacing.of(first)
        self._images, self._shown, self._classes = images, shown, classes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.measured_raster().shape

    @property
    def n_labels(self) -> int:
        return self._count

    def with_cells(self, expand: Distance | None) -> "Volumes":
        if expand is None:
            return self
        valid = self._shown.mapped(itemgetter(1)) if self._shown else None
        grown, result = on_disk(cell_slices(self.slices, expand, self._spacing, valid)), copy.copy(self)
        result.cells = Volumes(grown, self._count, self.measured_raster(), self._images)
        return result

    @cached_property
    def table(self) -> Columns:
        raster, cells = self.measured_raster(), self.cells.slices if self.cells else None
        table = {"label": np.arange(1, self._count + 1)} | self._classes.columns
        table |= volume_columns(self.slices, self._count, self._images, self._spacing, cells)
        table |= unfamiliar_column(self._classes.is_unfamiliar, self._count)
        position = {axis: place for axis, place in raster.position.items() if axis != "z"}
        table = with_position(with_channel_names(table, raster), position)
        return (zone_columns(self.zones, self, table) if self.zones else {}) | table

    def save_table(self, path: PathLike, *, image: PathLike) -> None:
        write_object_table(path, self.table, image)

    def save_counts(self, path: PathLike) -> None:
        write_zone_table(path, self.count_table())

    def count_table(self) -> Columns:
        """Zones and masks hold through all the slices, so the objects are counted as if they lay in one."""
        flat = LabelMap(np.zeros(self.shape, np.uint8), origin=self._origin)
        valid = self._shown[0][1] if self._shown else np.ones(self.shape, bool)
        found = count_table(self.zones, flat, self.table, self._classes.names, lambda window: valid[window.slices])
        table: Columns = {
            name: found[name] for name in ("zone", "class", "name", "objects", "total_area") if name in found
        }
        table["total_volume"] = voxels = table["total_area"] * len(self.slices)
        table["density"] = table["objects"] / np.where(voxels > 0, voxels, np.nan)
        if (steps := self._spacing.micrometres) is not None:
            table["total_volume_mm3"] = voxels * (steps / 1000).prod()
            table["density_per_mm3"] = table["density"] / (steps / 1000).prod()
        return table | unfamiliar_column(self._classes.is_unfamiliar, len(voxels))

    def save_noted_labels(self, path: PathLike, note: Note, pyramid: bool = False) -> None:
        if pyramid or label_suffix(path) not in TIFF_SUFFIXES:
            raise SegkitError(f"cannot write {path}: a volume is saved as a .tif, with no pyramid")
        sizes = dict(zip("ZYX", (len(self.slices), *self.shape), strict=True))
        dtype = np.uint16 if self._count < 2**16 else np.int32
        write_label_stack(path, self.slices.tracked("Writing"), sizes, dtype, *self._spacing, note)

    def save_rois(self, path: PathLike, *, simplify: float) -> None:
        from segkit.formats.imagej_writing import rois_of, write_rois
        from segkit.formats.shapes import Shapes
        from segkit.results.outlines.polygons import label_polygons

        names = dict(enumerate(self._classes.columns["name"].tolist(), 1)) if self._classes.names else None

        def rois() -> Iterator[Any]:
            for labels, image in zip(self.slices.tracked("Outlines"), self._images or (), strict=True):
                shapes = Shapes(*image.shape, label_polygons(labels, labels > 0, simplify), names, simplify == 0)
                yield from rois_of(shapes, image, of_volume=True)

        write_rois(path, rois())

    def _slice_picture(self, z: int) -> np.ndarray:
        assert self._shown
        zoom = np.clip(max(self.shape), *_SIDES_SHOWN) / max(self.shape)
        shape = max(1, round(self.shape[0] * zoom)), max(1, round(self.shape[1] * zoom))
        nearest = np.ix_(*Window.whole(shape).nearest_in(shape, self.shape))
        labels, cells = self.slices[z][nearest], self.cells.slices[z][nearest] if self.cells else None
        numbers, present = by_value(labels, labels > 0)
        areas, rows, columns = (
            np.bincount(numbers.ravel(), each)[1:] for each in (None, *np.indices(shape).reshape(2, -1))
        )
        table = {"label": present, "area": areas, "row": rows / areas, "column": columns / areas}
        pixels = resampled(eight_bit(self._shown[z][0]), shape, Resampling.BILINEAR)
        picture = Image.fromarray(super().with_zones(draw_objects(pixels, labels, cells, table)))
        ImageDraw.Draw(picture).text((4, 2), f"z = {z}", "white", font(14), stroke_width=2, stroke_fill="black")
        return np.pad(np.asarray(picture), ((0, _GUTTER), (0, _GUTTER), (0, 0)), constant_values=255)

    def overlay(self) -> np.ndarray:
        """Slices from all depths, side by side. An object has one colour and number in all."""
        count = min(len(self.slices), _SLICES_SHOWN)
        pictures = [self._slice_picture(int((index + 0.5) * len(self.slices) / count)) for index in range(count)]
        return picture_sheet(pictures, math.ceil(math.sqrt(count)))[:-_GUTTER, :-_GUTTER]

    def with_zones(self, overlay: np.ndarray) -> np.ndarray:
        return overlay  # each slice shows them already

"""The outcome of a tiled run, and the files made from it. It lasts as long as the run's workspace."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from segkit._support.files import PathLike
from segkit.formats.vector_files import Features, write_geojson_features, write_geopackage
from segkit.io.label_tiffs import Layer, smallest_type, write_label_tiff
from segkit.io.notes import Note
from segkit.io.rasters.placement import Placement
from segkit.io.windows import Window
from segkit.results.class_map import class_table, no_class, write_class_table
from segkit.results.class_pictures import class_colours, tinted, with_legend
from segkit.results.label_map import eight_bit
from segkit.results.outlines.features import make_features
from segkit.results.segmentation import draw_boundaries
from segkit.tiling.components import AREA
from segkit.tiling.grid import Tile
from segkit.tiling.polygons import whole_polygons
from segkit.tiling.source import Source
from segkit.tiling.stitched import Stitched
from segkit.tiling.workspace import Record, packed, unpacked

_OVERLAY_SIDE = 4096
_LARGE_SEGMENT = 2000  # of the overlay's pixels
_CONFIDENCE = 0  # the column of a class's totals


@dataclass(frozen=True)
class TiledResult:
    source: Source
    found: Stitched
    count: int  # of segments, or of the classes that occur
    names: dict[int, str] | None = None  # of classes; a piece's value is then its class's place among them, from 1
    keeps_values: bool = False  # a piece's value is its segment, in place of its object's number
    start_label: int = 1

    @property
    def placement(self) -> Placement:
        return self.source.view.raster.placement

    @property
    def variance_kept(self) -> float | None:
        return self.source.view.variance_kept

    @property
    def nodata(self) -> int:
        return self.start_label - 1 if self.names is None else no_class(self.names)

    def _labels_of_pieces(self, tile: Tile) -> np.ndarray:
        if self.names is not None:
            return np.array([self.nodata, *self.names])[self.found.own(tile, "values")[0]]
        return self.found.own(tile, "values")[0] if self.keeps_values else self.found.numbers(tile) + self.nodata

    def read(self, window: Window, step: int = 1) -> np.ndarray:
        def labels(tile: Tile, part: Window, chosen: tuple[slice, slice]) -> np.ndarray:
            return self._labels_of_pieces(tile).take(self.found.part_of_tile(tile, part)[chosen])

        return self.found.read(window, step, labels)

    @property
    def layer(self) -> Layer:
        dtype = np.dtype(np.int32) if self.names is None else smallest_type([self.nodata, *self.names])
        return Layer(self.source.shape, dtype, self.read, self.nodata)

    def save_labels(self, path: PathLike, *, pyramid: bool = False, note: Note | None = None) -> None:
        write_label_tiff(path, self.layer, self.placement, note, pyramid)

    def confidence_layer(self) -> Layer:
        def confidence(tile: Tile, part: Window, chosen: tuple[slice, slice]) -> np.ndarray:
            return self.found.part_of_tile(tile, part, "confidence", np.uint8)[chosen]

        return Layer(self.source.shape, np.dtype(np.uint8), partial(self.found.read, of_part=confidence), 0)

    def _features(self, simplify: float) -> Iterator[Features]:
        raster = self.source.view.raster
        for tile, pieces, geometries, totals in whole_polygons(self.found, raster, simplify):
            yield make_features(geometries, self._labels_of_pieces(tile)[pieces], totals, raster, self.names)

    def save_geojson(self, path: PathLike, *, simplify: float = 0) -> None:
        write_geojson_features(path, self._features(simplify), self.placement)

    def save_geopackage(self, path: PathLike, *, simplify: float = 0) -> None:
        write_geopackage(path, self._features(simplify), self.placement)

    def save_table(self, path: PathLike, *, min_size: int = 1) -> None:
        """Of classes."""
        names = self.names or {}
        sums = np.zeros((3, len(names) + 1))
        for tile in self.found.grid.tiles():
            [places], [is_leader] = self.found.own(tile, "values"), self.found.whole(tile, "is_leader")
            totals = self.found.totals(tile)[is_leader]
            weights = totals[:, AREA], totals[:, AREA] >= min_size, totals[:, _CONFIDENCE]
            sums += [np.bincount(places[is_leader], each, len(names) + 1) for each in weights]
        areas, objects, confidence = sums[:, 1:]
        write_class_table(
            path, class_table(names, areas.astype(np.int64), objects.astype(np.int64), confidence, self.placement)
        )

    @property
    def _shrink(self) -> int:
        return math.ceil(max(self.source.shape) / _OVERLAY_SIDE)

    def _in_overlay(self, window: Window) -> Window:
        return Window(*(-(-side // self._shrink) for side in window))

    def _draw(self, tile: Tile) -> Record:
        window = tile.window.grown(1, self.source.shape)
        pixels, labels = self.source.view.read(window)[0], self.read(window)
        if self.names is None:
            picture = eight_bit(pixels)
            picture[labels == self.nodata] //= 3
            picture = draw_boundaries(picture, labels, thickens=False)
        else:
            numbered = np.where(labels == self.nodata, 0, np.searchsorted(list(self.names), labels) + 1)
            picture = tinted(pixels, numbered, class_colours(list(self.names)))
        height, width = self._in_overlay(tile.window).shape
        small = Image.fromarray(picture[tile.window.inside(window)]).resize(
            (max(width, 1), max(height, 1)), Image.Resampling.BOX
        )
        return {"picture": packed(np.asarray(small))}

    def overlay(self) -> np.ndarray:
        """As a whole image's, but reduced to a size that any viewer opens."""
        workspace, tiles = self.found.workspace, self.found.grid.tiles()
        workspace.run("overlay", "Drawing", self._draw, tiles)
        picture = np.empty((*self._in_overlay(Window.whole(self.source.shape)).shape, 3), np.uint8)
        for tile in tiles:
            if (place := self._in_overlay(tile.window)).size:
                colours = unpacked(workspace.load("overlay", tile, "picture")[0], np.uint8, 3)
                picture[place.slices] = colours.reshape(*place.shape, 3)
        if self.names is None:  # reduced lines are too faint for a few large segments, so those are drawn again
            has_few = self.count * _LARGE_SEGMENT < picture.shape[0] * picture.shape[1]
            return (
                draw_boundaries(picture, self.read(Window.whole(self.source.shape), self._shrink))
                if has_few
                else picture
            )
        return with_legend(picture, list(self.names.values()), class_colours(list(self.names)))

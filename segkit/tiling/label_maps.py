"""Results that lie in a tiled run's workspace, and last as long as it does. They save what those in memory save."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from PIL.Image import Resampling

from segkit.composites import Origin
from segkit.formats.vector_files import Features
from segkit.io.label_tiffs import Layer
from segkit.io.rasters.raster import Raster
from segkit.io.resampling import eight_bit, resampled
from segkit.io.windows import Window
from segkit.results.class_map import ClassMap, no_class
from segkit.results.class_pictures import class_colours, tinted, with_legend
from segkit.results.label_map import LabelMap
from segkit.results.outlines.features import make_features
from segkit.results.segmentation import Segmentation, draw_boundaries
from segkit.tiling.components import AREA, TileLabels
from segkit.tiling.grid import Tile
from segkit.tiling.polygons import whole_polygons
from segkit.tiling.source import Source, TileRun
from segkit.tiling.stitched import Stitched, label_tiles
from segkit.tiling.workspace import Record, packed, unpacked

_PICTURE_SIDE = 4096  # larger pictures are reduced, so that any viewer opens them
_LARGE_SEGMENT = 2000  # of such a picture's pixels
_CONFIDENCE = 0  # the column of a class's totals
_OBJECT_MARGIN = 192  # smaller objects are split as in the whole image


def confidence_plane(confidence: np.ndarray) -> dict[str, np.ndarray]:
    return {"confidence": np.rint(confidence * 255).astype(np.uint8)}


def read_confidence(found: Stitched, window: Window) -> np.ndarray:
    return found.plane("confidence", np.uint8, window) / np.float32(255)


def tile_classes(indices: np.ndarray, confidence: np.ndarray) -> TileLabels:
    """What a `TiledClassMap` reads of a tile. The classes' `indices` count from 1, and 0 is left out."""
    confidence = confidence * (indices > 0)
    return TileLabels(indices, None, summed=[confidence], planes=confidence_plane(confidence))


def _tile_as_read(labels_in: Callable[[Window], np.ndarray], tile: Tile) -> TileLabels:
    return TileLabels(labels_in(tile.window), None)


def _revised_tile(
    revise: Callable[[Window], tuple[np.ndarray, np.ndarray]], margin: int, shape: tuple[int, int], tile: Tile
) -> TileLabels:
    window = tile.window.grown(margin, shape)
    return tile_classes(*(each[tile.window.inside(window)] for each in revise(window)))


def _objects_of_tile(
    find: Callable[[Window], tuple[np.ndarray, int]], shape: tuple[int, int], tile: Tile
) -> TileLabels:
    window = tile.window.grown(_OBJECT_MARGIN, shape)
    return TileLabels(find(window)[0], window)


class _InTiles(LabelMap):
    """Whatever asks for all of the `labels` at once gets them too, if the image is within the limit for whole ones."""

    is_tiled = True

    def __init__(self, source: Source, found: Stitched, labels_of_components: Callable[[Tile], np.ndarray]) -> None:
        self._source, self._found, self._labels_of_components = source, found, labels_of_components
        composite = source.composite
        self._origin = Origin(composite.raster, composite.variance_kept, composite.is_plain_picture)

    @property
    def shape(self) -> tuple[int, int]:
        return self._source.shape

    @cached_property
    def labels(self) -> np.ndarray:  # type: ignore[override]
        self.measured_raster().check_size()
        return self.read(Window.whole(self.shape))

    def windows(self) -> list[Window]:
        return [tile.window for tile in self._found.grid.tiles()]

    def read(self, window: Window, step: int = 1) -> np.ndarray:
        def labels(tile: Tile, part: Window, chosen: tuple[slice, slice]) -> np.ndarray:
            return self._labels_of_components(tile).take(self._found.part_of_tile(tile, part)[chosen])

        return self._found.read(window, step, labels)

    def _pixels_in(self, window: Window) -> np.ndarray:
        return self._source.composite.read(window)[0]

    def measured_raster(self) -> Raster:
        return self._source.composite.raster

    def _label_again(self, stage: str, title: str, label: Callable[[Tile], TileLabels]) -> Stitched:
        return label_tiles(TileRun(self._source, self._found.grid, self._found.workspace), stage, title, label, 8)

    def numbered_by(self, stage: str, find: Callable[[Window], tuple[np.ndarray, int]]) -> Segmentation:
        found = self._label_again(stage, "Objects", partial(_objects_of_tile, find, self.shape))
        return TiledSegmentation(self._source, found)

    def _features(self, simplify: float) -> Iterator[Features]:
        raster, names = self.measured_raster(), self._class_names([])
        for tile, components, geometries, totals in whole_polygons(self._found, raster, simplify):
            yield make_features(geometries, self._labels_of_components(tile)[components], totals, raster, names)

    @property
    def _picture_step(self) -> int:
        return math.ceil(max(self.shape) / _PICTURE_SIDE)

    def _in_picture(self, window: Window) -> Window:
        return Window(*(-(-side // self._picture_step) for side in window))

    def _draw_tile(self, draw: Callable[..., np.ndarray], more: LabelMap | None, tile: Tile) -> Record:
        window = tile.window.grown(1, self.shape)
        labels = (each.read(window) for each in (self, more) if each is not None)
        picture = draw(self._pixels_in(window), *labels)[tile.window.inside(window)]
        height, width = self._in_picture(tile.window).shape
        small = resampled(picture, (max(height, 1), max(width, 1)), Resampling.BOX)
        return {"picture": packed(small)}

    def reduced_picture(self, stage: str, draw: Callable[..., np.ndarray], more: LabelMap | None = None) -> np.ndarray:
        """`draw` makes a tile's picture at full size, from its pixels, its labels and any `more`."""
        workspace, tiles = self._found.workspace, self._found.grid.tiles()
        workspace.run(stage, "Drawing", partial(self._draw_tile, draw, more), tiles)
        picture = np.empty((*self._in_picture(Window.whole(self.shape)).shape, 3), np.uint8)
        for tile in tiles:
            if (part := self._in_picture(tile.window)).size:
                colours = unpacked(workspace.load(stage, tile, "picture")[0], np.uint8, 3)
                picture[part.slices] = colours.reshape(*part.shape, 3)
        return picture


class TiledSegmentation(_InTiles, Segmentation):
    """Each stitched object is a segment. With a `count`, the tiles' own labels agree already, and are kept."""

    def __init__(self, source: Source, found: Stitched, *, start_label: int = 1, count: int | None = None) -> None:
        super().__init__(source, found, self._numbers if count is None else self._values)
        self.n_segments, self._start_label = found.n_objects if count is None else count, start_label

    def _numbers(self, tile: Tile) -> np.ndarray:
        return self._found.numbers(tile) + (self._start_label - 1)

    def _values(self, tile: Tile) -> np.ndarray:
        return self._found.own(tile, "values")[0]

    def redrawn(self, stage: str, title: str, labels_in: Callable[[Window], np.ndarray]) -> Segmentation:
        found = self._label_again(stage, title, partial(_tile_as_read, labels_in))
        return TiledSegmentation(self._source, found, count=self.n_segments)

    def _draw(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        picture = eight_bit(pixels)
        picture[labels < self._start_label] //= 3
        return draw_boundaries(picture, labels, thickens=False)

    def overlay(self) -> np.ndarray:
        picture = self.reduced_picture("overlay", self._draw)
        # Reduced lines are too faint for a few large segments, so those are drawn again.
        if self.n_segments * _LARGE_SEGMENT < picture.shape[0] * picture.shape[1]:
            draw_boundaries(picture, self.read(Window.whole(self.shape), self._picture_step))
        return picture


class TiledClassMap(_InTiles, ClassMap):
    """A tile's own labels are the classes' indices, from 1."""

    def __init__(self, source: Source, found: Stitched, names: dict[int, str]) -> None:
        super().__init__(source, found, self._values)
        self.names = self._names = names

    def _values(self, tile: Tile) -> np.ndarray:
        return np.array([self.nodata, *self.names])[self._found.own(tile, "values")[0]]

    @property
    def valid(self) -> np.ndarray:
        return self.labels != self.nodata

    @cached_property
    def n_labels(self) -> int:
        present = (self._values(tile)[1:].tolist() for tile in self._found.grid.tiles())
        return len(set().union(*present))

    @property
    def nodata(self) -> int:
        return no_class(self.names)

    def _confidence_layer(self) -> Layer:
        return Layer(self.shape, np.dtype(np.uint8), partial(self._found.plane, "confidence", np.uint8), 0)

    def confidence_in(self, window: Window) -> np.ndarray:
        return read_confidence(self._found, window)

    def revised(
        self, stage: str, title: str, revise: Callable[[Window], tuple[np.ndarray, np.ndarray]], margin: int = 0
    ) -> "TiledClassMap":
        found = self._label_again(stage, title, partial(_revised_tile, revise, margin, self.shape))
        result = TiledClassMap(self._source, found, self.names)
        result.is_unfamiliar, result.found = self.is_unfamiliar, self.found
        return result

    def _class_sums(self, min_size: int) -> Any:
        sums = np.zeros((3, len(self.names) + 1))
        for tile in self._found.grid.tiles():
            [indices], [is_leader] = self._found.own(tile, "values"), self._found.whole(tile, "is_leader")
            totals = self._found.totals(tile)[is_leader]
            weights = totals[:, AREA], totals[:, AREA] >= min_size, totals[:, _CONFIDENCE]
            sums += [np.bincount(indices[is_leader], each, len(self.names) + 1) for each in weights]
        areas, objects, confidence = sums[:, 1:]
        return areas.astype(np.int64), objects.astype(np.int64), confidence

    def _draw(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return tinted(pixels, self._numbered(labels), class_colours(list(self.names)))

    def overlay(self, *, legend: bool = True) -> np.ndarray:
        picture = self.reduced_picture("overlay", self._draw)
        return with_legend(picture, list(self.names.values()), class_colours(list(self.names))) if legend else picture


def _classes_of_objects(objects: Stitched, tile: Tile) -> TileLabels:
    return tile_classes(objects.plane("classes", np.int32, tile.window), read_confidence(objects, tile.window))


def class_map_of_objects(run: TileRun, objects: Stitched, names: dict[int, str]) -> TiledClassMap:
    """Of objects whose tiles kept the planes of their `classes` and their confidence."""
    classes = label_tiles(run, "classes", "Classes", partial(_classes_of_objects, objects), 8)
    result = TiledClassMap(run.source, classes, names)
    result.found = TiledSegmentation(run.source, objects)
    return result

"""A cut of the hierarchy, for a raster too large to hold. It is made on an overview, and enlarged."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

from segkit._support.progress import track
from segkit.io.windows import Window
from segkit.segmentation.api import segment
from segkit.tiled.grid import Grid, Tile
from segkit.tiled.method import DistanceMethod
from segkit.tiled.pieces import tile_record
from segkit.tiled.result import TiledResult
from segkit.tiled.source import Source
from segkit.tiled.stitched import label_tiles
from segkit.tiled.workspace import Record, Workspace


def _places(window: Window, shape: tuple[int, ...], small_shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The overview's row for each of the window's, and likewise its columns."""
    spans = zip(window.slices, small_shape, shape, strict=True)
    return tuple((2 * np.arange(span.start, span.stop) + 1) * few // (2 * many) for span, few, many in spans)


def _small_mask(source: Source, grid: Grid, shape: tuple[int, int]) -> np.ndarray | None:
    if source.mask is None:
        return None
    small = np.zeros(shape, bool)
    for tile in track("Reading the mask", grid.tiles()):
        rows, columns = _places(tile.window, grid.shape, shape)
        down, across = np.nonzero(source.mask.read(tile.window).labels)
        small[rows[down], columns[across]] = True
    return small


def _enlarge(source: Source, small: np.ndarray, tile: Tile) -> Record:
    labels = small[np.ix_(*_places(tile.window, source.shape, small.shape))] * source.read(tile.window)[1]
    return tile_record(labels, None, tile.window, source.shape[1])


@dataclass(frozen=True)
class FromOverview(DistanceMethod):
    options: dict[str, Any]  # for `segment`

    def settings(self) -> Any:
        model = self.options["merge_model"]
        return [self.metric.fingerprint(), {**self.options, "merge_model": [model.fingerprint(), model.level]}]

    def suits(self, shape: tuple[int, int]) -> bool:
        return False  # in memory, borders are fitted to the full-size pixels

    def run(self, source: Source, grid: Grid, workspace: Workspace) -> TiledResult:
        raster = source.view.raster
        overview, options = raster.overview(), dict(self.options)
        if options.get("min_size"):
            options["min_size"] = round(options["min_size"] * overview.window.size / raster.window.size)
        cut = segment(overview, self.metric, mask=_small_mask(source, grid, overview.shape), **options)
        small = cut.labels
        if cut.n_segments and not cut.valid.all():  # a valid pixel may lie under a hidden one of the overview
            small = small[
                tuple(ndimage.distance_transform_edt(small == 0, return_distances=False, return_indices=True))
            ]
        found = label_tiles(workspace, "segments", "Tiles", grid, partial(_enlarge, source, small))
        return TiledResult(source, found, cut.n_segments, keeps_values=True)

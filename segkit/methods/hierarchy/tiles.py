"""A cut of the hierarchy, for a raster too large to hold. It is made on an overview, and enlarged."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from segkit._support.progress import track
from segkit.methods.classes.regions import without_hidden_colours
from segkit.methods.method import DistanceMethod
from segkit.methods.segment import segment
from segkit.tiling.components import tile_record
from segkit.tiling.grid import Grid, Tile
from segkit.tiling.label_maps import TiledResult
from segkit.tiling.source import Source
from segkit.tiling.stitched import label_tiles
from segkit.tiling.workspace import Record, Workspace


def _small_mask(source: Source, grid: Grid, shape: tuple[int, int]) -> np.ndarray | None:
    if source.mask is None:
        return None
    small = np.zeros(shape, bool)
    for tile in track("Reading the mask", grid.tiles()):
        rows, columns = tile.window.nearest_in(grid.shape, shape)
        down, across = np.nonzero(source.mask.read(tile.window).labels)
        small[rows[down], columns[across]] = True
    return small


def _enlarge(source: Source, small: np.ndarray, tile: Tile) -> Record:
    labels = small[np.ix_(*tile.window.nearest_in(source.shape, small.shape))] * source.read(tile.window)[1]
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
        # A valid pixel may lie under a hidden one of the overview, so those take their nearest label.
        small = without_hidden_colours(cut.labels, cut.valid) if cut.n_segments else cut.labels
        found = label_tiles(workspace, "segments", "Tiles", grid, partial(_enlarge, source, small))
        return TiledResult(source, found, cut.n_segments, keeps_values=True)

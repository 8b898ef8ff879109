"""Labels that were found on a raster's overview, enlarged to its full size."""

from functools import partial

import numpy as np

from segkit._support.progress import track
from segkit.tiling.components import TileLabels
from segkit.tiling.grid import Tile
from segkit.tiling.label_maps import TiledSegmentation
from segkit.tiling.source import Source, TileRun
from segkit.tiling.stitched import label_tiles


def small_mask(run: TileRun, shape: tuple[int, int]) -> np.ndarray | None:
    if run.source.mask is None:
        return None
    small = np.zeros(shape, bool)
    for tile in track("Reading the mask", run.grid.tiles()):
        rows, columns = tile.window.nearest_in(run.grid.shape, shape)
        down, across = np.nonzero(run.source.mask.read(tile.window).labels)
        small[rows[down], columns[across]] = True
    return small


def _enlarge(source: Source, small: np.ndarray, tile: Tile) -> TileLabels:
    labels = small[np.ix_(*tile.window.nearest_in(source.shape, small.shape))] * source.read(tile.window)[1]
    return TileLabels(labels, None)


def enlarged_in_tiles(run: TileRun, small: np.ndarray, count: int) -> TiledSegmentation:
    found = label_tiles(run, "segments", "Tiles", partial(_enlarge, run.source, small))
    return TiledSegmentation(run.source, found, count=count)

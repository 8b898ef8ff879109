"""Classifying in tiles. Each is analysed at the size, and against the brightness, of the whole image."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from segkit import defaults
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.methods.classes.api import label_cutout, view_for
from segkit.methods.classes.classifier import Classifier
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.features import log_brightness
from segkit.methods.classes.regions import CELL, without_hidden_colours
from segkit.methods.method import Method
from segkit.tiling.components import in_strips, tile_record
from segkit.tiling.grid import Grid, Tile
from segkit.tiling.label_maps import TiledResult
from segkit.tiling.source import Source
from segkit.tiling.stitched import label_tiles
from segkit.tiling.workspace import Record, Workspace
from segkit.views import View

_MARGIN = 4 * CELL  # in the smaller copy's pixels
_RESAMPLING_MARGIN = 4


def _in_copy(whole: Cutout, tile: Window) -> Window:
    """The tiles' windows in the copy fill it too, without overlap."""
    return Window(
        *(side * few // many for side, few, many in zip(tile, 2 * whole.small_shape, 2 * whole.shape, strict=True))
    )


def _sum_brightness(source: Source, whole: Cutout, tile: Tile) -> Record:
    own = _in_copy(whole, tile.window)
    cutout = whole._replace(small=own.grown(_RESAMPLING_MARGIN, whole.small_shape))
    pixels, valid = source.read(cutout.window)
    pixels, valid = cutout.shrunk(without_hidden_colours(pixels, valid) if valid.any() else pixels, valid)
    values = log_brightness(pixels[own.inside(cutout.small)])[valid[own.inside(cutout.small)]]
    return {"sum": values.sum(dtype=float), "count": len(values)}


@dataclass(frozen=True)
class Classes(Method):
    default_tile = defaults.CLASSIFY_TILE
    model: Classifier

    def settings(self) -> Any:
        return self.model.fingerprint()

    def as_trained(self, raster: Raster) -> Raster:
        return raster.as_trained(self.model.info.get("reading"))

    def view(self, raster: Raster) -> View:
        return view_for(self.model, raster)

    def _label(self, source: Source, whole: Cutout, tile: Tile) -> Record:
        small = _in_copy(whole, tile.window).grown(_MARGIN, whole.small_shape)
        # Large regions are cut along a grid, which must lie as in the whole image.
        cutout = whole._replace(small=small._replace(top=small.top // CELL * CELL, left=small.left // CELL * CELL))
        pixels, valid = source.read(cutout.window)
        places, confidence = label_cutout(self.model, pixels, valid, cutout)
        own = tile.window.inside(cutout.window)
        shares = confidence[own] * valid[own]
        labels = np.where(valid[own], places[own] + 1, 0)
        record = tile_record(labels, None, tile.window, source.shape[1], connectivity=8, summed=[shares])
        return {**record, **in_strips("confidence", np.rint(shares * 255).astype(np.uint8))}

    def run(self, source: Source, grid: Grid, workspace: Workspace) -> TiledResult:
        whole, tiles = self.model.parts.settings.whole_cutout(source.shape), grid.tiles()
        if whole.brightness is None:
            workspace.run("brightness", "Measuring brightness", partial(_sum_brightness, source, whole), tiles)
            total, count = np.sum([workspace.load("brightness", tile, "sum", "count") for tile in tiles], axis=0)
            whole = whole._replace(brightness=float(total / max(count, 1)))
        found = label_tiles(workspace, "classes", "Tiles", grid, partial(self._label, source, whole))
        present = np.unique(np.concatenate([np.unique(found.own(tile, "values")[0][1:]) for tile in tiles]))
        return TiledResult(source, found, len(present), names=self.model.names)

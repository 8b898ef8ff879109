"""What a method is given in a tiled run."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from segkit.composites import Composite
from segkit.formats.aligning import LabelSource
from segkit.io.windows import Window
from segkit.tiling.grid import Grid, Tile
from segkit.tiling.workspace import Record, Workspace


class Source(NamedTuple):
    composite: Composite
    mask: LabelSource | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.composite.raster.shape

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The (H, W, 3) pixels, and which of them are to be labelled."""
        pixels, valid = self.composite.read(window)
        return pixels, valid if self.mask is None else valid & (self.mask.read(window).labels != 0)


class TileRun(NamedTuple):
    source: Source
    grid: Grid
    workspace: Workspace

    def survey(self, stage: str, title: str, work: Callable[[Tile], Record], name: str) -> list[np.ndarray]:
        """Go over all the tiles for something that labelling needs to know of the whole: their records' `name`."""
        self.workspace.run(stage, title, work, self.grid.tiles())
        return [self.workspace.load(stage, tile, name)[0] for tile in self.grid.tiles()]

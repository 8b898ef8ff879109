"""A raster's labels after stitching, read back by window."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from segkit.io.windows import Window
from segkit.tiling.components import STRIP, TileLabels, tile_record
from segkit.tiling.grid import Grid, Tile
from segkit.tiling.source import TileRun
from segkit.tiling.stitching import stitch
from segkit.tiling.workspace import Record, Workspace, unpacked


class Stitched(NamedTuple):
    workspace: Workspace
    stage: str
    grid: Grid
    n_objects: int

    def own(self, tile: Tile, *names: str) -> list[np.ndarray]:
        """From the record that `tile_record` made."""
        return self.workspace.load(self.stage, tile, *names)

    def whole(self, tile: Tile, *names: str) -> list[np.ndarray]:
        """From the record that `stitch` made."""
        return self.workspace.load(f"{self.stage}-whole", tile, *names)

    def numbers(self, tile: Tile) -> np.ndarray:
        """For each of the tile's components, from 0: its object's number."""
        return self.whole(tile, "numbers")[0]

    def totals(self, tile: Tile) -> np.ndarray:
        """Likewise, its object's totals."""
        [totals], (joined, joined_totals) = self.own(tile, "totals"), self.whole(tile, "joined", "joined_totals")
        totals[joined] = joined_totals
        return totals

    def part_of_tile(self, tile: Tile, part: Window, name: str = "components", dtype: type = np.int32) -> np.ndarray:
        rows, columns = part.inside(tile.window)
        strips = range(rows.start // STRIP, -(-rows.stop // STRIP))
        codes = self.own(tile, *(f"{name}_{strip}" for strip in strips))
        values = np.vstack([unpacked(code, dtype, tile.window.shape[1])[:, columns] for code in codes])
        return values[rows.start - strips.start * STRIP :][: part.shape[0]]

    def plane(self, name: str, dtype: type, window: Window, step: int = 1) -> np.ndarray:
        """One of the `planes` that the tiles kept."""
        return self.read(window, step, lambda tile, part, chosen: self.part_of_tile(tile, part, name, dtype)[chosen])

    def read(
        self, window: Window, step: int, of_part: Callable[[Tile, Window, tuple[slice, slice]], np.ndarray]
    ) -> np.ndarray:
        """Every `step`-th row and column of a window. `of_part` gives the chosen pixels of a part of one tile."""
        rows: dict[int, list[np.ndarray]] = {}
        for tile in self.grid.overlapping(window):
            part = tile.window.overlap(window)
            chosen = np.s_[(window.top - part.top) % step :: step, (window.left - part.left) % step :: step]
            rows.setdefault(tile.row, []).append(of_part(tile, part, chosen))
        return np.block(list(rows.values()))


def _record(label: Callable[[Tile], TileLabels], width: int, connectivity: int, min_size: int, tile: Tile) -> Record:
    return tile_record(label(tile), tile.window, width, connectivity, min_size)


def label_tiles(
    run: TileRun, stage: str, title: str, label: Callable[[Tile], TileLabels], connectivity: int = 4, min_size: int = 0
) -> Stitched:
    """Label every tile, on whichever workers there are, and join what crosses their sides. All methods go by this."""
    _, grid, workspace = run
    workspace.run(stage, title, partial(_record, label, grid.shape[1], connectivity, min_size), grid.tiles())
    return Stitched(workspace, stage, grid, stitch(workspace, stage, grid, min_size))

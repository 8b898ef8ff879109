"""Superpixels in tiles.

Each tile first takes a *territory*: its own square, with the straight sides replaced by the borders of trial
superpixels. Tiles take turns, so that those of one turn never touch, and each leaves alone what earlier ones took.
The wanted count is then shared out by area, and each territory is divided on its own.
"""

import math
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from segkit.errors import ImageError
from segkit.io.windows import Window
from segkit.segmentation.components import split_into_components
from segkit.segmentation.superpixels.api import divide, terms_for, warn_of_broken_promises
from segkit.segmentation.superpixels.settings import Settings, Terms
from segkit.tiled.grid import Grid, Tile, aligned
from segkit.tiled.method import DistanceMethod
from segkit.tiled.pieces import tile_record
from segkit.tiled.result import TiledResult
from segkit.tiled.source import Source
from segkit.tiled.stitched import label_tiles
from segkit.tiled.workspace import Record, Workspace, packed, unpacked

_MARGIN_SIDES = 3  # a margin is this many superpixels wide
_LARGEST_MEAN_AREA = 170**2
_TURNS = 4


def _turn(tile: Tile) -> int:
    return tile.row % 2 * 2 + tile.column % 2


def _count_valid(source: Source, tile: Tile) -> Record:
    return {"pixels": np.count_nonzero(source.read(tile.window)[1])}


def share_out(total: int, areas: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to the areas, which add up to `total` unless the `least` ones are more."""
    ideal = areas * (total / max(areas.sum(), 1))
    shares = np.maximum(ideal.astype(np.int64), least)
    while missing := total - int(shares.sum()):
        can_change = np.flatnonzero(shares < areas if missing > 0 else shares > least)
        if not len(can_change):
            break
        farthest_first = can_change[np.argsort((shares - ideal)[can_change] * np.sign(missing), kind="stable")]
        shares[farthest_first[: abs(missing)]] += np.sign(missing)
    return shares


@dataclass(frozen=True)
class _Plan:
    source: Source
    grid: Grid
    workspace: Workspace
    terms: Terms
    margin: int

    def _reach(self, tile: Tile) -> Window:
        return tile.window.grown(self.margin, self.grid.shape)

    def _stored(self, stage: str, dtype: type, tile: Tile, window: Window) -> tuple[np.ndarray, tuple[slice, slice]]:
        """What a tile's record holds of a window, and where in the window that lies."""
        reach = self._reach(tile)
        values = unpacked(self.workspace.load(stage, tile, stage)[0], dtype, reach.shape[1])
        return values[reach.overlap(window).inside(reach)], reach.overlap(window).inside(window)

    def claim(self, tile: Tile) -> Record:
        window = self._reach(tile)
        pixels, free = self.source.read(window)
        for other in self.grid.around(tile):
            if _turn(other) < _turn(tile):
                taken, where = self._stored("territory", bool, other, window)
                free[where] &= ~taken
        territory, square = np.zeros(window.shape, bool), tile.window.inside(window)
        territory[square] = free[square]
        if (free & ~territory).any():
            ring = free.copy()
            ring[square][self.margin : -self.margin, self.margin : -self.margin] = False
            wanted = max(1, round(np.count_nonzero(ring) / self.terms.mean_area))
            trial, areas = divide(pixels, ring, self.source.view.metric, wanted, self.terms)
            reaches_in = np.bincount(trial[square].ravel(), minlength=len(areas) + 1) > 0
            territory |= reaches_in[trial] & ring
        parts = split_into_components(territory, territory)[1]
        return {"territory": packed(territory), "area": np.count_nonzero(territory), "parts": parts}

    def fill(self, shares: np.ndarray, tile: Tile) -> Record:
        window = self._reach(tile)
        territory = self._stored("territory", bool, tile, window)[0].copy()
        labels, areas = divide(
            self.source.read(window)[0], territory, self.source.view.metric, int(shares[tile.number]), self.terms
        )
        return {"divided": packed(labels), "count": len(areas), "largest": areas.max(initial=0)}

    def gather(self, tile: Tile) -> Record:
        window = tile.window.grown(1, self.grid.shape)
        labels, used = np.zeros(window.shape, np.int32), 0
        for other in self.grid.around(tile):
            own, where = self._stored("divided", np.int32, other, window)
            np.add(own, used, out=labels[where], where=own > 0)
            used += int(self.workspace.load("divided", other, "count")[0])
        return tile_record(labels, window, tile.window, self.grid.shape[1])


@dataclass(frozen=True)
class Superpixels(DistanceMethod):
    options: Settings

    def settings(self) -> Any:
        return [self.metric.fingerprint(), asdict(self.options)]

    def suits(self, shape: tuple[int, int]) -> bool:
        return math.prod(shape) <= _LARGEST_MEAN_AREA * self.options.n_segments

    def run(self, source: Source, grid: Grid, workspace: Workspace) -> TiledResult:
        workspace.run("valid", "Counting pixels", partial(_count_valid, source), grid.tiles())
        n_pixels = sum(int(workspace.load("valid", tile, "pixels")[0]) for tile in grid.tiles())
        terms = terms_for(n_pixels, self.options, source.view.metric)
        if terms.mean_area > _LARGEST_MEAN_AREA:
            raise ImageError(
                f"superpixels of {terms.mean_area:,.0f} pixels are too large for tiles: ask for at least "
                f"{math.ceil(n_pixels / _LARGEST_MEAN_AREA):,}, or use a smaller pyramid level"
            )
        margin = aligned(max(_MARGIN_SIDES * terms.mean_area**0.5, 1))
        grid = grid._replace(side=max(grid.side, 2 * margin))
        plan, tiles = _Plan(source, grid, workspace, terms, margin), grid.tiles()
        for turn in range(_TURNS):
            in_turn = [tile for tile in tiles if _turn(tile) == turn]
            workspace.run("territory", f"Seams, turn {turn + 1} of {_TURNS}", plan.claim, in_turn)
        areas, parts = np.transpose([workspace.load("territory", tile, "area", "parts") for tile in tiles])
        shares = share_out(min(self.options.n_segments, n_pixels), areas, parts)
        workspace.run("divided", "Tiles", partial(plan.fill, shares), tiles)
        found = label_tiles(workspace, "segments", "Gathering", grid, plan.gather)
        largest = max(int(workspace.load("divided", tile, "largest")[0]) for tile in tiles)
        warn_of_broken_promises(found.n_objects, largest, self.options, terms)
        return TiledResult(source, found, found.n_objects, start_label=self.options.start_label)

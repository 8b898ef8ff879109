"""Superpixels in tiles.

Each tile first takes a *territory*: its own square, with the straight sides replaced by the borders of trial
superpixels, each of which goes to the tile that holds its centre. Tiles take turns, so that those of one turn never
touch. What a tile leaves of its square, it *passes* to a later one. The wanted count is then shared out, and
each territory is divided on its own.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from segkit.errors import ImageError
from segkit.io.windows import Window
from segkit.methods.superpixels.api import divide, merging_history, terms_for, warn_of_broken_promises
from segkit.methods.superpixels.settings import Settings, Terms
from segkit.regions.components import split_into_components
from segkit.results.region_table import Block, position_and_colour
from segkit.tiling.components import TileLabels
from segkit.tiling.grid import Grid, Tile, aligned
from segkit.tiling.label_maps import TiledSegmentation
from segkit.tiling.source import Source, TileRun
from segkit.tiling.stitched import label_tiles
from segkit.tiling.workspace import Record, Workspace, packed, unpacked

_TRIAL_SIZE = 3  # in mean areas; trials as small as the final ones would crowd borders along the tile lines
_MARGIN_SIDES = 4  # a margin is this many final superpixels wide
LARGEST_MEAN_AREA = 160**2
_TURNS = 4
_COST_STEPS = 500
_NOBODY = -1


def _turn(tile: Tile) -> int:
    return tile.row % 2 * 2 + tile.column % 2


def _count_valid(source: Source, tile: Tile) -> Record:
    return {"pixels": np.count_nonzero(source.read(tile.window)[1])}


def counts_at_equal_cost(total: int, histories: list[np.ndarray]) -> np.ndarray:
    """How many superpixels each territory has when merges have become equally dear in all, and `total` are left.

    That gives busy areas more than flat ones, as in a whole image. The counts need not be whole numbers.
    """
    costs = np.unique(np.concatenate([history[:, 0] for history in histories]))
    costs = costs[:: len(costs) // _COST_STEPS + 1]
    counts = np.array([np.interp(costs, *history.T) for history in histories])
    step = np.interp(-total, -counts.sum(axis=0), np.arange(len(costs)))
    return np.array([np.interp(step, np.arange(len(costs)), own) for own in counts])


def share_out(total: int, weights: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to the weights, which add up to `total` if their limits allow it."""
    ideal = weights * (total / (weights.sum() or 1))
    shares = ideal.astype(np.int64).clip(least, most)
    while missing := total - int(shares.sum()):
        can_change = np.flatnonzero(shares < most if missing > 0 else shares > least)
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

    def _inherit(self, tile: Tile, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels in the tile's reach that no earlier one took, and those of them that it must take or pass on."""
        window = self._reach(tile)
        free, owed = valid.copy(), np.zeros(window.shape, bool)
        owed[tile.window.inside(window)] = True
        for other in self.grid.around(tile):
            if _turn(other) < _turn(tile):
                owners, where = self._stored("owners", np.int32, other, window)
                free[where] &= owners != other.number
                owed[where] |= owners == tile.number
        return free, owed & free

    def _trial_owners(self, tile: Tile, pixels: np.ndarray, ring: np.ndarray, owed: np.ndarray) -> np.ndarray:
        """For each pixel, the tile that is to have its trial superpixel, or `_NOBODY`."""
        window = self._reach(tile)
        terms = self.terms._replace(
            mean_area=_TRIAL_SIZE * self.terms.mean_area, max_area=_TRIAL_SIZE * self.terms.max_area
        )
        wanted = max(1, round(np.count_nonzero(ring) / terms.mean_area))
        trial, areas = divide(pixels, ring, self.source.composite.metric, wanted, terms)
        table = position_and_colour([Block(trial, pixels)], len(areas))
        rows, columns = (
            (table[name] + start) // self.grid.side for name, start in (("row", window.top), ("column", window.left))
        )
        homes = rows * self.grid.n_columns + columns
        has_owed = np.bincount(trial[owed], minlength=len(areas) + 1)[1:] > 0
        owners = np.where(has_owed | (homes == tile.number), tile.number, _NOBODY)
        for other in self.grid.around(tile):
            if _turn(other) > _turn(tile):
                top, left, bottom, right = self._reach(other).moved(-window.top, -window.left)
                in_reach = (
                    (table["top"] >= top)
                    & (table["left"] >= left)
                    & (table["bottom"] <= bottom)
                    & (table["right"] <= right)
                )
                owners[has_owed & in_reach & (homes == other.number)] = other.number
        return np.append(_NOBODY, owners)[trial]

    def claim(self, tile: Tile) -> Record:
        window = self._reach(tile)
        pixels, valid = self.source.read(window)
        free, owed = self._inherit(tile, valid)
        owners = np.where(owed, tile.number, _NOBODY).astype(np.int32)
        if (free & ~owed).any():
            ring = free.copy()
            ring[tile.window.inside(window)][self.margin : -self.margin, self.margin : -self.margin] = False
            owners[ring] = self._trial_owners(tile, pixels, ring, owed)[ring]
        territory = owners == tile.number
        parts = split_into_components(territory, territory)[1]
        history = merging_history(pixels, territory, self.source.composite.metric, self.terms)
        return {"owners": packed(owners), "area": np.count_nonzero(territory), "parts": parts, "history": history}

    def fill(self, shares: np.ndarray, tile: Tile) -> Record:
        window = self._reach(tile)
        territory = self._stored("owners", np.int32, tile, window)[0] == tile.number
        labels, areas = divide(
            self.source.read(window)[0], territory, self.source.composite.metric, int(shares[tile.number]), self.terms
        )
        return {"divided": packed(labels), "count": len(areas), "largest": areas.max(initial=0)}

    def gather(self, tile: Tile) -> TileLabels:
        window = tile.window.grown(1, self.grid.shape)
        labels, used = np.zeros(window.shape, np.int32), 0
        for other in self.grid.around(tile):
            own, where = self._stored("divided", np.int32, other, window)
            np.add(own, used, out=labels[where], where=own > 0)
            used += int(self.workspace.load("divided", other, "count")[0])
        return TileLabels(labels, window)


def superpixels_in_tiles(run: TileRun, settings: Settings) -> TiledSegmentation:
    source, grid, workspace = run
    n_pixels = int(sum(run.survey("valid", "Counting pixels", partial(_count_valid, source), "pixels")))
    terms = terms_for(n_pixels, settings, source.composite.metric)
    if terms.mean_area > LARGEST_MEAN_AREA:
        raise ImageError(
            f"superpixels of {terms.mean_area:,.0f} pixels are too large for tiles: ask for at least "
            f"{math.ceil(n_pixels / LARGEST_MEAN_AREA):,}, or use a smaller pyramid level"
        )
    margin = aligned(max(_MARGIN_SIDES * terms.mean_area**0.5, 1))
    grid = grid._replace(side=max(grid.side, 2 * margin))
    plan, tiles = _Plan(source, grid, workspace, terms, margin), grid.tiles()
    for turn in range(_TURNS):
        in_turn = [tile for tile in tiles if _turn(tile) == turn]
        workspace.run("owners", f"Seams, turn {turn + 1} of {_TURNS}", plan.claim, in_turn)
    areas, parts = np.transpose([workspace.load("owners", tile, "area", "parts") for tile in tiles])
    total = min(settings.n_segments, n_pixels)
    weights = counts_at_equal_cost(total, [workspace.load("owners", tile, "history")[0] for tile in tiles])
    shares = share_out(total, weights, parts, areas)
    workspace.run("divided", "Tiles", partial(plan.fill, shares), tiles)
    found = label_tiles(run._replace(grid=grid), "segments", "Gathering", plan.gather)
    largest = max(int(workspace.load("divided", tile, "largest")[0]) for tile in tiles)
    warn_of_broken_promises(found.n_objects, largest, settings, terms)
    return TiledSegmentation(source, found, start_label=settings.start_label)

"""A sample of an image's pixels, which is the same from its tiles as from the whole."""

from functools import partial
from typing import NamedTuple

import numpy as np

from segkit import defaults
from segkit._support.jobs import map_jobs
from segkit.io.arrays import on_colour_scale
from segkit.io.windows import Window
from segkit.tiling.grid import Grid, Tile
from segkit.tiling.source import Source, TileRun
from segkit.tiling.workspace import Record

_PIXELS = 50_000


def _draw(pixels: np.ndarray, valid: np.ndarray, window: Window, shape: tuple[int, ...]) -> np.ndarray:
    """(n, 5): the row, the column and the colour of each valid pixel of the lattice that lies in this window."""
    step = int(np.ceil((shape[0] * shape[1] / _PIXELS) ** 0.5))
    down, across = -window.top % step, -window.left % step
    pixels, valid = pixels[down::step, across::step], valid[down::step, across::step]
    places = np.argwhere(valid) * step + (window.top + down, window.left + across)
    return np.hstack([places, on_colour_scale(pixels[valid])])


def _draw_tile(source: Source, tile: Tile) -> Record:
    return {"drawn": _draw(*source.read(tile.window), tile.window, source.shape)}


class Lattice(NamedTuple):
    """Valid pixels that lie evenly over an image, in reading order."""

    places: np.ndarray  # (n, 2) rows and columns
    colours: np.ndarray  # (n, 3) on the 0-255 scale

    @classmethod
    def _of_drawn(cls, drawn: np.ndarray) -> "Lattice":
        return cls(drawn[:, :2].astype(np.int64), drawn[:, 2:].astype(np.float32))

    @classmethod
    def of(cls, pixels: np.ndarray, valid: np.ndarray) -> "Lattice":
        return cls._of_drawn(_draw(pixels, valid, Window.whole(valid.shape), valid.shape))

    @classmethod
    def _of_parts(cls, parts: list[np.ndarray]) -> "Lattice":
        drawn = np.vstack(parts)
        return cls._of_drawn(drawn[np.lexsort((drawn[:, 1], drawn[:, 0]))])

    @classmethod
    def in_tiles(cls, run: TileRun) -> "Lattice":
        return cls._of_parts(run.survey("lattice", "Sampling", partial(_draw_tile, run.source), "drawn"))

    @classmethod
    def by_window(cls, source: Source) -> "Lattice":
        """Likewise, where there is no tiled run to keep the work."""
        records = map_jobs("Sampling", partial(_draw_tile, source), Grid(source.shape, defaults.TILE).tiles())
        return cls._of_parts([record["drawn"] for record in records])

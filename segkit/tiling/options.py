"""How a tiled run's work is divided, and where it runs."""

from typing import NamedTuple

from segkit import defaults
from segkit._support import checks
from segkit.tiling.grid import aligned

_SMALLEST, _LARGEST = 64, 16_384


class Tiling(NamedTuple):
    tile: int | None = None  # None is the method's default
    workers: int | None = None
    scheduler: str | None = None
    max_pixels: int = defaults.MAX_TILED_PIXELS


def checked_side(tile: int) -> int:
    return aligned(checks.whole_number("tile", tile, _SMALLEST, _LARGEST))

"""Images that are too large for a page, which shows one square of them at a time."""

from functools import lru_cache, partial

from segkit import defaults
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.methods.counting.method import Count
from segkit.methods.counting.windows import counter_of_windows
from segkit.results.objects import Objects
from segkit.tiling.grid import Grid

SIDE = 640  # a classifier would shrink a much larger square, and a person tires of correcting one
_FROM_PIXELS = 4_000_000


def is_slide(raster: Raster) -> bool:
    """Scenes count as slides too. Photographs are not stored in tiles, and are shown whole unless they are huge."""
    return raster.window.size > (_FROM_PIXELS if raster.reader.is_tiled else defaults.TILED_FROM_PIXELS)


def square_at(row: int, column: int, shape: tuple[int, int]) -> Window:
    """Squares lie on a grid, so that no pixel is in two."""
    [tile] = Grid(shape, SIDE).overlapping(Window(row, column, row + 1, column + 1))
    return tile.window


class PlaceCounter:
    """Counts as the batch will. On its own, a square of blank glass would be stretched until its dust were nuclei."""

    def __init__(self, method: Count) -> None:
        self._method = method
        self._of_slide = lru_cache(3)(partial(counter_of_windows, method))

    def __call__(self, whole: Raster, square: Window | None) -> Objects:
        return self._of_slide(whole)(square) if square else self._method.run(whole)

"""A raster's division into square tiles."""

from typing import NamedTuple

from segkit.io.windows import Window

# Tiles and margins are multiples of this, so that a filter on a lattice samples the same pixels as in a whole image.
ALIGNMENT = 16


class Tile(NamedTuple):
    number: int  # in reading order
    row: int
    column: int
    window: Window


class Grid(NamedTuple):
    shape: tuple[int, int]
    side: int

    @property
    def n_columns(self) -> int:
        return -(-self.shape[1] // self.side)

    def tiles(self) -> list[Tile]:
        return self.overlapping(Window.whole(self.shape))

    def overlapping(self, window: Window) -> list[Tile]:
        rows, columns = (range(span.start // self.side, -(-span.stop // self.side)) for span in window.slices)
        return [self._tile(row, column) for row in rows for column in columns]

    def around(self, tile: Tile) -> list[Tile]:
        """The tile and those that touch it."""
        return self.overlapping(tile.window.grown(1, self.shape))

    def _tile(self, row: int, column: int) -> Tile:
        square = Window(0, 0, self.side, self.side).moved(row * self.side, column * self.side)
        return Tile(row * self.n_columns + column, row, column, square.overlap(Window.whole(self.shape)))


def aligned(length: float) -> int:
    return int(-(-length // ALIGNMENT) * ALIGNMENT)

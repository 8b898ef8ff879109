"""Passes over a whole raster, a block at a time, for what its range and its map to three coordinates depend on."""

import math
from collections.abc import Iterator

import numpy as np

from segkit._support.progress import track
from segkit.io.decoded import Decoded, Roles, pick_bands
from segkit.io.depth import Extent, is_widened_8_bit
from segkit.io.rasters.bands import measured_pixels, valid_in
from segkit.io.readers.reader import BLOCK, Reader
from segkit.io.windows import Window

_SAMPLE_PIXELS, _SAMPLE_VALUES = 250_000, 4_000_000
_BLOCK_VALUES = 4 * BLOCK**2


def _blocks(reader: Reader) -> Iterator[Decoded]:
    side = min(BLOCK, 2 ** int(math.log2(_BLOCK_VALUES / reader.header.n_bands) / 2))
    for window in track("Surveying", Window.whole(reader.shape).divided(side, side)):
        yield reader.read(window)


def find_extent(reader: Reader, roles: Roles) -> Extent | None:
    """None if no pixel holds a measurement."""
    lows, highs, is_widened = [], [], reader.header.values.dtype.kind == "u"
    for block in _blocks(reader):
        colours, measured = pick_bands(block.values, roles.colours), measured_pixels(block, roles)
        colours = colours if measured is None else colours[measured][None]
        if colours.size:
            lows.append(colours.min().item())
            highs.append(colours.max().item())
            is_widened = is_widened and is_widened_8_bit(colours)
    return Extent(reader.header.values.dtype, min(lows), max(highs), is_widened) if lows else None


def draw_sample(reader: Reader, roles: Roles) -> np.ndarray:
    """(n, bands) stored values of valid pixels: all of a small raster's, or the same share of each block's."""
    wanted = min(_SAMPLE_PIXELS, _SAMPLE_VALUES // len(roles.colours))
    share = min(1.0, wanted / math.prod(reader.shape))
    drawn = []
    for block in _blocks(reader):
        places = np.flatnonzero(valid_in(block, roles))
        if share < 1 and len(places):  # at random, since a lattice could fall in step with a pattern
            places = places[np.random.RandomState(0).randint(len(places), size=math.ceil(share * len(places)))]
        drawn.append(block.values[np.unravel_index(places, block.values.shape[:2])][:, list(roles.colours)])
    return np.concatenate(drawn)

"""Which stored value is white. Cameras and microscopes keep 10, 12 or 14 bits of data in 16-bit numbers."""

from typing import NamedTuple

import numpy as np

from segkit.errors import warn

_USUAL_DEPTHS = (8, 10, 12, 14, 16, 24, 32, 64)
_NEARLY_BLACK = 1 / 16  # of white: where 12-bit data in 16 bits ends
_WIDENING = 257  # takes 0-255 to 0-65535


def white_at(depth: int) -> int:
    return 2**depth - 1


class Extent(NamedTuple):
    """What all of an image's values have in common."""

    dtype: np.dtype
    low: float
    high: float
    is_widened: bool  # they are 8-bit values that were saved in 16 bits


def is_widened_8_bit(colours: np.ndarray) -> bool:
    return colours.dtype.itemsize == 2 and not any((row % _WIDENING).any() for row in colours)


def _smallest_usual_white(largest: int) -> int:
    return next(white_at(depth) for depth in _USUAL_DEPTHS if largest <= white_at(depth))


def find_white(extent: Extent, declared: int | None, source: object, remedy: str) -> int:
    """The declared white if the integers fit under it. Otherwise a guess, with a warning that ends in `remedy`."""
    is_signed, full = extent.dtype.kind == "i", int(np.iinfo(extent.dtype).max)
    largest = int(extent.high)
    if declared is not None and largest <= declared:
        # Some formats make every file declare a depth, and writers then give that of the numbers' type.
        if declared == full > 255 and 0 < largest <= full * _NEARLY_BLACK:
            problem = f"declares the range 0-{full} but holds nothing over {largest}, so it is nearly black"
            warn(f"{source} {problem}: if that is wrong, {remedy}")
        return declared
    white = _smallest_usual_white(largest)
    if white == full or (is_signed and white == 255):  # signed is what NumPy makes of plain numbers
        return white
    if largest == 0 or (not is_signed and extent.is_widened):
        return full
    guess = f"holds nothing over {largest}, so it was taken as {white.bit_length()}-bit, with the range 0-{white}"
    warn(f"{source} {guess}: if that is wrong, {remedy}")
    return white


def stretch(values: np.ndarray, white: int) -> np.ndarray:
    """Integers from 0 to `white` as uint8, where that is exact, or else as uint16. Larger ones become white."""
    dtype = np.uint8 if 255 % white == 0 else np.uint16
    full = np.iinfo(dtype).max
    if white == full and values.dtype.kind == "u" and values.dtype.itemsize == np.dtype(dtype).itemsize:
        return values.astype(dtype, copy=False)
    stretched = np.empty(values.shape, dtype)
    rows = max(1, 2**20 * len(values) // values.size)  # a band at a time, since floats are large
    for top in range(0, len(values), rows):
        stretched[top : top + rows] = np.rint(values[top : top + rows] * (full / white)).clip(0, full)
    return stretched

"""What is known of the pixels that segkit hands out, so that it need not be guessed again when they come back.

Marking the memory, and not the array, leaves callers with a plain ndarray whose slices share the mark.
"""

import numpy as np


class _FullRangeMemory(np.ndarray):
    """Owns the memory of pixels whose white is known to be their type's largest value."""

    stored_range: tuple[float, float] | None = None  # the source's values that became black and white


class _BandMemory(_FullRangeMemory):
    """Owns the memory of pixels that, besides, have no alpha: every band is a measurement."""


def _copied(pixels: np.ndarray, kind: type[_FullRangeMemory], stored_range: tuple[float, float] | None) -> np.ndarray:
    memory = kind(pixels.shape, pixels.dtype)
    memory[...], memory.stored_range = pixels, stored_range
    return memory.view(np.ndarray)


def _owner(array: np.ndarray) -> np.ndarray:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def as_full_range(pixels: np.ndarray, stored_range: tuple[float, float] | None = None) -> np.ndarray:
    """Contiguous pixels for which `is_full_range` holds, so that a dark image or crop is never stretched again."""
    if pixels.dtype == np.uint16 or stored_range:
        return _copied(pixels, _FullRangeMemory, stored_range)
    return np.ascontiguousarray(pixels)


def as_bands(pixels: np.ndarray, stored_range: tuple[float, float] | None = None) -> np.ndarray:
    """Likewise, and `has_only_bands` holds too, so that a second or fourth band is never taken for alpha."""
    return _copied(pixels, _BandMemory, stored_range)


def is_full_range(array: np.ndarray) -> bool:
    return isinstance(_owner(array), _FullRangeMemory)


def has_only_bands(array: np.ndarray) -> bool:
    return isinstance(_owner(array), _BandMemory)


def stored_range_of(array: np.ndarray) -> tuple[float, float] | None:
    return getattr(_owner(array), "stored_range", None)

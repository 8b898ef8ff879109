"""The shapes that an image may have, and its layout in memory."""

import numpy as np

from segkit._support.threads import thread_map
from segkit.errors import ImageError

_CLEARLY_SHORTER = 4
_COPIED_SIDE = 256


def find_band_axis(shape: tuple[int, ...], given: int | None) -> int | None:
    """Which axis of an array holds its bands, or None for a grey image."""
    if 0 in shape:
        raise ImageError(f"the image is empty: its shape is {shape}")
    if len(shape) not in (2, 3):
        raise ImageError(f"an image has shape (H, W), (H, W, bands) or (bands, H, W), not {shape}")
    if given is not None:
        if len(shape) == 2 or given not in (0, 1, 2, -1, -2, -3):
            raise ImageError(f"channel_axis {given!r} is no axis of bands in the shape {shape}")
        return int(given) % 3
    if len(shape) == 2:
        return None
    if shape[2] <= 4 or shape[2] < min(shape[:2]):
        return 2
    if _CLEARLY_SHORTER * shape[0] <= min(shape[1:]):
        return 0
    raise ImageError(
        f"the image's shape {shape} may be channels-first or channels-last: say which with "
        "segkit.open_raster(image, channel_axis=0), or -1"
    )


def colour_channels(values: np.ndarray, is_cmyk: bool = False) -> np.ndarray:
    """An (H, W, channels) view of all but alpha."""
    values = np.atleast_3d(values)
    count = 4 if is_cmyk else 1 if values.shape[2] < 3 else 3
    return values[..., :count]


def compact_copy(values: np.ndarray) -> np.ndarray:
    """A C-ordered copy of (H, W, channels) values.

    NumPy copies a turned picture, or some of its channels, a pixel at a time. A channel of a tile is far faster.
    """
    if values[0].flags.c_contiguous:
        return np.array(values, order="C")
    copy = np.empty(values.shape, values.dtype)

    def copy_tiles(top: int) -> None:
        for left in range(0, values.shape[1], _COPIED_SIDE):
            for channel in range(values.shape[2]):
                tile = np.s_[top : top + _COPIED_SIDE, left : left + _COPIED_SIDE, channel]
                copy[tile] = values[tile]

    thread_map(copy_tiles, range(0, len(values), _COPIED_SIDE))
    return copy

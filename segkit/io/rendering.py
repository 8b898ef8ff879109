"""From a file's stored values to the sRGB picture that a viewer shows."""

import numpy as np

from segkit.errors import ImageError
from segkit.io.colour_profiles import to_srgb
from segkit.io.decoded import Decoded
from segkit.io.depth import as_full_range, find_white, stretch, white_at
from segkit.io.pixels import colour_channels, to_rgb, to_unsigned

_DEPTH_REMEDY = "give bit_depth to read_image (--bit-depth)"


def _white(colours: np.ndarray, decoded: Decoded, source: object, bit_depth: int | None) -> int:
    if bit_depth is None:
        return find_white(colours, decoded.white, source, _DEPTH_REMEDY)
    if colours.min() < 0 or colours.max() > white_at(bit_depth):
        raise ImageError(f"its values span {colours.min()} to {colours.max()}, which {bit_depth} bits do not hold")
    return white_at(bit_depth)


def _intensities(values: np.ndarray, decoded: Decoded, source: object, bit_depth: int | None) -> np.ndarray:
    """uint8 or uint16, over the type's whole range."""
    if decoded.palette is not None:
        return decoded.palette[values]
    if decoded.is_centred and decoded.white is not None:
        values = values.astype(np.int64) + (decoded.white + 1) // 2
    if values.dtype.kind in "iu":
        values = stretch(values, _white(colour_channels(values, decoded.is_cmyk), decoded, source, bit_depth))
    values = to_unsigned(values)
    if decoded.is_negative:
        values = np.atleast_3d(values).copy()
        values[..., 0] = ~values[..., 0]
    return values


def render(decoded: Decoded, source: object, *, upright: bool = True, bit_depth: int | None = None) -> np.ndarray:
    """The picture in `read_image`'s layout. Warnings name `source`."""
    stored = decoded.upright() if upright else decoded.values
    intensities = _intensities(stored, decoded, source, bit_depth)
    return as_full_range(to_rgb(to_srgb(intensities, decoded.profile, decoded.is_cmyk, source)))

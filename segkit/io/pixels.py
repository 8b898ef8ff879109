"""The one layout that every image is brought to: (H, W, 3) or (H, W, 4), as uint8 or uint16."""

import numpy as np

from segkit.errors import ImageError

_LONGEST_SIDE = 4_000_000  # the filter holds row numbers in float32
_OVERSHOOT = 1e-3  # resampling and colour conversion leave floats a hair outside 0-1


def check_size(what: str, height: int, width: int, max_pixels: int) -> None:
    if height * width > max_pixels:
        raise ImageError(
            f"{what} has {width:,} x {height:,} pixels, over the limit of {max_pixels:,}: "
            "raise it with max_pixels (--max-pixels)"
        )
    if max(height, width) > _LONGEST_SIDE:
        raise ImageError(f"{what} has {width:,} x {height:,} pixels, but no side may exceed {_LONGEST_SIDE:,}")


def check_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise ImageError(f"the image is empty: its shape is {shape}")
    if len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4):
        return
    if len(shape) == 3 and shape[0] <= 4:
        raise ImageError(f"the image's shape {shape} looks channels-first: use np.moveaxis(image, 0, -1)")
    raise ImageError(f"an image has shape (H, W) or (H, W, 1 to 4 channels), not {shape}")


def _floats_to_uint16(values: np.ndarray) -> np.ndarray:
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise ImageError("the image holds NaN or infinity: replace those pixels, and leave them out with a mask")
    if low < -_OVERSHOOT or high > 1 + _OVERSHOOT:
        advice = "divide by 255 or convert to uint8" if low >= 0 and 2 < high <= 255 else "rescale or clip it"
        raise ImageError(f"a float image must lie in 0-1, but this one spans {low:.4g} to {high:.4g}: {advice}")
    result = np.empty(values.shape, np.uint16)
    rows = max(1, 2**20 * len(values) // values.size)
    for top in range(0, len(values), rows):
        result[top : top + rows] = np.rint(values[top : top + rows].astype(float).clip(0, 1) * 65535)
    return result


def to_unsigned(values: np.ndarray) -> np.ndarray:
    """Pixel values as native uint8 or uint16. `depth.stretch` comes first for integers of any other type."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "b":
        return np.where(values, np.uint8(255), np.uint8(0))
    if kind == "u" and size <= 2:
        return values.astype(f"u{size}", copy=False)
    if kind == "f":
        return _floats_to_uint16(values)
    raise ImageError(f"an image must hold numbers, not {values.dtype}")


def to_rgb(array: np.ndarray) -> np.ndarray:
    """Grey or colour, with or without alpha, as (H, W, 3) or (H, W, 4) uint8 or uint16."""
    check_shape(array.shape)
    pixels = to_unsigned(np.atleast_3d(array))
    return pixels[..., [0, 0, 0, 1][: pixels.shape[2] + 2]] if pixels.shape[2] < 3 else pixels


def colour_channels(values: np.ndarray, is_cmyk: bool = False) -> np.ndarray:
    """An (H, W, channels) view of all but alpha."""
    values = np.atleast_3d(values)
    count = 4 if is_cmyk else 1 if values.shape[2] < 3 else 3
    return values[..., :count]

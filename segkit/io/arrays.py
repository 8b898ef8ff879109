"""The arrays that people pass as images, checked and brought to one layout."""

from typing import Any

import numpy as np

from segkit.defaults import MAX_PIXELS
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


def _check_shape(shape: tuple[int, ...]) -> None:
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
    """Pixel values as native uint8 or uint16."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "b":
        return np.where(values, np.uint8(255), np.uint8(0))
    if kind == "u" and size <= 2:
        return values.astype(f"u{size}", copy=False)
    if kind == "f":
        return _floats_to_uint16(values)
    if kind not in "iu":
        raise ImageError(f"an image must hold numbers, not {values.dtype}")
    if values.min() < 0 or values.max() > 255:
        raise ImageError(
            f"an {values.dtype.name} image must lie in 0-255, but this one spans {values.min()} to "
            f"{values.max()}: convert it to uint8 or uint16"
        )
    return values.astype(np.uint8)


def to_rgb(array: np.ndarray) -> np.ndarray:
    """Grey or colour, with or without alpha, as (H, W, 3) or (H, W, 4) uint8 or uint16."""
    _check_shape(array.shape)
    pixels = to_unsigned(np.atleast_3d(array))
    return pixels[..., [0, 0, 0, 1][: pixels.shape[2] + 2]] if pixels.shape[2] < 3 else pixels


def as_image(image: Any, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """Any accepted array or Pillow image in `read_image`'s layout. It may share the input's memory."""
    if hasattr(image, "getbands"):
        from segkit.io.images import from_pillow

        check_size("the image", image.height, image.width, max_pixels)
        return from_pillow(image)
    if isinstance(image, str) or hasattr(image, "__fspath__"):
        raise ImageError(f"expected an image, not the path {image}: read it with segkit.read_image")
    if np.ma.is_masked(image):
        raise ImageError("the image is a masked array: pass its data, and its valid pixels as mask")
    try:
        array = np.asarray(image)
    except ValueError:
        raise ImageError("the image is not a rectangular array") from None
    _check_shape(array.shape)
    check_size("the image", array.shape[0], array.shape[1], max_pixels)
    return to_rgb(array)


def on_colour_scale(pixels: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """uint8 or uint16 values as floats in 0-255. An 8-bit picture saved in 16 bits comes back exactly."""
    colours: np.ndarray = pixels.astype(dtype, order="C")
    if pixels.dtype == np.uint16:
        colours /= 257
    return colours


def to_colours(image: Any) -> np.ndarray:
    """An image's pixels as (H, W, 3) float64 on the 0-255 scale that distances take.

    Single (3,) pixels and (n, 3) lists of them keep their shape, so give a grey image of width 3 a third axis.
    """
    if not hasattr(image, "getbands") and np.ndim(image) in (1, 2) and np.shape(image)[-1] == 3:
        return to_colours(np.reshape(image, (1, -1, 3))).reshape(np.shape(image))
    return on_colour_scale(as_image(image)[..., :3], np.float64)


def valid_pixels(pixels: np.ndarray, mask: Any) -> np.ndarray:
    """Where the image is not fully transparent and `mask` is not zero."""
    valid = np.ascontiguousarray(pixels[..., 3] > 0) if pixels.shape[2] == 4 else np.ones(pixels.shape[:2], bool)
    if mask is not None:
        mask = np.asarray(mask)
        if mask.shape != valid.shape:
            turned = " (one of them may have been turned by its EXIF tag)" if mask.shape == valid.shape[::-1] else ""
            raise ImageError(f"the mask's shape {mask.shape} is not the image's {valid.shape}{turned}")
        if mask.dtype.kind not in "biuf" or not np.isfinite(mask).all():
            raise ImageError("the mask must hold booleans or finite numbers")
        valid &= mask != 0
    return valid

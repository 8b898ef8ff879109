"""The arrays that people pass as images, checked and brought to one layout."""

from typing import Any

import numpy as np

from segkit._support import checks
from segkit.defaults import MAX_PIXELS
from segkit.errors import ImageError
from segkit.io.decoded import explaining
from segkit.io.decoders.pillow import decoded_from_pillow
from segkit.io.depth import as_full_range, find_white, is_full_range, stretch
from segkit.io.pixels import check_shape, check_size, colour_channels, to_rgb
from segkit.io.rendering import render

_DEPTH_REMEDY = "divide it by its white, to give floats in 0-1"


def _from_array(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8 or (array.dtype == np.uint16 and is_full_range(array)):
        return to_rgb(array)
    if array.dtype.kind == "i" and (array.min() < 0 or array.max() > 255):
        raise ImageError(
            f"an {array.dtype.name} image must lie in 0-255, but this one spans {array.min()} to "
            f"{array.max()}: convert it to uint8 or uint16"
        )
    if array.dtype.kind in "iu":
        array = stretch(array, find_white(colour_channels(array), None, "the image", _DEPTH_REMEDY))
    return as_full_range(to_rgb(array))


def as_image(image: Any, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """Any accepted array or Pillow image in `read_image`'s layout. It may share the input's memory."""
    if hasattr(image, "getbands"):
        check_size("the image", image.height, image.width, max_pixels)
        with explaining("the Pillow image"):
            return render(decoded_from_pillow(image), "the Pillow image")
    if isinstance(image, str) or hasattr(image, "__fspath__"):
        raise ImageError(f"expected an image, not the path {image}: read it with segkit.read_image")
    if np.ma.is_masked(image):
        raise ImageError("the image is a masked array: pass its data, and its valid pixels as mask")
    try:
        array = np.asarray(image)
    except ValueError:
        raise ImageError("the image is not a rectangular array") from None
    check_shape(array.shape)
    check_size("the image", array.shape[0], array.shape[1], max_pixels)
    return _from_array(array)


def on_colour_scale(pixels: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """uint8 or uint16 values as floats in 0-255. An 8-bit picture saved in 16 bits comes back exactly."""
    colours: np.ndarray = pixels.astype(dtype, order="C")
    if pixels.dtype == np.uint16:
        colours /= 257
    return colours


def to_colours(image: Any) -> np.ndarray:
    """Put pixels on the 0-255 scale that distances take.

    Parameters
    ----------
    image : array or Pillow image
        Any image that `segment` takes, a single (3,) pixel, or an (n, 3) list of pixels. Give a grey image
        of width 3 a third axis, so that it is not taken for a list. A few pixels say nothing about their
        depth, so in a uint16 pixel or list white is always 65535.

    Returns
    -------
    ndarray
        float64 red, green and blue: (H, W, 3) for an image, and the input's shape for a pixel or a list.

    Examples
    --------
    >>> segkit.to_colours(np.uint16([0, 257, 65535])).tolist()
    [0.0, 1.0, 255.0]
    >>> segkit.to_colours(np.ones((2, 5))).shape
    (2, 5, 3)
    """
    if not hasattr(image, "getbands") and np.ndim(image) in (1, 2) and np.shape(image)[-1] == 3:
        row = np.reshape(image, (1, -1, 3))
        row = as_full_range(row.astype(row.dtype.newbyteorder("=")))
        return to_colours(row).reshape(np.shape(image))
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


def own_pixels(image: Any, mask: Any, max_pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """A copy of the colours, since results outlive the call, and the pixels to work on."""
    pixels = as_image(image, checks.whole_number("max_pixels", max_pixels, 1))
    return np.array(pixels[..., :3], order="C"), valid_pixels(pixels, mask)

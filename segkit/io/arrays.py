"""The arrays that people pass as images, checked and brought to one layout."""

from typing import Any

import numpy as np

from segkit.errors import ImageError
from segkit.io.marks import as_full_range
from segkit.io.rasters.colouring import Pixels
from segkit.io.rasters.named_axes import rows_first
from segkit.io.rasters.opening import as_raster


def pixels_of(image: Any) -> Pixels:
    """Of any accepted image. They may share its memory."""
    return as_raster(image).loaded().pixels()


def as_image(image: Any) -> np.ndarray:
    """For what needs a picture: (H, W, 3) or (H, W, 4), as from `read_image`. It may share the input's memory."""
    raster = as_raster(image).loaded()
    if raster.n_bands != 3:
        raise ImageError(f"the image has {raster.n_bands} bands, and this needs a picture: pick three with bands")
    return raster.read()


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
        float64 red, green and blue: (H, W, 3) for an image, and the input's shape for a pixel or a list. An image
        of other bands keeps them.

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
    return on_colour_scale(pixels_of(image).values, np.float64)


def within_mask(valid: np.ndarray, mask: Any) -> np.ndarray:
    """Where pixels are valid and `mask`, if there is one, is not zero."""
    if mask is None:
        return valid
    mask = np.asarray(rows_first(mask))
    if mask.shape != valid.shape:
        turned = " (one of them may have been turned by its EXIF tag)" if mask.shape == valid.shape[::-1] else ""
        raise ImageError(f"the mask's shape {mask.shape} is not the image's {valid.shape}{turned}")
    if mask.dtype.kind not in "biuf" or not np.isfinite(mask).all():
        raise ImageError("the mask must hold booleans or finite numbers")
    return np.ascontiguousarray(valid & (mask != 0))


def valid_pixels(pixels: np.ndarray, mask: Any) -> np.ndarray:
    """Where a picture from `as_image` is not fully transparent and `mask` is not zero."""
    return within_mask(Pixels(pixels, pixels[..., 3] if pixels.shape[2] == 4 else None).valid, mask)

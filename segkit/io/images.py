"""Reading photographs: any common format to upright sRGB."""

from typing import Any

import numpy as np

from segkit._support.files import PathLike
from segkit.defaults import MAX_PIXELS
from segkit.io.arrays import to_rgb
from segkit.io.colour_profiles import to_srgb
from segkit.io.decoding import decode_file
from segkit.io.raster import Raster, explaining, raster_from_pillow


def _to_image(raster: Raster, upright: bool) -> np.ndarray:
    values = raster.upright() if upright else raster.values
    if raster.palette is not None:
        values = raster.palette[values]
    return np.ascontiguousarray(to_rgb(to_srgb(raster.scaled(values), raster.profile, raster.is_cmyk)))


def from_pillow(image: Any) -> np.ndarray:
    """A Pillow image, treated as its file would be."""
    with explaining("the Pillow image"):
        return _to_image(raster_from_pillow(image), upright=True)


def read_image(
    path: PathLike, *, upright: bool = True, frame: int | None = None, max_pixels: int = MAX_PIXELS
) -> np.ndarray:
    """Read an image file by its content, whatever its extension.

    Parameters
    ----------
    upright : apply the file's EXIF orientation.
    frame : which frame of an animation or stack to read, from 0. Such files are refused without it.
    max_pixels : refuse larger images from their header.

    Returns
    -------
    (H, W, 3) sRGB, or (H, W, 4) if the file has transparency; uint8, or uint16 for deeper files.
    """
    raster = decode_file(path, frame, max_pixels)
    with explaining(path):
        return _to_image(raster, upright)

"""Reading photographs: any common format to upright sRGB."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.files import PathLike
from segkit.defaults import MAX_PIXELS
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.opening import open_with
from segkit.io.rasters.ranges import ValueRange
from segkit.io.reading import Reading


def read_image(
    path: PathLike,
    *,
    upright: bool = True,
    frame: int | None = None,
    series: int | str | None = None,
    t: int | None = None,
    z: int | str | None = None,
    bit_depth: int | None = None,
    bands: Bands = None,
    value_range: ValueRange = None,
    nodata: float | None = None,
    pyramid_level: int = 0,
    window: Any = None,
    max_pixels: int = MAX_PIXELS,
) -> np.ndarray:
    """Read an image file by its content, whatever its extension.

    Parameters
    ----------
    path : str or path
        A PNG, JPEG, TIFF, WebP, AVIF, JPEG 2000, BMP, PPM, GIF or TGA file, a slide such as SVS or NDPI, HEIC with the
        `heic` extra, or a VRT with the `geo` extra. To keep a file's place on the map, use `open_raster`.
    upright : bool
        Apply the file's EXIF orientation.
    frame : int, optional
        Which frame of an animation or stack to read, from 0, through all its series, times and slices.
    series, t, z : int, optional
        In place of `frame`: the series, the time and the slice, each from 0. A series may go by its name, and
        `z="max"` is the maximum projection. A file of several frames is refused unless one is chosen.
    bit_depth : int, optional
        How many bits the file's integers use, so that 12 makes 4095 white. The default is what the file
        declares, or else the smallest usual depth that holds its values, with a warning.
    bands : list of int or str, optional
        The bands to read, by name or counted from 1. Three are red, green and blue. The default is all.
    value_range : (low, high) or "auto", optional
        The stored values that are black and white; "auto" takes percentiles of the valid pixels. That is also the
        default, with a warning, for negative integers and for floats outside 0-1.
    nodata : float, optional
        The value that marks pixels without a measurement, in place of the file's own.
    pyramid_level : int
        Which of a pyramid's sizes to read. The largest is 0.
    window : (top, left, bottom, right), optional
        The part of that level to read. The last two are exclusive.
    max_pixels : int
        Refuse larger images from their header.

    Returns
    -------
    ndarray
        (H, W, 3) sRGB, or (H, W, 4) if the file has transparency or pixels without data. It is uint8, or for deeper
        data uint16 with white at 65535. Any other number of bands gives float32 in 0-1, with NaN for no data.

    Examples
    --------
    >>> import imageio.v3 as iio
    >>> from skimage import data
    >>> iio.imwrite("coffee.jpg", data.coffee())
    >>> image = segkit.read_image("coffee.jpg")
    >>> image.shape, image.dtype.name
    ((400, 600, 3), 'uint8')

    Black, grey and white from a 12-bit camera:

    >>> iio.imwrite("camera.png", np.uint16([[0, 1365, 4095]]))
    >>> segkit.read_image("camera.png", bit_depth=12)[0, :, 0].tolist()
    [0, 21845, 65535]
    """
    reading = Reading(upright, frame, bit_depth, bands, value_range, nodata, pyramid_level, window)
    reading = replace(reading, max_pixels=max_pixels, series=series, t=t, z=z)
    return open_with(Path(path), reading).read(max_pixels=max_pixels)

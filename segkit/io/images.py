"""Reading photographs: any common format to upright sRGB."""

import numpy as np

from segkit._support import checks
from segkit._support.files import PathLike
from segkit.defaults import MAX_PIXELS
from segkit.io.decoded import explaining
from segkit.io.decoding import decode_file
from segkit.io.rendering import render


def read_image(
    path: PathLike,
    *,
    upright: bool = True,
    frame: int | None = None,
    bit_depth: int | None = None,
    max_pixels: int = MAX_PIXELS,
) -> np.ndarray:
    """Read an image file by its content, whatever its extension.

    Parameters
    ----------
    path : str or path
        A PNG, JPEG, TIFF, WebP, AVIF, JPEG 2000, BMP, PPM, GIF or TGA file, or HEIC with the `heic` extra.
    upright : bool
        Apply the file's EXIF orientation.
    frame : int, optional
        Which frame of an animation or stack to read, from 0. Such files are refused without it.
    bit_depth : int, optional
        How many bits the file's integers use, so that 12 makes 4095 white. The default is what the file
        declares, or else the smallest usual depth that holds its values, with a warning.
    max_pixels : int
        Refuse larger images from their header.

    Returns
    -------
    ndarray
        (H, W, 3) sRGB, or (H, W, 4) if the file has transparency. It is uint8, or for deeper data uint16
        with white at 65535.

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
    check_bit_depth(bit_depth)
    decoded = decode_file(path, frame, max_pixels)
    with explaining(path):
        return render(decoded, path, upright=upright, bit_depth=bit_depth)


def check_bit_depth(bit_depth: int | None) -> None:
    if bit_depth is not None:
        checks.whole_number("bit_depth", bit_depth, 1, 32)

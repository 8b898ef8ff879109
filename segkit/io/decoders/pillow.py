"""Ordinary formats, and images that are already open, through Pillow.

imageio does not serve here: it expands palettes, whose indices are labels, and refuses files with broken EXIF.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from segkit._support.threads import row_bands
from segkit.errors import ImageError
from segkit.io import nclx
from segkit.io.decoded import ORIENTATION_TAG, Decoded, chosen_frame
from segkit.io.decoders import exact, headers
from segkit.io.depth import white_at
from segkit.io.reading import Reading

# Pillow knows many more, including some that it decodes by running other programs.
_PRELOADED_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM")
_FORMATS = (*_PRELOADED_FORMATS, "WEBP", "AVIF", "JPEG2000", "TGA")
_PLAIN_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_LONGEST_PNG_TEXT = 256 * 2**20
_BAND_PIXELS = 250_000
_LARGE_JPEG_PIXELS = 2_000_000  # smaller ones are not worth importing another decoder for
_limits_lock = threading.RLock()


@contextmanager
def _changed_limit(module: Any, name: str, value: int | None) -> Iterator[None]:
    """Pillow's limits are globals, so they are put back for the caller's own use of it."""
    with _limits_lock:
        previous = getattr(module, name)
        setattr(module, name, value)
        try:
            yield
        finally:
            setattr(module, name, previous)


def _open(file: BinaryIO) -> Any:
    Image.preinit()
    with _changed_limit(Image, "MAX_IMAGE_PIXELS", None), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # only Pillow's: other threads may be warning too
        try:
            return Image.open(file, formats=_PRELOADED_FORMATS)
        except UnidentifiedImageError:
            Image.init()
        try:
            return Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN])
        except UnidentifiedImageError:
            known = "PNG, JPEG, TIFF, WebP, AVIF, HEIC, JPEG 2000, BMP, PPM, GIF, TGA"
            raise ImageError(f"it is not an image in a known format ({known})") from None


def _orientation(image: Any) -> Any:
    try:
        return image.getexif().get(ORIENTATION_TAG, 1)
    except Exception:  # broken EXIF is common, and no reason to refuse the pixels
        return 1


def _with_colour_key(values: np.ndarray, key: Any) -> np.ndarray:
    """Add an alpha channel in which one colour is transparent."""
    values = np.atleast_3d(values)
    return np.dstack([values, (values != key).any(axis=2).astype(values.dtype) * np.iinfo(values.dtype).max])


def _as_array(image: Any) -> np.ndarray:
    """`np.array(image)`, which would hold two more copies of a large one on the way."""
    if image.width * image.height <= _BAND_PIXELS:
        return np.array(image)
    corner = np.asarray(image.crop((0, 0, 1, 1)))
    values = np.empty((image.height, image.width, *corner.shape[2:]), corner.dtype)
    for top, bottom in row_bands(values.shape, _BAND_PIXELS):
        values[top:bottom] = np.asarray(image.crop((0, top, image.width, bottom)))
    return values


def decoded_from_pillow(image: Any) -> Decoded:
    image.load()
    orientation, profile = _orientation(image), image.info.get("icc_profile")
    if image.mode == "LAB":
        raise ImageError("it is stored as L*a*b*: convert it to RGB")
    if image.mode not in _PLAIN_MODES:
        image = image.convert("LA" if image.mode == "La" else "RGBA" if image.has_transparency_data else "RGB")
    values, palette = _as_array(image), None
    if image.mode == "1":
        values = values.view(np.uint8) != 0  # Pillow's true is the byte 255
    if image.mode == "P":
        swatch = image.crop((0, 0, 256, 1))
        swatch.frombytes(bytes(range(256)))
        palette = np.array(swatch.convert("RGBA" if image.has_transparency_data else "RGB"))[0]
    elif "transparency" in image.info and image.mode in ("L", "RGB", "I;16"):
        values = _with_colour_key(values, image.info["transparency"])
    return Decoded(values, palette, orientation=orientation, profile=profile, is_cmyk=image.mode == "CMYK")


def _with_metadata(decoded: Decoded, image: Any) -> Decoded:
    decoded.orientation, decoded.profile = _orientation(image), image.info.get("icc_profile")
    decoded.is_cmyk = image.mode == "CMYK"
    return decoded


def _content(file: BinaryIO, size: int = -1) -> bytes:
    """The file from its start, leaving Pillow's position in it."""
    position = file.tell()
    file.seek(0)
    content = file.read(size)
    file.seek(position)
    return content


def _decode_png(image: Any, file: BinaryIO) -> Decoded:
    header = exact.png_header(_content(file, 32))
    # Pillow narrows 16-bit colour to 8 bits, and misses the transparent level of shallow greys.
    if not image.is_animated and (header.depth == 16 or (header.is_grey and "transparency" in image.info)):
        return _with_metadata(exact.decode_png(_content(file)), image)
    decoded = decoded_from_pillow(image)
    if header.is_grey and header.depth in (2, 4):  # undo Pillow's stretch
        decoded.white = white_at(header.depth)
        decoded.values //= 255 // decoded.white
    return decoded


def _decode_frame(image: Any, file: BinaryIO) -> Decoded:
    if image.format == "PNG":
        return _decode_png(image, file)
    is_large_jpeg = image.format in ("JPEG", "MPO") and image.width * image.height > _LARGE_JPEG_PIXELS
    if is_large_jpeg and image.mode == "RGB" and image.tell() == 0 and (decoded := exact.decode_jpeg(_content(file))):
        return _with_metadata(decoded, image)
    if image.format == "JPEG2000" and image.mode not in ("P", "PA"):
        header = headers.jpeg2000_header(content := _content(file))
        if header.depth != 8 or header.is_signed:
            return _with_metadata(exact.decode_jpeg2000(content), image)
    if image.format == "AVIF" and headers.avif_depth(content := _content(file)) > 8:
        return _with_metadata(exact.decode_avif(content, image.tell()), image)
    return decoded_from_pillow(image)


def _is_lossy(image: Any, file: BinaryIO) -> bool:
    if image.format == "WEBP":
        return headers.webp_is_lossy(_content(file))
    if image.format == "JPEG2000":
        return headers.jpeg2000_header(_content(file)).is_lossy
    return image.format in ("JPEG", "MPO", "AVIF")  # AVIF is seldom lossless, and its header does not say


def _decode(file: BinaryIO, reading: Reading) -> Decoded:
    with _open(file) as image:
        reading.check_size("it", image.height, image.width)
        # Cameras append previews and depth maps to a JPEG; they are not frames.
        count = 1 if image.format == "MPO" and reading.frame is None else getattr(image, "n_frames", 1)
        if index := chosen_frame(count, reading.frame):
            image.seek(index)
        is_lossy = _is_lossy(image, file)
        decoded = _decode_frame(image, file)
        decoded.is_lossy = is_lossy
        if image.format == "AVIF" and not decoded.profile and (codes := headers.avif_nclx(_content(file))):
            decoded.profile = nclx.icc_profile(*codes)
        return decoded


def decode(file: BinaryIO, reading: Reading) -> Decoded:
    try:
        return _decode(file, reading)
    except ValueError as error:
        if "MAX_TEXT" not in str(error):
            raise
    # Editors leave megabytes of history in a PNG. Only such files hold the lock for a whole decoding.
    with (
        _changed_limit(PngImagePlugin, "MAX_TEXT_CHUNK", _LONGEST_PNG_TEXT),
        _changed_limit(PngImagePlugin, "MAX_TEXT_MEMORY", _LONGEST_PNG_TEXT),
    ):
        return _decode(file, reading)

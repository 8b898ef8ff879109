"""Ordinary formats, and images that are already open, through Pillow.

Where Pillow would narrow or shift a file's values, imagecodecs decodes them.
imageio does not serve here: it expands palettes, whose indices are labels, and refuses files with broken EXIF.
"""

import io
import threading
import warnings
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from segkit._support.threads import row_bands
from segkit.errors import ImageError
from segkit.io import nclx
from segkit.io.decoded import ORIENTATION_TAG, Decoded, chosen_frame
from segkit.io.depth import white_at
from segkit.io.pillow_limits import raised_limits
from segkit.io.pixels import colour_channels
from segkit.io.rasters.stacks import Sizes
from segkit.io.readers import headers
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import MemoryReader, Reader
from segkit.io.reading import Reading

# Pillow knows many more, including some that it decodes by running other programs.
_PRELOADED_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM")
_FORMATS = (*_PRELOADED_FORMATS, "WEBP", "AVIF", "JPEG2000", "TGA")
_PLAIN_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_BAND_PIXELS = 250_000
_FRAMES_KEPT = 4  # of those that an animation passes, since a batch's threads ask slightly out of order
_hiding_warnings = threading.Lock()  # two threads at once would leave them hidden


def _open(file: BinaryIO) -> Any:
    if not _content(file, 1):
        raise ImageError("the file is empty")
    Image.preinit()
    with _hiding_warnings, warnings.catch_warnings():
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


def _png_white(colours: np.ndarray, significant_bits: int) -> int:
    """PNG asks writers to stretch shallow data to 16 bits, but many store it as it is."""
    if significant_bits >= 16 or colours.max() > white_at(significant_bits):
        return white_at(16)
    # Stretched values that are dark enough to fit are multiples of the step, or one more.
    step = 2 ** (16 - significant_bits)
    return white_at(significant_bits if (colours % step > 1).any() else 16)


def _decode_png(image: Any, file: BinaryIO) -> Decoded:
    header = headers.png_header(_content(file, 32))
    # Pillow narrows 16-bit colour to 8 bits, and misses the transparent level of shallow greys.
    if not image.is_animated and (header.depth == 16 or (header.is_grey and "transparency" in image.info)):
        import imagecodecs

        decoded = Decoded(imagecodecs.png_decode(content := _content(file)))
        colours = colour_channels(decoded.values)
        bits_by_channel = headers.png_significant_bits(content)[: colours.shape[2]]
        if colours.dtype == np.uint16 and any(bits_by_channel):
            decoded.white = _png_white(colours, max(bits_by_channel))
        return _with_metadata(decoded, image)
    decoded = decoded_from_pillow(image)
    if header.is_grey and header.depth in (2, 4):  # undo Pillow's stretch
        decoded.white = white_at(header.depth)
        decoded.values //= 255 // decoded.white
    return decoded


def _decode_jpeg2000(image: Any, file: BinaryIO) -> Decoded:
    import imagecodecs

    header = headers.jpeg2000_header(content := _content(file))
    if image.mode in ("P", "PA") or (header.depth == 8 and not header.is_signed):
        return replace(decoded_from_pillow(image), is_lossy=header.is_lossy)
    values, white = imagecodecs.jpeg2k_decode(content, planar=False), white_at(header.depth)
    return _with_metadata(Decoded(values, white=white, is_centred=header.is_signed, is_lossy=header.is_lossy), image)


def _decode_avif(image: Any, file: BinaryIO) -> Decoded:
    import imagecodecs

    if (depth := headers.avif_depth(content := _content(file))) > 8:
        values = imagecodecs.avif_decode(content, index=image.tell())
        decoded = _with_metadata(Decoded(values, white=None if values.dtype == np.uint8 else white_at(depth)), image)
    else:
        decoded = decoded_from_pillow(image)
    if not decoded.profile and (codes := headers.avif_nclx(content)):
        decoded.profile = nclx.icc_profile(*codes)
    return replace(decoded, is_lossy=True)  # it is seldom lossless, and its header does not say


def _decode(image: Any, file: BinaryIO) -> Decoded:
    if decode := {"PNG": _decode_png, "JPEG2000": _decode_jpeg2000, "AVIF": _decode_avif}.get(image.format):
        return decode(image, file)
    is_lossy = headers.webp_is_lossy(_content(file)) if image.format == "WEBP" else image.format in ("JPEG", "MPO")
    return replace(decoded_from_pillow(image), is_lossy=is_lossy)


class _Animation:
    """Each frame is drawn over those before it, so the decoder stays where it stopped."""

    def __init__(self, path: Path) -> None:
        self._file, self._lock = io.BytesIO(path.read_bytes()), threading.Lock()
        self._image: Any = None
        self._passed: dict[int, Decoded] = {}

    def _go_to(self, index: int) -> Decoded:
        image, self._image = self._image, None  # so that after an error it starts afresh
        if image is None or image.tell() >= index:
            image = _open(self._file)
        image.seek(index)
        decoded = _decode(image, self._file)
        # Once Pillow has loaded a PNG's frame, it can no longer take that frame off again.
        if image.format != "PNG" or image.info.get("disposal") != PngImagePlugin.Disposal.OP_PREVIOUS:
            self._image = image
        return decoded

    def decode(self, index: int) -> Decoded:
        with self._lock:
            self._passed = {each: kept for each, kept in self._passed.items() if abs(index - each) <= _FRAMES_KEPT}
            while self._image and index - _FRAMES_KEPT <= (following := self._image.tell() + 1) < index:
                self._passed[following] = self._go_to(following)
            return self._passed.pop(index, None) or self._go_to(index)


class PillowFile(ImageFile):
    """It takes any file that no other reader does, so nothing is parsed until it is asked for."""

    @staticmethod
    def recognises(start: bytes) -> bool:
        return True

    @cached_property
    def _header(self) -> tuple[tuple[int, int], int]:
        """Its shape, and how many frames it has. The previews and depth maps that cameras add to a JPEG are none."""
        with self.path.open("rb") as file, raised_limits(), _open(file) as image:
            return (image.height, image.width), 1 if image.format == "MPO" else getattr(image, "n_frames", 1)

    @cached_property
    def _animation(self) -> _Animation:
        return _Animation(self.path)

    def series(self) -> list[Sizes]:
        _, count = self._header
        return [{"Z": count}]  # as ImageJ takes them

    def open_frame(self, reading: Reading) -> Reader:
        shape, count = self._header
        reading.check_size("it", *shape)
        with raised_limits():
            if count > 1:
                index = chosen_frame(count, reading.frame)
                return MemoryReader(self._animation.decode(index))
            with self.path.open("rb") as file, _open(file) as image:
                if reading.frame is not None:
                    image.seek(chosen_frame(getattr(image, "n_frames", 1), reading.frame))
                return MemoryReader(_decode(image, file))

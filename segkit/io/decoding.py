"""Picks a decoder from a file's first bytes, and checks the header before any pixel is allocated."""

import re
import threading
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from segkit._support import checks
from segkit._support.files import PathLike
from segkit.errors import ImageError
from segkit.io.arrays import check_size
from segkit.io.raster import Raster, explaining, pillow_orientation, raster_from_pillow

# Pillow knows many more, including some that it decodes by running other programs.
_PILLOW_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "AVIF", "JPEG2000", "TGA")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NETPBM_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*[\r\n])+(\d+)" * 3 + rb"\s")
_pillow_limit_lock = threading.Lock()


def _chosen_frame(count: int, frame: int | None) -> int:
    if frame is None and count > 1:
        raise ImageError(f"it holds {count} frames: choose one with frame (--frame), from 0 to {count - 1}")
    return checks.whole_number("frame", frame or 0, 0, count - 1)


def _open_with_pillow(file: BinaryIO) -> Any:
    Image.preinit()
    # Pillow's own pixel limit is a global, and ours replaces it.
    with _pillow_limit_lock, warnings.catch_warnings(action="ignore"):
        previous, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            try:
                return Image.open(file, formats=_PILLOW_FORMATS[:5])
            except UnidentifiedImageError:
                Image.init()
                return Image.open(file, formats=[name for name in _PILLOW_FORMATS if name in Image.OPEN])
        except UnidentifiedImageError:
            raise ImageError("it is not an image in a known format (PNG, JPEG, TIFF, WebP, BMP, PPM, GIF)") from None
        finally:
            Image.MAX_IMAGE_PIXELS = previous


def _decode_common(file: BinaryIO, head: bytes, frame: int | None, max_pixels: int) -> Raster:
    with _open_with_pillow(file) as image:
        check_size("it", image.height, image.width, max_pixels)
        # Cameras append previews and depth maps to a JPEG; they are not frames.
        count = 1 if image.format == "MPO" and frame is None else getattr(image, "n_frames", 1)
        if index := _chosen_frame(count, frame):
            image.seek(index)
        # Pillow narrows 16-bit colour to 8 bits, and misses the transparent level of shallow greys.
        if (
            image.format == "PNG"
            and count == 1
            and (head[24] == 16 or (head[25] == 0 and "transparency" in image.info))
        ):
            import imagecodecs

            orientation = pillow_orientation(image)
            file.seek(0)
            return Raster(
                imagecodecs.png_decode(file.read()),
                orientation=orientation,
                profile=image.info.get("icc_profile"),
            )
        raster = raster_from_pillow(image)
        if image.format == "PNG" and head[25] == 0 and head[24] in (2, 4):  # undo Pillow's stretch
            raster.white = 2 ** head[24] - 1
            raster.values //= 255 // raster.white
        return raster


def _decode_netpbm(file: BinaryIO, header: re.Match[bytes], max_pixels: int) -> Raster:
    """Pillow narrows deep PPM files to 8 bits."""
    kind, width, height, white = map(int, header.groups())
    check_size("it", height, width, max_pixels)
    checks.whole_number("its maximum value", white, 1, 65535)
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    count, dtype = int(np.prod(shape)), np.dtype(np.uint8 if white < 256 else np.uint16)
    file.seek(header.end())
    if kind < 4:
        values = np.array(re.sub(rb"#[^\r\n]*", b"", file.read()).split()[:count]).astype(dtype)
    else:
        values = np.frombuffer(file.read(count * dtype.itemsize), dtype.newbyteorder(">")).astype(dtype)
    if len(values) < count:
        raise ImageError("it is truncated")
    return Raster(values.reshape(shape), white=None if white in (255, 65535) else white)


def _decode_tiff(file: BinaryIO, frame: int | None, max_pixels: int) -> Raster:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        pages = [page for page in tiff.pages if not (page.is_reduced or page.is_mask)] or [tiff.pages.first]
        if len(pages) == 1 and tiff.is_imagej and tiff.imagej_metadata.get("images", 1) > 1:
            raise ImageError("it is an ImageJ stack without a page per frame: save one frame of it")
        page = pages[_chosen_frame(len(pages), frame)]
        check_size("it", page.imagelength, page.imagewidth, max_pixels)
        model = getattr(page.photometric, "name", "unknown")
        is_jpeg = page.compression in (6, 7)
        inks = {"MINISWHITE": 1, "MINISBLACK": 1, "PALETTE": 1, "RGB": 3, "SEPARATED": 4}.get(model)
        inks = 3 if model == "YCBCR" and is_jpeg else inks
        if inks is None:
            raise ImageError(f"its colour model is {model}: convert it to RGB")
        alpha = page.extrasamples[0] if page.extrasamples else 0
        if page.imagedepth > 1 or page.samplesperpixel > inks + 1:
            raise ImageError(f"it is a stack of shape {page.shape}, not a grey or colour image: save one plane")
        ends = (offset + size for offset, size in zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > tiff.filehandle.size:
            raise ImageError("it is truncated")
        values = page.asarray()
        values = np.moveaxis(values, 0, 2) if page.axes == "SYX" else np.atleast_3d(values)
        raster = Raster(values[..., : inks + bool(alpha)], is_cmyk=inks == 4, is_lossy=is_jpeg)
        raster.orientation, raster.profile = page.tags.valueof(274, 1), page.tags.valueof(34675)
        _apply_tiff_conventions(raster, page, model, premultiplied=alpha == 1)
        return raster


def _apply_tiff_conventions(raster: Raster, page: Any, model: str, premultiplied: bool) -> None:
    values = raster.values
    if model == "PALETTE":
        raster.values, palette = values[..., 0], page.colormap.T
        # Writers widen 8-bit palettes by 256 or by 257.
        is_8_bit = not (palette % 256).any() or not (palette % 257).any()
        raster.palette = (palette >> 8).astype(np.uint8) if is_8_bit else palette
        return
    white = 1 if values.dtype.kind in "bf" else 2 ** int(np.max(page.bitspersample)) - 1
    if values.dtype.kind == "u" and white not in (255, 65535):
        raster.white = white
    if model == "MINISWHITE":
        values[..., 0] = ~values[..., 0] if values.dtype == bool else white - values[..., 0]
    if premultiplied:
        straight = np.minimum(values[..., :-1] * (white / np.maximum(values[..., -1:], 1e-9, dtype=float)), white)
        values[..., :-1] = straight if values.dtype.kind == "f" else np.rint(straight)


def decode_file(path: PathLike, frame: int | None, max_pixels: int) -> Raster:
    checks.whole_number("max_pixels", max_pixels, 1)
    with Path(path).open("rb") as file, explaining(path):
        head = file.read(4096)
        file.seek(0)
        if not head:
            raise ImageError("the file is empty")
        if head.startswith(_TIFF_STARTS):
            return _decode_tiff(file, frame, max_pixels)
        if header := _NETPBM_HEADER.match(head):
            _chosen_frame(1, frame)
            return _decode_netpbm(file, header, max_pixels)
        return _decode_common(file, head, frame, max_pixels)

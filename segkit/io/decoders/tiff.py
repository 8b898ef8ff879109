"""TIFF, through tifffile."""

import re
import struct
from typing import Any, BinaryIO

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import ORIENTATION_TAG, Decoded, turned
from segkit.io.decoders import headers
from segkit.io.decoders.tiff_frames import Frame, find_frame
from segkit.io.depth import white_at
from segkit.io.pixels import check_size

_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_COLOUR_CHANNELS = {"MINISWHITE": 1, "MINISBLACK": 1, "PALETTE": 1, "RGB": 3, "YCBCR": 3, "SEPARATED": 4}
_JPEG, _JPEG2000, _WEBP = (6, 7, 33007, 34892), (33003, 33004, 33005, 34712), (34927, 50001)
_PREMULTIPLIED = 1
_OME_DEPTH = re.compile(r"""\bSignificantBits=["'](\d\d?)["']""")


def recognises(head: bytes) -> bool:
    return head.startswith(_STARTS)


def _ycbcr_to_rgb(page: Any) -> np.ndarray:
    """libtiff knows the subsampled layouts, and the tags that give the conversion."""
    import imagecodecs

    if page.dtype != np.uint8 or page.extrasamples:
        raise ImageError("it is YCbCr with alpha or with more than 8 bits: convert it to RGB")
    tiff = page.parent
    tiff.filehandle.seek(0)
    content = bytearray(tiff.filehandle.read())
    # libtiff cannot be asked for a child page, so this copy's header is pointed at the page.
    struct.pack_into(tiff.tiff.offsetformat, content, 8 if tiff.is_bigtiff else 4, page.offset)
    rgb = imagecodecs.tiff_decode(content, asrgb=True)[..., :3]
    # It also mirrors by the orientation, without ever transposing. Mirroring again gives the stored order.
    orientation = page.tags.valueof(ORIENTATION_TAG, 1)
    return turned(rgb, orientation - 4 if orientation > 4 else orientation)


def _read_values(frame: Frame) -> np.ndarray:
    """(H, W, samples), with YCbCr as RGB."""
    page, file = frame.page, frame.page.parent.filehandle
    skipped = frame.plane * page.nbytes
    ends = (offset + size for offset, size in zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) + skipped > file.size:
        raise ImageError("it is truncated")
    decoder_converts = page.compression in _JPEG and page.axes != "SYX" and not page.extrasamples
    if page.photometric.name == "YCBCR" and not decoder_converts:
        return _ycbcr_to_rgb(page)
    if not frame.plane:
        values = page.asarray()
    elif page.is_final:
        file.seek(page.dataoffsets[0] + skipped)
        values = file.read_array(page.parent.byteorder + page.dtype.char, page.size).reshape(page.shape)
    else:
        raise ImageError("it is a compressed stack without a page per frame: save one frame of it")
    return np.moveaxis(values, 0, 2) if page.axes == "SYX" else np.atleast_3d(values)


def _is_lossy(page: Any) -> bool:
    if page.compression not in (*_JPEG2000, *_WEBP):
        return page.compression in _JPEG
    size, offset = max(zip(page.databytecounts, page.dataoffsets, strict=True))  # any piece that is not empty
    page.parent.filehandle.seek(offset)
    piece = page.parent.filehandle.read(size)
    return headers.webp_is_lossy(piece) if page.compression in _WEBP else headers.jpeg2000_header(piece).is_lossy


def _palette(page: Any) -> np.ndarray:
    palette = page.colormap.T
    # Entries should have 16 bits. Some writers leave them at 8, and others widen them by 256 or by 257.
    if palette.max() <= 255:
        return palette.astype(np.uint8)
    is_widened = not (palette % 256).any() or not (palette % 257).any()
    return (palette >> 8).astype(np.uint8) if is_widened else palette


def _declared_white(page: Any) -> int | None:
    if page.dtype.kind not in "iu":
        return None
    stored_depth = int(np.max(page.bitspersample))
    if stored_depth != 8 * page.dtype.itemsize:
        return white_at(stored_depth)
    if stored_depth == 8:
        return None
    # Some writers give the largest value that occurs, so it is rounded up to a whole depth.
    tagged_depth = int(np.max(page.tags.valueof("MaxSampleValue", 0))).bit_length()
    ome_depth = max(map(int, _OME_DEPTH.findall(page.parent.ome_metadata or "")), default=0)
    depths = [depth for depth in (tagged_depth, ome_depth) if 0 < depth <= stored_depth]
    return white_at(min(depths)) if depths else None


def _undo_premultiplication(decoded: Decoded) -> None:
    values = decoded.values
    is_float = values.dtype.kind == "f"
    opaque = 1 if is_float else np.iinfo(values.dtype).max
    if decoded.white is not None and values.max() <= decoded.white:
        opaque = decoded.white
    straight = np.minimum(values[..., :-1] * (opaque / np.maximum(values[..., -1:], 1e-9, dtype=float)), opaque)
    values[..., :-1] = straight if is_float else np.rint(straight)


def _decode_frame(frame: Frame, max_pixels: int) -> Decoded:
    page = frame.page
    check_size("it", page.imagelength, page.imagewidth, max_pixels)
    model = getattr(page.photometric, "name", "unknown")
    if model not in _COLOUR_CHANNELS:
        raise ImageError(f"its colour model is {model}: convert it to RGB")
    channels = _COLOUR_CHANNELS[model]
    if page.imagedepth > 1 or page.samplesperpixel > channels + 1:
        raise ImageError(f"it is a stack of shape {page.shape}, not a grey or colour image: save one plane")
    alpha = page.extrasamples[0] if page.extrasamples else 0
    decoded = Decoded(
        _read_values(frame)[..., : channels + bool(alpha)],
        white=_declared_white(page),
        orientation=page.tags.valueof(ORIENTATION_TAG, 1),
        profile=page.tags.valueof("InterColorProfile"),
        is_cmyk=model == "SEPARATED",
        is_lossy=model == "YCBCR" or _is_lossy(page),
        is_negative=model == "MINISWHITE",
    )
    if model == "PALETTE":
        indices = decoded.values[..., 0]
        decoded.values = indices.astype(np.uint8) if indices.dtype == bool else indices
        decoded.palette = _palette(page)
    elif alpha == _PREMULTIPLIED:
        _undo_premultiplication(decoded)
    return decoded


def decode(file: BinaryIO, frame: int | None, max_pixels: int) -> Decoded:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        return _decode_frame(find_frame(tiff, frame), max_pixels)

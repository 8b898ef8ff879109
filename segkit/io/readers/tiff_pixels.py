"""The pixels of one TIFF page, whole or by window. A page is stored in *chunks*: tiles, or strips of whole rows."""

import itertools
import struct
from typing import Any

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import ORIENTATION_TAG, turned
from segkit.io.readers.tiff_frames import Plane, reopened
from segkit.io.windows import Window

JPEG = (6, 7, 33007, 34892)
_USUAL_LUMA_WEIGHTS = (299, 1000, 587, 1000, 114, 1000)
_USUAL_BLACK_AND_WHITE = (0, 1, 255, 1, 128, 1, 255, 1, 128, 1, 255, 1)


def _is_planar(page: Any) -> bool:
    return bool(page.axes == "SYX")


def _is_left_as_ycbcr(page: Any) -> bool:
    decoder_converts = page.compression in JPEG and not _is_planar(page) and not page.extrasamples
    return page.photometric.name == "YCBCR" and not decoder_converts


def needs_libtiff(page: Any) -> bool:
    """libtiff knows the layouts in which YCbCr's colour has fewer samples than its brightness."""
    return _is_left_as_ycbcr(page) and not (_is_planar(page) and page.subsampling == (1, 1))


def _through_libtiff(page: Any) -> np.ndarray:
    import imagecodecs

    tiff = page.parent
    tiff.filehandle.seek(0)
    content = bytearray(tiff.filehandle.read())
    # libtiff cannot be asked for a child page, so this copy's header is pointed at the page.
    struct.pack_into(tiff.tiff.offsetformat, content, 8 if tiff.is_bigtiff else 4, page.offset)
    rgb = imagecodecs.tiff_decode(content, asrgb=True)[..., :3]
    if rgb.shape[:2] != (page.imagelength, page.imagewidth):
        raise ImageError("it is YCbCr in a layout that libtiff does not convert: convert it to RGB")
    # It also mirrors by the orientation, without ever transposing. Mirroring again gives the stored order.
    orientation = page.tags.valueof(ORIENTATION_TAG, 1)
    return turned(rgb, orientation - 4 if orientation > 4 else orientation)


def _fractions(page: Any, tag: str, default: tuple[int, ...]) -> np.ndarray:
    numerators, denominators = np.reshape(page.tags.valueof(tag, default), (-1, 2)).T
    return (numerators / denominators).astype(np.float32)


def _ycbcr_to_rgb(values: np.ndarray, page: Any) -> np.ndarray:
    """By sections 20 and 21 of TIFF 6.0."""
    red_weight, green_weight, blue_weight = _fractions(page, "YCbCrCoefficients", _USUAL_LUMA_WEIGHTS)
    black, white = _fractions(page, "ReferenceBlackWhite", _USUAL_BLACK_AND_WHITE).reshape(3, 2).T
    luma, cb, cr = np.moveaxis((values - black) * np.array([255, 127, 127], np.float32) / (white - black), 2, 0)
    red = luma + cr * (2 - 2 * red_weight)
    blue = luma + cb * (2 - 2 * blue_weight)
    green = (luma - red_weight * red - blue_weight * blue) / green_weight
    return np.dstack([np.rint(each).clip(0, 255).astype(np.uint8) for each in (red, green, blue)])


def _chunks_under(page: Any, window: Window) -> list[int]:
    height, width = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
    down, across = -(-page.imagelength // height), -(-page.imagewidth // width)
    planes = range(page.samplesperpixel if _is_planar(page) else 1)
    rows = range(window.top // height, (window.bottom - 1) // height + 1)
    columns = range(window.left // width, (window.right - 1) // width + 1)
    return [(plane * down + row) * across + column for plane, row, column in itertools.product(planes, rows, columns)]


def _from_chunks(page: Any, window: Window) -> np.ndarray:
    """(H, W, samples). Chunks that were never written hold the nodata value."""
    values = np.full((*window.shape, page.samplesperpixel), page.nodata or 0, page.dtype)
    contents = {}
    with reopened(page.parent) as file:
        decode = page.decode
        for index in _chunks_under(page, window):
            if index < len(page.dataoffsets) and page.dataoffsets[index] and page.databytecounts[index]:
                file.seek(page.dataoffsets[index])
                contents[index] = file.read(page.databytecounts[index])
    for index, content in contents.items():  # other threads may have the file meanwhile
        decoded, corner, _ = decode(content, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
        first_sample, _, top, left, _ = corner
        _, height, width, samples = decoded.shape
        chunk = Window(top, left, top + height, left + width)
        shared = chunk.overlap(window)
        values[*shared.inside(window), first_sample : first_sample + samples] = decoded[0][shared.inside(chunk)]
    return values


def _samples_last(values: np.ndarray, page: Any) -> np.ndarray:
    return np.moveaxis(values, 0, 2) if _is_planar(page) else np.atleast_3d(values)


def _stored(plane: Plane, window: Window) -> np.ndarray:
    page, tiff = plane.page, plane.page.parent
    if window.shape == (page.imagelength, page.imagewidth) and not plane.skipped:
        with reopened(tiff):
            return _samples_last(page.asarray(), page)
    if page.is_final:  # uncompressed. It may be a single strip, which would be read whole.
        offset = page.dataoffsets[0] + plane.skipped * page.nbytes
        mapped = np.memmap(tiff.filehandle.path, tiff.byteorder + page.dtype.char, "r", offset, page.shape)
        return np.array(_samples_last(mapped, page)[window.slices], page.dtype)
    if plane.skipped:
        raise ImageError("it is a compressed stack without a page per frame: save one frame of it")
    return _from_chunks(page, window)


def read_plane(plane: Plane, window: Window) -> np.ndarray:
    """(H, W, samples), with YCbCr as RGB."""
    page = plane.page
    if not _is_left_as_ycbcr(page):
        return _stored(plane, window)
    if page.dtype != np.uint8 or page.extrasamples:
        raise ImageError("it is YCbCr with alpha or with more than 8 bits: convert it to RGB")
    values = None if needs_libtiff(page) else _stored(plane, window)
    with reopened(page.parent):
        return _through_libtiff(page)[window.slices] if values is None else _ycbcr_to_rgb(values, page)

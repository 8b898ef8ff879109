"""PNG files, compressed by libdeflate. They are about as small as Pillow's, and are made several times faster."""

import struct
import zlib
from collections.abc import Mapping

import numpy as np

from segkit._support.threads import row_bands, thread_map
from segkit.errors import ImageError

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_UP_FILTER = 2  # each byte is stored less the one above it
_CHUNK_BYTES = 2**22

Bytes = bytes | memoryview


def _chunk(name: bytes, body: Bytes) -> list[Bytes]:
    return [struct.pack(">I", len(body)), name, body, struct.pack(">I", zlib.crc32(body, zlib.crc32(name)))]


def _text_chunk(key: str, value: str) -> list[Bytes]:
    try:
        return _chunk(b"tEXt", f"{key}\0{value}".encode("latin-1"))
    except UnicodeEncodeError:  # the empty fields say: not compressed, and in no particular language
        return _chunk(b"iTXt", key.encode("latin-1") + b"\0" * 5 + value.encode())


def _filtered_rows(pixels: np.ndarray) -> np.ndarray:
    """Each row's filter, and then its bytes."""
    rows = np.empty((len(pixels), 1 + pixels[0].nbytes), np.uint8)
    rows[:, 0] = _UP_FILTER

    def fill(band: tuple[int, int]) -> None:
        top, bottom = band
        stored = np.ascontiguousarray(pixels[max(top - 1, 0) : bottom], pixels.dtype.newbyteorder(">"))
        stored = stored.reshape(len(stored), -1).view(np.uint8)
        if top == 0:
            rows[0, 1:] = stored[0]
        np.subtract(stored[1:], stored[:-1], out=rows[max(top, 1) : bottom, 1:])

    thread_map(fill, row_bands(pixels.shape, 250_000))
    return rows


def png_parts(pixels: np.ndarray, texts: Mapping[str, str]) -> list[Bytes]:
    """A file's bytes, in order. `pixels` are uint8 or uint16, and grey or RGB, perhaps with alpha."""
    import imagecodecs

    height, width, channels = np.atleast_3d(pixels).shape
    if pixels.dtype.kind != "u" or pixels.itemsize > 2 or channels not in _COLOUR_TYPES or pixels.size == 0:
        raise ImageError(f"a PNG cannot hold {pixels.dtype} values of shape {pixels.shape}")
    header = struct.pack(">IIBBxxx", width, height, 8 * pixels.itemsize, _COLOUR_TYPES[channels])
    packed = memoryview(imagecodecs.deflate_encode(_filtered_rows(pixels), level=1))
    starts = range(0, len(packed), _CHUNK_BYTES)
    chunks = [
        _chunk(b"IHDR", header),
        *(_text_chunk(key, value) for key, value in texts.items()),
        *thread_map(lambda start: _chunk(b"IDAT", packed[start : start + _CHUNK_BYTES]), starts),
        _chunk(b"IEND", b""),
    ]
    return [_SIGNATURE, *(part for chunk in chunks for part in chunk)]

"""PNG files, compressed by libdeflate. They are about as small as Pillow's, and are made several times faster."""

import operator
import struct
import zlib
from collections.abc import Callable, Mapping

import numpy as np

from segkit._support.threads import row_bands, thread_map
from segkit.errors import ImageError

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_UP_FILTER = 2  # each byte is stored less the one above it
_CHUNK_BYTES = 2**22
_ZLIB_HEADER = b"\x78\x01"
_LEAST_SHARED_BYTES = 2**22
_ZLIB_SHARE = 1 / 4  # it is half as fast as libdeflate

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


def _unfinished_stream(content: np.ndarray) -> bytes:
    packer = zlib.compressobj(1, wbits=-zlib.MAX_WBITS, strategy=zlib.Z_RLE)
    return _ZLIB_HEADER + packer.compress(content.data) + packer.flush(zlib.Z_SYNC_FLUSH)


def _compressed(content: np.ndarray) -> list[bytes]:
    """The parts of one zlib stream.

    Nothing can follow what libdeflate writes. So to use a second core, zlib takes the start of a large picture.
    """
    import imagecodecs

    if len(content) < _LEAST_SHARED_BYTES:
        return [bytes(imagecodecs.deflate_encode(content, level=1))]
    split = int(len(content) * _ZLIB_SHARE)
    tasks: list[Callable[[], bytes]] = [
        lambda: bytes(imagecodecs.deflate_encode(content[split:], level=1, raw=True)),
        lambda: _unfinished_stream(content[:split]),
        lambda: struct.pack(">I", imagecodecs.deflate_adler32(content)),
    ]
    rest, start, checksum = thread_map(operator.call, tasks)
    return [start, rest, checksum]


def png_parts(pixels: np.ndarray, texts: Mapping[str, str]) -> list[Bytes]:
    """A file's bytes, in order. `pixels` are uint8 or uint16, and grey or RGB, perhaps with alpha."""
    height, width, channels = np.atleast_3d(pixels).shape
    if pixels.dtype.kind != "u" or pixels.itemsize > 2 or channels not in _COLOUR_TYPES or pixels.size == 0:
        raise ImageError(f"a PNG cannot hold {pixels.dtype} values of shape {pixels.shape}")
    header = struct.pack(">IIBBxxx", width, height, 8 * pixels.itemsize, _COLOUR_TYPES[channels])
    parts = [memoryview(part) for part in _compressed(_filtered_rows(pixels).ravel())]
    bodies = [part[start : start + _CHUNK_BYTES] for part in parts for start in range(0, len(part), _CHUNK_BYTES)]
    chunks = [
        _chunk(b"IHDR", header),
        *(_text_chunk(key, value) for key, value in texts.items()),
        *thread_map(lambda body: _chunk(b"IDAT", body), bodies),
        _chunk(b"IEND", b""),
    ]
    return [_SIGNATURE, *(part for chunk in chunks for part in chunk)]

"""Facts that Pillow does not report, read from the headers of PNG, WebP, JPEG 2000 and AVIF data."""

import re
import struct
from typing import NamedTuple

_PNG_GREY = 0
_PNG_SIGNIFICANT_BITS = re.compile(rb"\0\0\0([\x01-\x04])sBIT(.{4})", re.DOTALL)  # size, name, a byte a channel
_JPEG2000_START = b"\xff\x4f\xff\x51"  # the code stream's first marker, then that of its sizes
_JPEG2000_CODING_STYLE = 0xFF52
_AV1_SETTINGS = re.compile(rb"\0\0\0.av1C\x81.(.)", re.DOTALL)  # size, name, version, profile, flags
_NCLX = re.compile(rb"\0\0\0\x13colrnclx\0(.)\0(.)", re.DOTALL)  # size, name, kind, primaries, curve
_AV1_IS_DEEP, _AV1_IS_12_BIT = 0x40, 0x20


class PngHeader(NamedTuple):
    depth: int
    is_grey: bool


def png_header(content: bytes) -> PngHeader:
    return PngHeader(depth=content[24], is_grey=content[25] == _PNG_GREY)


def png_significant_bits(content: bytes) -> bytes:
    """For each channel, if the file says."""
    found = _PNG_SIGNIFICANT_BITS.search(content)
    return found[2][: ord(found[1])] if found else b""


def webp_is_lossy(content: bytes) -> bool:
    at = 12  # past "RIFF", the size and "WEBP"
    while at + 8 <= len(content):
        name, size = struct.unpack_from("<4sI", content, at)
        if name == b"VP8 ":  # lossless pixels are in "VP8L"
            return True
        # An animation frame holds further chunks, after 16 bytes of its own.
        at += 8 + (16 if name == b"ANMF" else size + size % 2)
    return False


class Jpeg2000Header(NamedTuple):
    depth: int
    is_signed: bool
    is_lossy: bool


def jpeg2000_header(content: bytes) -> Jpeg2000Header:
    start = content.index(_JPEG2000_START, max(content.find(b"jp2c" + _JPEG2000_START), 0))
    is_signed, depth_less_one = divmod(content[start + 42], 128)  # of the first channel
    at = start + 2
    while True:
        marker, size = struct.unpack_from(">HH", content, at)
        if marker == _JPEG2000_CODING_STYLE:
            break
        at += 2 + size
    wavelet_is_reversible = content[at + 13] == 1
    return Jpeg2000Header(depth_less_one + 1, bool(is_signed), not wavelet_is_reversible)


def avif_depth(content: bytes) -> int:
    """The depth of the deepest picture in the file, since previews may be shallower."""
    deep = [flags[0] for flags in _AV1_SETTINGS.findall(content) if flags[0] & _AV1_IS_DEEP]
    return max((12 if flags & _AV1_IS_12_BIT else 10 for flags in deep), default=8)


def avif_nclx(content: bytes) -> tuple[int, int] | None:
    """The numbers of the main picture's primaries and curve."""
    found = _NCLX.search(content)
    return (ord(found[1]), ord(found[2])) if found else None

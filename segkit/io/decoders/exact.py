"""Decodes with imagecodecs the files whose values Pillow would narrow or shift, and large JPEG files."""

from typing import NamedTuple

import numpy as np

from segkit.io.decoded import Decoded
from segkit.io.decoders.headers import avif_depth, jpeg2000_header, jpeg_is_whole, png_chunks
from segkit.io.depth import white_at
from segkit.io.pixels import colour_channels

_PNG_GREY = 0


class PngHeader(NamedTuple):
    depth: int
    is_grey: bool


def png_header(content: bytes) -> PngHeader:
    return PngHeader(depth=content[24], is_grey=content[25] == _PNG_GREY)


def _png_white(colours: np.ndarray, significant_bits: int) -> int | None:
    """PNG asks writers to stretch shallow data to 16 bits, but many store it as it is."""
    if significant_bits >= 16:
        return white_at(16)
    fits = colours.max() <= white_at(significant_bits)
    # Stretched values that are dark enough to fit are multiples of the step, or one more.
    step = 2 ** (16 - significant_bits)
    if fits and (colours % step > 1).any():
        return white_at(significant_bits)
    return white_at(16)


def decode_png(content: bytes) -> Decoded:
    import imagecodecs

    decoded = Decoded(imagecodecs.png_decode(content))
    colours = colour_channels(decoded.values)
    bits_by_channel = dict(png_chunks(content)).get(b"sBIT", b"")[: colours.shape[2]]
    if colours.dtype == np.uint16 and any(bits_by_channel):
        decoded.white = _png_white(colours, max(bits_by_channel))
    return decoded


def decode_jpeg(content: bytes) -> Decoded | None:
    """The same pixels as Pillow's, in half the time and memory. None for a file that Pillow should judge."""
    import imagecodecs

    if not jpeg_is_whole(content):  # imagecodecs would finish a truncated picture in grey
        return None
    try:
        return Decoded(imagecodecs.jpeg8_decode(content))
    except imagecodecs.Jpeg8Error:
        return None


def decode_jpeg2000(content: bytes) -> Decoded:
    import imagecodecs

    header = jpeg2000_header(content)
    values = imagecodecs.jpeg2k_decode(content, planar=False)
    return Decoded(values, white=white_at(header.depth), is_centred=header.is_signed)


def decode_avif(content: bytes, index: int) -> Decoded:
    import imagecodecs

    values = imagecodecs.avif_decode(content, index=index)
    return Decoded(values, white=None if values.dtype == np.uint8 else white_at(avif_depth(content)))

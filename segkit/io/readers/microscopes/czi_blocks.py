"""A CZI's *subblocks*, each a rectangle of one channel's pixels.

czifile was rewritten in 2026, and only the earlier one runs on Python 3.11. All that tells them apart is here.
"""

from typing import Any, NamedTuple

import numpy as np

from segkit.errors import ImageError
from segkit.io.windows import Window

_ZSTD, _ZSTD_WITH_HEADER = 5, 6


class Subblock(NamedTuple):
    entry: Any  # czifile's
    place: dict[str, int]  # along each axis but X and Y. "S" is the scene, and "M" the tile of a mosaic.
    area: Window  # in full-size pixels
    shape: tuple[int, int, int]  # as stored: rows, columns and colours
    dtype: np.dtype


def subblock_of(entry: Any) -> Subblock:
    if hasattr(entry, "dims"):
        axes, dtype = entry.dims[:-1], entry.dtype
        place = {"S": entry.scene_index, "M": entry.mosaic_index}
    else:
        axes, dtype = entry.axes[:-1], np.dtype(entry.dtype).base
        place = {"S": -1, "M": entry.mosaic_index or 0}
    starts, sizes, stored = (
        dict(zip(axes, each, strict=False)) for each in (entry.start, entry.shape, entry.stored_shape)
    )
    top, left = starts.pop("Y"), starts.pop("X")
    if spanned := [axis for axis in starts if sizes[axis] > 1]:
        raise ImageError(f"it is a line scan or the like, whose blocks run along {spanned[0]}: export it as OME-TIFF")
    area = Window(top, left, top + sizes["Y"], left + sizes["X"])
    return Subblock(entry, place | starts, area, (stored["Y"], stored["X"], entry.stored_shape[-1]), np.dtype(dtype))


def _from_zstd(content: bytes, block: Subblock) -> np.ndarray:
    """The earlier czifile lacks it, but it is what ZEN now writes."""
    import imagecodecs

    header = content[: content[0]] if block.entry.compression == _ZSTD_WITH_HEADER else b""
    data = np.frombuffer(imagecodecs.zstd_decode(content[len(header) :]), np.uint8)
    if header[1:] == b"\1\1" and block.dtype.itemsize == 2:  # all the low bytes come before all the high ones
        data = data.reshape(2, -1).T.ravel()
    values = data.view(block.dtype).reshape(block.shape)
    return values[..., 2::-1] if block.shape[2] > 1 else values


def pixels_of(block: Subblock, file: Any) -> np.ndarray:
    """(H, W, 1), or red, green and blue."""
    is_rewritten = hasattr(block.entry, "dims")
    segment = block.entry.read_segment_data(file) if is_rewritten else block.entry.data_segment()
    if block.entry.compression in (_ZSTD, _ZSTD_WITH_HEADER):
        return _from_zstd(segment.data(raw=True), block)
    values = segment.data() if is_rewritten else segment.data(resize=False)
    return values.reshape(values.shape[-3:])[..., :3]

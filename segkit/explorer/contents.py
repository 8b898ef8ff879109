"""An image and its hierarchies, in the forms that the page's scripts unpack."""

import base64
import hashlib
import zlib
from typing import Any

import imageio.v3 as iio
import numpy as np

from segkit._support.threads import thread_map
from segkit.io.resampling import eight_bit
from segkit.methods.hierarchy.hierarchy import Hierarchy

_TILE_SIDE = 1024  # browsers limit the size of one picture
_MOST_LOSSLESS_PIXELS = 3_000_000
_JPEG_QUALITY = 90


def as_text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _packed(values: np.ndarray, dtype: str) -> str:
    return as_text(zlib.compress(values.astype(dtype).tobytes()))


def pixel_digest(pixels: np.ndarray, name: str) -> str:
    hashed = hashlib.sha256(ascii((name, pixels.shape)).encode())
    hashed.update(np.ascontiguousarray(pixels).data)
    return hashed.hexdigest()[:32]


def photo(pixels: np.ndarray) -> dict[str, Any]:
    """The image at full size, in tiles. A large one is compressed as JPEG, or the page would take tens of megabytes."""
    height, width = pixels.shape[:2]
    is_lossless = height * width <= _MOST_LOSSLESS_PIXELS
    kind = "png" if is_lossless else "jpeg"
    settings: dict[str, Any] = {} if is_lossless else {"quality": _JPEG_QUALITY, "subsampling": 0}

    def tile(corner: tuple[int, int]) -> dict[str, Any]:
        top, left = corner
        part = eight_bit(pixels[top : top + _TILE_SIDE, left : left + _TILE_SIDE])
        encoded = iio.imwrite("<bytes>", part, plugin="pillow", extension=f".{kind}", **settings)
        return {"top": top, "left": left, "bytes": as_text(encoded)}

    corners = [(top, left) for top in range(0, height, _TILE_SIDE) for left in range(0, width, _TILE_SIDE)]
    return {"type": f"image/{kind}", "tiles": thread_map(tile, corners)}


def runs_of(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The length and the value of each stretch of a row that has one value."""
    starts_run = np.ones(labels.shape, bool)
    starts_run[:, 1:] = labels[:, 1:] != labels[:, :-1]
    starts = np.flatnonzero(starts_run)
    return np.diff(starts, append=labels.size), labels.ravel()[starts]


def hierarchy(tree: Hierarchy) -> dict[str, Any]:
    """The finest regions as runs along the rows, each region's summed colours, and the merges in order."""
    lengths, regions = runs_of(tree.labels)
    starts = lengths.cumsum() - lengths
    colour_sums = [
        np.bincount(regions, np.add.reduceat(plane.ravel(), starts, dtype=float), tree.n_regions + 1)
        for plane in np.moveaxis(tree.image, 2, 0)
    ]
    return {
        "regionCount": tree.n_regions,
        "runLengths": _packed(lengths, "<u4"),
        "runRegions": _packed(regions, "<u4"),
        "colourSums": _packed(np.column_stack(colour_sums) * (255 / np.iinfo(tree.image.dtype).max), "<f8"),
        "joins": _packed(tree.joins, "<u4"),
        "levels": _packed(tree.levels, "<f8"),
    }


def borders(tree: Hierarchy) -> dict[str, str]:
    """The region graph, over which strokes grow. The page measures the borders' lengths itself."""
    graph = tree.graph
    return {
        "pairs": _packed(graph.pairs, "<u4"),
        "strengths": _packed(graph.strengths, "<f8"),
        "levels": _packed(graph.levels, "<f8"),
    }

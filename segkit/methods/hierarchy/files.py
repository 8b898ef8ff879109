"""A hierarchy's `.npz` file."""

import numpy as np

from segkit._support.archive import ArchiveFormat
from segkit._support.files import PathLike
from segkit._version import __version__
from segkit.errors import DataError
from segkit.methods.hierarchy.tree import Edges, Tree, segment_numbers
from segkit.regions.adjacency import pair_keys

# A pixel takes 7 bytes, or 10 with 16-bit colours, so the largest image that is read by default fits twice over.
HIERARCHY_FORMAT = ArchiveFormat("segkit-hierarchy", 1, DataError, max_bytes=4 * 2**30, least_item_size=1)


def write_hierarchy(path: PathLike, tree: Tree, pixels: np.ndarray, default_level: float) -> None:
    arrays = {
        "image": pixels,
        "labels": tree.labels,
        "joins": tree.joins,
        "levels": tree.heights,
        "default_level": float(default_level),
        **tree.edges._asdict(),
    }
    HIERARCHY_FORMAT.write(path, arrays, {"segkit": __version__})


def _array(
    arrays: dict[str, np.ndarray], name: str, dtype: type, shape: tuple[int | None, ...], low: float, high: float
) -> np.ndarray:
    """Kernels do not check indices, so everything is checked here. None in `shape` is any length."""
    array = arrays[name]
    has_shape = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if not has_shape or not np.can_cast(array.dtype, dtype, "equiv"):
        raise DataError(f"{name} has the wrong shape or type")
    if array.size and not low <= array.min() <= array.max() <= high:
        raise DataError(f"{name} holds values outside {low:,} to {high:,}")
    return np.ascontiguousarray(array, dtype)


def _checked(arrays: dict[str, np.ndarray]) -> tuple[Tree, np.ndarray, float]:
    labels = _array(arrays, "labels", np.int32, (None, None), 0, np.size(arrays.get("labels", 0)))
    count = int(labels.max(initial=0))
    is_used = np.zeros(count + 1, bool)
    for row in labels:
        is_used[row] = True
    if not is_used[1:].all():
        raise DataError("its regions are not numbered from 1 without gaps")
    is_deep = "image" in arrays and arrays["image"].itemsize == 2
    pixels = _array(arrays, "image", np.uint16 if is_deep else np.uint8, (*labels.shape, 3), 0, 65_535)

    joins = _array(arrays, "joins", np.int32, (None, 2), 1, count)
    heights = _array(arrays, "levels", np.float64, (len(joins),), 0, 1)
    if (np.diff(heights) < 0).any() or segment_numbers(count, joins).max() != count - len(joins):
        raise DataError("its merges do not form a tree with ascending levels")

    pairs = _array(arrays, "pairs", np.int32, (None, 2), 1, count)
    if (np.diff(pair_keys(pairs)) <= 0).any():
        raise DataError("its pairs of regions are out of order")
    lengths = _array(arrays, "lengths", np.int64, (len(pairs),), 1, 2 * labels.size)
    strengths = _array(arrays, "strengths", np.float64, (len(pairs),), 0, 1)
    level = _array(arrays, "default_level", np.float64, (), 0, 1).item()
    return Tree(labels, count, joins, heights, Edges(pairs, lengths, strengths)), pixels, level


def read_hierarchy(path: PathLike) -> tuple[Tree, np.ndarray, float]:
    """What `write_hierarchy` was given."""
    arrays, _ = HIERARCHY_FORMAT.read(path)
    with HIERARCHY_FORMAT.explaining_damage(path):
        return _checked(arrays)

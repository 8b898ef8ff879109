"""What is kept of one labelled tile.

A *component* is a connected part of one label within the tile, and the tile's *frame* is its outermost pixels. A tile
is labelled with a margin around it, so it has an opinion on the pixels just outside. Where it gives one the same label
as the frame pixel beside it, it *claims* that pixel for the component. Classes need no opinion, since their values mean
the same in every tile: a component claims all the pixels beside it, but joins only those of its own value.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit.io.windows import Window
from segkit.regions.components import NEIGHBOURS, split_into_components
from segkit.regions.joining import touching_pairs
from segkit.tiling.workspace import Record, packed

STRIP = 256  # rows that are stored, and so read, together
AREA = -1  # the last column of a component's totals
_NONE: Mapping[str, Any] = MappingProxyType({})


@lean_kernel
def _survey(
    components: np.ndarray, labels: np.ndarray, areas: np.ndarray, values: np.ndarray, starts: np.ndarray
) -> None:
    """Each component's area and label, and how many components start in each row."""
    for y in range(components.shape[0]):
        row, end = components[y], 0
        while end < len(row):  # a run at a time
            start, component = end, row[end]
            while end < len(row) and row[np.uintp(end)] == component:
                end += 1
            if areas[component] == 0 and component != 0:
                values[component] = labels[y, start]
                starts[y] += 1
            areas[component] += end - start


def _frame(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns, in reading order."""
    height, width = shape
    ends = np.arange(height)[:, None] * width + (0, width - 1)
    places = np.union1d(ends, ends[[0, -1], :1] + np.arange(width))
    return np.divmod(places, width)


def _claims(
    labels: np.ndarray, window: Window | None, tile: Window, width: int, connectivity: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each claim: its pixel's index in the frame, and the claimed pixel's (row, column) in the raster."""
    frame = np.column_stack(_frame(tile.shape)) + tile[:2]
    steps = np.array(NEIGHBOURS[: connectivity // 2])
    indices = np.repeat(np.arange(len(frame)), connectivity)
    beside = (frame[:, None] + np.vstack([steps, -steps])).reshape(-1, 2)

    def lies_in(area: Window) -> np.ndarray:
        return ((beside >= area[:2]) & (beside < area[2:])).all(axis=1)

    is_outside = lies_in(window or Window(0, 0, tile.bottom + 1, width)) & ~lies_in(tile)
    indices, beside = indices[is_outside], beside[is_outside]
    if window is None:
        return indices, beside
    own, other = (labels[tuple((points - window[:2]).T)] for points in (frame[indices], beside))
    is_claimed = (own == other) & (own > 0)
    return indices[is_claimed], beside[is_claimed]


def _neighbours_of_small(components: np.ndarray, is_small: np.ndarray, connectivity: int) -> np.ndarray:
    """(n, 2): a small component, and one that it touches."""
    if not is_small.any():
        return np.empty((0, 2), np.int32)
    pairs = touching_pairs(components, len(is_small) - 1, connectivity)
    return np.vstack([pairs[is_small[pairs[:, 0]]], pairs[is_small[pairs[:, 1]], ::-1]])


class TileLabels(NamedTuple):
    """What a method makes of one tile."""

    labels: np.ndarray  # 0 is left out
    window: Window | None  # that they fill, which holds the tile. For classes it is None, and they fill just the tile.
    summed: Sequence[np.ndarray] = ()  # of the tile's shape. Their sums become each component's first totals.
    planes: Mapping[str, np.ndarray] = _NONE  # of the tile's shape, to be read back by window
    facts: Record = _NONE  # anything else to keep


def tile_record(found: TileLabels, tile: Window, width: int, connectivity: int, min_size: int) -> Record:
    """Of a tile in a raster of this `width`."""
    labels, window = found.labels, found.window
    own = np.ascontiguousarray(labels[tile.inside(window or tile)], np.int32)
    components, count = split_into_components(own, own > 0, connectivity)
    areas, values, starts = np.zeros(count + 1), np.zeros(count + 1, np.int32), np.zeros(len(own), np.int32)
    _survey(components, own, areas, values, starts)
    rows, columns = _frame(tile.shape)
    frame_components = components[rows, columns]
    claiming, claimed = _claims(labels, window, tile, width, connectivity)
    is_small = np.zeros(count + 1, bool)
    is_small[frame_components[claiming]] = areas[frame_components[claiming]] < min_size
    record: dict[str, Any] = {
        "values": values,
        "joins_by_value": window is None,
        "frame_values": values[frame_components],
        "starts": starts,
        "totals": np.column_stack(
            [*(np.bincount(components.ravel(), each.ravel(), count + 1) for each in found.summed), areas]
        ),
        "frame_pixels": (rows + tile.top) * np.int64(width) + columns + tile.left,
        "frame_components": frame_components,
        "claiming_components": frame_components[claiming],
        "claimed_pixels": claimed[:, 0] * np.int64(width) + claimed[:, 1],
        "small_pairs": _neighbours_of_small(components, is_small, connectivity),
    }
    for name, plane in {"components": components, **found.planes}.items():
        record |= {f"{name}_{top // STRIP}": packed(plane[top : top + STRIP]) for top in range(0, len(plane), STRIP)}
    return record | dict(found.facts)

"""An image's features, and their means over its regions.

A network's time and memory grow faster than its input, so it sees a large image in windows that overlap. Each window's
features fade out across the overlap, which leaves no seam.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit._support.progress import track
from segkit.errors import FeatureError
from segkit.features.source import FeatureSource
from segkit.io.windows import Window, overlapping_blocks
from segkit.regions.nearest import filled_from_nearest
from segkit.results.label_map import eight_bit

_LONGEST_SIDE, _OVERLAP = 1000, 140  # of windows, in the pixels that the network sees


def network_windows(shape: Sequence[int], scale: float, part: Window | None = None) -> list[Window]:
    """All, or those that reach into a `part`. Only the image's shape decides them, so tiles get what the whole does."""
    blocks = overlapping_blocks(shape, _LONGEST_SIDE / scale, _OVERLAP / scale)
    return [window for window, _ in blocks if part is None or window.overlap(part).size]


def grid_of(source: FeatureSource, pixels: np.ndarray, valid: np.ndarray, scale: float) -> np.ndarray:
    """What lies under a mask changes nothing."""
    return source.grid(eight_bit(filled_from_nearest(pixels, valid)), scale)


class _Axis(NamedTuple):
    """Where some rows, or some columns, of labels lie in a grid."""

    indices: np.ndarray
    before: np.ndarray  # the cell whose centre comes before each
    after: np.ndarray
    shares: np.ndarray  # of the cell after
    weights: np.ndarray  # they fade towards another window


def _axis(centres: np.ndarray, span: slice, length: int, cells: int, overlap: float) -> _Axis:
    indices = np.flatnonzero((centres >= span.start) & (centres < span.stop))
    centres, weights = centres[indices], np.ones(len(indices))
    for has_neighbour, depths in ((span.start > 0, centres - span.start), (span.stop < length, span.stop - centres)):
        if has_neighbour:
            weights = np.minimum(weights, depths / overlap)
    positions = ((centres - span.start) * cells / (span.stop - span.start) - 0.5).clip(0, cells - 1)
    before = positions.astype(np.intp)
    return _Axis(indices, before, np.minimum(before + 1, cells - 1), positions - before, weights)


@lean_kernel
def _add_to_regions(
    labels: np.ndarray, grid: np.ndarray, rows: _Axis, columns: _Axis, line: np.ndarray, sums: np.ndarray
) -> None:
    """Bilinear interpolation, without enlarging the grid. The last column of `sums` gets the weights."""
    channels = grid.shape[2]
    for i, y in enumerate(rows.indices):
        above, below, down = grid[rows.before[i]], grid[rows.after[i]], np.float32(rows.shares[i])
        for cell in range(len(line)):
            for channel in range(channels):
                line[cell, channel] = above[cell, channel] + down * (below[cell, channel] - above[cell, channel])
        j = 0
        while j < len(columns.indices):  # a run of one label between two cells at a time
            label, before, after = labels[y, columns.indices[j]], columns.before[j], columns.after[j]
            weight = weight_after = 0.0
            while j < len(columns.indices) and labels[y, columns.indices[j]] == label and columns.before[j] == before:
                weight += rows.weights[i] * columns.weights[j]
                weight_after += rows.weights[i] * columns.weights[j] * columns.shares[j]
                j += 1
            own, left, right = sums[label], line[before], line[after]
            of_left, of_right = np.float32(weight - weight_after), np.float32(weight_after)
            for channel in range(channels):
                own[channel] += of_left * left[channel] + of_right * right[channel]
            own[channels] += weight


class FeatureMap(NamedTuple):
    shape: tuple[int, ...]  # of the image
    scale: float  # the network saw it this many times larger along each side
    grids: dict[Window, np.ndarray]  # (rows, columns, channels) float32, which spans its window

    @classmethod
    def of(cls, source: FeatureSource, pixels: np.ndarray, valid: np.ndarray, scale: float = 1.0) -> "FeatureMap":
        windows = track("Features", network_windows(valid.shape, scale))
        return cls(valid.shape, scale, {w: grid_of(source, pixels[w.slices], valid[w.slices], scale) for w in windows})

    @property
    def channels(self) -> int:
        counts = {grid.shape[2] for grid in self.grids.values()}
        if len(counts) > 1:
            raise FeatureError(f"the features have {min(counts)} channels in one place, but {max(counts)} in another")
        return counts.pop()

    def transformed(self, transform: Callable[[np.ndarray], np.ndarray]) -> "FeatureMap":
        return self._replace(grids={window: transform(grid) for window, grid in self.grids.items()})

    def region_means(self, labels: np.ndarray, count: int, part: Window | None = None) -> np.ndarray:
        """(count + 1, channels) means under the labels 0..count. Those span the image, or its `part`, at any size."""
        labels, part = np.require(labels, np.int32, ["C", "W"]), part or Window.whole(self.shape)
        centres = [
            span.start + (np.arange(side) + 0.5) * (span.stop - span.start) / side
            for span, side in zip(part.slices, labels.shape, strict=True)
        ]
        sums = np.zeros((count + 1, self.channels + 1), np.float32)
        for window, grid in self.grids.items():
            rows, columns = (
                _axis(centres[axis], window.slices[axis], self.shape[axis], grid.shape[axis], _OVERLAP / self.scale)
                for axis in (0, 1)
            )
            _add_to_regions(
                labels, np.require(grid, np.float32, ["C", "W"]), rows, columns, np.empty(grid.shape[1:], "f4"), sums
            )
        return sums[:, :-1] / np.maximum(sums[:, -1:], np.float32(1e-12))

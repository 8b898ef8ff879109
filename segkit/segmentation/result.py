"""A segmented image, and the pictures and table made from it."""

import math

import numpy as np

from segkit._support.files import PathLike, write_csv
from segkit._support.jit import kernel
from segkit._support.threads import row_bands
from segkit.io.writing import png_bytes

TABLE_FORMAT_VERSION = 1
_BOUNDARY_COLOUR = (255, 235, 0)
_COLUMNS = ("area", "row", "column", "red", "green", "blue")
_BOX = ("top", "left", "bottom", "right")


@kernel
def _region_sums(labels: np.ndarray, count: int, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums, boxes = np.zeros((count + 1, 6)), np.zeros((count + 1, 4), np.int32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if sums[label, 0] == 0:
                boxes[label, 0], boxes[label, 1] = y, x
            boxes[label, 1], boxes[label, 2], boxes[label, 3] = (
                min(boxes[label, 1], x),
                y + 1,
                max(boxes[label, 3], x + 1),
            )
            sums[label, 0] += 1
            sums[label, 1] += y
            sums[label, 2] += x
            for channel in range(3):
                sums[label, 3 + channel] += pixels[y, x, channel]
    return sums[1:], boxes[1:]


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """A copy as uint8."""
    return pixels.copy() if pixels.dtype == np.uint8 else (pixels // 257 + (pixels % 257 > 128)).astype(np.uint8)


def draw_boundaries(picture: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Draw on an 8-bit picture, with lines that stay visible when a large one is shown small."""
    edges = np.zeros(labels.shape, bool)
    edges[:-1] = labels[:-1] != labels[1:]
    edges[:, :-1] |= labels[:, :-1] != labels[:, 1:]
    for step in range(round(math.sqrt(labels.size) / 1000) - 1):
        near, far = (np.s_[1:], np.s_[:-1]) if step % 2 == 0 else (np.s_[:-1], np.s_[1:])
        edges[near] |= edges[far]
        edges[:, near] |= edges[:, far]
    picture[edges] = (*_BOUNDARY_COLOUR, 255)[: picture.shape[2]]
    return picture


class Segmentation:
    """The outcome of `segment` or of a cut.

    Attributes
    ----------
    labels : (H, W) int32. Segments are connected and numbered from 1 in reading order; 0 is masked out.
    n_segments : how many there are.
    """

    def __init__(self, labels: np.ndarray, n_segments: int, pixels: np.ndarray) -> None:
        self.labels = labels
        self.n_segments = int(n_segments)
        self._pixels = pixels

    def regions(self) -> dict[str, np.ndarray]:
        """One array per column: `label`, `area`, the centroid's `row` and `column`, the box (`top`, `left`,
        and the exclusive `bottom`, `right`), and the mean `red`, `green` and `blue` in 0-255."""
        labels = np.ascontiguousarray(self.labels, np.int32)
        sums, boxes = _region_sums(labels, int(labels.max()), self._pixels)
        sums[:, 1:] /= np.maximum(sums[:, :1], 1)
        if self._pixels.dtype == np.uint16:
            sums[:, 3:] /= 257
        means = dict(zip(_COLUMNS, sums.T, strict=True))
        return {
            "label": np.arange(1, len(sums) + 1),
            "area": means["area"].astype(np.int64),
            **{name: means[name] for name in ("row", "column")},
            **dict(zip(_BOX, boxes.T, strict=True)),
            **{name: means[name] for name in ("red", "green", "blue")},
        }

    def save_regions(self, path: PathLike) -> None:
        """Write `regions()` as CSV."""
        table = self.regions()
        rows = zip(*(column.round(4) for column in table.values()), strict=True)
        write_csv(path, [*table, "format_version"], ((*row, TABLE_FORMAT_VERSION) for row in rows))

    def overlay(self) -> np.ndarray:
        """(H, W, 3) uint8: the image with boundaries drawn, and masked-out pixels dimmed."""
        picture = eight_bit(self._pixels[..., :3])
        picture[self.labels == 0] //= 3
        return draw_boundaries(picture, self.labels)

    def mean_colours(self) -> np.ndarray:
        """(H, W, 3) uint8: each segment in its mean colour, and masked-out pixels black."""
        table = self.regions()
        palette = np.zeros((len(table["label"]) + 1, 3), np.uint8)
        palette[1:] = np.rint(np.column_stack([table["red"], table["green"], table["blue"]]))
        picture = np.empty((*self.labels.shape, 3), np.uint8)
        for top, bottom in row_bands(self.labels.shape):
            picture[top:bottom] = palette[self.labels[top:bottom]]
        return picture

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<Segmentation of {width} x {height} pixels into {self.n_segments} segments>"

    def preview(self, longest_side: int) -> "Segmentation":
        step = math.ceil(max(self.labels.shape) / longest_side)
        return Segmentation(self.labels[::step, ::step], self.n_segments, self._pixels[::step, ::step])

    def _repr_png_(self) -> bytes:
        return png_bytes(self.preview(1200).overlay())

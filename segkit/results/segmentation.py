"""A segmented image, and the pictures and table made from it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from segkit._support.files import PathLike, write_csv
from segkit._support.progress import track
from segkit._support.threads import row_bands, thread_map
from segkit.composites import Origin
from segkit.io.resampling import eight_bit
from segkit.io.windows import Window
from segkit.io.writing import png_bytes
from segkit.results import region_table
from segkit.results.label_map import FIRST_PIXEL, LabelMap

TABLE_FORMAT_VERSION = 1
_BOUNDARY_COLOUR = (255, 235, 0)
_UNROUNDED = ("x", "y", "map_area", "area_", "band_")


def _boundaries(labels: np.ndarray, thickenings: int) -> np.ndarray:
    edges = np.zeros(labels.shape, bool)
    np.not_equal(labels[:-1], labels[1:], out=edges[:-1])
    edges[:, :-1] |= labels[:, :-1] != labels[:, 1:]
    for step in range(thickenings):
        near, far = (np.s_[1:], np.s_[:-1]) if step % 2 == 0 else (np.s_[:-1], np.s_[1:])
        edges[near] |= edges[far]
        edges[:, near] |= edges[:, far]
    return edges


def draw_boundaries(picture: np.ndarray, labels: np.ndarray, *, thickens: bool = True) -> np.ndarray:
    """Draw on an 8-bit picture. Thickened lines stay visible when a large one is shown small."""
    thickenings = max(round(math.sqrt(labels.size) / 1000) - 1, 0) if thickens else 0

    def draw(band: tuple[int, int]) -> None:
        top, bottom = band
        above = min(top, thickenings)  # lines spread into the band from the rows round it
        edges = _boundaries(labels[top - above : bottom + thickenings + 1], thickenings)[above:][: bottom - top]
        positions = np.divmod(np.flatnonzero(edges), labels.shape[1])
        picture[top:bottom][positions] = (*_BOUNDARY_COLOUR, 255)[: picture.shape[2]]

    thread_map(draw, row_bands(labels.shape, 500_000))
    return picture


class Segmentation(LabelMap):
    """The outcome of `segment`, of `superpixels` or of a cut. `np.asarray` gives its labels.

    Attributes
    ----------
    labels : (H, W) int32. Segments are connected and numbered from 1 in reading order; 0 is masked out.
        With `start_label=0`, every value is one lower.
    n_segments : how many there are.

    Examples
    --------
    >>> result = segkit.segment(np.uint8([[0, 0, 255]]), threshold=5)
    >>> result.labels.tolist(), result.regions()["area"].tolist()
    ([[1, 1, 2]], [2, 1])
    """

    _pixels: np.ndarray
    hierarchy: Any = None  # for segkit's own use: what it was cut from, if that is to be saved too

    def __init__(
        self,
        labels: np.ndarray,
        n_segments: int,
        pixels: np.ndarray,
        *,
        start_label: int = 1,
        origin: Origin | None = None,
    ) -> None:
        super().__init__(labels, pixels=pixels, origin=origin)
        self.n_segments = int(n_segments)
        self._start_label = start_label

    @property
    def valid(self) -> np.ndarray:
        """(H, W) bool: false where pixels are masked out or transparent."""
        return self.labels >= self._start_label

    def _class_names(self, present: list[int]) -> None:
        return None

    @property
    def n_labels(self) -> int:
        return self.n_segments

    @property
    def nodata(self) -> int:
        return self._start_label - 1

    @property
    def _picture_step(self) -> int:
        return 1

    def _from_one(self, window: Window, step: int = 1) -> np.ndarray:
        return np.add(self.read(window, step), 1 - self._start_label, dtype=np.int32, order="C", casting="unsafe")

    def parts(self) -> Iterator[tuple[Window, np.ndarray]]:
        """For segkit's own use: each window, with its labels counted from 1."""
        return ((window, self._from_one(window)) for window in self.windows())

    def _blocks(self) -> Iterator[region_table.Block]:
        for window in track("Measuring", self.windows()):
            yield region_table.Block(self._from_one(window), self._pixels_in(window), window.top, window.left)

    def _last_from_one(self) -> int:
        return self.n_segments if self.is_tiled else int(self.labels.max()) + 1 - self._start_label

    def _colour_unit(self) -> float:
        return np.iinfo(self._pixels_in(FIRST_PIXEL).dtype).max / 255

    def table(self) -> dict[str, np.ndarray]:
        """Measure each segment. It is also called `regions`.

        Returns
        -------
        One array per column:

        - `label`, `area`, and the centroid's `row` and `column`
        - the box: `top`, `left`, and the exclusive `bottom` and `right`
        - the mean `red`, `green` and `blue`, in 0-255
        - `perimeter` in pixel sides, holes included, and `compactness`, which is 4π area / perimeter²
        - `major_axis`, `minor_axis`, `eccentricity` and `orientation` of the ellipse with the same moments. The
          orientation is in radians from the vertical, anticlockwise. The last two allow for oblong pixels.
        - `red_std`, `green_std` and `blue_std`: the colours' standard deviations
        - `neighbours`: how many segments share a pixel side with it
        - of a georeferenced raster: the centroid's `x` and `y` on the map, and the `map_area`
        - with a pixel size: `area_um2`, or in its own unit. On a map it is `area_m2`, on the ground.
        - of any image that is more than a plain picture: `band_1_mean` and so on, in its own units

        Examples
        --------
        >>> table = segkit.segment(np.uint8([[0, 0, 255]]), threshold=5).table()
        >>> table["area"].tolist(), table["perimeter"].tolist()
        ([2, 1], [6, 4])
        """
        from segkit.results.outlines.features import band_totals, measured_columns

        count, windows = self._last_from_one(), self.windows()
        rimmed = (region_table.with_rim(self._from_one, window, self.shape) for window in windows)
        table: dict[str, np.ndarray] = {"label": np.arange(count) + self._start_label}
        table |= region_table.region_columns(self._blocks, rimmed, count, self._colour_unit(), self.ruler)
        if self.placement.is_on_map:
            x, y = self.placement.apply(np.column_stack([table["column"], table["row"]]) + 0.5).T
            table |= {"x": x, "y": y, "map_area": table["area"] * self.placement.pixel_area}
        if ruler := self.ruler:
            table |= ruler.area_column(ruler.areas(table["area"], self.parts()))
        if self._origin and not self._origin.is_plain_picture:
            raster = self._origin.raster
            table |= measured_columns(band_totals(self.parts(), count, raster), raster)
        return table

    def save_table(self, path: PathLike) -> None:
        """Write `table()` as CSV. It is also called `save_regions`."""
        self._protect_source(path)
        columns = list(self.table().items())
        versions = np.full(len(columns[0][1]), TABLE_FORMAT_VERSION)
        # The version keeps the place that it had when `blue` was the last column.
        columns.insert([name for name, _ in columns].index("blue") + 1, ("format_version", versions))
        # Degrees and reflectances may be tiny, so they keep every digit.
        cells = (values if name.startswith(_UNROUNDED) else values.round(4) for name, values in columns)
        rows = zip(*(values.tolist() for values in cells), strict=True)
        write_csv(path, [name for name, _ in columns], rows)

    regions, save_regions = table, save_table

    def overlay(self) -> np.ndarray:
        """(H, W, 3) uint8: the image with boundaries drawn, and masked-out pixels dimmed."""
        picture = eight_bit(self._pixels[..., :3])
        if self.labels.min() < self._start_label:
            np.floor_divide(picture, 3, out=picture, where=~self.valid[..., None])
        return draw_boundaries(picture, self.labels)

    def reduced_picture(self, stage: str, draw: Callable[..., np.ndarray], more: LabelMap | None = None) -> np.ndarray:
        """For segkit's own use: what `draw` makes of the pixels, the labels and any `more`. Only tiles reduce it."""
        return draw(self._pixels, self.labels, *([] if more is None else [more.labels]))

    def numbered_by(self, stage: str, find: Callable[[Window], tuple[np.ndarray, int]]) -> "Segmentation":
        """For segkit's own use: other segments of the same image. `find` numbers those of any window."""
        return Segmentation(*find(Window.whole(self.shape)), self._pixels, origin=self._origin)

    def redrawn(self, stage: str, title: str, labels_in: Callable[[Window], np.ndarray]) -> "Segmentation":
        """For segkit's own use: the same segments, on other pixels."""
        labels = np.vstack([labels_in(window) for window in track(title, self.windows())])
        return Segmentation(labels, self.n_segments, self._pixels, origin=self._origin)

    def mean_colours(self) -> np.ndarray:
        """(H, W, 3) uint8: each segment in its mean colour, and masked-out pixels black."""
        table = region_table.position_and_colour(self._blocks(), self._last_from_one(), self._colour_unit())
        palette = np.zeros((len(table["area"]) + 1, 3), np.uint8)
        palette[1:] = np.rint(np.column_stack([table[name] for name in region_table.COLOURS]))
        labels = self._from_one(Window.whole(self.shape), self._picture_step)
        picture = np.empty((*labels.shape, 3), np.uint8)
        bands = [slice(*band) for band in row_bands(labels.shape, 100_000)]
        thread_map(lambda band: palette.take(labels[band], axis=0, out=picture[band]), bands)
        return picture

    def __repr__(self) -> str:
        height, width = self.shape
        return f"<Segmentation of {width} x {height} pixels into {self.n_segments} segments>"

    def preview(self, longest_side: int) -> "Segmentation":
        step = math.ceil(max(self.labels.shape) / longest_side)
        labels, pixels = self.labels[::step, ::step], self._pixels[::step, ::step]
        return Segmentation(labels, self.n_segments, pixels, start_label=self._start_label)

    def _repr_png_(self) -> bytes:
        return png_bytes(self.preview(1200).overlay())

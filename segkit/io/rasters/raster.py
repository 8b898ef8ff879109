"""An image that has been opened, and is read only as far as it is needed."""

import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support import checks
from segkit._support.archive import digest
from segkit.defaults import MAX_PIXELS, OVERVIEW_PIXELS
from segkit.io.decoded import Decoded, Roles, explaining
from segkit.io.marks import as_bands, as_full_range
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.bands import Bands, checked_bands, is_nodata, valid_in
from segkit.io.rasters.colouring import Colouring, Pixels
from segkit.io.rasters.ground import Ruler, ruler_on_map
from segkit.io.rasters.overview import reduced
from segkit.io.rasters.placement import HasPlacement, Placement
from segkit.io.rasters.ranges import ValueRange, checked_range
from segkit.io.rasters.stacks import PlaceInStack, Sizes, Stack
from segkit.io.readers.reader import ArrayReader, MemoryReader, Reader
from segkit.io.reading import Reading
from segkit.io.windows import Window, checked_window


@dataclass(frozen=True, eq=False, repr=False)
class Raster(HasPlacement):
    """What `open_raster` returns. Every call that takes an image takes one, and keeps its place on the map.

    Attributes
    ----------
    shape : (H, W).
    n_bands : how many values each pixel has once it is read. Grey counts as 3.
    value_range : the stored values that are black and white. Finding them may take a pass over the raster.
    crs, transform : the coordinate reference system as well-known text, and the six numbers of rasterio's `Affine`.
        Both are None unless the raster is georeferenced.
    pixel_size : a pixel's `width`, `height` and `unit`, or None if that is not known. On a map they are metres on
        the ground, at the raster's middle.
    sizes : the lengths of its series' axes, as {"T": 5, "Z": 20, "C": 2, "Y": 512, "X": 512}. Time, depth and channels
        are there only if they are longer than 1.
    position : its `series`, `series_name`, `t` and `z`, as far as its file has them.
    z_spacing : the micrometres from one slice to the next, or None.
    channel_names : one for each stored band, or "" where the file gives none.

    Examples
    --------
    >>> raster = segkit.open_raster(np.zeros((5, 30, 40), np.int16), value_range=(0, 10_000))
    >>> raster.shape, raster.n_bands, raster.crs
    ((30, 40), 5, None)
    """

    reader: Reader
    colouring: Colouring
    window: Window  # among the reader's pixels
    placement: Placement  # of the window
    full_shape: tuple[int, int]  # of the source at full size
    reading: Reading  # as it was opened
    stated_size: PixelSize | None  # of a full-size pixel, by its file
    place_in_stack: PlaceInStack
    stack: Stack

    @property
    def shape(self) -> tuple[int, int]:
        return self.window.shape

    @property
    def n_bands(self) -> int:
        with self._explaining():
            return self.colouring.n_bands

    @property
    def value_range(self) -> tuple[float, float]:
        with self._explaining():
            return self.colouring.range.low, self.colouring.range.high

    @property
    def pixel_size(self) -> PixelSize | None:
        return self.ruler.pixel_size if self.ruler else None

    @property
    def sizes(self) -> Sizes:
        n_channels, (height, width) = self.reader.header.n_bands, self.shape
        return self.stack.sizes | ({"C": n_channels} if n_channels > 1 else {}) | {"Y": height, "X": width}

    @property
    def position(self) -> dict[str, int | str]:
        return dict(self.stack.position)

    @property
    def z_spacing(self) -> float | None:
        return self.reading.z_spacing or self.stack.z_spacing

    @property
    def channel_names(self) -> tuple[str, ...]:
        return tuple(map(self.reader.header.name_of, range(self.reader.header.n_bands)))

    def read(self, window: Any = None, *, max_pixels: int = MAX_PIXELS) -> np.ndarray:
        """The pixels, as `read_image` gives them.

        Parameters
        ----------
        window : (top, left, bottom, right), the last two exclusive. The default is all.
        max_pixels : refuse a larger window.

        Returns
        -------
        (H, W, channels) array.

        Examples
        --------
        >>> segkit.open_raster(skimage.data.coffee()).read((0, 0, 10, 20)).shape
        (10, 20, 3)
        """
        part = self if window is None else self.part(checked_window(window, self.shape))
        part = part.limited(max_pixels).loaded()
        values, alpha = pixels = part.pixels()
        stored_range = None if part.is_array else part.value_range
        if values.shape[2] == 3:
            is_scaled = values.dtype == np.uint16 or part.colouring.is_deep
            picture = values if alpha is None else np.dstack([values, alpha])
            return as_full_range(picture, stored_range if is_scaled else None)
        shares = values / np.float32(np.iinfo(values.dtype).max)
        shares[~pixels.valid] = np.nan
        return as_bands(shares, stored_range)

    def overview(self, pixels: int = OVERVIEW_PIXELS) -> "Raster":
        """A smaller copy in memory, in the same place on the map. It comes from the file's pyramid if there is one.

        Parameters
        ----------
        pixels : about how many it is to have. A raster with fewer is returned as it is.

        Returns
        -------
        A `Raster`.

        Examples
        --------
        >>> segkit.open_raster(skimage.data.coffee()).overview(2400).shape
        (40, 60)
        """
        shrink = math.sqrt(self.window.size / checks.whole_number("pixels", pixels, 1))
        if shrink <= 1:
            return self
        shape = max(1, round(self.shape[0] / shrink)), max(1, round(self.shape[1] / shrink))
        with self._explaining():
            values, valid = reduced(self.reader, self.colouring, self.window, shape)
        reader = MemoryReader(Decoded(values, white=65535, roles=Roles(tuple(range(values.shape[2]))), mask=valid))
        choices = self.colouring.choices._replace(bands=None, value_range=(0, 65535), bit_depth=None)
        colouring = Colouring(reader, choices, self.colouring.source)
        placement = self.placement.resampled(self.shape, shape)
        return replace(self, reader=reader, colouring=colouring, window=Window.whole(shape), placement=placement)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.read(), dtype)

    def __repr__(self) -> str:
        place = ", georeferenced" if self.placement.is_on_map else ""
        return f"<Raster of {self.shape[1]} x {self.shape[0]} pixels in {self.reader.header.n_bands} bands{place}>"

    # The rest is for segkit's own use.

    @cached_property
    def ruler(self) -> Ruler | None:
        """What measures its pixels: the size that was given, or else its CRS, its file's own size or its transform."""
        size = self.reading.pixel_size or (None if self.crs else self.stated_size)
        if size is None:
            return ruler_on_map(self.placement, self.shape) if self.placement.is_on_map else None
        down, across = self.placement.coarsening
        return Ruler.of_size(size._replace(width=size.width * across, height=size.height * down))

    @property
    def is_array(self) -> bool:
        return isinstance(self.colouring.reader, ArrayReader)

    @property
    def path(self) -> Path | None:
        source = self.colouring.source
        return Path(source) if isinstance(source, Path) else None

    def _explaining(self) -> AbstractContextManager[None]:
        return nullcontext() if self.is_array else explaining(self.colouring.source)

    def part(self, window: Window) -> "Raster":
        """It shares the whole's range."""
        placement = self.placement.from_corner(window.top, window.left)
        return replace(self, window=window.moved(self.window.top, self.window.left), placement=placement)

    def choosing(self, bands: Bands = None, value_range: ValueRange = None, **more: Any) -> "Raster":
        """With other choices than it was opened with, if any are given."""
        changes = {"bands": checked_bands(bands), "value_range": checked_range(value_range), **more}
        choices = self.colouring.choices._replace(**{name: value for name, value in changes.items() if value})
        if choices == self.colouring.choices:
            return self
        return replace(self, colouring=replace(self.colouring, choices=choices))

    def as_trained(self, model: Any) -> "Raster":
        """With the bands and range that a distance or model was trained with, where none has been chosen."""
        reading = model.info.get("reading")
        if not isinstance(reading, Mapping):
            return self
        bands = checked_bands(reading.get("bands")) if self.colouring.choices.bands is None else None
        is_by_name = bands and all(isinstance(band, str) for band in bands) and any(self.channel_names)
        if not is_by_name and (self.is_array or reading.get("of") != self.reader.header.n_bands):
            bands = None
        trained = checked_range(reading.get("range"))
        choices, white = self.colouring.choices, reading.get("white")
        if choices.trained_range or choices.trained_white:
            return self.choosing(bands)
        white = None if white is None else checks.whole_number("the model's white", white, 1, 2**64 - 1)
        return self.choosing(bands, trained_range=None if isinstance(trained, str) else trained, trained_white=white)

    def stored(self, window: Window | None = None) -> Decoded:
        window = Window.whole(self.shape) if window is None else window
        with self._explaining():
            return self.reader.read(window.moved(self.window.top, self.window.left))

    def pixels(self, window: Window | None = None) -> Pixels:
        block = self.stored(window)
        with self._explaining():
            return self.colouring.pixels(block)

    def valid(self, window: Window) -> np.ndarray:
        """As `pixels(window).valid`, but without settling the range."""
        with self._explaining():
            return valid_in(self.stored(window), self.colouring.roles)

    def sample(self) -> np.ndarray:
        """(n, bands) pixels from all over the whole raster, as uint8 or uint16."""
        with self._explaining():
            return self.colouring.range.apply(self.colouring.sample[:, None])[:, 0]

    @property
    def measured_bands(self) -> list[int]:
        """All the source's bands but alpha, counted from 1."""
        return [band + 1 for band in range(self.reader.header.n_bands) if band != self.colouring.roles.alpha]

    def measurements(self, window: Window | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each of the `measured_bands`: its stored values, and where they are not missing."""
        block = self.stored(window)
        for band in self.measured_bands:
            values, nodata = block.values[..., band - 1], block.nodata_of(band - 1)
            yield values, ~is_nodata(values, None if nodata in (0, 255) else nodata)

    def detached(self) -> "Raster":
        """For a result, which outlives the call: it no longer follows changes to the caller's array."""
        if not self.is_array:
            return self
        stored = self.stored()
        return replace(
            self, reader=MemoryReader(replace(stored, values=stored.values.copy())), window=Window.whole(self.shape)
        )

    def limited(self, max_pixels: int) -> "Raster":
        """Under a call's limit. The default does not lower one that the raster was opened with."""
        if max_pixels == MAX_PIXELS < self.reading.limit():
            return self
        return replace(self, reading=replace(self.reading, max_pixels=max_pixels))

    def check_size(self, *, in_tiles: bool = False) -> None:
        with self._explaining():
            self.reading.check_size("the image" if self.is_array else "it", *self.shape, in_tiles=in_tiles)

    def loaded(self) -> "Raster":
        """With its stored values in memory, so that a file is read only once."""
        self.check_size()
        if self.is_array and isinstance(getattr(self.reader, "array", None), np.ndarray):
            return self
        reader = MemoryReader(self.stored())
        colouring = self.colouring
        if not self.is_array and reader.shape == colouring.reader.shape and "roles" not in vars(colouring):
            colouring = replace(colouring, reader=reader)
        return replace(self, reader=reader, colouring=colouring, window=Window.whole(self.shape))

    def fingerprint(self) -> str:
        place = self.window, self.placement, self.reading.pixel_size
        return digest([self.reader.fingerprint(), self.reader.header.nodata, *self.colouring.choices, *place])

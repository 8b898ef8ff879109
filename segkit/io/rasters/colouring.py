"""From a raster's stored values to its pixels: the bands, the range, and the sRGB picture that a viewer shows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from segkit.errors import ImageError
from segkit.io.colour_profiles import to_srgb
from segkit.io.decoded import Decoded, Roles, pick_bands
from segkit.io.depth import Extent
from segkit.io.marks import is_full_range, stored_range_of
from segkit.io.rasters import ranges
from segkit.io.rasters.bands import choose_roles, measured_pixels
from segkit.io.rasters.ranges import Range, ValueRange
from segkit.io.rasters.survey import draw_sample, find_extent
from segkit.io.readers.reader import ArrayReader, Reader

_FILE_REMEDY = "give bit_depth to read_image (--bit-depth), or value_range (--range)"
_ARRAY_REMEDY = "divide it by its white, to give floats in 0-1, or give value_range"


class Choices(NamedTuple):
    """What the user said of the bands and the range."""

    bands: tuple[int | str, ...] | None = None
    value_range: ValueRange = None
    bit_depth: int | None = None
    trained_range: tuple[float, float] | None = None  # a model's, which takes the place of any guess
    trained_white: int | None = None  # likewise, but only for unsigned integers of over 8 bits


class Pixels(NamedTuple):
    values: np.ndarray  # (H, W, 3) sRGB, or (H, W, bands), as uint8 or uint16 over the type's whole range
    alpha: np.ndarray | None  # (H, W) of the same type; 0 also where there is no measurement

    @property
    def valid(self) -> np.ndarray:
        return np.ones(self.values.shape[:2], bool) if self.alpha is None else np.ascontiguousarray(self.alpha > 0)


@dataclass(eq=False)
class Colouring:
    """Settled once for a whole raster, whatever part of it is read."""

    reader: Reader
    choices: Choices
    source: object  # for messages

    @cached_property
    def roles(self) -> Roles:
        return choose_roles(self.reader, self.choices.bands, self.source)

    @property
    def is_as_shown(self) -> bool:
        """Whether the bands are those that the file's palette, profile and colour model speak of."""
        return self.roles.colours == self.reader.header.band_roles().colours

    @property
    def n_bands(self) -> int:
        """Of the pixels. Grey, palette and CMYK pictures become 3."""
        is_picture = len(self.roles.colours) == 1 or (self.reader.header.is_cmyk and self.is_as_shown)
        return 3 if is_picture else len(self.roles.colours)

    @cached_property
    def sample(self) -> np.ndarray:
        return draw_sample(self.reader, self.roles)

    @cached_property
    def extent(self) -> Extent:
        extent = find_extent(self.reader, self.roles)
        if extent is None and isinstance(self.reader, ArrayReader) and self.reader.header.nodata is None:
            raise ImageError("every pixel of the image is NaN, infinite or masked")
        return extent or Extent(self.reader.header.values.dtype, 0, 0, is_widened=False)

    @property
    def is_scaled_already(self) -> bool:
        """As the arrays are that segkit itself has read."""
        array = self.reader.array if isinstance(self.reader, ArrayReader) else None
        return isinstance(array, np.ndarray) and is_full_range(array)

    @property
    def is_deep(self) -> bool:
        """Whether it is, or was read from, integers of which some may hold fewer bits than they have room for."""
        header = self.reader.header
        is_widened = header.values.dtype.kind == "u" and header.values.itemsize > 1 and header.palette is None
        return is_widened or (self.is_scaled_already and header.values.dtype == np.uint8)

    @property
    def _is_full_range(self) -> bool:
        header = self.reader.header
        is_marked = self.is_scaled_already and header.values.dtype == np.uint16
        is_8_bit = header.values.dtype == np.uint8 and header.white is None and self.choices.bit_depth is None
        return is_marked or is_8_bit or header.values.dtype == bool or header.palette is not None

    @property
    def is_unusual(self) -> bool:
        """Whether no convention gives the range."""
        return not self._is_full_range and not ranges.is_usual(self.extent, self.reader.header)

    def _in_own_units(self, trained: Range) -> Range | None:
        """An array that segkit has read is scaled already. None if it is not known from what."""
        if not self.is_scaled_already or not isinstance(self.reader, ArrayReader):
            return trained
        if (stored := stored_range_of(self.reader.array)) is None:
            return None
        white = 1 if self.reader.array.dtype.kind == "f" else np.iinfo(self.reader.array.dtype).max
        low, high = ((end - stored[0]) / (stored[1] - stored[0]) * white for end in (trained.low, trained.high))
        return Range(low, high)

    @cached_property
    def range(self) -> Range:
        bands, given, bit_depth, trained, white = self.choices
        header, is_array = self.reader.header, isinstance(self.reader, ArrayReader)
        is_float = header.values.dtype.kind == "f"
        if given is not None:
            return ranges.percentile_range(self.sample) if isinstance(given, str) else Range(*given)
        if trained and bit_depth is None and (fitting := self._in_own_units(Range(*trained))):
            ranges.warn_of_misfit(fitting, self.sample, self.source)
            return fitting
        if white and bit_depth is None and self.is_deep and (fitting := self._in_own_units(Range(0, white, True))):
            ranges.warn_of_misfit(fitting, self.sample, self.source)
            return fitting
        if self._is_full_range:
            return Range(0, 65535 if header.values.itemsize == 2 else 255, is_depth=True)
        if is_float and not self.is_unusual:
            return Range(0, 1)
        if is_array and bands is None and header.n_bands <= 4 and bit_depth is None:
            ranges.refuse_unusual_picture(self.extent)
        if self.is_unusual and (is_float or bit_depth is None):
            return ranges.assumed_range(self.extent, self.sample, self.source)
        is_measurement = self.n_bands != 3 or bands is not None
        if is_measurement and bit_depth is None and ranges.has_stray_peaks(self.extent, self.sample):
            return ranges.assumed_range(self.extent, self.sample, self.source)
        remedy = _ARRAY_REMEDY if is_array else _FILE_REMEDY
        return ranges.depth_range(self.extent, header, bit_depth, self.source, remedy)

    def _alpha(self, block: Decoded, measured: np.ndarray | None, dtype: np.dtype) -> np.ndarray | None:
        opaque, alpha = dtype.type(np.iinfo(dtype).max), None
        if self.roles.alpha is not None:
            stored = np.nan_to_num(block.values[..., self.roles.alpha], copy=block.values.dtype.kind == "f")
            shares_range = self.range.is_depth or self.range == Range(0, 1)
            alpha = self.range.apply(stored) if shares_range else (stored > 0) * opaque
        if measured is None:
            return alpha
        return measured * (opaque if alpha is None else alpha)

    def pixels(self, block: Decoded) -> Pixels:
        measured = measured_pixels(block, self.roles)
        values = pick_bands(block.values, self.roles.colours)
        if block.palette is not None:
            values = block.palette[values[..., 0]]
            if values.shape[2] == 4:
                return Pixels(self._shown(values[..., :3], block), values[..., 3] * (measured is None or measured))
        else:
            values = values if measured is None else np.where(measured[..., None], values, values.dtype.type(0))
            values = self.range.apply(values)
        return Pixels(self._shown(values, block), self._alpha(block, measured, values.dtype))

    def _shown(self, values: np.ndarray, block: Decoded) -> np.ndarray:
        if self.is_as_shown:
            values = to_srgb(~values if block.is_negative else values, block.profile, block.is_cmyk, self.source)
        return values.repeat(3, axis=2) if values.shape[2] == 1 else values

"""Which stored values are black and white. One range serves all bands, and the whole raster."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from segkit._support.threads import row_bands
from segkit.errors import ImageError, warn
from segkit.io.decoded import Decoded
from segkit.io.depth import Extent, find_white, stretch, white_at

AUTO = "auto"
ValueRange = tuple[float, float] | str | None
_PERCENTILES = (0.1, 99.9)
_STRAY_RATIO = 8
_MOST_CLIPPED, _CRUSHING_RATIO = 0.3, 20
_OVERSHOOT = 1e-3  # resampling and colour conversion leave floats a hair outside 0-1
_ARRAY_REMEDY = 'give value_range=(low, high), or "auto"'


class Range(NamedTuple):
    low: float
    high: float
    is_depth: bool = False  # it is all that some number of bits can hold

    def apply(self, values: np.ndarray) -> np.ndarray:
        """As uint8 or uint16, over that type's whole range. Values outside ours are clipped."""
        if values.dtype == bool:
            return np.where(values, np.uint8(255), np.uint8(0))
        if self.is_depth:
            return stretch(values.astype(np.int64) - int(self.low) if self.low else values, int(self.high - self.low))
        scaled = np.empty(values.shape, np.uint16)
        for band in row_bands(values.shape, 100_000):  # floats are large
            shares = (values[slice(*band)].astype(float) - self.low) / (self.high - self.low)
            scaled[slice(*band)] = np.rint(shares.clip(0, 1) * 65535)
        return scaled


def checked_range(value_range: Any) -> ValueRange:
    if value_range is None or (isinstance(value_range, str) and value_range == AUTO):
        return value_range
    ends = list(value_range) if hasattr(value_range, "__len__") else []
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not 0 < ends[1] * 1.0 - ends[0] < math.inf:
        raise ImageError(f'a range is "auto", or two finite numbers with the lower first, not {value_range!r:.60}')
    return float(ends[0]), float(ends[1])


def percentile_range(sample: np.ndarray) -> Range:
    """From a sample of valid values. If nearly all are alike, the few others set it."""
    for percentiles in (_PERCENTILES, (0, 100)) if sample.size else ():
        low, high = np.percentile(sample.astype(float), percentiles).tolist()
        if low < high:
            return Range(low, high)
    level = float(sample.flat[0]) if sample.size else 0.0
    return Range(min(level, 0), max(level, 0) or float(level == 0))


def is_usual(extent: Extent, header: Decoded) -> bool:
    """Whether the values follow the conventions of pictures: floats in 0-1, and integers from 0."""
    if extent.dtype.kind == "f":
        return extent.low >= -_OVERSHOOT and extent.high <= 1 + _OVERSHOOT
    return extent.low >= 0 or header.is_centred


def refuse_unusual_picture(extent: Extent) -> None:
    """In an array of up to four channels, values outside the conventions are more often a slip than a measurement."""
    span = f"this one spans {extent.low:.4g} to {extent.high:.4g}"
    if extent.dtype.kind == "i" and (extent.low < 0 or extent.high > 255):
        advice = f"convert it to uint8 or uint16, or {_ARRAY_REMEDY}"
        raise ImageError(f"an {extent.dtype.name} image must lie in 0-255, but {span}: {advice}")
    if extent.dtype.kind == "f" and (extent.low < -_OVERSHOOT or extent.high > 1 + _OVERSHOOT):
        advice = "divide by 255 or convert to uint8" if extent.low >= 0 and 2 < extent.high <= 255 else "rescale it"
        raise ImageError(f"a float image must lie in 0-1, but {span}: {advice}, or {_ARRAY_REMEDY}")


def assumed_range(extent: Extent, sample: np.ndarray, source: object) -> Range:
    found = percentile_range(sample)
    warn(
        f"{source} spans {extent.low:.6g} to {extent.high:.6g}, so the range {found.low:.6g} to {found.high:.6g} was "
        "assumed from its percentiles: set it with value_range (--range)"
    )
    return found


def has_stray_peaks(extent: Extent, sample: np.ndarray) -> bool:
    """Whether a few saturated values would, by setting the depth, make all the rest nearly black."""
    return extent.high > 255 and bool(sample.size) and 0 < percentile_range(sample).high < extent.high / _STRAY_RATIO


def warn_of_misfit(trained: Range, sample: np.ndarray, source: object) -> None:
    """A model's range suits only images in the units that it was trained on."""
    if not sample.size:
        return
    is_clipped = ((sample < trained.low) | (sample > trained.high)).mean() > _MOST_CLIPPED
    is_crushed = (
        np.ptp(sample.astype(float)) < (trained.high - trained.low) / _CRUSHING_RATIO and sample.min() < sample.max()
    )
    if is_clipped or is_crushed:
        problem = "lies largely outside" if is_clipped else "fills very little of"
        message = f"{source} {problem} the range that the model was trained with"
        warn(f"{message}: if its units differ, give value_range (--range)")


def depth_range(extent: Extent, header: Decoded, bit_depth: int | None, source: object, remedy: str) -> Range:
    """For integers: from the given, declared or guessed number of bits."""
    shift = (header.white + 1) // 2 if header.is_centred and header.white else 0
    extent = extent._replace(low=extent.low + shift, high=extent.high + shift)
    if bit_depth is not None and (extent.low < 0 or extent.high > white_at(bit_depth)):
        raise ImageError(f"its values span {extent.low} to {extent.high}, which {bit_depth} bits do not hold")
    white = find_white(extent, header.white, source, remedy) if bit_depth is None else white_at(bit_depth)
    return Range(-shift, white - shift, is_depth=True)

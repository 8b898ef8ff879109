"""The size of a typical object, as a user gives it."""

from typing import Any

from segkit.errors import ImageError, SegkitError
from segkit.io.pixel_size import PixelSize, pixels_or_length
from segkit.io.rasters.raster import Raster

_FEWEST_PIXELS, _MOST_PIXELS = 3, 2000
_NEARLY_SQUARE = 1.1


def checked_diameter(given: Any) -> float | PixelSize | None:
    """A number of pixels, or a length."""
    if (size := pixels_or_length(given, _FEWEST_PIXELS, _MOST_PIXELS)) or given is None:
        return size
    raise SegkitError(
        f"a diameter is from {_FEWEST_PIXELS} to {_MOST_PIXELS:,} pixels, or a length such as 12um, not {given!r:.40}"
    )


def in_pixels(diameter: float | PixelSize | None, raster: Raster) -> float | None:
    if isinstance(diameter, PixelSize):
        length = f"a diameter of {diameter.width:g}{diameter.unit}"
        if raster.pixel_size is None:
            raise ImageError(f"{length} needs the image's pixel size: give pixel_size (--pixel-size), or pixels")
        diameter = diameter.in_micrometres().width / raster.pixel_size.in_micrometres().area ** 0.5
        if not _FEWEST_PIXELS <= diameter <= _MOST_PIXELS:
            raise ImageError(
                f"{length} is {diameter:.3g} of the image's pixels, and must be from {_FEWEST_PIXELS} to "
                f"{_MOST_PIXELS:,}: check its unit, and the pixel size"
            )
    if diameter and diameter > max(raster.shape):
        raise ImageError(f"a diameter of {diameter:,.0f} pixels is larger than the image")
    return diameter


def pixel_aspect(raster: Raster) -> float:
    """A pixel's height over its width. The network knows only square ones."""
    aspect = raster.pixel_size.height / raster.pixel_size.width if raster.pixel_size else 1
    return 1 if 1 / _NEARLY_SQUARE < aspect < _NEARLY_SQUARE else min(max(aspect, 1 / 8), 8)

"""How large a pixel is in the world."""

import math
import re
from contextlib import suppress
from typing import Any, NamedTuple

from segkit.errors import ImageError

_MICROMETRES = {"nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6, "km": 1e9, "in": 25_400.0, "ft": 304_800.0}
_SPELLINGS = {"µm": "um", "μm": "um", "micron": "um", "microns": "um", "micrometer": "um", "micrometre": "um"}


class PixelSize(NamedTuple):
    """One pixel's `width` and `height`, in a `unit` such as "um" or "m"."""

    width: float
    height: float
    unit: str

    @property
    def area(self) -> float:
        return self.width * self.height

    def in_micrometres(self) -> "PixelSize":
        return PixelSize(self.width * _MICROMETRES[self.unit], self.height * _MICROMETRES[self.unit], "um")


def made_size(width: Any, height: Any, unit: str) -> PixelSize:
    """It raises a `ValueError` for anything that is no size."""
    size = PixelSize(float(width), float(height), _SPELLINGS.get(unit.strip().lower(), unit.strip().lower()))
    if size.unit not in _MICROMETRES or not all(0 < side < math.inf for side in size[:2]):
        raise ValueError
    return size


def checked_pixel_size(given: Any) -> PixelSize | None:
    if given is None or isinstance(given, PixelSize):
        return given
    with suppress(ValueError):
        if parts := re.fullmatch(r"([\d.e+-]+)(?:\s*x\s*([\d.e+-]+))?\s*(\D+)", str(given).strip()):
            return made_size(parts[1], parts[2] or parts[1], parts[3])
    raise ImageError(
        f"a pixel size is a number and its unit, as in 0.5um, or WIDTHxHEIGHT as in 0.5x0.6um, not {given!r:.40}. "
        f"The units are {', '.join(_MICROMETRES)}"
    )

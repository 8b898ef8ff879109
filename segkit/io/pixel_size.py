"""How large a pixel is in the world."""

import re
import unicodedata
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

from segkit.errors import ImageError

_POWERS_OF_TEN = {
    **{"y": -24, "z": -21, "a": -18, "f": -15, "p": -12, "n": -9, "u": -6, "m": -3, "c": -2, "d": -1, "": 0},
    **{"da": 1, "h": 2, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18, "Z": 21, "Y": 24},
}
# All the lengths of OME's schema.
_MICROMETRES = {
    **{f"{prefix}m": 10.0 ** (power + 6) for prefix, power in _POWERS_OF_TEN.items()},
    **{"angstrom": 1e-4, "thou": 25.4, "pt": 25_400 / 72, "li": 25_400 / 12, "in": 25_400.0, "ft": 304_800.0},
    **{"yd": 914_400.0, "mi": 1_609_344e3, "ua": 149_597_870_700e6, "ly": 9.4607304725808e21, "pc": 3.0856775814914e22},
}
_PREFIXES = {"pico": "p", "nano": "n", "micro": "u", "milli": "m", "centi": "c", "deci": "d", "": "", "kilo": "k"}
# In ImageJ a unit is whatever its user typed.
_SPELLINGS = {
    **{name + metre: f"{prefix}m" for name, prefix in _PREFIXES.items() for metre in ("meter", "metre")},
    **{"μm": "um", "micron": "um", "å": "angstrom", "ångström": "angstrom", "inch": "in", "inche": "in"},
    **{"foot": "ft", "feet": "ft", "yard": "yd", "mile": "mi"},
}
_LEAST, _MOST = 1e-30, 1e40  # in micrometres. Far beyond them, areas and moments leave the range of floats.


class PixelSize(NamedTuple):
    """One pixel's `width` and `height`, in a `unit` such as "um" or "m"."""

    width: float
    height: float
    unit: str

    @property
    def area(self) -> float:
        return self.width * self.height

    def as_typed(self) -> str:
        """As `--pixel-size` takes it."""
        height = "" if self.height == self.width else f"x{self.height:.12g}"
        return f"{self.width:.12g}{height}{self.unit}"

    def in_micrometres(self) -> "PixelSize":
        return PixelSize(self.width * _MICROMETRES[self.unit], self.height * _MICROMETRES[self.unit], "um")


def made_size(width: Any, height: Any, unit: str) -> PixelSize:
    """It raises a `ValueError` for anything that is no size. Case matters only to tell Mm from mm and the like."""
    if unit not in _MICROMETRES:
        word = unicodedata.normalize("NFKC", unit).strip().lower().removesuffix("s")
        unit = _SPELLINGS.get(word, word)
    size = PixelSize(float(width), float(height), unit)
    if unit not in _MICROMETRES or not all(_LEAST <= side <= _MOST for side in size.in_micrometres()[:2]):
        raise ValueError
    return size


def micrometres(length: Any, unit: str) -> float:
    return made_size(length, length, unit).in_micrometres().width


def checked_spacing(given: Any) -> float | None:
    """In micrometres, from those or from a text with its unit."""
    if given is None:
        return None
    with suppress(ValueError):
        if isinstance(given, int | float):
            return micrometres(given, "um")
        if parts := re.fullmatch(r"([\d.e+-]+)\s*(\D+)", str(given).strip().lower()):
            return micrometres(*parts.groups())
    raise ImageError(f"the spacing of slices is a number above 0 and its unit, as in 2um, not {given!r:.40}")


def checked_pixel_size(given: Any) -> PixelSize | None:
    if given is None:
        return None
    with suppress(ValueError):
        if isinstance(given, PixelSize):
            return made_size(*given)
        if parts := re.fullmatch(r"([\d.e+-]+)(?:\s*x\s*([\d.e+-]+))?\s*(\D+)", str(given).strip().lower()):
            return made_size(parts[1], parts[2] or parts[1], parts[3])
    raise ImageError(
        f"a pixel size is a number and its unit, as in 0.5um, or WIDTHxHEIGHT as in 0.5x0.6um, not {given!r:.40}. "
        f"It lies between {_LEAST}um and {_MOST}um, and the usual units are nm, um, mm, cm, m, km, in and ft"
    )


def pixels_or_length(given: Any, fewest: float, most: float) -> float | PixelSize | None:
    """A number of pixels within these limits, or a length such as 12um. None if it is neither."""
    if isinstance(given, PixelSize):
        return given
    if isinstance(given, str | Real) and not isinstance(given, bool):
        with suppress(ValueError):
            if fewest <= (pixels := float(str(given).removesuffix("px"))) <= most:
                return pixels
        with suppress(ImageError):
            if (length := checked_pixel_size(given)) and length.width == length.height:
                return length
    return None

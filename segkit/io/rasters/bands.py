"""Which bands of a raster are used, and which of its pixels hold a measurement."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from segkit.errors import ImageError, warn
from segkit.io.decoded import Decoded, Roles, pick_bands
from segkit.io.readers.reader import Reader, without_measurement
from segkit.io.windows import Window

Bands = Sequence[int | str] | int | str | None
_GLIMPSE = 256  # alpha is judged on up to nine squares of this side
_NODATA_TOLERANCE = 2 * float(np.finfo(np.float32).eps)
_TURNS_IN_A_ROW = 4  # between rising and falling


def _is_band(band: Any) -> bool:
    return bool(band) if isinstance(band, str) else isinstance(band, Integral) and band is not True and int(band) >= 1


def checked_bands(bands: Any) -> tuple[int | str, ...] | None:
    if bands is None:
        return None
    given = list(bands) if hasattr(bands, "__len__") and not isinstance(bands, str) else [bands]
    if not given or not all(map(_is_band, given)):
        raise ImageError(f"bands are names, or whole numbers that count from 1, as in [4, 3, 2], not {bands!r:.60}")
    return tuple(band if isinstance(band, str) else int(band) for band in given)


def listed_names(names: Sequence[str]) -> str:
    """To follow a count of the bands in a message."""
    listed = ", ".join(f"{number} is {name}" for number, name in enumerate(names, 1) if name)
    return f" ({listed})" if listed else ""


def _band_index(band: int | str, header: Decoded) -> int:
    """From 0. A name may be given in any case, unless that matters."""
    names = [header.name_of(index) for index in range(header.n_bands)]
    there_are = f"the image has {len(names)}, numbered from 1{listed_names(names)}"
    if not isinstance(band, str) and band <= len(names):
        return band - 1
    if not isinstance(band, str) and str(band) not in names:  # a name may be a wavelength
        raise ImageError(f"there is no band {band}: {there_are}")
    alike = [index for index, name in enumerate(names) if name.casefold() == str(band).casefold()]
    found = [index for index in alike if names[index] == band] or alike
    if len(found) != 1:
        raise ImageError(f"{'several bands are' if found else 'no band is'} called {band!r}: {there_are}")
    return found[0]


def _glimpses(shape: tuple[int, int]) -> list[Window]:
    tops, lefts = (np.linspace(0, max(side - _GLIMPSE, 0), min(-(-side // _GLIMPSE), 3)).astype(int) for side in shape)
    square = Window(0, 0, min(_GLIMPSE, shape[0]), min(_GLIMPSE, shape[1]))
    return [square.moved(top, left) for top in tops.tolist() for left in lefts.tolist()]


def _looks_like_alpha(reader: Reader, band: int) -> bool:
    """Alpha is mostly clear or opaque, or else fades steadily. A measurement is neither."""
    parts = [np.nan_to_num(reader.read(each).values[..., band].astype(float)) for each in _glimpses(reader.shape)]
    top = max(part.max() for part in parts)
    shown = sum(np.count_nonzero(part) for part in parts)
    opaque = sum(np.count_nonzero(part == top) for part in parts)
    slopes = (np.sign(steps[steps != 0]) for steps in map(np.diff, parts))
    turns = sum(np.count_nonzero(np.diff(each)) for each in slopes)
    return bool(2 * opaque >= shown or turns <= _TURNS_IN_A_ROW * sum(map(len, parts)))


def choose_roles(reader: Reader, bands: tuple[int | str, ...] | None, source: object) -> Roles:
    header = reader.header
    own, count = header.band_roles(), header.n_bands
    doubts_alpha = own.alpha is not None and not header.is_alpha_certain and not _looks_like_alpha(reader, own.alpha)
    if bands is not None:
        chosen = tuple(_band_index(band, header) for band in bands)
        return Roles(chosen, None if doubts_alpha or own.alpha in chosen else own.alpha)
    every = ",".join(str(band + 1) for band in range(count))
    remedy = f"to use it as a band, give bands=[{every}] (--bands {every})"
    if doubts_alpha and own.alpha is not None:
        problem = (
            f"band {own.alpha + 1} of {source} does not look like alpha, but is taken for it, so its zeros are left out"
        )
        warn(f"{problem}: {remedy}")
    elif own.alpha is None and len(own.colours) < count and header.palette is None:
        warn(f"band {count} of {source} is not used: {remedy}")
    return own


def is_nodata(values: np.ndarray, nodata: float | None) -> np.ndarray:
    """True for each value that is not finite, or is the declared one. Floats need only be as close as GDAL asks."""
    if values.dtype.kind != "f":
        return np.zeros(values.shape, bool) if nodata is None else values == nodata
    missing = ~np.isfinite(values)
    if nodata is not None:
        with np.errstate(over="ignore", invalid="ignore"):  # the tag's text may round to either side of float32's end
            missing |= (values == nodata) | (np.abs(values - nodata) < _NODATA_TOLERANCE * np.abs(values + nodata))
    return missing


def measured_pixels(block: Decoded, roles: Roles) -> np.ndarray | None:
    """(H, W): false where NaN, nodata or the file's mask hides a pixel. None if nothing does. Alpha is not counted."""
    measured = block.mask
    if block.nodata is not None or block.band_nodata or block.values.dtype.kind == "f":
        missing = np.dstack([is_nodata(block.values[..., band], block.nodata_of(band)) for band in roles.colours])
        if missing.any():
            hidden = without_measurement(missing, pick_bands(block.values, roles.colours))
            measured = ~hidden if measured is None else measured & ~hidden
    return None if measured is None or measured.all() else measured


def valid_in(block: Decoded, roles: Roles) -> np.ndarray:
    """(H, W): where a pixel is measured, and is not transparent."""
    measured = measured_pixels(block, roles)
    valid = np.ones(block.values.shape[:2], bool) if measured is None else measured
    return valid if roles.alpha is None else valid & (block.values[..., roles.alpha] > 0)

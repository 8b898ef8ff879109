"""A decoded file's stored values, before they are read as colours or as labels."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.failures import why_unreadable
from segkit.errors import ImageError, SegkitError, SegkitWarning

ORIENTATION_TAG = 274  # in EXIF and in TIFF
QUARTER_TURNS = (5, 6, 7, 8)  # the orientations that swap rows and columns


class Roles(NamedTuple):
    """What each band is for. Bands are numbered from 0 here."""

    colours: tuple[int, ...]
    alpha: int | None = None

    def in_declared_order(self, meanings: Mapping[int, str]) -> "Roles":
        """Three bands that the file calls red, green and blue are read in that order."""
        bands = {meanings.get(band, "").lower(): band for band in self.colours}
        is_picture = len(self.colours) == 3 and bands.keys() == {"red", "green", "blue"}
        return self._replace(colours=(bands["red"], bands["green"], bands["blue"])) if is_picture else self


@dataclass
class Decoded:
    values: np.ndarray  # (H, W) or (H, W, channels)
    palette: np.ndarray | None = None
    white: int | None = None  # the value of full intensity, where the file declares it
    orientation: Any = 1
    profile: bytes | None = None
    is_cmyk: bool = False
    is_lossy: bool = False
    is_negative: bool = False  # 0 is shown as white
    is_centred: bool = False  # signed, with 0 shown as middle grey
    roles: Roles | None = None  # where the format says; otherwise the number of bands does
    is_alpha_certain: bool = True  # TIFF writers mark any fourth band as alpha, and arrays mark nothing
    nodata: float | None = None  # the value that stands for no measurement
    band_nodata: tuple[float | None, ...] | None = None  # in its place, where the bands have different ones
    mask: np.ndarray | None = None  # (H, W), false where the file's own mask hides a pixel
    names: tuple[str, ...] = ()  # of the bands, where the file gives any

    @property
    def n_bands(self) -> int:
        return np.atleast_3d(self.values).shape[2]

    def nodata_of(self, band: int) -> float | None:
        return self.band_nodata[band] if self.band_nodata else self.nodata

    def name_of(self, band: int) -> str:
        return self.names[band] if len(self.names) == self.n_bands else ""

    def band_roles(self) -> Roles:
        if self.roles:
            return self.roles
        has_alpha = self.n_bands == 5 if self.is_cmyk else self.n_bands in (2, 4)
        return Roles(tuple(range(self.n_bands - has_alpha)), self.n_bands - 1 if has_alpha else None)

    def upright(self) -> "Decoded":
        mask = None if self.mask is None else turned(self.mask, self.orientation)
        return replace(self, values=turned(self.values, self.orientation), mask=mask, orientation=1)


def pick_bands(values: np.ndarray, bands: tuple[int, ...]) -> np.ndarray:
    """Of (H, W, bands) values. It is a view if they are the first ones."""
    return values[..., : len(bands)] if bands == tuple(range(len(bands))) else values[..., list(bands)]


def turned(values: np.ndarray, orientation: Any) -> np.ndarray:
    """Stored pixels as a viewer shows them under this EXIF orientation."""
    values = values.swapaxes(0, 1) if orientation in QUARTER_TURNS else values
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return values[::down, ::across]


def chosen_frame(count: int, frame: int | None) -> int:
    if frame is None and count > 1:
        raise ImageError(f"it holds {count} frames: choose one with frame (--frame), from 0 to {count - 1}")
    return checks.whole_number("frame", frame or 0, 0, count - 1)


@contextmanager
def explaining(source: object) -> Iterator[None]:
    """Name the source in our own errors, and turn a decoder's many exceptions into one."""
    try:
        yield
    except SegkitError as error:
        is_named = str(error).startswith((f"{source}:", f"{source} "))
        raise ImageError(str(error) if is_named else f"{source}: {error}") from None
    except (MemoryError, SegkitWarning):  # a caller may have made warnings into errors
        raise
    except Exception as error:
        raise ImageError(why_unreadable(source, error, "damaged, truncated or of an unsupported kind")) from error

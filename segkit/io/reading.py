"""How a batch command reads its images."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from segkit import defaults
from segkit._support import checks
from segkit.cli.options import band_choices, numbers
from segkit.io.rasters.opening import checked_choices, open_raster
from segkit.io.rasters.ranges import ValueRange
from segkit.io.rasters.raster import Raster


@dataclass(frozen=True)
class Reading:
    """The options of `open_raster`."""

    upright: bool = True
    frame: int | None = None
    bit_depth: int | None = None
    max_pixels: int | None = None  # None is the default for whole images or for tiles, whichever applies
    bands: tuple[int, ...] | None = None
    value_range: ValueRange = None
    nodata: float | None = None
    pyramid_level: int = 0
    window: tuple[int, ...] | None = None
    georeference: bool = True

    def __post_init__(self) -> None:
        checked_choices(self.bands, self.value_range, self.bit_depth)
        checks.whole_number("--pyramid-level", self.pyramid_level, 0)
        checks.whole_number("max_pixels", self.whole_limit, 1)

    @property
    def whole_limit(self) -> int:
        return defaults.MAX_PIXELS if self.max_pixels is None else self.max_pixels

    @property
    def is_plain(self) -> bool:
        """Whether a file is read as any viewer shows it."""
        return self == Reading(max_pixels=self.max_pixels, georeference=self.georeference)

    def open(self, path: Path) -> Raster:
        return open_raster(path, **{**asdict(self), "max_pixels": self.whole_limit})


def reading_from_flags(bands: str | None, value_range: str | None, window: str | None, **others: Any) -> Reading:
    sides = None if window is None else tuple(numbers("--window", "TOP,LEFT,BOTTOM,RIGHT", window, int))
    return Reading(window=sides, **band_choices(bands, value_range), **others)

"""The options for reading an image. They are declared here once, and travel together."""

from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from segkit import defaults
from segkit._support import checks
from segkit.errors import ImageError
from segkit.io.pixel_size import checked_pixel_size
from segkit.io.rasters.bands import checked_bands
from segkit.io.rasters.ranges import checked_range

_LONGEST_SIDE = 4_000_000  # the filter holds row numbers in float32


@dataclass(frozen=True)
class Reading:
    """`open_raster` describes each."""

    upright: bool = True
    frame: Any = None
    bit_depth: int | None = None
    bands: Any = None
    value_range: Any = None
    nodata: float | None = None
    pyramid_level: int = 0
    window: Any = None
    georeference: bool = True
    max_pixels: int | None = None  # None is the default for whole images or for tiles, whichever applies
    pixel_size: Any = None

    def __post_init__(self) -> None:
        if self.frame == "all":
            raise ImageError("only a batch takes all frames: choose one, from 0")
        if self.bit_depth is not None:
            checks.whole_number("bit_depth", self.bit_depth, 1, 32)
            if self.value_range is not None:
                raise ImageError("bit_depth and value_range exclude each other: give only one")
        if self.nodata is not None and not isinstance(self.nodata, Real):
            raise ImageError(f"nodata must be a number, not {self.nodata!r:.60}")
        checks.whole_number("pyramid_level", self.pyramid_level, 0)
        checks.whole_number("max_pixels", self.limit(), 1)
        # As tuples, so that readings can be compared and hashed.
        window = tuple(self.window) if hasattr(self.window, "__len__") else self.window
        vars(self).update(bands=checked_bands(self.bands), value_range=checked_range(self.value_range), window=window)
        vars(self).update(pixel_size=checked_pixel_size(self.pixel_size))

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Reading":
        """Removes its own from a call's keyword arguments."""
        return cls(**{each.name: options.pop(each.name) for each in fields(cls) if each.name in options})

    def changes(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    @property
    def is_as_viewed(self) -> bool:
        """Whether a file is read as any viewer shows it."""
        return self.changes().keys() <= {"max_pixels", "georeference", "pixel_size"}

    @property
    def is_partial(self) -> bool:
        """Whether the pixels are on another grid than the file's full-size image."""
        return self.window is not None or self.pyramid_level > 0

    def for_labels(self) -> "Reading":
        """What applies to an image's masks too."""
        return Reading(upright=self.upright, max_pixels=self.max_pixels)

    def limit(self, *, in_tiles: bool = False) -> int:
        if self.max_pixels is not None:
            return self.max_pixels
        return defaults.MAX_TILED_PIXELS if in_tiles else defaults.MAX_PIXELS

    def check_size(self, what: str, height: int, width: int, *, in_tiles: bool = False) -> None:
        size, limit = f"{what} has {width:,} x {height:,} pixels", self.limit(in_tiles=in_tiles)
        if height * width > limit:
            raise ImageError(f"{size}, over the limit of {limit:,}: raise it with max_pixels (--max-pixels)")
        if max(height, width) > _LONGEST_SIDE:
            raise ImageError(f"{size}, but no side may exceed {_LONGEST_SIDE:,}")

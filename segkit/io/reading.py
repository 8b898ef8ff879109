"""The options for reading an image. They are declared here once, and travel together."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

from segkit import defaults
from segkit._support import checks
from segkit.errors import ImageError
from segkit.io.channel_names import checked_channel_files
from segkit.io.pixel_size import checked_pixel_size, checked_spacing
from segkit.io.rasters.bands import checked_bands
from segkit.io.rasters.ranges import checked_range
from segkit.io.rasters.stacks import ALL, PROJECTION

AXES = ("series", "t", "z")
CHOICES = ("frame", *AXES)  # the options that choose an image from its file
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
    series: Any = None
    t: Any = None
    z: Any = None
    z_spacing: Any = None
    channel_files: Any = None

    def __post_init__(self) -> None:
        self._check_choices()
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
        vars(self).update(pixel_size=checked_pixel_size(self.pixel_size), z_spacing=checked_spacing(self.z_spacing))
        vars(self).update(channel_files=checked_channel_files(self.channel_files))

    def _check_choices(self) -> None:
        given = {name: value for name in CHOICES if (value := getattr(self, name)) is not None}
        for name, value in given.items():
            if value == ALL:
                raise ImageError(f"only a batch takes all frames: choose one {name}, from 0")
            is_word = isinstance(value, str) and (name == "series" or (name, value) == ("z", PROJECTION))
            if name != "frame" and not is_word:
                vars(self)[name] = checks.whole_number(name, value, 0)
        if "frame" in given and len(given) > 1:
            raise ImageError("frame counts through all series, times and slices, so give either it or those")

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

    def at_frame(self, frame: int | None) -> "Reading":
        return replace(self, frame=frame, series=None, t=None, z=None)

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


def choice_in(options: Mapping[str, Any]) -> int | str | None:
    """What tells the results of one of a file's images from those of another: its `frame`, or a text as "t2_z5"."""
    along = (f"{axis}{options[axis]}" for axis in AXES if options.get(axis) is not None)
    return "_".join(along) or options.get("frame")

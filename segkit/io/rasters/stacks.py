"""Where a frame lies in its stack. Frames are counted in one row, but ImageJ and QuPath go by depth and time."""

import json
from typing import NamedTuple

import numpy as np

from segkit.errors import ImageError
from segkit.io.notes import Note

PLACE_KEY = "place_in_stack"
Sizes = dict[str, int]  # the lengths of time ("T"), depth ("Z") and channels ("C"), with the slowest axis first
ALL, PROJECTION = "all", "max"  # what may stand for a place along an axis: each in turn, or the slices' maximum
_PLACES = {"t": "times", "z": "slices"}


class Position(NamedTuple):
    """Of a frame in its file."""

    series: int = 0
    t: int = 0
    z: int = 0


class Stack(NamedTuple):
    """What a frame knows of the series that it is from."""

    sizes: Sizes  # of time and depth, where they are longer than 1
    position: dict[str, int | str]  # by the name of a table's column, along each axis that the file has
    z_spacing: float | None = None  # in micrometres


class PlaceInStack(NamedTuple):
    """Places count from 0. The defaults are those of an image that is no stack."""

    z: int = 0
    t: int = 0
    channel: int | None = None  # if the frame is only one of the channels
    n_slices: int = 1
    n_times: int = 1
    n_channels: int = 1

    @property
    def has_other_frames(self) -> bool:
        return self.n_slices * self.n_times > 1

    def note(self) -> Note:
        """For a result's file, so that it is scored against the shapes of its own frame."""
        return {} if self == PlaceInStack() else {PLACE_KEY: json.dumps(self, separators=(",", ":"))}


def positions_in(series: int, sizes: Sizes) -> list[Position]:
    """Of one series' frames, which run through all its axes but the channels."""
    axes = [axis for axis in sizes if axis != "C"]
    indices = (dict(zip(axes, each, strict=True)) for each in np.ndindex(*(sizes[axis] for axis in axes)))
    return [Position(series, index.get("T", 0), index.get("Z", 0)) for index in indices]


def chosen_place(axis: str, given: int | None, sizes: Sizes) -> int:
    """Along "t" or "z". An axis that a stack lacks has the one place 0."""
    length = sizes.get(axis.upper(), 1)
    way = f"{axis} (--{axis}), from 0 to {length - 1}" + ", or max to project them" * (axis == "z")
    if given is None and length > 1:
        raise ImageError(f"it holds {length} {_PLACES[axis]}: choose one with {way}")
    if given and given >= length:
        others = [
            f"{sizes[each.upper()]} {_PLACES[each]} (--{each})" for each in "tz" if sizes.get(each.upper(), 1) > 1
        ]
        raise ImageError(f"it has no {axis} {given}: it holds {' and '.join(others) or 'one time and one slice'}")
    return given or 0

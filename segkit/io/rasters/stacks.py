"""Where a frame lies in its stack. Frames are counted in one row, but ImageJ and QuPath go by depth and time."""

import json
from typing import NamedTuple

import numpy as np

from segkit.io.notes import Note

PLACE_KEY = "place_in_stack"
Sizes = dict[str, int]  # the lengths of time ("T"), depth ("Z") and channels ("C"), with the slowest axis first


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


def places_in(sizes: Sizes) -> list[PlaceInStack]:
    """Of one series' frames, which run through all its axes but the channels."""
    axes = [axis for axis in sizes if axis != "C"]
    first = PlaceInStack(n_slices=sizes.get("Z", 1), n_times=sizes.get("T", 1), n_channels=sizes.get("C", 1))
    indices = (dict(zip(axes, each, strict=True)) for each in np.ndindex(*(sizes[axis] for axis in axes)))
    return [first._replace(z=index.get("Z", 0), t=index.get("T", 0)) for index in indices]

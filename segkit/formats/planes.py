"""Which of an annotation file's shapes belong to the frame that is read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segkit.io.rasters.stacks import PlaceInStack

_NOWHERE = -1


class Plane(NamedTuple):
    """Where in a stack a shape was drawn. Each counts from 0, and None means all."""

    channel: int | None = None
    z: int | None = None
    t: int | None = None


def _along_one_axis(plane: Plane, place: PlaceInStack) -> Plane:
    """Programs disagree on whether a plain stack's frames are slices or times, so either may count them."""
    if place.n_times > 1:
        return Plane(plane.channel, t=(_NOWHERE if plane.t else plane.z) if plane.z else plane.t)
    return Plane(plane.channel, z=(_NOWHERE if plane.z else plane.t) if plane.t else plane.z)


def on_frame(planes: Sequence[Plane], place: PlaceInStack) -> np.ndarray:
    """An image of one frame may have been cut from a stack, so it takes the only frame with shapes, or the first."""
    if 1 in (place.n_slices, place.n_times):
        planes = [_along_one_axis(plane, place) for plane in planes]
    drawn_on = {plane.z for plane in planes} - {None}
    z = drawn_on.pop() if len(drawn_on) == 1 and not place.has_other_frames else place.z

    def is_shown(plane: Plane) -> bool:
        has_channel = place.channel is None or plane.channel in (None, place.channel)
        return has_channel and plane.z in (None, z) and plane.t in (None, place.t)

    return np.array(list(map(is_shown, planes)), bool)

"""Where a frame lies in its stack. Frames are counted in one row, but ImageJ and QuPath go by depth and time."""

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import explaining
from segkit.io.decoders import tiff
from segkit.io.decoders.tiff_frames import main_series
from segkit.io.notes import Note, read_note
from segkit.io.rasters.file_readers import count_frames
from segkit.io.rasters.gdal_files import file_start
from segkit.io.rasters.raster import Raster

_NOTE_KEY = "place_in_stack"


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
        return {} if self == PlaceInStack() else {_NOTE_KEY: json.dumps(self, separators=(",", ":"))}


def _axis_sizes(path: Path) -> list[dict[str, int]]:
    """For each series of a TIFF that names its axes, the lengths of those along which its pages run."""
    if not tiff.recognises(file_start(path)):
        return []
    with explaining(path), tiff.open_file(path) as file:
        if not (file.is_ome or file.is_imagej or (file.is_shaped and len(file.series) == 1)):
            return []
        shapes = [(each.axes, each.shape[: each.ndim - each.keyframe.ndim]) for each in main_series(file)]
    all_sizes = [dict(zip(axes, shape, strict=False)) for axes, shape in shapes]
    return all_sizes if all(sizes.keys() <= set("CZT") for sizes in all_sizes) else []


def _all_places(path: Path) -> list[PlaceInStack]:
    """Frames run through all axes but the channels, in one series after another."""
    places = []
    for sizes in _axis_sizes(path):
        n_channels = sizes.pop("C", 1)
        for indices in np.ndindex(*sizes.values()):
            index = dict(zip(sizes, indices, strict=True))
            z, t = index.get("Z", 0), index.get("T", 0)
            places.append(PlaceInStack(z, t, None, sizes.get("Z", 1), sizes.get("T", 1), n_channels))
    return places


@lru_cache(maxsize=4)  # a batch asks once for each frame
def _survey(path: Path, stamp: tuple[int, int], counts_frames: bool) -> tuple[list[PlaceInStack], int]:
    return _all_places(path), count_frames(path) if counts_frames else 1


def place_in_stack(raster: Raster) -> PlaceInStack:
    """Frames that no axis describes are slices, as they are to ImageJ."""
    if raster.path is None or not raster.path.is_file():
        return PlaceInStack()
    if noted := read_note(raster.path).get(_NOTE_KEY):
        return PlaceInStack(*json.loads(noted))
    frame, status = raster.reading.frame, raster.path.stat()
    try:
        places, n_frames = _survey(raster.path.absolute(), (status.st_ctime_ns, status.st_size), frame is not None)
    except ImageError:  # a truncated stack, whose frames that are left can still be read
        places, n_frames = [], (frame or 0) + 1
    if len(places) != n_frames:
        return PlaceInStack(z=frame or 0, n_slices=n_frames)
    return places[0]._replace(channel=frame) if n_frames == 1 < places[0].n_channels else places[frame or 0]

"""Deciding from an image's header whether it is labelled whole or in tiles, and whether its maps must be TIFF."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from segkit import defaults
from segkit.errors import SegkitError
from segkit.io.rasters.file_readers import open_by_window
from segkit.io.rasters.placement import find_placement
from segkit.io.reading import Reading
from segkit.running.image_job import Task, untileable


class Approach(NamedTuple):
    is_tiled: bool
    is_on_map: bool


def _from_header(image: Path, task: Task, reading: Reading, can_tile: bool, tile: int | None) -> Approach:
    reader = open_by_window(image, reading.frame, reading.upright)
    if reader is None:
        return Approach(bool(tile), reading.georeference and find_placement(image).is_on_map)
    raster = reading.open(image)
    if tile is not None or raster.window.size <= defaults.TILED_FROM_PIXELS:
        return Approach(bool(tile), raster.placement.is_on_map)
    is_preferred = can_tile and reader.is_tiled and task.tiled_method().suits(raster.shape)
    return Approach(is_preferred or raster.window.size > reading.whole_limit, raster.placement.is_on_map)


def choose_approach(
    image: Path, task: Task, reading: Reading, kinds: Sequence[str], labels: Path | None, tile: int | None
) -> Approach:
    """`tile` is the flag. Unasked, tiles are used for a large tiled file, and for any that is too large to hold."""
    with warnings.catch_warnings(action="ignore"):  # the image's own job gives them, and any error
        try:
            return _from_header(image, task, reading, untileable(kinds, labels) is None, tile)
        except (SegkitError, OSError):
            return Approach(False, False)

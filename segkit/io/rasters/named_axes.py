"""What the names of an xarray array's dimensions say of its rows, columns, bands and frames."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import chosen_frame
from segkit.io.rasters.georeferencing import rioxarray_axes
from segkit.io.rasters.stacks import PROJECTION, Stack, chosen_place

_ROWS = r"y|rows?|r?lat|latitude|h|height|northing|south_north"
_COLUMNS = r"x|cols?|columns?|r?lon|long|longitude|w|width|easting|west_east"
_BANDS = r"c|s|ch|wl|lambda|rgba?|(.*_)?(chan|band|sample|colou?r|wave|spectr|variable|feature|component).*"
_FRAMES = r"z|t|(.*_)?(time|date|year|month|day|depth|plane|pln|slice|frame|level|position|scene)s?"
_TIME_AND_DEPTH = {"t": r"t|(.*_)?(time|date)s?", "z": r"z|(.*_)?(depth|plane|pln|slice)s?"}
_UNNAMED = r"dim_\d+"


def _called(pattern: str, dimensions: Iterable[Any]) -> list[Any]:
    return [name for name in dimensions if re.fullmatch(pattern, str(name), re.IGNORECASE)]


def _is_xarray(array: Any) -> bool:
    return isinstance(getattr(array, "dims", None), tuple) and hasattr(array, "isel")


def _rows_and_columns(array: Any, bands: list[Any]) -> tuple[Any, Any] | None:
    """Two dimensions that are called neither bands nor frames keep their order, unless a name says otherwise."""
    if found := rioxarray_axes(array):
        return found
    dimensions = [name for name in array.dims if name not in bands]
    rows, columns = _called(_ROWS, dimensions), _called(_COLUMNS, dimensions)
    if len(rows) == len(columns) == 1:
        return rows[0], columns[0]
    if len(dimensions) > 2:
        dimensions = [name for name in dimensions if name not in _called(_BANDS, dimensions)]
    if len(dimensions) > 2:
        dimensions = [name for name in dimensions if name not in _called(_FRAMES, dimensions)]
    if len(dimensions) != 2:
        return None
    first, second = dimensions
    is_section = bool(_called(_FRAMES, dimensions))  # such as (z, y), which is shown as it is stored
    return (second, first) if (first in columns or second in rows) and not is_section else (first, second)


def rows_first(labels: Any) -> Any:
    """Labels or a mask, turned as an xarray image with the same dimensions is. Anything else stays as it is."""
    plane = _is_xarray(labels) and labels.ndim == 2 and _rows_and_columns(labels, [])
    return labels.transpose(*plane) if plane else labels


def at_time_and_depth(array: Any, t: int | None, z: Any) -> tuple[Any, Stack]:
    """Only an xarray array can have these axes."""
    dimensions = array.dims if _is_xarray(array) and array.ndim > 2 else ()
    names = {axis: found[0] for axis, called in _TIME_AND_DEPTH.items() if (found := _called(called, dimensions))}
    sizes = {axis.upper(): array.sizes[name] for axis, name in names.items() if array.sizes[name] > 1}
    position: dict[str, int | str] = {}
    for axis, given in {"t": t, "z": z}.items():
        place = 0 if given in (None, PROJECTION) else chosen_place(axis, given, sizes)
        if axis.upper() in sizes and given == PROJECTION:
            array = array.max(names[axis], keep_attrs=True)
        elif axis.upper() in sizes and given is not None:
            array, position[axis] = array.isel({names[axis]: place}), place
    return array, Stack(sizes, position)


def band_names(array: Any) -> tuple[str, ...]:
    """Of an array from `arranged_by_name`, if its bands' coordinates are text."""
    labels = array[array.dims[0]].values.tolist() if array.ndim == 3 else []
    return tuple(labels) if all(isinstance(label, str) for label in labels) else ()


def arranged_by_name(array: Any, channel_axis: int | None, frame: int | None) -> Any:
    """One frame of an xarray array, as (rows, columns) or (bands, rows, columns). None if no names tell its axes."""
    if not _is_xarray(array) or not array.size or channel_axis not in (None, *range(-array.ndim, array.ndim)):
        return None
    bands = [] if channel_axis is None else [array.dims[channel_axis]]
    if (plane := _rows_and_columns(array, bands)) is None or set(bands) & set(plane):
        return None
    others = [name for name in array.dims if name not in plane and array.sizes[name] > 1]
    bands = bands or _called(f"{_BANDS}|{_UNNAMED}", others)[-1:]
    stacked = [name for name in array.dims if name not in (*plane, *bands)]
    lengths = [array.sizes[name] for name in stacked]
    if frame is None and math.prod(lengths) > 1:
        name = next(name for name in stacked if name in others)
        raise ImageError(
            f"the array is a stack of {array.sizes[name]} images along {name!r}: choose one with its isel, or with "
            f"segkit.open_raster(image, frame=0). If they are bands, give channel_axis={array.dims.index(name)} instead"
        )
    place = np.unravel_index(chosen_frame(math.prod(lengths), frame), lengths) if stacked else ()
    return array.isel(dict(zip(stacked, place, strict=True))).transpose(*bands, *plane)

"""A place on the map that does not come from a file: the caller's own, or that of a rioxarray array."""

from typing import Any

import numpy as np

from segkit._support.extras import require
from segkit.errors import ImageError
from segkit.io.rasters.placement import Placement


def _six_numbers(transform: Any) -> tuple[Any, ...]:
    try:
        numbers = np.array(tuple(transform), float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape not in ((6,), (9,)) or not np.isfinite(numbers).all():
        raise ImageError(f"transform is a rasterio Affine, or its six numbers, not {transform!r:.80}")
    return tuple(numbers[:6].tolist())


def placed_as_given(own: Placement, crs: Any, transform: Any) -> Placement:
    """The source's `own` placement, with whichever of the two is given in place of its own."""
    if crs is None and transform is None:
        return own
    rasterio = require("rasterio", "geo", "a place on the map")
    if transform is None and not own.is_on_map:
        raise ImageError("a crs does not say where the pixels lie: give transform too")
    try:
        text = own.crs if crs is None else rasterio.crs.CRS.from_user_input(crs).to_wkt()
    except ValueError as error:
        raise ImageError(f"crs {crs!r:.60} is no coordinate reference system ({error})") from None
    placement = Placement(own.transform if transform is None else _six_numbers(transform), text, is_on_map=True)
    if not placement.pixel_area:
        raise ImageError(f"transform {placement.transform} gives pixels no area: is it in GDAL's order?")
    return placement


def rioxarray_axes(array: Any) -> tuple[Any, Any] | None:
    """The dimensions that rioxarray takes for rows and columns, if it is in use and finds them."""
    if not hasattr(array, "rio"):
        return None
    from rioxarray.exceptions import MissingSpatialDimensionError

    try:
        return array.rio.y_dim, array.rio.x_dim
    except MissingSpatialDimensionError:
        return None


def rioxarray_placement(array: Any) -> Placement:
    """Of an array whose last dimensions are its rows and columns."""
    rows, columns = array.dims[-2:]
    array = array.rio.set_spatial_dims(columns, rows)
    stored, crs = array.rio.transform(), array.rio.crs
    # A slice with a step keeps the old pixel size on record, and only its coordinates show the new one.
    measured = array.rio.transform(recalc=True) if stored.is_rectilinear else stored
    transform = stored if np.allclose((stored.a, stored.e), (measured.a, measured.e), 1e-6, 0) else measured
    if transform.is_identity and not crs:
        return Placement()
    return Placement(_six_numbers(transform), crs.to_wkt() if crs else None, is_on_map=True)

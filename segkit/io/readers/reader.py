"""A `Reader` gives the stored values of one frame by window."""

import hashlib
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import Decoded, Roles
from segkit.io.marks import has_only_bands
from segkit.io.pixels import find_band_axis
from segkit.io.windows import Window

if TYPE_CHECKING:
    from segkit.io.reading import Reading

BLOCK = 2048  # the side of the windows in which a whole raster is gone through


class Reader:
    shape: tuple[int, int]
    header: Decoded  # all but the pixels: its values are (0, 0, bands)
    is_tiled = False  # whether a window costs little more than its own pixels
    has_unread_gaps = False  # whether it fills in pixels that GDAL would know to be missing

    def read(self, window: Window) -> Decoded:
        """With (H, W, bands) values, which may be a view of the caller's array."""
        raise NotImplementedError

    def read_whole(self, reading: "Reading") -> Decoded:
        reading.check_size("it", *self.shape)
        return self.read(Window.whole(self.shape))

    def levels(self) -> list["Reader"]:
        """This image, and then its pyramid's smaller copies. Their values mean what its own do."""
        copies = self._smaller_copies()
        for copy in copies:
            if copy.header.n_bands == self.header.n_bands:
                copy.header = replace(self.header, values=copy.header.values)
        return [self, *copies]

    def _smaller_copies(self) -> list["Reader"]:
        return []

    def fingerprint(self) -> str:
        """A hash of the pixels and of what they mean."""
        facts = {name: value for name, value in vars(self.header).items() if name != "palette"}
        hasher = hashlib.sha256(repr([self.shape, facts]).encode())
        for window in Window.whole(self.shape).divided(BLOCK, BLOCK):
            block = self.read(window)
            for part in (block.values, block.mask, block.palette):
                hasher.update(b"" if part is None else np.ascontiguousarray(part).data)
        return hasher.hexdigest()


class MemoryReader(Reader):
    """Of a picture that has been decoded whole."""

    def __init__(self, decoded: Decoded) -> None:
        self._decoded = replace(decoded, values=np.atleast_3d(decoded.values))
        self.shape = decoded.values.shape[0], decoded.values.shape[1]
        self.header = replace(decoded, values=self._decoded.values[:0, :0].copy(), mask=None)

    def read(self, window: Window) -> Decoded:
        values, mask = self._decoded.values, self._decoded.mask
        return replace(self.header, values=values[window.slices], mask=None if mask is None else mask[window.slices])


def _as_array(source: Any) -> Any:
    """Arrays that are read by slicing, such as Dask's and Zarr's, stay as they are."""
    is_sliceable = hasattr(source, "shape") and hasattr(source, "__getitem__")
    if is_sliceable and isinstance(getattr(source, "dtype", None), np.dtype):
        return source
    try:
        return np.asarray(source)
    except ValueError:
        raise ImageError("the image is not a rectangular array") from None


def _computed(part: Any) -> Any:
    """Of a Dask array. This may already be a task on a cluster, so it waits for other tasks only if it has to."""
    distributed = sys.modules.get("distributed")
    persisted = distributed.futures_of(part) if distributed else []
    if not distributed or not persisted:
        return part.compute(scheduler="synchronous")
    try:
        distributed.get_worker()
    except ValueError:  # this is no task
        return part.compute(scheduler=persisted[0].client)
    with distributed.worker_client() as client:  # which frees this task's thread meanwhile
        return part.compute(scheduler=client)


class ArrayReader(Reader):
    """Of a NumPy, masked, Dask, Zarr or xarray array."""

    def __init__(self, source: Any, channel_axis: int | None) -> None:
        self.array = _as_array(source)
        shape = tuple(self.array.shape)
        if any(side != side for side in shape):
            raise ImageError("the Dask array's shape is unknown: call its compute_chunk_sizes()")
        self._band_axis = find_band_axis(shape, channel_axis)
        if self.array.dtype.kind not in "biuf":
            raise ImageError(f"an image must hold numbers, not {self.array.dtype}")
        height, width = (side for axis, side in enumerate(shape) if axis != self._band_axis)
        n_bands = 1 if self._band_axis is None else shape[self._band_axis]
        self.shape, self.is_tiled = (height, width), hasattr(self.array, "chunks")
        is_marked = isinstance(self.array, np.ndarray) and has_only_bands(self.array)
        roles = Roles(tuple(range(n_bands))) if is_marked else None
        self.header = Decoded(np.empty((0, 0, n_bands), self.array.dtype), roles=roles, is_alpha_certain=False)

    def read(self, window: Window) -> Decoded:
        where = list(window.slices)
        if self._band_axis is not None:
            where.insert(self._band_axis, slice(None))
        part = self.array[tuple(where)]
        part = _computed(part) if hasattr(part, "compute") else part
        part = part if np.ma.isMaskedArray(part) else np.asarray(part)
        part = part[..., None] if self._band_axis is None else np.moveaxis(part, self._band_axis, 2)
        mask = ~without_measurement(np.ma.getmaskarray(part), np.ma.getdata(part)) if np.ma.is_masked(part) else None
        return replace(self.header, values=np.ma.getdata(part), mask=mask)


def without_measurement(is_missing: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The pixels to leave out, given which of their (H, W, bands) values are marked as missing.

    One missing band is enough, unless it holds 0 or 255: a dark or bright pixel may truly have that in some bands.
    """
    return is_missing.all(axis=2) | (is_missing & (values != 0) & (values != 255)).any(axis=2)

"""The slices of a volume, so that only a few need be in memory."""

import os
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from segkit._support.progress import track
from segkit.errors import ImageError
from segkit.io.labels import whole_labels
from segkit.io.marks import as_bands
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.opening import open_with
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading

Slice = TypeVar("Slice", covariant=True)
Other = TypeVar("Other")
_FEWEST_ROWS = 16  # of a colour picture


class Slices(Generic[Slice]):
    """Each is read anew whenever it is asked for."""

    def __init__(self, depth: int, read: Callable[[int], Slice]) -> None:
        self._depth, self._read = depth, read

    def __len__(self) -> int:
        return self._depth

    def __getitem__(self, z: int) -> Slice:
        return self._read(z)

    def __iter__(self) -> Iterator[Slice]:
        return map(self._read, range(self._depth))

    def tracked(self, stage: str) -> Iterator[Slice]:
        return map(self._read, track(stage, range(self._depth)))

    def mapped(self, change: Callable[[Slice], Other]) -> "Slices[Other]":
        return Slices(self._depth, lambda z: change(self._read(z)))


class Spacing(NamedTuple):
    """As far as it is known."""

    pixel_size: PixelSize | None
    z_spacing: float | None  # in micrometres

    @classmethod
    def of(cls, raster: Raster) -> "Spacing":
        return cls(raster.pixel_size, raster.z_spacing)

    @property
    def micrometres(self) -> np.ndarray | None:
        """A voxel's depth, height and width."""
        size = self.pixel_size and self.pixel_size.in_micrometres()
        return np.array([self.z_spacing, size.height, size.width]) if size and self.z_spacing else None


def on_disk(planes: Iterable[np.ndarray]) -> Slices[np.ndarray]:
    """Keep arrays of one shape and type, compressed, in a temporary file that lasts as long as the result."""
    file, lock, offsets = tempfile.TemporaryFile(), threading.Lock(), [0]  # noqa: SIM115

    def read(z: int) -> np.ndarray:
        with lock:
            file.seek(offsets[z])
            packed = file.read(offsets[z + 1] - offsets[z])
        return np.frombuffer(bytearray(zlib.decompress(packed)), dtype).reshape(shape)

    weakref.finalize(read, file.close)
    for plane in planes:
        shape, dtype = plane.shape, plane.dtype
        offsets.append(offsets[-1] + file.write(zlib.compress(plane.tobytes(), 1)))
    return Slices(len(offsets) - 1, read)


def label_slices(labels: Any) -> tuple[Slices[np.ndarray], tuple[int, ...]]:
    """Of a (Z, H, W) array of any kind, or a list of label maps. It returns that shape too."""
    is_list = isinstance(labels, list | tuple) and len(labels) > 0
    shapes = {(len(labels), *np.shape(each)) for each in labels} if is_list else {tuple(np.shape(labels))}
    if len(shapes) > 1:
        raise ImageError(f"the slices differ in shape: {' and '.join(str(each[1:]) for each in sorted(shapes)[:2])}")
    if len(shape := shapes.pop()) != 3 or 0 in shape:
        raise ImageError(f"a volume's labels have the shape (Z, H, W), not {shape}")
    if shape[2] in (3, 4) and min(shape[:2]) > _FEWEST_ROWS:
        raise ImageError(f"labels of the shape {shape} seem to be colours, and no volume: read them with read_labels")
    return Slices(shape[0], lambda z: whole_labels(np.asarray(labels[z]))), shape


def open_first_slice(source: Any, reading: Reading) -> Raster:
    if reading.frame is not None or reading.z is not None:
        raise ImageError("a volume takes all the slices, so leave out z and frame. Choose it with t and series.")
    return open_with(source, replace(reading, z=0))


def slices_beside(raster: Raster) -> Slices[Raster]:
    """All those of its file at its series and time."""
    if raster.path is None:
        raise ImageError("this raster is one slice of an array: pass the whole array")
    position = raster.position
    reading = replace(raster.reading, frame=None, series=position.get("series"), t=position.get("t"))
    return Slices(raster.sizes.get("Z", 1), lambda z: open_with(raster.path, replace(reading, z=z)))


def _channel_axis(shape: tuple[int, ...], of_labels: tuple[int, ...] | None) -> int | None:
    """With no labels to go by, it is the last."""
    if len(shape) == 3 and of_labels in (None, shape):
        return None
    for axis in (3, 1, 0) if len(shape) == 4 else ():
        if of_labels in (None, shape[:axis] + shape[axis + 1 :]):
            return axis
    wanted = f"its labels' shape, {of_labels}" if of_labels else "the shape (Z, H, W)"
    raise ImageError(f"a volume's image has {wanted}, and perhaps an axis of channels, not {shape}")


def image_slices(image: Any, reading: Reading, of_labels: tuple[int, ...] | None = None) -> Slices[Raster]:
    """Of an array, a file, the files of its channels, or a raster of any one of its slices."""
    if isinstance(image, Raster):
        return slices_beside(replace(image, reading=replace(image.reading, **reading.changes())))
    if isinstance(image[0] if isinstance(image, list | tuple) and image else image, str | os.PathLike | Mapping):
        return slices_beside(open_first_slice(image, reading))
    array = image if hasattr(image, "shape") else np.asarray(image)
    if 0 in array.shape:
        raise ImageError(f"the image is empty: its shape is {array.shape}")
    axis = _channel_axis(tuple(array.shape), of_labels)

    def read(z: int) -> Raster:
        values = np.asanyarray(array[:, z] if axis == 0 else array[z])
        if axis is None:
            return open_with(values, reading)
        bands = as_bands(np.moveaxis(values, 2 if axis == 3 else 0, 2), None)  # so that none is taken for alpha
        return open_with(bands, reading, channel_axis=2)

    return Slices(array.shape[1 if axis == 0 else 0], read)

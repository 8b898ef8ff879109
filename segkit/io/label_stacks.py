"""A stack of label maps as one TIFF, written a plane at a time."""

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from segkit._support.files import PathLike, atomic_file
from segkit.io.label_tiffs import PAGE_NAME_TAG, ome_size
from segkit.io.notes import Note, make_note
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.stacks import Sizes

BY_SLICE = "numbered_by_slice"  # in the note of a stack whose numbers start anew in each slice
_MOST_FOR_IMAGEJ = 2**34  # bytes before compression. It reads no BigTIFF, and labels shrink far more than fourfold.


def _for_imagej(size: PixelSize | None, z_spacing: float | None) -> dict[str, Any]:
    """Its one unit serves the depth too, so a spacing cannot be stated without a pixel size."""
    if size is None:
        return {"metadata": {}}
    width, height, _ = size.in_micrometres()
    spacing = {"spacing": z_spacing} if z_spacing else {}
    return {"resolution": (1 / width, 1 / height), "metadata": {"unit": "micron", **spacing}}


def write_label_stack(
    path: PathLike,
    planes: Iterable[np.ndarray],
    sizes: Sizes,
    dtype: Any,
    pixel_size: PixelSize | None = None,
    z_spacing: float | None = None,
    note: Note | None = None,
) -> None:
    """An ImageJ hyperstack where the type and the size allow, and otherwise OME-TIFF.

    `sizes` has Y and X, and any of T and Z. The planes run through Z first. `z_spacing` is in micrometres.
    """
    import tifffile

    axes = [axis for axis in "TZYX" if axis in sizes]
    shape, dtype = [sizes[axis] for axis in axes], np.dtype(dtype)
    is_big = math.prod(shape) * dtype.itemsize > _MOST_FOR_IMAGEJ
    is_imagej = dtype in (np.uint8, np.uint16) and not is_big
    if is_imagej:
        stated = _for_imagej(pixel_size, z_spacing)
    else:
        stated = {"metadata": ome_size(pixel_size) | ({"PhysicalSizeZ": z_spacing} if z_spacing else {})}
    stated["metadata"]["axes"] = "".join(axes)
    with (
        atomic_file(path) as file,
        tifffile.TiffWriter(file, bigtiff=is_big, imagej=is_imagej, ome=not is_imagej) as writer,
    ):
        writer.write(
            (np.asarray(plane, dtype) for plane in planes),
            shape=shape,
            dtype=dtype,
            photometric="minisblack",
            compression="zlib",
            compressionargs={"level": 1},
            rowsperstrip=sizes["Y"],  # so that the note stays near the start
            extratags=[(PAGE_NAME_TAG, "s", 0, json.dumps(make_note(note)), True)],
            **stated,
        )

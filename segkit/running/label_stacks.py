"""Gathering the labels of a series' frames into one file."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from segkit.errors import SegkitError
from segkit.io.label_stacks import BY_SLICE, write_label_stack
from segkit.io.labels import PNG_LABEL_LIMIT, read_labels_with
from segkit.io.notes import read_note
from segkit.io.rasters.opening import open_with
from segkit.io.readers.registry import open_file
from segkit.io.reading import Reading
from segkit.io.slices import open_first_slice
from segkit.running.job import Record

_KEPT_IN_NOTE = ("job", "task", "class_names", "left_out")


def gather_labels(path: Path, kind: str, records: Sequence[Record], image: Path, reading: Reading) -> None:
    """`reading` opens one of the `image`'s frames, for its sizes."""
    records = sorted(records, key=lambda record: (record.get("t", 0), record.get("z", 0)))
    files = [record["outputs"][kind] for record in records]
    depth = open_file(files[0]).n_frames  # a volume's file holds all its slices
    raster = open_with(image, reading) if depth == 1 else open_first_slice(image, reading)
    lengths = {axis.upper(): len({record.get(axis) for record in records}) for axis in "tz"}
    lengths["Z"] *= depth
    sizes = {axis: length for axis, length in lengths.items() if length > 1}
    sizes |= dict(zip("YX", raster.shape, strict=True))

    def planes() -> Iterator[np.ndarray]:
        for file, z in product(files, range(depth)):
            labels = read_labels_with(file, Reading(z=z, max_pixels=reading.limit(in_tiles=True)))
            if labels.shape != raster.shape:
                raise SegkitError(f"the frames of {image} differ in size")
            yield labels

    fits_16_bits = all(labels.min() >= 0 and labels.max() <= PNG_LABEL_LIMIT for labels in planes())
    note = {key: text for key, text in read_note(files[0]).items() if key in _KEPT_IN_NOTE}
    note |= {BY_SLICE: "yes"} if depth == 1 and "Z" in sizes and kind != "classes" else {}
    dtype = np.uint16 if fits_16_bits else np.int32
    write_label_stack(path, planes(), sizes, dtype, raster.pixel_size, raster.z_spacing, note)

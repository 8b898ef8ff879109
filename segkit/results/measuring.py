"""Measuring anybody's label image."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segkit.composites import Origin
from segkit.errors import ImageError
from segkit.formats.aligning import is_on_a_map, labels_of_array, open_labels
from segkit.io.labels import read_labels_with
from segkit.io.notes import read_left_out
from segkit.io.pixel_size import checked_pixel_size
from segkit.io.rasters.file_readers import count_frames
from segkit.io.rasters.opening import as_raster, open_with
from segkit.io.reading import Reading
from segkit.io.windows import Window
from segkit.regions.numbering import numbered_objects
from segkit.results.class_map import ClassMap
from segkit.results.label_map import LabelMap
from segkit.results.objects import Objects
from segkit.results.segmentation import Segmentation


def _without_bands(table: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: column for name, column in table.items() if not name.startswith("band_")}


def measure(labels: Any, image: Any = None, *, pixel_size: Any = None) -> dict[str, np.ndarray]:
    """Measure the objects of any label image, as `Objects.table` does.

    Parameters
    ----------
    labels : (H, W) integers, in which each object has its own number and 0 is none. In a mask of a single value, each
        connected component is an object. Of a `ClassMap`, its `objects()` are measured.
    image : an array or a `Raster`, whose bands are measured as they are stored. `open_raster` also brings a file's
        pixel size.
    pixel_size : such as "0.5um", in place of the image's own.

    Returns
    -------
    One array per column, with a row for each object in ascending order of `label`.

    Examples
    --------
    >>> table = segkit.measure([[7, 7, 0, 3]], np.uint16([[100, 300, 0, 4000]]))
    >>> table["label"].tolist(), table["band_1_mean"].tolist()
    ([3, 7], [4000.0, 200.0])
    """
    labels = labels.objects() if isinstance(labels, ClassMap) else labels
    labels = np.where(labels.valid, labels.labels, 0) if isinstance(labels, LabelMap) else np.asarray(labels)
    if labels.ndim != 2 or not labels.size:
        raise ImageError(f"labels are a 2-D array, not one of shape {labels.shape}")
    raster = as_raster(np.zeros(labels.shape, np.uint8) if image is None else image).loaded()
    aligned = labels_of_array(labels, raster, "the label image").read(Window.whole(raster.shape)).labels
    numbers, values = numbered_objects(aligned)
    found = Segmentation(numbers, len(values), np.empty((0, 0, 3), np.uint8), origin=Origin(raster, None))
    table = Objects(found, None, checked_pixel_size(pixel_size)).table() | {"label": values}
    return _without_bands(table) if image is None else table


def measure_files(labels: Path, image: Path | None, **options: Any) -> dict[str, np.ndarray]:
    """Labels on a map are brought onto the image's grid. A stack of labels is read at the image's frame."""
    reading = Reading(**options)
    raster = open_with(image or labels, reading) if image or labels.suffix.lower() != ".npy" else None
    if raster and image and is_on_a_map(labels):
        values = open_labels(labels, raster).read(Window.whole(raster.shape)).labels
    else:
        is_stack = reading.frame is not None and labels.suffix.lower() != ".npy" and count_frames(labels) > 1
        values = read_labels_with(labels, replace(reading.for_labels(), frame=reading.frame if is_stack else None))
    table = measure(np.where(np.isin(values, read_left_out(labels)), 0, values), raster, pixel_size=reading.pixel_size)
    return table if image else _without_bands(table)

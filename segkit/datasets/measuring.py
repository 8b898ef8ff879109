"""Measuring anybody's label image."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segkit.composites import Origin
from segkit.datasets.objects import explained, find_objects
from segkit.datasets.truths import Source, as_source, is_annotation_file, needs_placing, placed_on, read_truths
from segkit.errors import ImageError
from segkit.formats.aligning import labels_of_array
from segkit.io.folders import is_image_file
from segkit.io.labels import read_labels_with
from segkit.io.pixel_size import checked_pixel_size
from segkit.io.rasters.opening import as_raster, open_with
from segkit.io.rasters.raster import Raster
from segkit.io.readers.registry import count_frames
from segkit.io.reading import Reading
from segkit.io.windows import Window
from segkit.regions.numbering import by_value
from segkit.results.class_map import ClassMap
from segkit.results.intensities import STATISTICS
from segkit.results.objects import Objects
from segkit.results.region_table import Columns
from segkit.results.segmentation import Segmentation


def _identities(values: np.ndarray, names: dict[int, str]) -> Columns:
    """The columns that say which object a row is. Its value serves as its label, unless others share it."""
    counted = np.arange(1, len(values) + 1)
    if names:
        return {"label": counted, "class": values, "name": np.array([names.get(each, str(each)) for each in values])}
    n_values = len(np.unique(values))
    if n_values == len(values):
        return {"label": values}
    return {"label": counted} if n_values == 1 else {"label": counted, "value": values}


def _table(source: Source, raster: Raster | None, reading: Reading, background: int | None, numbered: bool) -> Columns:
    if numbered:
        source = replace(read_truths([source], reading), holds="numbers")
    (numbers, values), mask = find_objects([source], reading, None, background=background)
    raster = (raster or as_raster(np.zeros(numbers.shape, np.uint8))).loaded()
    numbers = labels_of_array(numbers, raster, "the label image").read(Window.whole(raster.shape)).labels
    numbers, in_sight = by_value(numbers, numbers > 0)
    found = Segmentation(numbers, len(in_sight), np.empty((0, 0, 3), np.uint8), origin=Origin(raster, None))
    table = Objects(found, None, checked_pixel_size(reading.pixel_size)).table()
    del table["label"]
    table = _identities(values[in_sight - 1], mask.names) | table
    order = np.argsort(table["label"], kind="stable")
    return {name: column[order] for name, column in table.items()}


def _without_bands(table: Columns) -> Columns:
    return {name: column for name, column in table.items() if name.rpartition("_")[2] not in STATISTICS}


def measure(
    labels: Any, image: Any = None, *, pixel_size: Any = None, background: int | None = None, numbered: bool = False
) -> Columns:
    """Measure the objects of any label image, as `Objects.table` does.

    Parameters
    ----------
    labels : (H, W) integers, in which each object has its own number. In a mask or a class map, each connected
        component is an object. Of a `ClassMap`, its `objects()` are measured.
    image : an array or a `Raster`, whose bands are measured as they are stored. `open_raster` also brings a file's
        pixel size.
    pixel_size : such as "0.5um", in place of the image's own.
    background : the value that is no object. By default 0, unless another value surrounds the rest.
    numbered : each value is one object, however far apart its pixels lie, as in scikit-image's `regionprops`.

    Returns
    -------
    One array per column, with a row for each object in ascending order of `label`.

    Examples
    --------
    >>> table = segkit.measure([[7, 7, 0, 3]], np.uint16([[100, 300, 0, 4000]]))
    >>> table["label"].tolist(), table["band_1_mean"].tolist()
    ([3, 7], [4000.0, 200.0])
    """
    if isinstance(labels, ClassMap):
        labels, background = labels.objects(background=background), None
    if np.ndim(labels) != 2 or not np.size(labels):
        raise ImageError(f"labels are a 2-D array, not one of shape {np.shape(labels)}")
    raster = None if image is None else as_raster(image)
    table = _table(as_source(labels, "the labels"), raster, Reading(pixel_size=pixel_size), background, numbered)
    return _without_bands(table) if image is None else table


def measure_files(labels: Path, image: Path | None, background: int | None, numbered: bool, **options: Any) -> Columns:
    """Labels on a map are brought onto the image's grid. A stack of labels is read at the image's frame."""
    reading, is_array = Reading(**options), labels.suffix.lower() == ".npy"
    raster = None if is_array and not image else open_with(image or labels, reading)
    if reading.frame is not None and is_image_file(labels) and count_frames(labels) > 1:
        source = as_source(read_labels_with(labels, replace(reading.for_labels(), frame=reading.frame)), str(labels))
    elif raster and (is_annotation_file(labels) or needs_placing(labels)):
        [source] = placed_on(lambda: raster, [labels], None, {})
    else:
        source = explained(labels, reading)
    if raster:  # which has the given pixel size already, as it is at its pyramid level
        reading = replace(reading, pixel_size=None)
    table = _table(source, raster, reading, background, numbered)
    return table if image else _without_bands(table)

"""Measuring anybody's label image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from segkit.composites import Origin
from segkit.datasets.objects import find_objects
from segkit.datasets.truths import Source, as_source, read_truths
from segkit.errors import ImageError
from segkit.formats.aligning import labels_of_array
from segkit.formats.names import is_background
from segkit.io.rasters.opening import as_raster, open_with
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading
from segkit.io.slices import Slices, image_slices, label_slices
from segkit.io.windows import Window
from segkit.regions.numbering import by_value
from segkit.regions.volumes.numbering import numbered_volume
from segkit.results.cells import checked_distance
from segkit.results.class_map import ClassMap, class_names
from segkit.results.intensities import STATISTICS
from segkit.results.objects import Objects
from segkit.results.region_table import Columns
from segkit.results.segmentation import Segmentation
from segkit.results.volumes import Volumes
from segkit.results.zone_tables import count_table


def _identities(values: np.ndarray, names: dict[int, str]) -> Columns:
    """The columns that say which object a row is. Its value serves as its label, unless others share it."""
    counted = np.arange(1, len(values) + 1)
    if names:
        return {"label": counted, "class": values, "name": np.array([names.get(each, str(each)) for each in values])}
    n_values = len(np.unique(values))
    if n_values == len(values):
        return {"label": values}
    return {"label": counted} if n_values == 1 else {"label": counted, "value": values}


class Measured(NamedTuple):
    table: Columns  # with a row for each object
    make_counts: Callable[[], Columns]  # with a row for each zone and class


@dataclass
class Measuring:
    """The arguments of `measure`."""

    background: int | None = None
    numbered: bool = False
    expand: Any = None
    zones: Any = None
    zone_field: str | None = None

    def __post_init__(self) -> None:
        self.expand = checked_distance(self.expand)

    def of_plane(self, source: Source, raster: Raster | None, reading: Reading, has_image: bool) -> Measured:
        """Without an image, a `raster` only tells the size and the place."""
        if self.numbered:
            source = replace(read_truths([source], reading), holds="numbers")
        (numbers, values), mask = find_objects([source], reading, None, background=self.background)
        raster = raster or as_raster(np.zeros(numbers.shape, np.uint8))
        numbers = on_grid_of(raster, numbers)
        numbers, in_sight = by_value(numbers, numbers > 0)
        origin = Origin(raster.loaded(), None)
        found = Segmentation(numbers, len(in_sight), np.empty((0, 0, 3), np.uint8), origin=origin)
        objects = Objects(found, None, reading.pixel_size).with_cells(self.expand)
        objects.zones = objects.chosen_zones(self.zones, self.zone_field)
        table, values = objects.table(), values[in_sight - 1]
        if not has_image:
            table = {name: table[name] for name in table if name.split("_")[-1] not in STATISTICS}
        return Measured(_in_order(table, values, mask.names), partial(_counts, objects, values, mask.names))

    def of_volume(self, labels: Slices[np.ndarray], first: Raster, images: Slices[Raster] | None) -> Measured:
        """The `first` slice tells the sizes."""
        if images and len(images) != len(labels):
            raise ImageError(f"the labels have {len(labels)} slices, but the image has {len(images)}")
        numbers, values = numbered_volume(labels.mapped(partial(on_grid_of, first)), self.background, self.numbered)
        volumes = Volumes(numbers, len(values), first, images).with_cells(self.expand)
        volumes.zones = volumes.chosen_zones(self.zones, self.zone_field)
        return Measured(_in_order(volumes.table, values, {}), volumes.count_table)


def _counts(objects: Objects, values: np.ndarray, names: dict[int, str]) -> Columns:
    if not names:
        return objects.count_table()
    labels = {*values.tolist(), *(value for value, name in names.items() if not is_background(name))}
    table = objects.table() | {"class": values}
    return count_table(objects.zones, objects, table, class_names(sorted(labels), names), None)


def on_grid_of(raster: Raster, labels: np.ndarray) -> np.ndarray:
    """At its window and pyramid level."""
    return labels_of_array(labels, raster, "the label image").read(Window.whole(raster.shape)).labels


def _in_order(table: Columns, values: np.ndarray, names: dict[int, str]) -> Columns:
    """With the labels that the objects came with, and sorted by them."""
    identities, before = _identities(values, names), takewhile("label".__ne__, table)
    table = {name: table[name] for name in before} | identities | table | identities
    order = np.argsort(table["label"], kind="stable")
    return {name: column[order] for name, column in table.items()}


def measure(
    labels: Any,
    image: Any = None,
    *,
    pixel_size: Any = None,
    z_spacing: Any = None,
    background: int | None = None,
    numbered: bool = False,
    expand: float | str | None = None,
    zones: Any = None,
    zone_field: str | None = None,
) -> Columns:
    """Measure the objects of any label image or volume, as `Objects.table` does.

    Parameters
    ----------
    labels : (H, W) integers, in which each object has its own number. In a mask or a class map, each connected
        component is an object. Of a `ClassMap`, its `objects()` are measured. A (Z, H, W) array is a volume, and is
        read a slice at a time.
    image : an array or a `Raster`, whose bands are measured as they are stored. `open_raster` also brings a file's
        pixel size. A volume's array may have an axis of channels, and a raster of one slice stands for its whole stack.
    pixel_size, z_spacing : such as "0.5um", in place of the image's own.
    background : the value that is no object. By default 0, unless another value surrounds the rest.
    numbered : each value is one object, however far apart its pixels lie, as in scikit-image's `regionprops`.
    expand : as for `Objects.with_cells`.
    zones, zone_field : as for `ClassMap.table`.

    Returns
    -------
    One array per column, with a row for each object in ascending order of `label`. A volume has these for shapes:

    - `volume` in voxels, and the centroid's `slice`, `row` and `column`
    - the box: `front`, `top`, `left`, and the exclusive `back`, `bottom` and `right`; and whether it `touches_edge`
    - `major_axis` and `minor_axis` of the ellipsoid with the same moments
    - with both sizes, in the pixel size's unit: `volume_um3`; the centroid's `z_um`, `y_um` and `x_um`; the box's
      `depth_um`, `height_um` and `width_um`; and the axes

    Examples
    --------
    >>> table = segkit.measure([[7, 7, 0, 3]], np.uint16([[100, 300, 0, 4000]]))
    >>> table["label"].tolist(), table["band_1_mean"].tolist()
    ([3, 7], [4000.0, 200.0])
    >>> segkit.measure(np.array([[[0, 4, 4]], [[0, 4, 0]]]), pixel_size="0.5um", z_spacing="2um")["volume_um3"].tolist()
    [1.5]
    """
    if isinstance(labels, ClassMap):
        labels, background = labels.objects(background=background), None
    how = Measuring(background, numbered, expand, zones, zone_field)
    reading = Reading(pixel_size=pixel_size, z_spacing=z_spacing)
    if np.ndim(labels) == 3:
        slices, shape = label_slices(labels)
        images = None if image is None else image_slices(image, reading, shape)
        return how.of_volume(slices, images[0] if images else open_with(slices[0], reading), images).table
    if np.ndim(labels) != 2 or not np.size(labels):
        raise ImageError(f"labels are a 2-D or 3-D array, not one of shape {np.shape(labels)}")
    raster = None if image is None else as_raster(image)
    return how.of_plane(as_source(labels, "the labels"), raster, reading, image is not None).table

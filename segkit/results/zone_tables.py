"""Tables with a row for each zone and class. An object counts in every zone that holds the pixel under its centroid."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from segkit._support.files import PathLike, write_csv
from segkit.formats.zones import WholeImage, Zones
from segkit.io.windows import Window
from segkit.results.label_map import LabelMap
from segkit.results.region_table import Columns

_FORMAT_VERSION = 1
_DENSITY_UNITS = {"um": ("mm", 1e-6)}  # where one square unit holds far less than an object

Read = Callable[[Window], np.ndarray]


class Centroids(NamedTuple):
    """Of objects, with the index of each one's class, from 0."""

    rows: np.ndarray
    columns: np.ndarray
    classes: np.ndarray

    @classmethod
    def of_table(cls, table: Columns, names: Mapping[int, str]) -> "Centroids":
        classes = table.get("class", np.full(len(table["row"]), min(names, default=0)))
        return cls(table["row"], table["column"], np.searchsorted(list(names), classes))


def centroids_of(numbers: LabelMap, class_indices: Read, min_size: int) -> Centroids:
    """Of numbered components. `class_indices` count from 1."""
    sums = np.zeros((4, numbers.n_labels + 1))
    for window in numbers.windows():
        labels, (rows, columns) = numbers.read(window), np.ogrid[window.slices]
        for total, values in zip(sums, [np.ones(1), rows, columns, class_indices(window)], strict=True):
            np.add.at(total, labels.ravel(), np.broadcast_to(values, labels.shape).ravel().astype(float))
    areas, *totals = sums[:, 1:][:, sums[0, 1:] >= min_size]
    rows, columns, classes = totals / areas
    return Centroids(rows, columns, classes.round().astype(int) - 1)


def _members(zones: Zones, result: LabelMap, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """A zone's place, and the indices of some of the centroids in it."""
    pixels = np.floor(np.column_stack([rows, columns]) + 0.5).astype(np.int64)

    def within(window: Window, indices: np.ndarray) -> np.ndarray:
        return indices[((pixels[indices] >= window[:2]) & (pixels[indices] < window[2:])).all(axis=1)]

    by_row = np.argsort(pixels[:, 0])
    sorted_rows = pixels[by_row, 0]
    for window in result.windows():
        near = within(window, by_row[slice(*np.searchsorted(sorted_rows, (window.top, window.bottom)))])
        for place, (box, inside) in zones.patches(window) if len(near) else ():
            boxed = within(box, near)
            yield place, boxed[inside[tuple((pixels[boxed] - box[:2]).T)]]


def zone_columns(zones: Zones, result: LabelMap, table: Columns) -> Columns:
    """Each object's `zone`. Where zones overlap that is the smallest, and `all_zones` lists them."""
    places = defaultdict(list)
    for place, indices in _members(zones, result, table["row"], table["column"]):
        for index in indices.tolist():
            places[index].append(place)
    is_overlapping, sizes = any(len(own) > 1 for own in places.values()), np.zeros(len(zones.names), np.int64)
    for window in result.windows() if is_overlapping else ():
        for place, patch in zones.patches(window):
            sizes[place] += np.count_nonzero(patch.inside)
    names = [
        [zones.names[place] for place in sorted(sorted(places[index]), key=sizes.__getitem__)]
        for index in range(len(table["row"]))
    ]
    columns = {"zone": np.array([own[0] if own else "" for own in names], str)}
    return columns | ({"all_zones": np.array(list(map("; ".join, names)), str)} if is_overlapping else {})


class _Sums(NamedTuple):
    """Each is (zones, classes)."""

    pixels: np.ndarray
    areas: np.ndarray  # in the ruler's unit
    confidence: np.ndarray


def _sums(zones: Zones, result: LabelMap, n_classes: int, indices_in: Read, confidence_in: Read | None) -> _Sums:
    sums, ruler = _Sums(*np.zeros((3, len(zones.names), n_classes))), result.ruler
    for window in result.windows():
        if not (patches := list(zones.patches(window))):
            continue
        indices, confidence = indices_in(window), confidence_in and confidence_in(window)
        for place, (box, inside) in patches:
            own = np.where(inside, indices[box.inside(window)], 0)
            pixels = np.bincount(own.ravel(), minlength=n_classes + 1)[1:]
            sums.pixels[place] += pixels
            if ruler and ruler.unit:
                sums.areas[place] += ruler.areas(pixels, [(box, own)])
            if confidence is not None:
                weights = confidence[box.inside(window)].ravel()
                sums.confidence[place] += np.bincount(own.ravel(), weights, n_classes + 1)[1:]
    return sums


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.broadcast(above, below).shape, np.nan), where=below > 0)


def zone_table(
    zones: Zones | None,
    result: LabelMap,
    names: Mapping[int, str],
    indices_in: Read,
    centroids: Centroids,
    confidence_in: Read | None = None,
) -> Columns:
    """`indices_in` numbers the classes from 1. A pixel that is left out has 0, and one of no class the next number."""
    parts, count = zones or WholeImage(), len(names)
    sums = _sums(parts, result, count + 1, indices_in, confidence_in)
    objects = np.zeros((len(parts.names), count), np.int64)
    for place, indices in _members(parts, result, centroids.rows, centroids.columns):
        objects[place] += np.bincount(centroids.classes[indices], minlength=count)
    pixels, all_pixels = sums.pixels[:, :count].astype(np.int64), sums.pixels.sum(axis=1, keepdims=True)
    table = {"zone": np.array(parts.names, str)[:, None]} if zones else {}
    table |= {"label": np.array(list(names), np.int64), "name": np.array(list(names.values()), str)}
    table |= {"area": pixels, "share": _ratio(pixels, all_pixels), "objects": objects}
    if confidence_in:
        table["confidence"] = _ratio(sums.confidence[:, :count], pixels)
    table |= {"total_area": all_pixels.astype(np.int64), "density": _ratio(objects, all_pixels)}
    if result.placement.is_on_map:
        table["map_area"] = pixels * result.placement.pixel_area
    if result.ruler and (unit := result.ruler.unit):
        whole, (wider_unit, factor) = sums.areas.sum(axis=1, keepdims=True), _DENSITY_UNITS.get(unit, (unit, 1))
        table |= {f"area_{unit}2": sums.areas[:, :count], f"total_area_{unit}2": whole}
        table[f"density_per_{wider_unit}2"] = _ratio(objects, whole * factor)
    return {name: np.broadcast_to(column, objects.shape).flatten() for name, column in table.items()}


def count_table(
    zones: Zones | None, numbers: LabelMap, table: Columns, names: Mapping[int, str], valid_in: Read | None
) -> Columns:
    """For the objects that are numbered from 1 in the order of their `table`."""
    centroids = Centroids.of_table(table, names)
    index_of_number = np.append(len(names), centroids.classes).astype(np.int32) + 1

    def indices_in(window: Window) -> np.ndarray:
        return index_of_number[numbers.read(window)] * (valid_in(window) if valid_in else 1)

    found = zone_table(zones, numbers, names, indices_in, centroids)
    return {"class" if name == "label" else name: column for name, column in found.items()}


def as_saved(table: Columns) -> Columns:
    """A zone that the image does not show has empty cells, since a count of 0 would lower every mean."""
    saved = {}
    for name, column in table.items():
        is_float = column.dtype.kind == "f"
        saved[name] = np.array([float(f"{x:.10g}") if is_float else x for x in column.tolist()], object)
        if name == "objects" or name.startswith(("area", "map_area")):
            saved[name][table["total_area"] == 0] = None
    return saved


def write_zone_table(path: PathLike, table: Columns) -> None:
    rows = ((*row, _FORMAT_VERSION) for row in zip(*as_saved(table).values(), strict=True))
    write_csv(path, [*table, "format_version"], rows)

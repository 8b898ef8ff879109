"""Zones: named plots, wells or regions of an image. They may overlap, so each is read as a mask of its own."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.extras import require
from segkit.errors import ImageError, SegkitError, warn
from segkit.formats.aligning import LabelSource, labels_of_array, open_labels, placed_shapes
from segkit.formats.annotated import NO_PIXELS, Patch, Shape, box_of, filled
from segkit.formats.names import is_background
from segkit.formats.vector_files import VECTOR_SUFFIXES
from segkit.formats.vector_labels import is_vector_file, name_in, read_layer
from segkit.io.decoded import explaining
from segkit.io.folders import IMAGE_SUFFIXES, find_files
from segkit.io.notes import read_class_names, read_left_out
from segkit.io.pairing import match_truths
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window

_CLASS_FIELDS = ("classification", "class")
_NAME_FIELDS = ("zone", "plot", "plot_id", "well", "name", "label", *_CLASS_FIELDS, "id")
_NO_NAMES = ("objectType", "object_type", "isLocked", "color", "measurements")  # QuPath's other fields
_FOUND_BY_QUPATH = ("detection", "cell", "tile")
_GRAIN = 2.0**-20  # corners are rounded to this, so that they move into any window exactly
_SIDE = 2048


class Zones:
    """Of one raster. A zone that lies outside it has a name, but no pixels."""

    names: list[str]

    def patches(self, window: Window) -> Iterator[tuple[int, Patch]]:
        """Each zone that may reach into the window, by its place among the names, with its pixels there."""
        raise NotImplementedError


class WholeImage(Zones):
    def __init__(self) -> None:
        self.names = [""]

    def patches(self, window: Window) -> Iterator[tuple[int, Patch]]:
        yield 0, Patch(window, np.ones(window.shape, bool))


class _Part(NamedTuple):
    """One shape. Those that share a name are one zone."""

    name: str
    box: Window
    draw: Callable[[Window], Patch]  # of a window inside the box


class _Outlined(Zones):
    def __init__(self, parts: Sequence[_Part]) -> None:
        self.names, self._parts = list(dict.fromkeys(part.name for part in parts)), parts
        self._places = {name: place for place, name in enumerate(self.names)}
        self._boxes = np.array([part.box for part in parts])

    def patches(self, window: Window) -> Iterator[tuple[int, Patch]]:
        starts, ends = np.maximum(self._boxes[:, :2], window[:2]), np.minimum(self._boxes[:, 2:], window[2:])
        near = defaultdict(list)
        for index in np.flatnonzero((starts < ends).all(axis=1)).tolist():
            near[self._parts[index].name].append(index)
        for name, indices in near.items():
            box = Window(*starts[indices].min(axis=0).tolist(), *ends[indices].max(axis=0).tolist())
            inside = np.zeros(box.shape, bool)
            for part in map(self._parts.__getitem__, indices):
                patch = part.draw(part.box.overlap(window))
                inside[patch.window.inside(box)] |= patch.inside
            yield self._places[name], Patch(box, inside)


class _Labelled(Zones):
    """Each value is a zone, except 0 unless that has a name, and a class that is called background."""

    def __init__(self, source: LabelSource, raster: Raster, names: dict[int, str], left_out: Sequence[int]) -> None:
        values = set(names)
        for window in Window.whole(raster.shape).divided(_SIDE, _SIDE):
            labels, is_labelled, _ = source.read(window)
            values.update(np.unique(labels[is_labelled]).tolist())
        names = {0: "background"} | names
        kept = sorted(value for value in values if value not in left_out and not is_background(names.get(value, "")))
        self._source, self._values, self.names = source, np.array(kept), [names.get(each, str(each)) for each in kept]

    def patches(self, window: Window) -> Iterator[tuple[int, Patch]]:
        from scipy import ndimage

        labels, is_labelled, _ = self._source.read(window)
        places = np.searchsorted(self._values, labels).clip(max=len(self._values) - 1)
        numbers = np.where(is_labelled & (self._values[places] == labels), places + 1, 0)
        for place, spans in enumerate(ndimage.find_objects(numbers)):
            if spans:
                box = Window(spans[0].start, spans[1].start, spans[0].stop, spans[1].stop)
                yield place, Patch(box.moved(window.top, window.left), numbers[spans] == place + 1)


def _text(value: Any) -> str:
    """Whole numbers come as floats from a field with gaps."""
    if value is None or value != value:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else name_in(value)


def _names_of_features(table: dict[str, np.ndarray], count: int, field: str | None) -> list[str]:
    """Each feature's name is in the first field that has one. Features without any are numbered."""
    texts = {name: list(map(_text, column.tolist())) for name, column in table.items() if name not in _NO_NAMES}
    if field is not None and field not in texts:
        raise ImageError(f"it has no field {field!r} to name the zones by, only {', '.join(texts) or 'none'}")
    # A field that says "plot" of every feature does not tell them apart.
    telling = [name for name, own in texts.items() if len(set(own)) > 1 or count == 1 or name in _CLASS_FIELDS]
    usual = [name for wanted in _NAME_FIELDS for name in telling if name.lower() == wanted]
    distinct = [name for name, own in texts.items() if len(set(own)) == count and table[name].dtype.kind in "Oiu"]
    fields = [field] if field else usual or distinct[:1]
    return [next((texts[name][row] for name in fields if texts[name][row]), f"#{row + 1}") for row in range(count)]


def _filled_in(rings: list[np.ndarray], window: Window) -> Patch:
    box, inside = filled([ring - (window.left, window.top) for ring in rings], window.shape, has_holes=True)
    return Patch(box.moved(window.top, window.left), inside)


def _vector_parts(path: Path, raster: Raster, field: str | None) -> list[_Part]:
    require("pyogrio", "geo", f"reading {path}")
    import shapely

    with explaining(path):
        geometries, table, crs = read_layer(path, raster.place_in_stack, is_mask=True)
        names = np.array(_names_of_features(table, len(geometries), field), object)
    is_drawn = ~np.isin(table.get("objectType", [""] * len(names)), _FOUND_BY_QUPATH)
    has_area = shapely.area(shapely.make_valid(geometries)) > 0
    _say_left_out(path, int((is_drawn & ~has_area).sum()))
    if not (is_kept := is_drawn & has_area).any():
        return []
    geometries, numbers = placed_shapes(path, geometries[is_kept], crs, raster)
    a, b, c, d, e, f = raster.placement.transform
    to_pixels, parts = np.linalg.inv([[a, d], [b, e]]), []
    for geometry, name in zip(geometries, names[is_kept][numbers - 1], strict=True):
        for polygon in shapely.get_parts(shapely.get_parts(geometry)):
            corners = ((shapely.get_coordinates(ring) - (c, f)) @ to_pixels for ring in shapely.get_rings(polygon))
            if rings := [np.round(ring / _GRAIN) * _GRAIN for ring in corners]:
                parts.append(_Part(name, box_of(rings[0], raster.shape), partial(_filled_in, rings)))
    return parts


def _say_left_out(path: Path, count: int) -> None:
    if count:
        warn(f"{path}: {count:,} shapes outline no area, so they are no zones")


def _part_of_patch(patch: Patch, window: Window) -> Patch:
    return Patch(window, patch.inside[window.inside(patch.window)])


def _as_read(patch: Patch, raster: Raster) -> Patch:
    """From the full-size image to the raster, which may be a window or a smaller level of it."""
    under = raster.window.nearest_in(raster.colouring.reader.shape, raster.full_shape)
    (top, bottom), (left, right) = (
        np.searchsorted(own, (span.start, span.stop)).tolist()
        for own, span in zip(under, patch.window.slices, strict=True)
    )
    rows, columns = under[0][top:bottom] - patch.window.top, under[1][left:right] - patch.window.left
    return (
        Patch(Window(top, left, bottom, right), patch.inside[np.ix_(rows, columns)]) if patch.window.size else NO_PIXELS
    )


def _annotation_parts(path: Path, raster: Raster) -> list[_Part]:
    from segkit.formats.annotations import shapes_on

    shapes, has_categories = shapes_on(path, raster)
    _say_left_out(path, sum(shape.fault is not None for shape in shapes))
    seen = Counter[str]()

    def name_of(shape: Shape) -> str:
        if has_categories:  # COCO and YOLO say only what kind of thing each is
            seen[shape.name] += 1
            return f"{shape.name} {seen[shape.name]}"
        return shape.own_name or (shape.name if shape.group is None else f"{shape.name} {shape.group}")

    parts = []
    for shape in shapes:
        if shape.fault is None and not is_background(shape.name):
            with explaining(path):
                patch = _as_read(shape.pixels(raster.full_shape), raster)
            parts.append(_Part(name_of(shape), patch.window, partial(_part_of_patch, patch)))
    return parts


def pooling_remark(mask: Path) -> str | None:
    """For a mask whose shapes have names, as if they were meant for zones."""
    with suppress(SegkitError), explaining(mask):  # the images' own jobs tell
        if is_vector_file(mask):
            geometries, table, _ = read_layer(mask, None, is_mask=True)
            if table and (count := len(set(_names_of_features(table, len(geometries), None)))) > 1:
                return f"the {count:,} parts of the mask {mask} count as one: for a row for each, give it as --zones"
    return None


def zone_files(zones: Path, images: Sequence[Path]) -> dict[Path, Path]:
    """The file for each image. A folder holds one for each, named after it as its mask would be."""
    from segkit.formats.annotations import annotation_suffixes

    if zones.is_file():
        return dict.fromkeys(images, zones)
    if not zones.is_dir():
        raise ImageError(f"the zones {zones} are neither a file nor a folder")
    suffixes, taken = {*VECTOR_SUFFIXES, *annotation_suffixes(), *IMAGE_SUFFIXES}, {path.resolve() for path in images}
    files = [path for path in find_files(zones, suffixes) if path.resolve() not in taken]
    paired = match_truths({image.stem for image in images}, files)
    for image in images:
        if len(own := paired.get(image.stem, ())) != 1:
            found = " and ".join(path.name for path in own) or "none"
            raise ImageError(
                f"{image} needs one file of zones in {zones}, such as {image.stem}.geojson, but has {found}"
            )
    return {image: paired[image.stem][0] for image in images}


def open_zones(zones: Any, raster: Raster, field: str | None = None) -> Zones:
    """Of a file of polygons, a label image or an array. `field` is the one in a vector file that names them."""
    from segkit.formats.annotations import has_annotation_suffix

    path = Path(zones) if isinstance(zones, str | os.PathLike) else None
    if path and not path.is_file():
        raise ImageError(f"the zones {path} are not a file")
    found: Zones
    if path and is_vector_file(path):
        found = _Outlined(_vector_parts(path, raster, field))
    else:
        checks.refuse("is only for vector files, such as GeoJSON", zone_field=field)
        if raster.reading.window is not None:  # a result's copy in memory has forgotten where in its file it lay
            raster = replace(raster, window=Window(*raster.reading.window))
        if path is None:
            found = _Labelled(labels_of_array(np.asarray(zones), raster, "the zones"), raster, {}, [])
        elif has_annotation_suffix(path):
            found = _Outlined(_annotation_parts(path, raster))
        else:
            found = _Labelled(open_labels(path, raster), raster, read_class_names(path), read_left_out(path))
    if not found.names:
        raise ImageError(f"{path or 'the array'} holds no zones for this image")
    return found

"""Labelled polygons, lines and points from a GeoPackage, a shapefile, FlatGeobuf or GeoJSON."""

import json
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit.errors import ImageError, SegkitWarning
from segkit.formats.annotated import on_frame
from segkit.formats.names import SharedNames, is_background, tidy_name
from segkit.formats.vector_files import VECTOR_SUFFIXES, path_for_pyogrio
from segkit.io.labels import whole_labels
from segkit.io.rasters.gdal_files import file_start

_USUAL_FIELDS = ("label", "class", "classification")  # the last is QuPath's
_GEOJSON_MARK = re.compile(rb'"type"\s*:\s*"Feature(Collection)?"')
_NO_CLASS = "Region*"  # QuPath's, for an area to work in
_INSIDE_SHARE = 0.99


def is_geojson(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix == ".geojson" or (suffix == ".json" and bool(_GEOJSON_MARK.search(file_start(path, 4096))))


def is_vector_file(path: Path) -> bool:
    return path.suffix.lower() in VECTOR_SUFFIXES or is_geojson(path)


class VectorLabels(NamedTuple):
    geometries: np.ndarray  # shapely's
    values: np.ndarray
    names: dict[int, str]  # where the file names its classes
    crs: str | None


def _label_field(fields: list[str], given: str | None) -> str:
    usual = [field for name in _USUAL_FIELDS for field in fields if field.lower() == name]
    chosen = given or next(iter(usual), fields[0] if len(fields) == 1 else None)
    if chosen not in fields:
        problem = f"it has no field {given!r}" if given else "it is not clear which field holds the labels"
        raise ImageError(f"{problem}: name one with label_field (--label-field). It has {', '.join(fields) or 'none'}")
    return chosen


def _name_in(value: object) -> str:
    """QuPath keeps a class's name in an object, beside its colour."""
    text = tidy_name(value)
    try:
        entry = value if isinstance(value, dict) else json.loads(text) if text.startswith("{") else {"name": text}
        return tidy_name(entry.get("name") or ": ".join(entry["names"]))
    except (ValueError, KeyError, TypeError):
        return text


def _is_class(value: object) -> bool:
    is_missing = value is None or value != value  # NaN differs from itself
    return not is_missing and _name_in(value) not in ("", _NO_CLASS)


def numbered_names(names: Iterable[str], known: Mapping[int, str]) -> dict[int, str]:
    """Those that are not known yet are numbered after the rest, in alphabetical order."""
    shared = SharedNames(known)
    for name in sorted(names):
        shared.add({max([0, *shared.names]) + 1: name})
    return shared.names


def _numbered(column: np.ndarray, known: Mapping[int, str]) -> tuple[np.ndarray, dict[int, str]]:
    if column.dtype.kind in "biuf":
        return whole_labels(column).astype(np.int64), {}
    names = [_name_in(value) for value in column]
    if all(name.removeprefix("-").isdecimal() for name in names):
        return np.array(names).astype(np.int64), {}
    shared = SharedNames(numbered_names(set(names), known))
    values = np.array(list(map(shared.value_of, names)))
    return values, {value: shared.names[value] for value in np.unique(values).tolist()}


def _frame_of(feature: dict[str, Any]) -> int:
    """QuPath gives a shape's depth and time, unless both are 0. With both, it is no frame of a plain stack."""
    plane = (feature.get("geometry") or {}).get("plane") or {}
    depth, time = plane.get("z", 0), plane.get("t", 0)
    return -1 if depth and time else depth + time


def _as_collection(path: Path, frame: int | None) -> bytes:
    """GDAL reads only a collection, and QuPath also writes a bare list. Shapes of other frames are left out."""
    contents = json.loads(path.read_bytes())
    if isinstance(contents, dict) and "features" not in contents:
        return json.dumps(contents).encode()
    collection = {"type": "FeatureCollection", "features": contents} if isinstance(contents, list) else contents
    features = collection["features"]
    if any(frames := list(map(_frame_of, features))):
        features = [each for each, is_kept in zip(features, on_frame(frames, frame), strict=True) if is_kept]
        _left_out(path, len(frames) - len(features), "are on other planes than this frame (--frame)")
    # Old releases of QuPath give every feature one id, which GDAL would make a field.
    features = [
        {key: value for key, value in each.items() if key != "id" or not isinstance(value, str)} for each in features
    ]
    return json.dumps(collection | {"features": features}).encode()


def _left_out(path: Path, count: int, cause: str) -> None:
    if count:
        warnings.warn(f"{path}: {count:,} shapes {cause}, and are left out", SegkitWarning, stacklevel=2)


def _read_layer(path: Path, frame: int | None) -> tuple[np.ndarray, dict[str, np.ndarray], str | None]:
    """Its geometries, its columns by name, and its CRS."""
    import pyogrio
    import shapely

    with path_for_pyogrio(path) as name:
        source = _as_collection(path, frame) if is_geojson(path) else name
        layers = [layer for layer, shape in pyogrio.list_layers(source) if shape]
        if len(layers) != 1:
            raise ImageError(f"it holds {len(layers)} layers of shapes, and labels must be in a file of one")
        layer = layers[0] if source is name else None
        facts, _, shapes, columns = pyogrio.raw.read(source, layer=layer, force_2d=True)
    geometries = shapely.from_wkb(shapes, on_invalid="fix")
    return geometries, dict(zip(facts["fields"].tolist(), columns, strict=True)), facts["crs"]


def _outer_first(geometries: np.ndarray) -> np.ndarray:
    """The order to draw in: the file's, but with a shape that lies inside a larger one after it."""
    import shapely

    areas, mended = shapely.area(geometries), shapely.make_valid(geometries)
    inner, outer = shapely.STRtree(mended).query(shapely.point_on_surface(mended), predicate="intersects")
    is_larger = areas[outer] > areas[inner]
    inner, outer = inner[is_larger], outer[is_larger]
    is_inside = shapely.area(shapely.intersection(mended[inner], mended[outer])) >= _INSIDE_SHARE * areas[inner]
    return np.argsort(np.bincount(inner[is_inside], minlength=len(geometries)), kind="stable")


def read_vector_labels(
    path: Path, field: str | None, is_mask: bool, known: Mapping[int, str], frame: int | None = None
) -> VectorLabels:
    """In the order to draw them. `known` names keep their values. A mask's features get 1, and its background 0."""
    import shapely

    geometries, table, crs = _read_layer(path, frame)
    if field is None and {"label", "class", "name"} <= table.keys():  # as segkit writes objects, which `label` numbers
        table["label"] = table["class"]
    count = len(geometries)
    if is_mask or not count:
        texts = next((table[each] for each in ("classification", "class", "name") if each in table), [""] * count)
        column = np.array([not is_background(_name_in(text)) for text in texts], int)
    else:
        column = table[_label_field(list(table), field)]
    has_class = np.array(list(map(_is_class, column)), bool)
    has_shape = ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
    usable = np.flatnonzero(has_class & has_shape)
    if not len(usable):
        raise ImageError("it holds no labelled shape")
    _left_out(path, int((~has_class).sum()), "have no class")
    _left_out(path, int((has_class & ~has_shape).sum()), "are empty or malformed")
    usable = usable[_outer_first(geometries[usable])]
    values, names = _numbered(column[usable], known)
    if not names and not is_mask and field is None and "label" in table and "name" in table:  # as segkit writes classes
        names = {int(value): str(name) for value, name in zip(values, table["name"][usable], strict=True) if name}
    return VectorLabels(geometries[usable], values, names, crs)

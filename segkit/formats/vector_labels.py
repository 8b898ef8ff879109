"""Labelled polygons, lines and points from a GeoPackage, a shapefile, FlatGeobuf or GeoJSON."""

import json
import re
from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segkit._support.files import file_start
from segkit.errors import ImageError, warn
from segkit.formats.names import SharedNames, is_background, makes_no_objects, numbered_names, tidy_name
from segkit.formats.planes import Plane, on_frame
from segkit.formats.qupath import REGION, Feature, is_from_qupath, plane_of, with_children
from segkit.formats.vector_files import VECTOR_SUFFIXES, path_for_pyogrio
from segkit.io.labels import whole_labels
from segkit.io.notes import VERSION_KEY
from segkit.io.rasters.stacks import PlaceInStack

_USUAL_FIELDS = ("label", "class", "classification")  # the last is QuPath's
_GEOJSON_MARK = re.compile(rb'"type"\s*:\s*"Feature(Collection)?"')
_FIRST_PLANE = Plane(z=0, t=0)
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


def name_in(value: object) -> str:
    """QuPath keeps a class's name in an object, beside its colour."""
    text = tidy_name(value)
    try:
        entry = value if isinstance(value, dict) else json.loads(text) if text.startswith("{") else {"name": text}
        return tidy_name(entry.get("name") or ": ".join(entry["names"]))
    except (ValueError, KeyError, TypeError):
        return text


def _is_class(value: object) -> bool:
    is_missing = value is None or value != value  # NaN differs from itself
    return not is_missing and name_in(value) not in ("", REGION)


def _is_inside_mask(name: str) -> bool:
    return name == REGION or not (is_background(name) or makes_no_objects(name))


def _numbered(column: np.ndarray, known: Mapping[int, str]) -> tuple[np.ndarray, dict[int, str]]:
    if column.dtype.kind in "biuf":
        return whole_labels(column).astype(np.int64), {}
    names = [name_in(value) for value in column]
    if all(name.removeprefix("-").isdecimal() for name in names):
        return np.array(names).astype(np.int64), {}
    shared = SharedNames(numbered_names(set(names), known))
    values = np.array(list(map(shared.value_of, names)))
    return values, {value: shared.names[value] for value in np.unique(values).tolist()}


def _of_frame(path: Path, features: list[Feature], place: PlaceInStack, unstated: Plane) -> list[Feature]:
    """`unstated` is the plane of a file that names none. Beside one that is named, it is always the first."""
    stated = list(map(plane_of, features))
    unstated = _FIRST_PLANE if any(stated) else unstated
    kept = list(compress(features, on_frame([plane or unstated for plane in stated], place)))
    if features and not kept:
        raise ImageError("all its shapes are on other planes than this frame (--frame)")
    _left_out(path, len(features) - len(kept), "are on other planes than this frame (--frame)")
    return kept


def _as_collection(path: Path, place: PlaceInStack | None, is_mask: bool) -> bytes:
    """GDAL reads only a flat collection, and QuPath also writes a bare list. Shapes of other frames are left out."""
    contents = json.loads(path.read_bytes())
    if isinstance(contents, dict) and contents.get("type") == "Feature":
        contents = {"type": "FeatureCollection", "crs": contents.get("crs"), "features": [contents]}
    if isinstance(contents, dict) and "features" not in contents:
        return json.dumps(contents).encode()
    collection = {"type": "FeatureCollection", "features": contents} if isinstance(contents, list) else contents
    features = list(with_children(collection["features"]))
    if place is not None:
        # One mask serves a whole stack, and segkit's early files named no plane whichever frame they were of.
        is_anywhere = is_mask or VERSION_KEY in collection or not any(map(is_from_qupath, features))
        features = _of_frame(path, features, place, Plane() if is_anywhere else _FIRST_PLANE)
    # Old releases of QuPath give every feature one id, which GDAL would make a field.
    features = [
        {key: value for key, value in each.items() if key != "id" or not isinstance(value, str)} for each in features
    ]
    return json.dumps(collection | {"features": features}).encode()


def _left_out(path: Path, count: int, cause: str) -> None:
    if count:
        warn(f"{path}: {count:,} shapes {cause}, and are left out")


def read_layer(
    path: Path, place: PlaceInStack | None, is_mask: bool
) -> tuple[np.ndarray, dict[str, np.ndarray], str | None]:
    """Its geometries, its columns by name, and its CRS."""
    import pyogrio
    import shapely

    with path_for_pyogrio(path) as name:
        source = _as_collection(path, place, is_mask) if is_geojson(path) else name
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
    path: Path, field: str | None, is_mask: bool, known: Mapping[int, str], place: PlaceInStack | None = None
) -> VectorLabels:
    """In the order to draw them. `known` names keep their values. A mask's features get 1, and its background 0.

    Without a `place`, the shapes of all frames are read.
    """
    import shapely

    geometries, table, crs = read_layer(path, place, is_mask)
    if field is None and {"label", "class", "name"} <= table.keys():  # as segkit writes objects, which `label` numbers
        table["label"] = table["class"]
    count = len(geometries)
    if is_mask or not count:
        texts = next((table[each] for each in ("classification", "class", "name") if each in table), [""] * count)
        column = np.array([_is_inside_mask(name_in(text)) for text in texts], int)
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

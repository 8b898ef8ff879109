"""Labelled polygons, lines and points from a GeoPackage, a shapefile, FlatGeobuf or GeoJSON."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segkit.errors import ImageError
from segkit.io.labels import whole_labels

_USUAL_FIELDS = ("label", "class", "classification")  # the last is QuPath's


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
    text = str(value).strip()
    try:
        entry = value if isinstance(value, dict) else json.loads(text) if text.startswith("{") else {"name": text}
        return str(entry.get("name") or ": ".join(entry["names"]))
    except (ValueError, KeyError, TypeError):
        return text


def numbered_names(names: Iterable[str], known: Mapping[int, str]) -> dict[int, str]:
    """Those that are not known yet are numbered after the rest, in alphabetical order."""
    new = sorted(set(names) - set(known.values()))
    return {**known, **dict(enumerate(new, max([0, *known]) + 1))}


def _numbered(column: np.ndarray, known: Mapping[int, str]) -> tuple[np.ndarray, dict[int, str]]:
    if column.dtype.kind in "biuf":
        return whole_labels(column).astype(np.int64), {}
    names = [_name_in(value) for value in column]
    if all(name.removeprefix("-").isdecimal() for name in names):
        return np.array(names).astype(np.int64), {}
    value_of = {name: value for value, name in numbered_names(names, known).items()}
    return np.array([value_of[name] for name in names]), {value_of[name]: name for name in sorted(set(names))}


def read_vector_labels(path: Path, field: str | None, is_mask: bool, known: Mapping[int, str]) -> VectorLabels:
    """Features without a shape or a label are left out. All those of a mask get 1. `known` names keep their values."""
    import pyogrio
    import shapely

    layers = [name for name, shape in pyogrio.list_layers(path) if shape]
    if len(layers) != 1:
        raise ImageError(f"it holds {len(layers)} layers of shapes, and labels must be in a file of one")
    facts, _, shapes, columns = pyogrio.raw.read(path, layer=layers[0], force_2d=True)
    geometries, table = shapely.from_wkb(shapes), dict(zip(facts["fields"].tolist(), columns, strict=True))
    if field is None and {"label", "class", "name"} <= table.keys():  # as segkit writes objects, which `label` numbers
        table["label"] = table["class"]
    column = np.ones(len(shapes), int) if is_mask or not len(shapes) else table[_label_field(list(table), field)]
    is_given = np.array([value is not None and value == value and str(value).strip() != "" for value in column], bool)
    usable = is_given & ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
    if not usable.any():
        raise ImageError("it holds no labelled shape")
    values, names = _numbered(column[usable], known)
    if not names and not is_mask and field is None and "label" in table and "name" in table:  # as segkit writes classes
        names = {int(value): str(name) for value, name in zip(values, table["name"][usable], strict=True) if name}
    return VectorLabels(geometries[usable], values, names, facts["crs"])

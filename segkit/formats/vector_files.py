"""Polygons with attributes, written a batch at a time: as a GeoPackage, or as GeoJSON in longitude and latitude."""

import json
import math
import sqlite3
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support.extras import require
from segkit._support.files import PathLike, atomic_file, atomic_path
from segkit._support.scratch import scratch_path
from segkit.errors import SegkitError, warn
from segkit.formats.degrees import in_degrees
from segkit.formats.qupath import plane_entry
from segkit.formats.shapes import FORMAT_VERSION, OPENING
from segkit.io.notes import VERSION_KEY
from segkit.io.rasters.placement import Placement
from segkit.io.rasters.stacks import PlaceInStack

VECTOR_SUFFIXES = (".gpkg", ".geojson", ".shp", ".fgb")
_CHANGE_COUNTER = slice(24, 28)  # in an SQLite file's header


class Features(NamedTuple):
    geometries: np.ndarray  # shapely's multipolygons, in the result's own pixel coordinates
    columns: dict[str, np.ndarray]  # a value for each; `label` is one of them, and so is `name` for classes


@contextmanager
def path_for_pyogrio(path: Path) -> Iterator[str]:
    """pyogrio takes `!` for the end of an archive's name, so such a folder is reached through a link."""
    if "!" not in str(path.absolute().parent):
        yield str(path.absolute())
        return
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary, "folder").symlink_to(path.absolute().parent, target_is_directory=True)
        yield str(Path(temporary, "folder", path.name))


def _geojson_features(features: Features, placement: Placement, plane: dict[str, Any]) -> Iterator[str]:
    import shapely

    if placement.crs:
        geometries = in_degrees(features.geometries, placement)
    else:
        geometries = shapely.transform(features.geometries, placement.apply)
    is_single = shapely.get_num_geometries(geometries) == 1
    geometries[is_single] = shapely.get_geometry(geometries[is_single], 0)
    rows = zip(*(column.tolist() for column in features.columns.values()), strict=True)
    for row, geometry in zip(rows, shapely.to_geojson(shapely.orient_polygons(geometries)), strict=True):
        values = (None if isinstance(value, float) and math.isnan(value) else value for value in row)
        properties: dict[str, Any] = dict(zip(features.columns, values, strict=True))
        if not placement.is_on_map:  # what QuPath reads
            named = {"classification": {"name": properties["name"]}} if "name" in properties else {}
            properties = {"name": str(properties["label"]), **properties, "objectType": "annotation", **named}
            geometry = json.dumps(json.loads(geometry) | plane, separators=(",", ":")) if plane else geometry
        yield f'{{"type":"Feature","properties":{json.dumps(properties, separators=(",", ":"))},"geometry":{geometry}}}'


def write_geojson_features(
    path: PathLike, batches: Iterable[Features], placement: Placement, place: PlaceInStack
) -> None:
    if placement.is_on_map and not placement.crs:
        warn(f"the raster names no CRS, so {path} is in its own map coordinates, and not in degrees")
    with atomic_file(path) as file:
        file.write(f'{OPENING}{FORMAT_VERSION},"type":"FeatureCollection","features":['.encode())
        separator = "\n"
        for features in batches:
            for text in _geojson_features(features, placement, plane_entry(place)) if len(features.geometries) else ():
                file.write((separator + text).encode())
                separator = ",\n"
        file.write(b"\n]}\n")


def _append(path: Path, features: Features, placement: Placement) -> None:
    import pyogrio
    import shapely

    warnings.filterwarnings("ignore", "'crs' was not provided")
    geometries = shapely.orient_polygons(shapely.transform(features.geometries, placement.apply))
    layer = "objects" if "class" in features.columns else "classes" if "name" in features.columns else "segments"
    # Version 1.2 is the latest that older GDAL and QGIS open without a warning.
    creation = {"layer_metadata": {VERSION_KEY: str(FORMAT_VERSION)}, "dataset_options": {"VERSION": "1.2"}}
    columns = [column.astype(object) if column.dtype.kind == "U" else column for column in features.columns.values()]
    try:
        with path_for_pyogrio(path) as name:
            pyogrio.raw.write(
                name, shapely.to_wkb(geometries), columns, list(features.columns), layer=layer, driver="GPKG",
                geometry_type="MultiPolygon", crs=placement.crs, **({"append": True} if path.exists() else creation),
            )  # fmt: skip
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise SegkitError(f"GDAL could not write the GeoPackage: {error}") from None


def _check_whole(database: sqlite3.Connection, n_features: int) -> None:
    """GDAL writes the index and the metadata as it closes the file, when a failure is no longer reported."""
    [(layer, column)] = database.execute("SELECT table_name, column_name FROM gpkg_geometry_columns")
    for table, expected in ((layer, n_features), (f"rtree_{layer}_{column}_rowid", n_features), ("gpkg_metadata", 1)):
        [(count,)] = database.execute(f'SELECT count(*) FROM "{table}"')
        if count < expected:
            raise sqlite3.DatabaseError(f"{table} is incomplete")


def _seal(path: Path, changes_to_come: int = 0) -> str:
    """GIS programs edit a GeoPackage in place. To show that, its date is made from SQLite's count of changes."""
    with path.open("rb") as file:
        changes = int.from_bytes(file.read(_CHANGE_COUNTER.stop)[_CHANGE_COUNTER]) + changes_to_come
    return (datetime(2000, 1, 1) + timedelta(milliseconds=changes)).isoformat(timespec="milliseconds") + "Z"


def write_geopackage(path: PathLike, batches: Iterable[Features], placement: Placement) -> None:
    """There must be a batch, though it may be empty."""
    require("pyogrio", "geo", "a GeoPackage")
    with atomic_path(path) as finished, scratch_path(finished.parent) as folder:
        folder.mkdir()  # for SQLite's journal, and since GDAL wants the right suffix
        package = folder / "polygons.gpkg"
        n_features = 0
        for features in batches:
            if len(features.geometries) or not package.exists():
                _append(package, features, placement)
                n_features += len(features.geometries)
        seal = _seal(package, 1)
        try:
            with closing(sqlite3.connect(package)) as database, database:
                _check_whole(database, n_features)
                database.execute("UPDATE gpkg_contents SET last_change = ?", [seal])
        except sqlite3.Error as error:
            raise SegkitError(f"GDAL could not finish the GeoPackage {path}: is the disk full? ({error})") from None
        package.replace(finished)


def is_unedited_geopackage(path: Path) -> bool:
    """Whether it is as segkit wrote it."""
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
        dates = database.execute("SELECT last_change FROM gpkg_contents").fetchall()
        notes = database.execute("SELECT metadata FROM gpkg_metadata").fetchall()
    return dates == [(_seal(path),)] and any(VERSION_KEY in text for (text,) in notes)

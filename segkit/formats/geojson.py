"""GeoJSON in pixel coordinates, with the properties that QuPath reads."""

from typing import Any

from segkit._support.files import PathLike
from segkit.formats.qupath import plane_entry
from segkit.formats.shapes import Polygon, Shapes, write_marked_json
from segkit.io.rasters.stacks import PlaceInStack


def geometry(polygons: list[Polygon]) -> dict[str, Any]:
    if len(polygons) == 1:
        return {"type": "Polygon", "coordinates": polygons[0]}
    return {"type": "MultiPolygon", "coordinates": polygons}


def _properties(label: int, shapes: Shapes) -> dict[str, Any]:
    properties = {"label": label, "name": str(label), "objectType": "annotation"}
    if (name := shapes.class_name(label)) is not None:
        properties |= {"name": name, "classification": {"name": name}}
    if shapes.class_of:
        properties["class"] = shapes.class_of[label]
    return properties


def write_geojson(path: PathLike, shapes: Shapes, place: PlaceInStack) -> None:
    plane = plane_entry(place)
    features = [
        {"type": "Feature", "properties": _properties(label, shapes), "geometry": geometry(polygons) | plane}
        for label, polygons in shapes.polygons.items()
    ]
    write_marked_json(path, {"type": "FeatureCollection", "features": features})

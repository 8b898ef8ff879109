"""What QuPath adds to GeoJSON: objects inside objects, and the plane of a stack that each lies on."""

from collections.abc import Iterable, Iterator
from typing import Any

from segkit.formats.planes import Plane
from segkit.io.rasters.stacks import PlaceInStack

Feature = dict[str, Any]
REGION = "Region*"  # the class of an area to work in
_ALL_CHANNELS = -1


def _is_features(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) and "geometry" in each for each in value)


def with_children(features: Iterable[Feature]) -> Iterator[Feature]:
    """Each feature, followed by those that it holds. The root of a hierarchy is no shape."""
    for feature in features:
        properties = dict(feature.get("properties") or {})
        keys = [key for key in ("childObjects", "children") if _is_features(properties.get(key))]
        children = [child for key in keys for child in properties.pop(key)]
        if properties.get("objectType") != "root":
            yield feature | {"properties": properties}
        yield from with_children(children)


def is_from_qupath(feature: Feature) -> bool:
    return bool(feature["properties"].keys() & {"objectType", "classification"})


def plane_of(feature: Feature) -> Plane | None:
    """QuPath leaves it out on the first slice of the first time."""
    if not (plane := (feature.get("geometry") or {}).get("plane")):
        return None
    channel = plane.get("c", _ALL_CHANNELS)
    return Plane(None if channel == _ALL_CHANNELS else channel, plane.get("z", 0), plane.get("t", 0))


def plane_entry(place: PlaceInStack) -> dict[str, Any]:
    """What to add to a geometry."""
    return {"plane": {"c": _ALL_CHANNELS, "z": place.z, "t": place.t}} if place.has_other_frames else {}

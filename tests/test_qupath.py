"""QuPath's GeoJSON: objects inside objects, planes, and the classes that end in a star."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from made_labels import save

import segkit
from segkit.evaluation import load_dataset

pytest.importorskip("pyogrio", reason="the geo extra is not installed")
pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")]
SHAPE = (40, 60)


def square(name, corner, side, children=(), key="childObjects", **in_geometry):
    ring = (corner + side * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])).tolist()
    properties = {"objectType": "annotation", key: list(children)} | (
        {"classification": {"name": name}} if name else {}
    )
    geometry = {"type": "Polygon", "coordinates": [ring], **in_geometry}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def save_stack(axes="", shape=(), name="a.tif", **options):
    tifffile.imwrite(name, np.zeros((*shape, *SHAPE), np.uint8), metadata={"axes": axes + "YX"}, **options)


def areas(**options):
    labels, counted, names = load_dataset(".", **options)[0].read_class_mask()
    return {name: np.count_nonzero(counted & (labels == value)) for value, name in names.items()}


def labelled_frames(count):
    def is_labelled(frame):
        try:
            return any(areas(frame=frame).values())
        except segkit.SegkitError as error:
            assert "on other planes" in str(error)
            return False

    return list(filter(is_labelled, range(count)))


@pytest.mark.parametrize("key", ["childObjects", "children"])
def test_children_lie_on_their_parents_at_any_depth(key):
    save_stack()
    stroma = square("Stroma", 0, 30, [square(None, 2, 20, [square("Tumor", 4, 10, key=key)], key)], key)
    root = {"type": "Feature", "geometry": {}, "properties": {"objectType": "root", key: [stroma]}}
    for contents in ({"type": "FeatureCollection", "features": [stroma]}, [stroma], stroma, root):
        save("a.geojson", contents)
        assert areas() == {"Stroma": 800, "Tumor": 100}


@pytest.mark.parametrize(
    ("axes", "shape", "plane", "frames"),
    [
        ("TZ", (3, 2), {"c": -1, "z": 0, "t": 1}, [2]),
        ("TZ", (3, 2), {"c": -1, "z": 1, "t": 2}, [5]),
        ("ZCT", (3, 2, 2), {"c": 1, "z": 2, "t": 0}, [4]),
        ("TZ", (3, 2), None, [0]),
    ],
)
def test_a_shape_is_on_its_own_plane(axes, shape, plane, frames):
    save_stack(axes, shape, ome=True)
    save("a.geojson", [square("cell", 5, 10, **({"plane": plane} if plane else {}))])
    assert labelled_frames(6) == frames


@pytest.mark.parametrize("window", [None, (0, 10, 30, 40)])
def test_a_frames_outlines_name_its_plane(window):
    save_stack("TZC", (3, 2, 2), imagej=True)
    segkit.segment(segkit.open_raster("a.tif", frame=5, window=window), threshold=5).save_geojson("a.geojson")
    [feature] = json.loads(Path("a.geojson").read_text())["features"]
    assert feature["geometry"]["plane"] == {"c": -1, "z": 1, "t": 2}


def test_a_mask_and_segkits_early_files_serve_any_frame(cli):
    save_stack("Z", (3,), imagej=True)
    save("area.geojson", [square("Region*", 0, 20), square("Ignore*", 5, 10)])
    assert cli("segment", "a.tif", "--frame", 2, "--threshold", 5, "--mask", "area.geojson", "-o", "out").status == 0
    assert np.count_nonzero(segkit.read_labels("out/a_labels.png")) == 300
    save("early.geojson", {"segkit_format_version": 1, "type": "FeatureCollection", "features": [square("a", 5, 10)]})
    [block] = load_dataset("a.tif", ground_truth="early.geojson", frame=2)
    assert block.read_class_mask().counted.sum() == 100


@pytest.mark.parametrize("name", ["Ignore*", "Fold*"])
def test_a_class_with_a_star_is_learnt_but_makes_no_objects(name):
    save_stack()
    save("a.geojson", [square("Tumor", 2, 10), square(name, 20, 5)])
    assert areas() == {"Tumor": 100, name: 25}
    numbers, classes = load_dataset(".")[0].read_objects()
    assert numbers.max() == 1 and (~classes.counted).sum() == 25 and name not in classes.names.values()
    found = segkit.grow(np.uint8([[0, 120, 250]]), [[1, 2, 3]], names={1: "background", 2: name, 3: "Tumor"})
    assert found.objects().counts() == {3: 1}

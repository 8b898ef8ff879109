"""Polygons and annotation files, judged by the libraries that people read them with."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from helpers import shared_sides
from hypothesis import given, settings
from hypothesis import strategies as st
from labelme_reader import import_labelme, read_labelme
from PIL import Image
from pycocotools.coco import COCO
from scipy import ndimage
from shapely.geometry import shape
from skimage import measure

import segkit
from segkit.formats.ownership import written_by_segkit
from segkit.results.label_map import LabelMap

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # in pycocotools

NAMES = {-3: "007", 0: "1e3", 7: "Blätter", 2**40: "true", 5: "never seen"}
LEFT_OUT = 99


def random_classes(seed, values=(-3, 0, 7, 2**40)):
    """From noise, which is full of corners that touch, to blobs with holes."""
    random = np.random.default_rng(seed)
    size, blur = random.integers(1, 28, 2), random.choice([0, 0.7, 1.5])
    fields = ndimage.gaussian_filter(random.normal(size=(random.integers(2, 5), *size)), (0, blur, blur))
    fields[0] += random.choice([0, 1]) * fields.std()
    labels = np.array(values)[fields.argmax(axis=0)]
    valid = ndimage.gaussian_filter(random.normal(size=size), 1) > random.choice([-9, -0.2])
    return LabelMap(labels, valid=valid, names=NAMES, pixels=np.zeros((*size, 3), np.uint8))


def geometries(result, **options):
    return {label: shape(geometry) for label, geometry in result.polygons(**options).items()}


def expected_map(result):
    return np.where(result.valid, result.labels, LEFT_OUT)


seeds = st.integers(0, 10**6)


@settings(max_examples=80)
@given(seeds)
def test_exact_polygons_are_valid_and_give_back_the_labels(seed):
    result = random_classes(seed)
    found = geometries(result)
    assert list(found) == np.unique(result.labels[result.valid]).tolist()
    y, x = np.indices(result.labels.shape) + 0.5
    for label, geometry in found.items():
        mask = expected_map(result) == label
        assert geometry.is_valid
        assert geometry.area == mask.sum()
        np.testing.assert_array_equal(shapely.contains_xy(geometry, x, y), mask)
        assert geometry.equals_exact(shapely.orient_polygons(geometry), 0)
    assert not found or shapely.coverage_is_valid(list(found.values()))


@settings(max_examples=80)
@given(seeds, st.sampled_from([0.5, 1, 2.5, 100]))
def test_simplifying_keeps_borders_shared_and_holes_open(seed, tolerance):
    result = random_classes(seed)
    exact, simple = geometries(result), geometries(result, simplify=tolerance)
    assert exact.keys() == simple.keys()
    for label, geometry in simple.items():
        assert geometry.is_valid
        assert geometry.equals_exact(shapely.orient_polygons(geometry), 0)
        for before, after in zip(shapely.get_parts(exact[label]), shapely.get_parts(geometry), strict=True):
            assert len(before.interiors) == len(after.interiors)
            assert shapely.hausdorff_distance(before.boundary, after.boundary) <= tolerance + 1e-9
    assert not simple or shapely.coverage_is_valid(list(simple.values()))
    if result.valid.all():
        assert sum(geometry.area for geometry in simple.values()) == result.labels.size
        assert shapely.union_all(list(simple.values())).area == result.labels.size


def test_simplifying_turns_a_staircase_into_a_line():
    polygons = LabelMap(np.tri(40, dtype=int)).polygons(simplify=1)
    assert [len(each["coordinates"][0]) - 1 for each in polygons.values()] == [3, 5]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("annotations")


def read_coco(path):
    coco = COCO(path)
    (image,) = coco.imgs.values()
    drawn = np.full((image["height"], image["width"]), LEFT_OUT)
    for annotation in coco.anns.values():
        drawn[coco.annToMask(annotation) > 0] = annotation["segkit_label"]
    return coco, drawn


@settings(max_examples=40)
@given(seed=seeds)
def test_pycocotools_reads_back_the_labels(folder, seed):
    result = random_classes(seed)
    result.save_coco(folder / "coco.json")
    coco, drawn = read_coco(folder / "coco.json")
    np.testing.assert_array_equal(drawn, expected_map(result))
    assert {each.get("segkit_value", number): each["name"] for number, each in coco.cats.items()} == NAMES
    assert min(coco.cats) > 0  # to CVAT, 0 is no class
    for annotation in coco.anns.values():
        assert coco.cats[annotation["category_id"]]["name"] == NAMES[annotation["segkit_label"]]
        assert "label" not in annotation  # FiftyOne passes it on beside a `label` of its own
        mask = coco.annToMask(annotation)
        rows, columns = ndimage.find_objects(mask)[0]
        assert annotation["area"] == mask.sum()
        assert annotation["bbox"] == [columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start]


@settings(max_examples=40)
@given(seed=seeds)
def test_labelme_reads_back_the_labels(folder, seed):
    result = random_classes(seed, (-3, 0, 7, 8))
    result.save_labelme(folder / "labelme.json")
    values = {"007": -3, "1e3": 0, "Blätter": 7, "8": 8}
    _, drawn = read_labelme(folder / "labelme.json", {name: value - LEFT_OUT for name, value in values.items()})
    np.testing.assert_array_equal(drawn + LEFT_OUT, expected_map(result))


def test_simplified_masks_follow_the_simplified_polygons(folder):
    y, x = np.indices((60, 60)) + 0.5
    result = LabelMap((np.hypot(y - 30, x - 28) // 14).clip(0, 2).astype(int), pixels=np.zeros((60, 60, 3), np.uint8))
    ring = geometries(result, simplify=3)[1]
    result.save_coco(folder / "coco.json", simplify=3)
    result.save_labelme(folder / "labelme.json", simplify=3)
    coco, (file, _) = COCO(folder / "coco.json"), read_labelme(folder / "labelme.json", {"0": 0, "1": 1, "2": 2})
    by_labelme = import_labelme().utils.shapes_to_label((60, 60), file.shapes[1:2], {"1": 1})[0]
    for mask in (coco.annToMask(coco.anns[2]) > 0, by_labelme > 0):
        assert (mask != (result.labels == 1)).any()
        assert (shapely.contains_xy(ring, x, y) <= mask).all()
        assert (mask <= shapely.intersects_xy(ring, x, y)).all()


def test_geojson_holds_names_as_text_where_qupath_looks(folder):
    LabelMap(np.array([[-3, 0, -3, 4]]), names=NAMES).save_geojson(folder / "a.geojson")
    text = (folder / "a.geojson").read_text()
    properties = [feature["properties"] for feature in json.loads(text)["features"]]
    assert [(each["label"], each["classification"]["name"]) for each in properties] == [
        (-3, "007"),
        (0, "1e3"),
        (4, "4"),
    ]
    assert [each.geom_type for each in shapely.from_geojson(text).geoms] == ["MultiPolygon", "Polygon", "Polygon"]


def test_a_result_converts_to_its_labels(photo):
    result = segkit.segment(photo, threshold=8)
    assert np.asarray(result) is result.labels
    assert not np.shares_memory(np.array(result), result.labels)
    assert np.asarray(result, dtype=float).dtype == float


def test_bad_arguments_are_named(photo, tmp_path):
    result = segkit.segment(photo, threshold=8)
    (tmp_path / "a.png").write_bytes(b"a photograph")
    for call, cause in (
        (lambda: result.polygons(simplify=-1), "simplify must be a number"),
        (lambda: result.save_coco(tmp_path / "a.json", image=photo), "name of the image's file"),
        (lambda: result.save_labelme(tmp_path / "a.png", image=tmp_path / "a.png"), "is an input"),
        (lambda: LabelMap(result.labels).save_labelme(tmp_path / "a.json"), "needs the picture"),
    ):
        with pytest.raises(segkit.SegkitError, match=cause):
            call()


@pytest.mark.parametrize(("name", "is_embedded"), [("a.png", False), ("a.tif", True)])
def test_the_command_line_saves_every_format(cli, photo, name, is_embedded):
    Image.fromarray(photo).save(name)
    segkit.write_labels("mask.png", np.tri(100, 150, 60, dtype=np.uint8))
    command = ["segment", name, "--mask", "mask.png", "--threshold", 8, "-o", "out", "--skip-existing"]
    command += ["--save", "labels,geojson,coco,labelme"]
    assert cli(*command).status == 0
    labels = segkit.read_labels("out/a_labels.png")
    coco, drawn = read_coco("out/a_coco.json")
    np.testing.assert_array_equal(drawn, np.where(labels > 0, labels, LEFT_OUT))
    assert (coco.imgs[1]["file_name"], coco.cats[1]["name"]) == (name, "segment")
    _, drawn = read_labelme("out/a_labelme.json", {str(label): label for label in np.unique(labels)})
    np.testing.assert_array_equal(drawn, labels)
    assert bool(json.loads(Path("out/a_labelme.json").read_text())["imageData"]) == is_embedded
    exact = shapely.from_geojson(Path("out/a.geojson").read_text())
    assert [each.area for each in exact.geoms] == np.bincount(labels.ravel())[1:].tolist()

    assert "already done" in cli(*command).out
    assert "already done" not in cli(*command, "--simplify", 2).out
    simple = shapely.from_geojson(Path("out/a.geojson").read_text())
    assert shapely.get_num_coordinates(simple) < shapely.get_num_coordinates(exact)
    assert "--save needs one of" in cli("segment", name, "--simplify", 2).errors[0]
    assert "--save must be one of" in cli("segment", name, "--save", "classes").errors[0]


def test_a_file_that_was_corrected_in_labelme_is_the_users(cli, photo):
    Image.fromarray(photo).save("a.png")
    command, path = ["segment", "a.png", "--segments", 1, "--save", "labelme"], Path("a_labelme.json")
    assert cli(*command).status == 0
    assert written_by_segkit(path)
    file = import_labelme().LabelFile(str(path))
    file.save(str(path), [], file.image_path, 100, 150, other_data=file.other_data)
    assert "was not written by segkit" in cli(*command).errors[0]


@pytest.mark.parametrize("connectivity", [4, 8])
def test_the_tables_shapes_spreads_and_neighbours(photo, tmp_path, connectivity):
    result = segkit.segment(photo, threshold=8, connectivity=connectivity, mask=np.tri(100, 150, 60))
    ours, theirs = result.regions(), measure.regionprops(result.labels, photo)
    for column, name in (("major_axis", "axis_major_length"), ("minor_axis", "axis_minor_length")):
        np.testing.assert_allclose(ours[column], [region[name] for region in theirs], atol=1e-5)
    np.testing.assert_allclose(ours["eccentricity"], [region.eccentricity for region in theirs], atol=1e-5)
    turn = ours["orientation"] - [region.orientation for region in theirs]
    np.testing.assert_allclose(np.sin(turn)[(ours["eccentricity"] > 0.1) & (ours["area"] > 20)], 0, atol=1e-6)
    spreads = [photo[result.labels == label].std(axis=0) for label in ours["label"]]
    np.testing.assert_allclose(np.transpose([ours[f"{name}_std"] for name in ("red", "green", "blue")]), spreads)
    assert ours["perimeter"].tolist() == [geometry.length for geometry in geometries(result).values()]
    assert ours["neighbours"].tolist() == np.bincount(np.ravel(list(shared_sides(result.labels))))[1:].tolist()

    result.save_regions(tmp_path / "regions.csv")
    old, new = (
        next(csv.reader(path.read_text().splitlines()))
        for path in (Path(__file__).parent / "formats/v1/regions.csv", tmp_path / "regions.csv")
    )
    assert new[: len(old)] == old
    assert written_by_segkit(tmp_path / "regions.csv")

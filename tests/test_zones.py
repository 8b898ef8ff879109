"""Rows for each plot, well or region, and for images with no objects."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from made_fields import FIELDS
from made_nuclei import class_map, nuclei
from PIL import Image
from raster_helpers import TRANSFORM, UTM, write_geotiff
from skimage.measure import label, regionprops

import segkit

shapely = pytest.importorskip("shapely", reason="the geo extra is not installed")
pytestmark = pytest.mark.filterwarnings("error::segkit.SegkitWarning")

SHAPE = (96, 128)
PLOTS = {
    "west": shapely.Polygon([(0, 0), (70.3, 0), (50.2, 96), (0, 96)]),
    "east": shapely.Polygon([(70.3, 0), (128, 0), (128, 96), (50.2, 96)]),
    "=ring": shapely.box(30, 20, 100, 80).difference(shapely.box(50, 40, 70, 60)),
    "two parts": shapely.MultiPolygon([shapely.box(-9, -9, 25, 30), shapely.box(110, 70, 140, 96)]),
    "elsewhere": shapely.box(200, 0, 210, 10),
}


def write_features(path, shapes, properties):
    features = [
        {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": own}
        for shape, own in zip(shapes, properties, strict=True)
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def write_plots(path="plots.geojson", move=lambda xy: xy):
    return write_features(path, shapely.transform(list(PLOTS.values()), move), [{"plot": name} for name in PLOTS])


def pixels_of(shape):
    rows, columns = np.indices(SHAPE) + 0.5
    return shapely.contains_xy(shape, columns, rows)


def centroids_in(mask, numbers):
    return [
        each.label for each in regionprops(numbers) if mask[tuple(np.floor(np.add(each.centroid, 0.5)).astype(int))]
    ]


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def classes():
    numbers = nuclei(0)[1]
    return np.where(numbers > 0, 1 + numbers % 2, 0)


def test_each_zone_has_its_areas_and_counts(cli, classes):
    result = class_map(classes, {0: "background", 1: "odd", 2: "even", 3: "absent"})
    table, components = result.table(zones=write_plots()), label(classes + 1, connectivity=2)
    assert table["zone"].tolist() == np.repeat(list(PLOTS), 4).tolist()
    for row, (zone, value) in enumerate(zip(table["zone"], table["label"], strict=True)):
        inside = pixels_of(PLOTS[zone])
        count = len(centroids_in(inside, components * (classes == value)))
        assert [table[name][row] for name in ("area", "total_area", "objects")] == [
            (classes[inside] == value).sum(),
            inside.sum(),
            count,
        ]
        if inside.any():
            assert (table["share"][row], table["density"][row]) == (
                np.mean(classes[inside] == value),
                count / inside.sum(),
            )
    for name in ("area", "objects"):  # the first two share out the image
        assert (table[name][:4] + table[name][4:8]).tolist() == result.table()[name].tolist()
    assert table["confidence"][:3].tolist() == [0.75] * 3

    result.save_table("table.csv", zones="plots.geojson")
    rows = rows_of("table.csv")
    assert [rows[8]["zone"], rows[3]["objects"], rows[16]["objects"], rows[16]["density"]] == ["'=ring", "0", "", ""]


def test_each_object_has_its_zone(cli, classes):
    objects = class_map(classes).objects(split=True, pixel_size="0.5um")
    table = objects.table(zones=write_plots())
    members = {name: centroids_in(pixels_of(shape), objects.labels) for name, shape in PLOTS.items()}
    by_size = sorted(PLOTS, key=lambda name: pixels_of(PLOTS[name]).sum())
    expected = [[name for name in by_size if number in members[name]] for number in table["label"]]
    assert table["all_zones"].tolist() == ["; ".join(names) for names in expected]
    assert table["zone"].tolist() == [names[0] for names in expected]
    assert max(map(len, expected)) > 1

    counts = objects.count_table(zones="plots.geojson")
    assert counts["objects"].reshape(5, 2).sum(axis=1).tolist() == list(map(len, members.values()))
    assert counts["density_per_mm2"][0] == pytest.approx(
        counts["objects"][0] / (pixels_of(PLOTS["west"]).sum() * 0.0005**2)
    )
    assert counts["area_um2"][1] == (classes[pixels_of(PLOTS["west"])] == 2).sum() / 4
    of_classes = class_map(classes).table(zones="plots.geojson", objects=objects)
    assert of_classes["objects"][of_classes["label"] > 0].tolist() == counts["objects"].tolist()


def test_masked_pixels_are_in_no_zone():
    result = segkit.grow(np.uint8([[0, 250, 0, 0, 0, 0]]), [[1, 2, 1, 1, 0, 0]], mask=np.bool_([[1, 1, 1, 1, 0, 0]]))
    zones = [[1, 1, 1, 2, 2, 3]]
    for table in (result.objects(background=1).count_table(zones=zones), result.table(zones=zones)):
        assert dict(zip(table["zone"], table["total_area"], strict=True)) == {"1": 3, "2": 1, "3": 0}


def labelme(path, boxes):
    shapes = [
        {"label": name, "shape_type": "rectangle", "points": [[left, top], [right - 1, bottom - 1]]}
        for name, (top, left, bottom, right) in boxes.items()
    ]
    Path(path).write_text(json.dumps({"shapes": shapes, "imagePath": "x.png", "imageHeight": 96, "imageWidth": 128}))


def coco(path, boxes):
    annotations = [
        {
            "id": number,
            "image_id": 2,
            "category_id": 1,
            "segmentation": [[left, top, right, top, right, bottom, left, bottom]],
        }
        for number, (top, left, bottom, right) in enumerate(boxes.values())
    ]
    images = [
        {"id": number, "file_name": name, "height": 96, "width": 128}
        for number, name in enumerate(("b.png", "c.png", "a.png"))
    ]
    Path(path).write_text(
        json.dumps({"images": images, "categories": [{"id": 1, "name": "plot"}], "annotations": annotations})
    )


def imagej(path, boxes):
    sides = ("top", "left", "bottom", "right")
    rois = [
        roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, name=name, **dict(zip(sides, box, strict=True)))
        for name, box in boxes.items()
    ]
    roifile.roiwrite(path, rois)


def label_image(path, boxes):
    labels = np.zeros(SHAPE, int)
    for number, (top, left, bottom, right) in enumerate(boxes.values(), 1):
        labels[top:bottom, left:right] = 10 * number
    segkit.write_labels(path, labels)


def qupath(path, boxes):
    shapes = [shapely.box(left, top, right, bottom) for top, left, bottom, right in boxes.values()]
    kinds = [{"name": "well-1"}, {"classification": {"name": "Stroma", "color": [1, 2, 3]}}]
    properties = [{"objectType": "annotation", **kind} for kind in kinds]
    write_features(path, [*shapes, shapely.box(5, 5, 9, 9)], [*properties, {"objectType": "cell"}])


@pytest.mark.parametrize(
    ("write", "path", "names"),
    [
        (labelme, "zones.json", ["well-1", "well-2"]),
        (coco, "zones.json", ["plot 1", "plot 2"]),
        (imagej, "RoiSet.zip", ["well-1", "well-2"]),
        (label_image, "zones.png", ["10", "20"]),
        (qupath, "zones.geojson", ["well-1", "Stroma"]),
    ],
)
@pytest.mark.parametrize("window", [(0, 0, *SHAPE), (10, 30, 90, 120)])
def test_every_format_gives_the_same_zones(cli, classes, write, path, names, window):
    boxes = {"well-1": (4, 6, 60, 50), "well-2": (30, 64, 96, 128)}
    write(path, boxes)
    Image.fromarray(np.uint8(100 * classes)).save("a.png")
    part = np.s_[window[0] : window[2], window[1] : window[3]]
    table = segkit.grow(segkit.open_raster("a.png", window=window), classes[part] + 1).table(zones=path)
    seen = np.full(SHAPE, -1)
    seen[part] = classes[part]
    expected = [
        (seen[top:bottom, left:right] == value).sum()
        for top, left, bottom, right in boxes.values()
        for value in range(3)
    ]
    assert (table["zone"][::3].tolist(), table["area"].tolist()) == (names, expected)


@pytest.mark.parametrize(
    ("properties", "field", "names"),
    [
        ([{"id": 7, "name": "a"}, {"id": 8, "name": "a"}, {"id": 9, "name": "b"}], None, ["a", "b"]),
        ([{"id": 7, "name": "plot"}, {"id": 8, "name": "plot"}, {"id": 9, "name": "plot"}], None, ["7", "8", "9"]),
        ([{"crop": "rye", "Parzelle": name} for name in ("007", "ü", "c")], None, ["007", "ü", "c"]),
        ([{"crop": crop, "name": name} for crop, name in ("xa", "yb", "xc")], "crop", ["x", "y"]),
        ([{"plot": 1}, {"plot": None}, {"plot": 2}], None, ["1", "#2", "2"]),
        ([{}, {}, {}], None, ["#1", "#2", "#3"]),
    ],
)
def test_zones_are_named_and_namesakes_are_one(cli, properties, field, names):
    write_features("zones.geojson", [shapely.box(left, 0, left + 20, 10) for left in (0, 10, 20)], properties)
    table = class_map(np.ones(SHAPE), {1: "all"}).table(zones="zones.geojson", zone_field=field)
    assert table["zone"].tolist() == names
    assert table["area"][0] == {"a": 300, "x": 400}.get(names[0], 200)


def in_degrees(xy):
    import pyproj

    x, y = TRANSFORM[2] + 10 * xy[:, 0], TRANSFORM[5] - 10 * xy[:, 1]
    return np.transpose(pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(x, y))


def test_zones_in_another_crs_are_measured_on_the_ground(cli, classes):
    raster = segkit.open_raster(write_geotiff("scene.tif", np.uint8(100 * classes + 1)))
    table = segkit.grow(raster, classes + 1).table(zones=write_plots(move=in_degrees))
    assert table["total_area"][::3] == pytest.approx([pixels_of(shape).sum() for shape in PLOTS.values()], abs=1)
    assert table["total_area_m2"] == pytest.approx(table["total_area"] * 100 / 0.9996**2, rel=1e-5)
    assert table["density_per_m2"][:12] == pytest.approx(table["objects"][:12] / table["total_area_m2"][:12])


@pytest.mark.parametrize(
    ("zones", "field", "message"),
    [
        (lambda: "none.geojson", None, "are not a file"),
        (write_plots, "block", "no field 'block' to name the zones by, only plot"),
        (lambda: write_plots(move=lambda xy: xy + 500), None, "does not overlap the image"),
        (lambda: np.zeros(SHAPE, int), None, "holds no zones"),
        (lambda: np.ones((3, 3), int), None, r"shape \(3, 3\) is not the image's"),
        (lambda: np.ones(SHAPE, int), "name", "only for vector files"),
        (lambda: None, "name", "needs zones"),
    ],
)
def test_bad_zones_are_named(cli, classes, zones, field, message):
    with pytest.raises(segkit.SegkitError, match=message):
        class_map(classes).table(zones=zones(), zone_field=field)


def test_points_and_lines_are_no_zones(cli, classes):
    shapes = [shapely.Point(3, 3), shapely.box(0, 0, 9, 9), shapely.LineString([(0, 0), (5, 9)])]
    write_features("zones.geojson", shapes, [{"name": name} for name in "abc"])
    with pytest.warns(segkit.SegkitWarning, match="2 shapes outline no area"):
        assert set(class_map(classes).table(zones="zones.geojson")["zone"]) == {"b"}


@pytest.fixture
def slides(cli):
    """Simulated nuclei in two images, and none in a third."""
    Path("slides").mkdir()
    for name, image in zip("abc", (nuclei(0)[0], nuclei(1)[0], np.zeros_like(nuclei(0)[0])), strict=True):
        Image.fromarray(image).save(f"slides/{name}.tif")


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
@pytest.mark.parametrize("flags", [(), ("--save", "geojson", "--summary", "all.csv")])
def test_an_image_with_no_objects_has_its_row(cli, slides, flags):
    Path("slides/d.tif").write_text("damaged")
    run = cli("count", "slides", "-o", "out", *flags)
    counts = [str(len(rows_of(f"out/{name}_objects.csv"))) for name in "abc"]
    rows = rows_of("out/counts_by_image.csv")
    assert [(Path(row["image"]).stem, row["objects"]) for row in rows] == list(zip("abcd", [*counts, ""], strict=True))
    assert counts[0] != "0" == counts[2] and rows[3]["error"] and "counts_by_image.csv" in run.err


def test_the_users_own_table_of_counts_is_kept(cli, slides):
    Path("counts_by_image.csv").write_text("mine")
    assert "was not written by segkit" in cli("count", "slides").errors[0]


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
def test_counting_by_zone(cli, slides):
    command = ("count", "slides", "-o", "out", "--zones", write_plots(), "--summary", "all.csv", "--skip-existing")
    assert cli(*command).errors == []
    rows, numbers = rows_of("out/counts_by_image.csv"), segkit.read_labels("out/a_objects.tif")
    expected = [str(len(centroids_in(pixels_of(shape), numbers))) for shape in PLOTS.values()]
    assert [row["objects"] for row in rows[:5] + rows[10:]] == [*expected[:4], "", *"0000", ""]
    assert {row["zone"] for row in rows_of("all.csv")} >= {"west", "east", "'=ring"}
    assert (segkit.read_image("out/c_objects_overlay.png")[20, 35:95] == 255).all()

    assert "3 skipped" in cli(*command).err
    write_plots(move=lambda xy: xy + 1)
    assert "3 done" in cli(*command).err


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
def test_each_image_may_have_its_own_zones(cli, slides):
    write_plots("slides/a.geojson")
    labelme("slides/b.json", {"top": (0, 0, 9, 128)})
    assert "c.tif needs one file of zones in slides" in cli("count", "slides", "--zones", "slides").errors[0]
    imagej("slides/c_RoiSet.zip", {"A1": (0, 0, 9, 9)})
    assert cli("count", "slides", "--zones", "slides").errors == []
    assert [row["zone"] for row in rows_of("counts_by_image.csv")][4:] == ["elsewhere", "top", "A1"]


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
@pytest.mark.parametrize("zones", ["plots.geojson", "wells.tif"])
def test_tiles_give_the_zones_of_the_whole(cli, zones):
    image, truth, _ = FIELDS["a"]
    segkit.learning.train_classifier([(image, truth)], quick=True, names={1: "background"}).save("m.npz")
    write_geotiff("scene.tif", np.tile(image, (2, 2, 1))[: SHAPE[0], : SHAPE[1]])
    write_plots(move=in_degrees)
    wells = np.kron(np.uint8([[1, 2], [0, 3]]), np.ones((30, 35), np.uint8))
    write_geotiff("wells.tif", wells, transform=(20, 0, TRANSFORM[2], 0, -20, TRANSFORM[5]))
    run = cli("classify", "scene.tif", "--model", "m.npz", "--zones", zones, "--tile", 64, "--save", "classes,objects")
    assert run.errors == []
    labels = segkit.read_labels("scene_classes.tif")
    masks = {name: pixels_of(shape) for name, shape in PLOTS.items()}
    masks |= {str(well): wells.repeat(2, 0).repeat(2, 1)[: SHAPE[0], : SHAPE[1]] == well for well in (1, 2, 3)}
    rows = [row for row in rows_of("scene_table.csv") + rows_of("scene_counts.csv") if row["area"]]
    assert len(rows) >= 9
    for row in rows:
        inside, own = masks[row["zone"].lstrip("'")], labels == int(row.get("label") or row["class"])
        assert int(row["area"]) == pytest.approx(own[inside].sum(), abs=1)
        assert int(row["objects"]) == len(centroids_in(inside, label(own)))


def test_measuring_counts_empty_masks_frames_and_zones(cli, classes):
    named = class_map(classes, {0: "background", 1: "odd", 2: "even", 3: "absent"})
    named.save_noted_labels("masks/a.png", named.note())
    segkit.write_labels("masks/b.png", 0 * classes)
    assert cli("measure", "masks", "--zones", write_plots(), "-o", "all.csv").errors == []
    rows, expected = rows_of("all_counts.csv"), named.objects().count_table(zones="plots.geojson")
    for name in ("name", "objects", "area"):
        assert [row[name] for row in rows[:12]] == list(map(str, expected[name][:12]))
    assert [row["objects"] for row in rows[15:]] == [*"0000", ""]

    tifffile.imwrite("stack.tif", np.uint8([classes == 1, 0 * classes]), imagej=True, metadata={"axes": "TYX"})
    assert cli("measure", "stack.tif").errors == []
    counts = [(row["t"], int(row["objects"])) for row in rows_of("stack_measured_counts.csv")]
    assert counts == [("0", label(classes == 1).max()), ("1", 0)]


def test_a_mask_of_named_plots_points_to_zones(cli, slides):
    assert (
        "the 5 parts of the mask plots.geojson count as one"
        in cli("count", "slides/a.tif", "--mask", write_plots()).err
    )


def test_segments_have_no_zones(cli, slides):
    with pytest.raises(segkit.SegkitError, match="zones are for classes and objects"):
        segkit.run_batch("segment", "slides", zones=write_plots())

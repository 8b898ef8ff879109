"""Objects from files to files: training, outputs, units, stacks and tiles. The images are simulated."""

import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tifffile
from made_nuclei import class_map, nuclei, write_nuclei
from PIL import Image
from pycocotools.coco import COCO
from raster_helpers import read_features, write_geotiff
from skimage.draw import polygon2mask
from skimage.measure import label

import segkit
from segkit.evaluation import evaluate_objects, load_dataset, object_scores

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning", "ignore::DeprecationWarning:pycocotools")
IMAGE, TRUTH = nuclei(9)
COUNT = TRUTH.max()


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = write_nuclei(tmp_path_factory.mktemp("nuclei"), range(2))
    with mock.patch("segkit.learning.classes.objects._VIEWS", 24):  # quicker
        segkit.learning.train_classifier(root, objects=True, metric="luv").save(root / "objects.npz")
    pairs = [(image, labels > 0) for image, labels in map(nuclei, range(2))]
    segkit.learning.train_classifier(pairs, metric="luv", names={1: "=a/b"}).save(root / "classes.npz")
    return root


@pytest.fixture
def classify(cli, models):
    tifffile.imwrite(
        "a.ome.tif", IMAGE, metadata={"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
    )
    Path("a.ome.tif").rename("a.tif")

    def run(*arguments, model="classes", status=0):
        outcome = cli("classify", *arguments, "--model", models / f"{model}.npz")
        assert outcome.status == status, outcome.err
        return outcome

    return run


def rows_of(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_model_of_objects_splits_them_and_drops_specks(classify, cli, models):
    assert f"{COUNT} objects" in classify("a.tif", model="objects").out
    numbers, rows = tifffile.imread("a_objects.tif"), rows_of("a_objects.csv")
    assert object_scores(numbers, TRUTH).f1(0.7) == 1
    assert ((segkit.read_labels("a_classes.png") > 0) == (numbers > 0)).all()
    for number, row in enumerate(rows, 1):
        own = IMAGE[numbers == number]
        assert (row["image"], row["name"], float(row["area_um2"])) == ("a.tif", "object", len(own) / 4)
        assert (float(row["band_1_mean"]), float(row["band_1_max"])) == (pytest.approx(own.mean()), own.max())
    assert "band_2_mean" not in rows[0]
    assert segkit.open_raster("a_objects.tif").pixel_size == (0.5, 0.5, "um")
    assert segkit.load_classifier(models / "objects.npz").info["held_out_objects"]["f1"] > 0.9

    assert cli("measure", "a_objects.tif", "--image", "a.tif").status == 0
    assert all(row.items() >= own.items() for row, own in zip(rows, rows_of("a_objects_measured.csv"), strict=True))
    segkit.write_labels("truth/a.png", TRUTH)
    assert json.loads(cli("evaluate", ".", "truth", "--objects", "--json").out)["summary"]["f1"] == 1
    assert f"{COUNT} objects were found, of {COUNT}" in cli("evaluate", "a_objects.tif", "truth", "--objects").out


def test_a_model_of_objects_needs_only_its_own_file(models):
    tifffile.imwrite("a.tif", IMAGE)
    program = (
        "import sys, segkit, segkit.methods.counting.model as shipped; shipped._SHIPPED /= 'gone'; "
        "print(len(segkit.count(segkit.open_raster('a.tif'), sys.argv[1])), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, models / "objects.npz"], text=True)
    assert printed.split() == [str(COUNT), "False"]


def test_splitting_and_sieving_without_training(classify):
    classify("a.tif", "--save", "objects", "-o", "plain")
    classify("a.tif", "--split", "--sieve", 30, "--summary", "all.csv")
    assert evaluate_objects([segkit.read_labels("plain/a_objects.tif")], [TRUTH]).f1() < 0.8
    assert object_scores(segkit.read_labels("a_objects.tif"), TRUTH).f1() == 1
    assert [row["name"] for row in rows_of("all.csv")] == ["'=a/b"] * COUNT
    assert rows_of("a_table.csv")[1]["objects"] == str(COUNT)
    assert float(rows_of("a_table.csv")[1]["area_um2"]) == segkit.read_labels("a_classes.png").sum() / 4


@pytest.mark.parametrize(("model", "options"), [("classes", ["--split", "--sieve", 30]), ("objects", [])])
def test_objects_that_cross_tiles_stay_whole(classify, model, options):
    write_geotiff("map.tif", nuclei(3, (150, 260))[0][..., None])
    for tile in (0, 64):
        classify(
            "map.tif", *options, "--save", "objects,gpkg,table,masks,colours", "--tile", tile, "-o", tile, model=model
        )
    whole, tiled = (segkit.read_labels(f"{tile}/map_objects.tif") for tile in (0, 64))
    assert object_scores(tiled, whole).f1(0.9) == 1 and whole.max() == nuclei(3, (150, 260))[1].max()
    rows, expected = rows_of("64/map_objects.csv"), segkit.measure(tiled, segkit.open_raster("map.tif"))
    shapes, columns = read_features("64/map.gpkg")
    order = np.argsort(columns["label"])
    assert [each.area for each in shapes[order]] == pytest.approx(100 * expected["area"])
    for name in ("solidity", "band_1_std", "x", "perimeter_m", "area_m2"):
        assert [float(row[name]) for row in rows] == pytest.approx(expected[name])
        assert columns[name][order] == pytest.approx(expected[name])
    assert evaluate_objects("64/map_objects.tif", "64/map.gpkg").panoptic_quality == 1


def test_every_format_has_a_shape_for_each_object(classify):
    tifffile.imwrite("b.tif", nuclei(8)[0])
    command = ("a.tif", "b.tif", "--split", "--sieve", 30, "--save", "objects,geojson,coco,yolo,labelme", "-o", "out")
    classify(*command)
    Path("out/objects_coco.json").unlink()
    assert classify(*command, "--skip-existing").out.count("already done") == 2
    numbers, coco = segkit.read_labels("out/b_objects.tif"), COCO("out/objects_coco.json")
    assert [image["file_name"] for image in coco.dataset["images"]] == ["a.tif", "b.tif"]
    assert len(coco.anns) == COUNT + numbers.max()
    lines = Path("out/b.txt").read_text().splitlines()
    for number, (annotation, line) in enumerate(zip(coco.imgToAnns[2], lines, strict=True), 1):
        assert (coco.annToMask(annotation) == (numbers == number)).all() and line.startswith("0 ")
        points = np.array(line.split()[1:], float).reshape(-1, 2)[:, ::-1] * numbers.shape - 0.5
        assert (polygon2mask(numbers.shape, points) == (numbers == number)).all()
    assert Path("out/objects_yolo.yaml").read_text().endswith('names:\n  0: "=a/b"\n')
    for truth in ("b.geojson", "b_coco.json", "b_labelme.json"):
        assert evaluate_objects("out/b_objects.tif", f"out/{truth}").panoptic_quality == 1, truth


def test_an_object_with_holes_is_still_polygons(tmp_path):
    labels = np.pad(np.ones((7, 9), int), 2)
    labels[4:6, 4] = labels[5, 8] = 0
    labels[1, 1] = 1  # joined at a corner
    class_map(labels).objects().save_coco(tmp_path / "a.json")
    coco = COCO(tmp_path / "a.json")
    [annotation] = coco.anns.values()
    assert isinstance(annotation["segmentation"], list) and (coco.annToMask(annotation) == labels).all()


@pytest.mark.parametrize("kind", ["coco", "labelme"])
def test_annotations_teach_objects_with_their_classes(tmp_path, kind):
    classes = np.where(TRUTH > 0, 1 + (np.arange(128) > 84), 0)
    objects = class_map(classes, {0: "background", 1: "left", 2: "right"}).objects(split=True)
    Image.fromarray(IMAGE).save(tmp_path / "a.png")
    getattr(objects, f"save_{kind}")(tmp_path / "a.json", image="a.png" if kind == "coco" else tmp_path / "a.png")
    [sample] = load_dataset(tmp_path)
    numbers, mask = replace(sample, has_objects=True).read_objects()
    assert object_scores(numbers, objects).panoptic_quality == 1 and (mask.labels == classes).all()


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "\\u00B5m"}}, (0.25, 0.5, "um")),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "micron"}}, (0.5, 0.5, "um")),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "mm"}}, (500, 500, "um")),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "pixel"}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.3, "PhysicalSizeY": 0.4}}, (0.3, 0.4, "um")),
        ({"ome": True}, None),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
    ],
)
def test_the_size_that_a_file_states(tmp_path, options, size):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE, **options)
    assert segkit.open_raster(tmp_path / "a.tif").pixel_size == size
    assert segkit.open_raster(tmp_path / "a.tif", pixel_size="2mm").overview(IMAGE.size // 4).pixel_size == (4, 4, "mm")


def test_a_real_slides_size(reference_data):
    assert segkit.open_raster(reference_data / "rasters/CMU-1-Small-Region.svs").pixel_size == (0.499, 0.499, "um")


@pytest.mark.parametrize("bits", [8, 12])
def test_polygons_measure_a_grey_images_one_band_as_stored(classify, bits):
    image = IMAGE if bits == 12 else (IMAGE // 16).astype(np.uint8)
    Image.fromarray(image).save("grey.png")
    classify("grey.png", "--save", "gpkg")
    _, columns = read_features("grey.gpkg")
    assert [name for name in columns if name.startswith("band_")] == ["band_1_mean"]
    assert np.average(columns["band_1_mean"], weights=columns["pixels"]) == pytest.approx(image.mean())


def test_a_stack_gives_one_table(classify):
    frames = [nuclei(seed) for seed in range(3)]
    tifffile.imwrite("stack.tif", np.array([image for image, _ in frames]), imagej=True, metadata={"axes": "TYX"})
    for skipped in (0, 3):
        run = classify("stack.tif", "--frame", "all", "--skip-existing", "--summary", "all.csv", model="objects")
        assert run.out.count("already done") == skipped
    counts = np.bincount([int(row["frame"]) for row in rows_of("stack_frames_objects.csv")])
    assert counts.tolist() == [labels.max() for _, labels in frames]
    assert rows_of("all.csv") == rows_of("stack_frames_objects.csv")
    assert object_scores(segkit.read_labels("stack_frame2_objects.tif"), frames[2][1]).f1() == 1

    classify("stack.tif", "--frame", 0)
    classify("stack.tif", "--frame", 0)
    assert "results of frame 0" in classify("stack.tif", "--frame", 1, status=1).errors[0]
    assert (
        "cannot be used with --frame all" in classify("stack.tif", "--frame", "all", "--labels", "x.png", status=1).err
    )


def test_masks_that_can_be_seen(classify, cli):
    classify("a.tif", "--save", "classes,colours,masks", "-o", "out")
    classes, colours = segkit.read_labels("out/a_classes.png"), np.array(Image.open("out/a_colours.png"))
    assert (label(colours.sum(axis=2)) == label(classes, background=-1)).all() and colours.max(axis=2).min() > 200
    assert [row["file"] for row in rows_of("out/a_binary.csv")] == ["a_0_binary.png", "a_1_a_b_binary.png"]
    assert (np.array(Image.open("out/a_1_a_b_binary.png")) == 255 * classes).all()
    shutil.copy("a.tif", "out")
    assert classify("out", "-o", "again").out.count("->") == 1  # none of them is taken for an image
    Image.new("L", (3, 3)).save("out/a_0_binary.png")
    assert "not written by segkit" in classify("a.tif", "--save", "masks", "-o", "out", status=1).errors[0]


def test_a_class_geotiff_has_a_colour_table(classify):
    rasterio = pytest.importorskip("rasterio", reason="the geo extra is not installed")
    write_geotiff("map.tif", IMAGE[..., None])
    classify("map.tif", "--save", "classes,colours")
    with rasterio.open("map_classes.tif") as classes, rasterio.open("map_colours.tif") as colours:
        assert classes.colormap(1)[1] == colours.colormap(1)[2] == (60, 220, 70, 255)
        assert (classes.read(1) == segkit.read_labels("map_classes.tif")).all() and classes.read(1).max() == 1


@pytest.mark.parametrize("name", ["objects_zoom", "objects_rough_first", "objects_fine_last", "objects_least_drop"])
def test_a_damaged_finder_is_refused(models, tmp_path, name):
    np.savez(tmp_path / "a.npz", **dict(np.load(models / "objects.npz")) | {name: np.ones((2, 3, 4))})
    with pytest.raises(segkit.DataError, match="damaged"):
        segkit.load_classifier(tmp_path / "a.npz")

"""labelme and COCO files as masks, against those projects' own readers."""

import base64
import io
import json

import numpy as np
import pytest
from labelme_reader import read_labelme
from PIL import Image
from pycocotools import mask as coco_mask

import segkit
from segkit.evaluation import evaluate_classes, load_dataset, read_ground_truth
from segkit.io.labels import write_noted_labels
from segkit.io.notes import class_note

HEIGHT, WIDTH = 60, 80
TRIANGLE = [[3.2, 4.7], [50.5, 10.1], [20.9, 44.4]]


def put_image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (WIDTH, HEIGHT)).save(path)


def put_json(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(contents))
    return path


def shape(label, points=TRIANGLE, kind="polygon", **more):
    return {"label": label, "points": points, "shape_type": kind, "group_id": None, "flags": {}, **more}


def labelme(image, *shapes):
    size = {"imageHeight": HEIGHT, "imageWidth": WIDTH}
    return {"version": "5.4.0", "flags": {}, "shapes": shapes, "imagePath": image, "imageData": None, **size}


def coco(outlines_by_image, category=3):
    return {
        "images": [{"id": name, "file_name": name, "height": HEIGHT, "width": WIDTH} for name in outlines_by_image],
        "categories": [{"id": category, "name": "leaf"}, {"id": 8, "name": "unused"}],
        "annotations": [
            {"image_id": name, "category_id": category, "segmentation": outline}
            for name, outlines in outlines_by_image.items()
            for outline in outlines
        ],
    }


def labels_of(sample):
    return sample.read_class_mask().labels


def test_every_kind_of_labelme_shape(tmp_path):
    stored = io.BytesIO()
    Image.fromarray(np.eye(5, 7, dtype=np.uint8)).save(stored, "PNG")
    shapes = [
        shape("weed"),
        shape("crop", [[70, 50], [40.5, 30]], "rectangle"),
        shape("weed", [[60, 15], [66, 19.5]], "circle"),
        shape("crop", [[5, 55], [30, 50], [90, 58]], "linestrip"),
        shape("stone", [[10, 10]], "point"),
        shape("_background_", [[20, 15], [25, 20]], "rectangle"),
        shape("stone", [[70, 2], [76, 6]], "mask", mask=base64.b64encode(stored.getvalue()).decode()),
    ]
    put_image(tmp_path / "raw_mask.png")
    path = put_json(tmp_path / "raw_mask.json", labelme("raw_mask.png", *shapes))
    [sample] = load_dataset(tmp_path)
    assert sample.class_names == {0: "background", 1: "crop", 2: "stone", 3: "weed"}
    _, expected = read_labelme(path, {"_background_": 0, "crop": 1, "stone": 2, "weed": 3})
    assert (sample.load()[1][0] == expected).all()
    assert (read_ground_truth(path)[0] == expected).all()


def test_labelme_names_mean_the_same_in_every_split_and_result(tmp_path):
    for split, names in (("train", ["ant", "bee"]), ("val", ["bee"])):
        put_image(tmp_path / f"images/{split}/a.jpg")
        shapes = [*map(shape, names), shape("__ignore__", [[70, 50], [79, 59]], "rectangle")]
        put_json(tmp_path / f"annotations/{split}/a.json", labelme("C:\\old\\name.jpg", *shapes))
    [sample] = load_dataset(tmp_path, split="val")
    labels = labels_of(sample)
    assert np.unique(labels).tolist() == [-1, 0, 2]
    assert (~sample.load()[1].counted[0]).sum() == 100
    write_noted_labels(tmp_path / "out/a_classes.png", 9 * (labels == 2), class_note({9: "bee"}, None))
    assert evaluate_classes(tmp_path / "out", tmp_path / "annotations/val").iou == {0: 1, 9: 1}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("images", "annotations"),
    [(".", "_annotations.coco.json"), ("images", "result.json"), ("images/train", "annotations/instances_train.json")],
)
def test_coco_polygons_and_both_kinds_of_rle(tmp_path, images, annotations):
    random = np.random.default_rng(0)
    speckled = np.asfortranarray(random.random((HEIGHT, WIDTH)) < np.linspace(0, 1, WIDTH) ** 4, np.uint8)
    packed = coco_mask.encode(speckled)
    polygons = [np.ravel(TRIANGLE).tolist(), [60, 20, 95, 30, 70, 70]]
    outlines = {
        "a.jpg": [{"size": packed["size"], "counts": packed["counts"].decode()}],
        "b.jpg": [{"size": [HEIGHT, WIDTH], "counts": [61, 2, HEIGHT * WIDTH - 63]}],
        "c.jpg": [polygons],
        "d.jpg": [],
    }
    for name in outlines:
        put_image(tmp_path / images / name)
    path = put_json(tmp_path / annotations, coco(outlines))
    put_json(path.with_name("notes.json"), {"images": 4})
    for samples in (load_dataset(tmp_path), load_dataset(tmp_path / images, ground_truth=path)):
        a, b, c, d = map(labels_of, samples)
        assert (a == 3 * speckled).all() and np.argwhere(b).tolist() == [[1, 1], [2, 1]] and not d.any()
        # pycocotools rounds points to a fifth of a pixel.
        expected = coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(polygons, HEIGHT, WIDTH)))
        assert (c != 3 * expected).sum() < 0.02 * expected.sum()
        assert samples[0].class_names == {0: "background", 3: "leaf", 8: "unused"}
    segkit.write_labels(tmp_path / ".out/a.png", a)
    assert evaluate_classes(tmp_path / ".out", tmp_path).accuracy == 1


def test_coco_category_0_is_not_the_background(tmp_path):
    path = put_json(tmp_path / "a.json", coco({"a.jpg": [[np.ravel(TRIANGLE).tolist()]]}, 0))
    mask = segkit.evaluation.Sample("a", tmp_path / "a.jpg", (path,)).read_class_mask()
    assert [mask.names[value] for value in (mask.labels[15, 20], mask.labels[59, 79])] == ["leaf", "background"]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (coco({"a.jpg": [{"size": [HEIGHT, WIDTH], "counts": [5, 10**12]}]}), "does not cover"),
        (coco({"a.jpg": [{"size": [HEIGHT, WIDTH], "counts": "~~"}]}), "garbled"),
        (coco({"a.jpg": [[[1, 2, 3]]]}), "damaged"),
        (coco({"a.jpg": [[]]}), "boxes only"),
        (coco({"a.jpg": [], "b.jpg": []}), "describes 2 images"),
        (labelme("a.jpg", shape("x", kind="spline")), "unknown type"),
        (labelme("a.jpg", {"label": "x"}), "lacks 'points'"),
        (labelme("a.jpg") | {"imageHeight": 10**9}, "pixels"),
        ([1, 2], "neither"),
    ],
)
def test_bad_annotations_are_explained(tmp_path, contents, message):
    with pytest.raises(segkit.DataError, match=f"a.json.*{message}"):
        read_ground_truth(put_json(tmp_path / "a.json", contents))


def test_masks_come_before_annotations(tmp_path):
    put_image(tmp_path / "images/a.jpg")
    put_image(tmp_path / "annotations/a.png")
    (tmp_path / "annotations/a.json").write_text('{"shapes": [')
    assert load_dataset(tmp_path)[0].truth_paths == (tmp_path / "annotations/a.png",)


def test_class_maps_among_annotated_images_are_not_ground_truth(tmp_path):
    put_image(tmp_path / "a.jpg")
    put_json(tmp_path / "a.json", labelme("a.jpg", shape("leaf")))
    write_noted_labels(tmp_path / "a_classes.png", np.ones((HEIGHT, WIDTH), int), {"job": "1"})
    [sample] = load_dataset(tmp_path)
    assert sample.class_names[1] == "leaf"
    assert evaluate_classes(tmp_path, tmp_path).iou[0] == 0

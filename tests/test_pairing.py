"""Which mask belongs to which image."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import segkit
from segkit.evaluation import evaluate, evaluate_classes, load_dataset
from segkit.formats.places import Place
from segkit.io.pairing import match_truths
from segkit.io.writing import write_png


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}_image", "{}_mask"),
        ("img{}", "mask{}"),
        ("image-{}", "Label_{}"),
        ("plot_{}_rgb", "plot_{}_gt"),
        ("{}_sat", "{}_mask_2"),
        ("{}_image", "{}"),
        ("{}", "mask_{}"),
    ],
)
def test_role_words_may_differ(image, mask):
    numbers = ("1", "10", "11", "001")
    found = match_truths([image.format(n) for n in numbers], [Path(f"masks/{mask.format(n)}.png") for n in numbers])
    assert found == {image.format(n): (Path(f"masks/{mask.format(n)}.png"),) for n in numbers}


def test_other_words_never_pair():
    assert (
        match_truths(["left_1", "simage_2", "3_image"], map(Path, ["right_1.png", "mask_2.png", "3_4_mask.png"])) == {}
    )
    with pytest.raises(segkit.DataError, match="1_image or 1_rgb"):
        match_truths(["1_image", "1_rgb"], [Path("1_mask.png")])


@pytest.mark.parametrize(("images", "masks"), [("data/images", "data/masks"), ("data", "data")])
def test_data_sets_and_results(cli, images, masks):
    for number in (1, 2):
        labels = np.uint8(np.arange(12) > 3 * number).repeat(8).reshape(12, 8)
        write_png(f"{images}/00{number}_image.png", np.uint8(labels * 200))
        segkit.write_labels(f"{masks}/00{number}_mask.png", labels)
    pairs = [(sample.image_path.name, *(path.name for path in sample.truth_paths)) for sample in load_dataset("data")]
    assert pairs == [("001_image.png", "001_mask.png"), ("002_image.png", "002_mask.png")]
    assert cli("segment", f"{images}/*_image.png", "--threshold", 9, "-o", "results").status == 0
    assert evaluate("results", "data").values("pri").tolist() == [[1], [1]]


def test_results_among_the_images_are_never_taken_for_their_masks(cli):
    labels = np.uint8(np.arange(12) > 5).repeat(8).reshape(12, 8)
    write_png("data/001_image.png", labels * np.uint8(200))
    assert cli("segment", "data", "--segments", 1, "-o", "data").status == 0
    with pytest.raises(segkit.DataError, match="holds no data set"):
        load_dataset("data")
    segkit.write_labels("data/001_mask.png", labels)
    assert [[path.name for path in sample.truth_paths] for sample in load_dataset("data")] == [["001_mask.png"]]
    assert evaluate("data/001_image_labels.png", "data").values("covering").tolist() == [[0.5]]


def test_the_message_states_the_rule(cli):
    write_png("data/images/left.png", np.zeros((4, 4), np.uint8))
    segkit.write_labels("data/masks/right.png", np.ones((4, 4), int))
    for command in (["train", "data", "--model", "space"], ["evaluate", "data/images", "data"]):
        assert "as in 001_image.png and 001_mask.png" in cli(*command).errors[0]


def save_mask(path, columns=5):
    segkit.write_labels(path, np.tile(np.uint8(np.arange(12) >= columns), (10, 1)))


def save_empty(*paths):
    for path in paths:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (12, 10)).save(path)


def taken(*arguments):
    batch = segkit.run_batch("segment", arguments, "out", threshold=9, save=["labels"], overwrite=True)
    return sorted(Path(record["image"]).name for record in batch.images)


def pairs_in(folder):
    return {each.image_path.name: [Path(path).name for path in each.truth_paths] for each in load_dataset(folder)}


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("001_image.png", "001_mask.png"),
        ("img7.tif", "mask7.tif"),
        ("a.jpg", "mask_a.png"),
        ("images/a.png", "masks/a.png"),
        ("images/train/a.png", "labels/train/a.png"),
        ("a/images/a.png", "a/masks/7f3.png"),
        ("JPEGImages/a.jpg", "SegmentationObject/a.png"),
        ("train/a.jpg", "train_masks/a_mask.gif"),
        ("a.png", "masks/a.png"),
        ("gru\u0308n.png", "gr%C3%BCn%20mask.png"),
    ],
)
def test_a_batch_passes_over_masks(cli, image, mask):
    paths = [f"data/{image}", f"data/{mask}"]
    save_empty(*paths)
    assert taken("data") == taken(*paths) == [Path(image).name]  # as a shell expands data/*
    assert taken(paths[1]) == [Path(mask).name]


def test_a_photograph_that_is_named_like_a_mask_is_an_image(cli, photo):
    names = ["face.jpg", "face_mask.jpg", "jar_label.png", "jar_photo.png", "lava.tif", "lava_flows.tif"]
    Path("data").mkdir()
    for name in names:
        Image.fromarray(photo).save(f"data/{name}")
    assert taken("data") == names
    with pytest.raises(segkit.DataError, match="holds no data set"):
        load_dataset("data")
    Path("data/jar_label.png").unlink()
    save_mask("data/face_mask_mask.png")
    with pytest.warns(segkit.SegkitWarning, match="no ground truth"):
        assert pairs_in("data") == {"face_mask.jpg": ["face_mask_mask.png"]}


CELLPOSE_ENDINGS = [
    "_flows.tif",
    "_cp_masks.png",
    "_cp_output.png",
    "_cp_output_cp_masks.png",
    "_outlines.png",
    "_outlines_cp_masks.png",
    "_flows_cp_masks.tif",
    "_dP_cp_masks.tif",
    "_cp_cellprob.tif",
    "_cp_flows.tif",
    "_cp_flows_2.tif",
    "_cpnorm.tif",
]


@pytest.mark.parametrize("image", ["w", "w_img"])
def test_a_folder_that_cellpose_has_worked_in(cli, image):
    save_empty(f"data/{image}.tif", *(f"data/{image}{ending}" for ending in CELLPOSE_ENDINGS))
    save_mask(f"data/{image}_cp_masks.png", columns=8)
    assert pairs_in("data") == {f"{image}.tif": [f"{image}_cp_masks.png"]}  # as saved after correcting them
    save_mask("data/w_masks.tif")
    assert pairs_in("data") == {f"{image}.tif": ["w_masks.tif"]}
    assert taken("data") == [f"{image}.tif"]
    assert evaluate_classes("data", "data").summary()["accuracy"] == 9 / 12

    save_empty("data/new.tif", "data/new_cp_masks.png")
    with pytest.warns(segkit.SegkitWarning, match="no ground truth and are left out, such as new"):
        assert list(pairs_in("data")) == [f"{image}.tif"]


SPELLINGS = ["bl\u00e9 1", "ble\u0301 1", "bl%C3%A9%201", "ble%cc%81%201"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("image", "other"), list(permutations(SPELLINGS, 2)))
def test_names_pair_however_they_are_stored(cli, image, other):
    save_empty(f"data/images/{image}.png", f"drawn/{image}.png")
    save_mask(f"data/masks/{other}.png")
    save_mask(f"data/masks/{other}_2.png", columns=2)  # of an image with no result
    save_mask(f"results/{image}_classes.png")
    save_mask(f"segments/{image}_labels.png")
    assert evaluate_classes("results", "data").summary()["accuracy"] == 1
    assert evaluate("segments", "data").values("pri").tolist() == [[1]]
    Path(f"data/masks/{other}_2.png").unlink()
    assert pairs_in("data") == {f"{image}.png": [f"{other}.png"]}

    shape = {"label": "leaf", "shape_type": "polygon", "points": [[0, 0], [4, 0], [4, 4]]}
    drawn = {"imagePath": f"..\\photos\\{other}.png", "shapes": [shape], "imageHeight": 10, "imageWidth": 12}
    Path("drawn/export.json").write_text(json.dumps(drawn))
    assert pairs_in("drawn") == {f"{image}.png": ["export.json"]}


def test_images_that_differ_only_in_their_spelling_keep_their_own_masks():
    names = ["a b", "a%20b", "5%AB", "5%CD", "100%"]
    assert match_truths(names, [Path(f"{name}_mask.png") for name in names]) == {
        name: (Path(f"{name}_mask.png"),) for name in names
    }


def test_the_labelling_page_finds_a_mask_that_is_spelled_otherwise(cli):
    save_mask("gr\u00fcn_classes.png")
    assert Place(Path("gru\u0308n.jpg")).file("classes").samefile("gr\u00fcn_classes.png")

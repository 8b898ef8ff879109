"""YOLO data sets as Ultralytics reads them, and our outlines as it draws them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from made_labels import SHAPE, assert_read_rightly, boxes, mask, ring, save, save_pictures
from scipy import ndimage

import segkit
from segkit.datasets.loading import load_images
from segkit.evaluation import evaluate_objects, load_dataset

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("error::segkit.SegkitWarning")]
NAMES = "names: [leaf, fruit]\n"


def save_split(images, numbers):
    save_pictures(images, numbers)
    for number in numbers:
        shares = (np.divide(ring(*box), SHAPE[::-1] * 4) for box in boxes(number).values())
        lines = (" ".join(map(str, [index, *each])) for index, each in enumerate(shares))
        save(f"{images.replace('images', 'labels')}/p{number}.txt", "\n".join(lines))


def save_set(root="set"):
    save_split(f"{root}/images/fit", [0, 1])
    save_split(f"{root}/images/check", [2])
    save(f"{root}/data.yaml", NAMES + "train: images/fit\nval: images/check\ntest:\n")


@pytest.mark.parametrize(
    ("train", "val", "text"),
    [
        ("images/train2017", "images/val2017", "train: images/train2017\nval: images/val2017"),
        ("train/images", "valid/images", "train: ../train/images\nval: ../valid/images\ntest: ../test/images"),
        ("images/val", "images/train", "path: ../datasets/old\ntrain: [images/val]\nvalidation: images/train"),
        ("a/images", "b/images", "train: /content/old/a/images\nval: C:\\old\\b\\images"),
        ("inner/images/a", "inner/images/b", "path: inner\ntrain: images/a\nval: images/b"),
        ("images", "images", "train: fit.txt\nval: check.txt"),
    ],
)
def test_splits_are_those_that_the_yaml_file_lists(train, val, text):
    save_split(f"set/{train}", [0, 1])
    save_split(f"set/{val}", [2])
    save("set/fit.txt", "./images/p0.png\r\ndata/images/p1.png\r\n")
    save("set/check.txt", "./images/p2.png\n")
    save("set/data.yaml", NAMES + text)
    assert_read_rightly("set", [0, 1])
    assert_read_rightly("set", [2], split="val")
    assert_read_rightly(f"set/{val}", [0, 1] if train == val else [2])
    assert [sample.name for sample in load_images("set")] == ["p0", "p1"]


def test_a_copy_does_not_lead_to_its_original_and_a_lost_split_is_refused():
    save_set()
    save("set/data.yaml", f"{NAMES}path: {Path('set').absolute()}\ntrain: images/fit\nval: images/check")
    shutil.copytree("set", "copy")
    assert all("copy" in sample.image_path.parts for sample in load_dataset("copy"))
    shutil.rmtree("set/images/fit")
    with pytest.raises(segkit.DataError, match="lists images/fit for train"):
        load_dataset("set")


def test_folders_of_one_split_may_repeat_a_name():
    save_split("day1/images", [0])
    save_split("day2/images", [0])
    save("data.yaml", NAMES + "train: [day1/images, day2/images]\nval: day2/images")
    assert [sample.name for sample in load_dataset(".")] == ["day1_images_p0", "day2_images_p0"]


@pytest.mark.parametrize("empty_text", [None, "", "\n"])
def test_an_image_without_labels_is_background_in_training_and_scoring(empty_text):
    save_set()
    Path("set/labels/fit/p1.txt").unlink()
    if empty_text is not None:
        save("set/labels/fit/p1.txt", empty_text)
    for number in (0, 1):
        segkit.write_labels(f"found/p{number}.png", mask(number))
    with pytest.warns(segkit.SegkitWarning, match="1 images .* count as all background"):
        first, second = load_dataset("set")
        scores = evaluate_objects("found", "set")
    labels, counted, names = second.read_class_mask()
    assert not labels.any() and counted.all() and names == first.class_names
    assert (scores.n_found, scores.n_true) == (4, 2)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("coco.yaml", "names: [person, bicycle]"),
        ("coco8.yaml", "path: coco8\ntrain: images/fit\nval: images/check\nnames: [person, bicycle]"),
        ("labels/classes.txt", "person\nbicycle"),
        ("args.yaml", "data: data.yaml\nsplit: val\npretrained: true"),
        ("broken.yaml", "lr: ["),
    ],
)
def test_the_data_sets_own_file_names_the_classes(name, text):
    save_set()
    save(f"set/{name}", text)
    assert_read_rightly("set", [0, 1])
    Path("set/data.yaml").rename("set/plants.yaml")
    assert_read_rightly("set", [0, 1])


def test_files_that_disagree_are_both_named():
    save_split("images", [0])
    save("a.yaml", NAMES)
    save("b.yaml", "names: [person, bicycle]")
    with pytest.raises(segkit.DataError, match=r"a\.yaml and .*b\.yaml describe one data set differently"):
        load_dataset(".")


@pytest.mark.parametrize(("more", "keypoints"), [("kpt_shape: [2, 2]", "0.4 0.4 0.6 0.6"), ("", "0.4 0.4 2 0.6 0.6 1")])
def test_poses_are_no_polygons(more, keypoints):
    save_pictures("images", [0])
    save("labels/p0.txt", f"0 0.5 0.5 0.4 0.4 {keypoints}")
    save("data.yaml", NAMES + more)
    with pytest.raises(segkit.DataError, match="are poses"):
        load_dataset(".")


@pytest.mark.parametrize("seed", range(4))
def test_outlines_are_exact_in_ultralytics_and_in_segkit(seed):
    cv2 = pytest.importorskip("cv2")
    blobs = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 1.5) > 0.03
    blobs[:3, :3], blobs[0, 0] = False, True  # a single pixel
    objects = segkit.grow(blobs * np.uint8(250), blobs + 1).objects(background=1)
    objects.save_yolo("a.txt")
    for number, line in enumerate(Path("a.txt").read_text().splitlines(), 1):
        points = np.array(line.split()[1:], np.float32).reshape(1, -1, 2) * np.float32(SHAPE[::-1])
        drawn = cv2.fillPoly(np.zeros(SHAPE, np.uint8), points.astype(np.int32), 1)  # as its polygon2mask does
        assert np.array_equal(drawn, objects.labels == number)
    save("a.png", blobs * np.uint8(250))
    assert np.array_equal(load_dataset(".")[0].read_objects().numbers, objects.labels)

"""Measuring, scoring and training read a label image's objects by one rule. The images are simulated."""

import csv
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_nuclei import class_map
from PIL import Image
from scipy import ndimage
from skimage.measure import label

import segkit
from segkit.evaluation import evaluate_objects, load_dataset, object_scores

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
Y, X = np.indices((70, 100))
CENTRES = [(3, 12), (18, 40), (20, 75), (48, 15), (50, 48), (52, 84)]  # the image's edge cuts the first
DISCS = sum(number * (np.hypot(Y - row, X - column) < 9) for number, (row, column) in enumerate(CENTRES, 1))
IS_DISC = DISCS > 0
COLOURS = np.uint8([[255, 255, 255], [0, 0, 0], [200, 0, 0], [0, 90, 0], [0, 0, 200], [9, 99, 99], [99, 9, 99]])


def by_opencvs_watershed():
    markers = np.where(ndimage.binary_erosion(IS_DISC), DISCS + 1, ~ndimage.binary_dilation(IS_DISC)).astype(np.int32)
    return cv2.watershed(np.dstack([IS_DISC.astype(np.uint8) * 255] * 3), markers)


FORMS = {
    "numbered.png": DISCS.astype(np.uint8),
    "mask.png": np.uint8(255) * IS_DISC,
    "black on white.png": np.uint8(255) * ~IS_DISC,
    "one bit on white.png": ~IS_DISC,
    "colours on white.png": COLOURS[DISCS],
    "colours on green.png": np.where(IS_DISC[..., None], COLOURS[DISCS], np.uint8([0, 255, 0])),
    "from zero on minus one.tif": (DISCS - 1).astype(np.int32),
    "from one on minus one.npy": np.where(IS_DISC, DISCS, -1),
    "ilastik.tif": (IS_DISC + 1).astype(np.uint8),
    "ilastik turned round.tif": (2 - IS_DISC).astype(np.uint8),
    "two classes.png": (IS_DISC * (DISCS % 2 + 1)).astype(np.uint8),
    "numbers used again.png": np.uint8([0, 1, 2, 3, 4, 5, 1])[DISCS],
    "smoothed.png": ndimage.gaussian_filter(np.uint8(255) * IS_DISC, 1),
    "smoothed on white.png": ndimage.gaussian_filter(np.uint8(255) * ~IS_DISC, 1),
    "smoothed numbers.png": np.rint(ndimage.uniform_filter(DISCS * 3.0, 2)).astype(np.uint8),
    "mask.jpg": np.uint8(255) * IS_DISC,
    "watershed.tif": by_opencvs_watershed(),
}


def save(path, values):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.save(path, values) if path.endswith(".npy") else Image.fromarray(values).save(path)
    return path


def measured(cli, *arguments):
    run = cli("measure", *arguments, "-o", "table.csv")
    assert run.status == 0, run.err
    with Path("table.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_has_the_same_objects(cli, name):
    path, _ = save("data/masks/a" + Path(name).suffix, FORMS[name]), save("data/images/a.png", COLOURS[DISCS])
    areas = sorted(int(row["area"]) for row in measured(cli, path))
    assert areas == pytest.approx(sorted(np.bincount(DISCS.ravel())[1:]), rel=0.2)
    numbered = save("numbered/a.png", FORMS["numbered.png"])
    assert evaluate_objects(path, numbered).f1(0.8) == evaluate_objects(numbered, "data").f1(0.8) == 1
    to_train_on = replace(load_dataset("data")[0], has_objects=True).read_objects()
    assert object_scores(to_train_on.numbers, DISCS).f1(0.8) == 1
    assert ((to_train_on.classes.labels > 0) == (to_train_on.numbers > 0)).all()
    if not name.endswith(".jpg"):
        labels = segkit.read_labels(path)
        assert sorted(segkit.measure(labels)["area"]) == areas and object_scores(labels, DISCS).f1(0.8) == 1


def test_a_class_map_keeps_its_classes(cli):
    classes = class_map(FORMS["two classes.png"] + 1, {1: "background", 2: "even", 3: "odd"})
    classes.save_noted_labels("a_classes.png", classes.note())
    assert [row["name"] for row in measured(cli, "a_classes.png")] == ["odd", "even"] * 3
    assert segkit.measure(FORMS["two classes.png"])["value"].tolist() == [2, 1] * 3
    assert [row["label"] for row in measured(cli, save("b.png", FORMS["two classes.png"]), "--numbered")] == ["1", "2"]


def test_numbers_that_were_cast_to_eight_bits():
    numbers = np.kron(np.arange(1, 401).reshape(20, 20), np.pad(np.ones((3, 3), int), 1))
    table = segkit.measure(numbers.astype(np.uint8))
    assert table["area"].tolist() == [9] * 399  # 256 became 0
    assert sorted(table["value"]) == sorted(number % 256 for number in range(1, 401) if number != 256)


def test_a_hidden_middle_or_a_stray_pixel_makes_no_second_object():
    labels = DISCS.copy()
    labels[10:30, 38:42], labels[68, 98] = 7, 1
    table = segkit.measure(labels)
    assert table["label"].tolist() == [*range(1, 8)]
    assert table["area"].tolist() == np.bincount(labels.ravel())[1:].tolist()


def test_packed_objects_are_not_taken_for_a_background():
    packed = np.hypot(Y % 20 - 10, X % 20 - 10) < 11.5
    assert segkit.measure(np.uint8(255) * packed)["area"].sum() == packed.sum()


def test_the_background_can_be_named_and_a_white_page_is_empty(cli):
    with pytest.warns(segkit.SegkitWarning, match="255 surrounds"):
        segkit.measure(FORMS["black on white.png"])
    [row] = measured(cli, save("a.png", FORMS["black on white.png"]), "--background", 0)
    assert int(row["area"]) == segkit.measure(~IS_DISC)["area"].item() == (~IS_DISC).sum()
    assert not measured(cli, save("b.png", np.full((9, 9), 255, np.uint8)))


def test_segments_have_no_background(cli):
    cli("segment", save("a.png", FORMS["black on white.png"]), "--threshold", 5)
    assert len(measured(cli, "a_labels.png")) == 7
    assert len(segkit.measure(segkit.segment(FORMS["black on white.png"], threshold=5))["label"]) == 7


def test_a_false_object_counts_against_a_truth_of_objects():
    truth = class_map(IS_DISC & (DISCS < 4)).objects()
    assert object_scores(DISCS, truth).precision() == evaluate_objects([DISCS], [truth]).precision() == 0.5


@settings(max_examples=30)
@given(st.integers(0, 1000), st.sampled_from([0, -1, 255]))
def test_any_numbering_of_any_blobs(seed, background):
    random = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(random.normal(size=Y.shape), 2)
    blobs = label(np.pad(noise > np.quantile(noise, 0.8), 1))
    numbers = np.append(background, random.permutation(254) + 1)[blobs]
    assert object_scores(numbers, blobs).panoptic_quality == 1


def test_an_iou_that_equals_the_threshold_matches():
    """As in StarDist's `matching`."""
    assert object_scores([[1, 1, 1, 0]], [[1, 1, 1, 1]]).f1(0.75) == object_scores([[1, 0]], [[1, 0]]).f1(1) == 1
    assert object_scores([[1, 1, 2, 2]], [[1, 1, 1, 1]]).f1(0.5) == 0


def test_a_warning_names_the_callers_line(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "lossy.jpg")
    for read in (segkit.read_labels, segkit.evaluation.read_ground_truth):  # which reach it at different depths
        with pytest.warns(segkit.SegkitWarning, match="lossy") as caught:
            read(tmp_path / "lossy.jpg")
        assert [each.filename for each in caught] == [__file__]

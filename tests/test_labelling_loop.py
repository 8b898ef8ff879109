"""Strokes to masks to a model, with each step reading the files that the last one wrote."""

import shutil
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from PIL import Image

import segkit
from segkit.evaluation import load_dataset
from segkit.learning import verdict
from segkit.learning.classes.examples import survey_classes
from segkit.learning.held_out import judge_distance

HALVES = np.kron([[1, 2]], np.ones((30, 20), np.uint8)).astype(np.uint8)
PICTURE = np.uint8([[0, 0, 0], [200, 40, 40], [40, 40, 200]])[HALVES]


@pytest.fixture
def grown(cli):
    """A data set whose masks `grow` made, with all the pictures that it can save beside them."""
    Path("data/images").mkdir(parents=True)
    for name in "ab":
        iio.imwrite(f"data/images/{name}.png", PICTURE)
    marks = ["--point", "1=5,5", "--point", "2=5,35", "--name", "1=red"]
    assert cli("grow", "data/images", *marks, "--save", "classes,overlay,confidence", "-o", "data/masks").status == 0
    return load_dataset("data")


def test_only_the_masks_are_ground_truth_and_they_keep_their_names(grown):
    assert [path.name for sample in grown for path in sample.truth_paths] == ["a_classes.png", "b_classes.png"]
    assert survey_classes(grown, None).names == {1: "red", 2: "2"}


def test_classify_keeps_grown_masks_and_transparent_pixels_are_not_scored(cli, grown):
    segkit.learning.train_classifier(grown, metric="luv").save("model.npz")
    run = cli("classify", "data/images", "--model", "model.npz", "-o", "data/masks")
    assert "made by another command" in run.errors[0]
    iio.imwrite("a.png", np.dstack([PICTURE, np.uint8(255) * (np.indices(HALVES.shape)[0] > 9)]))
    assert cli("classify", "a.png", "--model", "model.npz", "-o", "out").status == 0
    assert segkit.evaluation.evaluate_classes("out", "data").mean_iou == 1
    assert segkit.evaluation.read_ground_truth("out/a_classes.png").counted[0].sum() == 20 * 40


def test_a_verdict_does_not_count_transparent_pixels(cli, own_dataset):
    shutil.copytree(own_dataset, "data")
    scores = []
    for hidden_label in (0, 9):
        for sample in load_dataset("data", limit=2):
            image, truth = sample.load()
            is_shown = np.indices(truth.shape)[1] > 40
            iio.imwrite(sample.image_path, np.dstack([image[..., :3], np.uint8(255) * is_shown]))
            segkit.write_labels(sample.truth_paths[0], np.where(is_shown, truth[0], hidden_label))
        scores.append(judge_distance(load_dataset("data", limit=2), lambda _: segkit.load_metric("lab"), 0))
    assert scores[0]["comparisons"] == scores[1]["comparisons"] != []


def test_labels_too_easy_to_judge_by_give_no_verdict():
    perfect = {"measure": verdict.PairedScores([1, 1], [1, 1])}
    with pytest.warns(segkit.SegkitWarning, match="too few or too easy"):
        assert verdict.reach_verdict("distance", "luv", [verdict.Fold([0], [1])], lambda _: perfect)["better"] is None


def with_palette(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(np.uint8(colours).tobytes())
    return image


@pytest.mark.parametrize("cause", ["black on a transparent layer", "use one palette"])
def test_a_colour_with_two_values_is_noticed(cli, cause):
    Path("data/masks").mkdir(parents=True)
    Path("data/images").mkdir()
    for name, order in (("a", [1, 2]), ("b", [2, 1])):
        iio.imwrite(f"data/images/{name}.png", PICTURE)
        if "palette" in cause:
            with_palette(HALVES, np.eye(3)[[0, *order]] * 255).save(f"data/masks/{name}.png")
        else:
            layer = np.uint8([[0, 0, 0, 0], [0, 0, 0, 255], [0, 100 * order[0], 0, 255]])[HALVES]
            layer[:5] = 0
            iio.imwrite(f"data/masks/{name}.png", layer)
    with pytest.warns(segkit.SegkitWarning, match=cause):
        survey_classes(load_dataset("data", ignore=0), None)


@pytest.mark.filterwarnings("always::segkit.SegkitWarning")
def test_strokes_whose_background_is_not_0_are_noticed(cli):
    iio.imwrite("a.png", PICTURE)
    indices = np.full(HALVES.shape, 2, np.uint8)
    indices[5, 5:9], indices[5, 30:34] = 0, 1
    with_palette(indices, [[0, 255, 0], [255, 0, 0], [0, 0, 0]]).save("strokes.png")
    assert "label 2 marks 99% of the stroke image" in cli("grow", "a.png", "--seeds", "strokes.png").err


@pytest.mark.filterwarnings("error::segkit.SegkitWarning")
def test_a_data_sets_bit_depth_can_be_given(cli, grown):
    for name in "ab":
        iio.imwrite(f"data/images/{name}.png", HALVES * np.uint16(273))
    assert load_dataset("data", bit_depth=12)[0].load()[0][0, 0].tolist() == [65535 // 15] * 3
    for command in (["train-classes", "--metric", "luv"], ["benchmark", "--metric", "luv", "--steps", 2]):
        assert cli(command[0], "data", *command[1:], "--bit-depth", 12).status == 0

"""Which mask belongs to which image."""

from pathlib import Path

import numpy as np
import pytest

import segkit
from segkit.evaluation import evaluate, load_dataset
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

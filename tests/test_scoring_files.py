"""Result and ground-truth files that are large, faint, or beside other people's."""

import json
import tracemalloc
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from scipy.io import savemat

import segkit
from segkit.evaluation import evaluate, read_ground_truth

HALVES = np.kron([[1, 2]], np.ones((20, 10), np.uint16))


def test_evaluate_has_the_flag_that_it_suggests(cli):
    segkit.write_labels("a.png", HALVES)
    assert "--max-pixels" in cli("evaluate", "a.png", "a.png", "--max-pixels", 399).errors[0]
    assert cli("evaluate", "a.png", "a.png", "--max-pixels", 400).status == 0


def test_only_the_needed_variables_of_a_mat_file_are_loaded(tmp_path):
    people, segs = np.empty((2, 1), object)
    people[0], segs[0] = {"Segmentation": HALVES}, HALVES
    workspace = {"unrelated": np.zeros(64 * 2**20, np.uint8), "groundTruth": people, "segs": segs}
    savemat(path := tmp_path / "a.mat", workspace)
    evaluate(path, path)  # so that compiling is not counted
    tracemalloc.start()
    try:
        assert evaluate(path, path).values("pri").tolist() == [[1]]
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(read_ground_truth(path)[0], HALVES)


def test_a_faint_contour_map_is_not_stretched(cli):
    segkit.write_labels("truth.png", HALVES)
    contours = np.zeros(HALVES.shape, np.uint16)
    contours[:, 9] = 4000
    iio.imwrite("faint.png", contours)
    assert evaluate("faint.png", "truth.png", contours=True, steps=19).values("f")[0, :2].tolist() == [1, 0]


def test_labels_are_scored_when_hierarchies_lie_beside_them(cli, own_dataset):
    assert cli("segment", own_dataset / "images/cells0.png", "--save", "labels,bsds", "-o", "out").status == 0
    assert len(json.loads(cli("evaluate", "out", own_dataset, "--json").out)["levels"]) == 1


@pytest.mark.parametrize(
    ("command", "own_file"),
    [
        (["benchmark", "DATA", "-o", "."], "summary.csv"),
        (["validate", "pairs.csv", "-o", "."], "validation.json"),
        (["demo", "-o", "."], "coffee.png"),
        (["explore", "photo.png"], "photo.html"),
        (["describe", "luv", "--image", "photo.png"], "photo_luv.png"),
        (["simulate"], "pairs.csv"),
        (["train", "DATA"], "learned.npz"),
        (["train-merge", "DATA"], "merge.npz"),
    ],
)
def test_no_command_replaces_a_users_file_under_a_name_of_its_own_choice(cli, own_dataset, command, own_file):
    Path(own_file).write_text("mine")
    run = cli(*(own_dataset if word == "DATA" else word for word in command))
    assert "was not written by segkit" in run.errors[0]
    assert Path(own_file).read_text() == "mine"

"""The promises of `superpixels`, and the measures that judge them."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import FORMS, assert_well_formed
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage import data, segmentation

import segkit
from segkit.evaluation import GroundTruth
from segkit.measures.superpixels import (
    SUPERPIXEL_MEASURES,
    achievable_accuracy,
    boundary_recall,
    compactness,
    undersegmentation_error,
)

Y, X = np.indices((60, 80))
AWKWARD = {
    "flat": X * 0,
    "chequered": (X + Y) % 2 * 255,
    "dotted": ((X % 6 < 2) & (Y % 6 < 2)) * 255,
    "ramp": X * 3,
    "noise": np.random.default_rng(0).integers(0, 256, (60, 80, 3)),
    "one row": np.arange(256)[None],
}


def assert_promises_kept(result, count, ratio=4):
    assert_well_formed(result)
    areas = np.bincount(result.labels.ravel())[1:]
    assert len(areas) == count
    assert areas.max() <= ratio * areas.mean()


@settings(max_examples=80)
@given(
    st.sampled_from(list(AWKWARD)),
    st.integers(1, 256),
    st.sampled_from([0, 3, 1000]),
    st.sampled_from([2, 4]),
)
def test_count_size_and_connection_on_awkward_images(name, count, roundness, ratio):
    result = segkit.superpixels(AWKWARD[name], n_segments=count, compactness=roundness, max_size_ratio=ratio)
    assert_promises_kept(result, count, ratio)


@pytest.mark.parametrize("count", [10, 100_000])
def test_few_and_very_many(count):
    assert_promises_kept(segkit.superpixels(data.coffee(), n_segments=count), count)


@pytest.mark.parametrize("name", FORMS)
def test_any_distance_under_a_mask(photo, name):
    mask = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=photo.shape[:2]), 6) > 0
    result = segkit.superpixels(photo, FORMS[name], n_segments=70, mask=mask)
    assert_promises_kept(result, 70)
    np.testing.assert_array_equal(result.valid, mask)


def test_the_distance_decides_which_edges_count():
    red, green = (X + Y > 70), (X - Y > 7)
    image = np.dstack([red, green, X * 0]) * 200
    by_red = segkit.superpixels(image, lambda a, b: np.abs(a - b)[:, 0], n_segments=12)
    assert achievable_accuracy(by_red, red) == 1 > achievable_accuracy(by_red, green)


def test_threads_and_masked_colours_change_nothing():
    image, mask = data.coffee(), np.tri(400, 600, 200, dtype=bool)
    one = segkit.superpixels(image, mask=mask, threads=1)
    np.testing.assert_array_equal(segkit.superpixels(image * mask[..., None], mask=mask, threads=3), one)


def test_compactness_makes_pieces_rounder(photo):
    scores = [compactness(segkit.superpixels(photo, n_segments=50, compactness=each)) for each in (0, 1, 10, 100)]
    assert (np.diff(scores) > 0).all()


@pytest.mark.parametrize(
    ("mask", "wanted", "count", "cause"),
    [
        (X * 0, 5, 0, "only 0 pixels"),
        ((X < 3) & (Y < 3), 10, 9, "only 9 pixels"),
        (X % 4 > 0, 10, 20, "20 separate parts"),
        ((X < 60) | (X % 2 > 0), 11, 11, "times the mean"),
    ],
)
def test_what_cannot_be_done_is_said(mask, wanted, count, cause):
    with pytest.warns(segkit.SegkitWarning, match=cause):
        result = segkit.superpixels(AWKWARD["noise"], n_segments=wanted, mask=mask)
    assert_well_formed(result)
    assert result.n_segments == count


@pytest.mark.parametrize(
    "option", [{"n_segments": 0}, {"n_segments": 2.5}, {"compactness": -1}, {"max_size_ratio": 1}, {"start_label": 2}]
)
def test_bad_options_are_named(photo, option):
    with pytest.raises(segkit.SegkitError, match=next(iter(option))):
        segkit.superpixels(photo, **option)


def test_labels_from_zero_are_the_same_segments(photo):
    one, zero = (segkit.superpixels(photo, n_segments=30, mask=np.tri(100, 150), start_label=n) for n in (1, 0))
    np.testing.assert_array_equal(zero.labels, one.labels - 1)
    np.testing.assert_array_equal(zero.overlay(), one.overlay())
    np.testing.assert_array_equal(zero.preview(50).mean_colours(), one.preview(50).mean_colours())
    np.testing.assert_equal(zero.regions(), {**one.regions(), "label": np.arange(30)})
    assert zero.polygons() == {label - 1: geometry for label, geometry in one.polygons().items()}


def test_lime_finds_the_piece_that_a_model_looks_at(photo):
    from lime.lime_image import LimeImageExplainer

    last_piece = segkit.superpixels(photo, n_segments=12).labels == 12

    def model(images):
        seen = images[:, last_piece].mean(axis=(1, 2)) / 255
        return np.column_stack([seen, 1 - seen])

    def explained(start_label):
        def pieces(image):
            return segkit.superpixels(image, n_segments=12, start_label=start_label).labels

        explanation = LimeImageExplainer(random_state=0).explain_instance(
            photo, model, hide_color=0, num_samples=60, segmentation_fn=pieces
        )
        return explanation.get_image_and_mask(0, num_features=1)[1] > 0

    np.testing.assert_array_equal(explained(0), last_piece)
    assert not explained(1)[last_piece].any()  # LIME never hides the highest label


def test_ahead_of_slic_on_real_photographs(reference_data):
    our_error = slic_error = 0
    for sample in segkit.evaluation.load_dataset(reference_data / "BSDS500", split="val")[:4]:
        image, truth = sample.load()
        theirs = segmentation.slic(image, n_segments=250)
        slic_error += 1 - achievable_accuracy(theirs, truth)
        our_error += 1 - achievable_accuracy(segkit.superpixels(image, n_segments=theirs.max()), truth)
    assert our_error < 0.8 * slic_error


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([None, 0]))
def test_measures_match_their_definitions(seed, ignore):
    random = np.random.default_rng(seed)
    labels, people = random.integers(-2, 4, (7, 9)), list(random.integers(0, 4, (2, 7, 9)))
    accuracy, leakage, roundness = [], [], []
    for person in people:
        counted = person != ignore
        right = leaked = round_pixels = 0
        for label in np.unique(labels[counted]):
            piece = labels == label
            shared = np.bincount(person[piece & counted])
            right += shared.max()
            leaked += np.minimum(shared, shared.sum() - shared).sum()
            perimeter = sum(np.diff(np.pad(piece, 1), axis=axis).sum() for axis in (0, 1))
            round_pixels += shared.sum() * 4 * np.pi * piece.sum() / perimeter**2
        accuracy.append(right / counted.sum())
        leakage.append(leaked / counted.sum())
        roundness.append(round_pixels / counted.sum())
    assert achievable_accuracy(labels, people, ignore=ignore) == pytest.approx(np.mean(accuracy))
    assert undersegmentation_error(labels, people, ignore=ignore) == pytest.approx(np.mean(leakage))
    assert compactness(labels, people, ignore=ignore) == pytest.approx(np.mean(roundness))


def test_boundary_recall_by_hand():
    truth = np.digitize(X, [20, 40, 60])
    assert boundary_recall(np.digitize(X, [22, 43]), truth) == pytest.approx(1 / 3)
    assert boundary_recall(np.digitize(X, [22, 43]), truth, tolerance=3) == pytest.approx(2 / 3)
    assert boundary_recall(X >= 22, GroundTruth(truth, ignore=3)) == 0.5
    assert boundary_recall(X >= 22, np.where(X == 22, 9, X >= 20), ignore=9) == 0
    assert boundary_recall(X >= 22, X * 0) == 1


def test_the_command_line_makes_and_scores_them(cli, own_dataset):
    command = ["superpixels", own_dataset / "images", "--segments", 40, "-o", "out", "--json", "--skip-existing"]
    command += ["--save", "labels,overlay,geojson"]
    assert [image["n_segments"] for image in json.loads(cli(*command).out)["images"]] == [40] * 6
    assert json.loads(cli(*command).out)["skipped"] == 6
    assert json.loads(cli(*command, "--compactness", 5).out)["done"] == 6
    labels = segkit.read_labels("out/cells0_labels.png")
    image = segkit.read_image(own_dataset / "images/cells0.png")
    np.testing.assert_array_equal(labels, segkit.superpixels(image, n_segments=40, compactness=5))

    run = cli("evaluate", "out", own_dataset, "--ignore", 0, "-o", "rows.csv")
    assert all(name in run.out for name in SUPERPIXEL_MEASURES)
    row = next(csv.DictReader(Path("rows.csv").read_text().splitlines()))
    assert list(row)[-6:] == ["f", *SUPERPIXEL_MEASURES, "format_version"]
    truth = segkit.read_labels(own_dataset / "masks/cells0.png")
    for measure in (achievable_accuracy, boundary_recall, undersegmentation_error, compactness):
        assert float(row[measure.__name__]) == measure(labels, truth, ignore=0)


def test_negative_labels_go_to_a_tiff_and_back(cli, photo):
    Image.fromarray(photo).save("a.png")
    segkit.write_labels("mask.png", np.tri(100, 150, dtype=np.uint8))
    command = ["superpixels", "a.png", "--segments", 9, "--mask", "mask.png", "--skip-existing", "--start-label"]
    assert "no negative labels" in cli(*command, 0).out
    assert np.unique(segkit.read_labels("a_labels.tif")).tolist() == list(range(-1, 9))
    assert "already done" in cli(*command, 0).out
    assert cli(*command, 1).status == 0
    assert [path.name for path in Path().glob("a_labels.*")] == ["a_labels.png"]
    assert "--save must be one of" in cli(*command, 1, "--save", "ucm2").errors[0]

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import random_space
from scipy import stats

import segkit
from segkit import learning
from segkit.evaluation import GroundTruth, achievable_iou, load_dataset, pri
from segkit.learning import verdict
from segkit.learning.spaces.fitting import gradients
from segkit.learning.spaces.from_labels import fit_space_to_labels
from segkit.learning.spaces.pixel_pairs import draw_pixel_pairs
from segkit.metrics.space_map import coordinates_of, features_of


@pytest.fixture(scope="module")
def cells(own_dataset):
    return load_dataset(own_dataset)


def lead_over_luv(space, samples):
    """In PRI, on images whose shading is stronger than the differences between their cells."""
    loaded = [sample.load() for sample in samples]
    own, luv = (
        np.mean([pri(segkit.segment(image, metric, threshold=2 * metric.scale), truth) for image, truth in loaded])
        for metric in (space, segkit.load_metric("luv"))
    )
    return own - luv


def relabelled(dataset, change):
    """A copy in the current folder, with `change(labels)` as its masks."""
    shutil.copytree(dataset, "changed")
    for path in Path("changed/masks").iterdir():
        segkit.write_labels(path, change(segkit.read_labels(path)))
    return "changed"


def as_strokes(labels):
    strokes = np.zeros_like(labels)
    strokes[5::20], strokes[:, 7::30] = labels[5::20] + 1, labels[:, 7::30] + 1
    is_inside = np.all([np.roll(labels, (y, x), (0, 1)) == labels for y in (-3, 3) for x in (-3, 3)], axis=0)
    return strokes * is_inside


def test_gradients_match_finite_differences():
    weights, random = random_space(4).weights, np.random.default_rng(0)
    colours, slopes = random.uniform(0, 255, (12, 4)), random.normal(size=6)

    def loss(weights):
        here, there = np.split(coordinates_of(weights, colours), 2)
        return slopes @ np.linalg.norm(here - there, axis=1)

    found = gradients(weights, features_of(colours), lambda distances: slopes)
    for name, gradient in found._asdict().items():
        step = 1e-6 * random.normal(size=gradient.shape)
        above, below = (loss(weights._replace(**{name: getattr(weights, name) + sign * step})) for sign in (1, -1))
        assert (above - below) / 2 == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_masks_teach_it_to_see_through_shading_and_the_seed_decides(cells):
    space, again = (learning.train_space(cells[:3], seed=4, verdict=False) for _ in range(2))
    assert space.fingerprint() == again.fingerprint()
    assert (space.kind, space.scale) == ("space", segkit.load_metric("luv").scale)
    assert space([100, 100, 100], [130, 130, 130]) < 0.3 * space([100, 100, 100], [115, 100, 85])
    assert lead_over_luv(space, cells[3:]) > 0.03


def test_strokes_teach_it_too(cli, own_dataset, cells):
    strokes = load_dataset(relabelled(own_dataset, as_strokes))
    assert (
        lead_over_luv(learning.train_space(strokes[:4], ignore=0, scale=2, search=1, verdict=False), cells[4:]) > 0.03
    )
    with pytest.warns(segkit.SegkitWarning, match="look like strokes.*--ignore 0"):
        learning.checking.training_samples(strokes)


def test_ignored_and_transparent_pixels_are_in_no_pair():
    labels = np.kron([[1, 2, 9, 1]], np.ones((40, 10), int))
    image, valid = np.uint8(labels * 10)[..., None].repeat(3, axis=2), np.ones(labels.shape, bool)
    image[:, 30:], valid[:, 30:] = 255, False
    pairs = draw_pixel_pairs(image, valid, GroundTruth(labels, ignore=9), 500, np.random.default_rng(0))
    assert {tuple(pair) for pair in pairs.same[..., 0]} == {(10, 10), (20, 20)}
    assert {tuple(pair) for pair in pairs.different[..., 0]} == {(10, 20), (20, 10)}
    assert pairs.nearby.max() == 90


def test_mistakes_are_specks_and_leaks():
    from segkit.learning.labelled_images import LabelledImage
    from segkit.learning.spaces.mistakes import find_mistakes

    # The two greys are too close to part, though their labels differ. The red is apart, and so is a white dot.
    labels = np.kron([[0, 1, 2]], np.ones((30, 20), int))
    image = np.uint8([[100, 100, 100], [104, 104, 104], [220, 20, 20]])[labels]
    image[15, 50] = 255
    labelled = LabelledImage(image, labels >= 0, GroundTruth(labels))
    found = find_mistakes(labelled, segkit.load_metric("luv"), np.random.default_rng(0))
    assert found.specks.tolist() == [[[255, 255, 255], [220, 20, 20]]]
    assert {tuple(pair) for pair in found.leaks[..., 0]} == {(100, 104), (104, 100)}
    assert 0 < found.stakes.sum() < 1 / 9


def test_the_fit_takes_any_number_of_bands():
    # Only the fifth band tells the halves apart, and the others are louder.
    random, labels = np.random.default_rng(0), np.kron([[0, 1]], np.ones((40, 20), int))
    image = np.uint8(np.dstack([random.integers(60, 200, (40, 40, 4)), 100 + 20 * labels]))
    pairs = draw_pixel_pairs(image, labels >= 0, GroundTruth(labels), 2000, random)
    space = fit_space_to_labels([pairs], 1.0, seed=0)
    assert space.bands == 5
    assert space(image[:, 0], image[:, 1]).max() < space(image[:, 0], image[:, -1]).min()


def test_the_command_prints_and_keeps_its_verdict(cli, own_dataset, brief_training):
    run = cli("train", own_dataset, "--model", "space", "--limit", 2, "-o", "cells.npz")
    kept = json.loads(cli("describe", "cells.npz", "--json").out)["verdict"]
    assert (kept["against"], kept["images"], kept["folds"], len(kept["comparisons"])) == ("luv", 2, 2, 3)
    assert kept["summary"] in run.out
    assert all(f"{each['difference']:+.3f}" in run.out for each in kept["comparisons"])


def test_the_verdict_is_on_images_that_were_not_trained_on(cells):
    from segkit.learning.held_out import judge_distance

    trained_on = []
    found = judge_distance(cells, lambda places: trained_on.append(places) or segkit.load_metric("luv"), seed=0)
    assert sorted(place for places in trained_on for place in set(range(6)) - set(places)) == list(range(6))
    # Both sides get identical settings, so the default ties with itself.
    assert [each["difference"] for each in found["comparisons"]] == [0, 0, 0]
    assert found["better"] is False
    assert "no better than the default" in found["summary"]
    ious = [achievable_iou(segkit.segment(image, n_segments=50), truth) for image, truth in (s.load() for s in cells)]
    assert found["comparisons"][1]["default"] == pytest.approx(np.mean(ious), abs=1e-4)


@pytest.mark.parametrize("count", [1, 2, 5, 24, 25, 1000])
def test_folds(count):
    folds = verdict.held_out_folds(count, seed=0)
    assert all(sorted(fold.train + fold.held_out) == list(range(count)) and fold.train for fold in folds)
    held_out = [place for fold in folds for place in fold.held_out]
    assert len(held_out) == len(set(held_out)) == {1: 0, 25: 5, 1000: 40}.get(count, count)


@pytest.mark.parametrize(
    ("leads", "better", "words"),
    [
        ([0.1, 0.1], True, "is better than the default (luv)."),
        ([0.1, 0.01], True, "in first, but no better in second"),
        ([0.1, -0.1], False, "in first, but worse in second"),
        ([0.01, -0.1], False, "no better than the default (luv) on these images, and worse in second"),
    ],
)
def test_the_verdict_says_what_the_intervals_say(leads, better, words):
    default, noise = np.linspace(0.4, 0.8, 5), np.array([0.02, -0.02, 0.01, -0.01, 0])
    scores = {
        name: verdict.PairedScores(list(default + lead + noise), list(default))
        for name, lead in zip(("first", "second"), leads, strict=True)
    }
    found = verdict.reach_verdict("distance", "luv", [verdict.Fold([0], [1])], lambda fold: scores)
    assert (found["better"], words in found["summary"]) == (better, True)
    first = found["comparisons"][0]
    assert (first["low"], first["high"]) == pytest.approx(
        stats.ttest_rel(*scores["first"]).confidence_interval(), abs=1e-4
    )


def test_a_single_image_is_told_that_it_gets_no_verdict(cli, own_dataset, brief_training):
    run = cli("train", own_dataset, "--model", "space", "--limit", 1)
    assert "a single image leaves none to hold out" in run.out
    assert segkit.load_metric("learned.npz").info["verdict"]["better"] is None


@pytest.mark.parametrize("command", [["train", "--model", "space"], ["train", "--model", "global"], ["train-merge"]])
def test_a_single_class_is_refused(cli, own_dataset, command):
    run = cli(command[0], relabelled(own_dataset, lambda labels: labels.clip(0, 1)), "--ignore", 0, *command[1:])
    assert "no mask has more than a single class, leaving 0 aside" in run.errors[0]
    assert not list(Path().glob("*.npz"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "space", "--lambda", 1], "--lambda belongs to --model global or local or c2lm"),
        (["--model", "local", "--scale", 1], "--scale belongs to --model space"),
        (["--model", "c2lm", "--light", "fixed"], "--light belongs to --model space"),
        (["--model", "space", "--scale", 0], "scale must be"),
    ],
)
def test_options_that_do_not_fit(cli, own_dataset, arguments, cause):
    assert cause in cli("train", own_dataset, *arguments).errors[0]


def test_a_planted_space_is_recovered_from_pairs(cli):
    random, truth = np.random.default_rng(0), segkit.load_metric("luv")
    a = random.uniform(40, 215, (3000, 3))
    b = a + random.normal(0, 5, a.shape)
    pairs = learning.Pairs(a, b, truth(a, b))
    pairs[:1500].save("pairs.csv")
    assert cli("train", "pairs.csv", "--model", "space").status == 0
    found = learning.errors("learned.npz", pairs[1500:])
    assert found["stress"] < 0.6 * learning.errors("lab", pairs[1500:])["stress"]
    assert found["mean_error"] < 0.15 * pairs.delta_e.mean()
    assert "--ignore needs a folder" in cli("train", "pairs.csv", "--model", "space", "--ignore", 0).errors[0]


@pytest.mark.slow
def test_five_plant_photographs_beat_luv(reference_data):
    space = learning.train_space(reference_data / "cwfid", verdict=False)
    unseen = [sample.load() for sample in load_dataset(reference_data / "cwfid", split="val", limit=4)]
    own, luv = (
        np.mean([achievable_iou(segkit.segment(image, metric, n_segments=50), truth) for image, truth in unseen])
        for metric in (space, "luv")
    )
    assert own > 0.96 > 0.945 > luv

"""Ignored labels count in no score."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import jaccard_score, rand_score

import segkit
from segkit import evaluation
from segkit.evaluation import GroundTruth, region_scores

VOID = 11
PERFECT = {"pri": 1, "vi": 0, "gce": 0, "covering": 1, "bde": 0}


def blocks(seed, labels=4):
    return np.kron(np.random.default_rng(seed).integers(labels, size=(6, 8)), np.ones((5, 5), int))


def with_void(labels, seed):
    return np.where(np.roll(blocks(seed), 2, (0, 1)) == 0, VOID, labels)


@pytest.mark.parametrize("seed", range(5))
def test_a_result_that_is_perfect_outside_the_void_is_perfect(seed):
    truth = with_void(blocks(seed), seed + 100)
    result = np.where(truth == VOID, np.random.default_rng(seed).integers(9, size=truth.shape), truth)
    assert region_scores(result, truth, ignore=VOID) == PERFECT | {"n_segments": 9}
    assert evaluation.boundary_score(result, truth, ignore=VOID).f == 1
    assert evaluation.achievable_iou(result, truth, ignore=VOID) == 1
    assert evaluation.covering(result, truth) < 0.9


@pytest.mark.parametrize("seed", range(5))
def test_each_person_is_scored_on_their_own_pixels(seed):
    result, people = blocks(seed, 9), [with_void(blocks(seed + 10 * i), seed + i) for i in (1, 2)]
    found = region_scores(result, [*people, np.full(result.shape, VOID)], ignore=[VOID, 99])
    alone = [region_scores(result[person != VOID][None], person[person != VOID][None]) for person in people]
    for measure in ("pri", "vi", "gce", "covering"):
        assert found[measure] == pytest.approx(np.mean([scores[measure] for scores in alone]))
    assert found["pri"] == pytest.approx(np.mean([rand_score(p[p != VOID], result[p != VOID]) for p in people]))
    assert found["bde"] == pytest.approx(np.mean([evaluation.bde(result, person, ignore=VOID) for person in people]))


@pytest.mark.parametrize("seed", range(5))
def test_achievable_iou_is_that_of_the_majority_vote(seed):
    random = np.random.default_rng(seed)
    result, truth = blocks(seed, 12), np.roll(blocks(seed, 12) % 3, 1, 0) * (random.random((30, 40)) < 0.9)
    majority = np.array([np.bincount(truth[result == label], minlength=1).argmax() for label in range(12)])
    expected = jaccard_score(truth.ravel(), majority[result].ravel(), average="macro")
    assert evaluation.achievable_iou(result, truth) == pytest.approx(expected)


@pytest.mark.parametrize("void", [-1, 255, 2**24 - 1])
def test_the_label_is_the_one_in_the_mask_before_any_renumbering(void):
    assert evaluation.pri([[1, 1, 1, 2]], [[700, 700, void, 3]], ignore=void) == 1


@pytest.mark.parametrize(
    ("truth", "ignore", "cause"),
    [
        ([[3, 3]], 3, "every pixel"),
        ([[1, 2]], 1.5, "whole number"),
        (GroundTruth([[1, 2]]), 1, "where the GroundTruth"),
    ],
)
def test_unusable_ignores(truth, ignore, cause):
    with pytest.raises(segkit.DataError, match=cause):
        evaluation.pri([[1, 2]], truth, ignore=ignore)


def test_covering_is_pooled_over_counted_pixels(cli):
    for name, truth, result in (("a", [1, 1, 1, 1], [1, 1, 2, 2]), ("b", [1, VOID, VOID, VOID], [1, 1, 1, 1])):
        segkit.write_labels(f"truth/{name}.png", np.array([truth]))
        segkit.write_labels(f"results/{name}.png", np.array([result]))
    summary = json.loads(cli("evaluate", "results", "truth", "--ignore", VOID, "--json").out)["summary"]
    assert summary["covering"]["ods"] == pytest.approx((4 * 0.5 + 1 * 1) / 5)


@pytest.fixture
def voided(cli, own_dataset):
    """The cells, with the left third of each mask void."""
    shutil.copytree(own_dataset, "voided")
    for path in Path("voided/masks").iterdir():
        segkit.write_labels(path, np.where(np.arange(96) < 32, VOID, segkit.read_labels(path)))
    return evaluation.load_dataset("voided", limit=2)


def test_a_benchmark_never_reuses_work_done_without_it(cli, voided):
    command = ("benchmark", "voided", "--metric", "luv", "--merge-model", "plain", "--steps", 3, "--limit", 2, "--json")
    whole, partial = (json.loads(cli(*command, *more).out) for more in ((), ("--ignore", VOID)))
    assert (whole["settings"]["ignore"], partial["settings"]["ignore"]) == (None, "11")
    expected = [
        evaluation.pri(segkit.segment(image, level=0.5, merge_model="plain").labels[:, 32:], truth[0][:, 32:])
        for image, truth in (sample.load() for sample in voided)
    ]
    assert partial["methods"]["luv, plain"]["curve"][1]["pri"] == pytest.approx(np.mean(expected))


def test_a_merge_model_learns_nothing_from_the_void(voided):
    from segkit.learning.labelled_images import load_labelled
    from segkit.learning.merging.examples import make_example
    from segkit.methods.hierarchy.merging.learned_v2.cracks import X

    [sample] = evaluation.load_dataset("voided", limit=1, ignore=VOID)
    image = load_labelled(sample)
    example = make_example(image, segkit.load_metric("luv"))
    is_open = np.isnan(example.fragment_targets).any(axis=1)
    across = example.rag.borders.fragments[:, X] + (image.valid.shape[1] - 1) / 2
    assert is_open[across < 16].mean() > 0.8
    assert not is_open[across > 33].any()
    assert example.shares[0].sum() == 72 * 64


def test_train_merge_ends_with_a_verdict(cli, voided):
    run = cli("train-merge", "voided", "--ignore", VOID, "--limit", 2, "--views", 1, "--members", 1)
    info = segkit.load_merge_model("merge.npz").info
    assert (info["ignore"], info["verdict"]["against"], info["verdict"]["folds"]) == ([VOID], "learned", 2)
    assert info["verdict"]["summary"] in run.out
    assert info["covering"] > 0.7

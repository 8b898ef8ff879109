"""Pinned models never change, and neither does anything that they read.

`pinned/learned-v1.npz` was written by the release that shipped the model. Never regenerate it. It holds a crop of
NASA's astronaut photograph with its regions, and the features and levels that the release found for them.
`pinned/learned-v2.npz` holds the same of the second model, for that crop, and `pinned/features-v1.npz` the strengths
by the models for features.
"""

import copy
from pathlib import Path

import numba
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage import data

import segkit
from segkit.legacy.learned_v1.pair_features import PAIR_FEATURES, describe_pair, make_profile
from segkit.legacy.learned_v1.rag import describe_rag
from segkit.methods.counting.model import shipped_counter
from segkit.methods.hierarchy.merging.learned_v2.context import context_features, judge_in_context
from segkit.methods.hierarchy.merging.learned_v2.merging import first_rows, merge_all, new_record
from segkit.methods.hierarchy.merging.learned_v2.rag import describe_rag as describe_v2_rag
from segkit.methods.hierarchy.merging.learned_v2.statistics import set_rims
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.regions.working import working_colours

PINNED = dict(np.load(Path(__file__).parent / "pinned/learned-v1.npz"))
PINNED_V2 = dict(np.load(Path(__file__).parent / "pinned/learned-v2.npz"))
PINNED_FEATURES = dict(np.load(Path(__file__).parent / "pinned/features-v1.npz"))
FEATURE_MODELS = {"dinov2-v1": (0.3, "d98a71de8929115f4138"), "any-features-v1": (0.32, "5a6bd1acb660e9a396c7")}
TOLERANCE = 1e-4  # kinds of CPU round differently
MODEL = segkit.load_merge_model("learned-v1")
FINGERPRINTS = {
    "local-v1": "374d058823db4009b5b1",
    "c2lm-v1": "3353ffc067ac77915fd9",
    "bsds-v1": "2afd2b8911e66e247a7e",
    "local-v2": "853ed01e60f57b6d0a3b",
    "c2lm-v2": "9143286c842bb2d04037",
    "bsds-v2": "9af51adb4aa3512c870b",
    "perceptual-v1": "2f2774382a8aaa312dd7",
}


@pytest.fixture(scope="module")
def regions():
    labels = PINNED["labels"].astype(np.int32)
    pixels, metric = PINNED["pixels"], segkit.metrics.Luv()
    colours = working_colours(pixels, metric.form.space)  # unfiltered, since the filter is free to get better
    return FirstRegions(pixels, labels > 0, metric, colours, labels, int(labels.max()))


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_distances(name):
    assert segkit.load_metric(name).fingerprint() == FINGERPRINTS[name]


@pytest.mark.parametrize(
    ("name", "fingerprint"), [("nuclei-v1", "823f8d357605e88ed2f1"), ("particles-v1", "78f219de1c5484ab7828")]
)
def test_counting_models(name, fingerprint):
    assert shipped_counter(name).fingerprint() == fingerprint


def test_weights():
    assert (MODEL.kind, MODEL.fingerprint(), MODEL.level) == ("learned-v1", "1ceb4f755f57693f5b5d", 0.34)


def fragment_features(regions):
    return describe_rag(regions).features


@numba.njit
def describe_pairs(rows, pairs, edges, distances, zoom, profiles, out):
    for region in range(len(rows)):
        make_profile(rows[region], zoom, profiles[region])
    for edge in range(len(pairs)):
        describe_pair(rows, profiles, pairs[edge, 0], pairs[edge, 1], edges[edge], distances[edge], zoom, out[edge])


def pair_features(regions):
    """Of first regions. The levels depend on those of merged ones."""
    rag = describe_rag(regions)
    rows, pairs, edges = rag.regions.copy(), rag.borders.pairs, rag.judge_edges(MODEL.boundary)
    set_rims(rows, pairs, edges)
    first, second = rows[pairs.T, :3] / rows[pairs.T, 3:4]
    distances = np.float32(np.linalg.norm(first - second, axis=1) / rag.metric.scale)
    out = np.empty((len(pairs), PAIR_FEATURES), np.float32)
    describe_pairs(rows, pairs, edges, distances, np.float32(rag.zoom), np.empty_like(rows), out)
    return out


@pytest.mark.parametrize(("describe", "step"), [(fragment_features, 12), (pair_features, 9)])
def test_each_feature_is_in_its_place_and_in_no_other(regions, describe, step):
    found, pinned = describe(regions), PINNED[describe.__name__.replace("fragment", "piece")]  # as it was recorded
    pinned = pinned[: len(found[::step])]
    errors = cdist(found[::step].T, pinned.T, "cityblock") / len(pinned)
    assert errors.diagonal().max() < TOLERANCE
    # A swap goes unnoticed only between columns that agree throughout: copies, and hidden units that never fire.
    for a, b in np.argwhere(errors < TOLERANCE):
        np.testing.assert_allclose(found[:, a], found[:, b], atol=20 * TOLERANCE)


def test_levels(regions):
    np.testing.assert_allclose(MODEL.edge_strengths(regions).levels, PINNED["levels"], atol=TOLERANCE)


def second_model_stages(regions):
    """Each stage's features, for the same regions."""
    model, rag = segkit.load_merge_model("learned-v2"), describe_v2_rag(regions)
    edges = rag.judge_edges(model.boundary)
    context, record = context_features(rag.regions, rag.pairs, edges), new_record(100_000, np.zeros(1))
    merge_all(rag, first_rows(rag, judge_in_context(edges, context, model.context)), None, record)
    return {
        "piece_features": rag.features[::12],
        "context_features": context[::9],
        "pair_features": record.features[: len(edges) : 9],
        "levels": model.edge_strengths(regions).levels[:, None],
    }


def test_the_second_models_weights():
    model = segkit.load_merge_model("learned-v2")
    assert (model.kind, model.fingerprint(), model.level, model.detail) == (
        "learned-v2",
        "15ff93de7751661e780e",
        0.4,
        1,
    )


def test_the_second_models_features_and_levels(regions):
    for name, found in second_model_stages(regions).items():
        assert np.abs(found - PINNED_V2[name]).mean(axis=0).max() < 20 * TOLERANCE, name


def test_the_second_models_first_regions():
    tree = segkit.build_hierarchy(PINNED["pixels"], merge_model="learned-v2")
    assert segkit.evaluation.covering(tree.labels, PINNED_V2["first_regions"]) > 0.98


def test_levels_of_a_whole_photograph():
    levels = segkit.build_hierarchy(data.chelsea(), "rgb", merge_model=MODEL).levels
    assert np.percentile(levels, [50, 75, 90, 97]) == pytest.approx([0.012, 0.039, 0.111, 0.269], rel=0.1)


def waves(image):
    """768 features for each patch, which no library's version can change."""
    colours = image[7::14, 7::14] / 255
    return np.sin(colours @ np.random.RandomState(0).normal(0, 3, (3, 768))) * 2**0.5


def strengths_by_waves(name, regions):
    model = copy.copy(segkit.load_merge_model(name))
    model.source = segkit.load_features(waves)
    return model.edge_strengths(regions).strengths


@pytest.mark.parametrize("name", FEATURE_MODELS)
def test_the_models_for_features(regions, name):
    model = segkit.load_merge_model(name)
    assert (model.kind, model.level, model.fingerprint()) == ("features-v1", *FEATURE_MODELS[name])
    assert np.abs(strengths_by_waves(name, regions) - PINNED_FEATURES[name]).mean() < 20 * TOLERANCE

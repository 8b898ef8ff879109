"""Pinned models never change, and neither does anything that they read.

`pinned/learned-v1.npz` was written by the release that shipped the model. Never regenerate it. It holds a crop of
NASA's astronaut photograph with its regions, and the features and levels that the release found for them.
"""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage import data

import segkit
from segkit.segmentation.first_regions import FirstRegions
from segkit.segmentation.merging.learned_v1.merging import merge_by_network, new_trace
from segkit.segmentation.merging.learned_v1.scene import describe_scene
from segkit.segmentation.working import working_colours

PINNED = dict(np.load(Path(__file__).parent / "pinned/learned-v1.npz"))
TOLERANCE = 1e-4  # kinds of CPU round differently
MODEL = segkit.load_merge_model("learned-v1")
FINGERPRINTS = {
    "local-v1": "374d058823db4009b5b1",
    "c2lm-v1": "3353ffc067ac77915fd9",
    "bsds-v1": "2afd2b8911e66e247a7e",
    "local-v2": "853ed01e60f57b6d0a3b",
    "c2lm-v2": "9143286c842bb2d04037",
    "bsds-v2": "7e569ef924ab3bb6ef1d",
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


def test_weights():
    assert (MODEL.kind, MODEL.fingerprint(), MODEL.level) == ("learned-v1", "1ceb4f755f57693f5b5d", 0.34)


def piece_features(regions):
    return describe_scene(regions).features


def pair_features(regions):
    """Of first regions and of merged ones."""
    scene, trace = describe_scene(regions), new_trace(100_000)
    merge_by_network(scene, scene.judge_edges(MODEL.boundary), None, trace)
    return trace.features[trace.kept]


@pytest.mark.parametrize(("describe", "step"), [(piece_features, 12), (pair_features, 9)])
def test_each_feature_is_in_its_place_and_in_no_other(regions, describe, step):
    found, pinned = describe(regions), PINNED[describe.__name__]
    errors = cdist(found[::step].T, pinned.T, "cityblock") / len(pinned)
    assert errors.diagonal().max() < TOLERANCE
    # A swap goes unnoticed only between columns that agree throughout: copies, and hidden units that never fire.
    for a, b in np.argwhere(errors < TOLERANCE):
        np.testing.assert_allclose(found[:, a], found[:, b], atol=20 * TOLERANCE)


def test_levels(regions):
    np.testing.assert_allclose(MODEL.edge_strengths(regions).levels, PINNED["levels"], atol=TOLERANCE)


def test_levels_of_a_whole_photograph():
    levels = segkit.build_hierarchy(data.chelsea(), "rgb", merge_model=MODEL).levels
    assert np.percentile(levels, [50, 75, 90, 97]) == pytest.approx([0.012, 0.039, 0.111, 0.269], rel=0.1)

"""Each stage of the hierarchy, alone."""

import pickle

import numpy as np
import pytest
from helpers import assert_well_formed, same_partition, shared_sides
from scipy import ndimage
from skimage.measure import label
from skimage.segmentation import slic

import segkit
from segkit.legacy.learned_v1.rag import describe_rag
from segkit.methods.hierarchy.building import tree_of_regions
from segkit.methods.hierarchy.merging.mean_strength import merge_by_mean_strength
from segkit.methods.hierarchy.merging.model import EdgeStrengths
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.first_regions import fine_regions
from segkit.regions.adjacency import find_adjacency
from segkit.regions.components import split_into_components


def random_regions(seed, shape=(9, 11)):
    """Connected regions, with holes of label 0."""
    return label(np.random.default_rng(seed).integers(0, 5, shape), connectivity=1).astype(np.int32)


@pytest.fixture(scope="module")
def regions(photo):
    return fine_regions(photo.copy(), np.ones(photo.shape[:2], bool), segkit.metrics.Luv(), FilterSettings(4.0))


@pytest.mark.parametrize("seed", range(20))
def test_adjacency(seed):
    labels = random_regions(seed, (1 + seed % 7, 11))
    pairs, lengths = find_adjacency(labels, int(labels.max()))
    assert list(zip(map(tuple, pairs), lengths, strict=True)) == list(shared_sides(labels).items())


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("values", [np.int32([0, 1, -1]), np.uint8([0, 7, 255]), np.int64([0, 2**32, 2**33])])
def test_components_are_scikit_images(values, connectivity):
    for seed in range(30):
        random = np.random.default_rng(seed)
        indices = random.integers(0, 3, (1 + seed % 9, 1 + seed % 13)).repeat(1 + seed % 3, axis=1)
        valid = random.random(indices.shape) > 0.2
        expected = label((indices + 1) * valid, connectivity=connectivity // 4)
        found, count = split_into_components(values[indices], valid, connectivity)
        np.testing.assert_array_equal(found, expected)
        assert count == expected.max()


def test_first_regions_know_their_statistics(regions):
    numbers = np.arange(1, regions.count + 1)
    means = [ndimage.mean(plane, regions.labels, numbers) for plane in regions.colours]
    np.testing.assert_allclose(regions.means[1:, :3], np.transpose(means), atol=1e-4)
    np.testing.assert_array_equal(regions.areas, np.bincount(regions.labels.ravel()))


@pytest.mark.parametrize("seed", range(10))
def test_mean_strength_merges_the_weakest_border_first(seed):
    labels = random_regions(seed)
    count = int(labels.max())
    pairs, lengths = find_adjacency(labels, count)
    strengths = np.random.default_rng(seed).random(len(pairs))

    segment, expected, height = np.arange(count + 1), np.zeros(len(pairs)), 0
    while (apart := segment[pairs[:, 0]] != segment[pairs[:, 1]]).any():
        ends = np.sort(segment[pairs], axis=1)
        borders = [(ends == pair).all(axis=1) for pair in np.unique(ends[apart], axis=0)]
        means = [np.average(strengths[border], weights=lengths[border]) for border in borders]
        weakest, height = borders[np.argmin(means)], max(height, min(means))
        expected[weakest] = height
        kept, gone = ends[weakest][0]
        segment[segment == gone] = kept
    np.testing.assert_allclose(merge_by_mean_strength(count, pairs, lengths, strengths).edge_levels, expected, 1e-5)


@pytest.mark.parametrize("name", ["plain", "learned-v1", "learned-v2"])
def test_models_judge_every_edge_and_change_nothing(regions, name):
    model, labels = segkit.load_merge_model(name), regions.labels.copy()
    assert model.kind == pickle.loads(pickle.dumps(model)).kind == name
    judged = model.edge_strengths(regions)
    assert {len(values) for values in judged} == {len(regions.adjacency.pairs)}
    assert 0 <= judged.strengths.min() < judged.strengths.max() <= 1
    assert tree_of_regions(regions, model, min_size=50).n_regions < regions.count
    np.testing.assert_array_equal(regions.labels, labels)
    np.testing.assert_array_equal(model.edge_strengths(regions), judged)


def test_plain_strengths_are_wards_criterion(regions):
    first, second = regions.means[regions.adjacency.pairs.T]
    distances = np.linalg.norm(first[:, :3] - second[:, :3], axis=1) / regions.metric.scale
    ward = distances * np.sqrt(481 * 321 / regions.labels.size / (1 / first[:, 3] + 1 / second[:, 3]))
    found = segkit.load_merge_model("plain").edge_strengths(regions).strengths
    np.testing.assert_allclose(found, ward / (ward + 500), atol=1e-5)


def test_judging_leaves_the_rag_as_it_was(regions):
    rag = describe_rag(regions)
    before = pickle.dumps(rag)
    rag.judge_edges(segkit.load_merge_model("learned-v1").boundary)
    assert pickle.dumps(rag) == before


def test_a_new_kind_of_model_needs_only_edge_strengths():
    class RightToLeft(segkit.MergeModel):
        kind = "right-to-left"

        def edge_strengths(self, regions):
            strengths = 1 / regions.adjacency.pairs[:, 1]
            merges = merge_by_mean_strength(regions.count, *regions.adjacency, strengths)
            return EdgeStrengths(strengths, merges.edge_levels, merges.step_of_edge)

    result = segkit.segment(np.zeros((1, 4)), regions=[[5, 6, 7, 8]], merge_model=RightToLeft(0.4, {}))
    assert result.labels.tolist() == [[1, 2, 2, 2]]


@pytest.mark.parametrize("model", ["plain", "learned"])
def test_own_regions_are_the_finest_level(photo, model):
    own = slic(photo, 60, start_label=0)
    tree = segkit.build_hierarchy(photo, regions=own, merge_model=model)
    assert same_partition(tree.labels, label(own + 1, connectivity=1))
    assert_well_formed(coarse := tree.cut(n_segments=5))
    assert same_partition(tree.labels, tree.labels * 10 + coarse.labels)


def test_own_regions_of_any_whole_numbers_are_split_into_connected_ones():
    for own in ([[-3, 2**40, -3, 0]], [[1.0, 0.0, 1.0, 7.0]], [[True, False, True, False]]):
        assert segkit.build_hierarchy(np.zeros((1, 4)), regions=own).labels.tolist() == [[1, 2, 3, 4]]


def test_masked_pixels_stay_out_of_own_regions(photo):
    mask = np.ones(photo.shape[:2], bool)
    mask[:20] = False
    earlier = segkit.segment(photo, threshold=8, min_size=20, mask=mask)
    np.testing.assert_array_equal(segkit.build_hierarchy(photo, regions=earlier).labels, earlier.labels)
    np.testing.assert_array_equal(segkit.build_hierarchy(photo, regions=np.ones(mask.shape), mask=mask).labels, mask)


def test_superpixels_from_label_0_all_stay_in(photo):
    fragments = segkit.superpixels(photo, n_segments=30, start_label=0)
    np.testing.assert_array_equal(segkit.build_hierarchy(photo, regions=fragments).labels, fragments.labels + 1)


def test_own_regions_of_a_large_image_are_kept_exactly():
    own = np.kron(np.arange(1, 13).reshape(3, 4), np.ones((201, 199), int))
    np.testing.assert_array_equal(segkit.build_hierarchy(np.uint8(own * 20), regions=own).labels, own)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"regions": np.zeros((3, 2), int)}, r"shape \(3, 2\) is not the image's \(2, 3\)"),
        ({"regions": np.full((2, 3), 0.5)}, "whole numbers"),
        ({"regions": np.zeros((2, 3), int), "detail": 2}, "detail cannot be used with regions"),
        ({"regions": np.zeros((2, 3), int), "threshold": 2}, "regions cannot be used with a threshold"),
    ],
)
def test_unusable_regions(options, cause):
    with pytest.raises(segkit.SegkitError, match=cause):
        segkit.segment(np.zeros((2, 3)), **options)

from itertools import pairwise

import numpy as np
import plain_numpy
import pytest
from helpers import FORMS, assert_well_formed, same_partition
from PIL import Image
from scipy import io, ndimage
from skimage import data

import segkit
from segkit.evaluation import covering, load_dataset, region_scores
from segkit.measures.contours import label_boundaries
from segkit.methods.hierarchy.merging.network import Network, activations, forward


@pytest.fixture(scope="module", params=[{}, {"merge_model": "plain"}, {"detail": 0.2}], ids=str)
def tree(photo, request):
    return segkit.build_hierarchy(photo, **request.param)


def test_cuts_are_exact_nested_and_connected(tree):
    counts = [1, 2, 3, 7, 20, 51, tree.n_regions]
    cuts = [tree.cut(n_segments=count) for count in counts]
    assert [cut.n_segments for cut in cuts] == counts
    for coarse, fine in pairwise(cuts):
        assert_well_formed(fine)
        assert same_partition(fine.labels, fine.labels * 10_000 + coarse.labels)


def test_the_ends_of_the_range(tree):
    with pytest.warns(segkit.SegkitWarning, match=f"starts from only {tree.n_regions};.* lower the bandwidth"):
        assert tree.cut(level=0).n_segments == tree.cut(n_segments=10**9).n_segments == tree.n_regions
    assert tree.cut(level=1).n_segments == 1
    assert len(tree.levels) == tree.n_regions - 1
    assert (np.diff(tree.levels) >= 0).all()


@pytest.mark.parametrize("level", [0, 0.05, 0.2, 0.5, 0.9])
def test_contour_maps_give_back_the_cuts(tree, level, tmp_path):
    tree.save_ucm2(tmp_path / "ucm2.mat")
    ucm2, labels = io.loadmat(tmp_path / "ucm2.mat")["ucm2"], tree.cut(level=level).labels
    assert ucm2.shape == (201, 301)
    assert same_partition(ndimage.label(ucm2 <= level, np.ones((3, 3)))[0][1::2, 1::2], labels)
    np.testing.assert_array_equal(tree.contour_map(), ucm2[2::2, 2::2])
    np.testing.assert_array_equal(tree.contour_map() > level, label_boundaries(labels))


def test_segment_is_a_cut(photo):
    tree = segkit.build_hierarchy(photo, "lab")
    for cut in ({}, {"level": 0.2}, {"n_segments": 12}):
        np.testing.assert_array_equal(segkit.segment(photo, "lab", **cut).labels, tree.cut(**cut).labels)


def test_the_warnings_remedy_gives_more_regions(photo):
    assert segkit.build_hierarchy(photo).n_regions < 2000
    assert segkit.segment(photo, n_segments=2000, bandwidth=1, min_size=1).n_segments == 2000


def test_islands_never_merge(photo):
    mask = np.ones(photo.shape[:2], bool)
    mask[:, 70] = False
    tree = segkit.build_hierarchy(photo, mask=mask)
    with pytest.warns(segkit.SegkitWarning, match="the mask leaves 2 islands"):
        assert tree.cut(level=1).n_segments == tree.cut(n_segments=1).n_segments == 2


@pytest.mark.parametrize("name", ["rgb", "c2lm", "numpy"])
def test_plain_cost_is_greedy_ward(name):
    # With nine blocks, each merge grows a region by over a tenth, so every price is fresh.
    blocks = np.kron(np.arange(9).reshape(3, 3), np.ones((5, 6), int))
    image = np.random.default_rng(3).integers(0, 256, (9, 3), np.uint8)[blocks]
    tree = segkit.build_hierarchy(image, FORMS[name], merge_model="plain", spatial_radius=1)
    for count, expected in zip(range(8, 0, -1), plain_numpy.merge_by_ward(blocks, image, FORMS[name]), strict=True):
        assert same_partition(tree.cut(n_segments=count).labels, expected)


def test_the_distance_decides_what_differs():
    image = np.zeros((60, 60, 3), np.uint8)
    image[:30, :, 0], image[:, :30, 1] = 200, 200
    for channel, axis in ((0, 1), (1, 0)):
        labels = segkit.segment(image, lambda a, b, c=channel: np.abs(a - b)[:, c]).labels
        assert labels.max() == 2
        assert not np.diff(labels, axis=axis).any()


def test_networks_match_numpy():
    random = np.random.default_rng(0)
    network = Network(*(random.normal(0, 0.3, shape).astype(np.float32) for shape in ((25, 64), (65, 32), (33, 2))))
    values = inputs = random.normal(size=(7, 24)).astype(np.float32)
    forward(network, inputs, 7, outputs := activations(network, 7))
    for layer in network:
        logits = values @ layer[:-1] + layer[-1]
        values = np.maximum(logits, 0)
    np.testing.assert_allclose(outputs.last, logits, atol=1e-4)


def test_a_large_copy_gives_about_the_same_regions():
    small = Image.fromarray(data.coffee()).resize((480, 320), Image.Resampling.LANCZOS)
    large = segkit.segment(small.resize((1920, 1280), Image.Resampling.BICUBIC))
    assert_well_formed(large)
    assert covering(large.labels[2::4, 2::4], segkit.segment(small)) > 0.75


def test_large_images_follow_full_size_edges():
    y, x = np.mgrid[:1500, :2000]
    disc = np.hypot(y - 700, x - 900) < 433
    image = np.where(disc[..., None], (200, 70, 50), (60, 110, 190)) + np.random.default_rng(0).integers(
        -6, 7, (1500, 2000, 3)
    )
    np.testing.assert_array_equal(segkit.segment(image, n_segments=2).labels, disc + 1)


def test_a_thin_mask_does_not_cost_a_large_image_its_regions():
    halves = np.kron([[0], [1]], np.ones((500, 1500), int))
    mask = np.ones(halves.shape, bool)
    mask[:, 1000] = False
    result = segkit.segment(np.uint8([[200, 40, 40], [40, 40, 200]])[halves], mask=mask)
    assert result.regions()["area"].tolist() == [500_000, 249_500, 500_000, 249_500]


def test_detail_finds_what_the_small_copy_loses():
    image = np.full((1200, 1600, 3), 200, np.uint8)
    image[600:607, 800:807] = (160, 0, 0)
    areas = [segkit.segment(image, level=0, detail=detail).regions()["area"].tolist() for detail in (1, 4)]
    assert 49 not in areas[0]
    assert 49 in areas[1]


def test_the_default_is_closer_to_people_than_gpb(reference_data):
    from segkit.evaluation.results import ucm2_cuts

    ours, gpb = [], []
    for sample in load_dataset(reference_data / "BSDS500", split="val", limit=25):
        image, truth = sample.load()
        [(labels, _)] = ucm2_cuts(io.loadmat(reference_data / f"BSDS500/ucm2/val/{sample.name}.mat")["ucm2"], [0.19])
        gpb.append(region_scores(labels, truth)["covering"])
        ours.append(covering(segkit.segment(image), truth))
    assert np.mean(ours) > np.mean(gpb)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"network1_layer0": np.zeros((5, 32), np.float32)}, "wrong shape"),
        ({"network0_layer2": np.full((33, 2), np.nan)}, "non-finite"),
        ({"networks": 60}, "lacks"),
        ({"level": 7.0}, "level"),
        ({"format_version": 9}, "newer"),
    ],
)
def test_faulty_merge_models(tmp_path, changes, cause):
    segkit.load_merge_model("learned").save(tmp_path / "model.npz")
    np.savez(tmp_path / "bad.npz", **{**np.load(tmp_path / "model.npz"), **changes})
    with pytest.raises(segkit.DataError, match=cause):
        segkit.load_merge_model(tmp_path / "bad.npz")

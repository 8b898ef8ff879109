"""The default merge model: its stages against plain NumPy, and what it promises of small objects and turned images."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_well_formed, same_partition, shared_sides
from scipy import ndimage
from skimage import data
from skimage.measure import label

import segkit
from segkit.evaluation import covering
from segkit.learning.merging.generated import generated_image
from segkit.methods.hierarchy.merging.learned_v2 import context
from segkit.methods.hierarchy.merging.learned_v2.borders import find_borders
from segkit.methods.hierarchy.merging.learned_v2.cracks import cracks_by_edge
from segkit.methods.hierarchy.merging.learned_v2.pyramids import new_stacks
from segkit.methods.hierarchy.merging.learned_v2.rag import describe_rag
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.first_regions import FirstRegions

SCENES = runpy.run_path(str(Path(__file__).parent.parent / "evaluation/object_scenes.py"))
MODEL = segkit.load_merge_model("learned-v2")
LUV = segkit.load_metric("luv")


def first_regions(image):
    return MODEL.first_regions(image.copy(), np.ones(image.shape[:2], bool), LUV, FilterSettings(LUV.scale))


def test_it_is_the_default():
    assert segkit.load_merge_model("learned").fingerprint() == MODEL.fingerprint()


@pytest.mark.parametrize(("background", "colour", "power"), [(200, (200, 30, 40), 2), (255, (0, 0, 0), 20)])
def test_a_grid_of_discs_or_squares_is_counted_exactly(background, colour, power):
    y, x = np.abs(np.mgrid[:320, :480] % 20 - 9.5)
    inside = y**power + x**power < 6.0**power
    result = segkit.segment(np.where(inside[..., None], colour, background).astype(np.uint8))
    assert same_partition(result.labels, ndimage.label(inside)[0])


def test_flat_objects_from_another_generator_are_found():
    scenes = [SCENES["object_scene"](seed, (240, 320)) for seed in range(500, 524)]
    found = [SCENES["found_objects"](segkit.segment(scene.image).labels, scene.objects) for scene in scenes]
    assert np.concatenate(found).mean() > 0.95


@pytest.mark.parametrize("name", ["grass", "grass, tinted green", "simulated fur"])
def test_grass_and_fur_stay_whole(name):
    assert SCENES["largest_share"](segkit.segment(SCENES["textures"]()[name]).labels) > 0.9


def test_a_close_view_of_fur_is_not_cut_into_hairs():
    assert segkit.segment(SCENES["textures"]()["cat's cheek"]).n_segments < 8


@pytest.mark.parametrize("turn", [np.rot90, np.fliplr, np.flipud])
def test_a_turned_photograph_gives_the_turned_result(turn):
    image = data.astronaut()[:301, 100:420]
    assert covering(segkit.segment(turn(image), level=0.2), turn(segkit.segment(image, level=0.2).labels)) > 0.9


def test_no_feature_knows_which_way_is_up(photo):
    upright, turned = (describe_rag(first_regions(image)).features for image in (photo, np.rot90(photo)))
    assert np.abs(upright.mean(axis=0) - turned.mean(axis=0)).max() < 0.02


@pytest.mark.parametrize("shape", [(9, 12), (1, 7), (16, 2)])
def test_pyramids_are_centred_binomial_means(shape):
    expected = stack = np.random.default_rng(0).random((*shape, 8), np.float32)
    for axis, side in enumerate(shape):
        weights, first = ([1, 4, 6, 4, 1], 0) if side % 2 else ([1, 3, 3, 1], 1)
        blurred = ndimage.correlate1d(expected, np.divide(weights, sum(weights)), axis, mode="nearest")
        expected = blurred.take(range(first, side, 2), axis)
    stacks = new_stacks(shape, [0, 1])
    stacks.stack(0)[:] = stack
    stacks.fill_by_halving(0, 2)
    np.testing.assert_allclose(stacks.stack(1), expected, atol=1e-6)


def test_fragments_are_short_and_hold_each_crack_once(photo):
    regions = first_regions(photo)
    borders = find_borders(regions.cracks)
    assert 1 <= borders.lengths.min() < borders.lengths.max() <= 14
    assert len(np.unique(borders.cracks, axis=0)) == regions.adjacency.lengths.sum()
    places, normals = borders.cracks[:, :2] + (np.array(photo.shape[:2]) - 1) / 2, borders.cracks[:, 2:]
    sides = [regions.labels[*(places + half * normals).astype(int).T] for half in (-0.5, 0.5)]
    np.testing.assert_array_equal(
        np.transpose(sides), regions.adjacency.pairs[borders.edge_of_fragment.repeat(borders.lengths)]
    )


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (2, 2), (12, 17)])
def test_cracks_give_the_adjacency(shape):
    labels = label(np.random.default_rng(0).integers(0, 4, shape), connectivity=1).astype(np.int32)
    pairs, lengths = cracks_by_edge(labels, int(labels.max())).adjacency
    assert list(zip(map(tuple, pairs), lengths, strict=True)) == list(shared_sides(labels).items())


@pytest.mark.parametrize("name", ["luv", "ciede2000"])
def test_what_first_regions_hand_on_changes_no_strength(photo, name):
    metric, valid = segkit.load_metric(name), np.random.default_rng(0).random(photo.shape[:2]) > 0.02
    regions = MODEL.first_regions(photo.copy(), valid, metric, FilterSettings(metric.scale))
    bare = FirstRegions(regions.pixels, valid, metric, regions.colours, regions.labels, regions.count)
    np.testing.assert_allclose(regions.means, bare.means, atol=1e-9)
    first, again, expected = (MODEL.edge_strengths(each).strengths for each in (regions, regions, bare))
    assert np.abs([first - expected, again - expected]).mean() < 1e-4


def test_changing_a_loaded_model_leaves_the_next_alone():
    model = segkit.load_merge_model("learned-v2")
    model.level, model.info["owner"] = 0.9, "me"
    model = segkit.load_merge_model("learned-v2")
    assert (model.level, "owner" in model.info) == (0.4, False)


def test_diffusion_is_a_power_of_the_walks_matrix():
    random, pairs = np.random.default_rng(0), np.array([[1, 2], [1, 3], [2, 3], [3, 4]])
    areas, conductances, values = random.uniform(9, 99, 5), random.random(4), random.random((5, 32), np.float32)
    walk = np.diag(areas * 0.03)
    walk[*pairs.T] = walk[*pairs.T[::-1]] = conductances
    expected = np.linalg.matrix_power(walk / walk.sum(axis=1, keepdims=True), 7) @ values
    both = np.stack([values, values])
    context._diffuse(both, *context._flows(areas, pairs, conductances), (0, 7))
    np.testing.assert_allclose(both[1], expected, 1e-5)


def test_hidden_colours_change_nothing(photo):
    mask = np.ones(photo.shape[:2], bool)
    mask[20:50, 30:90] = mask[:, 120] = False
    trees = [segkit.build_hierarchy(np.where(mask[..., None], photo, np.uint8(fill)), mask=mask) for fill in (0, 255)]
    np.testing.assert_array_equal(trees[0].labels, trees[1].labels)
    np.testing.assert_array_equal(trees[0].levels, trees[1].levels)


def test_sixteen_bits_give_what_eight_do(photo):
    assert covering(segkit.segment(photo * np.uint16(257), level=0.2), segkit.segment(photo, level=0.2)) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 2), (3, 1), (1, 3000), (3000, 2), (50, 51)])
def test_any_shape_of_image(shape):
    tree = segkit.build_hierarchy(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert_well_formed(tree.cut())
    assert np.isfinite(tree.graph.strengths).all()


@pytest.mark.parametrize(
    ("image", "count"), [(data.chelsea(), 6000), (data.coffee()[:120, :160], 9000), (data.coffee(), 5000)]
)
def test_a_count_of_thousands_starts_from_finer_regions(image, count):
    assert segkit.build_hierarchy(image).n_regions < count
    assert_well_formed(result := segkit.segment(image, n_segments=count))
    assert result.n_segments == count


def test_a_model_keeps_the_detail_that_it_was_trained_at(cli, own_dataset, brief_training):
    options = ["--limit", 2, "--views", 2, "--members", 1, "--no-verdict", "--detail", 0.15, "--generated", 1]
    assert cli("train-merge", own_dataset, *options).status == 0
    model, image = segkit.load_merge_model("merge.npz"), data.chelsea()
    assert (model.kind, model.detail, model.info["generated"]) == ("learned-v2", 0.15, 1)
    default, same, other = (segkit.build_hierarchy(image, merge_model=model, detail=each) for each in (None, 0.15, 1))
    np.testing.assert_array_equal(default.labels, same.labels)
    assert not np.array_equal(default.labels, other.labels)


def test_generated_images_are_seeded_and_their_labels_follow_their_colours():
    scenes = [generated_image(np.random.default_rng(seed)) for seed in range(8)]
    np.testing.assert_array_equal(scenes[0].pixels, generated_image(np.random.default_rng(0)).pixels)
    steps = np.concatenate([np.abs(np.diff(scene.pixels.astype(int), axis=0)).sum(axis=2).ravel() for scene in scenes])
    crosses = np.concatenate([np.diff(scene.truth[0], axis=0).ravel() != 0 for scene in scenes])
    assert steps[crosses].mean() > 2 * steps[~crosses].mean()


@pytest.mark.parametrize("name", ["plain", "learned-v1", "learned-v2"])
def test_each_kind_is_saved_in_the_current_format(tmp_path, name):
    (model := segkit.load_merge_model(name)).save(tmp_path / "model.npz")
    loaded = segkit.load_merge_model(tmp_path / "model.npz")
    assert np.load(tmp_path / "model.npz")["format_version"] == 3
    assert (loaded.kind, loaded.fingerprint(), loaded.level) == (name, model.fingerprint(), model.level)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"kind": "learned-v7"}, "kind must be one of learned-v2"),
        ({"detail": 0.0}, "detail"),
        ({"detail": np.ones(3)}, "detail"),
        ({"networks": 2}, "no merge network"),
        ({"network2_layer0": np.zeros((5, 32), np.float32)}, "merge network has the wrong shape"),
    ],
)
def test_faulty_files(tmp_path, changes, cause):
    MODEL.save(tmp_path / "model.npz")
    np.savez(tmp_path / "bad.npz", **{**np.load(tmp_path / "model.npz"), **changes})
    with pytest.raises(segkit.DataError, match=cause):
        segkit.load_merge_model(tmp_path / "bad.npz")

"""Splitting, sieving, measuring and scoring objects."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from made_nuclei import class_map, nuclei
from pycocotools import mask as coco_masks
from scipy.optimize import linear_sum_assignment
from skimage.measure import label, regionprops_table
from sklearn import metrics

import segkit
from segkit.evaluation import class_scores, evaluate_objects, object_scores
from segkit.results import label_map

LABELS = arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.sampled_from([0, 0, 1, 2, 7]))
# Our columns, and scikit-image's.
PROPERTIES = {
    "label": "label", "area": "area", "row": "centroid-0", "column": "centroid-1", "top": "bbox-0", "left": "bbox-1",
    "bottom": "bbox-2", "right": "bbox-3", "smooth_perimeter": "perimeter_crofton", "solidity": "solidity",
    "major_axis": "axis_major_length", "minor_axis": "axis_minor_length", "band_1_mean": "intensity_mean",
    "band_1_std": "intensity_std", "band_1_min": "intensity_min", "band_1_max": "intensity_max",
}  # fmt: skip


def by_scikit_image(labels, image, names, **options):
    return regionprops_table(labels, image, {name.partition("-")[0] for name in names}, **options)


@settings(max_examples=60)
@given(LABELS, st.sampled_from([7, 1_000_000]))
def test_the_table_is_scikit_images(labels, window_pixels):
    labels = np.pad(labels, ((0, 1), (0, 1)))
    labels[-1, -2:] = 8, 9  # a lone label would make it a mask
    image = np.random.default_rng(0).uniform(-5, 1e6, labels.shape)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(label_map, "_WINDOW_PIXELS", window_pixels)
        table = segkit.measure(labels, image, numbered=True)
    expected = by_scikit_image(labels, image, PROPERTIES.values())
    for ours, theirs in PROPERTIES.items():
        np.testing.assert_allclose(table[ours], expected[theirs], rtol=1e-9, atol=1e-6, err_msg=ours)
    rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    assert table["touches_edge"].tolist() == np.isin(table["label"], rim).tolist()


def test_units_with_oblong_pixels():
    y, x = np.mgrid[:120, :240]
    disc = np.hypot((y - 60) * 0.5, (x - 120) * 0.25) < 25
    table = segkit.measure(disc, pixel_size="0.25x0.5 µm")
    assert table["area_um2"] == disc.sum() * 0.125
    assert table["perimeter_um"] == pytest.approx(8 * 25, rel=0.02)
    assert table["smooth_perimeter_um"] == pytest.approx(2 * np.pi * 25, rel=0.01)
    expected = by_scikit_image(disc.astype(int), None, ["axis_major_length"], spacing=(0.5, 0.25))
    assert table["major_axis_um"] == pytest.approx(expected["axis_major_length"])


@pytest.mark.parametrize("size", [0.5, "0.5", "0um", "-1um", "1 furlong", "1x2x3mm", "nanum"])
def test_a_pixel_size_needs_a_number_and_a_unit(size):
    with pytest.raises(segkit.ImageError, match="a number and its unit"):
        segkit.measure([[1]], pixel_size=size)


def test_masks_missing_values_and_no_objects():
    table = segkit.measure([[255, 255, 0, 255]], np.float32([[1, np.nan, 5, np.nan]]))
    assert table["area"].tolist() == [2, 1]
    np.testing.assert_equal(table["band_1_mean"], [1, np.nan])
    assert segkit.measure([[0, 0]], np.uint8([[1, 2]]))["solidity"].tolist() == []
    with pytest.raises(segkit.ImageError, match="shape"):
        segkit.measure([[0, 1]], np.uint8([[1, 2, 3]]))


@given(LABELS, st.booleans())
def test_objects_fill_their_classes_in_reading_order(labels, split):
    objects, components = class_map(labels).objects(split=split), label(labels)
    table = objects.table()
    assert (np.append(0, table["class"])[objects.labels] == labels).all()
    assert (label(objects.labels) == objects.labels).all()
    assert split or (objects.labels == components).all()
    assert table["confidence"].tolist() == [0.75] * len(objects)


def test_small_objects_can_be_left_out():
    objects = class_map([[1, 0, 1, 1, 2, 0, 2, 2]]).objects(min_size=2)
    assert (objects.labels.tolist(), objects.counts()) == ([[0, 0, 1, 1, 0, 0, 2, 2]], {1: 1, 2: 1})


def test_which_class_is_the_background():
    labels = [[0, 1, 2]]
    assert class_map(labels).objects().table()["class"].tolist() == [1, 2]
    assert class_map(labels, {0: "sky", 1: "Background", 2: "car"}).objects().table()["name"].tolist() == ["sky", "car"]
    assert len(class_map(labels).objects(background=[0, 2])) == 1
    with pytest.raises(segkit.SegkitError, match="the classes are 0, 1, 2"):
        class_map(labels).objects(background=5)


@pytest.mark.parametrize("zoom", [1, 5])
def test_touching_discs_are_parted_at_any_size_and_a_long_thing_is_not(zoom):
    truth = np.kron(nuclei(0)[1], np.ones((zoom, zoom), int))
    truth[-8 * zoom : -2 * zoom, 9 * zoom : -9 * zoom] = 99
    classes = class_map(truth > 0)
    assert object_scores(classes.objects(), truth).f1(0.6) < 0.5
    assert object_scores(classes.objects(split=True), truth).f1(0.85) == 1


def test_an_edge_in_the_image_parts_what_the_shape_does_not():
    classes = class_map(np.pad(np.ones((16, 60)), 5))
    classes._pixels[5:-5, 5:-5] = 200
    assert len(classes.objects(split=True)) == 1
    classes._pixels[5:-5, 34:37] = 0
    assert len(classes.objects(split=True)) == 2


@given(LABELS, st.integers(1, 9))
def test_the_sieve_leaves_no_speck_and_changes_nothing_else(labels, size):
    def sizes(classes):
        components = label(classes, background=-1, connectivity=1)
        return np.bincount(components.ravel())[components]

    result, is_large = class_map(labels).sieve(size), sizes(labels) >= size
    assert (result.labels == labels)[is_large].all()
    assert sizes(result.labels).min() >= size if is_large.any() else (result.labels == labels).all()
    assert (result.confidence == np.where(result.labels == labels, 0.75, 0.25)).all()


@pytest.mark.parametrize("seed", range(5))
def test_scores_are_those_of_an_optimal_assignment_on_cocos_ious(seed):
    truth = nuclei(seed)[1]
    found = class_map(np.roll(truth > 0, seed, axis=1)).objects(split=seed % 2 == 0).labels
    encoded = (
        [coco_masks.encode(np.asfortranarray(each == n)) for n in np.unique(each)[1:]] for each in (found, truth)
    )
    ious = coco_masks.iou(*encoded, [0] * truth.max())
    scores = object_scores(found, truth)
    for threshold in (0.5, 0.7, 0.9):
        matched = ious[linear_sum_assignment(ious * (ious > threshold), maximize=True)]
        hits = (matched > threshold).sum()
        assert scores.precision(threshold) == hits / len(ious) and scores.recall(threshold) == hits / truth.max()
        assert scores.f1(threshold) == 2 * hits / sum(ious.shape)
    assert scores.panoptic_quality == pytest.approx(ious[ious > 0.5].sum() / np.mean(ious.shape))


def test_a_list_of_files_is_scored_against_labels_in_memory(tmp_path):
    segkit.write_labels(tmp_path / "found.png", np.array([[1, 2, 3, 0]]))
    scores = evaluate_objects([tmp_path / "found.png"], [np.array([[1, 2, 0, 0]])])
    assert (scores.n_found, scores.n_true, scores.f1()) == (3, 2, 0.8)


def test_counts_over_images_and_ignored_pixels():
    scores = evaluate_objects([[[1, 2, 3, 0]], [[1, 0, 0, 0]]], [np.array([[1, 2, 0, 0]]), np.array([[1, 0, 2, 0]])])
    assert (scores.count_error, scores.mean_count_error) == (0, 0.5)
    assert object_scores([[1, 1, 2, 2, 3]], [[4, 4, 9, 9, 5]], ignore=9).precision() == 1
    assert np.isnan(object_scores([[0]], [[0]]).f1())


def test_kappa_and_both_accuracies_are_scikit_learns():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=(20, 20))
    given = np.where(random.random(truth.shape) < 0.6, truth, random.integers(2, size=truth.shape))
    scores, pair = class_scores(given, truth), (truth.ravel(), given.ravel())
    assert scores.kappa == pytest.approx(metrics.cohen_kappa_score(*pair))
    assert list(scores.producers_accuracy.values()) == pytest.approx(metrics.recall_score(*pair, average=None))
    assert list(scores.users_accuracy.values()) == pytest.approx(metrics.precision_score(*pair, average=None))


def test_scores_print_their_headline_figures():
    found, true = [[1, 1, 1, 0, 2, 3]], [[1, 1, 1, 1, 0, 2]]
    assert repr(object_scores(found, true)) == "<ObjectScores: F1 0.800, panoptic quality 0.700, 3 found of 2>"
    assert repr(class_scores([[1, 1, 1, 2]], [[1, 1, 2, 2]])).startswith("<ClassScores: accuracy 0.750, mean IoU 0.583")
    assert "pri 1.000, vi 0.000" in repr(segkit.evaluation.evaluate([np.array(true)], [np.array(true)]))


def test_every_result_has_a_table():
    image = np.uint8([[0, 0, 250]])
    classes = segkit.grow(image, [[1, 0, 2]])
    for result in (segkit.segment(image, threshold=5), classes, classes.objects()):
        assert result.table()["area"].tolist() == [2, 1]

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage

import segkit
from segkit.methods.strokes.cues import flood_levels
from segkit.regions.random_walk import walk


def disc_picture(size):
    """A noisy red disc on green, and its mask."""
    rows, columns = np.mgrid[:size, :size] / size
    disc = np.hypot(rows - 0.5, columns - 0.45) < 0.3
    colours = np.where(disc[..., None], (190, 60, 50), (60, 140, 70))
    return (colours + np.random.default_rng(0).integers(-6, 7, colours.shape)).astype(np.uint8), disc


def test_the_walk_is_the_limit_of_its_steps():
    random = np.random.default_rng(0)
    pairs = np.array([[0, 1], [0, 2], [1, 2], [2, 3]])
    crossing, stopping = random.random(4), random.random((5, 3))
    weights = np.zeros((5, 5))
    weights[tuple(pairs.T)] = weights[tuple(pairs.T[::-1])] = crossing
    probabilities = np.zeros((5, 3))
    for _ in range(300):
        probabilities = (weights @ probabilities + stopping) / (weights.sum(axis=1) + stopping.sum(axis=1))[:, None]
    np.testing.assert_allclose(walk(pairs, crossing, stopping), probabilities)


@settings(max_examples=40)
@given(st.data(), st.tuples(st.integers(1, 14), st.integers(2, 14)))
def test_every_mark_keeps_its_label_and_every_pixel_gets_one(data, shape):
    image = data.draw(arrays(np.uint8, (*shape, 3)))
    seeds = data.draw(arrays(np.int64, shape, elements=st.sampled_from([0, 0, 0, -4, 3, 2**40])))
    seeds[0, :2] = 3, -4
    result = segkit.grow(image, seeds)
    assert (result.labels == seeds)[seeds != 0].all()
    assert set(np.unique(result)) == set(np.unique(seeds)) - {0} == set(result.names)
    assert ((result.confidence > 0) & (result.confidence <= 1)).all()


@pytest.mark.parametrize("seed", range(20))
def test_flood_levels_are_the_highest_on_the_lowest_path(seed):
    random = np.random.default_rng(seed)
    pairs, levels = random.integers(12, size=(14, 2), dtype=np.int32), np.sort(random.random(14).round(1))
    is_marked, between = random.random((12, 3)) < 0.15, 1 - np.eye(12)
    for ends in (pairs.T, pairs.T[::-1]):
        np.minimum.at(between, tuple(ends), levels)
    for node in range(12):  # Floyd and Warshall's algorithm
        between = np.minimum(between, np.maximum(between[:, [node]], between[node]))
    expected = np.transpose([between[own].min(axis=0, initial=1) for own in is_marked.T])
    np.testing.assert_allclose(flood_levels(pairs, levels, is_marked), expected, atol=1e-6)


@pytest.mark.parametrize("size", [60, 700])
def test_two_points_find_a_disc_to_the_pixel(size):
    image, disc = disc_picture(size)
    result = segkit.grow(image, points={7: [(size / 2, size / 2)], 2: [(1, 1)]})
    assert ((result.labels == 7) != disc).sum() <= size // 10


def test_a_region_that_two_labels_touch_is_parted_along_its_faint_edge():
    rows, columns = np.mgrid[:200, :200]
    right = columns > 98 + 2 * np.sin(rows / 5)
    tree = segkit.build_hierarchy(np.uint8(100 + 6 * right), regions=np.ones((200, 200)))
    seeds = np.zeros((200, 200), int)
    seeds[:, 20], seeds[:, 178] = 1, 2
    assert ((segkit.grow(tree, seeds).labels == 2) != right).mean() < 0.002


def test_colour_finds_an_unmarked_hole():
    image, disc = disc_picture(160)
    image[65:95, 57:87], disc[65:95, 57:87] = image[:30, :30], False
    seeds = np.zeros((160, 160), int)
    seeds[50, 50:95], seeds[8, 10:150] = 1, 2
    assert ((segkit.grow(image, seeds).labels == 1) == disc).mean() > 0.995


@pytest.mark.parametrize("features", [None, lambda image: image[2::4, 2::4]])
def test_hundreds_of_labels_share_columns_and_one_point_still_gives_the_background(features):
    rows, columns = np.mgrid[:300, :400]
    is_disc = np.hypot(rows % 20 - 10, columns % 20 - 10) < 6
    discs, n_discs = ndimage.label(is_disc)
    truth = np.where(is_disc, discs, n_discs + 1)
    seeds = np.zeros_like(truth)
    seeds[10::20, 10::20], seeds[0, 0] = truth[10::20, 10::20], truth[0, 0]
    result = segkit.grow(
        np.where(is_disc[..., None], (190, 60, 50), (60, 140, 70)).astype(np.uint8), seeds, features=features
    )
    assert (result.labels == truth).mean() > 0.99
    np.testing.assert_array_equal(result.probabilities.argmax(axis=2) + 1, result.labels)
    np.testing.assert_allclose(result.probabilities.sum(axis=2), 1, atol=1e-4)


def test_a_box_supplies_the_background():
    image, disc = disc_picture(80)
    tree = segkit.build_hierarchy(np.hstack([image, image]))
    expected, box = np.hstack([disc, np.zeros_like(disc)]), (10, 5, 70, 70)
    assert (segkit.grow(tree, points={1: [(40, 36)]}, box=box).labels == expected).all()
    assert (segkit.grow(tree, points={1: [(40, 36)], 5: [(2, 2)]}, box=box).labels == np.where(expected, 1, 5)).all()
    assert (segkit.grow(image, points={1: [(40, 36)]}, box=(1, 1, 79, 79)).labels == disc).all()
    result = segkit.grow(tree, points={1: [(40, 36), (40, 116)]}, box=box, background=9)
    assert (result.labels[40, 116], result.labels[40, 117]) == (1, 9)


@pytest.mark.parametrize("marks", [{"box": (10, 5, 70, 70)}, {"box": (0, 0, 80, 80)}, {"points": {1: [(40, 36)]}}])
def test_a_box_alone_or_a_point_alone_finds_the_disc(marks):
    image, disc = disc_picture(80)
    for each in (image, segkit.build_hierarchy(image)):
        result = segkit.grow(each, **marks)
        assert result.names == {0: "0", 1: "1"} and (result.labels == disc).all()
        assert (result.probabilities.argmax(axis=2) == disc).all()


def test_a_small_box_in_a_large_image():
    small, disc = disc_picture(40)
    image, expected = np.full((1500, 2000, 3), small[0, 0]), np.zeros((1500, 2000), int)
    image[900:940, 300:340], expected[900:940, 300:340] = small, 2 * disc
    assert (segkit.grow(image, box=(902, 301, 938, 337), background=1).labels == expected.clip(1)).all()


def test_points_alone_may_be_on_several_objects_and_those_of_label_0_on_none():
    image, disc = disc_picture(80)
    image, both = np.hstack([image, image]), np.hstack([disc, disc])
    assert (segkit.grow(image, points={3: [(40, 36), (40, 116)]}).labels == 3 * both).all()
    assert (segkit.grow(image, points={3: [(40, 36), (40, 116)], 0: [(2, 2)]}).labels == 3 * both).all()


def test_a_model_without_its_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(segkit.SegkitError, match=r"needs the networks extra: run pip install"):
        segkit.grow(np.zeros((4, 6), np.uint8), box=(1, 1, 3, 3), model="some/sam")


def test_transparent_pixels_have_no_class():
    image, _ = disc_picture(60)
    alpha = np.full((60, 60), 255, np.uint8)
    alpha[:, 50:54] = 0  # which leaves an island with no mark
    result = segkit.grow(np.dstack([image, alpha]), points={1: [(30, 30)], 2: [(1, 1)]})
    assert (result.valid == (alpha > 0)).all()
    assert (result.labels[:, 50:54] == 0).all() and (result.labels[:, 54:] == 2).all()
    assert list(result.polygons()) == [1, 2]


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({}, "no strokes or points"),
        ({"seeds": np.zeros((4, 6))}, "no strokes or points"),
        ({"seeds": np.eye(4, 6)}, "only one label"),
        ({"seeds": np.eye(4, 6), "box": (0, 0, 4, 6)}, "only one label"),
        ({"seeds": np.eye(6, 4)}, "transposed"),
        ({"seeds": np.ones((4, 6, 3))}, "one label a pixel"),
        ({"seeds": np.eye(4, 6) / 2}, "whole numbers"),
        ({"seeds": "strokes.png"}, "read_labels"),
        ({"points": {1: [(4, 0)]}}, "outside the image"),
        ({"points": {1: [(1, 1)], 2: [(1, 1)]}}, "both 1 and 2"),
        ({"points": {1: [(1, 1)], 0: [(1, 1)]}}, "both 1 and 0"),
        ({"points": {0: [(1, 1)]}}, "only the background"),
        ({"points": {1: [(4, 0)]}, "model": "sam"}, "outside the image"),
        ({"points": {1: [(1, 1)]}, "mask": np.eye(4, 6) == 0}, "masked out"),
        ({"box": (1, 1, 2, 2), "mask": np.eye(4, 6) == 0}, "masked out"),
        ({"points": [(1, 1)]}, "map each label"),
        ({"points": {1: [(1, 1, 1)]}}, "pairs"),
        ({"seeds": np.eye(4, 6), "box": (3, 3, 1, 1)}, "holds no pixel"),
        ({"seeds": np.eye(4, 6), "background": 2}, "needs a box"),
    ],
)
def test_bad_marks_are_explained(marks, message):
    with pytest.raises(segkit.SegkitError, match=message):
        segkit.grow(np.zeros((4, 6), np.uint8), **marks)


def test_the_table_counts_as_scipy_does(photo):
    seeds = np.random.default_rng(1).choice(4, photo.shape[:2], p=[0.97, 0.01, 0.01, 0.01])
    result = segkit.grow(photo, seeds)
    for min_size in (1, 10):
        table = result.table(min_size=min_size)
        for label, area, objects in zip(table["label"], table["area"], table["objects"], strict=True):
            sizes = np.bincount(ndimage.label(result.labels == label, np.ones((3, 3)))[0].ravel())[1:]
            assert (area, objects) == (sizes.sum(), (sizes >= min_size).sum())


def test_the_legend_shows_the_overlay_s_colours(photo):
    result = segkit.grow(photo, points={0xFF0000: [(40, 70)], 0x0000FF: [(2, 2)]}, names={0xFF0000: "καφές"})
    picture = result.overlay()
    assert (picture[:100] == result.overlay(legend=False)).all()
    for part in (picture[:100], picture[100:]):
        assert {(255, 0, 0), (0, 0, 255)} <= set(map(tuple, part.reshape(-1, 3).tolist()))


def test_the_command(cli):
    image, disc = disc_picture(60)
    Image.fromarray(image).save("disc.png")
    seeds = np.zeros((60, 60), np.uint8)
    seeds[30, 20:35], seeds[2, 5:55] = 1, 2
    Image.fromarray(seeds).save("strokes.png")
    assert cli("grow", "disc.png", "--seeds", "strokes.png", "--labels", "mask.png").status == 0
    assert (segkit.read_labels("mask.png") == np.where(disc, 1, 2)).all()

    marks = ("--point", "4=30,27", "--box", "8,5,52,50", "--name", "4=007")
    assert cli("grow", "disc.png", *marks, "--save", "classes,coco", "-o", "out").status == 0
    assert (segkit.read_labels("out/disc_classes.png") == 4 * disc).all()
    assert json.loads(Path("out/disc_coco.json").read_text())["categories"][1]["name"] == "007"

    Image.fromarray(seeds[:50]).save("short.png")
    for flags, message in [
        ((), "no strokes"),
        (("--point", "30,27"), "1=120,45"),
        (("--seeds", "short.png"), "shape"),
        (("--seeds", "disc.png"), "marks every pixel"),
        (("--seeds", "strokes.png", "--labels", "strokes.png"), "is an input"),
    ]:
        [error] = cli("grow", "disc.png", *flags).errors
        assert message in error


def test_people_s_scribbles(reference_data):
    ious = []
    for path in sorted((reference_data / "scribbles/detailed").glob("*.png")):
        image = segkit.read_image(reference_data / f"BSDS500/data/images/train/{path.stem}.jpg")
        truth = segkit.read_labels(reference_data / "scribbles/truth" / path.name)
        found = segkit.grow(image, segkit.read_labels(path)).labels == 1
        ious.append((found & (truth == 255)).sum() / ((found & (truth == 0)) | (truth == 255)).sum())
    assert np.mean(ious) > 0.93

"""What a `Hierarchy` offers to other programs: its tree, its graph and its file."""

import higra
import numpy as np
import pytest
from helpers import same_partition, shared_sides
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

import segkit
from segkit.methods.hierarchy import files as hierarchy_files

ISLANDS = np.ones((100, 150), bool)
ISLANDS[:, 70] = False
OPTIONS = {
    "learned": {},
    "plain": {"merge_model": "plain"},
    "enlarged": {"detail": 0.2},
    "min_size": {"min_size": 60},
    "islands": {"mask": ISLANDS},
}


@pytest.fixture(scope="module", params=OPTIONS)
def tree(photo, request):
    return segkit.build_hierarchy(photo, **OPTIONS[request.param])


def assert_same_hierarchy(found, expected):
    for name in ("image", "labels", "parents", "altitudes", "default_level"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), strict=True)
    for own, other in zip(found.graph, expected.graph, strict=True):
        np.testing.assert_array_equal(own, other, strict=True)
    np.testing.assert_array_equal(found.cut().labels, expected.cut().labels)


@pytest.mark.parametrize("level", [0.02, 0.1, 0.34, 1.0])
def test_higra_cuts_the_tree_as_we_do(tree, level):
    segments = higra.labelisation_horizontal_cut_from_threshold(higra.Tree(tree.parents), tree.altitudes, level)
    assert same_partition(np.append(-1, segments)[tree.labels], tree.cut(level=level).labels)


def test_the_graph_has_every_border(tree):
    graph = tree.graph
    assert list(zip(map(tuple, graph.pairs), graph.lengths, strict=True)) == list(shared_sides(tree.labels).items())
    assert len(graph.pairs) > 1.5 * len(tree.joins)
    assert 0 <= graph.strengths.min() < graph.strengths.max() <= 1


def test_scipy_finds_the_tree_in_the_graph(tree):
    graph = tree.graph
    spanning = minimum_spanning_tree(sparse.coo_array((graph.levels, graph.pairs.T), (tree.n_regions + 1,) * 2))
    np.testing.assert_array_equal(np.sort(spanning.data), tree.levels)


@pytest.mark.parametrize("options", [{}, {"detail": 0.1}, {"min_size": 100}], ids=str)
def test_strengths_stay_with_their_borders(options):
    # The two greys are close, and the red is far from both. The speck is under the minimum size.
    blocks = np.kron([[0, 1], [2, 2]], np.ones((60, 60), int))
    blocks[10:16, 10:16] = 3
    image = np.uint8([[90, 90, 90], [130, 130, 130], [250, 0, 0], [0, 0, 0]])[blocks]
    tree = segkit.build_hierarchy(image, merge_model="plain", **options)
    dark, light, red = tree.labels[40, 40], tree.labels[40, 90], tree.labels[100, 60]
    strength = dict(zip(map(tuple, tree.graph.pairs), tree.graph.strengths, strict=True))
    assert 0 < strength[dark, light] < min(strength[dark, red], strength[light, red])


def test_callers_cannot_damage_a_tree(tree):
    before = tree.cut().labels
    for array in (tree.joins, tree.levels, tree.parents, *tree.graph):
        array[:] = 0
    with pytest.raises(ValueError, match="read-only"):
        tree.labels[0] = 10**9
    np.testing.assert_array_equal(tree.cut().labels, before)


@pytest.mark.parametrize("count", [0, 1])
def test_one_region_or_none_is_a_tree_too(tmp_path, count):
    tree = segkit.build_hierarchy(np.zeros((4, 4), np.uint16), mask=np.full((4, 4), count))
    assert (tree.parents.tolist(), tree.altitudes.tolist()) == ([0] * count, [0] * count)
    assert tree.graph.pairs.shape == (0, 2)
    tree.save(tmp_path / "tree.npz")
    assert_same_hierarchy(segkit.load_hierarchy(tmp_path / "tree.npz"), tree)


def test_a_saved_tree_comes_back_whole(tree, tmp_path):
    tree.save(tmp_path / "tree.npz")
    assert_same_hierarchy(segkit.load_hierarchy(tmp_path / "tree.npz"), tree)


def test_twelve_megapixels_are_saved_and_loaded(photo, tmp_path):
    tree = segkit.build_hierarchy(photo.repeat(30, axis=0).repeat(27, axis=1))
    assert tree.labels.size > 12e6
    tree.save(tmp_path / "tree.npz")
    assert_same_hierarchy(segkit.load_hierarchy(tmp_path / "tree.npz"), tree)


def test_the_size_limit_holds_both_ways(photo, tmp_path, monkeypatch):
    tree = segkit.build_hierarchy(photo)
    tree.save(tmp_path / "tree.npz")
    monkeypatch.setitem(vars(hierarchy_files.HIERARCHY_FORMAT), "max_bytes", 100_000)
    for attempt in (lambda: segkit.load_hierarchy(tmp_path / "tree.npz"), lambda: tree.save(tmp_path / "new.npz")):
        with pytest.raises(segkit.DataError, match="too large"):
            attempt()
    assert not (tmp_path / "new.npz").exists()


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("labels", lambda labels: -labels, "labels holds values outside"),
        ("labels", lambda labels: 2 * labels, "without gaps"),
        ("labels", lambda labels: labels[:50], "gaps|image has the wrong shape"),
        ("image", lambda image: image / 255, "image has the wrong shape or type"),
        ("joins", lambda joins: joins + 10**6, "joins holds values outside"),
        ("joins", np.ones_like, "do not form a tree"),
        ("levels", np.flip, "ascending"),
        ("levels", lambda levels: levels * np.nan, "levels holds values outside"),
        ("pairs", lambda pairs: pairs[::-1], "out of order"),
        ("strengths", lambda strengths: strengths[1:], "strengths has the wrong shape"),
        ("format_version", lambda version: version + 1, "newer"),
        ("format", lambda name: "segkit-metric", "not a segkit-hierarchy file"),
    ],
)
def test_damaged_files(photo, tmp_path, name, change, cause):
    segkit.build_hierarchy(photo, merge_model="plain").save(tmp_path / "tree.npz")
    arrays = dict(np.load(tmp_path / "tree.npz"))
    np.savez(tmp_path / "bad.npz", **{**arrays, name: change(arrays[name])})
    with pytest.raises(segkit.DataError, match=cause):
        segkit.load_hierarchy(tmp_path / "bad.npz")

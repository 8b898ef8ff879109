"""Features from functions, which need no torch. `test_networks.py` has the real networks."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

import segkit
from segkit.features.maps import FeatureMap, network_windows
from segkit.io.windows import Window
from segkit.methods.hierarchy.merging.features_v1.heads import means_along_edges
from segkit.methods.strokes.cues import feature_votes

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
PATCH = 8
ANY = {"merge_model": "any-features"}


def coarse_colours(image):
    return np.asarray(Image.fromarray(image).reduce(PATCH))


def slants(image):
    """How strongly each patch is striped along either diagonal. segkit's own textures cannot tell the two apart."""
    grey = image.mean(axis=2)
    steps = [np.abs(grey - np.roll(grey, (1, side), (0, 1))) for side in (1, -1)]
    return np.dstack([Image.fromarray(step.astype(np.float32)).reduce(PATCH) for step in steps])


def striped(seed, shape=(96, 128)):
    """A simulated picture of two classes that differ only in their stripes' slant, and its labels."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=shape), 20)
    labels = (field > np.median(field)).astype(np.uint8)
    grains = [ndimage.convolve(random.normal(0, 10, shape), stripe) for stripe in (np.eye(4), np.eye(4)[::-1])]
    grey = 128 + np.where(labels, *grains)
    return np.dstack([grey] * 3).astype(np.uint8), labels


class Counting:
    def __init__(self, function):
        self.function, self.shapes = function, []

    def __call__(self, image):
        self.shapes.append(image.shape[:2])
        return self.function(image)


@pytest.fixture(scope="module")
def stripes():
    return [striped(seed) for seed in range(3)]


@pytest.fixture(scope="module")
def classifier(stripes):
    return segkit.learning.train_classifier(stripes, metric="luv", features=slants)


@pytest.fixture(scope="module")
def merge_model(stripes):
    return segkit.learning.train_merge_model(stripes, features=slants, views=1, members=1, verdict=False)


def enlarged(grid, shape):
    return ndimage.zoom(grid, (*np.divide(shape, grid.shape[:2]), 1), order=1, mode="nearest", grid_mode=True)


@given(st.integers(0, 2**32 - 1))
@settings(max_examples=40)
def test_region_means_are_those_of_the_enlarged_grid(seed):
    random = np.random.default_rng(seed)
    shape, size = tuple(random.integers(1, 40, 2)), tuple(random.integers(1, 40, 2))
    grid, labels = random.normal(size=(*random.integers(1, 9, 2), 3)), random.integers(4, size=size)
    means = FeatureMap(shape, 1, {Window.whole(shape): grid}).region_means(labels, 3)
    for label in np.unique(labels):
        np.testing.assert_allclose(means[label], enlarged(grid, size)[labels == label].mean(axis=0), atol=1e-4)


def test_means_along_edges_are_taken_between_the_pixels():
    labels = np.int32([[1, 1, 2, 2], [1, 1, 2, 2], [3, 3, 3, 0]])
    places = FeatureMap(labels.shape, 1, {Window.whole(labels.shape): np.dstack(np.indices(labels.shape))})
    found = means_along_edges(places, labels, np.int32([[1, 2], [1, 3], [2, 3]]))
    np.testing.assert_allclose(found, [[0.5, 1.5], [1.5, 0.5], [1.5, 2]], atol=1e-6)


@pytest.mark.parametrize(("length", "scale"), [(1000, 1), (1001, 1), (3333, 0.5), (1234, 2), (900, 8)])
def test_windows_are_bounded_and_fade_into_each_other(length, scale):
    windows = network_windows((1, length), scale)
    assert max(window.shape[1] for window in windows) * scale <= 1000 + scale
    grids = {window: np.full((1, 1, 1), number) for number, window in enumerate(windows)}
    row = FeatureMap((1, length), scale, grids).region_means(np.arange(length)[None], length - 1)[:, 0]
    assert (row[0], row[-1]) == pytest.approx((0, len(windows) - 1))
    assert np.abs(np.diff(row)).max() < 1.1 * scale / 140


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda image: image[..., 0], r"shape \(rows, columns, channels\), but are uint8 of shape \(100, 150\)"),
        (lambda image: None, "but are object"),
        (lambda image: np.zeros((3, 3, 0)), "but are float64 of shape"),
        (lambda image: np.zeros((384, 7, 11)), "the order is"),
        (lambda image: [[1], [2, 3]], "no NumPy array"),
        (lambda image: np.full((3, 3, 2), np.nan), "NaN"),
        (lambda image: np.full((3, 3, 2), np.inf), "infinite"),
        (7, "a name, a folder or a function, not int"),
        (Path("absent").absolute(), "not a folder"),
    ],
)
def test_bad_sources_are_explained(photo, function, message):
    with pytest.raises(segkit.FeatureError, match=message):
        segkit.segment(photo, features=function, **ANY)


def test_unknown_features_leave_the_default_hierarchy_as_it_is(photo):
    def dinov2(image):  # not even under this name
        return np.random.default_rng(0).normal(size=(7, 11, 8))

    with pytest.warns(segkit.SegkitWarning, match="merged without the features dinov2.*--merge-model any-features"):
        labels = segkit.segment(photo, features=dinov2).labels
    assert np.array_equal(labels, segkit.segment(photo).labels)
    assert not np.array_equal(labels, segkit.segment(photo, features=dinov2, **ANY).labels)


def test_arguments_that_do_not_go_together(photo, stripes):
    five_bands = np.dstack([photo, photo[..., :2]])
    plain = segkit.learning.train_classifier(stripes[:1], metric="luv")
    for call, message in [
        (lambda: segkit.segment(photo, threshold=5, features=slants), "features cannot be used with a threshold"),
        (lambda: segkit.segment(photo, merge_model="plain", features=slants), "plain uses no features"),
        (lambda: segkit.segment(photo, merge_model="any-features"), "needs features"),
        (lambda: segkit.segment(photo, merge_model="dinov2", features=slants), "other weights: dinov2"),
        (lambda: segkit.segment(five_bands, features=slants), "three bands, not 5"),
        (lambda: segkit.load_features(slants, device="cuda"), "device is for a network"),
        (lambda: segkit.classify(photo, plain, features=slants), "trained without features"),
        (lambda: segkit.learning.train_classifier(stripes, feature_scale=2), "only be used with features"),
        (lambda: segkit.learning.train_merge_model(stripes, base="plain"), "only be used with features"),
    ]:
        with pytest.raises(segkit.SegkitError, match=message):
            call()


@pytest.mark.parametrize("command", ["segment", "grow --point 1=3,3 --point 2=9,9", "explore"])
def test_a_missing_extra_and_a_lone_device_get_one_line(cli, photo, monkeypatch, command):
    Image.fromarray(photo).save("photo.png")
    monkeypatch.setitem(sys.modules, "torch", None)
    [error] = cli(*command.split(), "photo.png", "--features", "not/loaded-before").errors
    assert 'pip install ".[networks]"' in error
    [error] = cli(*command.split(), "photo.png", "--device", "cuda").errors
    assert "needs features (--features)" in error


def test_only_a_network_imports_torch():
    program = """
import sys, segkit, skimage.data
segkit.load_merge_model("dinov2")
segkit.grow(skimage.data.coffee()[::4, ::4], points={1: [(5, 5)], 2: [(50, 70)]}, features=lambda image: image)
assert not {"torch", "transformers", "huggingface_hub"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_source_sees_eight_bit_colours_whatever_the_image(photo):
    source = segkit.load_features(lambda image: image)
    assert (source(photo * np.uint16(257)) == photo).all()
    assert (source(photo[..., 0]) == photo[..., :1]).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (3, 2), (40, 40)])
def test_tiny_and_flat_images(shape):
    assert segkit.segment(np.zeros(shape, np.uint8), features=coarse_colours, **ANY).n_segments == 1


def test_features_part_what_colour_and_texture_cannot(merge_model):
    images = [striped(seed) for seed in range(10, 14)]

    def covering(**options):
        trees = [segkit.build_hierarchy(image, **options) for image, _ in images]
        truths = [ndimage.label(labels)[0] * 99 + ndimage.label(labels == 0)[0] for _, labels in images]
        return segkit.evaluation.evaluate(trees, truths, boundaries=False).summary()["covering"]["ods"]

    assert covering(merge_model=merge_model) > covering() + 0.1


def test_hidden_pixels_and_the_features_units_change_nothing(photo):
    mask = np.tri(*photo.shape[:2], 60, dtype=bool)
    labels = segkit.segment(photo, mask=mask, features=coarse_colours, **ANY).labels
    assert (segkit.segment(photo * mask[..., None], mask=mask, features=coarse_colours, **ANY).labels == labels).all()
    assert (
        segkit.segment(photo, mask=mask, features=lambda image: coarse_colours(image) / 1024, **ANY).labels == labels
    ).all()


def test_the_source_runs_once_on_an_image(photo, stripes, tmp_path):
    counting = Counting(coarse_colours)
    segkit.explore(photo, tmp_path / "page.html", ["luv", "lab", "bsds"], features=counting, **ANY)
    segkit.segment(photo, features=counting, n_segments=1000, **ANY)  # which is built twice
    tree = segkit.build_hierarchy(photo, features=counting, detail=0.2, **ANY)
    for row in (5, 50):
        segkit.grow(tree, points={1: [(row, 5)], 2: [(50, 70)]})
    assert len(counting.shapes) == 3

    counting = Counting(slants)
    segkit.learning.train_classifier(stripes, features=counting, feature_scale=2, metric="luv")
    assert counting.shapes == [(192, 256)] * len(stripes)


def test_a_merge_models_file(merge_model, stripes, tmp_path):
    model, path, image = merge_model, tmp_path / "merge.npz", stripes[0][0]
    model.save(path)
    levels = segkit.build_hierarchy(image, merge_model=model).levels
    assert (segkit.build_hierarchy(image, merge_model=path, features=slants).levels == levels).all()
    with pytest.raises(segkit.FeatureError, match="trained with the function slants"):
        segkit.segment(image, merge_model=path)
    with pytest.raises(segkit.FeatureError, match="2 channels of features, but got 3"):
        segkit.segment(image, merge_model=path, features=coarse_colours)


def test_a_verdict_is_against_the_default_for_the_same_features(stripes):
    counting = Counting(slants)
    model = segkit.learning.train_merge_model(
        stripes[:1], validation=stripes[1:], features=counting, views=1, members=1, base="learned", any_features=True
    )
    assert (model.info["verdict"]["against"], model.info["verdict"]["images"]) == ("learned", 2)
    assert counting.shapes.count((96, 128)) == len(stripes)
    assert segkit.segment(stripes[0][0], merge_model=model, features=coarse_colours).n_segments


def test_a_benchmark_gives_features_to_the_models_that_take_them(stripes, tmp_path):
    run = segkit.benchmark(stripes, "luv", merge_models=["learned-v2", "any-features"], features=slants, steps=9)
    without, with_features = (run.scores[name].curve("pri").max() for name in ("luv, learned-v2", "luv, any-features"))
    assert with_features > without


def test_classes_that_only_features_tell_apart(classifier, stripes):
    image, labels = striped(10)
    without = segkit.learning.train_classifier(stripes, metric="luv")
    assert (segkit.classify(image, without).labels == labels).mean() < 0.75
    assert (segkit.classify(image, classifier).labels == labels).mean() > 0.88
    assert classifier.features == "slants"
    assert [each["scale"] for each in classifier.info["features"]["tried"]] == [None, 1, 0.5, 2, 4]


def test_features_that_do_not_help_are_dropped(stripes, tmp_path):
    data = [(np.uint8(image // 4 + labels[..., None] * (150, 0, 0)), labels) for image, labels in stripes]
    model = segkit.learning.train_classifier(data, metric="luv", features=lambda image: np.ones((2, 2, 5)))
    model.save(tmp_path / "model.npz")
    assert model.features is None
    assert "probe_coefficients" not in np.load(tmp_path / "model.npz")
    assert (segkit.classify(data[0][0], tmp_path / "model.npz", features=slants).labels == data[0][1]).mean() > 0.99


def test_tiles_get_the_whole_images_features(classifier, tmp_path):
    image, truth = striped(11, (150, 2200))
    mask = np.ones(truth.shape, bool)
    mask[:, :1000] = False  # a whole window of the network's
    classifier.save(tmp_path / "model.npz")
    whole, counting = segkit.classify(image, classifier, mask=mask).labels, Counting(slants)
    tiles = np.zeros(truth.shape, np.int32)
    segkit.tiled.classify(image, tiles, tmp_path / "model.npz", features=counting, mask=mask, tile=256)
    assert (whole == truth)[mask].mean() > 0.88
    assert (tiles == whole).mean() > 0.999
    windows = network_windows(truth.shape, classifier.info["features"]["scale"])
    assert len([shape for shape in counting.shapes if shape != (224, 224)]) == sum(w.right > 1000 for w in windows)


def test_a_batch_is_done_again_under_another_function(classifier, stripes, tmp_path):
    Image.fromarray(stripes[0][0]).save(tmp_path / "a.png")

    def status(function):
        options = {"model": classifier, "features": function, "skip_existing": True}
        return segkit.run_batch("classify", tmp_path / "a.png", tmp_path / "out", **options).images[0]["status"]

    assert [status(slants), status(slants), status(lambda image: -slants(image))] == ["done", "skipped", "done"]


@pytest.mark.parametrize("damage", [None, np.nan, "shape"])
def test_damaged_files_are_refused(classifier, merge_model, tmp_path, damage):
    for model, load, names in [
        (classifier, segkit.load_classifier, ["probe_coefficients", "probe_scale", "probe_share", "features_name"]),
        (merge_model, segkit.load_merge_model, ["projections", "network2_layer0", "base_level", "features_name"]),
    ]:
        model.save(tmp_path / "a.npz")
        for name in names:
            arrays = dict(np.load(tmp_path / "a.npz"))
            stored = arrays.pop(name)
            if damage:
                arrays[name] = stored[None] if damage == "shape" else np.full(stored.shape, damage)
            np.savez(tmp_path / "b.npz", **arrays)
            with pytest.raises(segkit.DataError, match="damaged"):
                load(tmp_path / "b.npz")


def test_the_strokes_probe_is_scikit_learns_ridge_regression():
    random = np.random.default_rng(0)
    for channels in (5, 200):  # fewer than the marked nodes, and more
        means, areas = random.normal(size=(60, channels)).astype(np.float32), random.uniform(1, 9, 60)
        shares = np.zeros((60, 3))
        shares[np.arange(30), np.arange(30) % 3] = random.dirichlet(np.ones(10), 3).T.ravel()
        inputs = np.column_stack([normalize(means - np.average(means, axis=0, weights=areas)), np.ones(60)])
        ridge = Ridge(0.02, fit_intercept=False).fit(inputs[:30], shares[:30] > 0, shares[:30].sum(axis=1))
        np.testing.assert_allclose(feature_votes(means, areas, shares), ridge.predict(inputs), atol=2e-3)


def test_features_carry_a_label_to_an_unmarked_thing():
    """Three panels, of which the outer two share a slant. The last is nearer to the middle one's stroke."""
    random, panels = np.random.default_rng(0), np.arange(300) // 100
    grains = [ndimage.convolve(random.normal(0, 10, (200, 300)), stripe) for stripe in (np.eye(4), np.eye(4)[::-1])]
    image, seeds = (128 + np.where(panels == 1, *grains)).astype(np.uint8), np.zeros((200, 300), int)
    seeds[20:180, 48:52], seeds[20:180, 148:152] = 1, 2
    tree = segkit.build_hierarchy(image, regions=np.tile(panels, (200, 1)), merge_model="plain")
    assert segkit.grow(tree, seeds).labels[100, 250] == 2
    with pytest.warns(segkit.SegkitWarning, match="as far as DINOv2's"):
        assert segkit.grow(tree, seeds, features=slants).labels[100, 250] == 1

"""A learned space as a distance. `helpers.FORMS` also takes one through the filter, grouping and hierarchy tests."""

import copy
import pickle
from pathlib import Path

import numpy as np
import plain_numpy
import pytest
from helpers import FORMS, random_space
from PIL import Image

import segkit
from segkit.methods.meanshift.filtering import FilterSettings, filtered_colours
from segkit.metrics import LearnedSpace
from segkit.metrics.forms import EuclideanForm
from segkit.metrics.space_map import CompiledMap

SPACE = FORMS["space"]


@pytest.mark.parametrize("bands", [1, 3, 5, 12])
@pytest.mark.parametrize("count", [1, 32, 77])
def test_the_map_is_the_documented_formula(bands, count):
    space, colours = random_space(bands), np.random.default_rng(0).uniform(-5, 260, (count, bands))
    expected = np.array([plain_numpy.space_coordinates(colour, *space.weights) for colour in colours])
    np.testing.assert_allclose(space.transform(colours), expected, atol=1e-9)
    np.testing.assert_allclose(CompiledMap(space.weights)(colours.T.astype(np.float32)).T, expected, atol=1e-4)
    np.testing.assert_allclose(space(colours, colours[0]), np.linalg.norm(expected - expected[0], axis=1), atol=1e-9)


@pytest.mark.parametrize("name", ["bsds-v2", "perceptual-v1"])
def test_shipped_spaces_take_the_fast_path_at_full_precision(name):
    space, colours = segkit.load_metric(name), np.random.default_rng(0).uniform(0, 255, (5000, 3))
    assert isinstance(space.form, EuclideanForm)
    fast = space.form.space.from_rgb(colours.T.astype(np.float32)).T
    assert np.abs(fast - space.transform(colours)).max() < 1e-3 * space.scale


@pytest.mark.parametrize("name", ["bsds", "local", "c2lm"])
def test_bare_names_moved_on_and_kept_their_scale(name):
    latest, first = segkit.load_metric(name), segkit.load_metric(f"{name}-v1")
    assert latest.fingerprint() == segkit.load_metric(f"{name}-v2").fingerprint()
    assert latest.scale == pytest.approx(first.scale, rel=0.07)


def test_perceptual_keeps_distant_colours_apart():
    # It was fitted to close pairs only, so nothing but its fillers keeps it from folding.
    a, b = np.random.default_rng(0).uniform(0, 255, (2, 20_000, 3))
    ratios = segkit.load_metric("perceptual")(a, b) / segkit.load_metric("ciede2000")(a, b)
    assert 0.3 < ratios.min() < ratios.max() < 3


def test_every_pixel_type_gives_the_same_segments(photo):
    expected = segkit.segment(photo, SPACE, threshold=SPACE.scale).labels
    for image in (photo.astype(np.uint16) * 257, photo / 255, photo.astype(np.float32) / 255):
        np.testing.assert_array_equal(segkit.segment(image, SPACE, threshold=SPACE.scale).labels, expected)


def test_sixteen_bits_are_not_narrowed():
    image = np.uint16([[[40_000] * 3, [40_060] * 3]])
    step = SPACE(*segkit.to_colours(image)[0])
    counts = [segkit.segment(image, SPACE, threshold=t, spatial_radius=1).n_segments for t in (0.9 * step, 1.1 * step)]
    assert counts == [2, 1]


@pytest.mark.parametrize("kernel", ["normal", "epanechnikov"])
def test_the_filtered_picture_mixes_the_images_own_colours(photo, kernel):
    image, bandwidth = photo[18:33, 96:117].copy(), 2 * SPACE.scale
    mask = np.random.default_rng(0).random(image.shape[:2]) > 0.2
    filtered = filtered_colours(image, mask, SPACE.form, FilterSettings(bandwidth, 3.5, kernel)).reshape(3, -1).T
    places, own = np.indices(mask.shape).reshape(2, -1).T, image.reshape(-1, 3) / 255
    apart = ((places[:, None] - places) ** 2).sum(axis=2) / 3.5**2
    unlike = ((filtered[:, None] - filtered) ** 2).sum(axis=2) / bandwidth**2
    weights = (apart < 1) * (np.exp(-2 * (apart + unlike)) if kernel == "normal" else unlike < 1) * mask.ravel()
    expected = np.where(mask.reshape(-1, 1), weights @ own / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30), own)
    found = segkit.mean_shift_filter(image, SPACE, spatial_radius=3.5, kernel=kernel, mask=mask)
    np.testing.assert_allclose(found.reshape(-1, 3), expected, atol=1e-5)
    assert np.abs(expected - own).mean() > 0.005


def test_the_filtered_picture_loses_noise_and_keeps_edges():
    halves = np.kron([[0], [1]], np.ones((150, 301), int))  # several bands of rows
    clean = np.array([[180, 60, 50], [60, 110, 190]])[halves]
    noisy = np.uint8(clean + np.random.default_rng(0).integers(-3, 4, clean.shape))
    assert np.abs(segkit.mean_shift_filter(noisy, "bsds-v2") * 255 - clean).max() < 2


def test_round_trips(tmp_path):
    space, colours = random_space(5), np.random.default_rng(0).uniform(0, 255, (9, 5))
    space.save(tmp_path / "space.npz")
    for other in (segkit.load_metric(tmp_path / "space.npz"), pickle.loads(pickle.dumps(space)), copy.deepcopy(space)):
        assert (other.kind, other.bands, other.scale) == ("space", 5, space.scale)
        np.testing.assert_array_equal(other.transform(colours), space.transform(colours))
        assert not any(layer.flags.writeable for layer in other.weights)


def test_other_bands_are_refused_by_name(photo):
    with pytest.raises(segkit.MetricError, match="takes 5 bands"):
        segkit.segment(photo, random_space(5))
    with pytest.raises(segkit.MetricError, match=r"shape \(\.\.\., 5\)"):
        random_space(5).transform([1, 2, 3])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"direct": np.ones((7, 3))}, "two rows for each band"),
        ({"first": np.ones((8, 6))}, "first must have shape"),
        ({"first": np.ones((9, 5))}, "even number of columns"),
        ({"last": np.full((4, 3), np.nan)}, "non-finite"),
        ({"direct": np.zeros((8, 3)), "last": np.zeros((4, 3))}, "all zero"),
        ({"direct": np.full((8, 3), 1e14)}, "too large"),
        ({"scale": 0}, "above 0"),
    ],
)
def test_faulty_arrays(changes, cause):
    with pytest.raises(segkit.MetricError, match=cause):
        LearnedSpace(**{**SPACE.weights._asdict(), "scale": 1.0, **changes})


def test_describe_draws_what_a_space_does(cli, photo):
    Image.fromarray(photo).save("cup.png")
    run = cli("describe", "bsds", "--image", "cup.png", "-o", "effect.svg")
    assert "held-out images" in run.out
    drawn = Path("effect.svg").read_text("utf-8")
    assert "luv: steps between neighbours" in drawn
    assert "bsds: coordinates in false colour" in drawn
    assert "is an input" in cli("describe", "bsds", "--image", "cup.png", "-o", "cup.png").errors[0]


@pytest.mark.parametrize("levels", [1, 3, 40, 256])
def test_repeated_colours_get_their_own_coordinates(levels):
    planes = np.random.default_rng(levels).integers(0, levels, (3, 90_001)).astype(np.float32)
    convert = SPACE.form.space.from_rgb
    np.testing.assert_allclose(convert(planes), convert(planes.astype(float)), atol=1e-3)
    assert convert(planes[:, :0]).shape == (3, 0)

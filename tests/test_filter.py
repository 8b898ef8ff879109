import numpy as np
import plain_numpy
import pytest
from helpers import FORMS

import segkit
from segkit.segmentation.filtering import FilterSettings, filtered_colours


def difference(image, metric, radius=3.5, mask=None, exact=True, **options):
    """How far each filtered pixel is from the plain version's, in bandwidths."""
    bandwidth, space = 2.03 * metric.scale, metric.form.space
    colours = space.from_rgb(image.T.astype(float)).T
    passes = plain_numpy.EXACT if exact else plain_numpy.SPARSE
    distance = plain_numpy.working_distance(metric)
    plain = plain_numpy.mean_shift(colours, distance, bandwidth, radius, valid=mask, passes=passes, **options)
    assert distance(plain, colours).mean() > 0.03 * bandwidth, "the filter must have work to do"
    if space.to_rgb is None:  # its picture is tested in test_space.py
        valid = np.ones(image.shape[:2], bool) if mask is None else mask
        fast = filtered_colours(image, valid, metric.form, FilterSettings(bandwidth, radius, exact=exact, **options))
        return distance(np.moveaxis(fast, 0, 2), plain) / bandwidth
    fast = segkit.mean_shift_filter(
        image, metric, bandwidth=bandwidth, spatial_radius=radius, mask=mask, exact=exact, **options
    )
    return metric(fast * 255, space.to_rgb(plain.T).T.clip(0, 255)) / bandwidth


@pytest.fixture
def crop(photo):
    return photo[18:33, 96:117]


@pytest.mark.parametrize("variant", ["colour", "classic"])
@pytest.mark.parametrize("kernel", ["normal", "epanechnikov"])
@pytest.mark.parametrize("name", FORMS)
def test_exact_filter_is_the_plain_algorithm(crop, name, kernel, variant):
    # Windows have hard edges, so float32 rounding can put a rare pixel on the other side of one.
    errors = difference(crop, FORMS[name], kernel=kernel, variant=variant)
    assert np.median(errors) < 1e-4
    assert np.percentile(errors, 95) < 5e-3


@pytest.mark.parametrize("name", FORMS)
def test_default_filter_is_the_plain_algorithm_on_its_lattices(crop, name):
    assert np.mean(difference(crop, FORMS[name], 7, exact=False)) < 0.02


@pytest.mark.parametrize("name", ["rgb", "local", "numpy"])
@pytest.mark.parametrize(("radius", "exact"), [(7, True), (9.3, True), (11, False)])
def test_wide_windows_and_masks(crop, name, radius, exact):
    mask = np.random.default_rng(0).random(crop.shape[:2]) > 0.2
    assert np.median(difference(crop, FORMS[name], radius, mask, exact)) < (1e-3 if exact else 0.02)


@pytest.mark.parametrize("name", ["rgb", "local", "ciede2000"])
def test_rows_longer_than_one_run(photo, name):
    strip = np.hstack([photo[20:23], photo[50:53]])
    assert np.percentile(difference(strip, FORMS[name], 5, exact=False, kernel="epanechnikov"), 80) < 1e-3


def test_noise_goes_and_single_pixels_stay():
    image = (100 + np.random.default_rng(0).normal(0, 3, (40, 40, 3))).astype(np.uint8)
    image[11, :], image[20, 21] = (200, 0, 0), (0, 0, 200)
    filtered = segkit.mean_shift_filter(image, "rgb", bandwidth=20) * 255
    assert filtered[25:].std(axis=(0, 1)).max() < 0.5
    np.testing.assert_allclose(filtered[11], image[11], atol=0.01)
    np.testing.assert_allclose(filtered[20, 21], image[20, 21], atol=0.01)


@pytest.mark.parametrize("name", ["rgb", "global", "ciede2000", "space"])
@pytest.mark.parametrize("exact", [False, True])
def test_extreme_bandwidths(crop, name, exact):
    unchanged, flattened = (
        segkit.mean_shift_filter(crop, FORMS[name], bandwidth=b, exact=exact) for b in (1e-300, 1e300)
    )
    np.testing.assert_allclose(unchanged * 255, crop, atol=0.01)
    most = 0.9 if name == "space" else 0.5  # a space's picture is a mean over one window, not ten passes
    assert flattened.std(axis=(0, 1)).max() < most * unchanged.std(axis=(0, 1)).max()

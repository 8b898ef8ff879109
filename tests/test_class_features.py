"""What a classifier reads, and its logistic regression, against SciPy and plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, optimize, stats

from segkit.learning.classes.logistic import fit_logistic
from segkit.methods.classes.blurring import blurred
from segkit.methods.classes.features import describe_pixels, describe_planes
from segkit.metrics import RGB

SPREADS = st.sampled_from([1, 2, 3, 3.5, 7])


@settings(max_examples=60)
@given(st.integers(1, 70), st.integers(1, 70), SPREADS, SPREADS, st.sampled_from([3, 4]))
def test_blurring_is_scipys(height, width, down, across, truncate):
    planes = np.random.default_rng(height).normal(3, 1, (2, height, width)).astype(np.float32)
    expected = ndimage.gaussian_filter(planes, (0, down, across), truncate=truncate)
    np.testing.assert_array_max_ulp(blurred(planes, down, across, truncate), expected)
    np.testing.assert_array_max_ulp(blurred(np.asfortranarray(planes[1]), down, across, truncate), expected[1])


def test_texture_has_no_seams_between_bands_of_rows():
    pixels = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    planes = describe_planes(pixels, np.ones((300, 400), bool), np.zeros((3, 300, 400), np.float32), 1.0)
    sharp = np.log(pixels.sum(axis=2) + 24.0) - 1
    soft = ndimage.gaussian_filter(sharp, 2)
    slopes = [
        ndimage.correlate1d(plane, [-0.5, 0, 0.5], axis, mode="nearest") for plane in (sharp, soft) for axis in (1, 0)
    ]
    np.testing.assert_allclose(planes[3], sharp, atol=1e-5)
    np.testing.assert_allclose(planes[6:], np.abs([*slopes, sharp - soft]), atol=1e-5)


@pytest.mark.parametrize(("dtype", "step"), [(np.uint8, 1), (np.uint16, 257)])
def test_a_pixel_is_described_with_the_mean_around_it(dtype, step):
    pixels = np.random.default_rng(0).integers(0, 255 * step, (5, 14, 3), dtype)[:, ::2]
    features = describe_pixels(pixels, *np.divmod(np.arange(35), 7), RGB())
    around = ndimage.uniform_filter(pixels / step, (3, 3, 1), mode="nearest")
    np.testing.assert_allclose(features[:, :3], (pixels / step).reshape(-1, 3), rtol=1e-6)
    np.testing.assert_allclose(features[:, 6:9], around.reshape(-1, 3), rtol=1e-6)


@pytest.mark.parametrize("C", [0.01, 3])
def test_logistic_regression_has_the_penalty_that_was_asked_for(C):
    random = np.random.default_rng(0)
    rows, weights = stats.zscore(random.normal(size=(60, 3))), random.uniform(0.5, 2, 60)
    signs = np.sign(rows[:, 0] + random.normal(size=60))

    def loss(line):
        return C * weights @ np.logaddexp(0, -signs * (rows @ line[:3] + line[3])) + line[:3] @ line[:3] / 2

    found = fit_logistic(rows, (signs > 0).astype(int), 2, C, weights)
    np.testing.assert_allclose(found[:, 1], optimize.minimize(loss, np.zeros(4)).x, atol=0.02)

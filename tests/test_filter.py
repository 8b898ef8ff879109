import numpy as np
import plain_numpy
import pytest
from helpers import FORMS

import segkit
from segkit._support import simd
from segkit.methods.meanshift.filtering import PASSES, FilterSettings, filtered_colours, stencils, strip
from segkit.methods.meanshift.grouping import GroupSettings
from segkit.methods.meanshift.tiles import ThresholdInTiles
from segkit.metrics import delta_e_2000, spaces
from segkit.metrics.native import _measure_batch, new_batch


def listed(stencil):
    areas = np.exp((stencil.nearness.astype(float) + stencil.spread - simd.BITS_OF_ONE) / simd.BITS_PER_E_FOLD)
    half = list(zip(stencil.down.astype(int), stencil.across.astype(int), areas, strict=True))
    return half + [(-down, -across, area) for down, across, area in half]


def plain_filter(colours, distance, settings, mask):
    bandwidth, radius = settings.bandwidth, settings.spatial_radius
    options = {"kernel": settings.kernel, "variant": settings.variant}
    if settings.exact or settings.on_lattice or options != {"kernel": "normal", "variant": "colour"}:
        passes = plain_numpy.EXACT if settings.exact else plain_numpy.SPARSE
        return plain_numpy.mean_shift(colours, distance, bandwidth, radius, valid=mask, passes=passes, **options)
    schedule = [listed(stencils.spiral(radius, number)) for number in range(PASSES)]
    return plain_numpy.mean_shift_by_stencils(colours, distance, bandwidth, radius, schedule, mask)


def filtered(image, metric, settings, mask=None, passes=PASSES):
    valid = np.ones(image.shape[:2], bool) if mask is None else mask
    return np.moveaxis(filtered_colours(image, valid, metric.form, settings, passes), 0, 2)


def difference(image, metric, radius=3.5, mask=None, exact=True, **options):
    """How far each filtered pixel is from the plain version's, in bandwidths."""
    bandwidth, space = 2.03 * metric.scale, metric.form.space
    colours = space.from_rgb(image.T.astype(float)).T
    settings = FilterSettings(bandwidth, radius, exact=exact, **options)
    distance = plain_numpy.working_distance(metric)
    plain = plain_filter(colours, distance, settings, mask)
    assert distance(plain, colours).mean() > 0.03 * bandwidth, "the filter must have work to do"
    if space.to_rgb is None or "on_lattice" in options:  # a space's picture is tested in test_space.py
        return distance(filtered(image, metric, settings, mask), plain) / bandwidth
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
@pytest.mark.parametrize("on_lattice", [False, True])
def test_sparse_filters_are_the_plain_algorithm_on_their_samples(crop, name, on_lattice):
    most = 0.05 if name == "ciede2000" and not on_lattice else 0.02  # near forms are only close to the distance
    assert np.mean(difference(crop, FORMS[name], 7, exact=False, on_lattice=on_lattice)) < most


@pytest.mark.parametrize("name", ["luv", "local", "ciede2000"])
def test_default_filter_stays_near_the_exact_one(photo, name):
    metric, errors = FORMS[name], []
    distance, bandwidth = plain_numpy.working_distance(metric), 2 * metric.scale
    exact = filtered(photo, metric, FilterSettings(bandwidth, exact=True))
    for on_lattice in (False, True):
        errors.append(distance(filtered(photo, metric, FilterSettings(bandwidth, on_lattice=on_lattice)), exact).mean())
    assert errors[0] < min(1.1 * errors[1], 0.15 * bandwidth)


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("radius", [1, 7 / 3, 4.9])
def test_one_pass_is_the_same_by_stencil_and_by_windows(crop, name, radius):
    metric, mask = FORMS[name], np.random.default_rng(0).random(crop.shape[:2]) > 0.2
    by_stencil, by_windows = (
        filtered(crop, metric, FilterSettings(metric.scale, radius, on_lattice=choice), mask, 1)
        for choice in (False, True)
    )
    np.testing.assert_allclose(by_stencil, by_windows, atol=1e-3)


@pytest.mark.parametrize("radius", [5, 7, 12.5, 100])
def test_stencils_stand_for_their_disc_and_stay_inside_a_tiles_margin(radius):
    schedule = [stencils.spiral(radius, number) for number in range(PASSES)]
    areas = [1 + sum(area for _, _, area in listed(stencil)) for stencil in schedule[1:]]
    assert np.mean(areas) == pytest.approx(np.pi * (stencils.REACH * radius) ** 2, rel=0.03)
    tiles = ThresholdInTiles(FilterSettings(1, radius), GroupSettings(1))
    assert sum(max(stencil.reach) for stencil in schedule) < tiles.margin


@pytest.mark.parametrize("name", ["luv", "c2lm"])
@pytest.mark.parametrize(("height", "passes"), [(353, 10), (540, 10), (177, 10), (97, 1)])
def test_strips_change_nothing(photo, name, height, passes, monkeypatch):
    image, settings = np.tile(photo[:, :37], (9, 1, 1))[:height], FilterSettings(2 * FORMS[name].scale)
    mask = np.random.default_rng(0).random(image.shape[:2]) > 0.1
    whole = filtered(image, FORMS[name], settings, mask, passes)
    monkeypatch.setattr(strip, "STRIP_PIXELS", 1)
    np.testing.assert_array_equal(filtered(image, FORMS[name], settings, mask, passes), whole)
    np.testing.assert_allclose(whole[~mask], FORMS[name].form.space.from_rgb(image[~mask].T * 1.0).T, atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 9), (40, 1)])
def test_thin_images(photo, shape):
    image, settings = photo[30 : 30 + shape[0], 90 : 90 + shape[1]].copy(), FilterSettings(40)
    plain = plain_filter(image * 1.0, FORMS["rgb"], settings, None)
    assert np.abs(filtered(image, FORMS["rgb"], settings) - plain).mean() < 0.02 * settings.bandwidth


def test_the_default_filter_does_not_depend_on_where_the_image_starts(photo):
    image, settings = np.tile(photo, (2, 2, 1))[:200, :200], FilterSettings(9)
    whole, cropped = (filtered(each, FORMS["luv"], settings) for each in (image, image[3:, 5:].copy()))
    np.testing.assert_array_equal(whole[93:, 95:], cropped[90:, 90:])


def test_near_forms_are_ciede2000_for_close_colours():
    random = np.random.default_rng(0)
    rgb = random.uniform(0, 255, (3, 4000))
    rgb[:, :50] = rgb[0, :50]  # greys
    lab, step = spaces.rgb_to_lab(rgb), random.normal(0, 1e-3, rgb.shape)
    batch = new_batch(4000)
    batch[:3, :4000] = lab
    _measure_batch(FORMS["ciede2000"].form.near_callback(), batch, 4000)
    lightness, aa, bb, ab, ga, gb = batch[:6, :4000]

    def error(d):
        colour_part = (aa * d[1] ** 2 + bb * d[2] ** 2 + ab * d[1] * d[2]) / (1 + ga * d[1] + gb * d[2]) ** 2
        return np.abs(np.sqrt(lightness * d[0] ** 2 + colour_part) / delta_e_2000(lab.T, (lab + d).T) - 1)

    assert error(step).max() < 2e-3
    assert error(5000 * step).mean() < 0.04  # a bandwidth or so apart


@pytest.mark.parametrize("convert", [spaces.rgb_to_luv, spaces.rgb_to_lab])
def test_compiled_conversions_have_float32_precision(convert):
    rgb = np.random.default_rng(0).uniform(0, 255, (3, 7, 9001)).astype(np.float32)
    rgb[:, 0, :256], rgb[:, 1] = np.arange(256), rgb[:, 1] / 20
    assert convert(rgb).dtype == np.float32
    np.testing.assert_allclose(convert(rgb), convert(rgb.astype(float)), atol=3e-4)
    assert not convert(rgb)[:, 0, 0].any()


@pytest.mark.parametrize("name", ["rgb", "local", "numpy"])
@pytest.mark.parametrize(("radius", "exact"), [(7, True), (9.3, True), (11, False)])
def test_wide_windows_and_masks(crop, name, radius, exact):
    mask = np.random.default_rng(0).random(crop.shape[:2]) > 0.2
    assert np.median(difference(crop, FORMS[name], radius, mask, exact)) < (1e-3 if exact else 0.02)


@pytest.mark.parametrize("name", ["rgb", "local", "ciede2000"])
def test_rows_longer_than_one_run(photo, name):
    strip = np.hstack([photo[20:23], photo[50:53]])
    assert np.percentile(difference(strip, FORMS[name], 5, exact=False, kernel="epanechnikov"), 80) < 1e-3
    errors = difference(np.hstack([strip, strip]), FORMS[name], 5, exact=False)
    assert errors.mean() < (0.05 if name == "ciede2000" else 0.02)


def test_a_function_is_shown_only_the_images_colours(crop):
    mask, image = np.random.default_rng(0).random(crop.shape[:2]) > 0.7, crop // 2 + 100
    mask[3], seen = False, []

    def distance(a, b):
        seen.extend([a.min(), a.max(), b.min(), b.max()])
        return np.abs(a - b).sum(axis=1)

    metric = segkit.load_metric(distance)
    filtered(image, metric, FilterSettings(metric.scale), mask)
    seen.clear()  # of the colours that it was first tried on
    filtered(image, metric, FilterSettings(30), mask)
    assert 99 < min(seen) < max(seen) < 228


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

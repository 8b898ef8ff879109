import pickle
import warnings

import numba
import numpy as np
import pytest
from helpers import FORMS, city_block, random_c2lm

import segkit
from segkit.metrics import C2LM, LocalMetric, Mahalanobis, delta_e_2000, load_metric, spaces
from segkit.metrics.native import measure_planes
from segkit.metrics.regional import fit_quadratic_forms

with warnings.catch_warnings(action="ignore"), np.printoptions():
    import colour

RANDOM = np.random.default_rng(1)
A, FAR = RANDOM.uniform(0, 255, (2, 3000, 3))
A[:100] = A[:100, :1]
NEAR = (A + RANDOM.normal(0, 4, A.shape)).clip(0, 255)


def compiled(form, a, b):
    with form.callback() as callback:
        return measure_planes(callback, a.T, b.T)


@pytest.mark.parametrize("b", [NEAR, FAR])
def test_formulas_match_colour_science(b):
    white = colour.XYZ_to_xy(colour.sRGB_to_XYZ([1.0, 1, 1]))
    xyz = [colour.sRGB_to_XYZ(rgb / 255) for rgb in (A, b)]
    lab, luv = ([convert(each, white) for each in xyz] for convert in (colour.XYZ_to_Lab, colour.XYZ_to_Luv))
    np.testing.assert_allclose(load_metric("lab")(A, b), colour.delta_E(*lab, method="CIE 1976"), atol=1e-9)
    np.testing.assert_allclose(load_metric("luv")(A, b), np.linalg.norm(luv[0] - luv[1], axis=1), atol=1e-9)
    np.testing.assert_allclose(load_metric("ciede2000")(A, b), colour.delta_E(*lab, method="CIE 2000"), atol=1e-5)


def test_sharmas_pairs(reference_data):
    table = np.loadtxt(reference_data / "reference/sharma-ciede2000.csv", delimiter=",", skiprows=1)
    first, second, expected = table[:, :3], table[:, 3:6], table[:, 6]
    np.testing.assert_allclose(delta_e_2000(first, second), expected, atol=5e-5)
    np.testing.assert_allclose(delta_e_2000(second, first), expected, atol=5e-5)
    # At exactly opposite hues the formula jumps, and float32 may land on either side.
    continuous = np.abs(first[:, 1:] + second[:, 1:]).sum(axis=1) > 0
    np.testing.assert_allclose(
        compiled(load_metric("ciede2000").form, first, second)[continuous], expected[continuous], atol=2e-4
    )


@pytest.mark.parametrize("space", [spaces.LAB, spaces.LUV])
def test_spaces_invert(space):
    colours = np.vstack([A, [[0, 0, 0], [255, 255, 255], [0, 0, 1]]]).T
    np.testing.assert_allclose(space.to_rgb(space.from_rgb(colours)), colours, atol=1e-6)


@pytest.mark.parametrize("metric", [*FORMS.values(), random_c2lm(19)], ids=[*FORMS, "c2lm of 19"])
def test_compiled_form_is_the_same_distance(metric):
    for b in (NEAR, FAR):
        working = (metric.form.space.from_rgb(colours.T).T for colours in (A, b))
        np.testing.assert_allclose(compiled(metric.form, *working), metric(A, b), rtol=1e-4, atol=0.01)


@pytest.mark.parametrize("name", FORMS)
def test_distances_are_symmetric_and_broadcast(name):
    metric = FORMS[name]
    np.testing.assert_allclose(metric(A, FAR), metric(FAR, A), atol=1e-9)
    assert not metric(A, A).any()
    assert metric(A[:4, None], FAR[:5]).shape == (4, 5)
    assert metric(A[:0], A[:0]).shape == (0,)
    assert metric(np.uint8([10, 0, 0]), np.uint8([200, 0, 0])) == metric([10.0, 0, 0], [200.0, 0, 0]) > 0


@pytest.mark.parametrize("k", ["5", "20", "50"])
def test_local_metric_on_the_published_matrices(published, k):
    centres, matrices, shared = (np.array(published[k][key]) for key in ("centres", "matrices", "global_matrix"))
    expected = []
    for a, b in zip(A[:500], NEAR[:500], strict=True):
        i, j = (np.linalg.norm(centres - c, axis=1).argmin() for c in (a, b))
        expected.append(np.sqrt((a - b) @ (matrices[i] if i == j else shared) @ (a - b)))
    np.testing.assert_allclose(LocalMetric(centres, matrices, shared)(A[:500], NEAR[:500]), expected, rtol=1e-9)


def test_c2lm_by_hand():
    weights = [[[1, 0], [0.25, 0.75]], [[0.25, 0.75], [0, 1]]]
    metric = C2LM([[0, 0, 0], [100, 0, 0]], [np.eye(3), 4 * np.eye(3)], weights)
    assert metric([[0, 0, 0], [40, 0, 0], [90, 0, 0]], [[10, 0, 0], [60, 0, 0], [100, 0, 0]]).tolist() == [10, 35, 20]


def test_fitted_forms_are_exact_for_proportional_models():
    matrix = FORMS["global"].matrix
    fitted = fit_quadratic_forms(np.array([matrix, 9 * matrix]), np.array([[0.5, 0.5]]))
    np.testing.assert_allclose(fitted[0], 4 * matrix)


@pytest.mark.parametrize(
    ("colours", "cause"),
    [
        (np.zeros(3, np.uint16), "uint16"),
        (np.zeros(4), "shape"),
        ([np.nan, 0, 0], "NaN"),
        (np.zeros((2, 3)), "broadcast"),
    ],
)
def test_bad_colours(colours, cause):
    with pytest.raises(ValueError, match=cause):
        load_metric("rgb")(colours, np.zeros((3, 3)))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda a, b: a - b, "one number per pair"),
        (lambda a, b: (a - b)[:, 0], "not negative"),
        (lambda a, b: a[:, 0] * np.nan, "finite"),
    ],
)
def test_wrong_functions_are_named(photo, function, cause):
    with pytest.raises(segkit.MetricError, match=cause):
        segkit.segment(photo, function, threshold=5)


def test_an_error_deep_in_a_users_function_comes_out():
    def fussy(a, b):
        if (a == 0).any():
            raise KeyError("black")
        return city_block(a, b)

    with pytest.raises(KeyError, match="black"):
        segkit.segment(np.zeros((9, 9), np.uint8), fussy, threshold=5)


def test_numba_functions_of_arrays_run_and_are_checked(photo):
    @numba.njit
    def ratio(a, b):
        return np.abs(a[:, 0] - b[:, 0]) / (a[:, 0] + b[:, 0])

    lifted = np.maximum(photo, 1)
    expected = segkit.segment(lifted, ratio.py_func, threshold=0.05)
    np.testing.assert_array_equal(segkit.segment(lifted, ratio, threshold=0.05).labels, expected.labels)
    with pytest.raises(segkit.MetricError, match="gave nan"):
        segkit.segment(np.zeros((9, 9), np.uint8), ratio, threshold=0.05)


def test_defaults_follow_a_distances_units(photo):
    small, large = (segkit.segment(photo, lambda a, b, unit=unit: unit * city_block(a, b)) for unit in (1 / 1024, 64))
    assert small.n_segments > 2
    np.testing.assert_array_equal(small.labels, large.labels)


def test_used_metrics_pickle_and_cannot_go_stale(photo):
    metric = Mahalanobis(np.eye(3))
    segkit.segment(photo, metric, threshold=5)
    assert pickle.loads(pickle.dumps(metric))([0, 0, 0], [3, 4, 0]) == 5
    with pytest.raises(ValueError, match="read-only"):
        metric.matrix[0, 0] = 2

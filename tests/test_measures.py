import csv

import numpy as np
import pytest
from scipy import ndimage, optimize
from scipy.io import loadmat
from scipy.spatial.distance import cdist
from skimage import metrics, morphology

import segkit
from segkit import evaluation
from segkit.measures.contours import label_boundaries, thin, thin_places
from segkit.measures.displacement import distance_map, distances_at
from segkit.measures.matching import in_strips, largest_matching, matched_pixels


def blobs(seed, shape=(14, 17)):
    return (ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2) * 12).astype(int)


@pytest.mark.parametrize("seed", range(8))
def test_region_measures_from_their_definitions(seed):
    labels, truth = blobs(seed), blobs(seed + 100)
    ours, theirs = (each.ravel()[:, None] == each.ravel() for each in (labels, truth))
    shared = (ours & theirs).sum(axis=1)
    iou = (shared / (ours | theirs).sum(axis=1)).reshape(truth.shape)
    edges = [np.argwhere(np.any(np.gradient(each), axis=0)) for each in (labels, truth)]
    expected = {
        "pri": (ours == theirs)[np.triu_indices(labels.size, 1)].mean(),
        "vi": metrics.variation_of_information(labels - labels.min(), truth - truth.min()).sum(),
        "gce": min(np.mean(1 - shared / each.sum(axis=1)) for each in (ours, theirs)),
        "covering": np.mean([iou[truth == region].max() for region in truth.flat]),
        "bde": np.mean([cdist(*edges).min(axis=axis).mean() for axis in (0, 1)]),
    }
    for name, value in expected.items():
        assert getattr(evaluation, name)(labels, truth) == pytest.approx(value, abs=1e-12)
    assert evaluation.region_scores(labels, [truth, truth]) == pytest.approx(
        expected | {"n_segments": len(np.unique(labels))}
    )


@pytest.mark.parametrize(
    "rename",
    [
        lambda x: x * 2**58,
        lambda x: (x + 50).astype(np.uint64) + np.uint64(2**63),
        lambda x: (x + 20).astype(">u2") * 3,
        lambda x: x * 1.0,
        np.ndarray.tolist,
    ],
)
def test_any_integers_serve_as_labels(rename):
    labels, truths = blobs(0), [blobs(1), blobs(2)]
    for score in (evaluation.region_scores, evaluation.boundary_score):
        assert score(rename(labels), [rename(truth) for truth in truths]) == pytest.approx(
            score(labels, np.array(truths))
        )


def test_perfect_and_trivial_results():
    truth = blobs(0)
    assert evaluation.region_scores(truth, truth) == {
        "pri": 1,
        "vi": 0,
        "gce": 0,
        "covering": 1,
        "bde": 0,
        "n_segments": len(np.unique(truth)),
    }
    assert evaluation.boundary_score(truth, truth).f == 1
    assert evaluation.boundary_score(truth * 0, truth).f == 0
    assert evaluation.pri([[5]], [[7]]) == 1


@pytest.mark.parametrize(
    ("labels", "truths", "cause"),
    [
        (blobs(0).T, blobs(1), "transposed"),
        (blobs(0) + 0.5, blobs(1), "whole numbers"),
        (np.zeros((14, 17, 3), int), blobs(1), "2-D"),
        (blobs(0), [], "no segmentation"),
        (blobs(0), [blobs(1), blobs(1).T], "differ in shape"),
    ],
)
def test_bad_maps_are_named(labels, truths, cause):
    with pytest.raises(segkit.SegkitError, match=cause):
        evaluation.pri(labels, truths)


@pytest.mark.parametrize("seed", range(12))
def test_thinning_and_distances_match_the_libraries(seed):
    random = np.random.default_rng(seed)
    image = random.random(random.integers(1, 40, 2)) < (0.01, 0.4, 0.8)[seed % 3]
    image.flat[random.integers(image.size)] = True
    np.testing.assert_array_equal(thin(image), morphology.thin(image))
    blobs = ndimage.gaussian_filter(random.normal(size=(60, 50)), 4) > 0
    np.testing.assert_array_equal(thin(blobs), morphology.thin(blobs))
    expected = ndimage.distance_transform_edt(~image).ravel()
    np.testing.assert_allclose(distance_map(image), expected)
    np.testing.assert_allclose(distances_at(image, *np.indices(image.shape).reshape(2, -1)), expected)


def best_matching(drawn, found, radius):
    """Its size and its total gain, from SciPy's dense solver."""
    distances = cdist(drawn, found)
    gains = np.where(distances <= radius, 10_000 - distances, 0)
    chosen = gains[optimize.linear_sum_assignment(gains, maximize=True)]
    return np.count_nonzero(chosen), chosen.sum()


def wavy_bands(random, shape):
    return (ndimage.gaussian_filter(random.normal(size=shape), 12) * 60).astype(int)


@pytest.mark.parametrize("seed", range(40))
def test_matching_is_largest_and_cheapest(seed):
    random = np.random.default_rng(seed)
    if seed < 25:
        shape, radius = (20, 20), random.choice([0.5, 1, 2.5, 5, 40])
        drawn, found = (np.argwhere(random.random(shape) < random.uniform(0.03, 0.3)) for _ in range(2))
    else:  # curves, along which one more pair shifts many others
        shape, radius = (70, 90), random.uniform(4, 25)
        drawn, found = (thin_places(label_boundaries(wavy_bands(random, shape))) for _ in range(2))
    strips, drawn = in_strips(found, shape, radius), np.ascontiguousarray(drawn)
    matched, (size, gain) = matched_pixels(drawn, strips), best_matching(drawn, found, radius)

    assert best_matching(drawn, found[matched], radius) == pytest.approx((size, gain), abs=1e-6)
    assert matched.sum() == largest_matching(drawn, strips).size == size


def test_equally_near_pixels_are_matched_in_reading_order():
    found = np.array([[4, 6], [5, 5], [5, 7], [6, 6]])
    assert matched_pixels(np.array([[5, 6]]), in_strips(found, (9, 9), 3)).tolist() == [True, False, False, False]


@pytest.mark.parametrize("people", [1, 2])
def test_boundaries_match_up_to_the_radius_of_a_large_image(people):
    truth = np.zeros((1200, 1600), int)  # 0.0075 of the diagonal is 15
    truth[:, 800:] = 1
    near, far = (
        evaluation.boundary_score(np.roll(truth, -step, 1).cumsum(1) > 0, [truth] * people) for step in (15, 16)
    )
    assert near == (1200 * people, 1200 * people, 1200, 1200)
    assert far == (0, 1200 * people, 0, 1200)
    assert evaluation.boundary_score(np.zeros_like(truth), [truth] * people) == (0, 1200 * people, 0, 0)


@pytest.mark.parametrize(("results", "test"), [("ucm2", 1), ("png", 2), ("segs", 4)])
def test_the_official_benchmarks_example(reference_data, results, test):
    root = reference_data / "bsds-bench"
    scores = evaluation.evaluate(root / results, root, steps=5, contours=results == "png")
    summary = scores.summary()

    def official(name):
        return np.loadtxt(root / f"test_{test}/eval_{name}.txt")

    assert [summary["f"]["ods"], summary["f"]["ois"]] == pytest.approx(official("bdry")[[3, 6]], abs=3e-3)
    np.testing.assert_allclose(
        np.transpose([scores.curve(name) for name in ("recall", "precision", "f")]),
        official("bdry_thr")[:, 1:],
        atol=3e-3,
    )
    if results != "png":
        best = {name: [summary[name][key] for key in ("level", "ods", "ois")] for name in ("pri", "vi", "covering")}
        assert best["pri"] + best["vi"] == pytest.approx(official("RI_VOI"), abs=1e-5)
        assert best["covering"] == pytest.approx(official("cover")[:3], abs=1e-5)
        np.testing.assert_allclose(
            np.transpose([scores.curve("pri"), scores.curve("vi")]), official("RI_VOI_thr")[:, 1:], atol=1e-5
        )
        np.testing.assert_allclose(scores.curve("covering"), official("cover_th")[:, 1], atol=1e-5)


def test_yangs_toolbox(reference_data):
    rows = list(csv.DictReader((reference_data / "reference/yang-toolbox-scores.csv").read_text().splitlines()))
    assert len(rows) == 12
    for row in rows:
        segs, scale = loadmat(reference_data / f"bsds-bench/segs/{row['image']}.mat")["segs"][0], int(row["scale"])
        truth = evaluation.read_ground_truth(reference_data / f"bsds-bench/groundTruth/{row['image']}.mat")
        scores = evaluation.region_scores(segs[scale - 1] * (scale > 0), truth)
        for name, digits in (("pri", 6), ("vi", 6), ("gce", 6), ("bde", 4)):
            # A little over half a digit, since the toolbox's distance maps are single precision.
            assert scores[name] == pytest.approx(float(row[name]), abs=0.6 * 10**-digits)

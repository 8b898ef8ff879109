"""Areas and counts, corrected by a random check."""

import json

import numpy as np
import pytest
from raster_helpers import write_geotiff
from scipy import optimize, stats
from scipy.special import xlogy

import segkit
from segkit._support.files import to_json
from segkit.evaluation import (
    count_in_windows,
    estimate_areas,
    estimate_areas_from_strata,
    estimate_count,
    sample_images,
    sample_points,
)
from segkit.evaluation.areas import area_table, why_too_small
from segkit.evaluation.totals import count_table
from segkit.results.class_map import ClassMap
from segkit.results.points import PointSample, draw_points

pytestmark = pytest.mark.filterwarnings("error")

# Olofsson et al. (2014), tables 8 and 9. The rows are the map's classes.
OLOFSSON_PIXELS = {"deforestation": 200_000, "gain": 150_000, "forest": 3_200_000, "non-forest": 6_450_000}
OLOFSSON_POINTS = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])


def from_confusion(areas, confusion):
    keys = np.array(list(areas))
    mapped, true = (keys[each.ravel().repeat(np.ravel(confusion))].tolist() for each in np.indices(np.shape(confusion)))
    return estimate_areas_from_strata(areas, mapped, true)


def class_map(labels, names, valid=None):
    valid = np.ones(labels.shape, bool) if valid is None else valid
    return ClassMap(labels, names, np.ones(labels.shape, np.float32), np.zeros((*labels.shape, 3), np.uint8), valid)


def stripes(shape=(60, 100), cuts=(70, 95)):
    return np.broadcast_to(np.searchsorted(cuts, np.arange(shape[1]), "right"), shape).copy()


def test_the_example_of_olofsson_et_al():
    table = from_confusion({name: 0.09 * pixels for name, pixels in OLOFSSON_PIXELS.items()}, OLOFSSON_POINTS)
    assert table["estimate"] == pytest.approx([21_158, 11_686, 285_770, 581_386], abs=0.5)
    margins = np.array([6_158, 3_756, 15_510, 16_282])
    assert 1.96 * table["standard_error"] == pytest.approx(margins, abs=0.5)
    assert table["users_accuracy"] == pytest.approx([0.88, 0.73, 0.93, 0.96], abs=0.005)
    assert table["producers_accuracy"] == pytest.approx([0.75, 0.85, 0.93, 0.96], abs=0.005)
    widths = (table["high"] - table["low"]) / (2 * margins)
    assert widths[[0, 2, 3]] == pytest.approx(1, abs=0.05)
    assert 1 < widths[1] < 1.2  # no gain was seen among the forest's 165 points, which does not show that there is none


def test_a_map_gives_what_its_strata_give():
    labels = np.repeat([1, 2, 3, 4], np.array(list(OLOFSSON_PIXELS.values())) // 1000).reshape(100, 100)
    points = np.vstack([np.argwhere(labels == label)[:n] for label, n in enumerate(OLOFSSON_POINTS.sum(axis=1), 1)])
    table = estimate_areas(labels, points, np.tile([1, 2, 3, 4], 4).repeat(OLOFSSON_POINTS.ravel()))
    assert table["area"].tolist() == [200, 150, 3200, 6450]
    assert 90 * table["estimate"] == pytest.approx([21_158, 11_686, 285_770, 581_386], abs=0.5)
    assert table["estimate_share"].sum() == pytest.approx(1)


def test_the_interval_is_that_of_a_general_optimiser():
    sizes, yes, points = np.array([0.1, 0.3, 0.6]), np.array([40, 6, 2]), np.array([50, 60, 90])
    table = from_confusion(dict(enumerate(sizes)), np.column_stack([yes, points - yes, [0, 0, 0]]))

    def likelihood(p):
        return (xlogy(yes, p) + xlogy(points - yes, 1 - p)).sum()

    allowed = {
        "type": "ineq",
        "fun": lambda p: stats.chi2.ppf(0.95, 1) - 2 * (likelihood(yes / points) - likelihood(p)),
    }
    for sign, end in ((1, "low"), (-1, "high")):
        best = optimize.minimize(
            lambda p, sign=sign: sign * sizes @ p, yes / points, bounds=[(1e-6, 1 - 1e-6)] * 3, constraints=allowed
        )
        assert table[end][0] == pytest.approx(sizes @ best.x, abs=1e-4)


def test_a_sample_with_no_errors_gives_the_rule_of_three():
    table = from_confusion({"soil": 900, "plant": 100}, [[150, 0], [0, 50]])
    assert table["estimate"].tolist() == [900, 100]
    assert table["low"][1] == pytest.approx(100 * 0.05 ** (1 / 50), rel=1e-3)
    assert table["high"][1] == pytest.approx(100 + 900 * (1 - 0.05 ** (1 / 150)), rel=1e-3)


@pytest.mark.parametrize(("missed", "false"), [(0.015, 0.02), (0.004, 0.2)])
def test_areas_are_covered(missed, false):
    """Exactly, over all likely samples."""
    truth, covered = 900 * missed + 100 * (1 - false), 0
    chances = np.outer(stats.binom.pmf(range(156), 155, missed), stats.binom.pmf(range(46), 45, false))
    for n_missed, n_false in np.argwhere(chances > 2e-4):
        table = from_confusion({0: 900, 1: 100}, [[155 - n_missed, n_missed], [n_false, 45 - n_false]])
        covered += chances[n_missed, n_false] * (table["low"][1] <= truth <= table["high"][1])
    assert 0.93 < covered / chances[chances > 2e-4].sum() < 0.99


def test_points_are_distinct_and_a_larger_sample_adds_to_a_smaller():
    labels = stripes()
    points = sample_points(labels, 200, seed=3)
    assert len(np.unique(points, axis=0)) == 200
    assert np.array_equal(sample_points(labels, 77, seed=3), points[:77])
    assert len({*map(tuple, points)} & {*map(tuple, sample_points(labels, 200, seed=4))}) < 25
    assert sorted(map(tuple, sample_points(np.eye(3, dtype=int), 200))) == list(np.ndindex(3, 3))


def test_every_prefix_is_uniform_within_each_class():
    maps = [stripes((4, 10), (7,)), stripes((2, 10), (3,))]
    hits = np.zeros((2, 4, 10))
    for seed in range(400):
        np.add.at(hits, tuple(sample_points(maps, 6, seed=seed).T), 1)
    for label in (0, 1):
        own = np.concatenate([hits[image, : len(each)][each == label] for image, each in enumerate(maps)])
        assert stats.chisquare(own).pvalue > 0.01


def test_the_order_does_not_betray_the_class():
    labels = stripes(cuts=(50,))
    mapped = labels[tuple(sample_points(labels, 2000).T)]
    assert mapped.reshape(-1, 50).sum(axis=1).tolist() == [25] * 40
    assert max(abs(np.mean(mapped[lag:] == mapped[:-lag]) - 0.5) for lag in range(1, 60)) < 0.05


def test_a_rare_class_gets_points_and_masked_pixels_none():
    labels, valid = stripes((300, 300), (290,)) + 1, np.ones((300, 300), bool)
    labels[5, 5:9], labels[200:], valid[200:] = 3, 0, False
    result = class_map(labels, {1: "soil", 2: "crop", 3: "weed", 4: "stone"}, valid)
    points = sample_points(result, 200)
    assert np.bincount(labels[tuple(points.T)])[[0, 3]].tolist() == [0, 4]
    table = estimate_areas(result, points, [result.names[label] for label in labels[tuple(points.T)]])
    assert table["estimate"].tolist() == result.table()["area"].tolist()
    assert (table["high"] > table["low"]).all()
    with pytest.raises(segkit.DataError, match="row 250 and column 1 is outside its class map, or on a masked-out"):
        estimate_areas(result, [[250, 1]], [1])


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_file_read_by_window_gives_the_points_of_its_map(tmp_path, suffix):
    labels, valid = stripes((1100, 1100), (300, 1050)), np.ones((1100, 1100), bool)
    labels[:100], valid[:100] = 255, False
    result, path = class_map(labels, {0: "a", 1: "b", 2: "c"}, valid), tmp_path / f"map.{suffix}"
    result.save_noted_labels(path, result.note(), pyramid=suffix == "tif")
    assert draw_points([path], 60, 1) == draw_points([result], 60, 1)


def test_any_prefix_gives_an_estimate_and_survives_json():
    labels = stripes()
    sample = PointSample.from_json(json.loads(to_json(draw_points(iter([labels, labels.T]), 150, 0))))
    answers = [point.label for point in sample.points]
    tables = [area_table(sample, answers[:n]) for n in (0, 1, 20, 50, 150)]
    assert (tables[0]["low"].tolist(), tables[0]["high"].tolist()) == ([0] * 3, [12_000] * 3)
    assert np.all(np.diff([table["high"][0] - table["low"][0] for table in tables]) < 0)
    assert [table["too_small"][0] for table in tables] == [True, True, True, False, False]
    assert "20 points are named" in why_too_small(sample, answers[:20])


def test_doubtful_samples_give_warnings():
    with pytest.warns(segkit.SegkitWarning, match="too small: 20 points"):
        from_confusion({0: 0.5, 1: 0.5}, [[10, 0], [0, 10]])
    with pytest.warns(segkit.SegkitWarning, match="a class of the map has fewer than 2"):
        table = from_confusion({0: 0.9, 1: 0.1}, [[100, 0], [0, 0]])
    assert table["low"][1] == 0
    points = sample_points(stripes(), 100)
    with pytest.warns(segkit.SegkitWarning, match="30 of 100 points have no class"):
        estimate_areas(stripes(), points, [0] * 70 + [None, np.nan, " "] * 10)


def test_a_class_that_the_map_lacks_gets_a_row():
    table = estimate_areas_from_strata({"soil": 10, "crop": 30}, ["soil", "crop"] * 50, ["soil", "weed "] * 50)
    assert dict(zip(table["name"], table["estimate"], strict=True)) == {"soil": 10, "crop": 0, "weed": 30}


def test_pixels_count_by_their_size_on_the_ground(tmp_path):
    """From the equator to 80 degrees north. The class lies beyond 60, where pixels are small."""
    labels, truth = np.zeros((80, 10), np.uint8), np.zeros((80, 10), int)
    truth[:20] = 1
    path = write_geotiff(tmp_path / "map.tif", labels, crs="EPSG:4326", transform=(1, 0, 0, 0, -1, 80))
    points = sample_points(path, 800)
    table = estimate_areas(path, points, truth[tuple(points.T)])
    assert table["estimate"][1] == 200
    share = 1 - np.sin(np.radians(60)) / np.sin(np.radians(80))
    assert table["estimate_share"][1] == pytest.approx(share, rel=0.01)
    assert table["estimate_m2"][1] == pytest.approx(table["estimate_share"][1] * table["area_m2"].sum())


def test_maps_in_other_units_add_up():
    def grown(size):
        return segkit.grow(segkit.open_raster(np.uint8([[0, 0, 250]]), pixel_size=size), [[1, 0, 2]])

    sample = draw_points([grown("2um"), grown("0.001mm")], 6, 0)
    assert (sample.unit, [stratum.area for stratum in sample.strata]) == ("um", pytest.approx([10, 5]))
    assert draw_points([grown("2um"), grown(None)], 6, 0).unit is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample_points(np.arange(900).reshape(30, 30)), "are these segments or objects"),
        (lambda: sample_points(np.zeros((4, 4, 3), int)[None]), "2-D array of classes"),
        (lambda: sample_points([]), "nothing to check"),
        (lambda: sample_points([class_map(stripes(), {0: name}) for name in "ab"]), "'a' in one class map and 'b'"),
        (lambda: estimate_areas(stripes(), [[1, 2]], [0, 1]), "2 true classes for 1 points"),
        (lambda: estimate_areas(stripes(), [[-1, 2]], [0]), "outside its class map"),
        (lambda: estimate_areas(stripes(), [[1.5, 2]], [0]), "in whole numbers"),
        (lambda: estimate_areas([stripes()], [[1, 2]], [0]), r"\(n, 3\)"),
        (lambda: estimate_areas(stripes(), [[1, 2]], [0.5]), "a label or a name"),
        (lambda: estimate_areas_from_strata({"a": 1}, ["b"], ["a"]), "mapped as b, which has no area"),
        (lambda: estimate_count([1, np.nan], {0: 1}), "none may be missing"),
        (lambda: estimate_count([1, 2], [1]), "as in {3: 41}"),
        (lambda: estimate_count([1, 2], {-1: 1}), "from 0 to 1"),
        (lambda: estimate_count([1, 2], {1: -1}), "a true count"),
        (lambda: count_in_windows({"row": [9], "column": [1]}, (9, 9), 4), "outside an image"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(segkit.SegkitError, match=message):
        call()


@pytest.mark.parametrize("empty_share", [0, 0.5])
def test_counts_are_covered_and_the_model_narrows_the_interval(empty_share):
    random = np.random.default_rng(0)
    true = random.poisson(random.gamma(2, 20, 200)) * (random.random(200) >= empty_share)
    counts = random.binomial(true, 0.85) + random.poisson(0.5, 200)
    samples = [sample_images(200, seed=seed)[:10] for seed in range(400)]
    found = [estimate_count(counts, dict(zip(each, true[each], strict=True))) for each in samples]
    assert np.mean([each["low"] <= true.sum() <= each["high"] for each in found]) > 0.93
    assert np.mean([each["estimate"] for each in found]) == pytest.approx(true.sum(), rel=0.015)
    with_no_model = 2 * stats.t.ppf(0.975, 9) * 200 * np.mean([stats.sem(true[each]) for each in samples])
    assert np.mean([each["high"] - each["low"] for each in found]) < with_no_model / 3


@pytest.mark.parametrize("count", [0, 30])
def test_counts_narrow_from_nothing_to_a_census(count):
    counts, order = [count] * 20, sample_images(20)
    found = [count_table(counts, dict.fromkeys(order[:n], count)) for n in range(21)]
    widths = np.array([each["high"] - each["low"] for each in found])
    assert widths[1] == np.inf and (np.diff(widths[1:]) < 0).all() and widths[19] > widths[20] == 0
    assert {(each["estimate"], each["mean"]) for each in found} == {(20 * count, count)}
    assert [each["too_small"] for each in found] == [True] * 10 + [False] * 11
    assert found[12]["mean_high"] == found[12]["high"] / 20
    with pytest.warns(segkit.SegkitWarning, match="3 of 20 are checked"):
        estimate_count(counts, dict.fromkeys(range(3), count))


def test_windows_share_out_the_objects():
    centroids = np.random.default_rng(0).uniform(0, (129, 299), (500, 2))
    windows, counts = count_in_windows(dict(zip(("row", "column"), centroids.T, strict=True)), (130, 300), 64)
    pixels = np.zeros((130, 300), int)
    np.add.at(pixels, tuple(centroids.round().astype(int).T), 1)
    assert [pixels[window.slices].sum() for window in windows] == counts.tolist()
    assert sum(window.size for window in windows) == pixels.size
    assert {window.shape for window in windows} == {(43, 60), (44, 60)}

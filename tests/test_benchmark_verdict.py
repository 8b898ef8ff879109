"""The verdict's statistics and words, on simulated scores whose true ranking is known."""

import re
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_benchmarks import made_benchmark
from scipy import stats

import segkit
from segkit.evaluation import Sample, Scores
from segkit.evaluation.comparison import at_best_level
from segkit.evaluation.ranking import Difference, Ranking, rank
from segkit.report.benchmark import wording
from segkit.report.benchmark.verdict import benchmark_verdict
from segkit.report.tables import matched_rows

AHEAD, FAR_AHEAD = {"all": 0.05}, {"all": 0.1}
ALL = "PRI, VI, covering and BDE"
BOTH_MODES = pytest.mark.parametrize("hierarchy", [False, True], ids=["threshold", "hierarchy"])


def verdict(gains, *arguments, **options):
    run = made_benchmark(gains, *arguments, **options)
    return benchmark_verdict(run, rank(run))


@BOTH_MODES
@pytest.mark.parametrize(
    ("gains", "headline", "reason"),
    [
        ({"a": {}, "b": AHEAD}, "“b” wins.", f"it is significantly better than “a” on {ALL}."),
        ({"a": AHEAD, "b": {}}, "“a” wins.", f"it is significantly better than “b” on {ALL}."),
        ({"a": {}, "b": {"bde": 0.05}}, "“b” wins.", "better than “a” on BDE."),
        ({"a": {}, "b": {"vi": -0.05}}, "“a” wins.", "better than “b” on VI."),
        ({"a": {"vi": 0.002}, "b": {"pri": 0.05}}, "“b” wins.", "on PRI. It is behind on VI, but not significantly."),
        ({"a": {}, "b": {"all": 0.002, "gce": 0.1}}, "No clear winner.", "“b” has the best "),
        ({"a": {}, "b": {}}, "No clear winner.", "“a” and “b” share the best "),
        (
            {"a": {"pri": 0.05, "vi": 0.05}, "b": {"bde": 0.05}},
            "No overall winner: it depends on the measure.",
            "“a” is significantly better than “b” on PRI and VI, but significantly worse on BDE.",
        ),
        ({"a": {}}, "Only “a” was run, so there is no winner to name.", "Add another --metric"),
    ],
)
def test_the_verdict_on_one_or_two_methods(gains, headline, reason, hierarchy):
    found = verdict(gains, hierarchy=hierarchy)
    assert found.headline == headline
    assert reason in found.reason


@pytest.mark.parametrize(
    ("gains", "headline", "reason"),
    [
        (
            {"a": AHEAD, "b": {}, "c": AHEAD},
            "No single winner: “a” and “c” cannot be told apart.",
            f"“a” is significantly better than “b” on {ALL}; “c” is significantly better than “b” on {ALL}.",
        ),
        (
            {"a": {"pri": 0.05}, "b": {"pri": 0.05, "vi": 0.05}, "c": {"vi": 0.05}},
            "“b” wins.",
            "better than “a” on VI, and than “c” on PRI.",
        ),
        (
            {"a": {"pri": 0.05}, "b": {"vi": 0.05}, "c": {}},
            "No overall winner: it depends on the measure.",
            "“a” is significantly better than “b” on PRI, but significantly worse on VI.",
        ),
        (
            {**{name: {} for name in "abcdef"}, "g": AHEAD, "h": FAR_AHEAD},
            "“h” wins.",
            f"better than all the others on {ALL}.",
        ),
        (
            {**dict.fromkeys("abcde", AHEAD), "f": {}},
            "No single winner: 5 of the 6 methods cannot be told apart.",
            ", only “f” is significantly worse than some other method, and “a”, “b”, “c”, “d” and “e” share the best",
        ),
        (
            dict.fromkeys("abcd", AHEAD) | {name: {} for name in "efgh"},
            "No single winner: 4 of the 8 methods cannot be told apart.",
            ", all but “a”, “b”, “c” and “d” are significantly worse than some other method",
        ),
    ],
)
def test_the_verdict_on_many_methods(gains, headline, reason):
    found = verdict(gains)
    assert found.headline == headline
    assert reason in found.reason


def test_it_says_what_it_rests_on():
    gains = {"a": {}, "b": AHEAD}
    assert verdict(gains).reason.startswith("On 20 images, averaged over segment sizes of 10 to 600 pixels, ")
    assert verdict(gains, hierarchy=True).reason.startswith("On 20 images, with each method at its best level, ")
    assert verdict(gains).cautions == []


@BOTH_MODES
def test_boundary_f_counts(hierarchy):
    found = verdict({"a": {"pri": 0.05}, "b": {"f": 0.05}}, boundaries=True, hierarchy=hierarchy)
    assert found.reason.endswith("better than “b” on PRI, but significantly worse on boundary F.")


def test_a_hierarchy_is_judged_at_its_best_level_and_a_threshold_sweep_on_average():
    gains = {"peak": {"all": [-0.1, -0.1, 0.05, -0.1, -0.1]}, "flat": {}}
    assert verdict(gains, hierarchy=True).headline == "“peak” wins."
    assert verdict(gains).headline == "“flat” wins."


@BOTH_MODES
@pytest.mark.parametrize("n_images", [1, 20])
def test_identical_methods_tie(n_images, hierarchy):
    assert verdict({"a": {}, "b": {}}, n_images, noise=0, hierarchy=hierarchy).headline == "A tie."


def test_identical_leaders_are_not_called_close():
    found = verdict({"a": AHEAD, "b": AHEAD, "c": {}}, noise=0)
    assert found.headline == "No single winner: “a” and “b” score exactly the same."


def test_rounding_error_wins_nothing():
    assert verdict({"a": {}, "b": {"all": 1e-12}}, noise=0).headline == "No clear winner."


@BOTH_MODES
@pytest.mark.parametrize("n_images", [1, 2, 5])
def test_a_few_images_prove_nothing(n_images, hierarchy):
    run = made_benchmark({"a": {}, "b": FAR_AHEAD}, n_images, hierarchy=hierarchy)
    ranking = rank(run)
    headline, reason, cautions = benchmark_verdict(run, ranking)
    assert (headline, cautions) == ("Too few images to name a winner.", [])
    assert f"“b” has the best {'covering' if hierarchy else 'PRI'}" in reason
    assert reason.startswith("On 1 image, " if n_images == 1 else f"On {n_images} images, ")
    assert not any(each.is_significant for each in ranking.differences + ranking.at_sizes)
    assert "*" not in str(matched_rows(run, "pri"))


def test_six_images_can():
    assert verdict({"a": {}, "b": FAR_AHEAD}, 6).headline == "“b” wins."


def test_an_unbeaten_method_need_not_be_the_winner():
    run = made_benchmark({"a": {"pri": 0.02, "vi": 0.05}, "b": {"vi": 0.05}, "c": {}}, noise=0)
    for name, measure, swing in (("c", "pri", 0.2), ("a", "vi", 0.8)):  # too erratic to tell from any other
        for image, rows in enumerate(run.scores[name].rows):
            for row in rows:
                row[measure] += swing * (-1) ** image
    found = benchmark_verdict(run, rank(run))
    assert found.headline == "No outright winner, but only “a” is never beaten."
    assert found.reason.endswith("“a” is significantly better than “b” on PRI. It cannot be told apart from “c”.")


@settings(max_examples=100)
@given(st.lists(st.sampled_from([0, 0, 0, 1, -1]), min_size=20, max_size=20), st.integers(2, 5))
def test_any_pattern_of_leads_gets_a_true_headline(signs, n_methods):
    """Rings included. A sign says which of a pair is significantly better on a measure."""
    names = list("abcde"[:n_methods])
    cases = dict(zip(product(combinations(names, 2), ["pri", "covering"]), signs, strict=False))
    differences = [Difference(m, None, b, a, sign, sign - 0.5, sign + 0.5) for ((a, b), m), sign in cases.items()]
    overall = {measure: dict.fromkeys(names, 0.5) for measure in ("pri", "covering")}
    run = made_benchmark({name: {"sizes": (5,)} for name in names}, 6)
    headline, reason, _ = benchmark_verdict(run, Ranking(names, list(overall), [10], overall, differences, []))
    ahead = {(b, a) if sign > 0 else (a, b) for ((a, b), _), sign in cases.items() if sign}
    winners = [a for a in names if all((a, b) in ahead and (b, a) not in ahead for b in names if b != a)]
    assert [name for name in names if headline == f"“{name}” wins."] == winners
    assert (headline == "No clear winner.") == (not ahead)
    if "cannot be told apart" in headline or "never beaten" in headline:
        assert not [pair for pair in ahead if f"“{pair[1]}”" in headline]
    assert not re.search(r"(better|from|,) [.;]", reason)


def test_sweeps_that_do_not_overlap():
    fine, coarse = {"sizes": (4, 30)}, {"sizes": (150, 900), "all": 0.1}
    found = verdict({"fine": fine, "coarse": coarse})
    assert found.headline == "No verdict: the sweeps cannot be compared."
    assert "“fine” covers 4 to 30 and “coarse” covers 150 to 900" in found.reason
    assert verdict({"a": {"sizes": (30,)}, "b": {"sizes": (30,)}}).headline == found.headline

    found = verdict({"coarse": coarse, "a": fine, "b": fine | AHEAD})
    assert found.headline == "“b” wins among those that can be compared."
    assert "sizes of 10 to 25 pixels" in found.reason
    assert found.cautions[0].endswith(": “coarse” covers 150 to 900.")
    assert verdict({"fine": fine, "coarse": coarse}, hierarchy=True).headline == "“coarse” wins."


def test_only_shared_sizes_count():
    """The longer sweep is better only where the other has no value."""
    found = verdict({"short": {"sizes": (80, 150)}, "long": {"sizes": (5, 80, 150, 900), "all": [0.2, 0, 0, 0.2]}})
    assert found.headline == "No clear winner."
    assert "at a segment size of 100 pixels" in found.reason


def test_a_winner_that_is_behind_at_some_sizes():
    found = verdict({"a": {}, "b": {"pri": [-0.03, -0.03, 0.1, 0.1, 0.1]}})
    assert found.headline == "“b” wins."
    assert found.cautions == [
        "Segment size matters: on PRI, “b” is behind “a” at sizes 10 and 25, but ahead at sizes 50, 100, 200, 400 "
        "and 600."
    ]


@pytest.mark.parametrize(
    ("loser", "warns"), [([0, 0, 0, 0.01, 0.02], True), ([0.02, 0, 0, 0, 0], True), ([0, 0, 0.02, 0, 0], False)]
)
def test_a_loser_whose_best_level_may_lie_beyond_the_sweep(loser, warns):
    found = verdict({"a": {"vi": loser}, "b": {"vi": [0.1, 0.1, 0.1, 0.1, 0.2]}}, hierarchy=True)
    assert found.headline == "“b” wins."
    assert ["at an end of it for “a” on VI." in text for text in found.cautions] == [True] * warns


def test_curves_that_cross():
    found = verdict({"a": {}, "b": {"pri": [0.05, 0.05, 0.005, -0.05, -0.05]}})
    assert found.headline == "No clear winner."
    assert "“a” is behind “b” at sizes 10, 25 and 50, but ahead at sizes 200, 400 and 600" in found.cautions[0]


def test_stars_that_the_verdict_does_not_follow_are_explained():
    found = verdict({"a": {}, "b": {"sizes": (5, 10, 25, 1000), "pri": [0, 0.02, 0, 0]}})
    assert found.headline == "No clear winner."
    assert found.cautions[0].startswith("The tables by size mark 1 difference ")


@pytest.mark.parametrize(("folder", "warns"), [("images/train", True), ("images", True), ("images/val", False)])
def test_a_warning_against_scoring_on_training_images(folder, warns):
    run = made_benchmark({"luv": {}, "bsds": AHEAD}, samples=[Sample("a", Path(folder, "a.png"), ())])
    run.methods["bsds"] = replace(run.methods["bsds"], metric=segkit.load_metric("bsds"))
    cautions = benchmark_verdict(run, rank(run)).cautions
    assert [text.startswith("“bsds” was trained on labelled images") for text in cautions] == [True] * warns


@pytest.mark.parametrize("n_images", [6, 30])
def test_intervals_are_students_with_bonferronis_correction(n_images):
    run = made_benchmark({"a": {}, "b": AHEAD, "c": {}}, n_images, seed=1)
    differences = rank(run).differences
    assert len(differences) == 3 * 4
    for each in differences:
        method, baseline = (run.scores[name].values(each.measure)[:, 0] for name in (each.method, each.baseline))
        expected = stats.ttest_rel(method, baseline).confidence_interval(1 - 0.05 / 12)
        assert each.value == pytest.approx(np.mean(method - baseline))
        assert each.high - each.low == pytest.approx(expected.high - expected.low, rel=0.08)


def test_equal_methods_are_seldom_told_apart():
    """At 5%, more than 10 of 100 would happen one time in 90. Judged alone, 24 differences would give about 60."""
    alarms = 0
    for seed in range(1, 101):
        run = made_benchmark({name: {"sizes": (5, 50)} for name in "abcd"}, 8, hierarchy=True, seed=seed)
        vars(run)["matched"] = []  # slow, and no part of a hierarchy's verdict
        alarms += benchmark_verdict(run, rank(run)).headline != "No clear winner."
    assert alarms <= 10


def test_the_resampled_best_is_the_ods_of_the_tables():
    fields = segkit.evaluation.BoundaryScore._fields
    rows = [
        [
            {"pixels": 9, "people": 1, **dict(zip(fields, counts, strict=True))}
            for counts in ((9, 10, 2, 10), (2, 10, 9, 10))
        ]
    ]
    scores = Scores(["a"], [0.1, 0.2], rows)
    assert at_best_level(scores, "f")[0] == pytest.approx(scores.summary()["f"]["ods"]) == pytest.approx(0.55, abs=1e-4)


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((-0.0001, -0.0004, 0.0002), "0.000 0.000 0.000"),
        ((-0.0, -0.0, 0.0), "0.000 0.000 0.000"),
        ((0.01, -0.0002, 0.02), "+0.010 0.000 +0.020"),
        ((-0.01, -0.02, -0.0002), "-0.010 -0.020 -0.0002"),
    ],
)
def test_zero_has_no_sign_and_a_significant_interval_never_shows_it(numbers, expected):
    difference = Difference("pri", 10, "a", "b", *numbers)
    assert " ".join(wording.signed(difference, each) for each in numbers) == expected

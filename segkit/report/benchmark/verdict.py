"""A benchmark's verdict in words, for the page and the terminal."""

from collections.abc import Iterable, Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from segkit.evaluation.ranking import FEWEST_IMAGES, Ranking
from segkit.evaluation.runs import THRESHOLD_SIZES, Benchmark
from segkit.evaluation.scores import LOWER_IS_BETTER, Scores
from segkit.report.benchmark import wording
from segkit.report.benchmark.wording import MEASURES, best_of, counted, listed, listed_measures, listed_sizes

_MOST_NAMED = 3  # longer lists are left to the tables
_HELD_OUT_SPLITS = ("val", "valid", "validation", "test")


class Verdict(NamedTuple):
    headline: str
    reason: str
    cautions: list[str]


def _quoted(names: Iterable[str]) -> str:
    """Quotation marks show where a name such as “luv, plain” ends."""
    return listed(f"“{name}”" for name in names)


def _name(name: str) -> str:
    return _quoted([name])


def _basis(benchmark: Benchmark, ranking: Ranking) -> str:
    images = f"On {counted(len(benchmark.samples), 'image')}"
    if benchmark.is_hierarchy:
        return f"{images}, with each method at its best level"
    if len(ranking.sizes) == 1:
        return f"{images}, at a segment size of {ranking.sizes[0]} pixels"
    return f"{images}, averaged over segment sizes of {ranking.sizes[0]} to {ranking.sizes[-1]} pixels"


def _advantage(ranking: Ranking, method: str, others: Iterable[str]) -> str:
    """Such as: significantly better than “a” and “b” on PRI, and than “c” on VI."""
    by_measures: dict[str, list[str]] = {}
    for other in others:
        if measures := ranking.wins(method, other):
            by_measures.setdefault(listed_measures(measures), []).append(other)
    if len(by_measures) > _MOST_NAMED:
        count = sum(map(len, by_measures.values()))
        return f"significantly better than {count} other methods, each on at least one measure"
    parts = [
        f"than {'all the others' if len(names) == len(ranking.methods) - 1 > 2 else _quoted(names)} on {measures}"
        for measures, names in by_measures.items()
    ]
    return f"significantly better {', and '.join(parts)}"


def _leader(benchmark: Benchmark, ranking: Ranking) -> str:
    """Who has the best overall score on the main measure. This claims nothing about other images."""
    measure = wording.main_measure(benchmark)
    values = ranking.overall[measure]
    best = best_of(measure, values)
    runners_up = best_of(measure, {name: value for name, value in values.items() if name not in best})
    figures = " against ".join(wording.score(measure, values[name]) for name in (best[0], *runners_up[:1]))
    return f"{_quoted(best)} {'share' if len(best) > 1 else 'has'} the best {MEASURES[measure].short} ({figures})"


def _one_method(benchmark: Benchmark) -> tuple[str, str]:
    [(name, scores)], measure = benchmark.scores.items(), wording.main_measure(benchmark)
    best = scores.summary()[measure]
    return (
        f"Only {_name(name)} was run, so there is no winner to name.",
        f"On {counted(len(benchmark.samples), 'image')} its best {MEASURES[measure].short} is "
        f"{wording.score(measure, best['ods'])}, at {wording.level_word(benchmark)} {best['level']:.4g}. "
        f"Add another --metric{' or --merge-model' * benchmark.is_hierarchy} to compare it with.",
    )


def _ranges(benchmark: Benchmark, names: Iterable[str]) -> str:
    return listed(f"{_name(name)} covers {wording.swept_sizes(benchmark.scores[name])}" for name in names)


def _nothing_shared(benchmark: Benchmark) -> tuple[str, str]:
    return (
        "No verdict: the sweeps cannot be compared.",
        f"Methods are compared at segment {listed_sizes(THRESHOLD_SIZES)}, and no two share one: "
        f"{_ranges(benchmark, benchmark.scores)}. Sweep a wider range of thresholds.",
    )


def _are_identical(benchmark: Benchmark, names: list[str]) -> bool:
    return all(benchmark.scores[name].rows == benchmark.scores[names[0]].rows for name in names)


def _win(benchmark: Benchmark, ranking: Ranking, winner: str, others: list[str]) -> tuple[str, str]:
    among = " among those that can be compared" * (len(ranking.methods) < len(benchmark.scores))
    reason = f"{_basis(benchmark, ranking)}, it is {_advantage(ranking, winner, others)}."
    if behind := [each for each in ranking.measures if winner not in best_of(each, ranking.overall[each])]:
        reason += f" It is behind on {listed_measures(behind)}, but not significantly."
    return f"{_name(winner)} wins{among}.", reason


def _without_outright_winner(benchmark: Benchmark, ranking: Ranking) -> tuple[str, str]:
    """Some differences are significant, but no method beats all of the others."""
    methods, basis = ranking.methods, _basis(benchmark, ranking)
    unbeaten = [name for name in methods if not any(ranking.beats(other, name) for other in methods)]
    for first, second in combinations(methods, 2):
        if ranking.wins(first, second) and ranking.wins(second, first) and {first, second} & {*unbeaten}:
            return (
                "No overall winner: it depends on the measure.",
                f"{basis}, {_name(first)} is {_advantage(ranking, first, [second])}, "
                f"but significantly worse on {listed_measures(ranking.wins(second, first))}.",
            )
    if not any(ranking.beats(name, other) for name in unbeaten for other in methods):  # some beat each other in a ring
        return (
            "No overall winner: it depends on the measure.",
            f"{basis}, every method that beats another is itself beaten by a third.",
        )
    alike = "score exactly the same" if _are_identical(benchmark, unbeaten) else "cannot be told apart"
    if len(unbeaten) > _MOST_NAMED:
        beaten = [name for name in methods if name not in unbeaten]
        who = f"only {_quoted(beaten)}" if len(beaten) < len(unbeaten) else f"all but {_quoted(unbeaten)}"
        return (
            f"No single winner: {len(unbeaten)} of the {len(methods)} methods {alike}.",
            f"{basis}, {who} {'are' if len(beaten) > 1 else 'is'} significantly worse than some other method, "
            f"and {_leader(benchmark, ranking)}.",
        )
    leaders = [name for name in unbeaten if any(ranking.beats(name, other) for other in methods)]
    leads = [f"{_name(name)} is {_advantage(ranking, name, methods)}" for name in leaders]
    reason = f"{basis}, {'; '.join(leads)}."
    if len(unbeaten) > 1:
        return f"No single winner: {_quoted(unbeaten)} {alike}.", reason
    [leader] = unbeaten
    close = [name for name in methods if name != leader and not ranking.beats(leader, name)]
    return (
        f"No outright winner, but only {_name(leader)} is never beaten.",
        f"{reason} It cannot be told apart from {_quoted(close)}.",
    )


def _conclusion(benchmark: Benchmark, ranking: Ranking) -> tuple[str, str]:
    methods = ranking.methods
    if len(benchmark.scores) == 1:
        return _one_method(benchmark)
    if len(methods) < 2:
        return _nothing_shared(benchmark)
    basis = _basis(benchmark, ranking)
    if _are_identical(benchmark, methods):
        return "A tie.", f"{_quoted(methods)} have exactly the same scores on every image that was tried."
    if len(benchmark.samples) < FEWEST_IMAGES:
        return (
            "Too few images to name a winner.",
            f"{basis}, {_leader(benchmark, ranking)}, "
            f"but it takes at least {FEWEST_IMAGES} images to tell a lead from luck.",
        )
    if not any(each.is_significant for each in ranking.differences):
        return (
            "No clear winner.",
            f"{basis}, {_leader(benchmark, ranking)}, but no difference on any measure is significant. "
            "More images might show one.",
        )
    for name in methods:
        others = [other for other in methods if other != name]
        if all(ranking.beats(name, other) for other in others):
            return _win(benchmark, ranking, name, others)
    return _without_outright_winner(benchmark, ranking)


def _size_reversals(ranking: Ranking) -> Iterator[str]:
    """Where a method is significantly behind at some sizes, though it leads overall or at other sizes."""
    ahead: dict[tuple[str, str, str], list[int]] = {}
    for each in ranking.at_sizes:
        if each.is_significant and each.size:
            ahead.setdefault((each.measure, each.better, each.worse), []).append(each.size)
    # The methods that beat most others come first, since what is said of them qualifies the verdict.
    methods = sorted(ranking.methods, key=lambda name: -sum(ranking.beats(name, other) for other in ranking.methods))
    for (first, second), measure in product(combinations(methods, 2), ranking.measures):
        is_turned = measure in ranking.wins(second, first) or ranking.beats(second, first)
        leader, other = (second, first) if is_turned else (first, second)
        sizes_ahead, sizes_behind = ahead.get((measure, leader, other)), ahead.get((measure, other, leader))
        if not sizes_behind:
            continue
        behind = (
            f"on {MEASURES[measure].short}, {_name(leader)} is behind {_name(other)} at {listed_sizes(sizes_behind)}"
        )
        if sizes_ahead:
            yield f"{behind}, but ahead at {listed_sizes(sizes_ahead)}"
        elif measure in ranking.wins(leader, other) or ranking.beats(leader, other):
            yield behind


def _size_cautions(ranking: Ranking) -> Iterator[str]:
    if reversals := list(_size_reversals(ranking)):
        rest = f" The tables by size show {counted(len(reversals) - 1, 'more such case')}." * (len(reversals) > 1)
        yield f"Segment size matters: {reversals[0]}.{rest}"
    elif not any(each.is_significant for each in ranking.differences):
        judged = [each for each in ranking.at_sizes if each.measure in ranking.measures]
        if starred := sum(each.is_significant for each in judged):
            yield (
                f"The tables by size mark {counted(starred, 'difference')} on these measures. They judge each one "
                "alone, and among many comparisons a few pass by luck."
            )


def _peaks_at_an_end(scores: Scores, measure: str) -> bool:
    """A curve that has levelled off there does not count."""
    curve = scores.curve(measure) * (-1 if measure in LOWER_IS_BETTER else 1)
    return bool(curve.max() > curve[1:-1].max(initial=-np.inf))


def _sweep_end_cautions(benchmark: Benchmark, ranking: Ranking) -> Iterator[str]:
    """A hierarchy is judged at its best level, which a short sweep may have missed."""
    losses = {(each.worse, each.measure) for each in ranking.differences if each.is_significant}
    cut_short = []
    for name, scores in benchmark.scores.items():
        if measures := [each for each in ranking.measures if (name, each) in losses and _peaks_at_an_end(scores, each)]:
            cut_short.append(f"{_name(name)} on {listed_measures(measures)}")
    if cut_short:
        who = "; ".join(cut_short) if len(cut_short) <= _MOST_NAMED else f"{len(cut_short)} methods"
        yield (
            f"A loss may be due to the sweep: the best level lies at an end of it for {who}. "
            "More --steps reach further."
        )


def _cautions(benchmark: Benchmark, ranking: Ranking) -> Iterator[str]:
    left_out = [name for name in benchmark.scores if name not in ranking.methods]
    if left_out and len(ranking.methods) > 1:
        yield f"The verdict leaves out sweeps that miss the others' segment sizes: {_ranges(benchmark, left_out)}."
    yield from _size_cautions(ranking)
    if benchmark.is_hierarchy:
        yield from _sweep_end_cautions(benchmark, ranking)
    trained = [
        name
        for name, method in benchmark.methods.items()
        if any("images" in model.info for model in (method.metric, method.merge_model) if model)
    ]
    folders = {part.lower() for part in benchmark.samples[0].image_path.parent.parts[-2:]}
    if trained and not folders.intersection(_HELD_OUT_SPLITS):
        yield (
            f"{_quoted(trained)} {'were' if len(trained) > 1 else 'was'} trained on labelled images. If any of those "
            "is in this data set, the scores are too good: benchmark on other images, such as a val split."
        )


def benchmark_verdict(benchmark: Benchmark, ranking: Ranking) -> Verdict:
    return Verdict(*_conclusion(benchmark, ranking), list(_cautions(benchmark, ranking)))

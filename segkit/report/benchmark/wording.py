"""How a benchmark's measures, numbers and lists are written for a reader."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from segkit.evaluation.ranking import Difference
from segkit.evaluation.runs import Benchmark
from segkit.evaluation.scores import LOWER_IS_BETTER, Scores


class Measure(NamedTuple):
    short: str  # inside a sentence
    full: str
    meaning: str


MEASURES = {
    "pri": Measure(
        "PRI",
        "Probabilistic Rand index (PRI)",
        "The share of pixel pairs that the result and the ground truth both join or both separate, from 0 to 1.",
    ),
    "vi": Measure(
        "VI",
        "Variation of information (VI)",
        "How much the result and the ground truth each fail to say about the other, in bits. 0 is a perfect match.",
    ),
    "covering": Measure(
        "covering",
        "Segmentation covering",
        "How well each true region is matched by one segment (shared area over joint area), from 0 to 1. "
        "Large regions count for more.",
    ),
    "bde": Measure(
        "BDE",
        "Boundary displacement error (BDE)",
        "The mean distance in pixels from the result's boundaries to the nearest true ones, and back.",
    ),
    "f": Measure(
        "boundary F",
        "Boundary F-measure",
        "The harmonic mean of precision (the share of the result's boundaries that are true) and recall (the share "
        "of true boundaries that it finds), from 0 to 1.",
    ),
    "gce": Measure(
        "GCE",
        "Global consistency error (GCE)",
        "How far the result is from being a finer or coarser version of the ground truth, from 0 to 1. It is perfect "
        "for a single segment and for one segment a pixel, so the verdict leaves it out.",
    ),
}


def main_measure(benchmark: Benchmark) -> str:
    return "covering" if benchmark.is_hierarchy else "pri"


def level_word(benchmark: Benchmark) -> str:
    return "level" if benchmark.is_hierarchy else "threshold"


def direction(measure: str) -> str:
    return f"{'lower' if measure in LOWER_IS_BETTER else 'higher'} is better"


def decimals(measure: str) -> int:
    return 2 if measure == "bde" else 3


def score(measure: str, value: float) -> str:
    return f"{value:z.{decimals(measure)}f}"


def signed(difference: Difference, value: float) -> str:
    """A difference's value, or an end of its interval.

    What rounds to zero has no sign, unless the difference is significant: then it gets the digits that show why.
    """
    places = decimals(difference.measure)
    while difference.is_significant and value and round(value, places) == 0:
        places += 1
    return f"{value:+.{places}f}" if round(value, places) else score(difference.measure, 0)


def best_of(measure: str, values: Mapping[str, float]) -> list[str]:
    """The methods whose value is the best to the digits shown. NaN is never the best."""
    shown = {name: round(value, decimals(measure)) for name, value in values.items() if not math.isnan(value)}
    best = (min if measure in LOWER_IS_BETTER else max)(shown.values(), default=None)
    return [name for name, value in shown.items() if value == best]


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def listed_measures(measures: Iterable[str]) -> str:
    return listed(MEASURES[measure].short for measure in measures)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed_sizes(sizes: Sequence[int]) -> str:
    return f"size{'s' * (len(sizes) > 1)} {listed(f'{size:,}' for size in sizes)}"


def size_text(size: float) -> str:
    return f"{size:,.0f}" if size >= 100 else f"{size:.3g}"


def swept_sizes(scores: Scores) -> str:
    """The range of average segment sizes that a sweep covers."""
    sizes = scores.curve("size")
    return " to ".join(dict.fromkeys(map(size_text, (sizes.min(), sizes.max()))))

"""Which of a benchmark's methods are better than which, by more than the choice of images could explain.

Each method gets one overall score for each measure. A hierarchy's is its score at its best level. A threshold
sweep's is its mean over the matched sizes, since its best threshold says little about how soon its regions leak.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from segkit.evaluation.comparison import at_best_level, mean_over_sizes
from segkit.evaluation.runs import Benchmark
from segkit.evaluation.scores import LOWER_IS_BETTER, Scores

# With five images, one of two equal methods wins on all of them one time in 16, which is more than 5%.
FEWEST_IMAGES = 6
_ROUNDING_ERROR = 1e-6
_FALSE_ALARMS = 0.05


class Difference(NamedTuple):
    """`method` minus `baseline`, with an interval. `size` is None for a difference of overall scores."""

    measure: str
    size: int | None
    method: str
    baseline: str
    value: float
    low: float
    high: float

    @property
    def is_significant(self) -> bool:
        nearer_end = self.low if self.value > 0 else -self.high
        return nearer_end > _ROUNDING_ERROR

    @property
    def better(self) -> str:
        return self.method if (self.value < 0) == (self.measure in LOWER_IS_BETTER) else self.baseline

    @property
    def worse(self) -> str:
        return self.baseline if self.better == self.method else self.method


@dataclass(frozen=True)
class Ranking:
    """The evidence for a verdict.

    Attributes
    ----------
    methods : those that can be compared. A threshold sweep that shares no size with them is left out.
    measures : those that count. GCE does not, because it is perfect for one segment and for one segment a pixel.
    sizes : the matched sizes that a threshold sweep's overall score is the mean over.
    overall : by measure and then by method.
    differences : of the overall scores, for every pair and measure. Their intervals all hold together, with 95%
        confidence.
    at_sizes : the differences of `matched.csv`, whose intervals each hold alone.

    With fewer than `FEWEST_IMAGES` images, all intervals are NaN.
    """

    methods: list[str]
    measures: list[str]
    sizes: list[int]
    overall: dict[str, dict[str, float]]
    differences: list[Difference]
    at_sizes: list[Difference]

    def wins(self, method: str, other: str) -> list[str]:
        """The measures on which `method` is significantly better than `other`."""
        significant = (each for each in self.differences if each.is_significant)
        return [each.measure for each in significant if (each.better, each.worse) == (method, other)]

    def beats(self, method: str, other: str) -> bool:
        """Better on some measure, and worse on none."""
        return bool(self.wins(method, other)) and not self.wins(other, method)


def _comparable(benchmark: Benchmark) -> tuple[list[str], list[int]]:
    """The largest group of methods whose sweeps share a matched size, and all the sizes that they share."""
    reaching: dict[int, list[str]] = {}
    for record in benchmark.matched:
        if record["measure"] == "pri" and not record["baseline"] and not np.isnan(record["value"]):
            reaching.setdefault(record["size"], []).append(record["method"])
    groups = list(reaching.values())
    group = max(groups, key=lambda methods: (len(methods), groups.count(methods)), default=[])
    return group, [size for size, methods in reaching.items() if methods == group]


def _margin(resamples: np.ndarray, n_images: int, n_comparisons: int) -> float:
    """Half the width of an interval that holds together with those of all other comparisons (Bonferroni).

    It uses Student's t, because a bootstrap's own percentiles are too narrow with few images.
    """
    from scipy.special import stdtrit

    if n_images < FEWEST_IMAGES:
        return np.nan
    standard_error = resamples.std() * np.sqrt(n_images / (n_images - 1))
    return float(standard_error * stdtrit(n_images - 1, 1 - _FALSE_ALARMS / (2 * n_comparisons)))


def _overall_differences(resampled: Mapping[str, Mapping[str, np.ndarray]], n_images: int) -> list[Difference]:
    comparisons = [(measure, *pair) for measure, methods in resampled.items() for pair in combinations(methods, 2)]
    differences = []
    for measure, baseline, method in comparisons:
        values = resampled[measure][method] - resampled[measure][baseline]
        value, margin = float(values[0]), _margin(values[1:], n_images, len(comparisons))
        differences.append(Difference(measure, None, method, baseline, value, value - margin, value + margin))
    return differences


def _differences_at_sizes(benchmark: Benchmark) -> list[Difference]:
    differences = [Difference(**record) for record in benchmark.matched if record["baseline"]]
    if len(benchmark.samples) < FEWEST_IMAGES:
        return [each._replace(low=np.nan, high=np.nan) for each in differences]
    return differences


def _overall(scores: Scores, measure: str, sizes: Sequence[int]) -> np.ndarray:
    return mean_over_sizes(scores, measure, sizes) if sizes else at_best_level(scores, measure)


def rank(benchmark: Benchmark) -> Ranking:
    methods, sizes = (list(benchmark.scores), []) if benchmark.is_hierarchy else _comparable(benchmark)
    measures = [measure for measure in next(iter(benchmark.scores.values())).measures if measure != "gce"]
    resampled = {
        measure: {name: _overall(benchmark.scores[name], measure, sizes) for name in methods} for measure in measures
    }
    overall = {
        measure: {name: float(values[0]) for name, values in by_method.items()}
        for measure, by_method in resampled.items()
    }
    differences = _overall_differences(resampled, len(benchmark.samples))
    return Ranking(methods, measures, sizes, overall, differences, _differences_at_sizes(benchmark))

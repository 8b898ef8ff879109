"""Results as rows of text, for the terminal."""

import math
from typing import Any, NamedTuple

from segkit.evaluation.ranking import FEWEST_IMAGES, Difference
from segkit.evaluation.runs import Benchmark
from segkit.evaluation.scores import Scores
from segkit.measures.superpixels import SUPERPIXEL_MEASURES
from segkit.report.benchmark import wording


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def cell(value: Any) -> str:
    if isinstance(value, float):
        return "–" if math.isnan(value) else f"{value:z.4g}"
    return str(value)


def records_table(title: str, records: list[dict[str, Any]]) -> Table:
    return Table(title, list(records[0]), [[cell(value) for value in record.values()] for record in records])


def scores_table(scores: Scores) -> Table:
    title, summary = f"{len(scores.names)} image{'s' * (len(scores.names) > 1)}", scores.summary()
    # Superpixel measures come last, and only for a single level: in a series, the finest would always win.
    for_superpixels = {name: summary.pop(name)["ods"] for name in SUPERPIXEL_MEASURES if name in summary}
    if len(scores.levels) == 1:
        values = {name: best["ods"] for name, best in summary.items()}
        values |= {name: summary["f"][name] for name in ("precision", "recall") if "f" in summary}
        values |= for_superpixels
        return Table(title, ["measure", "value"], [[name, f"{value:z.6f}"] for name, value in values.items()])
    rows = [
        [name, f"{best['ods']:z.6f}", f"{best['level']:.4g}", f"{best['ois']:z.6f}"] for name, best in summary.items()
    ]
    return Table(f"{title} at {len(scores.levels)} levels", ["measure", "ODS", "at level", "OIS"], rows)


def best_table(benchmark: Benchmark) -> Table:
    summaries = {name: scores.summary() for name, scores in benchmark.scores.items()}
    measures = [name for name in next(iter(summaries.values())) if name != "gce"]  # its best is always trivial
    rows = [
        [name, *(f"{best[m]['ods']:z.3f} / {best[m]['ois']:z.3f}" for m in measures)]
        for name, best in summaries.items()
    ]
    return Table(
        "Best scores, at one level for all images (ODS) / at each image's own (OIS)", ["method", *measures], rows
    )


def _matched_cell(record: dict[str, Any], has_stars: bool) -> str:
    if math.isnan(record["value"]):
        return "–"
    if not record["baseline"]:
        return wording.score(record["measure"], record["value"])
    difference = Difference(**record)
    return wording.signed(difference, difference.value) + "*" * (has_stars and difference.is_significant)


def matched_rows(benchmark: Benchmark, measure: str) -> Table:
    """Values at matched sizes, and the difference of every pair."""
    records = [record for record in benchmark.matched if record["measure"] == measure]
    has_stars = len(benchmark.samples) >= FEWEST_IMAGES and len(benchmark.scores) > 1
    rows: dict[str, list[str]] = {}
    for record in records:
        name = f"{record['method']} − {record['baseline']}" if record["baseline"] else record["method"]
        rows.setdefault(name, []).append(_matched_cell(record, has_stars))
    notes = [wording.direction(measure)] + ["* paired 95% interval excludes 0"] * has_stars
    notes += ["– outside the sweep"] * any("–" in cells for cells in rows.values())
    return Table(
        f"{measure.upper()} by average size ({'; '.join(notes)})",
        ["method", *dict.fromkeys(f"{record['size']:,}" for record in records)],
        [[name, *cells] for name, cells in rows.items()],
    )


def verdict_table(verdict: dict[str, Any]) -> Table:
    folds = f", in {verdict['folds']} folds" if verdict["folds"] > 1 else ""
    rows = [
        [
            each["measure"],
            f"{each['learned']:.3f}",
            f"{each['default']:.3f}",
            f"{each['difference']:+.3f} [{each['low']:+.3f}, {each['high']:+.3f}]",
            each["outcome"],
        ]
        for each in verdict["comparisons"]
    ]
    header = ["measure", "trained", "default", "difference [95%]", "outcome"]
    return Table(f"On {verdict['images']} held-out image{'s' * (verdict['images'] > 1)}{folds}", header, rows)

"""Results as rows of text, for the terminal and for pages."""

import math
from typing import Any, NamedTuple

from segkit.evaluation.runs import Benchmark
from segkit.evaluation.scores import Scores
from segkit.evaluation.superpixel_measures import SUPERPIXEL_MEASURES


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def cell(value: Any) -> str:
    if isinstance(value, float):
        return "–" if math.isnan(value) else f"{value:.4g}"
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
        return Table(title, ["measure", "value"], [[name, f"{value:.6f}"] for name, value in values.items()])
    rows = [
        [name, f"{best['ods']:.6f}", f"{best['level']:.4g}", f"{best['ois']:.6f}"] for name, best in summary.items()
    ]
    return Table(f"{title} at {len(scores.levels)} levels", ["measure", "ODS", "at level", "OIS"], rows)


def best_table(benchmark: Benchmark) -> Table:
    summaries = {name: scores.summary() for name, scores in benchmark.scores.items()}
    measures = [name for name in next(iter(summaries.values())) if name != "gce"]  # its best is always trivial
    rows = [
        [name, *(f"{best[m]['ods']:.3f} / {best[m]['ois']:.3f}" for m in measures)] for name, best in summaries.items()
    ]
    return Table("Best scores, ODS / OIS", ["method", *measures], rows)


def matched_rows(benchmark: Benchmark, measure: str, *, intervals: bool = True) -> Table:
    """Values at matched sizes, and each method's difference from the first."""
    first, rows, sizes = next(iter(benchmark.scores)), dict[str, list[str]](), dict[str, None]()
    digits = 2 if measure == "bde" else 3
    for record in benchmark.matched:
        if record["measure"] == measure and record["baseline"] in ("", first):
            form = f"{'+' if record['baseline'] else ''}.{digits}f"
            text = f"{record['value']:{form}}"
            if intervals or record["baseline"]:
                text += (
                    f" [{record['low']:{form}}, {record['high']:{form}}]"
                    if intervals
                    else "*" * (record["low"] * record["high"] > 0)
                )
            name = f"{record['method']} − {first}" if record["baseline"] else record["method"]
            rows.setdefault(name, []).append("–" if math.isnan(record["value"]) else text)
            sizes[f"{record['size']:,}"] = None
    explanation = "with 95% bootstrap intervals" if intervals else "(* paired 95% interval excludes 0)"
    return Table(
        f"{measure.upper()} by average size {explanation}",
        ["method", *sizes],
        [[name, *cells] for name, cells in rows.items()],
    )

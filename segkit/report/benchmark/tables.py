"""The tables of a benchmark's page, as HTML."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from segkit.evaluation.ranking import FEWEST_IMAGES, Difference, Ranking
from segkit.evaluation.runs import Benchmark
from segkit.report.benchmark import wording
from segkit.report.benchmark.wording import MEASURES

_OUTSIDE = '<td class="outside">outside<br>the sweep</td>'
_CAPTIONS = {
    "ods": "At the one {} that is best for the whole data set (ODS: optimal data set scale)",
    "ois": "With each image at its own best {} (OIS: optimal image scale)",
}
Rows = dict[str, list[str]]  # the cells that follow each heading


def _table(caption: str, corner: str, columns: Iterable[str], rows: Rows) -> str:
    """A table that scrolls sideways under its first column. All of its arguments are HTML."""
    head = "".join(f'<th scope="col">{text}</th>' for text in (corner, *columns))
    body = "".join(f'<tr><th scope="row">{heading}</th>{"".join(cells)}</tr>' for heading, cells in rows.items())
    return (
        f'<figure class="table"><figcaption>{caption}</figcaption><div class="scroll" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div></figure>"
    )


def _heading(name: str) -> str:
    """The span keeps a name on one line unless it is very long."""
    return f"<span>{escape(name)}</span>"


def _value_cell(measure: str, name: str, column: Mapping[str, float], note: str = "") -> str:
    """`column` holds every method's value, so that the best can be marked where there is a worse one."""
    if math.isnan(column[name]):
        return _OUTSIDE
    text, best = wording.score(measure, column[name]), wording.best_of(measure, column)
    if name in best and len(best) < sum(not math.isnan(value) for value in column.values()):
        text = f'<strong class="best">{text}</strong>'
    return f"<td>{text}{f'<small>{note}</small>' if note else ''}</td>"


def _difference_cell(difference: Difference) -> str:
    if math.isnan(difference.value):
        return _OUTSIDE
    numbers = (difference.value, difference.low, difference.high)
    value, low, high = (wording.signed(difference, each).replace("-", "−") for each in numbers)
    below = "" if math.isnan(difference.low) else f"<small>[{low}, {high}]</small>"
    if not difference.is_significant:
        return f"<td>{value}{below}</td>"
    outcome = "better" if difference.better == difference.method else "worse"
    return f'<td class="{outcome}">{value}* {outcome}{below}</td>'


def _difference_rows(differences: Iterable[Difference]) -> Rows:
    rows: Rows = {}
    for each in differences:
        heading = f"{_heading(each.method)} {_heading('− ' + each.baseline)}"
        rows.setdefault(heading, []).append(_difference_cell(each))
    return rows


def _measure_columns(measures: Sequence[str]) -> list[str]:
    return [
        f'<a href="#{measure}">{MEASURES[measure].full}</a><small>{wording.direction(measure)}</small>'
        for measure in measures
    ]


def best_level_table(benchmark: Benchmark, measures: Sequence[str], kind: str) -> str:
    """`kind` is "ods" or "ois"."""
    summaries = {name: scores.summary() for name, scores in benchmark.scores.items()}
    rows: Rows = {_heading(name): [] for name in summaries}
    has_end = False
    for measure in measures:
        column = {name: summary[measure][kind] for name, summary in summaries.items()}
        for name, scores in benchmark.scores.items():
            level = summaries[name][measure]["level"]
            is_end = kind == "ods" and level in (scores.levels[0], scores.levels[-1])
            note = f"at {level:.4g}{' †' * is_end}" if kind == "ods" else ""
            rows[_heading(name)].append(_value_cell(measure, name, column, note))
            has_end |= is_end
    footnote = '<p class="hint">† is at an end of the sweep, so a better score may lie beyond it.</p>' * has_end
    caption = _CAPTIONS[kind].format(wording.level_word(benchmark))
    return _table(caption, "Method", _measure_columns(measures), rows) + footnote


def mean_table(ranking: Ranking) -> str:
    rows = {
        _heading(name): [_value_cell(measure, name, ranking.overall[measure]) for measure in ranking.measures]
        for name in ranking.methods
    }
    caption = f"{'Mean over' if len(ranking.sizes) > 1 else 'At'} segment {wording.listed_sizes(ranking.sizes)}"
    return _table(caption, "Method", _measure_columns(ranking.measures), rows)


def overall_differences_table(ranking: Ranking) -> str:
    rows = _difference_rows(ranking.differences)
    return _table("Differences between those scores, for every pair", "Pair", _measure_columns(ranking.measures), rows)


def reached_sizes(benchmark: Benchmark) -> dict[int, bool]:
    """Each matched size, and whether any sweep reaches it."""
    reached = {record["size"] for record in benchmark.matched if not math.isnan(record["value"])}
    return {record["size"]: record["size"] in reached for record in benchmark.matched}


def size_tables(benchmark: Benchmark, ranking: Ranking, measure: str) -> str:
    """One measure at the matched sizes: each method's values, and every pair's differences."""
    sizes = [size for size, is_reached in reached_sizes(benchmark).items() if is_reached]
    if not sizes:
        return ""
    records = [each for each in benchmark.matched if each["measure"] == measure and not each["baseline"]]
    has_intervals = len(benchmark.samples) >= FEWEST_IMAGES
    rows: Rows = {_heading(name): [] for name in benchmark.scores}
    for size in sizes:
        at_size = [each for each in records if each["size"] == size]
        column = {each["method"]: each["value"] for each in at_size}
        for each in at_size:
            low, high = (wording.score(measure, each[end]) for end in ("low", "high"))
            interval = f"[{low}, {high}]" if has_intervals else ""
            rows[_heading(each["method"])].append(_value_cell(measure, each["method"], column, interval))
    rows |= _difference_rows(each for each in ranking.at_sizes if each.measure == measure and each.size in sizes)
    name = MEASURES[measure].short
    caption = f"{name[0].upper()}{name[1:]} at equal segment sizes{', and each difference' * bool(ranking.at_sizes)}"
    return _table(caption, "Size in pixels", [f"{size:,}" for size in sizes], rows)

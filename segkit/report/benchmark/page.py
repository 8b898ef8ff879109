"""A benchmark as one HTML page: the verdict, then the evidence for it, then how to repeat it."""

import math
import re
from html import escape
from importlib.resources import files
from string import Template

from segkit._version import __version__
from segkit.evaluation.comparison import RESAMPLES
from segkit.evaluation.ranking import FEWEST_IMAGES, Ranking, rank
from segkit.evaluation.runs import Benchmark
from segkit.report.benchmark import tables, wording
from segkit.report.benchmark.images import data_url, image_links, images_section
from segkit.report.benchmark.settings import image_folder, settings_section
from segkit.report.benchmark.verdict import benchmark_verdict
from segkit.report.benchmark.wording import MEASURES
from segkit.report.curves import small_figure
from segkit.report.figures import figure_bytes, line_style

# matplotlib's markers and lines, for a legend that is text and so can wrap.
_MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "<": "◄", ">": "►"}
_LINES = {"-": "solid", "--": "dashed", ":": "dotted"}


def _paragraph(*sentences: str) -> str:
    return f"<p>{' '.join(filter(None, sentences))}</p>"


def _has_intervals(benchmark: Benchmark) -> bool:
    return len(benchmark.samples) >= FEWEST_IMAGES


def _measures(benchmark: Benchmark) -> list[str]:
    scored = next(iter(benchmark.scores.values())).measures
    return [measure for measure in MEASURES if measure in scored]


def _verdict(benchmark: Benchmark, ranking: Ranking) -> str:
    verdict = benchmark_verdict(benchmark, ranking)
    cautions = "".join(f'<p class="caution">{escape(text)}</p>' for text in verdict.cautions)
    opening = f"<p><strong>{escape(verdict.headline)}</strong> {escape(verdict.reason)}</p>"
    text = " ".join([verdict.reason, *verdict.cautions])
    named = [key for key, words in MEASURES.items() if re.search(rf"\b{words.short}\b", text)]
    terms = ", ".join(f'<a href="#{key}">{MEASURES[key].full}</a>' for key in named)
    spelled_out = f'<p class="hint">Measures named here: {terms}</p>' * bool(named)
    return f'<section id="verdict" aria-label="Verdict">{opening}{cautions}{spelled_out}</section>'


def _links(benchmark: Benchmark) -> str:
    measures = [f'<a href="#{measure}">{MEASURES[measure].short}</a>' for measure in _measures(benchmark)]
    groups = [
        ['<a href="#overall">Overall scores</a>'],
        ["By segment size:", *measures],
        ["Worst images:", *image_links(benchmark)],
        ['<a href="#settings">Settings</a>'],
    ]
    return "<nav>" + "".join(f"<span>{' '.join(group)}</span>" for group in groups) + "</nav>"


def _how_to_read_differences(benchmark: Benchmark, ranking: Ranking) -> str:
    if not _has_intervals(benchmark):
        return _paragraph(
            f"With fewer than {FEWEST_IMAGES} images, no interval is given and no difference counts as significant."
        )
    return _paragraph(
        "A difference is <em>significant</em> (*) if its interval, in brackets, excludes zero: it is so large and",
        "steady from image to image that luck is an unlikely cause.",
        "The cell then says whether the method named first is",
        '<span class="better">better</span> or <span class="worse">worse</span>.',
        f"These {len(ranking.differences)} intervals are widened for their number, so that the chance of even one",
        "false star among them is about 5% at most. No star means that these images cannot tell, not that the two",
        "are equal.",
    )


def _overall(benchmark: Benchmark, ranking: Ranking) -> str:
    parts = ['<section id="overall"><h2>Overall scores</h2>']
    if len(benchmark.scores) > 1:
        parts.append(
            _paragraph(
                'The <strong class="best">best</strong> value in a column is marked, though its lead may be luck.'
            )
        )
    summaries = [tables.best_level_table(benchmark, ranking.measures, kind) for kind in ("ods", "ois")]
    if ranking.differences:
        parts += [
            summaries.pop(0) if benchmark.is_hierarchy else tables.mean_table(ranking),
            _how_to_read_differences(benchmark, ranking),
            tables.overall_differences_table(ranking),
            "<h3>Not used in the verdict</h3>",
        ]
    chosen = (
        f'<p class="hint">The best {wording.level_word(benchmark)}s were chosen with the ground truth of these same '
        "images, so expect a little less from ODS on new ones. OIS needs every image's ground truth, "
        "so it is out of reach in use.</p>"
    )
    return "\n".join([*parts, *summaries, chosen, "</section>"])


def _outside_the_sweep(benchmark: Benchmark) -> str:
    """Why a column or a cell has no value, if any has none."""
    if not any(math.isnan(record["value"]) for record in benchmark.matched):
        return ""
    missing = [size for size, is_reached in tables.reached_sizes(benchmark).items() if not is_reached]
    if len(missing) == len(tables.reached_sizes(benchmark)):
        return _paragraph(f"No sweep reaches the tables' {wording.listed_sizes(missing)}, so there are only curves.")
    ranges = [f"{wording.swept_sizes(scores)} for “{escape(name)}”" for name, scores in benchmark.scores.items()]
    return _paragraph(
        f"The sweeps gave average sizes of {wording.listed(ranges)}. Nothing is guessed for a size outside a sweep.",
        f"No sweep reaches {wording.listed_sizes(missing)}, which the tables leave out." if missing else "",
    )


def _how_to_read_sizes(benchmark: Benchmark) -> str:
    sizes = (
        "Scores depend on how finely an image is divided, so methods are set side by side at the same",
        "<em>average segment size</em>: all pixels over all segments. The tables read the curves at round sizes.",
    )
    if not _has_intervals(benchmark):
        return _paragraph(*sizes)
    intervals = f"Bars and brackets are 95% intervals, from {RESAMPLES:,} resamples of the images."
    pairs = (
        "All methods meet the same images, so a difference can be significant (*) where two bars overlap.",
        "Here each difference is judged alone, so between equal methods one in 20 would get a star by luck,",
        "and more with few images. The verdict is stricter.",
    )
    return _paragraph(*sizes) + _paragraph(intervals, *(pairs if len(benchmark.scores) > 1 else ()))


def _legend(benchmark: Benchmark) -> str:
    items = []
    for index, name in enumerate(benchmark.scores):
        style = line_style(index)
        css = f"color: {style['color']}; --line: {_LINES[style['linestyle']]}"
        items.append(f'<li><span class="key" style="{css}">{_MARKERS[style["marker"]]}</span>{escape(name)}</li>')
    return f'<ul class="legend">{"".join(items)}</ul>'


def _measure(benchmark: Benchmark, ranking: Ranking, measure: str) -> str:
    words = MEASURES[measure]
    figure = small_figure(benchmark.scores, measure, intervals=_has_intervals(benchmark))
    source = data_url("image/svg+xml", figure_bytes(figure, "svg"))
    chart = f'<img src="{source}" alt="{words.full} against average segment size">'
    return (
        f'<section id="{measure}"><h3>{words.full}: {wording.direction(measure)}</h3><p>{words.meaning}</p>'
        f'<div class="measure"><figure class="chart">{chart}{_legend(benchmark)}</figure>'
        f"{tables.size_tables(benchmark, ranking, measure)}</div></section>"
    )


def _by_size(benchmark: Benchmark, ranking: Ranking) -> str:
    measures = [_measure(benchmark, ranking, measure) for measure in _measures(benchmark)]
    notes = [_how_to_read_sizes(benchmark), _outside_the_sweep(benchmark)]
    return "\n".join(['<section id="sizes"><h2>Scores by segment size</h2>', *notes, *measures, "</section>"])


def benchmark_page(benchmark: Benchmark, command: str | None = None) -> str:
    ranking = rank(benchmark)
    sections = [
        _verdict(benchmark, ranking),
        f'<p class="hint" id="source">Images from {escape(image_folder(benchmark))}</p>',
        _links(benchmark),
        _overall(benchmark, ranking),
        _by_size(benchmark, ranking),
        images_section(benchmark),
        settings_section(benchmark, command),
    ]
    title = f"segkit benchmark on {wording.counted(len(benchmark.samples), 'image')}"
    folder = files("segkit.report.benchmark")
    markup, style, script = ((folder / name).read_text("utf-8") for name in ("page.html", "page.css", "page.js"))
    return Template(markup).substitute(
        version=__version__, title=title, style=style, sections="\n".join(sections), script=script
    )

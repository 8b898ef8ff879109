"""A benchmark as one HTML page."""

from html import escape

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.evaluation.runs import Benchmark, versions
from segkit.report.comparison_figure import drawn_segmentation
from segkit.report.curves import MEASURE_NAMES, curves_figure
from segkit.report.figures import figure_bytes
from segkit.report.pages import data_url, jpeg_url, page
from segkit.report.tables import Table, best_table, cell, matched_rows
from segkit.segmentation.result import Segmentation

_EXAMPLES, _PEOPLE, _SIDE = 2, 3, 360


def _table(table: Table) -> str:
    head = "".join(f"<th>{escape(text)}</th>" for text in table.header)
    # An interval may move below its value, but never splits.
    cells = ([escape(text).replace(", ", ",&nbsp;") for text in row] for row in table.rows)
    rows = "".join("<tr>" + "".join(f"<td>{text}</td>" for text in row) + "</tr>" for row in cells)
    return f'<div class="scroll"><table><caption>{escape(table.title)}</caption><tr>{head}</tr>{rows}</table></div>'


def _picture(picture: np.ndarray, caption: str) -> str:
    source, caption = jpeg_url(picture, _SIDE), escape(caption)
    return f'<figure><img src="{source}" alt="{caption}"><figcaption>{caption}</figcaption></figure>'


def _outlined(result: Segmentation) -> np.ndarray:
    return result.preview(2 * _SIDE).overlay()


def _examples(benchmark: Benchmark, name: str) -> str:
    scores, measure = benchmark.scores[name], "covering" if benchmark.is_hierarchy else "pri"
    level = scores.summary()[measure]["level"]
    values = scores.values(measure)[:, list(scores.levels).index(level)]
    order = np.argsort(-values, kind="stable").tolist()
    chosen = dict.fromkeys(order[-_EXAMPLES:], "Worst") | dict.fromkeys(
        order[: min(_EXAMPLES, (len(order) + 1) // 2)], "Best"
    )

    def row(index: int) -> str:
        sample = benchmark.samples[index]
        image, truth = sample.load()
        result = next(benchmark.methods[name].cuts(image, [level]))
        caption = f"{chosen[index]}: {sample.name}, {MEASURE_NAMES[measure]} {values[index]:.3f}"
        pictures = [
            _picture(_outlined(result), caption),
            _picture(result.mean_colours(), f"{result.n_segments:,} segments"),
        ]
        pictures += [
            _picture(_outlined(drawn_segmentation(image, labels)), f"Person {n}")
            for n, labels in enumerate(truth[:_PEOPLE], 1)
        ]
        return f'<div class="gallery">{"".join(pictures)}</div>'

    heading = f"{name} at {'level' if benchmark.is_hierarchy else 'threshold'} {level:.4g}: best and worst images"
    return f"<h2>{escape(heading)}</h2>" + "".join(map_jobs("Report", row, [i for i in order if i in chosen]))


def benchmark_page(benchmark: Benchmark) -> str:
    measures = next(iter(benchmark.scores.values())).measures
    curves = data_url("image/png", figure_bytes(curves_figure(benchmark.scores, measures), "png"))
    settings = Table(
        "Settings",
        ["setting", "value"],
        [[key, cell(value)] for key, value in (benchmark.settings | versions()).items()],
    )
    body = [
        f'<img src="{curves}" alt="Each measure against average segment size">',
        '<p class="hint">Bands are 95% bootstrap intervals over images. Every method meets the same images, so the '
        "paired differences below are much tighter than the bands suggest.</p>",
        "<h2>Summary</h2>",
        _table(best_table(benchmark)),
        *(_table(matched_rows(benchmark, measure)) for measure in measures if measure != "gce"),
        _table(settings),
        *(_examples(benchmark, name) for name in benchmark.scores),
    ]
    return page(f"segkit benchmark on {len(benchmark.samples)} images", "\n".join(body))

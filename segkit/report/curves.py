"""Scores against average segment size: Figures 3b and 3c of Perrot et al."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from segkit._support import checks
from segkit._support.files import PathLike
from segkit.evaluation.comparison import resampling_weights
from segkit.evaluation.scores import LOWER_IS_BETTER, Scores
from segkit.report.figures import line_style, new_figure, plain, save_figure, tidy

MEASURE_NAMES = {
    "pri": "PRI",
    "vi": "VI (bits)",
    "gce": "GCE",
    "covering": "Covering",
    "bde": "BDE (pixels)",
    "f": "Boundary F",
}
_SIZE_NAMES = {"size": "total pixels / total segments", "mean_size": "mean over images"}


def curves_figure(curves: Mapping[str, Scores], measures: Sequence[str], size: str = "size") -> Figure:
    checks.one_of("size", size, _SIZE_NAMES)
    columns = 2 if len(measures) in (2, 4) else min(len(measures), 3)
    rows = -(-len(measures) // columns)
    figure = new_figure(5 * columns, 3.7 * rows + 0.5)
    for place, measure in enumerate(measures, 1):
        axes = figure.add_subplot(rows, columns, place)
        for index, (name, scores) in enumerate(curves.items()):
            checks.one_of("measure", measure, scores.measures)
            sizes, values = scores.curve(size), scores.curve(measure, resampling_weights(len(scores.names)))
            style = line_style(index)
            axes.plot(sizes, values[0], label=plain(name), **style)
            axes.fill_between(
                sizes, *np.percentile(values[1:], [2.5, 97.5], axis=0), color=style["color"], alpha=0.1, lw=0
            )
        better = "lower" if measure in LOWER_IS_BETTER else "higher"
        axes.set(
            xscale="log",
            xlabel=f"Average segment size ({_SIZE_NAMES[size]})",
            ylabel=f"{MEASURE_NAMES[measure]}, {better} is better",
        )
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 3)),
            major_formatter=StrMethodFormatter("{x:,.0f}"),
            minor_formatter=NullFormatter(),
        )
        tidy(axes)
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=min(len(curves), 2 * columns + 1),
        frameon=False,
    )
    return figure


def draw_curves(
    curves: Mapping[str, Scores], path: PathLike, *, measures: Sequence[str] = ("bde", "pri"), size: str = "size"
) -> None:
    """Draw measures against average segment size, with 95% bootstrap bands.

    Parameters
    ----------
    curves : a benchmark's `scores`.
    path : a PNG, SVG or PDF file.
    measures : each gets a panel.
    size : "size" is total pixels over total segments, and "mean_size" the mean of each image's own.

    Examples
    --------
    >>> run = segkit.benchmark("my-data", "luv", levels=[2, 4, 8])
    >>> segkit.report.draw_curves(run.scores, "curves.png", measures=["pri"])
    """
    save_figure(curves_figure(curves, measures, size), path)

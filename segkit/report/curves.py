"""Scores against average segment size: Figures 3b and 3c of Perrot et al."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from segkit._support import checks
from segkit._support.files import PathLike
from segkit.evaluation.comparison import resampling_weights
from segkit.evaluation.scores import Scores
from segkit.report.benchmark.wording import direction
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
_TICK_CHARACTERS = 32  # how many fit along a narrow chart


def _plot(axes: Axes, curves: Mapping[str, Scores], measure: str, size: str, *, bands: bool) -> None:
    for index, (name, scores) in enumerate(curves.items()):
        checks.one_of("measure", measure, scores.measures)
        sizes, values = scores.curve(size), scores.curve(measure, resampling_weights(len(scores.names)))
        style = line_style(index)
        axes.plot(sizes, values[0], label=plain(name), **style)
        if bands:
            low, high = np.percentile(values[1:], [2.5, 97.5], axis=0)
            axes.fill_between(sizes, low, high, color=style["color"], alpha=0.1, lw=0)
    axes.set(xscale="log", ylabel=f"{MEASURE_NAMES[measure]}, {direction(measure)}")
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 3)),
        major_formatter=StrMethodFormatter("{x:,.0f}"),
        minor_formatter=NullFormatter(),
    )
    tidy(axes)


def _few_ticks(low: float, high: float) -> list[float]:
    """Round sizes between the two, few enough for a narrow chart."""
    for multiples in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for power in range(10) for each in multiples if low <= (tick := each * 10**power) <= high]
        if len(ticks) * len(f"{max(ticks, default=0):,.0f}  ") <= _TICK_CHARACTERS:
            return ticks or [round(math.sqrt(low * high))]
    return ticks[::2]


def small_figure(curves: Mapping[str, Scores], measure: str, *, bands: bool) -> Figure:
    """One measure with no legend, in a figure whose text can still be read at the width of a phone."""
    figure = new_figure(3.6, 2.9)
    axes = figure.add_subplot()
    _plot(axes, curves, measure, "size", bands=bands)
    axes.set(xlabel="Average segment size in pixels", xticks=_few_ticks(*axes.get_xlim()))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.12g}"))
    return figure


def curves_figure(curves: Mapping[str, Scores], measures: Sequence[str], size: str = "size") -> Figure:
    checks.one_of("size", size, _SIZE_NAMES)
    columns = 2 if len(measures) in (2, 4) else min(len(measures), 3)
    rows = -(-len(measures) // columns)
    figure = new_figure(5 * columns, 3.7 * rows + 0.5)
    for index, measure in enumerate(measures, 1):
        axes = figure.add_subplot(rows, columns, index)
        _plot(axes, curves, measure, size, bands=True)
        axes.set_xlabel(f"Average segment size ({_SIZE_NAMES[size]})")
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

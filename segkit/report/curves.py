"""Scores against average segment size: Figures 3b and 3c of Perrot et al."""

import math
from collections.abc import Mapping, Sequence
from string import ascii_lowercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from segkit._support import checks
from segkit._support.files import PathLike
from segkit.errors import SegkitError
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
_SIZE_NAMES = {"size": "Average segment size (pixels)", "mean_size": "Mean of the images' segment sizes (pixels)"}
_DISTANCE_NAMES = {
    "rgb": "RGB",
    "luv": "L*u*v*",
    "lab": "L*a*b*",
    "ciede2000": "CIEDE2000",
    "local": "Local",
    "c2lm": "C2LM",
}
_TICK_CHARACTERS = 32  # how many fit along a narrow chart
_PANEL = 3.5, 2.7  # inches: two fill a page's width
_PRINT_DPI, _TYPE_SIZE = 300, 9


def legend_names(methods: Sequence[str]) -> list[str]:
    """As a paper writes them. A method is a distance, or "distance, merge model"; what all share is left out."""
    if not all(", " in name for name in methods):
        return [_DISTANCE_NAMES.get(name, name) for name in methods]
    distances, _, models = zip(*(name.rpartition(", ") for name in methods), strict=True)
    names, merging = [_DISTANCE_NAMES.get(name, name) for name in distances], [f"{model} merging" for model in models]
    if len(set(models)) == 1:
        return names
    return merging if len(set(names)) == 1 else list(map(", ".join, zip(names, merging, strict=True)))


def checked_legend(legend: Sequence[str] | None, count: int) -> list[str] | None:
    names = None if legend is None else list(map(str, checks.as_list(legend)))
    if names is not None and len(names) != count:
        raise SegkitError(
            f"the legend needs a name for each of the {count} curves, in their order, and has {len(names)}"
        )
    return names


def _plot(axes: Axes, curves: Mapping[str, Scores], measure: str, size: str, *, intervals: bool) -> None:
    """Intervals are bars, since several bands run together."""
    for index, scores in enumerate(curves.values()):
        checks.one_of("measure", measure, scores.measures)
        sizes, values = scores.curve(size), scores.curve(measure, resampling_weights(len(scores.names)))
        style = line_style(index)
        axes.plot(sizes, values[0], linewidth=1.2, **style)
        if intervals:
            low, high = np.percentile(values[1:], [2.5, 97.5], axis=0)
            axes.vlines(sizes, low, high, color=style["color"], linewidth=0.6, alpha=0.6, zorder=1.8)
    axes.set(xscale="log", ylabel=f"{MEASURE_NAMES[measure]}, {direction(measure)}")
    axes.set(xlabel=_SIZE_NAMES[size], xticks=_few_ticks(*axes.get_xlim()))
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.12g}"), minor_formatter=NullFormatter())
    tidy(axes)


def _few_ticks(low: float, high: float) -> list[float]:
    """Round sizes between the two, few enough for a narrow chart."""
    for multiples in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for power in range(10) for each in multiples if low <= (tick := each * 10**power) <= high]
        if len(ticks) * len(f"{max(ticks, default=0):,.0f}  ") <= _TICK_CHARACTERS:
            return ticks or [round(math.sqrt(low * high))]
    return ticks[::2]


def small_figure(curves: Mapping[str, Scores], measure: str, *, intervals: bool) -> Figure:
    """One measure with no legend, in a figure whose text can still be read at the width of a phone."""
    figure = new_figure(3.6, 2.9)
    _plot(figure.add_subplot(), curves, measure, "size", intervals=intervals)
    return figure


def curves_figure(
    curves: Mapping[str, Scores],
    measures: Sequence[str],
    size: str = "size",
    legend: Sequence[str] | None = None,
    intervals: bool = False,
) -> Figure:
    checks.one_of("size", size, _SIZE_NAMES)
    names = checked_legend(legend, len(curves)) or legend_names(list(curves))
    columns = min(len(measures), 2)
    rows, across = -(-len(measures) // columns), max(1, 42 * columns // (max(map(len, names)) + 8))
    figure = new_figure(_PANEL[0] * columns, _PANEL[1] * rows + 0.25 * -(-len(names) // across), _PRINT_DPI)
    for index, measure in enumerate(measures):
        axes = figure.add_subplot(rows, columns, index + 1)
        _plot(axes, curves, measure, size, intervals=intervals)
        axes.tick_params(labelsize=_TYPE_SIZE - 1)
        for label in (axes.xaxis.label, axes.yaxis.label):
            label.set_fontsize(_TYPE_SIZE)
        if len(measures) > 1:
            axes.set_title(f"({ascii_lowercase[index]})", loc="left", fontsize=_TYPE_SIZE, fontweight="bold")
    figure.legend(
        axes.lines,
        list(map(plain, names)),
        loc="outside upper center",
        ncols=across,
        frameon=False,
        fontsize=_TYPE_SIZE,
    )
    return figure


def draw_curves(
    curves: Mapping[str, Scores],
    path: PathLike,
    *,
    measures: Sequence[str] = ("bde", "pri"),
    size: str = "size",
    legend: Sequence[str] | None = None,
    intervals: bool = False,
) -> None:
    """Draw measures against average segment size, at the width of a printed page.

    Parameters
    ----------
    curves : a benchmark's `scores`.
    path : a PNG, SVG or PDF file. The text of the last two can be edited.
    measures : each gets a panel.
    size : "size" is total pixels over total segments, and "mean_size" the mean of each image's own.
    legend : a name for each curve, in their order.
    intervals : draw each point's 95% bootstrap interval over the images. They are not paired, so they overlap
        even where one curve leads on every image.

    Examples
    --------
    >>> run = segkit.benchmark("my-data", "luv", levels=[2, 4, 8])
    >>> segkit.report.draw_curves(run.scores, "curves.pdf", measures=["pri"], legend=["CIELUV"])
    """
    save_figure(curves_figure(curves, measures, size, legend, intervals), path)

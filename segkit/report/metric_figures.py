"""Pictures of distances themselves."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit.errors import SegkitError
from segkit.metrics.loading import MetricLike, load_metric
from segkit.report.figures import new_figure, plain, save_figure

_GRID = (42.5, 127.5, 212.5)
_LONGEST_AXIS = 40.0  # in RGB units, so that neighbours never overlap; a singular matrix is cut off here
_REACH = 40  # of the contour plots, in RGB units; learned distances are trained on close pairs
_CHANNELS = ("R", "G", "B")


def draw_ellipsoids(metric: MetricLike, path: PathLike, *, radius: float = defaults.ELLIPSOID_RADIUS) -> None:
    """Draw the colours at one distance from 27 points of the RGB cube: Figure 3a of Perrot et al.

    Parameters
    ----------
    metric : a name, a path, a distance or a function.
    path : a PNG, SVG or PDF file.
    radius : that distance, in the metric's units.

    Examples
    --------
    >>> segkit.report.draw_ellipsoids("local", "ellipsoids.png", radius=3)
    """
    metric, radius = load_metric(metric), checks.positive("radius", radius)
    turn, tilt = np.meshgrid(np.linspace(0, 2 * np.pi, 33), np.linspace(0, np.pi, 17))
    directions = np.stack([np.cos(turn) * np.sin(tilt), np.sin(turn) * np.sin(tilt), np.cos(tilt)], axis=-1)
    figure = new_figure(7, 6.6)
    axes: Any = figure.add_subplot(projection="3d")
    for centre in np.array(list(product(_GRID, repeat=3))):
        # A short step stays in the centre's own region, and so traces that region's matrix.
        slopes = metric(centre, centre + 0.01 * directions) / 0.01
        surface = centre + directions * (radius / np.maximum(slopes, radius / _LONGEST_AXIS))[..., None]
        axes.plot_surface(*np.moveaxis(surface, 2, 0), color=centre / 255, linewidth=0, antialiased=False)
    axes.set(xlim=(0, 255), ylim=(0, 255), zlim=(0, 255), xlabel="R", ylabel="G", zlabel="B")
    axes.set_title(f"Colours at distance {radius:g} under {plain(metric.name)}")
    axes.set_box_aspect((1, 1, 1), zoom=0.92)
    axes.view_init(18, -62)
    save_figure(figure, path)


def draw_contours(
    metrics: Sequence[MetricLike],
    path: PathLike,
    *,
    colour: Sequence[float] = defaults.CONTOUR_COLOUR,
    plane: str = defaults.CONTOUR_PLANE,
) -> None:
    """Draw contour lines of each distance around one colour, as on the C2LM poster.

    Parameters
    ----------
    metrics : each gets a panel.
    path : a PNG, SVG or PDF file.
    colour : the centre, in 0-255.
    plane : the plane of the RGB cube: "RG", "RB" or "GB".

    Examples
    --------
    >>> segkit.report.draw_contours(["c2lm"], "contours.png", colour=(200, 120, 60))
    """
    checks.one_of("plane", plane, ("RG", "RB", "GB"))
    if len(colour) != 3 or not metrics:
        raise SegkitError("contours need at least one metric, and a colour of three values")
    centre = np.array([checks.number("each of the colour's values", value, 0, 255) for value in colour])
    across, up = (_CHANNELS.index(letter) for letter in plane)
    x, y = (np.linspace(max(centre[i] - _REACH, 0), min(centre[i] + _REACH, 255), 351) for i in (across, up))
    colours = np.tile(centre, (len(y), len(x), 1))
    colours[..., across], colours[..., up] = np.meshgrid(x, y)
    distances = [load_metric(metric) for metric in metrics]
    # Distances in like units share their levels, so that their lines can be compared.
    scales = [metric.scale for metric in distances]
    shared = MaxNLocator(10).tick_values(0, distances[0](centre, colours).max() or 1)[1:]
    levels = shared if max(scales) < 2 * min(scales) else 10
    figure = new_figure(4.6 * len(metrics), 4.8)
    for axes, metric in zip(figure.subplots(1, len(metrics), squeeze=False)[0], distances, strict=True):
        axes.imshow(colours / 255, origin="lower", extent=(x[0], x[-1], y[0], y[-1]))
        lines = axes.contour(
            x, y, metric(centre, colours), levels, colors="black" if centre.mean() > 90 else "white", linewidths=0.8
        )
        axes.clabel(lines, fontsize=7)
        axes.plot(centre[across], centre[up], "w+")
        axes.set(xlabel=plane[0], ylabel=plane[1], title=plain(metric.name))
    save_figure(figure, path)

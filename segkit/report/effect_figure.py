"""What a distance does to one image, beside what L*u*v* does."""

from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from scipy.ndimage import gaussian_filter

from segkit import defaults
from segkit._support.files import PathLike
from segkit.errors import ImageError
from segkit.io.arrays import as_image, on_colour_scale, valid_pixels
from segkit.io.rasters.opening import as_raster
from segkit.io.resampling import eight_bit, shrunk_with_mask, working_shape
from segkit.methods.segment import build_hierarchy
from segkit.metrics import Metric
from segkit.metrics.loading import MetricLike, load_metric
from segkit.regions.working import working_colours
from segkit.report.figures import figure_format, new_figure, plain, save_figure

_DRAWN_PIXELS = 200_000
_SEGMENTS = 20
_STRONG_STEP = 4.0  # drawn black, in units of the distance's scale
_MOST_STRETCH = 8
# Where the three principal axes of the coordinates point in RGB: along the greys, red to green, yellow to blue.
_DISPLAY_AXES = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])


def _steps(metric: Metric, colours: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The distance from each pixel to the next one down or across, whichever is larger, over the scale."""
    steps = np.zeros(valid.shape)
    steps[1:] = metric(colours[1:], colours[:-1]) * (valid[1:] & valid[:-1])
    steps[:, 1:] = np.maximum(steps[:, 1:], metric(colours[:, 1:], colours[:, :-1]) * (valid[:, 1:] & valid[:, :-1]))
    return steps / metric.scale


def _false_colours(metric: Metric, pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The working colours, turned and scaled but not bent, so that pixels look as different as they are there."""
    coordinates = np.moveaxis(working_colours(pixels, metric.form.space), 0, 2)
    coordinates = coordinates - coordinates[valid].mean(axis=0)
    principal = coordinates @ np.linalg.eigh(coordinates[valid].T @ coordinates[valid])[1][:, ::-1]
    agreement = (principal[valid] * ((pixels[valid] - pixels[valid].mean(axis=0)) @ _DISPLAY_AXES.T)).sum(axis=0)
    picture = (principal * np.where(agreement < 0, -1, 1)) @ _DISPLAY_AXES
    low, high = np.percentile(picture[valid], [0.5, 99.5])
    return np.where(valid[..., None], (picture - low) / max(high - low, 1e-9), 1).clip(0, 1)


def _draw_row(row: Any, metric: Metric, pixels: np.ndarray, valid: np.ndarray, steps: np.ndarray) -> None:
    name = plain(metric.name)
    tree = build_hierarchy(pixels, metric, mask=valid, merge_model="plain")
    result = tree.cut(n_segments=int(np.clip(_SEGMENTS, tree.n_regions - len(tree.levels), tree.n_regions)))
    row[0].imshow(_false_colours(metric, pixels, valid))
    row[0].set_title(f"{name}: coordinates in false colour")
    row[1].imshow(steps, cmap="gray_r", vmin=0, vmax=_STRONG_STEP)
    row[1].set_title(f"{name}: steps between neighbours")
    row[2].imshow(result.overlay())
    row[2].set_title(f"{name}: {result.n_segments} segments, plain merging")


def draw_effect(metric: MetricLike, image: Any, path: PathLike) -> None:
    """Draw what a distance does to an image, under what "luv" does.

    Each gets its coordinates in false colour, its distances between neighbouring pixels, and a segmentation by colour
    alone. One more panel shows where the distance stretches differences, and where it crushes them.

    Parameters
    ----------
    metric : a name, a path, a distance or a function. It is meant for learned spaces.
    image : as for `segkit.segment`. A large one is drawn from a small copy.
    path : a PNG, SVG or PDF file.

    Examples
    --------
    >>> segkit.report.draw_effect("bsds", skimage.data.coffee()[::4, ::4], "effect.png")
    """
    figure_format(path)
    metrics = [load_metric(defaults.METRIC), load_metric(metric)]
    image = as_image(as_raster(image).as_trained(metrics[1]))
    pixels, valid = eight_bit(image[..., :3]), valid_pixels(image, None)
    shape = working_shape(valid.shape, _DRAWN_PIXELS)
    pixels, valid = shrunk_with_mask(pixels, valid, shape)
    if not valid.any():
        raise ImageError("the image is wholly transparent")
    steps = [_steps(each, on_colour_scale(pixels), valid) for each in metrics]

    figure = new_figure(14, 7 * float(np.clip(shape[0] / shape[1], 0.3, 1.6)) + 1.2)
    panels: Any = figure.subplots(2, 4)
    panels[0, 0].imshow(np.where(valid[..., None], pixels, 255))
    panels[0, 0].set_title("The image")
    before, after = (gaussian_filter(each, 1.5) + 0.02 for each in steps)
    stretch = panels[1, 0].imshow(after / before, cmap="RdBu_r", norm=LogNorm(1 / _MOST_STRETCH, _MOST_STRETCH))
    panels[1, 0].set_title(f"Steps over {metrics[0].name}'s")
    bar = figure.colorbar(stretch, cax=panels[1, 0].inset_axes((0.1, -0.08, 0.8, 0.04)), orientation="horizontal")
    bar.set_ticks([1 / 4, 1, 4], labels=["crushed to ¼", "same", "stretched 4×"])
    bar.minorticks_off()
    for row, each, own_steps in zip(panels, metrics, steps, strict=True):
        _draw_row(row[1:], each, pixels, valid, own_steps)
    for panel in panels.flat:
        panel.set(xticks=[], yticks=[])
        panel.title.set_fontsize(10)
    save_figure(figure, path)

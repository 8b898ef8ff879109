"""Images beside a person's segmentation and each distance's: Figure 4 of Perrot et al."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._support.jobs import map_jobs
from segkit.composites import shown
from segkit.datasets.loading import Dataset, as_samples
from segkit.datasets.samples import Sample
from segkit.evaluation.counts import LARGE, count_large, match_count
from segkit.io.resampling import eight_bit
from segkit.methods.segment import segment
from segkit.metrics import Metric
from segkit.metrics.loading import MetricLike, load_metric
from segkit.regions.numbering import by_value
from segkit.report.figures import figure_format, new_figure, plain, save_figure
from segkit.results.segmentation import Segmentation, draw_boundaries


def _panels(sample: Sample, metrics: list[Metric], match: str, person: int) -> list[tuple[str, np.ndarray]]:
    image, truth = sample.load()
    drawn = truth[checks.whole_number(f"person (of {sample.name})", person, 1, len(truth)) - 1]
    numbers, values = by_value(drawn, np.ones(drawn.shape, bool))
    human = Segmentation(numbers, len(values), shown(image))
    results = [(f"person {person}: {human.n_segments}", human)]
    for metric in metrics:
        if match == "hierarchy":
            result = segment(image, metric, n_segments=human.n_segments)
            results.append((f"{metric.name}: {result.n_segments}", result))
        else:
            result, threshold = match_count(image, metric, human.n_segments)
            results.append(
                (f"{metric.name} at {threshold:g}: {result.n_segments} ({count_large(result.labels)})", result)
            )
    # Outlines would bury a picture that has hundreds of specks.
    pictures = [
        (title, draw_boundaries(each.mean_colours(), each.labels) if match == "hierarchy" else each.mean_colours())
        for title, each in results
    ]
    return [(sample.name, eight_bit(shown(image))), *pictures]


def draw_comparison(
    samples: Dataset,
    metrics: Sequence[MetricLike],
    path: PathLike,
    *,
    match: str = defaults.MATCH,
    person: int = defaults.PERSON,
) -> None:
    """Draw each image beside a person's segmentation and each distance's, at the person's number of segments.

    Parameters
    ----------
    samples : a data set's folder, its samples, or a list of `(image, labels)`. Each image gets a row, up to 50.
    metrics : names, paths or distances. Each gets a column.
    path : a PNG, SVG or PDF file.
    match : "hierarchy" cuts the hierarchy at the person's count. "threshold" searches for the threshold at which that
        many segments have over 150 pixels.
    person : whose segmentation to match, from 1.

    Examples
    --------
    >>> samples = segkit.evaluation.load_dataset("my-data", limit=1)
    >>> segkit.report.draw_comparison(samples, ["rgb", "luv"], "comparison.png")
    >>> segkit.read_image("comparison.png").shape[1]
    1296
    """
    figure_format(path)
    checks.one_of("match", match, defaults.MATCHES)
    samples = as_samples(samples)
    checks.whole_number("the number of images", len(samples), 1, 50)
    rows = map_jobs(
        "Comparing", partial(_panels, metrics=[load_metric(m) for m in metrics], match=match, person=person), samples
    )
    heights = [min(max(row[0][1].shape[0] / row[0][1].shape[1], 0.3), 2) for row in rows]
    figure = new_figure(2.7 * len(rows[0]), 2.65 * sum(heights) + 0.3 * len(rows) + 0.3)
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False, height_ratios=heights)
    for axes, (title, picture) in zip(grid.flat, (panel for row in rows for panel in row), strict=True):
        axes.imshow(picture)
        axes.set_title(plain(title), fontsize=9)
        axes.set_axis_off()
    counted = "" if match == "hierarchy" else f", and in brackets those over {LARGE} pixels"
    figure.supxlabel(f"Titles give the number of segments{counted}", fontsize=9)
    save_figure(figure, path)

"""The public call, and the steps that keep its promises of count and size."""

from typing import Any

import numpy as np

from segkit import defaults
from segkit._support.jit import kernel
from segkit._support.progress import report
from segkit._support.threads import thread_limit
from segkit.composites import prepare
from segkit.errors import warn
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.opening import as_raster
from segkit.io.rasters.ranges import ValueRange
from segkit.methods.superpixels.clusters import Clusters, first_clusters
from segkit.methods.superpixels.fitting import fit_borders
from segkit.methods.superpixels.rounds import Merger
from segkit.methods.superpixels.settings import Settings, Terms
from segkit.metrics import Metric
from segkit.metrics.loading import MetricLike, load_metric
from segkit.metrics.native import DistanceCallback
from segkit.regions.components import renumber
from segkit.regions.working import working_colours
from segkit.results.segmentation import Segmentation

_FIRST_CLUSTERS_EACH = 4  # at least this many first clusters go into a superpixel of the mean size
_FIRMER_COMPACTNESS = (10.0, 100.0, 1e4)
_LOOSENING = 1.1


def _merge(clusters: Clusters, wanted: int, terms: Terms, callback: DistanceCallback) -> Merger:
    """Merging stalls if small clusters are left between full ones. More compact ones are more even, so try those."""
    for compactness in (terms.compactness, *(each for each in _FIRMER_COMPACTNESS if each > terms.compactness)):
        merger = Merger(clusters, callback)
        if merger.merge_down_to(wanted, terms._replace(compactness=compactness)) or not merger.has_borders:
            return merger
    # The count matters more than the size.
    merger = Merger(clusters, callback)
    while not merger.merge_down_to(wanted, terms) and merger.has_borders:
        terms = terms._replace(max_area=terms.max_area * _LOOSENING)
    return merger


@kernel
def _in_reading_order(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    areas = np.zeros(count + 1, np.int64)
    numbers, ordered = np.zeros(count + 1, np.int32), np.empty(labels.shape, np.int32)
    seen = 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if numbers[label] == 0 and label != 0:
                seen += 1
                numbers[label] = seen
            ordered[y, x] = numbers[label]
            areas[label] += 1
    return ordered, areas[1:]


def warn_of_broken_promises(count: int, largest: int, settings: Settings, terms: Terms) -> None:
    wanted = settings.n_segments
    if count < wanted:
        message = f"there are only {count:,} pixels to divide, so there cannot be {wanted:,} superpixels"
    elif count > wanted:
        message = f"the mask has {count:,} separate parts, so there are that many superpixels and not {wanted:,}"
    elif largest > terms.max_area:
        message = (
            f"the largest superpixel is {largest / terms.mean_area:.2f} times the mean, since no way was found to "
            f"keep {wanted:,} within {settings.max_size_ratio:g}: ask for more, or give a mask with fewer parts"
        )
    else:
        return
    warn(message)


def terms_for(n_pixels: int, settings: Settings, metric: Metric) -> Terms:
    mean_area = max(n_pixels, 1) / max(min(settings.n_segments, n_pixels), 1)
    return Terms(
        float(metric.scale), mean_area, float(settings.max_size_ratio) * mean_area, float(settings.compactness)
    )


def divide(
    pixels: np.ndarray, valid: np.ndarray, metric: Metric, wanted: int, terms: Terms
) -> tuple[np.ndarray, np.ndarray]:
    """Labels from 1 in reading order, and the clusters' areas in any order."""
    with metric.form.callback() as callback:
        colours = working_colours(pixels, metric.form.space)
        clusters = first_clusters(colours, valid, callback, terms.mean_area / _FIRST_CLUSTERS_EACH, terms.colour_unit)
        merger = _merge(clusters, wanted, terms, callback)
        renumber(clusters.labels, merger.numbers(), clusters.labels)
        labels = fit_borders(clusters.labels, colours, merger.means, terms, callback)
    return _in_reading_order(labels, merger.count)


def merging_history(pixels: np.ndarray, valid: np.ndarray, metric: Metric, terms: Terms) -> np.ndarray:
    """(rounds, 2): ever dearer merges, and the count of clusters that they leave, until none can merge."""
    usual = max(1, round(np.count_nonzero(valid) / terms.mean_area))
    with metric.form.callback() as callback:
        colours = working_colours(pixels, metric.form.space)
        merger = Merger(
            first_clusters(colours, valid, callback, terms.mean_area / _FIRST_CLUSTERS_EACH, terms.colour_unit),
            callback,
        )
        merger.merge_down_to(1, terms, usual)
    costs, counts = np.transpose(merger.history)
    return np.column_stack([np.minimum.accumulate(costs[::-1])[::-1], counts])


def superpixels(
    image: Any,
    metric: MetricLike = defaults.METRIC,
    *,
    n_segments: int = defaults.SUPERPIXELS,
    compactness: float = defaults.COMPACTNESS,
    max_size_ratio: float = defaults.MAX_SIZE_RATIO,
    start_label: int = 1,
    mask: Any = None,
    bands: Bands = None,
    value_range: ValueRange = None,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> Segmentation:
    """Divide an image into an exact number of connected regions of similar size, which follow its edges.

    Parameters
    ----------
    n_segments : how many. There is a warning if the image has fewer pixels, or the mask more separate parts.
    compactness : how much shape counts against colour. 0 follows colour alone, and 100 gives rounded cells.
    max_size_ratio : no superpixel is larger than this many times the mean area. It is at least 2. If a mask's parts
        leave no way to keep to it, there is a warning.
    start_label : 1, or 0 for tools such as LIME that count from it. Masked-out pixels get the number before.
    image, metric, mask, bands, value_range, threads, max_pixels : as for `segment`.

    Returns
    -------
    A `Segmentation`.

    Examples
    --------
    >>> result = segkit.superpixels(skimage.data.coffee(), n_segments=600)
    >>> result
    <Segmentation of 600 x 400 pixels into 600 segments>
    >>> segkit.superpixels(np.uint8([[0, 0, 0, 255, 255]]), n_segments=2, start_label=0).labels.tolist()
    [[0, 0, 0, 1, 1]]
    """
    settings, metric = Settings(n_segments, compactness, max_size_ratio, start_label), load_metric(metric)
    with thread_limit(threads):
        pixels, valid, metric, origin = prepare(as_raster(image, bands, value_range, max_pixels), metric, mask)
        n_pixels = int(np.count_nonzero(valid))
        terms = terms_for(n_pixels, settings, metric)
        report("Superpixels", 0, 1)
        labels, areas = divide(pixels, valid, metric, min(int(n_segments), n_pixels), terms)
        report("Superpixels", 1, 1)
    labels += int(start_label) - 1
    warn_of_broken_promises(len(areas), int(areas.max(initial=0)), settings, terms)
    return Segmentation(labels, len(areas), pixels, start_label=int(start_label), origin=origin)

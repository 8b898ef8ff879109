"""The public calls. They check their arguments, and hand the work on."""

from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.threads import thread_limit
from segkit.errors import SegkitError
from segkit.io.arrays import as_image, valid_pixels
from segkit.metrics.loading import MetricLike, load_metric
from segkit.segmentation.building import FIRST_BANDWIDTH, hierarchy_of
from segkit.segmentation.filtering import FilterSettings, filter_in_place
from segkit.segmentation.grouping import GroupSettings, group
from segkit.segmentation.hierarchy import Hierarchy, check_cut
from segkit.segmentation.merge_model import MergeModelLike, load_merge_model
from segkit.segmentation.result import Segmentation
from segkit.segmentation.working import float_image, working_colours

_FILTER_BANDWIDTH = 2.0  # in units of the distance's scale: near the best PRI on BSDS


def _own_pixels(image: Any, mask: Any, max_pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """A copy of the colours, since results outlive the call, and the pixels to segment."""
    pixels = as_image(image, checks.whole_number("max_pixels", max_pixels, 1))
    return np.array(pixels[..., :3], order="C"), valid_pixels(pixels, mask)


def _refuse(reason: str, **options: Any) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise SegkitError(f"{' and '.join(given)} {reason}")


def check_options(
    *,
    threshold: float | None = None,
    n_segments: int | None = None,
    level: float | None = None,
    bandwidth: float | None = None,
    min_size: int | None = None,
    merge_model: MergeModelLike | None = None,
    detail: float | None = None,
    grouping: str | None = None,
    connectivity: int | None = None,
    **filtering: Any,
) -> None:
    """Check what needs no image, so that a batch fails once and not for every file."""
    if sum(mode is not None for mode in (threshold, n_segments, level)) > 1:
        _refuse("exclude each other: give only one", threshold=threshold, n_segments=n_segments, level=level)
    check_cut(level, n_segments)
    if threshold is None:
        _refuse("can only be used with a threshold", grouping=grouping, connectivity=connectivity)
    else:
        _refuse("cannot be used with a threshold, only with the hierarchy", merge_model=merge_model, detail=detail)
    _group_settings(
        1.0 if threshold is None else threshold, grouping=grouping, min_size=min_size, connectivity=connectivity
    )
    FilterSettings(1.0 if bandwidth is None else bandwidth, **filtering)
    checks.number("detail", 1.0 if detail is None else detail, 0.1, 100)


def _group_settings(threshold: float, **options: Any) -> GroupSettings:
    return GroupSettings(threshold, **{name: value for name, value in options.items() if value is not None})


def mean_shift_filter(
    image: Any,
    metric: MetricLike = defaults.METRIC,
    *,
    bandwidth: float | None = None,
    spatial_radius: float = defaults.SPATIAL_RADIUS,
    mask: Any = None,
    kernel: str = defaults.KERNEL,
    variant: str = defaults.VARIANT,
    exact: bool = defaults.EXACT,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> np.ndarray:
    """Smooth an image by mean shift, keeping its edges.

    The arguments are those of `segment`; `bandwidth` defaults to twice `metric.scale`.

    Returns
    -------
    (H, W, 3) float32 sRGB in 0-1. Masked-out pixels keep their colours.
    """
    metric = load_metric(metric)
    bandwidth = _FILTER_BANDWIDTH * metric.scale if bandwidth is None else bandwidth
    settings = FilterSettings(bandwidth, spatial_radius, kernel, variant, exact)
    pixels, valid = _own_pixels(image, mask, max_pixels)
    form = metric.form
    with thread_limit(threads), form.ruler() as ruler:
        colours = working_colours(pixels, form.space)
        filter_in_place(colours, valid, form, ruler, settings)
        return float_image(colours, form.space)


def build_hierarchy(
    image: Any,
    metric: MetricLike = defaults.METRIC,
    *,
    bandwidth: float | None = None,
    spatial_radius: float = defaults.SPATIAL_RADIUS,
    min_size: int | None = None,
    mask: Any = None,
    merge_model: MergeModelLike | None = None,
    detail: float | None = None,
    kernel: str = defaults.KERNEL,
    variant: str = defaults.VARIANT,
    exact: bool = defaults.EXACT,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> Hierarchy:
    """Merge mean-shift regions into a tree that can be cut at any level. The arguments are those of `segment`."""
    metric = load_metric(metric)
    model = load_merge_model(defaults.MERGE_MODEL if merge_model is None else merge_model)
    bandwidth = FIRST_BANDWIDTH * metric.scale if bandwidth is None else bandwidth
    settings = FilterSettings(bandwidth, spatial_radius, kernel, variant, exact)
    check_options(min_size=min_size, detail=detail)
    pixels, valid = _own_pixels(image, mask, max_pixels)
    with thread_limit(threads):
        return hierarchy_of(pixels, valid, metric, model, settings, min_size, detail or 1.0)


def segment(
    image: Any,
    metric: MetricLike = defaults.METRIC,
    *,
    threshold: float | None = None,
    n_segments: int | None = None,
    level: float | None = None,
    bandwidth: float | None = None,
    spatial_radius: float = defaults.SPATIAL_RADIUS,
    min_size: int | None = None,
    mask: Any = None,
    merge_model: MergeModelLike | None = None,
    detail: float | None = None,
    grouping: str | None = None,
    connectivity: int | None = None,
    kernel: str = defaults.KERNEL,
    variant: str = defaults.VARIANT,
    exact: bool = defaults.EXACT,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> Segmentation:
    """Segment a colour image.

    With `threshold` this is the published method: filter by colour mean shift (Bitsakos, Fermüller and
    Aloimonos, ECCV 2010), then group. Otherwise it is a cut through `build_hierarchy`.

    Parameters
    ----------
    image : (H, W) or (H, W, channels) array of uint8, uint16 or floats in 0-1, or a Pillow image.
    metric : a name, a `.npz` path, a distance, or a function of two (n, 3) colour arrays in 0-255.
    threshold : join neighbours closer than this, in the metric's units.
    n_segments : cut the hierarchy into exactly this many segments, if it has that many regions.
    level : cut the hierarchy here, from 0 (finest) to 1 (one segment). The default is the merge model's.
    bandwidth : the filter's colour bandwidth in the metric's units. It follows `threshold` or `metric.scale`.
    spatial_radius : the filter's radius in pixels, up to 100.
    min_size : the fewest pixels in a segment, except for a smaller island of the image or mask.
    mask : (H, W), true where pixels are to be segmented. The rest, and transparent pixels, get label 0.
    merge_model : hierarchy only. "learned", "plain" (distance and size alone), a path or a `MergeModel`.
    detail : hierarchy only. Large images are analysed at about `detail` times 481 x 321 along each side.
    grouping : threshold only. Compare the means of "regions" (the default), or neighbouring "pixels".
    connectivity : threshold only. 4 (the default) or 8.
    kernel : "normal" or "epanechnikov".
    variant : "colour" compares with the previous pass's colours, "classic" (Comaniciu-Meer) with the original's.
    exact : use every pixel of each window and exact weights, at several times the cost.
    threads : the default is one per core. The result is the same for any number.
    max_pixels : refuse larger images.
    """
    grouped: dict[str, Any] = {"grouping": grouping, "min_size": min_size, "connectivity": connectivity}
    check_options(
        threshold=threshold, n_segments=n_segments, level=level, merge_model=merge_model, detail=detail, **grouped
    )
    if threshold is None:
        tree = build_hierarchy(
            image, metric, bandwidth=bandwidth, spatial_radius=spatial_radius, min_size=min_size, mask=mask,
            merge_model=merge_model, detail=detail, kernel=kernel, variant=variant, exact=exact,
            threads=threads, max_pixels=max_pixels,
        )  # fmt: skip
        return tree.cut(level=level, n_segments=n_segments)

    bandwidth = defaults.BANDWIDTH_RATIO * threshold if bandwidth is None else bandwidth
    settings = FilterSettings(bandwidth, spatial_radius, kernel, variant, exact)
    form = load_metric(metric).form
    pixels, valid = _own_pixels(image, mask, max_pixels)
    with thread_limit(threads), form.ruler() as ruler:
        colours = working_colours(pixels, form.space)
        filter_in_place(colours, valid, form, ruler, settings)
        return Segmentation(*group(colours, valid, ruler, _group_settings(threshold, **grouped)), pixels)

"""The public calls. They check their arguments, and hand the work on."""

from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.threads import thread_limit
from segkit.composites import prepare
from segkit.errors import ImageError
from segkit.features.loading import FeaturesLike
from segkit.features.source import check_bands
from segkit.io.labels import whole_labels
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.named_axes import rows_first
from segkit.io.rasters.opening import as_raster
from segkit.io.rasters.ranges import ValueRange
from segkit.methods.hierarchy.building import tree_of_image, tree_of_regions
from segkit.methods.hierarchy.hierarchy import Hierarchy, check_cut
from segkit.methods.hierarchy.merging.loading import MergeModelLike, merge_model_for
from segkit.methods.meanshift.filtering import FilterSettings, filtered_colours
from segkit.methods.meanshift.first_regions import FIRST_BANDWIDTH, filter_and_group
from segkit.methods.meanshift.grouping import GroupSettings
from segkit.methods.meanshift.own_colours import mix_own_colours
from segkit.metrics.loading import MetricLike, load_metric
from segkit.regions.working import float_image
from segkit.results.label_map import LabelMap
from segkit.results.segmentation import Segmentation

_FILTER_BANDWIDTH = 2.0  # in units of the distance's scale: near the best PRI on BSDS


def _region_labels(regions: Any, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A user's labels, and the pixels to segment. An earlier result's masked-out pixels stay out."""
    labels = np.asarray(getattr(regions, "labels", rows_first(regions)))
    if labels.shape != valid.shape:
        raise ImageError(f"the regions' shape {labels.shape} is not the image's {valid.shape}")
    if isinstance(regions, LabelMap):
        valid = valid & regions.valid
    elif isinstance(regions, Hierarchy):
        valid = valid & (labels != 0)
    return whole_labels(labels), valid


def check_options(
    *,
    threshold: float | None = None,
    n_segments: int | None = None,
    level: float | None = None,
    merge_model: MergeModelLike | None = None,
    detail: float | None = None,
    features: Any = None,
    grouping: str | None = None,
    connectivity: int | None = None,
    regions: Any = None,
    **others: Any,
) -> None:
    """Check what needs no image, so that a batch fails once and not for every file."""
    if sum(mode is not None for mode in (threshold, n_segments, level)) > 1:
        checks.refuse("exclude each other: give only one", threshold=threshold, n_segments=n_segments, level=level)
    check_cut(level, n_segments)
    if threshold is None:
        checks.refuse("can only be used with a threshold", grouping=grouping, connectivity=connectivity)
    else:
        only_hierarchy = {"merge_model": merge_model, "detail": detail, "regions": regions, "features": features}
        checks.refuse("cannot be used with a threshold, only with the hierarchy", **only_hierarchy)
    if regions is not None:
        checks.refuse("cannot be used with regions, which are always merged at full size", detail=detail)
    threshold_settings(1.0 if threshold is None else threshold, grouping=grouping, connectivity=connectivity, **others)
    checks.number("detail", defaults.DETAIL if detail is None else detail, 0.1, 100)


def threshold_settings(
    threshold: float,
    *,
    bandwidth: float | None = None,
    grouping: str | None = None,
    min_size: int | None = None,
    connectivity: int | None = None,
    **filtering: Any,
) -> tuple[FilterSettings, GroupSettings]:
    options: dict[str, Any] = {"grouping": grouping, "min_size": min_size, "connectivity": connectivity}
    grouped = GroupSettings(threshold, **{name: value for name, value in options.items() if value is not None})
    bandwidth = defaults.BANDWIDTH_RATIO * threshold if bandwidth is None else bandwidth
    return FilterSettings(bandwidth, **filtering), grouped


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
    bands: Bands = None,
    value_range: ValueRange = None,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> np.ndarray:
    """Smooth an image by mean shift, keeping its edges.

    Parameters
    ----------
    bandwidth : colours this far apart, in the metric's units, get mixed. The default is twice `metric.scale`.
    image, metric, and the rest : as for `segment`.

    Returns
    -------
    (H, W, 3) float32 sRGB in 0-1. Masked-out pixels keep their colours. Other bands come back in false colour.

    Examples
    --------
    >>> segkit.mean_shift_filter(skimage.data.coffee(), bandwidth=8).shape
    (400, 600, 3)
    """
    metric = load_metric(metric)
    bandwidth = _FILTER_BANDWIDTH * metric.scale if bandwidth is None else bandwidth
    settings = FilterSettings(bandwidth, spatial_radius, kernel, variant, exact)
    with thread_limit(threads):
        pixels, valid, metric, _ = prepare(as_raster(image, bands, value_range, max_pixels), metric, mask)
        colours = filtered_colours(pixels, valid, metric.form, settings)
        to_rgb = metric.form.space.to_rgb
        return float_image(colours, to_rgb) if to_rgb else mix_own_colours(pixels, valid, colours, settings)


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
    features: FeaturesLike | None = None,
    regions: Any = None,
    min_regions: int | None = None,
    kernel: str = defaults.KERNEL,
    variant: str = defaults.VARIANT,
    exact: bool = defaults.EXACT,
    bands: Bands = None,
    value_range: ValueRange = None,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> Hierarchy:
    """Divide an image into small regions, and merge those into a tree that can be cut at any level.

    Parameters
    ----------
    regions : (H, W) whole numbers, or a `Segmentation`: your own regions to start from. Each connected part of each
        value is a region, 0 included; use `mask` to leave pixels out. They are merged at full size.
    min_regions : if the tree would have fewer regions, start from finer ones, so that a cut can have this many.
        It holds up to 100,000, and not for `regions`, "plain" or "learned-v1".
    image, metric, and the rest : as for `segment`.

    Returns
    -------
    A `Hierarchy`.

    Examples
    --------
    >>> image = skimage.data.coffee()
    >>> segkit.build_hierarchy(image).cut(n_segments=12)
    <Segmentation of 600 x 400 pixels into 12 segments>
    >>> squares = np.arange(24).reshape(4, 6).repeat(100, axis=0).repeat(100, axis=1)
    >>> segkit.build_hierarchy(image, regions=squares)
    <Hierarchy of 600 x 400 pixels over 24 regions>
    """
    metric = load_metric(metric)
    model = merge_model_for(merge_model, features).remembering()  # for a second try from finer regions, and for strokes
    bandwidth = FIRST_BANDWIDTH * metric.scale if bandwidth is None else bandwidth
    settings = FilterSettings(bandwidth, spatial_radius, kernel, variant, exact)
    check_options(min_size=min_size, detail=detail, regions=regions)
    min_regions = checks.whole_number("min_regions", 0 if min_regions is None else min_regions, 0)
    with thread_limit(threads):
        raster = as_raster(image, bands, value_range, max_pixels).as_trained(metric).as_trained(model)
        if model.source:
            check_bands(raster.n_bands)
        pixels, valid, metric, origin = prepare(raster, metric, mask)
        detail = detail or model.detail
        if regions is None:
            tree = tree_of_image(pixels, valid, metric, model, settings, min_size, detail, min_regions)
        else:
            labels, valid = _region_labels(regions, valid)
            tree = tree_of_regions(model.given_regions(pixels, valid, metric, settings, labels), model, min_size or 0)
    return Hierarchy(tree, pixels, model.level, origin, model.source, detail)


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
    features: FeaturesLike | None = None,
    regions: Any = None,
    grouping: str | None = None,
    connectivity: int | None = None,
    kernel: str = defaults.KERNEL,
    variant: str = defaults.VARIANT,
    exact: bool = defaults.EXACT,
    bands: Bands = None,
    value_range: ValueRange = None,
    threads: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> Segmentation:
    """Segment a colour image.

    With `threshold` this is the published method: filter by colour mean shift (Bitsakos, Fermüller and
    Aloimonos, ECCV 2010), then group. Otherwise it is a cut through `build_hierarchy`.

    Parameters
    ----------
    image : (H, W) or (H, W, channels) array of uint8, uint16 or floats in 0-1, a Pillow image, or a `Raster`.
        Five bands or more are reduced to three principal components, unless `metric` is a space trained on them.
    metric : a name, a `.npz` path, a distance, or a function of two (n, 3) colour arrays in 0-255.
    threshold : join neighbours closer than this, in the metric's units.
    n_segments : cut the hierarchy into exactly this many segments. If it cannot have so many, there is a warning.
    level : cut the hierarchy here, from 0 (finest) to 1 (one segment). The default is the merge model's.
    bandwidth : the filter's colour bandwidth in the metric's units. It follows `threshold` or `metric.scale`.
    spatial_radius : the filter's radius in pixels, up to 100.
    min_size : the fewest pixels in a segment, except for a smaller island of the image or mask.
    mask : (H, W), true where pixels are to be segmented. The rest, NaN and transparent pixels get label 0.
    merge_model : hierarchy only. "learned", "plain" (distance and size alone), a path or a `MergeModel`.
    detail : hierarchy only. Large images are analysed at about `detail` times 481 x 321 along each side.
        The default is the merge model's, which is 1 unless it was trained at another.
    features : hierarchy only. Also merge by a pretrained network's features, such as "dinov2": anything that
        `load_features` takes or returns. Any but DINOv2's need a `merge_model` for them, and are otherwise left out
        with a warning. A merge model that was trained with features names its own.
    regions : hierarchy only. Your own regions to start from, as `build_hierarchy` describes.
    grouping : threshold only. Compare the means of "regions" (the default), or neighbouring "pixels".
    connectivity : threshold only. 4 (the default) or 8.
    kernel : "normal" or "epanechnikov".
    variant : "colour" compares with the previous pass's colours, "classic" (Comaniciu-Meer) with the original's.
    exact : use every pixel of each window and exact weights, at several times the cost.
    bands : the bands to use, counted from 1. Three are red, green and blue, and none of them is taken for alpha.
    value_range : (low, high), the values that are black and white, or "auto" for percentiles of the valid pixels.
    threads : the default is one per core. The result is the same for any number.
    max_pixels : refuse larger images.

    Returns
    -------
    A `Segmentation`.

    Examples
    --------
    >>> result = segkit.segment(skimage.data.coffee(), n_segments=10)
    >>> result.labels.shape, result.n_segments
    ((400, 600), 10)
    >>> segkit.segment(np.uint8([[10, 12, 200, 203]]), "lab", threshold=5).labels.tolist()
    [[1, 1, 2, 2]]
    """
    grouped: dict[str, Any] = {"grouping": grouping, "min_size": min_size, "connectivity": connectivity}
    merged: dict[str, Any] = {"merge_model": merge_model, "detail": detail, "features": features, "regions": regions}
    check_options(threshold=threshold, n_segments=n_segments, level=level, **merged, **grouped)
    if threshold is None:
        tree = build_hierarchy(
            image, metric, bandwidth=bandwidth, spatial_radius=spatial_radius, min_size=min_size, mask=mask,
            kernel=kernel, variant=variant, exact=exact, bands=bands, value_range=value_range, threads=threads,
            max_pixels=max_pixels, min_regions=n_segments, **merged,
        )  # fmt: skip
        return tree.cut(level=level, n_segments=n_segments)

    filtering: dict[str, Any] = {"spatial_radius": spatial_radius, "kernel": kernel, "variant": variant, "exact": exact}
    settings = threshold_settings(threshold, bandwidth=bandwidth, **filtering, **grouped)
    metric = load_metric(metric)
    with thread_limit(threads):
        pixels, valid, metric, origin = prepare(as_raster(image, bands, value_range, max_pixels), metric, mask)
        found = filter_and_group(pixels, valid, metric, *settings)
    return Segmentation(found.labels, found.count, pixels, origin=origin)

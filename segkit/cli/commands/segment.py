"""`segkit segment`."""

from typing import Annotated

import typer

from segkit import defaults
from segkit.cli import batch_options as b
from segkit.cli import options as o
from segkit.errors import SegkitError
from segkit.formats.outputs import HIERARCHY_KINDS, SEGMENT_KINDS

_KINDS = (*SEGMENT_KINDS, *HIERARCHY_KINDS)


def segment(
    images: b.Images,
    metric: o.Metric = defaults.METRIC,
    threshold: Annotated[
        float | None, typer.Option(help="The published method: join neighbours closer than this.")
    ] = None,
    segments: Annotated[int | None, typer.Option(help="Cut the hierarchy into this many segments.")] = None,
    level: Annotated[float | None, typer.Option(help="Cut the hierarchy at this level, from 0 to 1.")] = None,
    output: b.Output = None,
    labels: b.Labels = None,
    save: Annotated[list[str] | None, b.save_option(_KINDS)] = None,
    simplify: b.Simplify = 0,
    skip_existing: b.SkipExisting = False,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    bandwidth: o.Bandwidth = None,
    spatial_radius: o.SpatialRadius = defaults.SPATIAL_RADIUS,
    min_size: o.MinSize = None,
    merge_model: o.MergeModel = None,
    detail: o.Detail = None,
    grouping: o.Grouping = None,
    connectivity: o.Connectivity = None,
    kernel: o.Kernel = defaults.KERNEL,
    variant: o.Variant = defaults.VARIANT,
    exact: o.Exact = defaults.EXACT,
    mask: o.Mask = None,
    upright: o.Upright = True,
    frame: o.Frame = None,
    bit_depth: o.BitDepth = None,
    bands: o.Bands = None,
    value_range: o.Range = None,
    nodata: b.Nodata = None,
    pyramid_level: b.PyramidLevel = 0,
    window: b.Window = None,
    georeference: b.Georeference = True,
    pyramid: b.Pyramid = False,
    tile: b.Tile = None,
    max_pixels: b.MaxPixels = None,
) -> None:
    """Segment images into label maps and overlays."""
    from segkit.cli.segment_job import SegmentTask
    from segkit.io.reading import reading_from_flags
    from segkit.methods.hierarchy.merging.loading import load_merge_model
    from segkit.methods.segment import check_options
    from segkit.metrics import load_metric
    from segkit.running.batch import run_batch

    options = o.given(threshold=threshold, n_segments=segments, level=level, bandwidth=bandwidth, min_size=min_size)
    options |= o.given(spatial_radius=spatial_radius, kernel=kernel, variant=variant, exact=exact, detail=detail)
    options |= o.given(grouping=grouping, connectivity=connectivity, merge_model=merge_model)
    check_options(**options)
    options["metric"] = load_metric(metric)
    if threshold is None:
        options["merge_model"] = load_merge_model(merge_model or defaults.MERGE_MODEL)
    kinds = b.chosen_kinds(save, _KINDS, labels, output)
    for kind in kinds:
        if threshold is not None and kind in HIERARCHY_KINDS:
            raise SegkitError(f"{kind} needs the hierarchy, so it cannot be saved with --threshold")
    reading = reading_from_flags(
        bands, value_range, window, nodata=nodata, pyramid_level=pyramid_level, georeference=georeference,
        upright=upright, frame=frame, bit_depth=bit_depth, max_pixels=max_pixels,
    )  # fmt: skip
    run_batch(
        SegmentTask(options),
        images,
        kinds,
        reading,
        pyramid=pyramid,
        tile=tile,
        output=output,
        labels=labels,
        companions={"mask": mask},
        models=[metric, merge_model],
        simplify=simplify,
        skip_existing=skip_existing,
        overwrite=overwrite,
        json=json,
        workers=workers,
        scheduler=scheduler,
    )

"""`segkit segment`."""

from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.batch import batch_command


def _flags(
    metric: o.Metric = defaults.METRIC,
    threshold: Annotated[
        float | None, typer.Option(help="The published method: join neighbours closer than this.")
    ] = None,
    n_segments: Annotated[
        int | None, typer.Option("--segments", help="Cut the hierarchy into this many segments.")
    ] = None,
    level: Annotated[float | None, typer.Option(help="Cut the hierarchy at this level, from 0 to 1.")] = None,
    features: o.Features = None,
    device: o.Device = None,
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
) -> dict[str, Any]:
    """Segment images into label maps and overlays."""
    return dict(locals())


segment = batch_command("segment", _flags, ("segments", "hierarchy"))

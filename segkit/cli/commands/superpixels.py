"""`segkit superpixels`."""

from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.batch import batch_command


def _flags(
    n_segments: Annotated[int, typer.Option("--segments", help="How many superpixels to make.")] = defaults.SUPERPIXELS,
    metric: o.Metric = defaults.METRIC,
    compactness: Annotated[
        float, typer.Option(help="Higher gives rounder superpixels, and lower follows colours more closely.")
    ] = defaults.COMPACTNESS,
    max_size_ratio: Annotated[
        float, typer.Option(help="The largest one's area is at most this many times the mean.")
    ] = defaults.MAX_SIZE_RATIO,
    start_label: Annotated[int, typer.Option(help="The first label: 1, or 0, which makes masked-out pixels -1.")] = 1,
) -> dict[str, Any]:
    """Divide images into an exact number of small regions of similar size."""
    return dict(locals())


superpixels = batch_command("superpixels", _flags, ("segments",))

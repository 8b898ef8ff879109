"""`segkit classify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit.cli import class_options as c
from segkit.cli import options as o
from segkit.cli.batch import batch_command


def _flags(
    model: Annotated[Path, typer.Option(metavar="FILE", help="A classifier from train-classes.")],
    summary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Gather the tables of classes, or of objects, in this CSV file."),
    ] = None,
    class_summary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Gather the tables of classes, when --summary takes the objects."),
    ] = None,
    zones: c.Zones = None,
    zone_field: c.ZoneField = None,
    n_points: Annotated[
        int | None, typer.Option("--points", help="Save this many random points to name. --save points takes 200.")
    ] = None,
    min_size: c.MinSize = 1,
    sieve: c.Sieve = 1,
    split: c.Split = None,
    expand: c.Expand = None,
    corrections: c.Corrections = False,
    background: Annotated[
        int | None, typer.Option(help="The class that has no objects. By default the one called background, or 0.")
    ] = None,
    features: Annotated[
        str | None,
        typer.Option(metavar="NAME|DIR", help="The model's network, if it is no longer where the file says."),
    ] = None,
    device: o.Device = None,
) -> dict[str, Any]:
    """Label images with a trained classifier, and measure each class."""
    return dict(locals())


classify = batch_command("classify", _flags, ("classes", "objects"))

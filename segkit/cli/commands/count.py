"""`segkit count`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from segkit import defaults
from segkit.cli.batch import batch_command
from segkit.cli.class_options import Corrections, Expand, ZoneField, Zones


def _flags(
    model: Annotated[
        str, Option(metavar="NAME|FILE", help="nuclei, particles, or a model from train-classes --objects.")
    ] = defaults.COUNTER,
    diameter: Annotated[
        str | None, Option(metavar="SIZE", help="Of a typical object: pixels, or as 12um. By default it is found.")
    ] = None,
    summary: Annotated[Path | None, Option(metavar="FILE", help="Gather all the objects in this CSV file.")] = None,
    min_size: Annotated[int, Option(metavar="PIXELS", help="Leave out objects of a smaller area.")] = 1,
    zones: Zones = None,
    zone_field: ZoneField = None,
    volume: Annotated[bool, Option("--volume", help="Join a stack's slices into objects in three dimensions.")] = False,
    expand: Expand = None,
    corrections: Corrections = False,
) -> dict[str, Any]:
    """Find, count and measure nuclei or particles, with no labels."""
    return dict(locals())


count = batch_command("count", _flags, ("objects",))

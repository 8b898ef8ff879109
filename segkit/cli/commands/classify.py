"""`segkit classify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit.cli import class_options as c
from segkit.cli.batch import batch_command


def _flags(
    model: Annotated[Path, typer.Option(metavar="FILE", help="A classifier from train-classes.")],
    summary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Gather the images' tables in this CSV file, unless an image fails."),
    ] = None,
    min_size: c.MinSize = 1,
) -> dict[str, Any]:
    """Label images with a trained classifier, and measure each class."""
    return dict(locals())


classify = batch_command("classify", _flags, ("classes",))

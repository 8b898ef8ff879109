"""`segkit grow`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import class_options as c
from segkit.cli import options as o
from segkit.cli.batch import batch_command
from segkit.errors import SegkitError


def _points(texts: list[str] | None) -> dict[int, Any] | None:
    points: dict[int, Any] = {}
    for label, place in c.labelled_texts("--point", "1=120,45", texts):
        points.setdefault(label, []).append(o.numbers("--point", "ROW,COLUMN", place))
    return points or None


def _flags(
    seeds: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The strokes, on a background of 0, black or transparency.")
    ] = None,
    point: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=ROW,COLUMN", help="A marked pixel; 0 is no object. Repeat for more."),
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="TOP,LEFT,BOTTOM,RIGHT", help="Round an object: all outside is background.")
    ] = None,
    background: Annotated[
        int | None,
        typer.Option(
            help="The label that has no objects, and lies outside any box. By default the most marked there, or 0."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR",
            help="A network that outlines objects: sam, or a SAM 2's id or folder.",
        ),
    ] = None,
    name: c.Names = None,
    min_size: c.MinSize = 1,
    sieve: c.Sieve = 1,
    split: c.Split = None,
    expand: c.Expand = None,
    metric: o.Metric = defaults.METRIC,
    detail: o.Detail = None,
    features: o.Features = None,
    device: o.Device = None,
) -> dict[str, Any]:
    """Grow a click, a box or a few strokes into masks."""
    if not seeds and not point and not box:
        raise SegkitError("there are no strokes or points, and no box: give --seeds, --point or --box")
    sides = None if box is None else o.numbers("--box", "TOP,LEFT,BOTTOM,RIGHT", box)
    marks = {"points": _points(point), "box": sides, "background": background, "names": c.given_names(name)}
    hierarchy = {"metric": metric, "detail": detail, "features": features, "device": device}
    objects = {"min_size": min_size, "sieve": sieve, "split": split, "expand": expand}
    return {"seeds": seeds, "model": model, **objects, **hierarchy, **marks}


grow = batch_command("grow", _flags, ("classes", "objects"), has_tiles=False)

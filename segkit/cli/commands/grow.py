"""`segkit grow`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import batch_options as b
from segkit.cli import class_options as c
from segkit.cli import options as o
from segkit.errors import SegkitError

_USUAL = ("classes", "overlay")


def _points(texts: list[str] | None) -> dict[int, Any] | None:
    points: dict[int, Any] = {}
    for label, place in c.labelled_texts("--point", "1=120,45", texts):
        points.setdefault(label, []).append(o.numbers("--point", "ROW,COLUMN", place))
    return points or None


def grow(
    images: b.Images,
    seeds: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The strokes, on a background of 0, black or transparency.")
    ] = None,
    point: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=ROW,COLUMN", help="A marked pixel. Repeat for more.")
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="TOP,LEFT,BOTTOM,RIGHT", help="All outside it is background.")
    ] = None,
    background: Annotated[
        int | None, typer.Option(help="The label outside the box. By default the one most marked there, or 0.")
    ] = None,
    name: c.Names = None,
    output: b.Output = None,
    labels: b.Labels = None,
    save: Annotated[list[str] | None, b.save_option(c.CLASS_KINDS, _USUAL)] = None,
    simplify: b.Simplify = 0,
    min_size: c.MinSize = 1,
    metric: o.Metric = defaults.METRIC,
    detail: o.Detail = None,
    skip_existing: b.SkipExisting = False,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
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
    max_pixels: b.MaxPixels = None,
) -> None:
    """Grow a few strokes or points into masks."""
    from segkit.cli.class_jobs import GrowTask
    from segkit.io.reading import reading_from_flags
    from segkit.metrics import load_metric
    from segkit.running.batch import run_batch

    if not seeds and not point:
        raise SegkitError("there are no strokes or points: give --seeds or --point")
    sides = None if box is None else o.numbers("--box", "TOP,LEFT,BOTTOM,RIGHT", box)
    marks = {"points": _points(point), "box": sides, "background": background, "names": c.given_names(name)}
    reading = reading_from_flags(
        bands, value_range, window, nodata=nodata, pyramid_level=pyramid_level, georeference=georeference,
        upright=upright, frame=frame, bit_depth=bit_depth, max_pixels=max_pixels,
    )  # fmt: skip
    run_batch(
        GrowTask(min_size, load_metric(metric), detail, marks),
        images,
        b.chosen_kinds(save, c.CLASS_KINDS, labels, output, _USUAL),
        reading,
        pyramid=pyramid,
        companions={"stroke image": seeds, "mask": mask},
        models=[metric],
        output=output, labels=labels, simplify=simplify, skip_existing=skip_existing, overwrite=overwrite,
        json=json, workers=workers, scheduler=scheduler,
    )  # fmt: skip

"""`segkit classify`."""

from pathlib import Path
from typing import Annotated

import typer

from segkit.cli import batch_options as b
from segkit.cli import class_options as c
from segkit.cli import options as o

_USUAL = ("classes", "overlay", "table")


def classify(
    images: b.Images,
    model: Annotated[Path, typer.Option(metavar="FILE", help="A classifier from train-classes.")],
    output: b.Output = None,
    labels: b.Labels = None,
    save: Annotated[list[str] | None, b.save_option(c.CLASS_KINDS, _USUAL)] = None,
    summary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Gather the images' tables in this CSV file, unless an image fails."),
    ] = None,
    simplify: b.Simplify = 0,
    min_size: c.MinSize = 1,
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
    tile: b.Tile = None,
    max_pixels: b.MaxPixels = None,
) -> None:
    """Label images with a trained classifier, and measure each class."""
    from segkit.cli.class_jobs import ClassifyTask
    from segkit.io.reading import reading_from_flags
    from segkit.methods.classes import load_classifier
    from segkit.running.batch import run_batch
    from segkit.running.class_summary import Summary

    classifier = load_classifier(model)
    kinds = b.chosen_kinds(save, c.CLASS_KINDS, labels, output, _USUAL)
    gathered = Summary(summary, images, o.given(mask=mask), output or Path()) if summary else None
    reading = reading_from_flags(
        bands, value_range, window, nodata=nodata, pyramid_level=pyramid_level, georeference=georeference,
        upright=upright, frame=frame, bit_depth=bit_depth, max_pixels=max_pixels,
    )  # fmt: skip
    run_batch(
        ClassifyTask(min_size, classifier, classifier.fingerprint()),
        images,
        [*kinds, "table"] if gathered else kinds,
        reading,
        pyramid=pyramid,
        tile=tile,
        companions={"mask": mask},
        models=[model],
        output=output, labels=labels, simplify=simplify, skip_existing=skip_existing, overwrite=overwrite,
        json=json, workers=workers, scheduler=scheduler,
    )  # fmt: skip
    if gathered:
        gathered.write()

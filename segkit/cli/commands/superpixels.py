"""`segkit superpixels`."""

from typing import Annotated

import typer

from segkit import defaults
from segkit.cli import batch_options as b
from segkit.cli import options as o
from segkit.formats.outputs import SEGMENT_KINDS


def superpixels(
    images: b.Images,
    segments: Annotated[int, typer.Option(help="How many superpixels to make.")] = defaults.SUPERPIXELS,
    metric: o.Metric = defaults.METRIC,
    compactness: Annotated[
        float, typer.Option(help="Higher gives rounder pieces, and lower follows colours more closely.")
    ] = defaults.COMPACTNESS,
    max_size_ratio: Annotated[
        float, typer.Option(help="The largest piece's area is at most this many times the mean.")
    ] = defaults.MAX_SIZE_RATIO,
    start_label: Annotated[int, typer.Option(help="The first label: 1, or 0, which makes masked-out pixels -1.")] = 1,
    output: b.Output = None,
    labels: b.Labels = None,
    save: Annotated[list[str] | None, b.save_option(SEGMENT_KINDS)] = None,
    simplify: b.Simplify = 0,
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
    """Divide images into an exact number of small pieces of similar size."""
    from segkit.cli.superpixels_job import SuperpixelTask
    from segkit.io.reading import reading_from_flags
    from segkit.methods.superpixels.settings import Settings
    from segkit.metrics import load_metric
    from segkit.running.batch import run_batch

    task = SuperpixelTask(load_metric(metric), Settings(segments, compactness, max_size_ratio, start_label))
    reading = reading_from_flags(
        bands, value_range, window, nodata=nodata, pyramid_level=pyramid_level, georeference=georeference,
        upright=upright, frame=frame, bit_depth=bit_depth, max_pixels=max_pixels,
    )  # fmt: skip
    run_batch(
        task,
        images,
        b.chosen_kinds(save, SEGMENT_KINDS, labels, output),
        reading,
        pyramid=pyramid,
        tile=tile,
        output=output,
        labels=labels,
        companions={"mask": mask},
        models=[metric],
        simplify=simplify,
        skip_existing=skip_existing,
        overwrite=overwrite,
        json=json,
        workers=workers,
        scheduler=scheduler,
    )

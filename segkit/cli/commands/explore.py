"""`segkit explore`."""

from pathlib import Path
from typing import Annotated

import typer

from segkit import defaults
from segkit.cli import class_options as c
from segkit.cli import options as o
from segkit.cli.console import working


def explore(
    image: Annotated[Path, typer.Argument(help="An image file.")],
    metric: o.Metrics = None,
    output: Annotated[Path | None, o.file_option("The page", "<stem>.html")] = None,
    overwrite: o.Overwrite = False,
    bandwidth: o.Bandwidth = None,
    spatial_radius: o.SpatialRadius = defaults.SPATIAL_RADIUS,
    min_size: o.MinSize = None,
    merge_model: o.MergeModel = None,
    detail: o.Detail = None,
    mask: o.Mask = None,
    upright: o.Upright = True,
    frame: o.Frame = None,
    bit_depth: o.BitDepth = None,
    bands: o.Bands = None,
    value_range: o.Range = None,
    max_pixels: o.MaxPixels = defaults.MAX_PIXELS,
    name: c.Names = None,
    classes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An earlier mask to go on with: a label image, labelme or COCO.")
    ] = None,
) -> None:
    """Write a self-contained page for painting classes, browsing cuts and comparing distances."""
    from segkit import explorer

    output = o.output_file(output, Path(f"{image.stem}.html"), overwrite)
    options = o.given(bandwidth=bandwidth, min_size=min_size, merge_model=merge_model, detail=detail, mask=mask)
    options |= o.band_choices(bands, value_range)
    if spatial_radius != defaults.SPATIAL_RADIUS:
        options["spatial_radius"] = spatial_radius
    with working():
        explorer.explore(
            image, output, metric or defaults.METRIC, names=c.given_names(name), classes=classes,
            upright=upright, frame=frame, bit_depth=bit_depth, max_pixels=max_pixels, **options,
        )  # fmt: skip
    print(f"Open {output} in a browser.")

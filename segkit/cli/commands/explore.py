"""`segkit explore`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import class_options as c
from segkit.cli import options as o
from segkit.cli.console import show, working
from segkit.cli.reading import Mask, reading_flags
from segkit.cli.sharing import sharing


@sharing(reading=reading_flags)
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
    features: o.Features = None,
    device: o.Device = None,
    mask: Mask = None,
    name: c.Names = None,
    classes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An earlier mask to go on with: a label image, labelme or COCO.")
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Write a self-contained page for painting classes, browsing cuts and comparing distances."""
    from segkit import explorer
    from segkit.explorer.api import check_page_is_of
    from segkit.formats.ownership import check_replaceable
    from segkit.io.reading import choice_in

    if output is None:
        output = Path(f"{image.stem}.html")
        if not overwrite:
            check_page_is_of(image, choice_in(reading), output)
            check_replaceable([output], overwrite=False)
    options = o.given(bandwidth=bandwidth, min_size=min_size, merge_model=merge_model, detail=detail, mask=mask)
    options |= o.given(features=features, device=device)
    if spatial_radius != defaults.SPATIAL_RADIUS:
        options["spatial_radius"] = spatial_radius
    with working():
        explorer.explore(
            image, output, metric or defaults.METRIC, names=c.given_names(name), classes=classes, **reading, **options
        )
    show(f"Open {output} in a browser.")

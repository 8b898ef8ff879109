"""The options of the commands that turn images into label maps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from segkit import defaults
from segkit._support import checks

Images = Annotated[list[str], Argument(metavar="IMAGE...", help="Image files, folders or patterns.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
Labels = Annotated[Path | None, Option(metavar="FILE", help="One image's labels: .png, .tif or .npy.")]
Simplify = Annotated[
    float, Option(metavar="PIXELS", help="Let saved polygons stray this far from the borders, to have fewer points.")
]
SkipExisting = Annotated[bool, Option("--skip-existing", help="Skip images already done with these settings.")]


def _raster(*flags: str, help: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel="Scenes and slides")


Nodata = Annotated[float | None, _raster(help="The value of pixels without data, in place of the file's own.")]
PyramidLevel = Annotated[int, _raster(help="Which of a pyramid's sizes to read; 0 is the largest.")]
Window = Annotated[str | None, _raster(metavar="TOP,LEFT,BOTTOM,RIGHT", help="Read only this part of that level.")]
Georeference = Annotated[bool, _raster(help="Put a georeferenced image's results on the map too.")]
Pyramid = Annotated[bool, _raster("--pyramid", help="Save the labels as a TIFF with smaller levels.")]
Tile = Annotated[
    int | None,
    _raster(metavar="PIXELS", help="Work in tiles of this side, or 0 for never. Large files are by default."),
]
MaxPixels = Annotated[
    int | None,
    Option(
        help=f"Refuse larger images. By default {defaults.MAX_PIXELS:,}, or in tiles {defaults.MAX_TILED_PIXELS:,}.",
        rich_help_panel="Reading",
    ),
]


def save_option(offered: Sequence[str], usual: Sequence[str] = ("labels", "overlay")) -> Any:
    return Option(metavar="KINDS", help=f"What to write, in place of {','.join(usual)}: any of {', '.join(offered)}.")


def chosen_kinds(
    save: list[str] | None,
    offered: Sequence[str],
    labels: Path | None,
    output: Path | None,
    usual: Sequence[str] = ("labels", "overlay"),
) -> list[str]:
    """The outputs to write. The first of the `usual` ones is the label map, which --labels names."""
    from segkit.io.labels import label_suffix

    kinds = [kind.strip() for text in save or () for kind in text.split(",")]
    for kind in kinds:
        checks.one_of("--save", kind, offered)
    if labels:
        label_suffix(labels)
        return [usual[0], *(kinds or (usual[1:] if output else ()))]
    return kinds or list(usual)

"""The flags of every command that reads images, and of those that read a data set."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from segkit import defaults
from segkit.cli import options as o


def _flag(*flags: str, help: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel="Reading")


_LIMITS = f"{defaults.MAX_PIXELS:,}, or in tiles {defaults.MAX_TILED_PIXELS:,}"
Upright = Annotated[bool, _flag("--upright/--no-upright", help="Turn images and masks by their EXIF orientation.")]
MaxPixels = Annotated[int | None, _flag(help=f"Refuse larger images. By default {_LIMITS}.")]
LabelField = Annotated[str | None, _flag(help="The field of a vector file that holds its labels.")]
PixelSize = Annotated[str | None, _flag(metavar="SIZE", help="Such as 0.5um or 2x3mm. By default, what the file says.")]
Mask = Annotated[Path | None, _flag(help="A label image, or polygons on the map. Its 0 or background is left out.")]


def reading_flags(
    upright: Upright = True,
    frame: Annotated[
        str | None, _flag(metavar="N", help="The frame of an animation or stack, from 0. A batch takes all, too.")
    ] = None,
    bit_depth: Annotated[
        int | None, _flag(help="How many bits the images' numbers use, such as 12. By default, declared or guessed.")
    ] = None,
    bands: Annotated[
        str | None, _flag(help="The bands to use, from 1, as in 4,3,2. Three are red, green and blue.")
    ] = None,
    value_range: Annotated[
        str | None, _flag("--range", help="LOW,HIGH: the values that are black and white. Or auto, for percentiles.")
    ] = None,
    nodata: Annotated[float | None, _flag(help="The value of pixels without data, in place of the file's own.")] = None,
    pyramid_level: Annotated[int, _flag(help="Which of a pyramid's sizes to read; 0 is the largest.")] = 0,
    window: Annotated[
        str | None, _flag(metavar="TOP,LEFT,BOTTOM,RIGHT", help="Read only this part of that level.")
    ] = None,
    georeference: Annotated[bool, _flag(help="Keep a georeferenced image's place on the map.")] = True,
    max_pixels: MaxPixels = None,
) -> dict[str, Any]:
    """Those that were given, as the arguments of `open_raster`."""
    from segkit.io.reading import Reading

    is_numbers = value_range not in (None, "auto")
    is_all = frame == "all"
    changes = Reading(
        upright=upright,
        frame=None if frame is None or is_all else o.numbers("--frame", "N", frame, int)[0],
        bit_depth=bit_depth,
        bands=None if bands is None else o.numbers("--bands", "BAND,BAND,...", bands, int),
        value_range=o.numbers("--range", "LOW,HIGH (or auto)", str(value_range)) if is_numbers else value_range,
        nodata=nodata,
        pyramid_level=pyramid_level,
        window=None if window is None else o.numbers("--window", "TOP,LEFT,BOTTOM,RIGHT", window, int),
        georeference=georeference,
        max_pixels=max_pixels,
    ).changes()
    return changes | {"frame": "all"} if is_all else changes


def dataset_flags(
    split: Annotated[str | None, Option(help="The data set's split. The default is train, if there is one.")] = None,
    ground_truth: o.GroundTruth = None,
    limit: Annotated[int | None, Option(help="Use this many images, evenly spread.")] = None,
    ignore: o.Ignore = None,
    label_field: LabelField = None,
) -> dict[str, Any]:
    """Those that were given, as the arguments of `load_dataset`."""
    return o.given(split=split, ground_truth=ground_truth, limit=limit, ignore=ignore, label_field=label_field)

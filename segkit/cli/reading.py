"""The flags of every command that reads images, and of those that read a data set."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from segkit import defaults
from segkit.cli import options as o


def _flag(*flags: str, help: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, show_default=False, rich_help_panel="Reading")


def raster_flag(*flags: str, help: str, metavar: str | None = None, hidden: bool = False) -> Any:
    """One that photographs seldom need."""
    panel = "Rasters: maps, slides and stacks"
    return Option(*flags, help=help, metavar=metavar, hidden=hidden, show_default=False, rich_help_panel=panel)


_LIMITS = f"{defaults.MAX_PIXELS:,}; in tiles {defaults.MAX_TILED_PIXELS:,}"
Upright = Annotated[bool, _flag("--upright/--no-upright", help="Turn by the EXIF orientation (the default).")]
MaxPixels = Annotated[int | None, raster_flag(help=f"The size limit ({_LIMITS}).")]
LabelField = Annotated[str | None, raster_flag(help="The field of a vector file that holds its labels.")]
PixelSize = Annotated[str | None, raster_flag(metavar="SIZE", help="Such as 0.5um or 2x3mm, to set or correct.")]
Mask = Annotated[Path | None, _flag(help="A label image or polygons. 0 is left out.")]


def stack_flag(*flags: str, help: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, show_default=False, rich_help_panel="Stacks and channels")


def _number_or_word(text: str) -> int | str:
    return int(text) if text.strip().removeprefix("-").isdecimal() else text.strip()


def reading_flags(
    upright: Upright = True,
    series: Annotated[str | None, stack_flag(metavar="N|NAME", help="The series, or position, from 0.")] = None,
    t: Annotated[str | None, stack_flag("--t", metavar="N", help="The time, from 0.")] = None,
    z: Annotated[str | None, stack_flag("--z", metavar="N|max", help="The slice, from 0; max projects them.")] = None,
    frame: Annotated[
        str | None,
        stack_flag(metavar="N", help="Counts through those three. In a batch, each of the four may be all."),
    ] = None,
    z_spacing: Annotated[str | None, stack_flag(metavar="SIZE", help="From slice to slice, such as 2um.")] = None,
    bands: Annotated[
        str | None,
        stack_flag("--bands", "--channel", metavar="N|NAME,...", help="From 1. In 4,3,2 they are red, green, blue."),
    ] = None,
    channel_files: Annotated[
        str | None, stack_flag(metavar="DAPI=w1,GFP=w2", help="Join the files whose names differ only in these parts.")
    ] = None,
    bit_depth: Annotated[int | None, raster_flag(help="The bits in use, such as 12, if misjudged.")] = None,
    value_range: Annotated[
        str | None, raster_flag("--range", metavar="LOW,HIGH", help="Black and white, or auto for percentiles.")
    ] = None,
    nodata: Annotated[float | None, raster_flag(help="The value that marks missing pixels.")] = None,
    pyramid_level: Annotated[int, raster_flag(help="The size to read. 0 is the largest.")] = 0,
    window: Annotated[str | None, raster_flag(help="The part to read: TOP,LEFT,BOTTOM,RIGHT.")] = None,
    georeference: Annotated[bool, _flag(help="Keep the place on the map (the default).")] = True,
    max_pixels: MaxPixels = None,
) -> dict[str, Any]:
    """Those that were given, as the arguments of `open_raster`."""
    from segkit.io.reading import Reading

    is_numbers = value_range not in (None, "auto")
    choices = {name: _number_or_word(text) for name, text in o.given(series=series, t=t, z=z).items()}
    if frame is not None:
        choices["frame"] = frame if frame == "all" else o.numbers("--frame", "N", frame, int)[0]
    changes = Reading(
        upright=upright,
        bit_depth=bit_depth,
        bands=None if bands is None else list(map(_number_or_word, bands.split(","))),
        value_range=o.numbers("--range", "LOW,HIGH (or auto)", str(value_range)) if is_numbers else value_range,
        nodata=nodata,
        pyramid_level=pyramid_level,
        window=None if window is None else o.numbers("--window", "TOP,LEFT,BOTTOM,RIGHT", window, int),
        georeference=georeference,
        max_pixels=max_pixels,
        z_spacing=z_spacing,
        channel_files=channel_files,
    ).changes()
    return changes | choices


def dataset_flags(
    split: Annotated[str | None, Option(help="The data set's split. The default is train, if there is one.")] = None,
    ground_truth: o.GroundTruth = None,
    limit: Annotated[int | None, Option(help="Use this many images, evenly spread.")] = None,
    ignore: o.Ignore = None,
    label_field: LabelField = None,
) -> dict[str, Any]:
    """Those that were given, as the arguments of `load_dataset`."""
    return o.given(split=split, ground_truth=ground_truth, limit=limit, ignore=ignore, label_field=label_field)

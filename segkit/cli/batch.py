"""Making a command of a method: the flags that every batch has, and what it prints."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from segkit._support.files import without_folders
from segkit.cli import options as o
from segkit.cli.console import print_json, say, show, working
from segkit.cli.reading import Mask, PixelSize, raster_flag, reading_flags, stack_flag
from segkit.cli.sharing import Command, command_line, sharing, with_flags
from segkit.formats.outputs import offered_outputs

_AXES = ("series", "t", "z")
_UNITS = {"n_segments": ("segment", "segments"), "n_classes": ("class", "classes"), "n_objects": ("object", "objects")}


def _announce(print_line: Callable[[str], None], errors_told: set[str], record: dict[str, Any]) -> None:
    if record["status"] == "failed":
        if record["error"] not in errors_told:  # a cut file fails alike in each frame that it has lost
            errors_told.add(record["error"])
            say(f"error: {record['error']}")
        return
    counts = ", ".join(f"{record[key]:,} {units[record[key] != 1]}" for key, units in _UNITS.items() if key in record)
    skipped = " (already done)" * (record["status"] == "skipped")
    outputs = ", ".join(map(str, record["outputs"].values()))
    frame = "".join(
        f", {axis} {record[axis]}" for axis in (["frame"] if "frame" in record else _AXES) if axis in record
    )
    line = f"{record['image']}{frame}: {counts}{skipped} -> {outputs}"
    if "method" in record:
        line += f" ({record['method']})"
    if "trained_on" in record:
        line += " (the model learned from this image, so it is no test)"
    if kept := record.get("variance_kept"):
        line += f" (three principal components keep {kept:.1%} of the variance)"
    print_line(line + (f" ({record['note']})" if "note" in record else ""))


def _run(name: str, json: bool, **options: Any) -> None:
    from segkit.running.batch import run_batch

    with working():
        batch = run_batch(name, on_image=partial(_announce, say if json else show, set()), on_remark=say, **options)
    counts = Counter(record["status"] for record in batch.images)
    totals = {status: counts[status] for status in ("done", "skipped", "failed")}
    if json:
        passed_over = [{"file": path, "reason": why} for why, paths in batch.passed_over.items() for path in paths]
        made_with = {name: batch.record[name] for name in ("versions", "models")}
        lists = {"files": batch.files, "images": batch.images, "passed_over": passed_over}
        print_json({"format_version": 1, **made_with, **totals, **lists})
    if len(batch.files) > 1 and totals["failed"] < len(batch.images):  # the record alone is no news
        say(f"For all the images: {', '.join(map(str, batch.files))}")
    if len(batch.images) > 1:
        say(", ".join(f"{count} {status}" for status, count in totals.items()))
    if totals["failed"]:
        for summary in filter(None, map(options.get, ("summary", "class_summary"))):
            say(f"{summary} holds what was done, and marks what failed in its error column.")
        raise Exit(1)


def batch_command(name: str, own_flags: Command, gives: tuple[str, ...], *, has_tiles: bool = True) -> Command:
    """The command for a method. `own_flags` declares and explains it, and returns the method's options."""
    save_help = f"What to write, in place of the usual files: any of {', '.join(offered_outputs(gives))}."

    def batch_flags(
        images: Annotated[list[str], Argument(metavar="IMAGE...", help="Image files, folders or patterns.")],
        output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="The folder to write to.")] = None,
        labels: Annotated[Path | None, Option(metavar="FILE", help="One image's labels: .png, .tif or .npy.")] = None,
        save: Annotated[list[str] | None, Option(metavar="KINDS", help=save_help)] = None,
        simplify: Annotated[
            float, Option(metavar="PIXELS", help="Let polygons stray this far from the borders, to have fewer points.")
        ] = 0,
        pyramid: Annotated[bool, raster_flag("--pyramid", help="Save labels as a TIFF with smaller levels.")] = False,
        stack: Annotated[
            bool, stack_flag("--stack", help="Also save the labels of all the frames as one TIFF.")
        ] = False,
        tile: Annotated[
            int | None, raster_flag(help="The tiles' side, or 0 for none. Large files are tiled.", hidden=not has_tiles)
        ] = None,
        skip_existing: Annotated[
            bool, Option("--skip-existing", help="Skip images already done with these settings.")
        ] = False,
        overwrite: o.Overwrite = False,
        json: o.Json = False,
        workers: o.Workers = None,
        scheduler: o.Scheduler = None,
        mask: Mask = None,
        pixel_size: PixelSize = None,
    ) -> dict[str, Any]:
        return dict(locals())

    @sharing(own=own_flags, batch=batch_flags, reading=reading_flags)
    def command(context: Context, own: dict[str, Any], batch: dict[str, Any], reading: dict[str, Any]) -> None:
        line = command_line(context, lambda value: without_folders(str(value)), left_out=["scheduler"])
        _run(name, command=line, **own, **batch, **reading)

    command.__name__, command.__doc__ = name, own_flags.__doc__
    return command


def command_of_method(name: str) -> Command:
    """For a method without a file in `commands`. Its fields become its flags, and its docstring its help."""
    from segkit.running.batch import method_class

    def own_flags(**options: Any) -> dict[str, Any]:
        return options

    kind = method_class(name)
    own_flags.__doc__ = kind.__doc__
    flags = [
        each.replace(annotation=str) if each.annotation is Any else each for each in signature(kind).parameters.values()
    ]
    return batch_command(name, with_flags(own_flags, flags), kind.gives, has_tiles=kind.default_tile is not None)

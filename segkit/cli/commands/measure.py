"""`segkit measure`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit.cli import class_options as c
from segkit.cli import options as o
from segkit.cli.console import say, show, working
from segkit.cli.reading import PixelSize, reading_flags
from segkit.cli.sharing import sharing


@sharing(reading=reading_flags)
def measure(
    labels: Annotated[
        list[Path], typer.Argument(help="Label images, masks or class maps; stacks of them; or folders.")
    ],
    images: Annotated[
        list[Path] | None,
        typer.Option("--image", metavar="FILE|DIR", help="The image whose bands are measured. Repeat for channels."),
    ] = None,
    output: Annotated[Path | None, o.file_option("The table", "<stem>_measured.csv")] = None,
    background: Annotated[
        int | None, typer.Option(help="The value that is no object. By default 0, or one that surrounds the rest.")
    ] = None,
    numbered: Annotated[
        bool, typer.Option("--numbered", help="Each value is one object, however far apart its pixels lie.")
    ] = False,
    link: Annotated[bool, typer.Option("--link", help="First join the slices' objects in depth.")] = False,
    expand: c.Expand = None,
    zones: c.Zones = None,
    zone_field: c.ZoneField = None,
    pixel_size: PixelSize = None,
    overwrite: o.Overwrite = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Measure each object of anybody's label images, into one table."""
    import numpy as np

    from segkit._support.failures import error_line
    from segkit._support.files import protect_inputs
    from segkit.datasets.mask_pairs import find_masks
    from segkit.datasets.measuring import Measuring
    from segkit.datasets.measuring_files import measure_file, write_tables
    from segkit.errors import SegkitError
    from segkit.formats.ownership import check_replaceable, written_by_segkit
    from segkit.formats.zones import zone_files
    from segkit.io.reading import choice_in

    how, images = Measuring(background, numbered, expand, zone_field=zone_field), images or []
    masks = find_masks(labels, images, reading.get("channel_files"))
    named_after = labels[0] if masks.is_one_file else (labels[0].parent if labels[1:] else labels[0]).resolve()
    default = Path(f"{named_after.stem}_measured.csv")
    output, record_inputs = o.output_of([*labels, *images], output, default, overwrite, choice_in(reading))
    if output.suffix.lower() != ".csv":
        raise SegkitError(f"cannot write {output}: the table's file name must end in .csv")
    counts_file = output.with_stem(f"{output.stem}_counts")
    protect_inputs([output, counts_file], [*labels, *images, zones])
    for remark in masks.remarks:
        say(remark)
    tables, counts, n_failed = [], [], 0
    for mask in masks.paths:
        image = mask
        try:
            own_images = masks.images_of(mask)
            image = own_images[0] if own_images else mask
            how.zones = zones and zone_files(zones, [image])[image]
            with working():
                found = measure_file(mask, own_images, how, link, pixel_size=pixel_size, **reading)
        except (SegkitError, OSError) as error:
            if masks.is_one_file:
                raise
            line = error_line(error)
            say(f"error: {line if str(mask) in line else f'{mask}: {line}'}")
            failure = {"error": np.array([line])}
            found, n_failed = [(failure, failure)], n_failed + 1
        names = {"image": image.name} if masks.is_one_file else {"image": str(image), "mask": str(mask)}
        tables += [(names, table) for table, _ in found]
        counts += [(names, table) for _, table in found]
    write_tables(output, tables)
    record_inputs()
    # A lone count is in the printed line, but an earlier run's must not stay behind.
    if has_counts := bool(zones) or len(counts) > 1 or written_by_segkit(counts_file):
        check_replaceable([counts_file], overwrite=overwrite)
        write_tables(counts_file, counts)
    count = sum(len(table.get("label", ())) for _, table in tables)
    source = labels[0] if masks.is_one_file else f"{len(masks.paths) - n_failed:,} of {len(masks.paths):,} files"
    kind = " in three dimensions" * any("volume" in table for _, table in tables)
    show(
        f"{source}: {count:,} object{'s' * (count != 1)}{kind} -> {output}" + (f", {counts_file}" if has_counts else "")
    )
    if n_failed:
        raise typer.Exit(1)

"""`segkit measure`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit.cli import options as o
from segkit.cli.console import show, working
from segkit.cli.reading import PixelSize, reading_flags
from segkit.cli.sharing import sharing


@sharing(reading=reading_flags)
def measure(
    labels: Annotated[Path, typer.Argument(help="A label image that numbers objects, a mask, or a class map.")],
    images: Annotated[
        list[Path] | None, typer.Option("--image", metavar="FILE", help="The image whose bands are measured.")
    ] = None,
    output: Annotated[Path | None, o.file_option("The table", "<stem>_measured.csv")] = None,
    background: Annotated[
        int | None, typer.Option(help="The value that is no object. By default 0, or one that surrounds the rest.")
    ] = None,
    numbered: Annotated[
        bool, typer.Option("--numbered", help="Each value is one object, however far apart its pixels lie.")
    ] = False,
    pixel_size: PixelSize = None,
    overwrite: o.Overwrite = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Measure each object of anybody's label image."""
    from segkit._support.files import protect_inputs
    from segkit.datasets.measuring import measure_files
    from segkit.errors import SegkitError
    from segkit.results.objects import write_object_table

    if images and len(images) > 1:
        raise SegkitError("--image takes one file: measure each in turn, or save them as the bands of one")
    image = images[0] if images else None
    default = Path(f"{labels.stem}_measured.csv")
    output, record_inputs = o.output_of([labels, image], output, default, overwrite, reading.get("frame"))
    if output.suffix.lower() != ".csv":
        raise SegkitError(f"cannot write {output}: the table's file name must end in .csv")
    protect_inputs([output], [labels, image])
    with working():
        table = measure_files(labels, image, background, numbered, pixel_size=pixel_size, **reading)
    write_object_table(output, table, image or labels)
    record_inputs()
    count = len(table["label"])
    show(f"{labels}: {count:,} object{'s' * (count != 1)} -> {output}")

"""`segkit compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.console import show, working
from segkit.cli.reading import reading_flags
from segkit.cli.sharing import sharing
from segkit.errors import DataError

_DEFAULT_OUTPUT = Path("comparison.png")


@sharing(reading=reading_flags)
def compare(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images of a data set; each gets a row.")],
    metric: o.Metrics = None,
    match: Annotated[
        str,
        typer.Option(
            help="hierarchy: cut at the person's count. threshold: search until as many segments have over 150 pixels."
        ),
    ] = defaults.MATCH,
    person: Annotated[int, typer.Option(help="Whose segmentation to match, from 1.")] = defaults.PERSON,
    ground_truth: o.GroundTruth = None,
    output: Annotated[Path | None, o.file_option("The figure", _DEFAULT_OUTPUT)] = None,
    overwrite: o.Overwrite = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Draw images beside a person's segmentation and each distance's, at matched segment counts."""
    from segkit._support.files import protect_inputs
    from segkit.evaluation import Sample, load_dataset
    from segkit.io.reading import Reading
    from segkit.report import draw_comparison

    output, record_inputs = o.output_of(images, output, _DEFAULT_OUTPUT, overwrite)
    samples = []
    for image in images:
        image.stat()
        if ground_truth and ground_truth.is_file() and len(images) == 1:
            samples.append(Sample(image.stem, image, (ground_truth,), Reading(**reading)))
            continue
        known = {
            each.name: each for each in load_dataset(image.absolute().parent, ground_truth=ground_truth, **reading)
        }
        if image.stem not in known:
            raise DataError(f"found no ground truth for {image}: name its folder with --ground-truth")
        samples.append(known[image.stem])
    protect_inputs([output], [*images, *(path for sample in samples for path in sample.truth_paths)])
    with working():
        draw_comparison(samples, metric or ["rgb", "luv", "local"], output, match=match, person=person)
    record_inputs()
    show(f"Wrote {output}")

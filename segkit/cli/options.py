"""Options that mean the same in every command."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from segkit import defaults
from segkit.errors import SegkitError

_METRIC = "rgb, luv, lab, ciede2000, local, c2lm, bsds, perceptual or a .npz file"
_MERGE_MODEL = "learned, plain (distance and size alone), dinov2 or a .npz file"


def _tuning(*flags: str, help: str) -> Any:
    return Option(*flags, help=help, rich_help_panel="Tuning")


Metric = Annotated[str, Option("--metric", metavar="NAME|FILE", help=f"The colour distance: {_METRIC}.")]
Metrics = Annotated[
    list[str] | None, Option("--metric", metavar="NAME|FILE", help=f"A colour distance: {_METRIC}. Repeat for more.")
]
MetricArgument = Annotated[str, Argument(help=f"{_METRIC}.")]
MergeModel = Annotated[str | None, _tuning("--merge-model", help=f"The hierarchy's merge cost: {_MERGE_MODEL}.")]
MergeModels = Annotated[
    list[str] | None,
    Option("--merge-model", help=f"Sweep hierarchy levels under this cost: {_MERGE_MODEL}. Repeat for more."),
]
Features = Annotated[
    str | None,
    Option(metavar="NAME|DIR", help="Use a pretrained network's features: dinov2, a Hugging Face id or a folder."),
]
Light = Annotated[
    str | None,
    Option(
        metavar="varies|fixed",
        help="Whether to bear changes of light. By default it is fixed for scenes, slides and bands, and else varies.",
    ),
]
Device = Annotated[str | None, _tuning(help="Where torch runs the network, such as cuda. The default is cpu.")]
Bandwidth = Annotated[float | None, _tuning(help="The filter's colour bandwidth, in the metric's units.")]
SpatialRadius = Annotated[float, _tuning(help="The filter's radius in pixels.")]
MinSize = Annotated[int | None, _tuning(help="The fewest pixels in a segment.")]
Detail = Annotated[float | None, _tuning(help="Analyse a large image at this many times 481 x 321 along each side.")]
Kernel = Annotated[str, _tuning(help=" or ".join(defaults.KERNELS) + ".")]
Variant = Annotated[str, _tuning(help="colour mean shift, or classic (Comaniciu-Meer).")]
Exact = Annotated[bool, _tuning("--exact", help="Filter without shortcuts, at several times the cost.")]
Grouping = Annotated[
    str | None, _tuning(help="With a threshold, compare the means of regions (the default) or pixels.")
]
Connectivity = Annotated[int | None, _tuning(help="With a threshold, 4 (the default) or 8.")]

Dataset = Annotated[Path, Argument(help="A folder of BSDS500 or BSDS300, or one holding images/ and masks/.")]
GroundTruth = Annotated[
    Path | None, Option(help="Ground truth that is not beside the images: a folder, or one file on the map.")
]
Ignore = Annotated[
    list[int] | None,
    Option(metavar="N", help="A label to leave out, such as void, or 0 between strokes. Repeat for more."),
]
Verdict = Annotated[bool, Option(help="With images: compare the result with the default on held-out ones.")]

OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Also replace files that segkit did not write, and other images' results.")
]
Json = Annotated[bool, Option("--json", help="Print the results, and nothing else, as JSON.")]
Workers = Annotated[int | None, Option(help="How many images to work on at once.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this dask scheduler, whose workers see the same files.")
]
Seed = Annotated[int, Option(help="The seed of all random choices.")]

PairFile = Annotated[Path, Argument(help="A CSV file with the columns r1,g1,b1,r2,g2,b2,delta_e.")]
Lambda = Annotated[
    str | None,
    Option(
        "--lambda",
        metavar="NUMBER|cv",
        help=f"The matrices' regulariser (default {defaults.LAMBDA:g}), or cv to cross-validate.",
    ),
]
Lambda1 = Annotated[
    str | None, Option(metavar="NUMBER|cv", help=f"C2LM's preference for nearby models (default {defaults.LAMBDA1:g}).")
]
Lambda2 = Annotated[
    str | None, Option(metavar="NUMBER|cv", help=f"C2LM's smoothness across regions (default {defaults.LAMBDA2:g}).")
]


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def numbers(flag: str, meaning: str, text: str, kind: type = float) -> list[Any]:
    """Numbers between commas. `meaning` names them, and ends in ... if there may be any number."""
    try:
        found = [kind(word) for word in text.split(",")]
    except ValueError:
        found = []
    if not found or (len(found) != len(meaning.split(",")) and not meaning.endswith("...")):
        raise SegkitError(f"{flag} needs the numbers {meaning}, not {text!r}")
    return found


def output_of(
    inputs: Iterable[Path | None], named: Path | None, default: Path, overwrite: bool, frame: int | str | None = None
) -> tuple[Path, Callable[[], None]]:
    """The file that the user named, or else the default, and a function to call once it is written.

    The default replaces neither someone else's file nor another input's result.
    """
    from segkit.formats.provenance import Destination

    destination = Destination(default, [path for path in inputs if path], frame)
    if named is None and not overwrite:
        destination.check()
    is_default = named is None or named.resolve() == default.resolve()
    return named or default, destination.record if is_default else lambda: None


def folder_of(inputs: list[Path], folder: Path, default: Path, last_file: str, overwrite: bool) -> Callable[[], None]:
    """As `output_of`, for a folder. The file that is written last stands for all."""
    return output_of(inputs, None if folder == default else folder / last_file, default / last_file, overwrite)[1]


def file_option(what: str, default: object) -> Any:
    return Option("--output", "-o", metavar="FILE", help=f"{what}; by default {default}.")


def regularisers(**options: str | None) -> dict[str, Any]:
    try:
        return {name: "cv" if text.lower() == "cv" else float(text) for name, text in given(**options).items()}
    except ValueError:
        raise SegkitError(
            f"a regulariser is a number or cv, not one of {', '.join(given(**options).values())}"
        ) from None

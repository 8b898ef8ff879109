"""`segkit train`."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit._support import checks
from segkit.cli import options as o
from segkit.cli.console import print_verdict, show, working
from segkit.cli.reading import dataset_flags, reading_flags
from segkit.cli.sharing import sharing
from segkit.errors import SegkitError
from segkit.learning.distances.learners import LEARNERS

_DEFAULT_OUTPUT = Path("learned.npz")
_FLAGS = {
    "lam": "--lambda",
    "lam1": "--lambda1",
    "lam2": "--lambda2",
    "search": "--search",
    "scale": "--scale",
    "light": "--light",
}


def _samples(data: Path, unlabelled: bool, options: dict[str, Any]) -> list[Any]:
    from segkit.datasets.loading import load_dataset, load_images, suggesting_unlabelled

    if not unlabelled:
        with suggesting_unlabelled():
            return load_dataset(data, **options)
    of_labels = {name: options.pop(name, None) for name in ("ground_truth", "ignore", "label_field")}
    checks.refuse("cannot be used with --unlabelled", **of_labels)
    return load_images(data, **options)


@sharing(selection=dataset_flags, reading=reading_flags)
def train(
    data: Annotated[Path, typer.Argument(help="A folder of images, one scene, or a CSV file of pairs.")],
    model: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(LEARNERS)}. For images, use space, the default if unlabelled. Else local."),
    ] = None,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Learn from segkit's own segmentation of the images, with no masks.")
    ] = False,
    features: o.Features = None,
    device: o.Device = None,
    k: Annotated[int, typer.Option("-k", help="The number of colour regions.")] = defaults.COLOUR_REGIONS,
    output: Annotated[Path | None, o.file_option("The distance", _DEFAULT_OUTPUT)] = None,
    lam: o.Lambda = None,
    lambda1: o.Lambda1 = None,
    lambda2: o.Lambda2 = None,
    seed: o.Seed = defaults.SEED,
    search: Annotated[
        int | None, typer.Option(metavar="ROUNDS", help="With images: then tune it on its results in threshold mode.")
    ] = None,
    scale: Annotated[
        float | None, typer.Option(help="With images: a space's typical distance. The default is that of luv.")
    ] = None,
    light: o.Light = None,
    verdict: o.Verdict = True,
    note: Annotated[str | None, typer.Option(help="Provenance or terms, kept in the file.")] = None,
    overwrite: o.Overwrite = False,
    *,
    selection: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Learn a colour distance from images, with labels or none, or from pairs with known differences."""
    from segkit._support.files import file_digest, protect_inputs
    from segkit.datasets.loading import files_of
    from segkit.features.loading import given_features
    from segkit.io.folders import is_image_file
    from segkit.learning import read_pairs
    from segkit.learning.teaching import teach

    output, record_inputs = o.output_of([data], output, _DEFAULT_OUTPUT, overwrite)
    model = model or ("space" if unlabelled else defaults.LEARNER)
    if not unlabelled:
        checks.refuse("can only be used with --unlabelled", features=features, device=device)
    checks.one_of("--model", model, LEARNERS)
    learner = LEARNERS[model]
    chosen = o.regularisers(lam=lam, lam1=lambda1, lam2=lambda2) | o.given(search=search, scale=scale, light=light)
    if foreign := next((name for name in chosen if name not in learner.options), None):
        owners = [name for name, other in LEARNERS.items() if foreign in other.options]
        raise SegkitError(f"{_FLAGS[foreign]} belongs to --model {' or '.join(owners)}")
    options = chosen | o.given(seed=seed, k=k if learner.has_regions else None)
    for_images = selection | reading
    has_images = data.is_dir() or is_image_file(data)
    protect_inputs([output], [data])
    with working():
        if has_images:
            samples = _samples(data, unlabelled, for_images)
            protect_inputs([output], files_of(samples))
            if unlabelled:
                samples = teach(samples, given_features(features, device))
            metric = resolve_name(learner.from_images)(samples, verdict=verdict, **options)
        elif unused := for_images | o.given(search=search, scale=scale, light=light, unlabelled=unlabelled or None):
            flag = "--" + next(iter(unused)).removeprefix("value_").replace("_", "-")
            raise SegkitError(f"{flag} needs a folder of images, and {data} is not one")
        else:
            metric = resolve_name(learner.from_pairs)(read_pairs(data), **options)
            metric.info["files"] = [{"file": data.name, "sha256": file_digest(data)}]
    metric.info |= o.given(data=data.resolve().name, note=note)
    metric.save(output)
    record_inputs()
    show(f"Wrote {output}. Its typical distance is {metric.scale:.3g}; try --threshold {2 * metric.scale:.2g}.")
    if scores := metric.info.get("training_scores"):
        show(f"On the training pairs: mean error {scores['mean_error']:.3f}, STRESS {scores['stress']:.1f}.")
    print_verdict(metric.info)

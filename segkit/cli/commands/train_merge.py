"""`segkit train-merge`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.console import print_verdict, show, working
from segkit.cli.reading import dataset_flags, reading_flags
from segkit.cli.sharing import sharing

_DEFAULT_OUTPUT = Path("merge.npz")


@sharing(selection=dataset_flags, reading=reading_flags)
def train_merge(
    dataset: o.Dataset,
    validation_split: Annotated[
        str | None, typer.Option(help="The split on which to choose the default level.")
    ] = None,
    metric: o.Metrics = None,
    output: Annotated[Path | None, o.file_option("The model", _DEFAULT_OUTPUT)] = None,
    views: Annotated[
        int | None,
        typer.Option(help=f"Resized, cropped and re-toned versions of each image (default {defaults.VIEWS})."),
    ] = None,
    members: Annotated[
        int | None, typer.Option(help=f"How many hierarchies the model averages (default {defaults.MEMBERS}).")
    ] = None,
    detail: Annotated[
        float | None,
        typer.Option(help="Learn from large images at this many times 481 x 321 a side, and segment so by default."),
    ] = None,
    generated: Annotated[
        int | None, typer.Option(help="Add this many simulated pictures, which teach it to keep small, plain objects.")
    ] = None,
    features: o.Features = None,
    device: o.Device = None,
    base: Annotated[
        str | None, typer.Option(help="With features: keep this merge model under them, in place of training one.")
    ] = None,
    any_features: Annotated[
        bool, typer.Option("--any-features", help="With features: learn no distance, so that any source serves.")
    ] = False,
    verdict: o.Verdict = True,
    seed: o.Seed = defaults.SEED,
    note: Annotated[str | None, typer.Option(help="Provenance or terms, kept in the file.")] = None,
    overwrite: o.Overwrite = False,
    *,
    selection: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Learn the hierarchy's merge cost from segmented images."""
    from segkit._support.files import protect_inputs
    from segkit.datasets.loading import files_of, load_dataset
    from segkit.features.loading import given_features
    from segkit.learning import train_merge_model

    output, record_inputs = o.output_of([dataset], output, _DEFAULT_OUTPUT, overwrite)
    samples = load_dataset(dataset, **selection, **reading)
    for_validation: dict[str, Any] = selection | {"split": validation_split, "limit": None}
    validation = load_dataset(dataset, **for_validation, **reading) if validation_split else None
    protect_inputs([output], [*files_of(samples + (validation or [])), *(metric or ()), base])
    with working():
        model = train_merge_model(
            samples,
            validation=validation,
            seed=seed,
            verdict=verdict,
            features=given_features(features, device),
            base=base,
            any_features=any_features,
            **o.given(metrics=metric, views=views, members=members, detail=detail, generated=generated),
        )
    model.info |= o.given(data=dataset.resolve().name, split=selection.get("split"), note=note)
    model.save(output)
    record_inputs()
    covering, images = model.info["covering"], model.info["level_chosen_on"]
    show(f"Wrote {output}. Level {model.level:g} has covering {covering:.3f} on {images}.")
    print_verdict(model.info)

"""`segkit train-classes`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import class_options as c
from segkit.cli import options as o
from segkit.cli.console import print_json, print_table, show, working
from segkit.cli.reading import dataset_flags, reading_flags
from segkit.cli.sharing import sharing

_DEFAULT_OUTPUT = Path("classes.npz")
_DISTANCES = {"luv": "luv", "space": "a learned space", "components": "three principal components"}


def _print_held_out(held_out: dict[str, Any]) -> None:
    from segkit.report.class_tables import iou_table
    from segkit.report.tables import records_table

    show()
    print_table(iou_table(f"{held_out['images']} held-out images", held_out))
    if len(held_out["distances"]) > 1:
        tried = [
            {"distance": kind, "accuracy": scores["accuracy"], "mean IoU": scores["mean_iou"]}
            for kind, scores in held_out["distances"].items()
        ]
        print_table(records_table("The distances tried on them", tried))


def _print_features(features: dict[str, Any]) -> None:
    from segkit.report.tables import records_table

    tried = [
        {
            "scale": f"{each['scale']:g}" if each["scale"] else "no features",
            "accuracy": each["accuracy"],
            "mean IoU": each["mean_iou"],
        }
        for each in features["tried"]
    ]
    if tried:
        print_table(records_table("The network's scales, by regions", tried))
    if features["scale"]:
        show(f"The model uses {features['name']}, on images at {features['scale']:g} times their size.")
    else:
        show(f"{features['name']} did not help, so the model does without it.")


@sharing(selection=dataset_flags, reading=reading_flags)
def train_classes(
    dataset: Annotated[
        Path, typer.Argument(help="A folder of images with masks, strokes or annotations, or one scene.")
    ],
    output: Annotated[Path | None, o.file_option("The classifier", _DEFAULT_OUTPUT)] = None,
    name: c.Names = None,
    objects: Annotated[
        bool, typer.Option("--objects", help="The labels number objects: also learn to split them and drop specks.")
    ] = False,
    corrections: Annotated[
        bool, typer.Option("--corrections", help="Learn from what segkit label saved in the folder, and from no more.")
    ] = False,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="luv, space (learn one) or a space's file. By default the better of two."
        ),
    ] = None,
    detail: Annotated[float, typer.Option(help="Analyse large images at this many times 700 x 700 a side.")] = 1.0,
    features: o.Features = None,
    feature_scale: Annotated[
        float | None, typer.Option(help="How many times enlarged the network sees the images. By default the best.")
    ] = None,
    device: o.Device = None,
    light: o.Light = None,
    like: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep this classifier's settings, which is quicker. No scores.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Hold no images out: usual settings, and no scores.")] = False,
    seed: o.Seed = defaults.SEED,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    *,
    selection: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Learn to label new images from a few labelled ones."""
    from segkit._support.checks import refuse
    from segkit._support.files import protect_inputs
    from segkit.datasets.corrected import load_corrections
    from segkit.datasets.loading import files_of, load_dataset
    from segkit.features.loading import given_features
    from segkit.io.reading import Reading
    from segkit.learning import train_classifier
    from segkit.report.class_tables import classes_table, counts_line

    output, record_inputs = o.output_of([dataset], output, _DEFAULT_OUTPUT, overwrite)
    names = c.given_names(name)
    ignore = selection.pop("ignore", None)
    if corrections:
        refuse("cannot be used with --corrections", **selection)
        samples = load_corrections(dataset, "objects" if objects else "classes", Reading(**reading))
    else:
        samples = load_dataset(dataset, **selection, **reading)
    protect_inputs([output], [*files_of(samples), metric])
    with working():
        more = o.given(features=given_features(features, device), feature_scale=feature_scale, light=light, like=like)
        more |= {"quick": quick}
        model = train_classifier(
            samples, ignore=ignore, names=names, objects=objects, metric=metric, detail=detail, seed=seed, **more
        )
    model.info |= o.given(data=dataset.resolve().name, split=selection.get("split"))
    model.save(output)
    record_inputs()
    if json:
        print_json({"format_version": 1, "model": output, "names": model.names, "metric": model.kind, **model.info})
        return
    distance = _DISTANCES[model.kind]
    show(f"Wrote {output}: {len(model.names)} classes, under {distance}.")
    show()
    print_table(classes_table(model.info["classes"], "images" if samples[0].window is None else "blocks"))
    if model.parts.light:
        show("It corrects each image's light. If the colours themselves are measurements, give --light fixed.")
    if model.info["held_out"]:
        _print_held_out(model.info["held_out"])
    if (finder := model.parts.finder) and finder.pretrained:
        show(f"It carries the shipped network for finding a {finder.pretrained.counter.name}, and that one's terms.")
    if of_objects := model.info.get("held_out_objects"):
        show(f"In {of_objects['images']} of those images, {counts_line(of_objects)}")
    if "features" in model.info:
        _print_features(model.info["features"])

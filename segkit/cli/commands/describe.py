"""`segkit describe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.console import print_json, print_verdict, say, show, working
from segkit.cli.reading import reading_flags
from segkit.cli.sharing import sharing
from segkit.errors import SegkitError


@sharing(reading=reading_flags)
def describe(
    metric: Annotated[
        str,
        typer.Argument(metavar="NAME|FILE", help="A built-in distance or merge model, or any .npz file of segkit's."),
    ],
    image: Annotated[Path | None, typer.Option(help="Draw what it does to this image, beside what luv does.")] = None,
    output: Annotated[Path | None, o.file_option("The figure of --image", "<stem>_<distance>.png")] = None,
    pairs: Annotated[Path | None, typer.Option(help="Also score it on this pair file.")] = None,
    ellipsoids: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw its unit ellipsoids in the RGB cube.")
    ] = None,
    contours: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw its contour lines around --colour.")
    ] = None,
    beside: Annotated[
        list[str] | None, typer.Option(metavar="NAME|FILE", help="Another distance for the contour figure.")
    ] = None,
    colour: Annotated[
        tuple[float, float, float], typer.Option(metavar="R G B", help="The centre of the contours.")
    ] = defaults.CONTOUR_COLOUR,
    plane: Annotated[str, typer.Option(help="The contours' plane: RG, RB or GB.")] = defaults.CONTOUR_PLANE,
    radius: Annotated[
        float, typer.Option(help="The distance at which ellipsoids are drawn.")
    ] = defaults.ELLIPSOID_RADIUS,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Describe a distance, any other model, or a hierarchy, with its provenance and scores."""
    from segkit import report
    from segkit._support.files import protect_inputs
    from segkit.io.reading import choice_in
    from segkit.metrics import LearnedSpace, load_metric

    if facts := _facts_of_other_kinds(metric):
        if image or output or pairs or ellipsoids or contours or beside or reading:
            raise SegkitError(f"{metric} is a {facts['holds']}, and only a distance can be drawn or scored on pairs")
        _print(facts, json)
        return
    distance = load_metric(metric)
    if image:
        inputs = [image, Path(metric) if Path(metric).is_file() else None]
        default = Path(f"{image.stem}_{distance.name}.png")
        output, record_inputs = o.output_of(inputs, output, default, overwrite, choice_in(reading))
    elif output or reading:
        raise SegkitError("-o and the reading options are for the figure of --image, so give that too")
    protect_inputs([output, ellipsoids, contours], [metric, image, pairs, *(beside or ())])
    facts = {"name": distance.name, "kind": distance.kind, "scale": distance.scale}
    if hasattr(distance, "centres") or hasattr(distance, "matrix"):
        facts["k"] = len(getattr(distance, "centres", [None]))
    if isinstance(distance, LearnedSpace):
        facts["bands"] = distance.bands
    facts |= {key: value for key, value in distance.info.items() if key not in facts}
    if pairs:
        from segkit.learning import errors

        facts["scores_on_given_pairs"] = errors(distance, pairs)
    if image and output:
        from segkit.io.rasters.opening import open_raster

        with working():
            report.draw_effect(distance, open_raster(image, **reading), output)
        record_inputs()
        say(f"Wrote {output}")
    if ellipsoids:
        report.draw_ellipsoids(distance, ellipsoids, radius=radius)
        say(f"Wrote {ellipsoids}")
    if contours:
        report.draw_contours([distance, *(beside or ())], contours, colour=colour, plane=plane)
        say(f"Wrote {contours}")
    _print(facts, json)


def _facts_of_other_kinds(model: str) -> dict[str, Any]:
    """Empty for a distance. A built-in name wins over a file of that name."""
    from segkit._support.archive import format_name
    from segkit.methods.classes.classifier import CLASSIFIER_FORMAT, load_classifier
    from segkit.methods.counting.model import COUNTER_FORMAT, counter_names, read_counter, shipped_counter
    from segkit.methods.hierarchy.files import HIERARCHY_FORMAT
    from segkit.methods.hierarchy.hierarchy import load_hierarchy
    from segkit.methods.hierarchy.merging.loading import load_merge_model, merge_model_names
    from segkit.methods.hierarchy.merging.model import MERGE_FORMAT
    from segkit.metrics import metric_names

    stored = None if model in metric_names() else format_name(model)
    facts: dict[str, Any]
    if model in merge_model_names() or stored == MERGE_FORMAT.name:
        merging = load_merge_model(model)
        facts = {"holds": "merge model", "kind": merging.kind, "level": merging.level, "detail": merging.detail}
        if trained_with := getattr(merging, "trained_with", None):
            facts["features"] = trained_with.name
        info = merging.info
    elif stored == CLASSIFIER_FORMAT.name:
        classifier = load_classifier(model)
        facts = {"holds": "classifier", "names": classifier.names, "metric": classifier.kind, "bands": classifier.bands}
        facts |= {"features": classifier.features, "has_objects": classifier.has_objects}
        if (finder := classifier.parts.finder) and finder.pretrained:
            facts["pretrained_on"] = finder.pretrained.counter.name
        # Its info may name features that were tried and dropped.
        info = {"features_tried" if key == "features" else key: value for key, value in classifier.info.items()}
    elif model in counter_names() or stored == COUNTER_FORMAT.name:
        counter = shipped_counter(model) if model in counter_names() else read_counter(model)
        facts, info = {"holds": "counting model", "counts": counter.name, **counter.settings._asdict()}, counter.info
    elif stored == HIERARCHY_FORMAT.name:
        tree = load_hierarchy(model)
        height, width = tree.labels.shape
        facts = {"holds": "hierarchy", "width": width, "height": height}
        facts |= {"regions": tree.n_regions, "level": tree.default_level}
        info = {}
    else:
        return {}
    facts = {"name": Path(model).stem, **facts}
    return facts | {key: value for key, value in info.items() if key not in facts}


def _print(facts: dict[str, Any], json: bool) -> None:
    if json:
        print_json({"format_version": 1, **facts})
        return
    for key, value in facts.items():
        if key != "verdict":
            show(f"{key.replace('_', ' '):22} {_text(value)}")
    print_verdict(facts)


def _text(value: Any) -> str:
    if isinstance(value, dict) and "file" in value:  # --json has its hashes
        return str(value["file"])
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        items = [f"({_text(item)})" if isinstance(item, dict) and "file" not in item else _text(item) for item in value]
        return f"{items[0]} (all {len(items)})" if len(items) > 1 == len(set(items)) else ", ".join(items) or "none"
    if value is None:
        return "none"
    return f"{value:.4g}" if isinstance(value, float) else str(value)

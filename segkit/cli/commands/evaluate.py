"""`segkit evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.console import print_json, print_table, say, show, working
from segkit.cli.reading import LabelField, MaxPixels, Upright

if TYPE_CHECKING:
    from segkit.evaluation import ClassScores, ObjectScores


def _report(records: list[dict[str, Any]], tables: dict[str, Any], output: Path | None, json: bool) -> None:
    """What goes to the file and into the JSON. `records` has the images' rows."""
    from segkit._support.files import write_records
    from segkit.evaluation.runs import FORMAT_VERSION, versions

    if output:
        write_records(output, records, FORMAT_VERSION)
    if json:
        print_json({"format_version": FORMAT_VERSION, "versions": versions(), **tables, "images": records})


def _report_classes(scores: "ClassScores", output: Path | None, json: bool) -> None:
    from segkit.report.class_tables import confusion_table, image_records, iou_table

    _report(image_records(scores), {"summary": scores.summary()}, output, json)
    if not json:
        print_table(iou_table(f"{len(scores.images)} image{'s' * (len(scores.images) > 1)}", scores.summary()))
        print_table(confusion_table(scores))


def _report_objects(scores: "ObjectScores", output: Path | None, json: bool) -> None:
    from segkit.report.class_tables import counts_line, objects_table

    records = [{"image": name, **own.summary()} for name, own in scores.images.items()]
    for record in records:
        del record["by_iou"], record["mean_count_error"]
    _report(records, {"summary": scores.summary()}, output, json)
    if not json:
        print_table(objects_table(f"{len(records)} image{'s' * (len(records) > 1)}", scores.summary()))
        show(counts_line(scores.summary()))


def _report_areas(table: dict[str, Any], output: Path | None, json: bool) -> None:
    from segkit._support.files import write_records
    from segkit.evaluation.runs import FORMAT_VERSION, versions
    from segkit.report.class_tables import areas_table

    records = [
        dict(zip(table, row, strict=True)) for row in zip(*(each.tolist() for each in table.values()), strict=True)
    ]
    if output:
        write_records(output, records, FORMAT_VERSION)
    if json:
        print_json({"format_version": FORMAT_VERSION, "versions": versions(), "classes": records})
    else:
        print_table(areas_table(records))


def evaluate(
    results: Annotated[
        Path, typer.Argument(help="A result or a folder of them: label images, .npy, or .mat with segs or ucm2.")
    ],
    ground_truth: Annotated[
        Path, typer.Argument(help="A ground-truth file, a folder of them, a data set, or the named points of classify.")
    ],
    contours: Annotated[
        bool, typer.Option("--contours", help="The images hold contour strengths, not labels.")
    ] = False,
    classes: Annotated[
        bool, typer.Option("--classes", help="The labels are classes: score IoU by class, accuracy and confusion.")
    ] = False,
    objects: Annotated[
        bool, typer.Option("--objects", help="The labels number objects: score F1, panoptic quality and counts.")
    ] = False,
    steps: Annotated[int, typer.Option(help="How many levels to cut ucm2 and contour maps at.")] = defaults.LEVEL_STEPS,
    boundaries: Annotated[bool, typer.Option(help="Score boundary precision, recall and F.")] = True,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A CSV file for the per-image rows.")
    ] = None,
    ignore: o.Ignore = None,
    label_field: LabelField = None,
    json: o.Json = False,
    workers: o.Workers = None,
    upright: Upright = True,
    max_pixels: MaxPixels = None,
) -> None:
    """Score results, segkit's or anyone's, against human segmentations or class masks."""
    from segkit import evaluation
    from segkit._support.files import protect_inputs
    from segkit.errors import SegkitError
    from segkit.evaluation.answers import holds_answers
    from segkit.report.tables import scores_table
    from segkit.running.record import training_images_in

    if output and output.suffix.lower() != ".csv":
        raise SegkitError(f"cannot write {output}: the rows' file name must end in .csv")
    shared = o.given(ignore=ignore, upright=upright, workers=workers, max_pixels=max_pixels)
    flags = {"--classes": classes, "--contours": contours, "--objects": objects}
    modes = [flag for flag, is_given in flags.items() if is_given]
    if len(modes) > 1:
        raise SegkitError(f"{' and '.join(modes)} exclude each other: give only one")
    if not objects and not contours and holds_answers(results, ground_truth):
        protect_inputs([output], [ground_truth])
        _report_areas(evaluation.evaluate_points(results, ground_truth), output, json)
        return
    if seen := training_images_in(results):
        say(f"The model learned from {len(seen)} of these images, such as {seen[0]}, so the scores flatter it.")
    if objects:
        with working():
            object_scores = evaluation.evaluate_objects(results, ground_truth, label_field=label_field, **shared)
        _report_objects(object_scores, output, json)
        return
    if classes:
        with working():
            class_scores = evaluation.evaluate_classes(results, ground_truth, label_field=label_field, **shared)
        _report_classes(class_scores, output, json)
        return
    with working():
        scores = evaluation.evaluate(
            results, ground_truth, contours=contours, steps=steps, boundaries=boundaries, **shared
        )
    _report(scores.image_records(), {"summary": scores.summary(), "levels": scores.level_records()}, output, json)
    if not json:
        print_table(scores_table(scores))

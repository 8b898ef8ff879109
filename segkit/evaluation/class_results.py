"""Scoring class maps, segkit's or anyone's."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from segkit import defaults
from segkit._support.jobs import map_jobs
from segkit.datasets.bowl import bowl_specimens
from segkit.datasets.layouts import find_annotations_of, find_mask_files, vector_files_in
from segkit.datasets.masks import understood
from segkit.datasets.samples import Sample
from segkit.datasets.truths import LABEL_SUFFIXES, Source, as_source, is_annotation_file, needs_placing, read_truths
from segkit.datasets.yolo_splits import yolo_annotations_of
from segkit.errors import DataError
from segkit.evaluation.class_matching import Tally, matched
from segkit.evaluation.in_memory import are_files, with_samples
from segkit.evaluation.results import ResultSample
from segkit.formats.annotations import only_annotation
from segkit.formats.outputs import OUTPUT_ENDINGS
from segkit.io.companions import cellpose_pictures
from segkit.io.folders import find_files
from segkit.io.notes import read_class_names
from segkit.io.pairing import CELLPOSE_MASKS, RULE, ImageNames, match_truths, plain_name
from segkit.io.reading import Reading
from segkit.measures.classes import ClassScores, check_same_shape, count_confusion
from segkit.measures.truth import Ignore, NothingLabelled, ignored_labels


def _class_maps(results: Path, kinds: tuple[str, ...]) -> dict[str, Path]:
    """By the name of their image. A folder that segkit wrote also holds overlays and other pictures."""
    if not results.exists():
        raise DataError(f"{results} does not exist")
    files = find_files(results, LABEL_SUFFIXES) if results.is_dir() else [results]
    files = sorted(set(files) - cellpose_pictures(files))
    endings = (*(OUTPUT_ENDINGS[kind] for kind in kinds), CELLPOSE_MASKS)
    ending = next((ending for ending in endings if any(path.stem.endswith(ending) for path in files)), "")
    maps: dict[str, Path] = {}
    for path in (path for path in files if path.stem.endswith(ending)):
        name = path.stem.removesuffix(ending)
        if maps.setdefault(name, path) != path:
            raise DataError(f"{maps[name]} and {path} are both class maps of {name}: keep one in the folder")
    if not maps:
        raise DataError(f"{results} holds no class maps")
    return maps


def _by_image(maps: dict[str, Path], masks: list[Path]) -> dict[str, Path]:
    """Other tools add words to the image's name, as in `a_Simple Segmentation.tiff`."""
    known, paired = ImageNames(path.stem for path in masks), match_truths(maps, masks)
    renamed = {name if name in paired else known.named_in(name) or name: path for name, path in maps.items()}
    return renamed if len(renamed) == len(maps) else maps


def _truths(
    maps: dict[str, Path], ground_truth: Path, names: dict[int, str], reading: Reading
) -> Mapping[str, tuple[Source, ...]]:
    if ground_truth.is_file() and not is_annotation_file(ground_truth):
        if len(maps) > 1 and not needs_placing(ground_truth):
            raise DataError(f"{ground_truth} is a single mask, but there are {len(maps)} class maps")
        return understood(dict.fromkeys(maps, (ground_truth,)), reading)
    if masks := {} if ground_truth.is_file() else match_truths(maps, find_mask_files(ground_truth)):
        # An image has one mask, so a_2.png is not a second opinion on a.png.
        own = {
            name: [path for path in paths if plain_name(path.stem) == plain_name(name)] or paths
            for name, paths in masks.items()
        }
        return understood(own, reading)
    annotations = yolo_annotations_of(maps, ground_truth) or find_annotations_of(maps, ground_truth, names)
    if not annotations and ground_truth.is_file() and len(maps) == 1:
        return dict.fromkeys(maps, (only_annotation(ground_truth, names),))
    return {name: (annotation,) for name, annotation in annotations.items()} or match_truths(
        maps, vector_files_in(ground_truth) if ground_truth.is_dir() else ()
    )


def results_with_samples(
    results: Any, ground_truth: Any, kinds: tuple[str, ...], reading: Reading, ignore: Ignore, label_field: str | None
) -> dict[str, tuple[Any, Sample]]:
    """By image. Of a folder, the results are the files of the first of these kinds that it has."""
    if not are_files(results, ground_truth):
        return with_samples(results, ground_truth, ignore, label_field=label_field, **reading.changes())
    maps, ground_truth = _class_maps(Path(results), kinds), Path(ground_truth)
    truths: Mapping[str, tuple[Source, ...]] = {name: own for name, (_, own) in bowl_specimens(ground_truth).items()}
    if not truths:
        maps = maps if ground_truth.is_file() else _by_image(maps, find_mask_files(ground_truth))
        names = {value: name for path in maps.values() for value, name in read_class_names(path).items()}
        truths = _truths(maps, ground_truth, names, reading)
    if missing := [str(path) for name, path in maps.items() if name not in truths]:
        raise DataError(f"{len(missing)} class maps, such as {missing[0]}, have no mask in {ground_truth}: {RULE}")
    return {
        name: (path, ResultSample(name, path, truths[name], reading, ignored_labels(ignore), label_field))
        for name, path in maps.items()
    }


def evaluate_classes(
    results: Any,
    ground_truth: Any,
    *,
    ignore: Ignore = None,
    label_field: str | None = None,
    upright: bool = True,
    workers: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> ClassScores:
    """Score class maps, as files or in memory, against masks or annotations.

    Where both sides name their classes, they are matched by name, and otherwise by value.

    Parameters
    ----------
    results : label images or `.npy` files. Of a folder that `segkit classify` wrote, only the class maps are read.
        Or class maps in memory, which go with their ground truth as for `evaluate`.
    ground_truth : a mask, a file of annotations, a folder of those, or a data set. For georeferenced results, also a
        vector file or a mask on any grid.
    label_field : the field of a vector file that holds its labels.
    ignore, upright, workers, max_pixels : as for `evaluate`.

    Returns
    -------
    `ClassScores` over all the images' pixels, with each image's own in `images`.

    Examples
    --------
    >>> segkit.evaluation.evaluate_classes("my-data/masks", "my-data").mean_iou
    1.0
    """
    reading = Reading(upright=upright, max_pixels=max_pixels)
    jobs = results_with_samples(results, ground_truth, ("classes", "labels"), reading, ignore, label_field)

    def tally(name: str) -> Tally:
        result, sample = jobs[name]
        source = as_source(result, name)
        truth, given = sample.read_class_mask(), read_truths([source], reading).class_mask()
        check_same_shape(given.labels, truth.labels, os.fspath(source))
        counted = truth.counted & given.counted
        return Tally(count_confusion(given.labels[counted], truth.labels[counted], {}), given.names, truth.names)

    scores = matched(dict(zip(jobs, map_jobs("Scoring", tally, list(jobs), workers), strict=True)))
    if not scores.names:
        raise NothingLabelled("every pixel of the ground truth has an ignored label")
    return scores

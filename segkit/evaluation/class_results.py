"""Scoring class maps on disk, segkit's or anyone's."""

from pathlib import Path

import numpy as np

from segkit import defaults
from segkit._support.files import PathLike
from segkit._support.jobs import map_jobs
from segkit.datasets.layouts import find_annotations_of, find_mask_files
from segkit.datasets.pairing import RULE, match_truths
from segkit.datasets.truth_files import LABEL_SUFFIXES, needs_placing, placed_on, read_class_mask
from segkit.errors import DataError
from segkit.formats.annotations import only_annotation
from segkit.formats.outputs import OUTPUT_ENDINGS
from segkit.io.class_notes import read_class_names, read_left_out
from segkit.io.folders import find_files
from segkit.io.labels import read_labels
from segkit.measures.classes import ClassScores, check_same_shape, count_confusion, pooled
from segkit.measures.truth import Ignore, NothingLabelled

_MAP_ENDINGS = (OUTPUT_ENDINGS["classes"], OUTPUT_ENDINGS["labels"])


def _class_maps(results: Path) -> dict[str, Path]:
    """By the name of their image. A folder that segkit wrote also holds overlays and other pictures."""
    if not results.exists():
        raise DataError(f"{results} does not exist")
    files = find_files(results, LABEL_SUFFIXES) if results.is_dir() else [results]
    ending = next((ending for ending in _MAP_ENDINGS if any(path.stem.endswith(ending) for path in files)), "")
    maps: dict[str, Path] = {}
    for path in (path for path in files if path.stem.endswith(ending)):
        name = path.stem.removesuffix(ending)
        if maps.setdefault(name, path) != path:
            raise DataError(f"{maps[name]} and {path} are both class maps of {name}: keep one in the folder")
    if not maps:
        raise DataError(f"{results} holds no class maps")
    return maps


def _truths(maps: dict[str, Path], ground_truth: Path, names: dict[int, str]) -> dict[str, tuple[PathLike, ...]]:
    is_json = ground_truth.suffix.lower() == ".json"
    if ground_truth.is_file() and not is_json:
        if len(maps) > 1 and not needs_placing(ground_truth):
            raise DataError(f"{ground_truth} is a single mask, but there are {len(maps)} class maps")
        return dict.fromkeys(maps, (ground_truth,))
    if not ground_truth.is_file():
        masks = match_truths(maps, find_mask_files(ground_truth))
        if masks:  # an image has one mask, so a_2.png is not a second opinion on a.png
            return {name: tuple(path for path in paths if path.stem == name) or paths for name, paths in masks.items()}
    annotations = find_annotations_of(maps, ground_truth, names)
    if not annotations and ground_truth.is_file() and len(maps) == 1:
        return dict.fromkeys(maps, (only_annotation(ground_truth, names),))
    return {name: (annotation,) for name, annotation in annotations.items()}


def evaluate_classes(
    results: PathLike,
    ground_truth: PathLike,
    *,
    ignore: Ignore = None,
    label_field: str | None = None,
    upright: bool = True,
    workers: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> ClassScores:
    """Score a class map's file, or a folder of them, against masks or annotations.

    Parameters
    ----------
    results : label images or `.npy` files. Of a folder that `segkit classify` wrote, only the class maps are read.
    ground_truth : a mask, a labelme or COCO file, a folder of those, or a data set. For georeferenced results, also a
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
    maps = _class_maps(Path(results))
    names = {value: name for path in maps.values() for value, name in read_class_names(path).items()}
    truths = _truths(maps, Path(ground_truth), names)
    if missing := [str(path) for name, path in maps.items() if name not in truths]:
        raise DataError(f"{len(missing)} class maps, such as {missing[0]}, have no mask in {ground_truth}: {RULE}")

    def score(name: str) -> ClassScores:
        placed = placed_on(maps[name], truths[name], upright, label_field)
        truth = read_class_mask(placed, upright=upright, ignore=ignore, max_pixels=max_pixels)
        labels = read_labels(maps[name], upright=upright, max_pixels=max_pixels)
        check_same_shape(labels, truth.labels, maps[name])
        counted = truth.counted & ~np.isin(labels, read_left_out(maps[name]))
        return count_confusion(labels[counted], truth.labels[counted], names | truth.names)

    scores = pooled(dict(zip(maps, map_jobs("Scoring", score, list(maps), workers), strict=True)))
    if not scores.names:
        raise NothingLabelled(f"every pixel of {ground_truth} has an ignored label")
    return scores

"""A YOLO data set as Ultralytics reads it: a YAML file lists each split, and an image with no labels has no objects."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from segkit.datasets.layouts import is_painted, is_result, locate
from segkit.datasets.samples import Sample
from segkit.errors import DataError, warn
from segkit.formats.annotations import Annotation, empty_annotation, find_annotations, holds_annotations
from segkit.formats.yolo_sets import YoloSet, categories_of, find_yolo_set, label_file, label_place
from segkit.io.pairing import ImageNames


class _Splits(NamedTuple):
    described: YoloSet
    images: dict[str, list[Path]]  # by split, only those in the folder that was named
    missing: dict[str, list[str]]


def _described(folder: Path) -> YoloSet | None:
    """None where masks come first. A faulty YAML file matters only if YOLO labels are read, which then reports it."""
    layout = None
    with suppress(DataError):  # each split may look like a data set of its own
        layout = locate(folder)
    if layout and layout.truth.name.lower() != "labels":
        return None
    with suppress(DataError, PermissionError):
        return find_yolo_set(folder) or (layout and find_yolo_set(layout.images))
    return None


def _splits_in(folder: Path) -> _Splits | None:
    """`folder` is the data set, or a folder of its images or labels."""
    folder = Path(os.path.normpath(folder.absolute()))
    if not (described := _described(folder)):
        return None
    is_whole = described.path.is_relative_to(folder)
    images, missing = {}, {}
    for split in described.splits:
        listed, missing[split] = described.images(split)
        inside = (path for path in listed if is_whole or label_file(path).is_relative_to(label_place(folder)))
        images[split] = [path for path in inside if not is_result(path) and not is_painted(path)]
    labels = (label_file(path) for paths in images.values() for path in paths)
    return _Splits(described, images, missing) if holds_annotations(filter(Path.is_file, labels)) else None


def _annotations(described: YoloSet, images: list[Path]) -> dict[Path, Annotation]:
    by_folder = defaultdict[Path, dict[str, Path]](dict)
    for path in images:
        if label_file(path).is_file() and (other := by_folder[path.parent].setdefault(path.stem, path)) != path:
            raise DataError(f"{other} and {path} share a name, so their ground truth is ambiguous")
    found: dict[Path, Annotation] = {}
    for own in by_folder.values():
        annotations = find_annotations(own, list(map(label_file, own.values())))
        if unread := sorted(own.keys() - annotations.keys()):
            raise DataError(f"{label_file(own[unread[0]])} holds no YOLO labels: each line is a class and its points")
        found |= {own[name]: annotation for name, annotation in annotations.items()}
    if bare := [path for path in images if path not in found]:
        warn(f"{len(bare):,} images have no file of labels, and count as all background, such as {bare[0]}")
    return found | {path: empty_annotation(described.path, categories_of(described.names)) for path in bare}


def _images_of(splits: _Splits, split: str | None) -> list[Path]:
    """Of the split that is asked for, or else `train`, or else the only one that the named folder holds."""
    described, images, missing = splits
    if split is None:
        is_lost = "train" in images and not described.images("train")[0]
        split = "train" if images.get("train") or is_lost else next(name for name in images if images[name])
    if (name := described.split_called(split)) is None:
        return []
    if missing[name] and not images[name]:
        raise DataError(f"{described.path} lists {missing[name][0]} for {name}, but there is no such file or folder")
    if missing[name]:
        warn(f"{len(missing[name]):,} entries of {name} in {described.path} are missing, such as {missing[name][0]}")
    if images[name] and not any(label_file(path).is_file() for path in images[name]):
        raise DataError(f"no image of {name} in {described.path} has labels, such as {label_file(images[name][0])}")
    return images[name]


def yolo_images(folder: Path, split: str | None) -> list[Path]:
    """Empty unless a YAML file lists this split."""
    return _images_of(splits, split) if (splits := _splits_in(folder)) else []


def yolo_samples(folder: Path, split: str | None, like: Sample) -> list[Sample]:
    """Empty unless a YAML file lists this split. Images go by their names, or by their paths where names repeat."""
    if not (splits := _splits_in(folder)) or not (images := _images_of(splits, split)):
        return []
    counts, top = Counter(path.stem for path in images), os.path.commonpath(images)
    samples = []
    for path, annotation in _annotations(splits.described, images).items():
        name = path.stem if counts[path.stem] == 1 else "_".join(path.with_suffix("").relative_to(top).parts)
        samples.append(replace(like, name=name, image_path=path, truth_paths=(annotation,)))
    return sorted(samples, key=lambda sample: sample.name)


def yolo_annotations_of(names: Collection[str], folder: Path) -> dict[str, Annotation]:
    """Of these images, in whichever split. Empty unless a YAML file lists them all."""
    if not folder.is_dir() or not (splits := _splits_in(folder)):
        return {}
    wanted, images = ImageNames(names), dict[str, Path]()
    for paths in splits.images.values():
        for path in paths if any(label_file(each).is_file() for each in paths) else ():
            if (name := wanted.find(path.stem)) and images.setdefault(name, path) != path:
                raise DataError(f"{images[name]} and {path} share a name: give one's folder as the ground truth")
    if len(images) < len(names):
        return {}
    annotations = _annotations(splits.described, list(images.values()))
    return {name: annotations[path] for name, path in images.items()}

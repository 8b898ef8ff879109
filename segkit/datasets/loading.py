"""Data sets: lists of images, each with its ground truth."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from segkit._support import checks
from segkit._support.extras import require
from segkit._support.files import PathLike
from segkit.datasets.layouts import (
    annotated_layout,
    annotations_in,
    choose_split,
    existing_folder,
    is_own_output,
    is_painted,
    is_result,
    locate,
    truth_files_in,
)
from segkit.datasets.pairing import RULE, is_named_as_truth, match_truths
from segkit.datasets.samples import Sample, labelled_blocks
from segkit.datasets.truths import as_source, needs_placing
from segkit.errors import DataError, SegkitWarning
from segkit.formats.aligning import NoOverlap, open_labels
from segkit.formats.annotations import Annotation, has_annotation_suffix
from segkit.formats.vector_files import VECTOR_SUFFIXES
from segkit.formats.vector_labels import numbered_names, read_vector_labels
from segkit.io.decoded import explaining
from segkit.io.folders import IMAGE_SUFFIXES, find_files, is_image_file
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.ranges import ValueRange
from segkit.io.reading import Reading
from segkit.measures.truth import Ignore, ignored_labels

Item = TypeVar("Item")
# A folder, samples, or (image, labels) pairs.
Dataset = PathLike | Iterable[Sample | tuple[Any, Any]]


class NoGroundTruth(DataError):
    """There may be images, but none has labels."""


@contextmanager
def suggesting_unlabelled() -> Iterator[None]:
    try:
        yield
    except NoGroundTruth as error:
        raise DataError(f"{error}. To learn from images with no masks, give unlabelled (--unlabelled)") from None


def _in_one_file(images: dict[str, Path], truth: Path, like: Sample) -> list[Sample]:
    """The images that one file of labels on the map overlaps."""
    samples, cause = [], None
    for name, path in sorted(images.items()):
        try:
            open_labels(truth, replace(like, image_path=path).raster(), field=like.label_field)
        except NoOverlap as error:
            cause = error
        else:
            samples.append(replace(like, name=name, image_path=path, truth_paths=(truth,)))
    if not samples:
        raise DataError(str(cause or f"there are no images for {truth}"))
    return samples


def _names_in_all(vector_files: list[Path], like: Sample) -> tuple[tuple[int, str], ...]:
    """So that a class has one value, whichever files lack it."""
    names: set[str] = set()
    for path in vector_files:
        require("pyogrio", "geo", f"reading {path}")
        with explaining(path):
            names.update(read_vector_labels(path, like.label_field, False, {}).names.values())
    return tuple(numbered_names(names, {}).items())


def _on_the_map(named: Path, ground_truth: PathLike | None, like: Sample) -> list[Sample]:
    """Of a single scene, or of a folder of them that share one file of labels."""
    if ground_truth is None or not Path(ground_truth).is_file():
        raise NoGroundTruth(
            f"{named} is a single image, so give the file of its labels as ground_truth (--ground-truth)"
        )
    truth = Path(ground_truth).absolute()
    if named.is_file():
        return labelled_blocks(replace(like, name=named.stem, image_path=named, truth_paths=(truth,)))
    files = [path for path in find_files(named, IMAGE_SUFFIXES) if path != truth and not is_result(path)]
    return _in_one_file({path.stem: path for path in files}, truth, like)


def load_dataset(
    folder: PathLike,
    *,
    split: str | None = None,
    ground_truth: PathLike | None = None,
    limit: int | None = None,
    upright: bool = True,
    ignore: Ignore = None,
    bit_depth: int | None = None,
    bands: Bands = None,
    value_range: ValueRange = None,
    label_field: str | None = None,
    **reading: Any,
) -> list[Sample]:
    """The images of a data set, in order of name. Files are read by `Sample.load`.

    Parameters
    ----------
    folder : any folder of BSDS500 or BSDS300, one holding `images/` and `masks/`, or one holding files
        such as `001_image.png` and `001_mask.png`. Where there are no masks, labelme, COCO or vector files serve.
        Or the file of one scene or slide, whose labelled blocks then become the samples.
    split : a subfolder of the images. The default is the one that `folder` names, else "train" if there is one.
    ground_truth : a folder of ground truth, a COCO file, or one file of labels on the map. `folder` then holds
        the images.
    limit : take this many images, evenly spread.
    upright : turn images and masks by their EXIF orientation.
    ignore : a label, or several, whose pixels no score or training counts.
    bit_depth, bands, value_range, **reading : of the images, as for `segkit.open_raster`. With a `window` or a
        `pyramid_level`, ground truth of the full-size image is cut to match.
    label_field : the field of a vector file that holds its labels. The default is `label`, `class`, or the only one.

    Returns
    -------
    A list of `Sample`s.

    Examples
    --------
    >>> [sample.name for sample in segkit.evaluation.load_dataset("my-data", limit=2)]
    ['cells0', 'cells3']
    """
    read = Reading(upright=upright, bit_depth=bit_depth, bands=bands, value_range=value_range, **reading)
    like = replace(Sample.of_files(Path(), (), read), ignore=ignored_labels(ignore), label_field=label_field)
    named = Path(folder).absolute() if is_image_file(Path(folder)) else existing_folder(folder)
    if named.is_file() or (ground_truth is not None and needs_placing(ground_truth)):
        samples = _on_the_map(named, ground_truth, like)
    else:
        samples = _in_folders(folder, split, ground_truth, like)
    return samples if limit is None else spread(samples, checks.whole_number("limit", limit, 1))


def load_images(
    folder: PathLike, *, split: str | None = None, limit: int | None = None, **reading: Any
) -> list[Sample]:
    """As `load_dataset`, with no ground truth: one file, a folder of images, or those of a data set."""
    if is_image_file(Path(folder)):
        paths = [Path(folder).absolute()]
    else:
        named = existing_folder(folder)
        layout = locate(named)
        image_folder, _ = choose_split(layout[0] if layout else named, named, split)
        paths, _ = _images_in(image_folder, layout or (named, named), is_annotated=layout is None)
    if not paths:
        raise DataError(f"there are no images in {folder}")
    samples = [Sample.of_files(path, (), Reading(**reading)) for path in paths]
    return samples if limit is None else spread(samples, checks.whole_number("limit", limit, 1))


def _images_in(folder: Path, layout: tuple[Path, Path], is_annotated: bool) -> tuple[list[Path], set[Path]]:
    """The images, and segkit's own outputs among them."""
    files, truth_folder = find_files(folder, IMAGE_SUFFIXES), layout[1]
    # Images may lie in a folder of their own inside the masks', as in a folder of downloads.
    goes_by_name = truth_folder == folder or layout[0].parent.is_relative_to(truth_folder)
    outputs = {
        path for path in files if (goes_by_name or not path.is_relative_to(truth_folder)) and is_own_output(path)
    }

    def is_image(path: Path) -> bool:
        is_truth = is_named_as_truth(path) if goes_by_name else path.is_relative_to(truth_folder)
        return not (path in outputs or is_painted(path) or (is_result(path) if is_annotated else is_truth))

    return list(filter(is_image, files)), outputs


def _in_folders(folder: PathLike, split: str | None, ground_truth: PathLike | None, like: Sample) -> list[Sample]:
    named = existing_folder(folder)
    if ground_truth is None:
        layout = locate(named)
        is_annotated = layout is None
        layout = layout or annotated_layout(named)
    else:
        is_annotated = has_annotation_suffix(ground_truth) and Path(ground_truth).is_file()
        layout = (named, Path(ground_truth).absolute() if is_annotated else existing_folder(ground_truth))
    if layout is None:
        raise NoGroundTruth(
            f"{folder} holds no data set: expected images/ beside groundTruth/, human/ or masks/, or files such as "
            "001_image.png beside 001_mask.png, or images with labelme or COCO files. "
            "For other layouts, name the images' folder and give ground_truth (--ground-truth)"
        )
    image_folder, split = choose_split(layout[0], named, split)
    found, outputs = _images_in(image_folder, layout, is_annotated)
    images: dict[str, Path] = {}
    for path in found:
        if images.setdefault(path.stem, path) != path:
            raise DataError(f"{images[path.stem]} and {path} share a name, so their ground truth is ambiguous")
    masks = set() if is_annotated else set(truth_files_in(layout[1], split)) - set(images.values()) - outputs
    truths: dict[str, tuple[Path | Annotation, ...]] = {**match_truths(images, masks)}
    if not truths:
        truths = {name: (annotation,) for name, annotation in annotations_in(images, layout[1], split).items()}
    if not truths:
        truths = {**match_truths(images, find_files(layout[1], VECTOR_SUFFIXES))}
        like = replace(like, known_names=_names_in_all([Path(path) for own in truths.values() for path in own], like))
    if not truths:
        raise NoGroundTruth(
            f"none of the {len(images)} images in {image_folder} has ground truth in {layout[1]}: {RULE}"
        )
    if missing := sorted(images.keys() - truths.keys()):
        warnings.warn(
            f"{len(missing)} images have no ground truth and are left out, such as {missing[0]}: {RULE}",
            SegkitWarning,
            stacklevel=3,
        )
    return [
        replace(like, name=name, image_path=images[name], truth_paths=tuple(sorted(truths[name], key=Path)))
        for name in sorted(truths)
    ]


def spread(samples: list[Item], count: int) -> list[Item]:
    """At most `count` of them, evenly spaced."""
    return samples if count >= len(samples) else [samples[i * len(samples) // count] for i in range(count)]


def _as_sample(item: Any, number: int) -> Sample:
    if isinstance(item, Sample):
        return item
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise DataError(
            "a data set is a folder, a list of (image, labels) pairs, or a list of samples from "
            f"segkit.evaluation.load_dataset, but item {number} is a {type(item).__name__}"
        )
    (image, labels), name = item, f"image {number}"
    truths = (as_source(labels, f"the labels of {name}"),)
    if isinstance(image, str | os.PathLike):
        return Sample(Path(image).stem, Path(image), truths)
    return Sample(name, Path(name), truths, image=image)


def as_samples(dataset: Dataset, split: str | None = None, ignore: Ignore = None) -> list[Sample]:
    """`ignore` adds to what the samples ignore already. Arrays are named by their index, as in "image 0"."""
    if isinstance(dataset, str | os.PathLike):
        samples = load_dataset(dataset, split=split)
    else:
        samples = [_as_sample(item, number) for number, item in enumerate(dataset)]
    if not samples:
        raise DataError("the data set holds no images")
    if more := ignored_labels(ignore):
        samples = [replace(sample, ignore=ignored_labels(sample.ignore + more)) for sample in samples]
    return samples


def files_of(samples: Iterable[Sample]) -> list[Path]:
    return [Path(path) for sample in samples for path in (sample.image_path, *sample.truth_paths)]

"""Data sets: lists of images, each with its ground truth."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from segkit._support import checks
from segkit._support.files import PathLike, is_file_or_store
from segkit.datasets.folders import NoGroundTruth, images_in, samples_in
from segkit.datasets.layouts import (
    Layout,
    choose_split,
    existing_folder,
    is_result,
    locate,
)
from segkit.datasets.samples import Sample, labelled_blocks
from segkit.datasets.truths import as_source, is_annotation_file, needs_placing
from segkit.datasets.yolo_splits import yolo_images, yolo_samples
from segkit.errors import DataError
from segkit.formats.aligning import NoOverlap, open_labels
from segkit.formats.annotations import find_annotations, only_annotation
from segkit.formats.unread import unread_format
from segkit.formats.yolo_sets import label_place
from segkit.io.channel_names import first_channels
from segkit.io.folders import IMAGE_SUFFIXES, find_files, is_image_file
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.ranges import ValueRange
from segkit.io.reading import Reading
from segkit.measures.truth import Ignore, ignored_labels

Item = TypeVar("Item")
# A folder, samples, or (image, labels) pairs.
Dataset = PathLike | Iterable[Sample | tuple[Any, Any]]


@contextmanager
def suggesting_unlabelled() -> Iterator[None]:
    try:
        yield
    except NoGroundTruth as error:
        raise DataError(f"{error}. To learn from images with no masks, give unlabelled (--unlabelled)") from None


def _in_one_file(images: dict[str, Path], truth: Path, like: Sample) -> list[Sample]:
    """The images that one file of labels on the map overlaps."""
    samples, cause = [], None
    for _, path in sorted(images.items()):
        try:
            open_labels(truth, like.of_files(path).raster(), field=like.label_field)
        except NoOverlap as error:
            cause = error
        else:
            samples.append(like.of_files(path, truth))
    if not samples:
        raise DataError(str(cause or f"there are no images for {truth}"))
    return samples


def _on_the_map(named: Path, ground_truth: PathLike | None, like: Sample) -> list[Sample]:
    """Of a single scene, or of a folder of them that share one file of labels."""
    if ground_truth is None or not Path(ground_truth).is_file():
        raise NoGroundTruth(
            f"{named} is a single image, so give the file of its labels as ground_truth (--ground-truth)"
        )
    truth = Path(ground_truth).absolute()
    if is_file_or_store(named) and is_annotation_file(truth):
        annotation = find_annotations([named.stem], [truth]).get(named.stem) or only_annotation(truth)
        return [like.of_files(named, annotation)]
    if problem := unread_format([truth]):
        raise DataError(problem)
    if is_file_or_store(named):
        return labelled_blocks(like.of_files(named, truth))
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
        such as `001_image.png` and `001_mask.png`. Where there are no masks, annotations or vector files serve.
        Or the file of one scene or slide, whose labelled blocks then become the samples.
    split : a subfolder of the images, or a split in a YOLO data set's YAML file. The default is the one that `folder`
        names, else "train" if there is one.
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
    like = Sample("", Path(), (), read, ignored_labels(ignore), label_field)
    named = Path(folder).absolute() if is_image_file(Path(folder)) else existing_folder(folder)
    if is_file_or_store(named) or (ground_truth is not None and needs_placing(ground_truth)):
        samples = _on_the_map(named, ground_truth, like)
    else:
        has_own_labels = ground_truth is None or Path(ground_truth).absolute() == label_place(named)
        samples = yolo_samples(named, split, like) if has_own_labels else []
        samples = samples or samples_in(folder, split, ground_truth, like)
    return samples if limit is None else spread(samples, checks.whole_number("limit", limit, 1))


def load_images(
    folder: PathLike, *, split: str | None = None, limit: int | None = None, **reading: Any
) -> list[Sample]:
    """As `load_dataset`, with no ground truth: one file, a folder of images, or those of a data set."""
    if is_image_file(Path(folder)):
        paths = [Path(folder).absolute()]
    elif not (paths := yolo_images(existing_folder(folder), split)):
        named = existing_folder(folder)
        layout = locate(named)
        image_folder, _ = choose_split(layout.images if layout else named, named, split)
        paths, _ = images_in(image_folder, layout or Layout(named, named), is_annotated=layout is None)
    read = Reading(**reading)
    if not (paths := first_channels(paths, read.channel_files)):
        raise DataError(f"there are no images in {folder}")
    samples = [Sample(path.stem, path, (), read) for path in paths]
    return samples if limit is None else spread(samples, checks.whole_number("limit", limit, 1))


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

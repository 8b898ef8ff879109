"""Data sets: lists of images, each with its ground truth."""

import os
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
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
    is_prediction,
    is_result,
    listed_split,
    locate,
    truth_files_in,
    vector_files_in,
    within_split,
)
from segkit.datasets.masks import understood
from segkit.datasets.samples import Sample, labelled_blocks
from segkit.datasets.truths import TRUTH_SUFFIXES, Source, as_source, is_annotation_file, needs_placing
from segkit.errors import DataError, SegkitWarning
from segkit.formats.aligning import NoOverlap, open_labels
from segkit.formats.annotations import ANNOTATION_FORMATS, find_annotations, holds_annotations, only_annotation
from segkit.formats.outputs import OUTPUT_ENDINGS, output_name
from segkit.formats.unread import unread_format
from segkit.formats.vector_labels import is_vector_file, numbered_names, read_vector_labels
from segkit.io.decoded import explaining
from segkit.io.folders import IMAGE_SUFFIXES, JPEG_SUFFIXES, find_files, is_image_file
from segkit.io.pairing import RULE, is_named_as_truth, match_truths
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.ranges import ValueRange
from segkit.io.reading import Reading
from segkit.measures.truth import Ignore, ignored_labels

Item = TypeVar("Item")
# A folder, samples, or (image, labels) pairs.
Dataset = PathLike | Iterable[Sample | tuple[Any, Any]]
Truths = dict[str, tuple[Source, ...]]  # by the image's name
_MOST_FILES_SEEN = 2000
_LAYOUTS = (
    "expected images/ beside groundTruth/, human/ or masks/, or files such as 001_image.png beside 001_mask.png, or "
    "images with annotations. For other layouts, name the images' folder and give ground_truth (--ground-truth)"
)
_NO_FORMAT = f"is neither {' nor '.join(ANNOTATION_FORMATS)}"
_UNCHECKED = (
    "segkit's own class maps are not taken as truth where it wrote them, or among annotations. "
    "Once you have checked one, rename it from a_classes.png to a_mask.png"
)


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


def _names_in_all(files: list[Path], like: Sample) -> tuple[tuple[int, str], ...]:
    """Of those that are vector files, so that a class has one value, whichever of them lack it."""
    names: set[str] = set()
    for path in filter(is_vector_file, set(files)):
        require("pyogrio", "geo", f"reading {path}")
        with explaining(path):
            names.update(read_vector_labels(path, like.label_field, False, {}, like.reading.frame).names.values())
    return tuple(numbered_names(names, {}).items())


def _on_the_map(named: Path, ground_truth: PathLike | None, like: Sample) -> list[Sample]:
    """Of a single scene, or of a folder of them that share one file of labels."""
    if ground_truth is None or not Path(ground_truth).is_file():
        raise NoGroundTruth(
            f"{named} is a single image, so give the file of its labels as ground_truth (--ground-truth)"
        )
    truth = Path(ground_truth).absolute()
    if named.is_file() and is_annotation_file(truth):
        found = find_annotations([named.stem], [truth])
        return [
            replace(
                like, name=named.stem, image_path=named, truth_paths=(found.get(named.stem) or only_annotation(truth),)
            )
        ]
    if problem := unread_format([truth]):
        raise DataError(problem)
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
        such as `001_image.png` and `001_mask.png`. Where there are no masks, annotations or vector files serve.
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
        is_truth = is_truth and not is_painted(path.with_name(output_name(path.stem, "classes")))
        return not (path in outputs or is_painted(path) or (is_result(path) if is_annotated else is_truth))

    return list(filter(is_image, files)), outputs


def _hint(folder: Path, otherwise: str) -> str:
    """Why a folder has no labels that can be read, judging by the files in it and just below."""
    nearby = [path for pattern in ("*", "*/*") for path in islice(folder.glob(pattern), _MOST_FILES_SEEN)]
    files = [path for path in nearby if path.is_file()]
    if any(path.stem.endswith(OUTPUT_ENDINGS["classes"]) and is_own_output(path) for path in files):
        otherwise += f". {_UNCHECKED}"
    return unread_format(sorted(files)) or otherwise


def _masks_of(images: Collection[str], files: Iterable[Path], reading: Reading) -> Truths:
    """Beside a user's own masks, folders of results count for nothing, and nor does a second mask that is predicted."""
    matches = match_truths(images, files)
    made = {path for paths in matches.values() for path in paths if is_result(path) and not is_painted(path)}
    own_folders = {path.parent for paths in matches.values() for path in paths if path not in made}
    masks = {}
    for name, paths in matches.items():
        if kept := [path for path in paths if path.parent in own_folders or not own_folders]:
            masks[name] = [path for path in kept if not is_prediction(path)] or kept
    return {**understood(masks, reading)}


def _say_who_lacks_labels(missing: set[str], outputs: set[Path], truth_folder: Path) -> None:
    predicted = missing & {path.stem.removesuffix(OUTPUT_ENDINGS["classes"]) for path in outputs}
    files = find_files(truth_folder, (".json", ".geojson"), recursive=False) if truth_folder.is_dir() else []
    annotated = (missing - predicted) & {path.stem for path in files}
    for names, cause, advice in (
        (predicted, "have only a prediction", _UNCHECKED),
        (annotated, "have labels of another kind than the rest", "a data set has masks or annotations, and not both"),
        (missing - predicted - annotated, "have no ground truth", RULE),
    ):
        if names:
            message = f"{len(names)} images {cause} and are left out, such as {min(names)}: {advice}"
            warnings.warn(message, SegkitWarning, stacklevel=4)


def _in_folders(folder: PathLike, split: str | None, ground_truth: PathLike | None, like: Sample) -> list[Sample]:
    named = existing_folder(folder)
    if ground_truth is None:
        named, split = within_split(named, split)
        layout = locate(named)
        is_annotated = layout is None
        layout = layout or annotated_layout(named)
    else:
        is_annotated = Path(ground_truth).is_file()
        if is_annotated and not (is_annotation_file(ground_truth) and holds_annotations([Path(ground_truth)])):
            raise DataError(unread_format([Path(ground_truth)]) or f"{ground_truth} is not a folder, and {_NO_FORMAT}")
        layout = (named, Path(ground_truth).absolute() if is_annotated else existing_folder(ground_truth))
    if layout is None:
        raise NoGroundTruth(_hint(named, f"{folder} holds no data set: {_LAYOUTS}"))
    listed, truth_folder = listed_split(layout[0], split), layout[1]
    image_folder, split = (layout[0], None) if listed else choose_split(layout[0], named, split)
    found, outputs = _images_in(image_folder, layout, is_annotated)
    images: dict[str, Path] = {}
    for path in found:
        if (not listed or path.stem in listed) and images.setdefault(path.stem, path) != path:
            raise DataError(f"{images[path.stem]} and {path} share a name, so their ground truth is ambiguous")

    def masks(suffixes: Collection[str]) -> Truths:
        files = set() if is_annotated else set(truth_files_in(truth_folder, split, suffixes))
        return _masks_of(images, sorted(files - set(found) - outputs), like.reading)

    def annotations() -> Truths:
        own = annotations_in(images, truth_folder, split, expects_all=not (split or listed or ground_truth))
        return {name: (annotation,) for name, annotation in own.items()}

    def vectors() -> Truths:
        return {**match_truths(images, vector_files_in(truth_folder))} if truth_folder.is_dir() else {}

    truths = masks(TRUTH_SUFFIXES) or annotations() or vectors() or masks(JPEG_SUFFIXES)
    if not truths:
        lack = f"none of the {len(images)} images in {image_folder} has ground truth in {truth_folder}: {RULE}"
        raise NoGroundTruth(_hint(truth_folder, lack))
    _say_who_lacks_labels(images.keys() - truths.keys(), outputs, truth_folder)
    like = replace(like, known_names=_names_in_all([Path(path) for own in truths.values() for path in own], like))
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

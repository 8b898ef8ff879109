"""Data sets: lists of images, each with its ground truth."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segkit._support import checks
from segkit._support.archive import digest
from segkit._support.files import PathLike, file_digest
from segkit.errors import DataError, SegkitWarning
from segkit.evaluation.annotations.files import Annotation
from segkit.evaluation.layouts import (
    annotated_layout,
    annotations_in,
    choose_split,
    existing_folder,
    is_own_output,
    is_result,
    locate,
    truth_files_in,
)
from segkit.evaluation.pairing import RULE, is_named_as_truth, match_truths
from segkit.evaluation.truth import GroundTruth, Ignore, ignored_labels
from segkit.evaluation.truth_files import read_ground_truth
from segkit.io.folders import IMAGE_SUFFIXES, find_files
from segkit.io.images import check_bit_depth, read_image


@dataclass(frozen=True)
class Sample:
    """An image file and the files of its human segmentations. `load()` reads both.

    Examples
    --------
    >>> image, truth = segkit.evaluation.load_dataset("my-data")[0].load()
    >>> image.shape[:2] == truth.shape
    True
    """

    name: str
    image_path: Path
    truth_paths: tuple[Path | Annotation, ...]
    upright: bool = True
    ignore: tuple[int, ...] = ()
    bit_depth: int | None = None

    @property
    def class_names(self) -> dict[int, str]:
        """Each label's name, if the ground truth is a labelme or COCO file."""
        return dict(each for path in self.truth_paths if isinstance(path, Annotation) for each in path.classes)

    def read_image(self) -> np.ndarray:
        return read_image(self.image_path, upright=self.upright, bit_depth=self.bit_depth)

    def load(self) -> tuple[np.ndarray, GroundTruth]:
        image = self.read_image()
        truth = read_ground_truth(self.truth_paths, upright=self.upright, ignore=self.ignore)
        truth.check_shape(image.shape[:2], str(self.image_path))
        return image, truth

    def fingerprint(self) -> str:
        files = map(file_digest, (self.image_path, *self.truth_paths))
        depth = [{"bit_depth": self.bit_depth}] if self.bit_depth else []
        return digest([self.name, self.upright, *files, *self.ignore, *depth, *self.class_names.items()])


def load_dataset(
    folder: PathLike,
    *,
    split: str | None = None,
    ground_truth: PathLike | None = None,
    limit: int | None = None,
    upright: bool = True,
    ignore: Ignore = None,
    bit_depth: int | None = None,
) -> list[Sample]:
    """The images of a data set, in order of name. Files are read by `Sample.load`.

    Parameters
    ----------
    folder : any folder of BSDS500 or BSDS300, one holding `images/` and `masks/`, or one holding files
        such as `001_image.png` and `001_mask.png`. Where there are no masks, labelme or COCO files serve.
    split : a subfolder of the images. The default is the one that `folder` names, else "train" if there is one.
    ground_truth : a folder of ground truth, or a COCO file. `folder` is then the folder of images.
    limit : take this many images, evenly spread.
    upright : turn images and masks by their EXIF orientation.
    ignore : a label, or several, whose pixels no score or training counts.
    bit_depth : of the images, as for `segkit.read_image`.

    Returns
    -------
    A list of `Sample`s.

    Examples
    --------
    >>> [sample.name for sample in segkit.evaluation.load_dataset("my-data", limit=2)]
    ['cells0', 'cells3']
    """
    check_bit_depth(bit_depth)
    named = existing_folder(folder)
    if ground_truth is None:
        layout = locate(named)
        is_annotated = layout is None
        layout = layout or annotated_layout(named)
    else:
        is_annotated = Path(ground_truth).suffix.lower() == ".json" and Path(ground_truth).is_file()
        layout = (named, Path(ground_truth).absolute() if is_annotated else existing_folder(ground_truth))
    if layout is None:
        raise DataError(
            f"{folder} holds no data set: expected images/ beside groundTruth/, human/ or masks/, or files such as "
            "001_image.png beside 001_mask.png, or images with labelme or COCO files. "
            "For other layouts, name the images' folder and give ground_truth (--ground-truth)"
        )
    image_folder, split = choose_split(layout[0], named, split)
    images: dict[str, Path] = {}
    files, is_one_folder = find_files(image_folder, IMAGE_SUFFIXES), layout[1] == image_folder
    outputs = set(filter(is_own_output, files)) if is_one_folder else set()
    for path in files:
        is_truth = is_named_as_truth(path) if is_one_folder else path.is_relative_to(layout[1])
        if path in outputs or (is_result(path) if is_annotated else is_truth):
            continue
        if images.setdefault(path.stem, path) != path:
            raise DataError(f"{images[path.stem]} and {path} share a name, so their ground truth is ambiguous")
    masks = set() if is_annotated else set(truth_files_in(layout[1], split)) - set(images.values()) - outputs
    truths: dict[str, tuple[Path | Annotation, ...]] = {**match_truths(images, masks)}
    if not truths:
        truths = {name: (annotation,) for name, annotation in annotations_in(images, layout[1], split).items()}
    if not truths:
        raise DataError(f"none of the {len(images)} images in {image_folder} has ground truth in {layout[1]}: {RULE}")
    if missing := sorted(images.keys() - truths.keys()):
        warnings.warn(
            f"{len(missing)} images have no ground truth and are left out, such as {missing[0]}: {RULE}",
            SegkitWarning,
            stacklevel=2,
        )
    ignore = ignored_labels(ignore)
    samples = [
        Sample(name, images[name], tuple(sorted(truths[name], key=Path)), upright, ignore, bit_depth)
        for name in sorted(truths)
    ]
    return samples if limit is None else spread(samples, checks.whole_number("limit", limit, 1))


def spread(samples: list[Sample], count: int) -> list[Sample]:
    """At most `count` samples, evenly spaced."""
    return samples if count >= len(samples) else [samples[i * len(samples) // count] for i in range(count)]


def as_samples(dataset: PathLike | Iterable[Sample], split: str | None = None, ignore: Ignore = None) -> list[Sample]:
    """`ignore` adds to what the samples ignore already."""
    samples = load_dataset(dataset, split=split) if isinstance(dataset, str | os.PathLike) else list(dataset)
    if not samples:
        raise DataError("the data set holds no images")
    if not all(isinstance(sample, Sample) for sample in samples):
        raise DataError("a data set is a folder, or a list of samples from segkit.evaluation.load_dataset")
    if more := ignored_labels(ignore):
        samples = [replace(sample, ignore=ignored_labels(sample.ignore + more)) for sample in samples]
    return samples


def files_of(samples: Iterable[Sample]) -> list[Path]:
    return [Path(path) for sample in samples for path in (sample.image_path, *sample.truth_paths)]

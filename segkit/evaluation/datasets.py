"""Finding images and their ground truth: BSDS500, BSDS300, or a user's own masks or annotations."""

import os
import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segkit._support import checks
from segkit._support.archive import digest
from segkit._support.files import PathLike, file_digest
from segkit.errors import DataError, SegkitWarning
from segkit.evaluation.annotations.files import Annotation, find_annotations, holds_annotations
from segkit.evaluation.pairing import RULE, is_named_as_truth, match_truths
from segkit.evaluation.truth import GroundTruth, Ignore, ignored_labels
from segkit.evaluation.truth_files import TRUTH_SUFFIXES, read_ground_truth
from segkit.io.folders import IMAGE_SUFFIXES, find_files
from segkit.io.images import read_image
from segkit.io.notes import read_note

_TRUTH_FOLDERS = (
    "groundtruth",
    "ground_truth",
    "human",
    "masks",
    "labels",
    "gt",
    "segmentations",
    "annotations",
)
_SEARCH_DEPTH = 4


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

    @property
    def class_names(self) -> dict[int, str]:
        """Each label's name, if the ground truth is a labelme or COCO file."""
        return dict(each for path in self.truth_paths if isinstance(path, Annotation) for each in path.classes)

    def load(self) -> tuple[np.ndarray, GroundTruth]:
        image = read_image(self.image_path, upright=self.upright)
        truth = read_ground_truth(self.truth_paths, upright=self.upright, ignore=self.ignore)
        truth.check_shape(image.shape[:2], str(self.image_path))
        return image, truth

    def fingerprint(self) -> str:
        files = map(file_digest, (self.image_path, *self.truth_paths))
        return digest([self.name, self.upright, *files, *self.ignore, *self.class_names.items()])


def _subfolders(folder: Path) -> dict[str, Path]:
    try:
        return {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_dir() and path.name[0] != "."}
    except PermissionError:
        return {}


def _layout(root: Path) -> tuple[Path, Path] | None:
    """The image and ground-truth folders, if `root` holds both."""
    inside = _subfolders(root)
    truth = next((inside[name] for name in _TRUTH_FOLDERS if name in inside), None)
    return (inside["images"], truth) if truth and "images" in inside else None


def _locate(folder: Path) -> tuple[Path, Path] | None:
    if found := _layout(folder):
        return found
    for parent in folder.parents[:3]:
        if (found := _layout(parent)) and any(folder.is_relative_to(part) for part in found):
            return found
    level, candidates = [folder], []
    for _ in range(_SEARCH_DEPTH):
        level = [inner for outer in level for inner in _subfolders(outer).values()]
        candidates += [found for inner in level if (found := _layout(inner))]
    # BSDS500's archive also holds the benchmark's five-image example, which has no splits.
    candidates = [found for found in candidates if "train" in _subfolders(found[0])] or candidates
    if len(candidates) > 1:
        raise DataError(
            f"{folder} holds several data sets, so name one: {', '.join(str(c[0].parent) for c in candidates)}"
        )
    if candidates:
        return candidates[0]
    return (folder, folder) if _mixes_images_and_truth(folder) else None


def _is_result(path: Path) -> bool:
    return "job" in read_note(path)


def _mixes_images_and_truth(folder: Path) -> bool:
    files = [path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES | TRUTH_SUFFIXES]
    names = {path.stem for path in files if not is_named_as_truth(path)}
    truths = [path for paths in match_truths(names, filter(is_named_as_truth, files)).values() for path in paths]
    # Class maps that were saved among annotated images must not take the annotations' place.
    return bool(truths) and not (
        all(map(_is_result, truths)) and holds_annotations(_json_files(folder, recursive=False))
    )


def _json_files(folder: Path, recursive: bool = True) -> list[Path]:
    return find_files(folder, {".json"}, recursive=recursive)


def _annotated_layout(folder: Path) -> tuple[Path, Path] | None:
    """Annotations need no folder of their own: they may lie among the images, or beside the images' folder."""
    inside = _subfolders(folder)
    images = inside.get("images", folder)
    nearby = {folder, *inside.values(), *_subfolders(images).values()}
    return (images, folder) if any(holds_annotations(_json_files(each, recursive=False)) for each in nearby) else None


def _annotations(
    names: Collection[str], source: Path, split: str | None, known: Mapping[int, str] | None = None
) -> dict[str, Annotation]:
    """From a JSON file or a folder of them. If some are named after the split, or lie in its folder, only those."""
    if source.is_file():
        return find_annotations(names, [source], known=known)
    files = _json_files(source)
    word = re.compile(rf"(?<![a-z]){re.escape(split or '')}(?![a-z])", re.IGNORECASE)
    of_split = [path for path in files if split and word.search(str(path.relative_to(source)))]
    return find_annotations(names, of_split or files, files, known)


def find_annotations_of(names: Collection[str], path: PathLike, known: Mapping[int, str]) -> dict[str, Annotation]:
    """These images' annotations in a file, in a folder of them, or in the data set that the folder belongs to."""
    source = Path(path).absolute()
    layout = _locate(source) if source.is_dir() else None
    if layout is None:
        return _annotations(names, source, None, known)
    is_split = source.parent in layout
    return _annotations(names, layout[1], source.name if is_split else None, known)


def _existing_folder(path: PathLike) -> Path:
    if not Path(path).is_dir():
        raise DataError(f"{path} is not a folder" if Path(path).exists() else f"the folder {path} does not exist")
    return Path(path).absolute()


def _truth_files(folder: Path, split: str | None = None) -> list[Path]:
    inside = _subfolders(folder)
    # BSDS300 keeps segmentations of the grey versions beside those of the colour images.
    return find_files(inside.get((split or "").lower()) or inside.get("color") or folder, TRUTH_SUFFIXES)


def find_truth_files(path: PathLike) -> list[Path]:
    """Every ground-truth file in a folder of them, or in the data set that the folder belongs to."""
    folder = _existing_folder(path)
    layout = _locate(folder)
    if layout == (folder, folder):
        return list(filter(is_named_as_truth, _truth_files(folder)))
    if layout is None or folder.is_relative_to(layout[1]):
        return _truth_files(folder)
    return _truth_files(layout[1], folder.name)


def find_mask_files(path: PathLike) -> list[Path]:
    """As `find_truth_files`, but none in a folder of annotated images, whose pictures are photographs."""
    folder = _existing_folder(path)
    is_annotated = _locate(folder) is None and holds_annotations(_json_files(folder))
    return [] if is_annotated else find_truth_files(folder)


def _choose_split(images: Path, named: Path, split: str | None) -> tuple[Path, str | None]:
    splits = _subfolders(images)
    implied = named.name.lower() if named.name.lower() in splits and named.parent.parent == images.parent else None
    if implied and split and split.lower() != implied:
        raise DataError(f"{named} is the {implied} split, but the {split} split was asked for")
    split = split or implied or ("train" if "train" in splits else None)
    if split is None:
        return images, None
    if split.lower() not in splits:
        raise DataError(
            f"{images} has no split {split!r}; it has {', '.join(splits) or 'none, so leave the split out'}"
        )
    return splits[split.lower()], split


def load_dataset(
    folder: PathLike,
    *,
    split: str | None = None,
    ground_truth: PathLike | None = None,
    limit: int | None = None,
    upright: bool = True,
    ignore: Ignore = None,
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

    Returns
    -------
    A list of `Sample`s.

    Examples
    --------
    >>> [sample.name for sample in segkit.evaluation.load_dataset("my-data", limit=2)]
    ['cells0', 'cells3']
    """
    named = _existing_folder(folder)
    if ground_truth is None:
        layout = _locate(named)
        is_annotated = layout is None
        layout = layout or _annotated_layout(named)
    else:
        is_annotated = Path(ground_truth).suffix.lower() == ".json" and Path(ground_truth).is_file()
        layout = (named, Path(ground_truth).absolute() if is_annotated else _existing_folder(ground_truth))
    if layout is None:
        raise DataError(
            f"{folder} holds no data set: expected images/ beside groundTruth/, human/ or masks/, or files such as "
            "001_image.png beside 001_mask.png, or images with labelme or COCO files. "
            "For other layouts, name the images' folder and give ground_truth (--ground-truth)"
        )
    image_folder, split = _choose_split(layout[0], named, split)
    images: dict[str, Path] = {}
    for path in find_files(image_folder, IMAGE_SUFFIXES):
        is_truth = is_named_as_truth(path) if layout[1] == image_folder else path.is_relative_to(layout[1])
        if _is_result(path) if is_annotated else is_truth:
            continue
        if images.setdefault(path.stem, path) != path:
            raise DataError(f"{images[path.stem]} and {path} share a name, so their ground truth is ambiguous")
    masks = set() if is_annotated else set(_truth_files(layout[1], split)) - set(images.values())
    truths: dict[str, tuple[Path | Annotation, ...]] = {**match_truths(images, masks)}
    if not truths:
        truths = {name: (annotation,) for name, annotation in _annotations(images, layout[1], split).items()}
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
        Sample(name, images[name], tuple(sorted(truths[name], key=Path)), upright, ignore) for name in sorted(truths)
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

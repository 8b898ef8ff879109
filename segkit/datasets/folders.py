"""Finding the samples in a data set's folders: which files are images, and which are their labels."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from segkit._support.extras import require
from segkit._support.files import PathLike
from segkit.datasets.bowl import bowl_specimens
from segkit.datasets.layouts import (
    Layout,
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
from segkit.datasets.samples import Sample
from segkit.datasets.truths import TRUTH_SUFFIXES, Source, is_annotation_file
from segkit.errors import DataError, warn
from segkit.formats.annotations import ANNOTATION_FORMATS, holds_annotations
from segkit.formats.names import numbered_names
from segkit.formats.outputs import OUTPUT_ENDINGS, output_name
from segkit.formats.places import is_for_corrections_only
from segkit.formats.unread import unread_format
from segkit.formats.vector_labels import is_vector_file, read_vector_labels
from segkit.io.channel_names import first_channels
from segkit.io.companions import cellpose_pictures, is_photograph
from segkit.io.decoded import explaining
from segkit.io.folders import IMAGE_SUFFIXES, JPEG_SUFFIXES, find_files
from segkit.io.pairing import CELLPOSE_MASKS, RULE, is_named_as_truth, match_truths, name_prefixes, plain_name
from segkit.io.reading import Reading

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


def _names_in_all(files: list[Path], like: Sample) -> tuple[tuple[int, str], ...]:
    """Of those that are vector files, so that a class has one value, whichever of them lack it."""
    names: set[str] = set()
    for path in filter(is_vector_file, set(files)):
        require("pyogrio", "geo", f"reading {path}")
        with explaining(path):
            names.update(read_vector_labels(path, like.label_field, False, {}).names.values())
    return tuple(numbered_names(names, {}).items())


def images_in(folder: Path, layout: Layout, is_annotated: bool) -> tuple[list[Path], set[Path]]:
    """The images, and segkit's own outputs among them."""
    files, truth_folder = find_files(folder, IMAGE_SUFFIXES), layout.truth
    # Images may lie in a folder of their own inside the masks', as in a folder of downloads.
    goes_by_name = truth_folder == folder or layout.images.parent.is_relative_to(truth_folder)
    outputs = {
        path for path in files if (goes_by_name or not path.is_relative_to(truth_folder)) and is_own_output(path)
    }

    masks = [] if is_annotated or goes_by_name else find_files(truth_folder, TRUTH_SUFFIXES)
    of_cellpose = cellpose_pictures([*files, *masks]) | {path for path in files if path.stem.endswith(CELLPOSE_MASKS)}
    with_masks = {name for path in filter(is_named_as_truth, files) for name in name_prefixes(path.stem)[1:]}

    def is_image(path: Path) -> bool:
        if path in of_cellpose:
            return False
        if goes_by_name and is_named_as_truth(path) and path.stem in with_masks and is_photograph(path):
            return True  # face_mask.jpg, beside face_mask_mask.png
        is_truth = is_named_as_truth(path) if goes_by_name else path.is_relative_to(truth_folder)
        is_truth = is_truth and not is_painted(path.with_name(output_name(path.stem, "classes")))
        return not (path in outputs or is_painted(path) or (is_result(path) if is_annotated else is_truth))

    return list(filter(is_image, files)), outputs


def _hint(folder: Path, otherwise: str) -> str:
    """Why a folder has no labels that can be read, judging by the files in it and just below."""
    nearby = [path for pattern in ("*", "*/*") for path in islice(folder.glob(pattern), _MOST_FILES_SEEN)]
    files = [path for path in nearby if path.is_file()]
    if any(map(is_for_corrections_only, files)):
        return f"to learn from what segkit label saved in {folder}, give train-classes --corrections"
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
            warn(f"{len(names)} images {cause} and are left out, such as {min(names)}: {advice}")


def samples_in(folder: PathLike, split: str | None, ground_truth: PathLike | None, like: Sample) -> list[Sample]:
    named = existing_folder(folder)
    if ground_truth is None and split in (None, "train") and (specimens := bowl_specimens(named)):
        return [like.of_files(image, *own) for image, own in specimens.values()]
    if ground_truth is None:
        named, split = within_split(named, split)
        layout = locate(named)
        is_annotated = layout is None
        layout = layout or annotated_layout(named)
    else:
        is_annotated = Path(ground_truth).is_file()
        if is_annotated and not (is_annotation_file(ground_truth) and holds_annotations([Path(ground_truth)])):
            raise DataError(unread_format([Path(ground_truth)]) or f"{ground_truth} is not a folder, and {_NO_FORMAT}")
        layout = Layout(named, Path(ground_truth).absolute() if is_annotated else existing_folder(ground_truth))
    if layout is None:
        raise NoGroundTruth(_hint(named, f"{folder} holds no data set: {_LAYOUTS}"))
    listed, truth_folder = listed_split(layout.images, split), layout.truth
    image_folder, split = (layout.images, None) if listed else choose_split(layout.images, named, split)
    found, outputs = images_in(image_folder, layout, is_annotated)
    images: dict[str, Path] = {}
    for path in first_channels(found, like.reading.channel_files):
        if (not listed or plain_name(path.stem) in listed) and images.setdefault(path.stem, path) != path:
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
    return [like.of_files(images[name], *sorted(truths[name], key=Path)) for name in sorted(truths)]

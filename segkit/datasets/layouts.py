"""Where a data set keeps its images, masks and annotations: BSDS500, BSDS300, or a user's own folders."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from segkit._support.archive import digest
from segkit._support.files import PathLike
from segkit.datasets.truths import TRUTH_SUFFIXES
from segkit.errors import DataError
from segkit.formats.annotations import (
    Annotation,
    annotation_suffixes,
    find_annotations,
    holds_annotations,
)
from segkit.formats.outputs import MAP_KINDS, OUTPUT_ENDINGS
from segkit.formats.ownership import written_by_segkit
from segkit.formats.places import is_for_corrections_only
from segkit.formats.unread import is_pickle
from segkit.formats.vector_files import VECTOR_SUFFIXES
from segkit.formats.vector_labels import is_vector_file
from segkit.io.companions import IMAGE_FOLDERS, TRUTH_FOLDERS, cellpose_pictures, is_photograph
from segkit.io.folders import IMAGE_SUFFIXES, JPEG_SUFFIXES, find_files
from segkit.io.notes import EXPLORER_TASK, NOTE_SUFFIXES, read_note
from segkit.io.pairing import is_named_as_truth, match_truths, plain_name

_OTHER_SPLIT_NAMES = {"val": ("valid", "validation"), "valid": ("val", "validation"), "validation": ("val", "valid")}
_SEARCH_DEPTH = 4
_MAP_ENDINGS = tuple(OUTPUT_ENDINGS[kind] for kind in MAP_KINDS)


def _subfolders(folder: Path) -> dict[str, Path]:
    try:
        return {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_dir() and path.name[0] != "."}
    except PermissionError:
        return {}


class Layout(NamedTuple):
    """A data set's folders."""

    images: Path
    truth: Path  # or one file of annotations


def _layout(root: Path) -> Layout | None:
    """The image and ground-truth folders, if `root` holds both."""
    inside = _subfolders(root)
    images, truth = (next(filter(None, map(inside.get, names)), None) for names in (IMAGE_FOLDERS, TRUTH_FOLDERS))
    return Layout(images, truth) if images and truth else None


def _split_among(split: str, names: Collection[str]) -> str | None:
    return next((name for name in (split.lower(), *_OTHER_SPLIT_NAMES.get(split.lower(), ())) if name in names), None)


def within_split(folder: Path, split: str | None) -> tuple[Path, str | None]:
    """Roboflow makes each split a data set of its own. That folder, or else the two as they are given."""
    inside = _subfolders(folder)
    own = inside.get(_split_among(split or "train", inside) or "")
    if own and not _is_data_set(folder) and _is_data_set(own):
        return own, None
    is_that_split = split and _split_among(split, [folder.name.lower()]) and _is_data_set(folder)
    return folder, None if is_that_split else split


def _is_data_set(folder: Path) -> bool:
    return bool(_layout(folder)) or _mixes_images_and_truth(folder)


def locate(folder: Path) -> Layout | None:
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
    candidates = [found for found in candidates if "train" in _subfolders(found.images)] or candidates
    if len(candidates) > 1:
        raise DataError(
            f"{folder} holds several data sets, so name one: {', '.join(str(c.images.parent) for c in candidates)}"
        )
    if candidates:
        return candidates[0]
    return Layout(folder, folder) if _mixes_images_and_truth(folder) else None


def is_result(path: Path) -> bool:
    return "job" in read_note(path)


def is_own_output(path: Path) -> bool:
    """A result under a name that segkit chose. Among images and their masks, it is neither."""
    if is_for_corrections_only(path):
        return True
    return path.stem.endswith(tuple(OUTPUT_ENDINGS.values())) and is_result(path) and not _was_brought_to_image(path)


def _was_brought_to_image(path: Path) -> bool:
    """A class map that was written elsewhere, and that the user has put beside its image."""
    name = path.stem.removesuffix(OUTPUT_ENDINGS["classes"])
    suffixes = (*IMAGE_SUFFIXES, *map(str.upper, IMAGE_SUFFIXES)) if name != path.stem else ()
    places = [digest([name + suffix]) for suffix in suffixes if path.with_name(name + suffix).is_file()]
    return bool(places) and read_note(path).get("image_place", places[0]) not in places


def is_prediction(path: Path) -> bool:
    """Of segkit's, as it was written. What was painted, or grown from strokes, is the user's own work."""
    if path.suffix.lower() not in NOTE_SUFFIXES:
        return written_by_segkit(path)
    note = read_note(path)
    return bool(note.keys() & {"job", "class_names"}) and note.get("task") not in (EXPLORER_TASK, "GrowTask")


def is_painted(path: Path) -> bool:
    """A mask or strokes that the explorer saved. Wherever it lies, it is no photograph."""
    return is_named_as_truth(path) and read_note(path).get("task") == EXPLORER_TASK


def _mixes_images_and_truth(folder: Path) -> bool:
    files = [path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES | TRUTH_SUFFIXES]
    files = [path for path in files if not is_own_output(path)]
    names = {path.stem for path in files if not is_named_as_truth(path)}
    truths = [path for paths in match_truths(names, filter(is_named_as_truth, files)).values() for path in paths]
    # Class maps that were saved among annotated images must not take the annotations' place.
    return not all(map(is_photograph, truths)) and not (
        all(map(is_result, truths)) and holds_annotations(_annotation_files(folder, recursive=False))
    )


def _annotation_files(folder: Path, recursive: bool = True) -> list[Path]:
    return find_files(folder, annotation_suffixes(), recursive=recursive)


def annotated_layout(folder: Path) -> Layout | None:
    """Annotations need no folder of their own: they may lie among the images, or beside the images' folder."""
    inside = _subfolders(folder)
    images = inside.get("images", folder)
    nearby = {folder, *inside.values(), *_subfolders(images).values()}
    is_annotated = any(holds_annotations(_annotation_files(each, recursive=False)) for each in nearby)
    return Layout(images, folder) if is_annotated or vector_files_in(folder, recursive=False) else None


def vector_files_in(folder: Path, *, recursive: bool = True) -> list[Path]:
    """Those that segkit wrote count only in a folder of labels."""
    files = list(filter(is_vector_file, find_files(folder, {*VECTOR_SUFFIXES, ".json"}, recursive=recursive)))
    has_own_folder = folder.name.lower() in TRUTH_FOLDERS
    return [path for path in files if has_own_folder or not written_by_segkit(path)]


def annotations_in(
    names: Collection[str],
    source: Path,
    split: str | None,
    known: Mapping[int, str] | None = None,
    *,
    expects_all: bool = False,
) -> dict[str, Annotation]:
    """From one file or a folder of them. If some are named after the split, or lie in its folder, only those."""
    if source.is_file():
        return find_annotations(names, [source], known=known, expects_all=expects_all)
    files = _annotation_files(source)
    word = re.compile(rf"(?<![a-z]){re.escape(split or '')}(?![a-z])", re.IGNORECASE)
    of_split = [path for path in files if split and word.search(str(path.relative_to(source)))]
    return find_annotations(names, of_split or files, files, known, expects_all=expects_all)


def find_annotations_of(names: Collection[str], path: PathLike, known: Mapping[int, str]) -> dict[str, Annotation]:
    """These images' annotations in a file, in a folder of them, or in the data set that the folder belongs to."""
    source = Path(path).absolute()
    layout = locate(source) if source.is_dir() else None
    if layout is None:
        return annotations_in(names, source, None, known)
    is_split = source.parent in layout
    return annotations_in(names, layout.truth, source.name if is_split else None, known)


def existing_folder(path: PathLike) -> Path:
    if not Path(path).is_dir():
        raise DataError(f"{path} is not a folder" if Path(path).exists() else f"the folder {path} does not exist")
    return Path(path).absolute()


def truth_files_in(folder: Path, split: str | None = None, suffixes: Collection[str] = TRUTH_SUFFIXES) -> list[Path]:
    inside = _subfolders(folder)
    # BSDS300 keeps segmentations of the grey versions beside those of the colour images.
    files = find_files(inside.get((split or "").lower()) or inside.get("color") or folder, suffixes)
    files = sorted(set(files) - cellpose_pictures(files))
    # Masks that segkit made may serve as ground truth, but not the pictures that it saved with them.
    return [
        path for path in files if (path.stem.endswith(_MAP_ENDINGS) or not is_own_output(path)) and not is_pickle(path)
    ]


def find_truth_files(path: PathLike) -> list[Path]:
    """Every ground-truth file in a folder of them, or in the data set that the folder belongs to."""
    folder = existing_folder(path)
    layout = locate(folder)

    def with_suffixes(suffixes: Collection[str]) -> list[Path]:
        if layout == (folder, folder):
            files = truth_files_in(folder, None, suffixes)
            return [path for path in files if is_named_as_truth(path) and not is_own_output(path)]
        if layout is None or folder.is_relative_to(layout.truth):
            return truth_files_in(folder, None, suffixes)
        return truth_files_in(layout.truth, folder.name, suffixes)

    return with_suffixes(TRUTH_SUFFIXES) or with_suffixes(JPEG_SUFFIXES)


def find_mask_files(path: PathLike) -> list[Path]:
    """As `find_truth_files`, but none in a folder of annotated images, whose pictures are photographs."""
    folder = existing_folder(path)
    is_annotated = locate(folder) is None and holds_annotations(_annotation_files(folder))
    return [] if is_annotated else find_truth_files(folder)


def listed_split(images: Path, split: str | None) -> set[str] | None:
    """VOC keeps all its images in one folder, and lists the names of each split."""
    lists = {path.stem.lower(): path for path in images.parent.glob("ImageSets/Segmentation/*.txt")}
    name = _split_among(split or "train", lists)
    return (
        None if name is None else {plain_name(line.strip()) for line in lists[name].read_text("utf-8-sig").splitlines()}
    )


def choose_split(images: Path, named: Path, split: str | None) -> tuple[Path, str | None]:
    splits = _subfolders(images)
    implied = named.name.lower() if named.name.lower() in splits and named.parent.parent == images.parent else None
    if implied and split and split.lower() != implied:
        raise DataError(f"{named} is the {implied} split, but the {split} split was asked for")
    split = split or implied or ("train" if "train" in splits else None)
    if split is None:
        return images, None
    if (name := _split_among(split, splits)) is None:
        raise DataError(
            f"{images} has no split {split!r}; it has {', '.join(splits) or 'none, so leave the split out'}"
        )
    return splits[name], name

"""Annotation files: which images they describe, what their classes are called, and each image's mask."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from segkit.errors import DataError, SegkitError
from segkit.formats.coco_reading import draw_coco
from segkit.formats.labelme_reading import BACKGROUND_NAME, IGNORE_NAME, draw_labelme, shape_names
from segkit.io.pixels import check_size

IGNORED = -1  # the value of labelme's IGNORE_NAME
_BACKGROUND = "background"
_LOOKS_ANNOTATED = re.compile(rb'"(shapes|annotations|categories|images)"\s*:')


class _Entry(NamedTuple):
    """What a file says of one image."""

    size: tuple[int, int]
    drawn: Any  # a labelme file's contents, or a list of COCO's annotations


class _File(NamedTuple):
    entries: dict[str, _Entry]  # by the image's file name, as given
    categories: dict[int, str] | None  # COCO's. labelme has names without values.
    names: set[str]  # those in use


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except SegkitError as error:
        raise DataError(f"{path}: {error}") from None
    except KeyError as error:
        raise DataError(f"{path} is not a whole labelme or COCO file: it lacks {error.args[0]!r}") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError, OSError) as error:
        raise DataError(f"{path} is a damaged labelme or COCO file ({error})") from error


def _from_coco(contents: dict[str, Any]) -> _File:
    categories = {int(each["id"]): str(each["name"]) for each in contents["categories"]}
    by_image, names = defaultdict(list), set()
    for annotation in contents["annotations"]:
        by_image[annotation["image_id"]].append(annotation)
        if (category := int(annotation["category_id"])) not in categories:
            raise DataError(f"an annotation has the category {category}, which the file does not list")
        names.add(categories[category])
    if contents["annotations"] and not any(each.get("segmentation") for each in contents["annotations"]):
        raise DataError("it holds boxes only, and no polygons or masks")
    entries = {
        str(image["file_name"]): _Entry((int(image["height"]), int(image["width"])), by_image[image["id"]])
        for image in contents["images"]
    }
    return _File(entries, categories, names)


@lru_cache(maxsize=2)  # one COCO file serves a whole data set
def _parse(path: Path, stamp: tuple[int, int, int]) -> _File | None:
    text = path.read_bytes()
    if not _LOOKS_ANNOTATED.search(text.replace(b"\0", b"")):
        return None
    with _explaining(path):
        contents = json.loads(text)
        keys = contents.keys() if isinstance(contents, dict) else set()
        if {"images", "annotations", "categories"} <= keys:
            return _from_coco(contents)
        if not {"shapes", "imagePath"} <= keys:
            return None
        entry = _Entry((int(contents["imageHeight"]), int(contents["imageWidth"])), contents)
        return _File({str(contents["imagePath"]): entry}, None, shape_names(contents))


def _read(path: Path) -> _File | None:
    """None for any other kind of JSON."""
    status = path.stat()
    return _parse(path.absolute(), (status.st_ino, status.st_mtime_ns, status.st_size))


def holds_annotations(paths: Iterable[Path]) -> bool:
    return any(map(_read, paths))


@dataclass(frozen=True)
class Annotation(os.PathLike[str]):
    """One image's part of an annotation file. It serves as the path of that image's ground truth."""

    path: Path
    image: str  # the file's name for it
    classes: tuple[tuple[int, str], ...]  # each value with its name, alike throughout a data set
    rest: int  # the value of pixels in no shape

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    @property
    def has_ignored(self) -> bool:
        return (IGNORED, IGNORE_NAME) in self.classes

    def labels(self, max_pixels: int) -> np.ndarray:
        file = _read(self.path)
        if file is None or self.image not in file.entries:
            raise DataError(f"{self.path} no longer describes {self.image}")
        size, drawn = file.entries[self.image]
        with _explaining(self.path):
            check_size("its image", *size, max_pixels)
            if file.categories is not None:
                return draw_coco(drawn, size, self.rest)
            values = {BACKGROUND_NAME: self.rest} | {name: value for value, name in self.classes}
            return draw_labelme(drawn, size, values, self.rest)


def _numbered(names: Collection[str], known: Mapping[int, str]) -> dict[int, str]:
    """Values for labelme's names: those `known`, a name that is a number, or else the next free one from 1."""
    classes = dict(known)
    if IGNORE_NAME in names:
        classes[IGNORED] = IGNORE_NAME
    for name in sorted(set(names) - set(classes.values())):
        if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name):
            classes.setdefault(int(name), name)
    free = (value for value in count(1) if value not in classes)
    for name in sorted(set(names) - {BACKGROUND_NAME, *classes.values()}):
        classes[next(free)] = name
    return classes


def _classes(files: Mapping[Path, _File], known: Mapping[int, str]) -> tuple[dict[int, str], int]:
    """Each value's name, and the value of pixels in no shape."""
    categories: dict[int, str] = {}
    for path, file in files.items():
        for value, name in (file.categories or {}).items():
            if categories.setdefault(value, name) != name:
                raise DataError(f"{path} calls category {value} {name!r}, but another file {categories[value]!r}")
    labelme_names = {name for file in files.values() if file.categories is None for name in file.names}
    classes = _numbered(labelme_names, categories or known)
    is_zero_taken = any(categories.get(0) in file.names for file in files.values())
    rest = max(classes) + 1 if is_zero_taken else 0
    if rest not in classes or rest in categories:
        classes.pop(rest, None)
        classes[rest] = BACKGROUND_NAME if _BACKGROUND in classes.values() else _BACKGROUND
    return classes, rest


def _read_all(paths: Iterable[Path]) -> dict[Path, _File]:
    """Without the shapes, which may embed whole pictures."""
    files = ((path, _read(path)) for path in paths)
    blank = _Entry((0, 0), None)
    return {path: file._replace(entries=dict.fromkeys(file.entries, blank)) for path, file in files if file}


def find_annotations(
    names: Collection[str],
    paths: Collection[Path],
    related: Iterable[Path] = (),
    known: Mapping[int, str] | None = None,
) -> dict[str, Annotation]:
    """The annotation of each of these image names that has one in the JSON files `paths`.

    labelme's names are numbered together with those in the `related` files, such as other splits, after the `known`.
    """
    files = _read_all(paths)
    is_labelme = any(file.categories is None for file in files.values())
    others = _read_all(set(related) - set(paths)) if is_labelme else {}
    others = {path: file for path, file in others.items() if file.categories is None}
    classes, rest = _classes(files | others, known or {})
    listed = tuple(sorted(classes.items()))
    found: dict[str, Annotation] = {}
    for path, file in files.items():
        for image in file.entries:
            # A labelme file is named after its image, and its own record goes stale when both are renamed.
            name = path.stem if file.categories is None and path.stem in names else PureWindowsPath(image).stem
            annotation = Annotation(path, image, listed, rest)
            if name in names and (other := found.setdefault(name, annotation)) != annotation:
                raise DataError(
                    f"{name} is annotated twice, as {other.image} in {other} and {image} in {path}: keep one, "
                    "or name one file as the ground truth"
                )
    return found


def only_annotation(path: Path, known: Mapping[int, str] | None = None) -> Annotation:
    """Of a file that describes a single image."""
    file = _read(path)
    if file is None:
        raise DataError(f"{path} is neither a labelme nor a COCO file")
    if len(file.entries) != 1:
        raise DataError(f"{path} describes {len(file.entries):,} images, not one: read it with load_dataset")
    [annotation] = find_annotations([PureWindowsPath(*file.entries).stem], [path], known=known).values()
    return annotation

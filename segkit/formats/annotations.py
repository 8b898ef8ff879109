"""Annotation files: which images they describe, what their classes are called, and each image's mask."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path, PureWindowsPath

import numpy as np

from segkit.errors import DataError, SegkitError
from segkit.formats.coco import read_coco
from segkit.formats.labelme import BACKGROUND_NAME, IGNORE_NAME, read_labelme
from segkit.formats.shapes import AnnotatedImage, AnnotationFile
from segkit.io.reading import Reading

# Each format's suffix, and its reader, which returns None for a file of another format.
ANNOTATION_FORMATS: dict[str, tuple[str, Callable[[Path], AnnotationFile | None]]] = {
    "labelme": (".json", read_labelme),
    "COCO": (".json", read_coco),
}
IGNORED = -1  # the value of labelme's IGNORE_NAME
_BACKGROUND = "background"


def annotation_suffixes() -> set[str]:
    return {suffix for suffix, _ in ANNOTATION_FORMATS.values()}


def has_annotation_suffix(path: os.PathLike[str] | str) -> bool:
    return Path(path).suffix.lower() in annotation_suffixes()


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    formats = " or ".join(name for name, (suffix, _) in ANNOTATION_FORMATS.items() if suffix == path.suffix.lower())
    try:
        yield
    except SegkitError as error:
        raise DataError(f"{path}: {error}") from None
    except KeyError as error:
        raise DataError(f"{path} is not a whole {formats} file: it lacks {error.args[0]!r}") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError, OSError) as error:
        if getattr(error, "errno", None):  # the system's, such as a missing permission
            raise
        raise DataError(f"{path} is a damaged {formats} file ({error})") from error


@lru_cache(maxsize=2)  # one COCO file serves a whole data set
def _parse(path: Path, stamp: tuple[int, int, int]) -> AnnotationFile | None:
    readers = (read for suffix, read in ANNOTATION_FORMATS.values() if suffix == path.suffix.lower())
    with _explaining(path):
        return next(filter(None, (read(path) for read in readers)), None)


def _read(path: Path) -> AnnotationFile | None:
    """None for a file in none of the formats."""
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

    @contextmanager
    def _opened(self, reading: Reading) -> Iterator[AnnotatedImage]:
        file = _read(self.path)
        if file is None or self.image not in file.images:
            raise DataError(f"{self.path} no longer describes {self.image}")
        with _explaining(self.path):
            reading.check_size("its image", *file.images[self.image].size)
            yield file.images[self.image]

    def labels(self, reading: Reading) -> np.ndarray:
        with self._opened(reading) as image:
            return image.draw({BACKGROUND_NAME: self.rest} | {name: value for value, name in self.classes}, self.rest)

    def shapes(self, reading: Reading) -> np.ndarray | None:
        """Each pixel's object, from 1."""
        with self._opened(reading) as image:
            return image.number_shapes() if image.number_shapes else None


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


def _classes(files: Mapping[Path, AnnotationFile], known: Mapping[int, str]) -> tuple[dict[int, str], int]:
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


def _read_all(paths: Iterable[Path]) -> dict[Path, AnnotationFile]:
    """Without the shapes, which may embed whole pictures."""
    files = ((path, _read(path)) for path in paths)
    blank = AnnotatedImage((0, 0), lambda *_: np.empty((0, 0)))
    return {path: file._replace(images=dict.fromkeys(file.images, blank)) for path, file in files if file}


def find_annotations(
    names: Collection[str],
    paths: Collection[Path],
    related: Iterable[Path] = (),
    known: Mapping[int, str] | None = None,
) -> dict[str, Annotation]:
    """The annotation of each of these image names that has one in the files `paths`.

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
        for image in file.images:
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
    if len(file.images) != 1:
        raise DataError(f"{path} describes {len(file.images):,} images, not one: read it with load_dataset")
    [annotation] = find_annotations([PureWindowsPath(*file.images).stem], [path], known=known).values()
    return annotation

"""Annotation files: which images they describe, what their classes are called, and each image's mask."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from segkit._support.files import StandsForFile
from segkit.errors import DataError, SegkitError, warn
from segkit.formats.annotated import NO_OUTLINE, AnnotatedImage, AnnotationFile, Shape, Size, stacked
from segkit.formats.coco import read_coco
from segkit.formats.imagej import read_rois
from segkit.formats.labelme import BACKGROUND_NAME, read_labelme
from segkit.formats.names import BACKGROUND, IGNORE_NAME, IGNORED, SharedNames
from segkit.formats.ownership import written_by_segkit
from segkit.formats.planes import Plane, on_frame
from segkit.formats.unread import unread_format
from segkit.formats.yolo import read_yolo
from segkit.io.pairing import ImageNames
from segkit.io.rasters.raster import Raster
from segkit.io.rasters.stacks import PlaceInStack
from segkit.io.reading import Reading

# Each format's suffix, and its reader, which returns None for a file of another format.
ANNOTATION_FORMATS: dict[str, tuple[str, Callable[[Path], AnnotationFile | None]]] = {
    "labelme": (".json", read_labelme),
    "COCO": (".json", read_coco),
    "YOLO": (".txt", read_yolo),
    "ImageJ ROI set": (".zip", read_rois),
    "ImageJ ROI": (".roi", read_rois),
}
_MISREADINGS = (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError, zipfile.BadZipFile)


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
    except (*_MISREADINGS, OSError) as error:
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


def _read_or_refuse(path: Path) -> AnnotationFile:
    if (file := _read(path)) is None:
        raise DataError(unread_format([path]) or f"{path} is neither {' nor '.join(ANNOTATION_FORMATS)}")
    return file


def _on_frame(shapes: list[Shape], place: PlaceInStack) -> list[Shape]:
    return list(compress(shapes, on_frame([shape.plane(place) if shape.plane else Plane() for shape in shapes], place)))


def shapes_on(path: Path, raster: Raster) -> tuple[list[Shape], bool]:
    """And whether the format has categories. A file of one image serves any image of that size."""
    file, own = _read_or_refuse(path), ImageNames([raster.path.stem] if raster.path else [])
    images = [image for name, image in file.images.items() if len(file.images) == 1 or own.recorded_as(name)]
    if len(images) != 1:
        raise DataError(f"{len(images)} of the images in {path} are called as {raster.path or 'this one'} is")
    if images[0].size not in (None, raster.full_shape):
        raise DataError(
            f"{path} was drawn on an image of shape {images[0].size}, and this one's is {raster.full_shape}"
        )
    return _on_frame(images[0].shapes, raster.place_in_stack), file.categories is not None


def holds_annotations(paths: Iterable[Path]) -> bool:
    return any(map(_read, paths))


class Drawn(NamedTuple):
    labels: np.ndarray
    objects: np.ndarray  # each pixel's, from 1, or `IGNORED` in a crowd
    unlabelled: tuple[int, ...]  # the values that are no class


@dataclass(frozen=True)
class Annotation(StandsForFile):
    """One image's part of an annotation file. It serves as the path of that image's ground truth."""

    path: Path
    image: str | None  # the file's name for it, or None for an image with no shapes that it need not name
    classes: tuple[tuple[int, str], ...]  # each value with its name, alike throughout a data set
    # The value by which pixels in no shape can be ignored. If they are not, they are the class called background.
    rest: int
    size: Size | None  # None until the image has been asked, if the file does not say
    place: PlaceInStack = field(default_factory=PlaceInStack)  # of the image, which is asked along with its size

    def draw(self, reading: Reading, ignored: Collection[int] = ()) -> Drawn:
        file = AnnotationFile({}) if self.image is None else _read(self.path)
        if file is None or (self.image is not None and self.image not in file.images):
            raise DataError(f"{self.path} no longer describes {self.image}")
        if self.size is None:
            raise DataError(f"{self.path} does not say its image's size: read the two with load_dataset")
        image = AnnotatedImage([]) if self.image is None else file.images[self.image]
        shapes = _on_frame(image.shapes, self.place)
        if elsewhere := len(image.shapes) - len(shapes):
            warn(f"{self.path}: {elsewhere:,} shapes are on other frames than this one (--frame), and are left out")
        with _explaining(self.path):
            reading.check_size("its image", *self.size)
            numbers, n_unseen = stacked(shapes, self.size, file.is_layered)
        if n_unseen:
            warn(f"{self.path}: {n_unseen:,} shapes of {self.image} repeat another or are empty, and are left out")

        names = SharedNames(dict(self.classes))
        rest = self.rest if self.rest in ignored else names.value_of(BACKGROUND)

        def value_of(name: str) -> int | None:
            value = names.value_of(name)
            return rest if name == BACKGROUND_NAME or value is None else value  # a class called 0 became the background

        values = [value_of(shape.name) for shape in shapes]
        first_parts: dict[object, int] = {}
        objects = [
            number if shape.group is None else first_parts.setdefault((shape.name, shape.group), number)
            for number, shape in enumerate(shapes, 1)
        ]
        objects = [IGNORED if shape.is_crowd else number for shape, number in zip(shapes, objects, strict=True)]
        unlabelled = {IGNORED}.intersection(values)
        if image.is_partial:
            rest = IGNORED if self.rest in values else self.rest
            unlabelled.add(rest)
        return Drawn(np.array([rest, *values])[numbers], np.array([0, *objects], np.int32)[numbers], tuple(unlabelled))


class _Listed(NamedTuple):
    """An annotated image without its shapes, which may embed whole pictures."""

    path: Path
    image: str
    size: Size | None
    is_named_after_image: bool
    names: set[str]
    n_shapes: int
    faults: Counter[str]
    is_partial: bool

    def owner(self, names: ImageNames) -> str | None:
        """The image's name, if it is one of these. A file's own record of it goes stale when both are renamed."""
        if name := (self.is_named_after_image and names.find(self.path.stem)) or names.recorded_as(self.image):
            return name
        if self.image != self.path.name:
            return None
        return names.owner_by_name(self.path.with_stem(re.sub(r"(?i)^roi.?sets?[-_ ]+(?=.)", "", self.path.stem)))


def _list(paths: Iterable[Path], categories: SharedNames, faults: list[str]) -> Iterator[_Listed]:
    """It adds to `categories` and `faults`."""
    for path in paths:
        if (file := _read(path)) is None:
            continue
        categories.add(file.categories or {})
        faults += [f"{path}: {fault}" for fault in file.faults]
        for name, (shapes, size, is_partial) in file.images.items():
            names = {shape.name for shape in shapes}
            own = Counter(shape.fault for shape in shapes if shape.fault)
            yield _Listed(path, name, size, file.is_named_after_image, names, len(shapes), own, is_partial)


def _classes(categories: Mapping[int, str], used: set[str]) -> tuple[dict[int, str], int]:
    """Each value's name, and `Annotation.rest`. A name with no value is its own number, or gets the next from 1."""
    # An export may keep category 0 for the name of the project, which no shape has.
    shared = SharedNames({value: name for value, name in categories.items() if value or name in used})
    is_zero_taken = 0 in shared.names and shared.value_of(BACKGROUND) != 0
    if IGNORE_NAME in used:
        shared.add({IGNORED: IGNORE_NAME})
    new = sorted(used - {BACKGROUND_NAME, IGNORE_NAME})
    shared.add({int(name): name for name in new if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name)})
    free = 1
    for name in new:
        while free in shared.names:
            free += 1
        shared.add({free: name})
    rest = max(shared.names) + 1 if is_zero_taken else 0
    if rest in shared.names and shared.value_of(BACKGROUND) is None:  # a class called 0 is the background
        return shared.names | {rest: BACKGROUND}, rest
    shared.add({rest: BACKGROUND})
    return shared.names, rest


def _say_what_is_left_out(found: Collection[_Listed], unmatched: list[_Listed]) -> None:
    faults = sum((each.faults for each in found), Counter[str]())
    if 0 < faults.total() == sum(each.n_shapes for each in found):
        if faults.keys() == {NO_OUTLINE}:
            raise DataError(f"{next(iter(found)).path}: it holds boxes only, and no polygons or masks")
        raise DataError(f"{next(iter(found)).path} is damaged or holds no areas: its {min(faults)}")
    for fault, count in faults.items():
        example = next(each for each in found if fault in each.faults)
        warn(f"{count:,} {fault}, as for {example.image} in {example.path}")
    if empty := [each for each in found if not each.n_shapes and not each.is_partial]:
        warn(f"{len(empty):,} images have no shapes, and count as all background, such as {empty[0].image}")
    if unmatched:
        example = unmatched[0]
        warn(f"{len(unmatched):,} annotated images are missing, such as {example.image} in {example.path}")


def find_annotations(
    names: Collection[str],
    paths: Collection[Path],
    related: Iterable[Path] = (),
    known: Mapping[int, str] | None = None,
    *,
    expects_all: bool = False,
) -> dict[str, Annotation]:
    """The annotation of each of these image names that has one in the files `paths`.

    Classes are numbered together with those in the `related` files, such as other splits. Where no file gives them
    values, the `known` keep theirs. With `expects_all`, annotations of any other image get a warning.
    """
    categories, faults = SharedNames(), list[str]()
    listed = list(_list(sorted(paths, key=written_by_segkit), categories, faults))
    is_by_name = listed and not categories.names
    others = list(_list(sorted(set(related) - set(paths)), SharedNames(), [])) if is_by_name else []
    found: dict[str, _Listed] = {}
    images = ImageNames(names)
    for each in listed:
        name = each.owner(images)
        first = each if name is None else found.setdefault(name, each)
        if first is not each and (first.path == each.path or not written_by_segkit(each.path)):
            raise DataError(
                f"{name} is annotated twice, as {first.image} in {first.path} and {each.image} in {each.path}: "
                "keep one, or name one file as the ground truth"
            )
    if not found:
        return {}
    for fault in faults:
        warn(fault)
    _say_what_is_left_out(found.values(), [each for each in listed if expects_all and each.owner(images) is None])
    used = {name for each in (*listed, *others) for name in each.names}
    classes, rest = _classes(categories.names or known or {}, used)
    in_order = tuple(sorted(classes.items()))
    return {name: Annotation(each.path, each.image, in_order, rest, each.size) for name, each in found.items()}


def empty_annotation(path: Path, categories: Mapping[int, str]) -> Annotation:
    """Of an image that is all background, according to the file that describes its data set."""
    classes, rest = _classes(categories, set())
    return Annotation(path, None, tuple(sorted(classes.items())), rest, None)


def only_annotation(path: Path, known: Mapping[int, str] | None = None) -> Annotation:
    """Of a file that describes a single image."""
    file = _read_or_refuse(path)
    if len(file.images) != 1:
        raise DataError(f"{path} describes {len(file.images):,} images, not one: read it with load_dataset")
    [annotation] = find_annotations([PureWindowsPath(*file.images).stem], [path], known=known).values()
    return annotation

"""Masks whose values are not simply their classes: named in a list, smoothed, or split into a file for each class.

Which of these holds is judged once, from some images all over the data set.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from segkit._support.files import StandsForFile
from segkit.errors import DataError, ImageError, warn
from segkit.formats.aligning import is_on_a_map
from segkit.formats.class_lists import ListedClass, find_class_list
from segkit.formats.names import BACKGROUND, IGNORED, SharedNames, numbered_names
from segkit.io.labels import decode_labels, packed_colours
from segkit.io.notes import read_note
from segkit.io.pairing import own_words
from segkit.io.reading import Reading
from segkit.io.smoothed import Colour, is_smoothed, main_colours, nearest_main_colours

OBJECT = "object"  # the class of objects that have no other
_VOC_FOLDER, _VOC_VOID = "segmentationclass", (224, 224, 192)
_IMAGES_JUDGED = 8
_MOST_OVERLAP = 0.3  # of the marked pixels. Files that overlap more are several people's opinions.


@dataclass(frozen=True)
class Mask(StandsForFile):
    """A mask's file, with what the data set says that its values mean."""

    path: Path
    classes: tuple[ListedClass, ...] = ()
    main_colours: tuple[Colour, ...] = ()  # if the masks are smoothed
    only_class: int | None = None  # if the file holds just one, wherever it is not 0

    @property
    def names(self) -> dict[int, str]:
        return {each.value: each.name for each in self.classes if each.value != IGNORED}

    @property
    def objects_file(self) -> Path | None:
        """VOC numbers an image's objects in a second mask."""
        path = self.path.parent.with_name("SegmentationObject") / self.path.name
        return path if _is_voc(self.path) and path.is_file() else None

    def read(self, reading: Reading) -> np.ndarray:
        labels, decoded = decode_labels(self.path, reading.for_labels())
        colours = None
        if self.main_colours:
            colours = nearest_main_colours(labels, bool(decoded and decoded.is_lossy), self.main_colours)
            is_grey = all(len(set(colour)) == 1 for colour in self.main_colours)
            labels = colours[..., 0] if is_grey else packed_colours(colours)
        elif decoded and decoded.palette is not None:
            colours = decoded.palette[labels][..., :3]
        elif decoded and decoded.n_bands >= 3:
            colours = (decoded.upright() if reading.upright else decoded).values[..., :3]
        if self.only_class is not None:
            if len(np.unique(labels)) > 2:
                raise DataError(f"{self.path} should hold one class, as the other masks do, but has several values")
            return (labels != 0) * self.only_class
        labels, listed = labels.astype(np.int64), [each for each in self.classes if each.colour]
        if colours is not None and listed:
            packed = packed_colours(colours)
            for each in listed:
                labels[packed == packed_colours(np.array(each.colour, np.uint8))] = each.value
        return labels


def _is_voc(path: Path) -> bool:
    return path.parent.name.lower().startswith(_VOC_FOLDER)


def _listed_classes(example: Path) -> tuple[ListedClass, ...]:
    listed = find_class_list(example)
    has_void = _is_voc(example) and all(each.colour != _VOC_VOID for each in listed)
    return (*listed, ListedClass(IGNORED, "void", _VOC_VOID)) if has_void else tuple(listed)


def _classes_by_file(masks: Mapping[str, Sequence[Path]]) -> dict[Path, str]:
    """From the words that tell the files apart: `leaf` in `a-leaf-0.png`, `a/leaf.png` or `leaf/a.png`."""
    # Folders that share no image are more likely splits or sites.
    by_folder = any(len({path.parent for path in paths}) > 1 for paths in masks.values())
    texts = ((path, f"{path.parent.name * by_folder} {path.stem}", name) for name in masks for path in masks[name])
    words = {path: own_words(text, name) for path, text, name in texts}
    common = set.intersection(*map(set, words.values()))
    own = {path: " ".join(word for word in each if word not in common) for path, each in words.items()}
    if all(own.values()):
        return own
    is_file_for_each_object = not any(own.values()) and max(map(len, masks.values())) > 1
    return dict.fromkeys(own, OBJECT) if is_file_for_each_object else {}


def _hold_one_class_each(images: Sequence[Sequence[np.ndarray]]) -> bool:
    """Of each image's masks."""
    marked = overlapping = 0
    for planes in images:
        if len({plane.shape for plane in planes}) > 1 or any(len(np.unique(plane[plane != 0])) > 1 for plane in planes):
            return False
        layers = np.sum([plane != 0 for plane in planes], axis=0)
        marked += int((layers > 0).sum())
        overlapping += int((layers > 1).sum())
    values = {int(plane.max()) for planes in images for plane in planes} - {0}
    return len(values) == 1 and overlapping <= _MOST_OVERLAP * marked


def _understood(masks: Mapping[str, Sequence[Path]], reading: Reading) -> dict[Path, Mask]:
    by_count = sorted(masks.values(), key=len, reverse=True)
    judged = by_count[:: -(-len(by_count) // _IMAGES_JUDGED)]
    example, decode = judged[0][0], cache(partial(decode_labels, reading=reading.for_labels()))
    main: list[Colour] = []
    for labels, decoded in (decode(paths[0]) for paths in judged):
        is_lossy = bool(decoded and decoded.is_lossy)
        if (decoded is None or decoded.palette is None) and is_smoothed(labels, is_lossy):
            main = main_colours(labels, is_lossy, main)
    like = Mask(example, _listed_classes(example), tuple(main))
    if main:
        values = ", ".join(str(colour[0] if len(set(colour)) == 1 else colour) for colour in sorted(main))
        warn(f"masks such as {example} are smoothed or JPEG, so each pixel takes the nearest of {values}")

    by_file = _classes_by_file(masks)
    if by_file and _hold_one_class_each([[replace(like, path=path).read(reading) for path in own] for own in judged]):
        names = SharedNames(numbered_names(set(by_file.values()), {0: BACKGROUND}))
        if len(by_count[0]) == 1:  # nothing but their names says so
            warn(f"each mask is taken as the one class in its name, such as {by_file[example]!r} in {example}")
        like = replace(like, classes=tuple(ListedClass(*each) for each in names.names.items()))
        return {path: replace(like, path=path, only_class=names.value_of(name)) for path, name in by_file.items()}
    is_plain = not like.classes and not main
    return {} if is_plain else {path: replace(like, path=path) for paths in masks.values() for path in paths}


def understood(masks: Mapping[str, Sequence[Path]], reading: Reading) -> dict[str, tuple[Path | Mask, ...]]:
    """Each image's masks, by its name. Those that need no explaining stay paths."""

    def needs_judging(path: Path) -> bool:
        return path.suffix.lower() not in (".mat", ".seg") and not read_note(path) and not is_on_a_map(path)

    try:
        unknown = {name: paths for name, paths in masks.items() if all(map(needs_judging, paths))}
        explained = _understood(unknown, reading) if unknown else {}
    except ImageError:  # a damaged mask is reported when its image's turn comes
        explained = {}
    return {name: tuple(explained.get(path, path) for path in paths) for name, paths in masks.items()}


def stacked_files(masks: Sequence[Mask], reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    """Of files with a class each: every pixel's class, and its file from 1. Smaller areas cover larger ones."""
    shapes, classes, pixels = set(), [0], []
    for mask in masks:  # one at a time, since there may be a file for each of a thousand objects
        plane = mask.read(reading)
        shapes.add(plane.shape)
        classes.append(plane.max())
        pixels.append(np.flatnonzero(plane))
    if len(shapes) > 1:
        raise DataError(f"the masks of one image differ in shape: {', '.join(map(str, masks))}")
    files = np.zeros(shapes.pop(), np.int32)
    for index in np.argsort([-len(own) for own in pixels], kind="stable"):
        files.flat[pixels[index]] = index + 1
    return np.array(classes)[files], files

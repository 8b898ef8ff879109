"""A folder that is being labelled: its images, their masks and its classes. Requests may come from any thread."""

import threading
from collections.abc import Mapping
from itertools import accumulate
from operator import or_
from pathlib import Path

from segkit.datasets.layouts import existing_folder
from segkit.datasets.samples import Sample
from segkit.errors import DataError, SegkitError, warn
from segkit.formats.names import SharedNames
from segkit.formats.ownership import holds_something, written_by_segkit
from segkit.io.notes import read_class_names
from segkit.io.reading import Reading
from segkit.labelling import masks
from segkit.labelling.classes import Class, names_of, read_classes, with_class, write_classes
from segkit.labelling.replaced import keep_copy
from segkit.running.inputs import OTHERS_MASKS, find_inputs

_STARTING_NAMES = {1: "object", 2: "background"}


class Conflict(SegkitError):
    """A mask has changed since the page last saw it."""


class Folder:
    """An image's *name* is its path within the folder. Only listed names ever become paths."""

    def __init__(self, path: Path, names: Mapping[int, str], reading: Reading) -> None:
        existing_folder(path)
        self.path, self.reading, self._lock = path, reading, threading.RLock()
        self.edits = 0  # counts every change that the model should follow
        self.statuses: dict[str, str] = {}  # of the images that have masks
        self._renamed: dict[str, int] = {}  # classes' values by their former names, which unsaved work may still use
        if others := self.scan():
            message = f"masks such as {others[0]} are not used until you open them in the page, but train-classes would"
            warn(f"{message} read them too: move them out of {path}")
        self.classes = self._starting_classes(names)

    def scan(self) -> list[Path]:
        """List the images again. It returns other tools' masks among them."""
        inputs, root = find_inputs([str(self.path)], {}), self.path.resolve()
        inside = {folder for folder in {each.parent for each in inputs.images} if folder.resolve().is_relative_to(root)}
        images = {each.relative_to(self.path).as_posix(): each for each in inputs.images if each.parent in inside}
        owners: dict[Path, Path] = {}
        for image in images.values():
            if (first := owners.setdefault(masks.mask_of(image), image)) != image:
                raise DataError(f"{first} and {image} would share one mask: rename one")
        with self._lock:
            found = {name: masks.status_of(masks.mask_of(image)) for name, image in images.items()}
            statuses = {name: status for name, status in found.items() if status}
            self.edits += statuses != self.statuses
            self.images, self.statuses = images, statuses
        return inputs.passed_over.get(OTHERS_MASKS, [])

    def _starting_classes(self, given: Mapping[int, str]) -> list[Class]:
        """Those of its file, and then any others that are given or that its masks name."""
        classes = read_classes(self.path)
        grown = filter(masks.is_grown, map(masks.mask_of, self.images.values()))
        for names in (given, *map(read_class_names, [*self._masks(), *grown])):
            for value, name in names.items():
                if SharedNames(names_of(classes)).value_of(name) is None:
                    classes = with_class(classes, None if value in (0, *names_of(classes)) else value, name)
        return classes or [Class(*each) for each in _STARTING_NAMES.items()]

    def image(self, name: str) -> Path:
        if name not in self.images:
            raise FileNotFoundError(f"{self.path} has no image {name}")
        return self.images[name]

    def _masks(self) -> list[Path]:
        return [masks.mask_of(self.images[name]) for name in self.statuses]

    def mask(self, name: str) -> bytes:
        return masks.content_of(masks.mask_of(self.image(name)))

    def save_mask(self, name: str, content: bytes, known_revision: str) -> Path | None:
        """An empty one removes the file. A file there that no page saved is copied first, and the copy is returned."""
        path, revision = masks.mask_of(self.image(name)), masks.revision_of(content)
        with self._lock:
            if masks.revision_of(self.mask(name)) not in (known_revision, revision):
                raise Conflict(f"{path} was changed elsewhere")
            if holds_something(path) and not written_by_segkit(path):
                raise SegkitError(f"{path} was not written by segkit, so it is not replaced: move it away")
            copy = keep_copy(path) if holds_something(path) and not masks.status_of(path) else None
            write_classes(self.path, self.classes)
            if content:
                masks.write_mask(path, content, names_of(self.classes))  # another tab may just have renamed one
            elif self.mask(name):
                path.unlink()
            status = masks.status_of(path)
            others = {each: own for each, own in self.statuses.items() if each != name}
            self.statuses = others | ({name: status} if status else {})
            self.edits += 1
        return copy

    def value_named(self, name: str) -> int:
        """The class is added if the folder has none of this name, and has had none."""
        with self._lock:
            value = SharedNames(names_of(self.classes)).value_of(name) or self._renamed.get(name)
            if value is None:
                self.set_class(None, name, None)
                return self.classes[-1].value
            return value

    def set_class(self, value: int | None, name: str | None, colour: str | None) -> None:
        """Training goes by the names in the masks, so a new name goes into all of them."""
        with self._lock:
            classes, old = with_class(self.classes, value, name, colour), names_of(self.classes)
            if value in old and (new := names_of(classes)[value]) != old[value]:
                for mask in self._masks():
                    masks.rename_class(mask, old[value], new)
                self._renamed[old[value]] = value
                self.edits += 1
            write_classes(self.path, classes)
            self.classes = classes

    def remove_class(self, value: int) -> None:
        with self._lock:
            names = names_of(self.classes)
            for image, mask in zip(self.statuses, self._masks(), strict=True):
                if names.get(value) in masks.used_names(mask, names):
                    raise SegkitError(f"{names[value]!r} is painted in {image}: erase it there first, or rename it")
            self._renamed = {name: own for name, own in self._renamed.items() if own != value}
            self.classes = [each for each in self.classes if each.value != value] or self.classes
            write_classes(self.path, self.classes)

    def has_two_classes(self) -> bool:
        used = (masks.used_names(mask, names_of(self.classes)) for mask in self._masks())
        return any(len(so_far) > 1 for so_far in accumulate(used, or_))

    def samples(self) -> list[Sample]:
        """As `load_dataset` gives them. 0 is unlabelled, unless an offline page was told that it is a class."""
        with self._lock:
            images = sorted((self.images[name] for name in self.statuses), key=lambda image: image.stem)
            ignore = () if any(0 in read_class_names(mask) for mask in self._masks()) else (0,)
        return [Sample(each.stem, each, (masks.mask_of(each),), self.reading, ignore) for each in images]

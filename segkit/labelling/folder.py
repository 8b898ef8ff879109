"""A folder that is being labelled: its images, their masks, its classes and its settings.

Requests may come from any thread.
"""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from operator import or_
from pathlib import Path
from typing import Any

from segkit.datasets.corrected import inputs_in, samples_of
from segkit.datasets.layouts import existing_folder
from segkit.datasets.samples import Sample
from segkit.errors import DataError, SegkitError, warn
from segkit.formats.names import SharedNames, is_background
from segkit.formats.ownership import holds_something, written_by_segkit
from segkit.formats.places import Place, saved_places, square_named
from segkit.io.notes import read_class_names
from segkit.io.rasters.opening import open_with
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading
from segkit.labelling import masks, slides
from segkit.labelling.classes import Class, names_of, read_classes, with_class, write_classes
from segkit.labelling.replaced import keep_copy
from segkit.labelling.settings import read_settings, write_settings
from segkit.running.inputs import OTHERS_MASKS

_STARTING_NAMES = {1: "object", 2: "background"}


class Conflict(SegkitError):
    """A mask has changed since the page last saw it."""


@lru_cache(3)
def _opened(image: Path, reading: Reading, _modified: int) -> Raster:
    """Remembered, so that all the squares of a slide share one survey of its range."""
    return open_with(image, reading)


class Folder:
    """An image's *name* is its path within the folder. Only listed names ever become paths.

    The name of a slide's square is the slide's, followed by @TOP,LEFT,BOTTOM,RIGHT.
    """

    def __init__(self, path: Path, names: Mapping[int, str], reading: Reading, **settings: Any) -> None:
        existing_folder(path)
        self.path, self._reading, self._lock = path, reading, threading.RLock()
        self.edits = 0  # counts every change that the prediction should follow
        self.work: dict[Place, dict[str, masks.Saved]] = {}  # by layer, for the places that have any
        if others := self.scan():
            message = f"masks such as {others[0]} are not used until you open them in the page, but train-classes would"
            warn(f"{message} read them too: move them out of {path}")
        self.settings = replace(read_settings(path), **settings)
        if settings:
            with suppress(OSError):  # a folder that is read-only can still be counted
                write_settings(path, self.settings)
        self.classes = self._starting_classes(names)

    def scan(self) -> list[Path]:
        """List the images again. It returns other tools' masks among them."""
        inputs, root = inputs_in(self.path, self._reading), self.path.resolve()
        inside = {folder for folder in {each.parent for each in inputs.images} if folder.resolve().is_relative_to(root)}
        images = {each.relative_to(self.path).as_posix(): each for each in inputs.images if each.parent in inside}
        owners: dict[Path, Path] = {}
        for image in images.values():
            if (first := owners.setdefault(Place(image).file("classes"), image)) != image:
                raise DataError(f"{first} and {image} would share one mask: rename one")
        with self._lock:
            work = {place: masks.saved_at(place) for place in saved_places(images.values())}
            self.edits += work != self.work
            self.images, self.work = images, work
            self.modified = {name: image.stat().st_mtime_ns for name, image in images.items()}
        return inputs.passed_over.get(OTHERS_MASKS, [])

    # Images and places

    def image(self, name: str) -> Path:
        if name not in self.images:
            raise FileNotFoundError(f"{self.path} has no image {name}")
        return self.images[name]

    def place(self, name: str) -> Place:
        if name in self.images or "@" not in name:
            return Place(self.image(name))
        image, _, square = name.rpartition("@")
        place = Place(self.image(image), square_named(square))
        if place.square != slides.square_at(*square_named(square)[:2], self.raster(Place(place.image)).shape):
            raise FileNotFoundError(f"{place.image} has no square {square}")
        return place

    def name_of(self, place: Place) -> str:
        square = "@" + ",".join(map(str, place.square)) if place.square else ""
        return place.image.relative_to(self.path).as_posix() + square

    @property
    def reading(self) -> Reading:
        return replace(self._reading, pixel_size=self.settings.pixel_size)

    def raster(self, place: Place) -> Raster:
        whole = _opened(place.image, self.reading, place.image.stat().st_mtime_ns)
        return whole.part(place.square) if place.square else whole

    def is_slide(self, image: Path) -> bool:
        """One that was painted whole stays whole."""
        return Place(image) not in self.work and slides.is_slide(self.raster(Place(image)))

    # The user's work

    @property
    def layer(self) -> str:
        """The one that models learn from."""
        return "objects" if self.settings.count else "classes"

    @property
    def page_layers(self) -> tuple[str, str]:
        """Those that a page holds, as its classes and as its objects."""
        return "classes", "objects" if self.settings.count else "instances"

    def places_with(self, layer: str) -> list[Place]:
        return [place for place, saved in self.work.items() if layer in saved]

    def statuses(self) -> dict[str, str]:
        """Of the places that have work, and of their slides."""
        statuses = {}
        for place, saved in self.work.items():
            if own := saved.get(self.layer):
                statuses[self.name_of(Place(place.image))] = "begun"
                statuses[self.name_of(place)] = "accepted" if own.is_checked else "painted"
        return statuses

    def painted_samples(self) -> list[Sample]:
        return samples_of(saved_places(self.images.values()), "classes", self.reading)

    def mask(self, place: Place, layer: str) -> bytes:
        place.check_reading(layer, self.reading)
        return masks.content_of(place, layer)

    def save_mask(self, place: Place, layer: str, content: bytes, known_revision: str) -> Path | None:
        """An empty one removes the file. A file there that no page saved is copied first, and the copy is returned."""
        path, revision = place.file(layer), masks.revision_of(content)
        with self._lock:
            if masks.revision_of(self.mask(place, layer)) not in (known_revision, revision):
                raise Conflict(f"{path} was changed elsewhere")
            if holds_something(path) and not written_by_segkit(path):
                raise SegkitError(f"{path} was not written by segkit, so it is not replaced: move it away")
            copy = keep_copy(path) if holds_something(path) and not place.has(layer) else None
            if layer == "classes":
                write_classes(self.path, self.classes)
            if content:
                masks.write_mask(path, content, names_of(self.classes))  # another tab may just have renamed one
            elif self.mask(place, layer):
                path.unlink()
            work = self.work | {place: masks.saved_at(place)}
            self.work = {each: saved for each, saved in work.items() if saved}
            self.edits += layer == "classes"
        return copy

    def revision(self, place: Place) -> str:
        """Of all that a page holds of it."""
        saved = self.work.get(place, {})
        return " ".join(saved[layer].revision for layer in self.page_layers if layer in saved)

    def revisions(self, layers: tuple[str, ...]) -> dict[str, list[str]]:
        """By image."""
        found: dict[str, list[str]] = {}
        for place, saved in self.work.items():
            for layer in filter(saved.__contains__, layers):
                found.setdefault(self.name_of(Place(place.image)), []).append(saved[layer].revision)
        return {name: sorted(own) for name, own in sorted(found.items())}

    # Settings and classes

    def change_settings(self, **changes: Any) -> None:
        with self._lock:
            settings = replace(self.settings, **changes)
            write_settings(self.path, settings)
            self.edits += replace(settings, min_size=1) != replace(self.settings, min_size=1)  # the page applies that
            self.settings = settings

    @property
    def background(self) -> str | None:
        """The name of the class that has no objects, if one has been chosen or is called so."""
        names = names_of(self.classes)
        return names.get(self.settings.background or 0) or next(filter(is_background, names.values()), None)

    def choose_background(self, name: str) -> None:
        """For want of the user's choice. It is kept, so that counts do not change with the image on show."""
        with self._lock:
            self.settings = replace(self.settings, background=SharedNames(names_of(self.classes)).value_of(name))
            write_settings(self.path, self.settings)

    def _masks(self) -> list[Path]:
        return [place.file("classes") for place in self.places_with("classes")]

    def _starting_classes(self, given: Mapping[int, str]) -> list[Class]:
        """Those of its file, and then any others that are given or that its masks name."""
        classes = read_classes(self.path)
        renamed = [value for value in names_of(classes) if given.get(value) in self.settings.former_names]
        given = {value: name for value, name in given.items() if value not in renamed}
        grown = filter(masks.is_grown, (Place(image).file("classes") for image in self.images.values()))
        for names in (given, *map(read_class_names, [*self._masks(), *grown])):
            for value, name in names.items():
                if SharedNames(names_of(classes)).value_of(name) is None:
                    classes = with_class(classes, None if value in (0, *names_of(classes)) else value, name)
        return classes or [Class(*each) for each in _STARTING_NAMES.items()]

    def value_of(self, name: str) -> int | None:
        """Of the class that has this name, or once had it."""
        return SharedNames(names_of(self.classes)).value_of(name) or self.settings.former_names.get(name)

    def value_named(self, name: str) -> int:
        """The class is added if there is none."""
        with self._lock:
            if (value := self.value_of(name)) is None:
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
                self.change_settings(former_names=self.settings.former_names | {old[value]: value})
                self.edits += 1
            write_classes(self.path, classes)
            self.classes = classes

    def remove_class(self, value: int) -> None:
        with self._lock:
            names, settings = names_of(self.classes), self.settings
            for place in self.places_with("classes"):
                if names.get(value) in masks.used_names(place.file("classes"), names):
                    where = self.name_of(place)
                    raise SegkitError(f"{names[value]!r} is painted in {where}: erase it there first, or rename it")
            self.classes = [each for each in self.classes if each.value != value] or self.classes
            write_classes(self.path, self.classes)
            self.change_settings(
                former_names={name: own for name, own in settings.former_names.items() if own != value},
                background=None if settings.background == value else settings.background,
            )

    def has_two_classes(self) -> bool:
        used = (masks.used_names(mask, names_of(self.classes)) for mask in self._masks())
        return any(len(so_far) > 1 for so_far in accumulate(used, or_))

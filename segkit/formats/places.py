"""The files that `segkit label` saves beside an image.

A *place* is what its page shows at one time: a whole image, or one square of a slide. Each may have three *layers*:
the `classes` that were painted; their `instances`, which divide them into objects; and the `objects` that a model
counted. The last two are label images, saved once they have been corrected or accepted.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segkit._support.files import to_json
from segkit.errors import DataError
from segkit.io.folders import find_files
from segkit.io.labels import read_labels
from segkit.io.notes import EXPLORER_TASK, read_note
from segkit.io.pairing import as_stored, plain_name
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading
from segkit.io.windows import Window

LAYERS = ("classes", "instances", "objects")
_FILE_NAME = re.compile(rf"(?P<stem>.+?)(_at_\d+_\d+)?_({'|'.join(LAYERS)})\.png")
# The options of `Reading` that leave every pixel where it is.
_OF_VALUES = ("bit_depth", "value_range", "nodata", "georeference", "max_pixels", "pixel_size", "z_spacing")
_OF_CHANNELS = ("bands", "channel_files")


def read_as(reading: Reading, layer: str) -> str:
    """What a layer's file records of the options, such as the frame, without which it would lie on other pixels.

    Counted objects are those of one channel, whereas painted classes are of the scene.
    """
    harmless = _OF_VALUES if layer == "objects" else _OF_VALUES + _OF_CHANNELS
    changes = {name: value for name, value in reading.changes().items() if name not in harmless}
    return to_json({name: value for name, value in changes.items() if value or value is False}, None)  # frame 0 is None


class Place(NamedTuple):
    image: Path
    square: Window | None = None  # None is the whole image

    def file(self, layer: str) -> Path:
        corner = f"_at_{self.square.top}_{self.square.left}" if self.square else ""
        return as_stored(self.image.with_name(f"{self.image.stem}{corner}_{layer}.png"))

    def has(self, layer: str) -> bool:
        """Other files of the same name, such as a prediction, do not count."""
        return read_note(self.file(layer)).get("task") == EXPLORER_TASK

    def is_checked(self, layer: str) -> bool:
        """Whether a person has passed all of it, and not only painted a part."""
        return self.has(layer) and "accepted" in read_note(self.file(layer))

    def window(self, raster: Raster) -> Window:
        return self.square or Window.whole(raster.shape)

    def check_reading(self, layer: str, reading: Reading) -> None:
        earlier, now = read_note(self.file(layer)).get("read_as"), read_as(reading, layer)
        if earlier not in (None, now):
            raise DataError(
                f"{self.file(layer)} was made on the image as read with {earlier}, and not {now}: "
                "give the same options, or move it away"
            )

    def read(self, layer: str, raster: Raster) -> np.ndarray:
        self.check_reading(layer, raster.reading)
        labels, window = read_labels(self.file(layer)), self.window(raster)
        if labels.shape != window.overlap(Window.whole(raster.shape)).shape:
            raise DataError(f"{self.file(layer)} does not fit {self.image} as it is read now: move it away")
        return labels


def square_named(text: str) -> Window:
    """From TOP,LEFT,BOTTOM,RIGHT."""
    top, left, bottom, right = map(int, text.split(","))
    return Window(top, left, bottom, right)


def saved_places(images: Iterable[Path]) -> list[Place]:
    """Those of these images that have a file."""
    by_stem = {(image.parent, plain_name(image.stem)): image for image in images}
    places = set()
    for folder in filter(Path.is_dir, {folder for folder, _ in by_stem}):
        for path in find_files(folder, {".png"}, recursive=False):
            name = _FILE_NAME.fullmatch(plain_name(path.name))
            if not name or (note := read_note(path)).get("task") != EXPLORER_TASK:
                continue
            square = square_named(note["square"]) if "square" in note else None
            stem = name["stem"] if square else name[0].rpartition("_")[0]
            if image := by_stem.get((folder, stem)):
                places.add(Place(image, square))
    return sorted(places, key=lambda place: (place.image.stem, place.image, place.square or ()))


def is_for_corrections_only(path: Path) -> bool:
    """A page's objects, or the classes of a square. As ground truth, only the classes of a whole image serve."""
    note = read_note(path) if _FILE_NAME.fullmatch(path.name) else {}
    return note.get("task") == EXPLORER_TASK and ("square" in note or note.get("holds") == "objects")

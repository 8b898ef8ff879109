"""The PNGs that pages save beside their images."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import putchunk

from segkit._support.archive import digest
from segkit._support.files import atomic_file
from segkit.errors import DataError
from segkit.formats.places import LAYERS, Place
from segkit.io.decoded import explaining
from segkit.io.labels import read_labels
from segkit.io.notes import EXPLORER_TASK, read_class_names, read_note
from segkit.methods.strokes.method import Grow

_NAMES_KEY = b"class_names\0"


class Saved(NamedTuple):
    revision: str
    is_checked: bool


def saved_at(place: Place) -> dict[str, Saved]:
    """By layer."""
    return {
        layer: Saved(revision_of(content_of(place, layer)), place.is_checked(layer))
        for layer in filter(place.has, LAYERS)
    }


def is_grown(mask: Path) -> bool:
    return read_note(mask).get("task") == Grow.task


def content_of(place: Place, layer: str) -> bytes:
    """Of the user's work, for a page to go on with. A prediction is none."""
    return place.file(layer).read_bytes() if place.has(layer) or is_grown(place.file(layer)) else b""


def _around_names(content: bytes) -> tuple[bytes, bytes]:
    """What comes before and after the chunk that names the classes: its length, its name, its text and its checksum."""
    start = content.find(b"tEXt" + _NAMES_KEY) - 4
    if start < 0:
        return content, b""
    return content[:start], content[start + 12 + int.from_bytes(content[start : start + 4]) :]


def revision_of(content: bytes) -> str:
    """A hash that stays the same when a class is renamed."""
    return digest([np.frombuffer(b"".join(_around_names(content)), np.uint8)]) if content else ""


def used_names(mask: Path, known: Mapping[int, str]) -> set[str]:
    """Of the classes that have pixels. `known` names those that the file does not."""
    names = {**known, **read_class_names(mask)}
    return {names.get(value, str(value)) for value in np.unique(read_labels(mask)).tolist() if value or value in names}


def write_mask(mask: Path, content: bytes, names: Mapping[int, str]) -> None:
    """With these names in the place of its own."""
    before, after = _around_names(content)
    with atomic_file(mask) as file:
        file.write(before)
        if after:
            putchunk(file, b"tEXt", _NAMES_KEY + json.dumps(names, separators=(",", ":")).encode())
        file.write(after)


def rename_class(mask: Path, old: str, new: str) -> None:
    names = read_class_names(mask)
    if old in names.values():
        write_mask(mask, mask.read_bytes(), {value: new if name == old else name for value, name in names.items()})


def check_mask(content: bytes, shape: tuple[int, int]) -> None:
    with explaining("the mask"), Image.open(io.BytesIO(content), formats=["PNG"]) as mask:
        if mask.size != shape[::-1] or mask.info.get("task") != EXPLORER_TASK:
            raise DataError("it was not painted on this image as it is now: reload the page")
        mask.verify()

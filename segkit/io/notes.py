"""The *note*: the one record, of text by key, that segkit keeps in the PNG and TIFF files that it writes.

It always has a format version. A batch adds the job and its image, and a class map its classes.
"""

import json
from collections.abc import Mapping
from pathlib import Path

from segkit._support.files import file_start

FORMAT_VERSION = 1
VERSION_KEY = "segkit_format_version"
NOTE_SUFFIXES = (".png", ".tif", ".tiff")
EXPLORER_TASK = "explorer"  # the "task" of the files that a page saves
_HEAD_BYTES = 2048
_ROOM_FOR_NAMES = 1200  # letters, so that the note fits in the head

Note = dict[str, str]


def make_note(extra: Note | None = None) -> Note:
    return {VERSION_KEY: str(FORMAT_VERSION), **(extra or {})}


def read_note(path: Path) -> Note:
    """Empty for a file that is missing or not ours. No pixels are read."""
    try:
        head = file_start(path, _HEAD_BYTES)
        if VERSION_KEY.encode() not in head:
            return {}
        if not head.startswith(b"\x89PNG"):
            text = head.decode("latin-1")
            return json.JSONDecoder().raw_decode(text, text.index('{"' + VERSION_KEY))[0]
        from PIL.PngImagePlugin import PngImageFile

        from segkit.io.pillow_limits import raised_limits

        with raised_limits(), PngImageFile(path) as image:
            note = {str(key): str(value) for key, value in image.info.items() if isinstance(value, str)}
        return note if VERSION_KEY in note else {}
    except (OSError, ValueError, SyntaxError):  # the last is Pillow's, for a damaged PNG
        return {}


def class_note(names: Mapping[int, str], left_out: int | None) -> Note:
    """`left_out` is the value of masked-out and transparent pixels, if there are any. It is no class."""
    note = {} if left_out is None else {"left_out": str(left_out)}
    text = json.dumps({value: name for value, name in names.items() if name != str(value)}, separators=(",", ":"))
    return {**note, "class_names": text} if len(json.dumps(text)) <= _ROOM_FOR_NAMES else note


def read_class_names(path: Path) -> dict[int, str]:
    try:
        return {int(value): str(name) for value, name in json.loads(read_note(path).get("class_names", "{}")).items()}
    except (ValueError, TypeError, AttributeError):
        return {}


def read_left_out(path: Path) -> list[int]:
    """The values that are no class: that of masked-out pixels, and that of those which were not painted."""
    note = read_note(path)
    return [int(text) for key in ("left_out", "unlabelled") if (text := note.get(key, "")).isdecimal()]

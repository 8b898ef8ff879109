"""What a class map's note holds: its class names, to match annotations by, and the value of its left-out pixels."""

import json
from collections.abc import Mapping
from pathlib import Path

from segkit.io.notes import Note, read_note

_KEY = "class_names"
_LEFT_OUT_KEY = "left_out"
_ROOM = 1200  # letters: only the start of a file is searched for its note


def with_class_names(note: Note, names: Mapping[int, str]) -> Note:
    text = json.dumps({value: name for value, name in names.items() if name != str(value)}, separators=(",", ":"))
    return {**note, _KEY: text} if len(json.dumps(text)) <= _ROOM else note


def read_class_names(path: Path) -> dict[int, str]:
    """Empty for a file that has none."""
    try:
        return {int(value): str(name) for value, name in json.loads(read_note(path).get(_KEY, "{}")).items()}
    except (ValueError, TypeError, AttributeError):
        return {}


def with_left_out(note: Note, value: int | None) -> Note:
    return note if value is None else {**note, _LEFT_OUT_KEY: str(value)}


def read_left_out(path: Path) -> list[int]:
    """The value of masked-out and transparent pixels, if the file has any. It is no class."""
    text = read_note(path).get(_LEFT_OUT_KEY, "")
    return [int(text)] if text.isdecimal() else []

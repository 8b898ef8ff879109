"""Class names in a class map's note, so that it can be scored against annotations that have names but no values."""

import json
from collections.abc import Mapping
from pathlib import Path

from segkit.io.notes import Note, read_note

_KEY = "class_names"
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

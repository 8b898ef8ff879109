"""A folder's classes, which all its images share. They are kept in a file among them."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from segkit._support.files import write_json
from segkit.errors import DataError
from segkit.formats.names import SharedNames, tidy_name
from segkit.io.notes import VERSION_KEY, class_note

FILE_NAME, FORMAT_VERSION = "segkit-classes.json", 1
_LARGEST_VALUE = 254  # the page keeps a byte for each pixel


class Class(NamedTuple):
    value: int
    name: str
    colour: str | None = None  # as in #466ee6; None for the page's usual one


def names_of(classes: Iterable[Class]) -> dict[int, str]:
    return {each.value: each.name for each in classes}


def with_class(classes: list[Class], value: int | None, name: str | None, colour: str | None = None) -> list[Class]:
    """In the place of the one with this value. Without a value, it is a new one."""
    value = max(names_of(classes), default=0) + 1 if value is None else value
    name, others = tidy_name(name or f"class {value}"), [each for each in classes if each.value != value]
    if not 1 <= value <= _LARGEST_VALUE:
        raise DataError(f"the class {name!r} cannot have the value {value}: values run from 1 to {_LARGEST_VALUE}")
    if not name or name.isdecimal():
        raise DataError(f"a class needs a name that is more than a number, and not {name!r}")
    if SharedNames(names_of(others)).value_of(name) is not None:
        raise DataError(f"another class is already called {name!r}")
    if colour is not None and not re.fullmatch(r"#[0-9a-f]{6}", colour):
        raise DataError(f"{colour!r} is no colour such as #466ee6")
    changed = sorted([*others, Class(value, name, colour)])
    if "class_names" not in class_note(names_of(changed), None):
        raise DataError("the classes' names are too long together for a mask to carry: shorten some")
    return changed


def read_classes(folder: Path) -> list[Class]:
    path, classes = folder / FILE_NAME, list[Class]()
    if not path.exists():
        return classes
    try:
        contents = json.loads(path.read_bytes())
        if contents[VERSION_KEY] > FORMAT_VERSION:
            raise DataError("it was written by a newer segkit")
        for each in contents["classes"]:
            classes = with_class(classes, int(each["value"]), each["name"], each.get("colour"))
    except (DataError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"{path} should list the folder's classes, but cannot be read ({error})") from None
    return classes


def write_classes(folder: Path, classes: list[Class]) -> None:
    write_json(folder / FILE_NAME, {VERSION_KEY: FORMAT_VERSION, "classes": [each._asdict() for each in classes]})

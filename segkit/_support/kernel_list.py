"""The list of the kernels that each kind of work calls, and with what types. `make kernel-list` writes it.

It lets a first run compile them side by side, before the work has reached them. A wrong list only costs time.
"""

import json
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from numba import types

LIST_FILE = Path(__file__).with_suffix(".json")


class Entry(NamedTuple):
    kernel: str  # "module:name"
    arguments: list[Any]  # each as `describe` gives it
    works: list[str]  # the kinds of work that call it so


def name_of(thing: Any) -> str:
    return f"{thing.__module__}:{thing.__qualname__}"


def describe(kind: Any) -> Any:
    """A numba type as JSON: "int64", "float32 2 C" for an array, a list for a tuple, or a dictionary of one item."""
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}"
    if isinstance(kind, types.BaseNamedTuple):
        return {name_of(kind.instance_class): [describe(each) for each in kind]}
    if isinstance(kind, types.BaseTuple):
        return [describe(each) for each in kind]
    if isinstance(kind, types.Omitted):
        return {"default": kind.value}
    return str(kind)


def numba_type(description: Any) -> Any:
    """The reverse of `describe`."""
    match description:
        case list():
            return types.BaseTuple.from_types([numba_type(each) for each in description])
        case {"default": value}:
            return types.Omitted(value)
        case dict():
            [(name, fields)] = description.items()
            return types.BaseTuple.from_types([numba_type(each) for each in fields], resolve_name(name))
    name, *form = description.split()
    item = types.boolean if name == "bool" else getattr(types, name)
    return types.Array(item, int(form[0]), form[1]) if form else item


@cache
def entries() -> list[Entry]:
    """Those that take longest to compile come first."""
    return [Entry(**entry) for entry in json.loads(LIST_FILE.read_text(encoding="utf-8"))]

"""Reads a plainly written command line without typer's parser, whose setting up is a fifth of a short run.

It goes by the same annotations as typer. It never reports a mistake: typer gets any line that is in doubt.
"""

import inspect
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

from typer.models import ArgumentInfo, OptionInfo

# The commands that are run on one image after another. The others take too long for this to matter.
PLAIN_COMMANDS = ("segment", "superpixels", "grow", "classify")
_REQUIRED = inspect.Parameter.empty
_NUMBERS = {int: r"[0-9]{1,18}", float: r"[0-9]+(\.[0-9]+)?"}


class _InDoubt(Exception):
    pass


class _Parameter(NamedTuple):
    name: str
    kind: type  # of one value
    is_list: bool
    default: Any  # `_REQUIRED` if there is none
    flags: list[str]  # none for an argument; a switch may have "--on/--off"


def _parameter(declared: inspect.Parameter) -> _Parameter:
    kind, info = get_args(declared.annotation)
    if get_origin(kind) in (Union, UnionType):
        [kind] = set(get_args(kind)) - {NoneType}
    is_list = get_origin(kind) is list
    flags = []
    if isinstance(info, OptionInfo):
        # Under `Annotated`, the first flag stands where a default would.
        flags = [flag for flag in (info.default, *(info.param_decls or ())) if isinstance(flag, str)]
        name = declared.name.replace("_", "-")
        flags = flags or [f"--{name}/--no-{name}" if kind is bool else f"--{name}"]
    assert flags or isinstance(info, ArgumentInfo)
    return _Parameter(declared.name, get_args(kind)[0] if is_list else kind, is_list, declared.default, flags)


def _value(kind: type, word: str) -> Any:
    if word.startswith("-") or not word:
        raise _InDoubt
    if kind is str or (kind in _NUMBERS and re.fullmatch(_NUMBERS[kind], word)):
        return kind(word)
    if kind is Path and (os.access(word, os.R_OK) or not os.access(word, os.F_OK)):
        return Path(word)
    raise _InDoubt


def _default(parameter: _Parameter) -> Any:
    if parameter.default is _REQUIRED:
        raise _InDoubt
    is_number = parameter.kind in _NUMBERS and parameter.default is not None
    return parameter.kind(parameter.default) if is_number else parameter.default  # typer makes a float's 7 into 7.0


def _read(parameters: list[_Parameter], words: Sequence[str]) -> dict[str, Any]:
    spellings = ((each, flag.split("/")) for each in parameters for flag in each.flags)
    options = {flag: (each, flag == on_off[0]) for each, on_off in spellings for flag in on_off}
    [argument] = (each for each in parameters if not each.flags)
    values: dict[str, Any] = {}
    rest = iter(words)
    for word in rest:
        parameter, is_on = options.get(word, (argument, True))
        if parameter.kind is bool:
            value = is_on
        else:
            value = _value(parameter.kind, word if parameter is argument else next(rest, ""))
        if parameter.is_list:
            values.setdefault(parameter.name, []).append(value)
        elif parameter.name in values:
            raise _InDoubt
        else:
            values[parameter.name] = value
    return values | {each.name: _default(each) for each in parameters if each.name not in values}


def plain_arguments(command: Callable[..., None], words: Sequence[str]) -> dict[str, Any] | None:
    """The keyword arguments that the words after the command's name give it, or None if typer must read them."""
    parameters = [_parameter(each) for each in inspect.signature(command).parameters.values()]
    try:
        return _read(parameters, words)
    except _InDoubt:
        return None

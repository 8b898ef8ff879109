"""Options that several commands share are declared once, as the parameters of a function."""

import shlex
from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import typer

Command = Callable[..., Any]


def with_flags(function: Command, parameters: list[Parameter]) -> Command:
    """typer makes a command's flags from its signature, so this gives it another."""
    parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in parameters]
    function.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function


def sharing(**groups: Command) -> Callable[[Command], Command]:
    """Replace a command's parameters of these names by the parameters of those functions, and pass it their results."""

    def decorate(command: Command) -> Command:
        flags = {name: dict(signature(group).parameters) for name, group in groups.items()}

        @wraps(command)
        def run(**values: Any) -> Any:
            gathered = {name: groups[name](**{flag: values.pop(flag) for flag in flags[name]}) for name in groups}
            return command(**values, **gathered)

        own = signature(command).parameters
        return with_flags(run, [flag for name, each in own.items() for flag in flags.get(name, {name: each}).values()])

    return decorate


def command_line(context: typer.Context, as_word: Callable[[Any], str] = str, left_out: Collection[str] = ()) -> str:
    """The command that is running, with the options that the user gave."""
    words = ["segkit", str(context.info_name)]
    for parameter in sorted(context.command.params, key=lambda each: each.param_type_name != "argument"):
        name = parameter.name or ""
        value, source = context.params[name], context.get_parameter_source(name)
        if source is None or source.name == "DEFAULT" or name in left_out:
            continue
        if isinstance(value, bool):
            words.append(parameter.opts[0] if value else parameter.secondary_opts[0])
            continue
        for word in map(as_word, value if isinstance(value, list | tuple) else [value]):
            if parameter.param_type_name == "argument":
                words.append(f"./{word}" if word.startswith("-") else word)
            else:
                words += [parameter.opts[0], word]
    return shlex.join(words)

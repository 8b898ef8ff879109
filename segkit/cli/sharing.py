"""Options that several commands share are declared once, as the parameters of a function."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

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

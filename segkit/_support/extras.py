"""Libraries that only an extra installs."""

from importlib import import_module
from typing import Any

from segkit.errors import SegkitError


def needs_extra(what: str, extra: str) -> str:
    return f'{what} needs the {extra} extra: run pip install ".[{extra}]" in segkit\'s folder'


def require(module: str, extra: str, what: str) -> Any:
    """The module, or an error that says how to get it."""
    try:
        return import_module(module)
    except ImportError:
        raise SegkitError(needs_extra(what, extra)) from None

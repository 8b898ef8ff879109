"""The subcommands. Each is a function in a file of the same name."""

from collections.abc import Callable
from importlib import import_module

# By their headings in the help.
PANELS = {
    "Segment": ["demo", "segment", "superpixels", "explore"],
    "Label": ["grow", "train-classes", "classify"],
    "Score": ["download", "evaluate", "benchmark", "compare"],
    "Learn": ["simulate", "train", "train-merge", "validate", "bounds", "describe"],
}
NAMES = [name for names in PANELS.values() for name in names]


def command_named(name: str) -> Callable[..., None]:
    identifier = name.replace("-", "_")
    return getattr(import_module(f"segkit.cli.{identifier}"), identifier)

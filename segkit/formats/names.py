"""A class is its name. Its value is only what one file happens to call it."""

import unicodedata
from collections.abc import Iterable, Mapping

BACKGROUND = "background"
IGNORE_NAME = "__ignore__"  # labelme's name for what is to be left out
IGNORED = -1  # its value


def is_background(name: str) -> bool:
    return name.strip("_").lower() == BACKGROUND


def makes_no_objects(name: str) -> bool:
    """In QuPath, a class such as `Ignore*` is learnt as any other, but is neither counted nor measured."""
    return name.endswith("*")


def tidy_name(name: object) -> str:
    """Without the differences that nobody can see."""
    return unicodedata.normalize("NFC", str(name)).strip()


def _identity(name: str) -> str:
    return BACKGROUND if is_background(name) else tidy_name(name)


class SharedNames:
    """One value for each name, over several files that each have their own."""

    def __init__(self, known: Mapping[int, str] | None = None) -> None:
        self.names: dict[int, str] = {}
        self._values: dict[str, int] = {}
        self.add(known or {})

    def value_of(self, name: str) -> int | None:
        return self._values.get(_identity(name))

    def add(self, own: Mapping[int, str]) -> dict[int, int]:
        """Each own value's shared one. A new name keeps its value unless that is taken."""
        for value, name in sorted(own.items(), key=lambda item: item[0] in self.names):
            if self.value_of(name) is None:
                free = max([*self.names, *own]) + 1 if value in self.names else value
                self.names[free], self._values[_identity(name)] = name, free
        return {value: self._values[_identity(name)] for value, name in own.items()}


def numbered_names(names: Iterable[str], known: Mapping[int, str]) -> dict[int, str]:
    """Those that are not known yet are numbered after the rest, in alphabetical order."""
    shared = SharedNames(known)
    for name in sorted(names):
        shared.add({max([0, *shared.names]) + 1: name})
    return shared.names


def given_names(names: Mapping[int, str]) -> dict[int, str]:
    """Without those that only repeat their value."""
    return {value: name for value, name in names.items() if name != str(value)}

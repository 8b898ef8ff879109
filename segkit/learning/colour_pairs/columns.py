"""The columns of a pair file, and which one a heading means."""

import re
from collections.abc import Collection, Sequence

from segkit.learning.colour_pairs.pairs import COLUMNS, ID_COLUMNS, MAX_DIFFERENCE

RGB_COLUMNS = COLUMNS[:6]
LAB_COLUMNS = ("l1", "a1", "lab_b1", "l2", "a2", "lab_b2")
MEASUREMENTS = (*COLUMNS, *LAB_COLUMNS)
LIMITS = {
    **dict.fromkeys((*RGB_COLUMNS, "format_version"), (0, 255.0)),
    **{name: (0, 110.0) if name in ("l1", "l2") else (-200, 200.0) for name in LAB_COLUMNS},
    "delta_e": (0, MAX_DIFFERENCE),
}
_KNOWN = {name.replace("_", ""): name for name in (*LIMITS, *ID_COLUMNS)}
_KNOWN |= {"labl1": "l1", "laba1": "a1", "labl2": "l2", "laba2": "a2"}


def heading(name: str) -> str:
    """A column as messages call it."""
    return f"{name[-2].replace('l', 'L')}*{name[-1]}" if name in LAB_COLUMNS else name


def _name_alone(cell: str) -> str | None:
    return _KNOWN.get(re.sub(r"[\W_]", "", cell.lower().replace("δ", "delta")))


def column_names(cells: Sequence[str]) -> list[str | None]:
    """The column under each heading, or None.

    `b1` is blue, unless the file has `L1` and `a1` and either has no red and green, or stars it, or has another `b1`
    and puts this one after `a1`.
    """
    alone = [_name_alone(cell) for cell in cells]
    names = list(alone)
    for index, name in enumerate(alone):
        if name in ("b1", "b2") and {f"l{name[1]}", f"a{name[1]}"} <= set(alone):
            has_rgb = {f"r{name[1]}", f"g{name[1]}"} <= set(alone)
            follows_a = index > 0 and alone[index - 1] == f"a{name[1]}"
            if not has_rgb or "*" in cells[index] or (follows_a and alone.count(name) > 1):
                names[index] = f"lab_{name}"
    return names


def missing_columns(names: Collection[str | None]) -> list[str]:
    """What the nearest complete set of columns lacks: any two of RGB, L*a*b* and the difference will do."""
    complete = (COLUMNS, (*LAB_COLUMNS, "delta_e"), (*RGB_COLUMNS, *LAB_COLUMNS))
    return min(([name for name in columns if name not in names] for columns in complete), key=len)

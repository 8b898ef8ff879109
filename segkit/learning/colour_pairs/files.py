"""Reading pair files as spreadsheets really save them."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from segkit._support.files import PathLike
from segkit.errors import DataError, warn
from segkit.io.sheets import HEADER_SEARCH_ROWS, SEPARATORS, Rows, sheet_rows, sheet_text
from segkit.learning.colour_pairs.columns import (
    LAB_COLUMNS,
    LIMITS,
    MEASUREMENTS,
    RGB_COLUMNS,
    column_names,
    heading,
    missing_columns,
)
from segkit.learning.colour_pairs.pairs import COLUMNS, FORMAT_VERSION, ID_COLUMNS, Pairs
from segkit.metrics import delta_e_2000
from segkit.metrics.spaces import lab_to_rgb

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")  # such as #DIV/0!, which is no comment
_ROUNDING = 0.5  # how far outside 0-255 a colour converted from rounded L*a*b* values may fall
Record = tuple[str, dict[str | None, str]]  # where a row is, and its cells by column


def _find_header(path: PathLike, text: str) -> tuple[list[str | None], Rows]:
    lacking = list(COLUMNS)
    for separator in SEPARATORS:
        rows = sheet_rows(path, text, separator)
        for _, (line, cells) in zip(range(HEADER_SEARCH_ROWS), rows, strict=False):
            names = column_names(cells)
            if not missing_columns(names):
                if twice := next((name for name in names if name and names.count(name) > 1), None):
                    raise DataError(f"{path}, line {line}: the column {heading(twice)} appears twice")
                return names, rows
            lacking = min(lacking, missing_columns(names), key=len)
    missing = ", ".join(map(heading, lacking))
    raise DataError(f"{path} has no header row with the column{'s' * (',' in missing)} {missing}")


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace("\N{MINUS SIGN}", "-")))


def _number(cell: str, name: str, where: str) -> float:
    if not _is_number(cell):
        raise DataError(f"{where}: {heading(name)} is {repr(cell[:40]) + ', not a number' if cell else 'empty'}")
    value, (low, high) = float(cell.replace("\N{MINUS SIGN}", "-").replace(",", ".")), LIMITS[name]
    if not low <= value <= high:
        raise DataError(f"{where}: {heading(name)} is {cell[:40]}, outside {low} to {high:,.0f}")
    return value


def _records(path: PathLike) -> Iterator[Record]:
    """The rows that hold pairs."""
    names, rows = _find_header(path, sheet_text(path))
    is_under_header = True
    for line, cells in rows:
        where, row = f"{path}, line {line}", dict(zip(names, cells, strict=False))
        has_error = any(_SPREADSHEET_ERROR.fullmatch(cell) for cell in cells)
        if cells[0].startswith("#") and names[0] in LIMITS and not has_error:
            continue
        if not _is_number(cells[-1]) and column_names(cells) == names:  # files joined end to end
            is_under_header = True
            continue
        if any(cells[len(names) :]):
            raise DataError(
                f"{where}: {len(cells)} values under {len(names)} headings; "
                "with decimal commas, separate the values by semicolons"
            )
        holds_units = is_under_header and not any(_is_number(row.get(name, "")) for name in MEASUREMENTS)
        is_under_header = False
        if holds_units and not has_error:
            continue
        if row.get("format_version") and _number(row["format_version"], "format_version", where) > FORMAT_VERSION:
            raise DataError(f"{where}: format version {row['format_version']} is newer than this segkit reads")
        yield where, row


def _table(records: list[Record], columns: Sequence[str]) -> np.ndarray:
    return np.array([[_number(row.get(name, ""), name, where) for name in columns] for where, row in records])


def _ids(records: list[Record], name: str) -> np.ndarray:
    if empty := next((where for where, row in records if not row.get(name)), None):
        raise DataError(f"{empty}: {name} is empty; fill it in, or empty the whole column")
    return np.array([re.sub(r"^'(?= *[-=+@])", "", row[name]) for _, row in records])  # undo the guard against formulas


def _colours_from_lab(records: list[Record], path: PathLike) -> tuple[np.ndarray, np.ndarray]:
    """(n, 6) RGB values, and which pairs have both colours inside sRGB."""
    colours = lab_to_rgb(_table(records, LAB_COLUMNS).reshape(-1, 3).T).T.reshape(-1, 6)
    inside = (np.abs(colours - colours.clip(0, 255)) <= _ROUNDING).all(axis=1)
    if not inside.any():
        raise DataError(f"every pair in {path} has an L*a*b* colour outside sRGB")
    if not inside.all():
        first = records[np.argmin(inside)][0]
        warn(f"{np.count_nonzero(~inside):,} pairs lie outside sRGB and are left out, such as {first}")
    return colours.clip(0, 255), inside


def read_pairs(path: PathLike) -> Pairs:
    """Read colour pairs from a CSV file, as any spreadsheet saves it.

    Parameters
    ----------
    path : a file with the columns `r1,g1,b1,r2,g2,b2,delta_e`, and optionally `camera,patch1,patch2`. The L*a*b*
        columns `L1,a1,b1,L2,a2,b2` may stand in for the RGB ones, or for `delta_e`, which is then their ΔE00.

    Returns
    -------
    `Pairs`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("greys.csv").write_text("L1;a1;b1;L2;a2;b2;Delta E\\n0;0;0;100;0;0;99,5")
    >>> pairs = segkit.learning.read_pairs("greys.csv")
    >>> pairs.b.round().tolist(), pairs.delta_e.tolist()
    ([[255.0, 255.0, 255.0]], [99.5])
    """
    records = list(_records(path))
    if not records:
        raise DataError(f"{path} has a header but no pairs")
    filled = {name for _, row in records for name, cell in row.items() if cell}
    has_lab, kept = filled.issuperset(LAB_COLUMNS), np.ones(len(records), bool)
    if has_lab and not filled.issuperset(RGB_COLUMNS):
        colours, kept = _colours_from_lab(records, path)
    else:
        colours = _table(records, RGB_COLUMNS)
        if 0 < colours.max() <= 1:
            warn(f"no colour in {path} is above 1, but pair files use 0-255")
    if has_lab and filled.issuperset(RGB_COLUMNS) and "delta_e" not in filled:
        delta_e = delta_e_2000(*np.hsplit(_table(records, LAB_COLUMNS), 2))
    else:
        delta_e = _table(records, ["delta_e"]).ravel()
    ids = {name: _ids(records, name) for name in ID_COLUMNS if name in filled}
    try:
        return Pairs(colours[:, :3], colours[:, 3:], delta_e, **ids)[kept]
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def as_pairs(pairs: Pairs | PathLike) -> Pairs:
    return pairs if isinstance(pairs, Pairs) else read_pairs(pairs)

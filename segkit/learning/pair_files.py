"""Reading pair files as spreadsheets really save them."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from segkit._support.files import PathLike
from segkit.errors import DataError, SegkitWarning
from segkit.learning.pairs import COLUMNS, FORMAT_VERSION, ID_COLUMNS, MAX_DIFFERENCE, Pairs

_SEPARATORS = (",", ";", "\t", "|", " ")
_HEADER_SEARCH_ROWS = 100
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_KNOWN = {name.replace("_", ""): name for name in (*COLUMNS, *ID_COLUMNS, "format_version")}
Rows = Iterator[tuple[int, list[str]]]


def _decode(path: PathLike) -> str:
    data = Path(path).read_bytes()
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise DataError(f"{path} is a workbook or an archive: save the sheet as CSV")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _rows(path: PathLike, text: str, separator: str) -> Rows:
    """Rows that are not empty, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}; look for an unclosed quote") from None


def _column_name(cell: str) -> str | None:
    return _KNOWN.get(re.sub(r"[\W_]", "", cell.lower().replace("δ", "delta")))


def _find_header(path: PathLike, text: str) -> tuple[list[str | None], Rows]:
    closest: set[str | None] = set()
    for separator in _SEPARATORS:
        rows = _rows(path, text, separator)
        for _, (line, cells) in zip(range(_HEADER_SEARCH_ROWS), rows, strict=False):
            names = [_column_name(cell) for cell in cells]
            if set(names) >= set(COLUMNS):
                if twice := next((name for name in names if name and names.count(name) > 1), None):
                    raise DataError(f"{path}, line {line}: the column {twice} appears twice")
                return names, rows
            closest = max(closest, set(names) & set(COLUMNS), key=len)
    missing = ", ".join(name for name in COLUMNS if name not in closest)
    raise DataError(f"{path} has no header row with the column{'s' * (',' in missing)} {missing}")


def _number(cell: str, name: str, where: str) -> float:
    text = cell.replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text):
        raise DataError(f"{where}: {name} is {repr(cell[:40]) + ', not a number' if cell else 'empty'}")
    value, limit = float(text.replace(",", ".")), MAX_DIFFERENCE if name == "delta_e" else 255
    if not 0 <= value <= limit:
        raise DataError(f"{where}: {name} is {cell[:40]}, outside 0 to {limit:,.0f}")
    return value


def read_pairs(path: PathLike) -> Pairs:
    """Read a CSV file with the columns `r1,g1,b1,r2,g2,b2,delta_e` and optionally `camera,patch1,patch2`.

    Columns may come in any order and case, among others, below a title. The separator may be a comma,
    semicolon, tab, bar or space, and the decimal mark a point or a comma.
    """
    names, rows = _find_header(path, _decode(path))
    numbers: list[list[float]] = []
    ids: dict[str, list[str]] = {name: [] for name in ID_COLUMNS if name in names}
    for line, cells in rows:
        where = f"{path}, line {line}"
        if cells[0].startswith("#") and names[0] in COLUMNS:
            continue
        if not _NUMBER.fullmatch(cells[-1]) and [_column_name(cell) for cell in cells] == names:  # joined files
            continue
        if any(cells[len(names) :]):
            raise DataError(
                f"{where}: {len(cells)} values under {len(names)} headings; "
                "with decimal commas, separate the values by semicolons"
            )
        row = dict(zip(names, cells, strict=False))
        if row.get("format_version") and _number(row["format_version"], "format_version", where) > FORMAT_VERSION:
            raise DataError(f"{where}: format version {row['format_version']} is newer than this segkit reads")
        numbers.append([_number(row.get(name, ""), name, where) for name in COLUMNS])
        for name, values in ids.items():
            if not row.get(name):
                raise DataError(f"{where}: {name} is empty; fill it in, or remove that column")
            values.append(re.sub(r"^'(?= *[-=+@])", "", row[name]))  # undo the guard against formulas
    if not numbers:
        raise DataError(f"{path} has a header but no pairs")
    table = np.array(numbers)
    if 0 < table[:, :6].max() <= 1:
        warnings.warn(f"no colour in {path} is above 1, but pair files use 0-255", SegkitWarning, stacklevel=2)
    try:
        return Pairs(table[:, :3], table[:, 3:6], table[:, 6], **{name: np.array(v) for name, v in ids.items()})
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def as_pairs(pairs: Pairs | PathLike) -> Pairs:
    return pairs if isinstance(pairs, Pairs) else read_pairs(pairs)

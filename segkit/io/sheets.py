"""CSV files as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator

from charset_normalizer import from_path

from segkit._support.files import PathLike
from segkit.errors import DataError

SEPARATORS = (",", ";", "\t", "|", " ")
HEADER_SEARCH_ROWS = 100
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

Rows = Iterator[tuple[int, list[str]]]


def sheet_text(path: PathLike) -> str:
    # These settings turn off its guessing from the words, which takes a short file's "ΔE" for Windows-1252.
    found = from_path(path, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS).best()
    if found is None or "\0" in str(found)[:20]:
        raise DataError(f"{path} is a workbook, or is not text in UTF-8, UTF-16 or Windows-1252: save the sheet as CSV")
    return str(found)


def sheet_rows(path: PathLike, text: str, separator: str) -> Rows:
    """Rows that are not empty, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}; look for an unclosed quote") from None

"""Reading back the points that a person has named, and seeing that they are still a random sample."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support.files import PathLike, file_digest
from segkit.errors import DataError, warn
from segkit.evaluation.areas import MOST_UNNAMED, Table, reported_areas
from segkit.formats.names import tidy_name
from segkit.formats.vector_labels import is_geojson, name_in
from segkit.io.sheets import HEADER_SEARCH_ROWS, SEPARATORS, sheet_rows, sheet_text
from segkit.results.points import Stratum
from segkit.running.points import KEY_NAME, Drawn, read_key

_COLUMNS = ("point", "row", "column", "class")
_OTHER, _CANNOT_TELL = "other", "?"
_WHOLE = re.compile(r"\+?(\d+|\d{1,3}(?:[\s,.'’]\d{3})+)(?:[.,]0{1,2})?")  # as a spreadsheet may format it
_NEAR_IN_PIXELS, _NEAR_IN_DEGREES = 0.1, 1e-6


class _Answer(NamedTuple):
    where: str  # for messages
    number: int  # of the point, from 1
    place: list[float]  # its row and column in a table, and its x and y in GeoJSON
    text: str


def _whole(text: str) -> int | None:
    found = _WHOLE.fullmatch(text)
    return int(re.sub(r"\D", "", found[1])) if found else None


def _headings(cells: list[str]) -> list[str]:
    return [cell.lstrip("#\ufeff ").casefold() for cell in cells]


def _table_rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    text = sheet_text(path)
    for separator in SEPARATORS:
        rows = sheet_rows(path, text, separator)
        for _, cells in islice(rows, HEADER_SEARCH_ROWS):
            if set(names := _headings(cells)).issuperset(_COLUMNS):
                if twice := [name for name in _COLUMNS if names.count(name) > 1]:
                    raise DataError(f"{path} has two columns called {twice[0]}")
                for line, cells in rows:
                    if _headings(cells) != names:
                        yield f"{path}, line {line}", dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
                return
    raise DataError(
        f"{path} has no header row with the columns {', '.join(_COLUMNS)}, as classify --save points writes"
    )


def _from_table(path: Path) -> Iterator[_Answer]:
    for where, cells in _table_rows(path):
        number, row, column = (_whole(cells[name]) for name in _COLUMNS[:3])
        if number is not None and row is not None and column is not None:
            yield _Answer(where, number, [row, column], cells["class"])
        elif cells["class"]:
            name = next(name for name in _COLUMNS[:3] if _whole(cells[name]) is None)
            raise DataError(f"{where}: {name} is {cells[name][:40]!r}, and no longer the whole number that it was")


def _features(path: Path) -> list[dict[str, Any]]:
    contents = json.loads(path.read_bytes())
    return contents if isinstance(contents, list) else contents["features"]  # QuPath also writes a bare list


def _from_geojson(path: Path) -> Iterator[_Answer]:
    try:
        for feature in _features(path):
            properties = feature["properties"]
            number = _whole(str(properties.get("point") or properties.get("name")))
            if number is None or feature["geometry"]["type"] not in ("Point", "MultiPoint"):
                raise DataError(f"{path} has a shape that is not one of the numbered points: only random ones count")
            given = (properties.get(name) for name in ("class", "classification"))
            text = next((name_in(each) for each in given if each not in (None, "")), "")
            place = np.ravel(feature["geometry"]["coordinates"]).astype(float)[:2].reshape(2)
            yield _Answer(f"{path}, point {number}", number, place.tolist(), text)
    except DataError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is a damaged GeoJSON file ({error})") from None


def holds_answers(results: Path, path: Path) -> bool:
    """Rather than ground truth."""
    if path.suffix.lower() == ".csv":
        return True
    try:
        return (results / KEY_NAME).is_file() and path.is_file() and is_geojson(path) and any(_from_geojson(path))
    except DataError:
        return False


def _strays(answers: list[_Answer], drawn: Drawn, is_table: bool) -> list[_Answer]:
    """Those that are no point of this sample."""
    places = [[point.row, point.column] for point in drawn.sample.points] if is_table else drawn.places
    near = _NEAR_IN_DEGREES if drawn.are_degrees else _NEAR_IN_PIXELS
    return [
        answer
        for answer in answers
        if not 0 < answer.number <= len(places)
        or np.abs(np.subtract(answer.place, places[answer.number - 1])).max() > near
    ]


def _true_class(answer: _Answer, strata: list[Stratum]) -> int | str | None:
    """A name that is none of the map's is refused, since a slip of the keys would count as a mistake of the model."""
    text = tidy_name(re.sub(r"^'(?= *[-=+@])", "", answer.text))  # undo the guard against formulas
    for fits in (
        lambda stratum: tidy_name(stratum.name) == text,
        lambda stratum: tidy_name(stratum.name).casefold() == text.casefold(),
        lambda stratum: _whole(stratum.name) is not None and _whole(stratum.name) == _whole(text),
        lambda stratum: text == str(stratum.label) or stratum.label == _whole(text),
    ):
        if len(found := list(filter(fits, strata))) == 1:
            return found[0].label
    if text.casefold() in (_OTHER, _CANNOT_TELL):
        return None if text == _CANNOT_TELL else _OTHER
    raise DataError(
        f"{answer.where}: the class {text[:40]!r} is none of {', '.join(stratum.name for stratum in strata)}. "
        f"Write {_OTHER} for anything else, and {_CANNOT_TELL} where you cannot tell"
    )


def evaluate_points(results: PathLike, points: PathLike) -> Table:
    """Correct each class's area by the points of `classify --save points`, once a person has named them.

    Parameters
    ----------
    results : the folder that `classify` wrote.
    points : its `points.csv` or `points.geojson`, with the `class` of the first so many points filled in.

    Returns
    -------
    The table of `estimate_areas`, for all the images together.
    """
    folder, path = Path(results), Path(points)
    is_table = not is_geojson(path)
    answers = list(_from_table(path) if is_table else _from_geojson(path))
    if not (folder / KEY_NAME).is_file():
        raise DataError(f"{folder} holds no {KEY_NAME}: only the random points of classify --save points count")
    drawn = min(read_key(folder / KEY_NAME), key=lambda each: len(_strays(answers, each, is_table)))
    if strays := _strays(answers, drawn, is_table):
        raise DataError(f"{strays[0].where} was moved, or was not drawn in {folder}: only those random points count")

    true_classes: dict[int, int | str | None] = {}
    for answer in answers:
        if answer.text:
            true_class = _true_class(answer, drawn.sample.strata)
            if true_classes.setdefault(answer.number, true_class) != true_class:
                raise DataError(f"{answer.where}: point {answer.number} has another class already")
    if not true_classes:
        raise DataError(f"no point in {path} has its class filled in")
    last = max(true_classes)
    if len(gaps := sorted(set(range(1, last)) - true_classes.keys())) > MOST_UNNAMED * last:
        raise DataError(
            f"{len(gaps)} of the first {last} points in {path} have no class, from point {gaps[0]} on, so the rest "
            "are not a random sample: name them in order, and stop where you like"
        )
    if not all((folder / name).is_file() and file_digest(folder / name) == own for name, own in drawn.maps.items()):
        warn(f"the class maps in {folder} have changed: this checks the earlier ones, so draw new points for these")
    sample = drawn.sample._replace(points=drawn.sample.points[:last])
    return reported_areas(sample, map(true_classes.get, range(1, last + 1)))

"""The results as the page shows them: a row for each image, and a histogram of the objects' areas."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from segkit.datasets.loading import spread
from segkit.io.windows import Window
from segkit.labelling.results import Results

_BARS, _MOST_SHOWN = 24, 48  # the second is of one bar's objects
_IN_UNIT = re.compile(r"area_\w+2")


class Measured(NamedTuple):
    """One image's objects."""

    labels: np.ndarray
    boxes: np.ndarray  # (objects, 4), as `Window`
    areas: dict[str, np.ndarray]  # by column


def _area_columns(names: Iterable[str]) -> list[str]:
    return ["area", *filter(_IN_UNIT.fullmatch, names)]


def measured(results: Results, image: str) -> Measured:
    """A slide may have a million rows, so only their numbers are kept."""
    first: Mapping[str, str] = next(results.rows(image, "object-table"), {})
    areas = _area_columns(first)
    columns = ["label", *Window._fields, *areas]
    cells = (float(row[name] or "nan") for row in results.rows(image, "object-table") for name in columns)
    table = np.fromiter(cells, float).reshape(-1, len(columns))
    whole, sizes = table[:, : -len(areas)].astype(int), table[:, -len(areas) :]
    return Measured(whole[:, 0], whole[:, 1:], dict(zip(areas, sizes.T, strict=True)))


def _shared_column(tables: Iterable[Iterable[str]]) -> str:
    """The area in a unit, if every image has that same one, and else in pixels."""
    lasts = {_area_columns(names)[-1] for names in tables}
    return lasts.pop() if len(lasts) == 1 else "area"


class Sizes:
    def __init__(self, results: Results) -> None:
        self._objects = {image: measured(results, image) for image in results.finished()}
        self._classes = {
            image: list(results.rows(image, "table"))
            for image in self._objects
            if results.last and "table" in results.last.images[image].files
        }
        with_objects = [own.areas for own in self._objects.values() if len(own.labels)]
        self._column = _shared_column([*with_objects, *(rows[0] for rows in self._classes.values())])
        self._areas = {image: own.areas.get(self._column, np.empty(0)) for image, own in self._objects.items()}
        areas = np.concatenate([np.empty(0), *self._areas.values()])
        areas = areas[areas > 0]
        # Specks and clumps differ a thousandfold, so the bars are even in the logarithm.
        self._edges = np.geomspace(areas.min() * 0.999, areas.max() * 1.001, _BARS + 1) if len(areas) else np.ones(1)
        self._counts = np.histogram(areas, self._edges)[0] if len(areas) else np.empty(0)

    def _row(self, image: str) -> dict[str, Any]:
        areas = self._areas[image]
        classes = {
            row["name"]: {"area": float(row[self._column] or 0), "share": float(row["share"])}
            for row in self._classes.get(image, ())
        }
        return {"count": len(areas), "median": np.median(areas) if len(areas) else None, "classes": classes}

    def for_page(self) -> dict[str, Any]:
        unit = self._column.removeprefix("area").strip("_2") or None
        rows = {image: self._row(image) for image in self._objects}
        return {"unit": unit, "rows": rows, "edges": self._edges, "counts": self._counts}

    def behind_bar(self, bar: int) -> list[dict[str, Any]]:
        """Some of its objects, from all over the folder."""
        low, high = self._edges[bar : bar + 2]
        found = [
            (image, row)
            for image, areas in self._areas.items()
            for row in np.flatnonzero((low <= areas) & (areas < high))
        ]
        return [
            {
                "image": image,
                "label": self._objects[image].labels[row],
                "box": self._objects[image].boxes[row],
                "area": self._areas[image][row],
            }
            for image, row in spread(found, _MOST_SHOWN)
        ]

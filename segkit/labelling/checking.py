"""The last step: a person checks a random sample, which corrects the results and gives their intervals.

A check keeps its own copy of what the model said when it began. So it stays valid whatever is painted or learned later,
for as long as its *scope* is the same: the images, and what is measured in them.
"""

import json
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from segkit._support import checks
from segkit._support.files import write_json, write_records
from segkit.errors import DataError
from segkit.evaluation.areas import area_table, why_too_small
from segkit.evaluation.totals import count_table, sample_images, why_too_few
from segkit.formats.ownership import check_replaceable
from segkit.formats.places import Place, read_as
from segkit.io.notes import VERSION_KEY
from segkit.labelling import slides
from segkit.labelling.folder import Folder
from segkit.labelling.replaced import keep_copy
from segkit.labelling.results import Results
from segkit.labelling.sizes import measured
from segkit.results.points import PointSample, SavedClassMap, draw_points
from segkit.tiling.grid import Grid

_FORMAT_VERSION = 1
_MOST_POINTS = 2000


@dataclass(kw_only=True)
class Check(ABC):
    """It is saved in the output, as JSON with all the answers, and as a table of the estimates."""

    kind: ClassVar[str]
    scope: dict[str, Any]
    answers: list[Any] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)  # the `intervals` after each answer

    @classmethod
    @abstractmethod
    def drawn(cls, folder: Folder, results: Results, seed: int) -> Self: ...

    @abstractmethod
    def question(self) -> dict[str, Any] | None:
        """What the page is to show next, if anything is left. It never holds what the model said."""

    @abstractmethod
    def table(self) -> list[dict[str, Any]]: ...

    @abstractmethod
    def intervals(self) -> dict[str, list[float]]:
        """By what they are of: the low end, the estimate and the high end."""

    @abstractmethod
    def why_too_small(self) -> str | None: ...

    @classmethod
    def scope_of(cls, folder: Folder) -> dict[str, Any]:
        return {"images": sorted(folder.images), "read_as": read_as(folder.reading, folder.layer)}

    def applies_to(self, folder: Folder) -> bool:
        return self.scope == self.scope_of(folder)

    def drop_stale_answers(self, folder: Folder) -> bool:
        """Whether there were any."""
        return False

    @classmethod
    def file(cls, output: Path, suffix: str) -> Path:
        return output / f"check_of_{cls.kind}{suffix}"

    @classmethod
    def read(cls, output: Path) -> Self | None:
        path = cls.file(output, ".json")
        if not path.exists():
            return None
        try:
            contents = dict(json.loads(path.read_bytes()))
            if contents.pop(VERSION_KEY) > _FORMAT_VERSION:
                raise ValueError("it was written by a newer segkit")
            return cls(**contents)
        except (ValueError, KeyError, TypeError) as error:
            raise DataError(f"{path} should hold a check, but cannot be read ({error})") from None

    def save(self, output: Path) -> None:
        check_replaceable([self.file(output, ".csv")], overwrite=False)
        write_json(self.file(output, ".json"), {VERSION_KEY: _FORMAT_VERSION, **asdict(self)})
        write_records(self.file(output, ".csv"), self.table(), _FORMAT_VERSION)

    def begin(self, output: Path) -> None:
        for earlier in filter(Path.exists, (self.file(output, suffix) for suffix in (".json", ".csv"))):
            keep_copy(earlier)
        self.save(output)

    def answer(self, value: Any, folder: Folder) -> None:
        self.answers.append(value)
        self.history.append(self.intervals())

    def take_back(self) -> None:
        del self.answers[-1:], self.history[-1:]

    def for_page(self, folder: Folder) -> dict[str, Any]:
        if not self.applies_to(folder):
            doubt = "The images or the settings have changed since this check began. Put them back, or start again."
            return {"history": [], "question": None, "doubt": doubt}
        why = self.why_too_small()
        return {"history": self.history, "question": self.question(), "doubt": why and f"So far, {why}."}


@dataclass(kw_only=True)
class AreaCheck(Check):
    """An answer is the name of a point's class, or None where the person cannot tell."""

    kind = "areas"
    images: list[str]
    sample: Any  # a `PointSample`

    def __post_init__(self) -> None:
        self.sample = PointSample.from_json(self.sample)

    @classmethod
    def drawn(cls, folder: Folder, results: Results, seed: int) -> Self:
        images = results.finished()
        maps = (SavedClassMap(results.file(name, "classes"), folder.raster(folder.place(name))) for name in images)
        return cls(scope=cls.scope_of(folder), images=images, sample=draw_points(maps, _MOST_POINTS, seed))

    def question(self) -> dict[str, Any] | None:
        if len(self.answers) == len(self.sample.points):
            return None
        point = self.sample.points[len(self.answers)]
        return {"image": self.images[point.image], "row": point.row, "column": point.column}

    def answer(self, value: Any, folder: Folder) -> None:
        """A class that has been renamed keeps the name that it has in this check."""
        known = filter(None, [*(stratum.name for stratum in self.sample.strata), *self.answers])
        names = {folder.value_of(name): name for name in known}
        super().answer(value and names.get(folder.value_named(value), value), folder)

    def table(self) -> list[dict[str, Any]]:
        columns = {name: column.tolist() for name, column in area_table(self.sample, self.answers).items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def intervals(self) -> dict[str, list[float]]:
        return {row["name"]: [row[f"{end}_share"] for end in ("low", "estimate", "high")] for row in self.table()}

    def why_too_small(self) -> str | None:
        return why_too_small(self.sample, self.answers)


def _counts_by_place(folder: Folder, results: Results, name: str) -> dict[Place, int]:
    """An object belongs to the square that holds the top left corner of its box."""
    whole, boxes = folder.place(name), measured(results, name).boxes
    if not folder.is_slide(whole.image):
        return {whole: len(boxes)}
    grid = Grid(folder.raster(whole).shape, slides.SIDE)
    rows, columns = (boxes[:, :2] // slides.SIDE).T
    counts = np.bincount(rows * grid.n_columns + columns, minlength=len(grid.tiles()))
    return {Place(whole.image, tile.window): int(counts[tile.number]) for tile in grid.tiles()}


@dataclass(kw_only=True)
class CountCheck(Check):
    """An answer is a place's true count.

    Places that the model learned from are no part of the random sample, and their counts are added as they are. Those
    that were only painted must be counted for that, and are asked first.
    """

    kind = "counts"
    known: list[int]  # the counts of the places that a person had checked already
    painted: list[str]
    places: list[str]  # the rest, in random order
    counts: list[int]  # the model's, in those
    revisions: list[str] = field(default_factory=list)  # of the work that each answer was of

    @classmethod
    def scope_of(cls, folder: Folder) -> dict[str, Any]:
        background = None if folder.settings.count else folder.value_of(folder.background or "")
        return super().scope_of(folder) | {"min_size": folder.settings.min_size, "background": background}

    @classmethod
    def drawn(cls, folder: Folder, results: Results, seed: int) -> Self:
        counts: dict[Place, int] = {}
        for name in results.finished():
            counts |= _counts_by_place(folder, results, name)
        worked = {place: folder.work[place][folder.layer] for place in folder.places_with(folder.layer)}
        rest = [place for place in counts if place not in worked]
        if not rest:
            raise DataError("the model has learned from every image, so none is left for a random sample")
        rest = [rest[index] for index in sample_images(len(rest), seed=seed)]
        return cls(
            scope=cls.scope_of(folder),
            known=[count for place, count in counts.items() if place in worked and worked[place].is_checked],
            painted=[folder.name_of(place) for place in counts if place in worked and not worked[place].is_checked],
            places=list(map(folder.name_of, rest)),
            counts=[counts[place] for place in rest],
        )

    def question(self) -> dict[str, Any] | None:
        left = [*self.painted, *self.places][len(self.answers) :]
        return {"place": left[0]} if left else None

    def answer(self, value: Any, folder: Folder) -> None:
        place = folder.place([*self.painted, *self.places][len(self.answers)])
        self.revisions[len(self.answers) :] = [folder.revision(place)]
        super().answer(checks.whole_number("a count", value, 0), folder)

    def drop_stale_answers(self, folder: Folder) -> bool:
        """The check goes back to the first place that was corrected again after its answer."""
        if not self.applies_to(folder):
            return False
        for at, name in enumerate([*self.painted, *self.places][: len(self.answers)]):
            if folder.revision(folder.place(name)) != self.revisions[at]:
                del self.answers[at:], self.history[at:]
                return True
        return False

    def table(self) -> list[dict[str, Any]]:
        certain, sampled = [*self.known, *self.answers[: len(self.painted)]], self.answers[len(self.painted) :]
        found = count_table(self.counts, dict(enumerate(sampled)))
        totals = {name: found[name] + sum(certain) for name in ("count", "estimate", "low", "high")}
        images = len(self.known) + len(self.painted) + len(self.places)
        means = {"mean": totals["estimate"], "mean_low": totals["low"], "mean_high": totals["high"]}
        means = {name: total / images for name, total in means.items()}
        return [found | totals | means | {"images": images, "not_sampled": len(certain)}]

    def intervals(self) -> dict[str, list[float]]:
        [row] = self.table()
        intervals = {"All objects": [row["low"], row["estimate"], row["high"]]}
        return intervals | {"Mean count": [row["mean_low"], row["mean"], row["mean_high"]]}

    def why_too_small(self) -> str | None:
        return why_too_few(len(self.places), max(len(self.answers) - len(self.painted), 0))


CHECKS: dict[str, type[Check]] = {each.kind: each for each in (AreaCheck, CountCheck)}

"""Scores of a set of images at a series of levels, and their ODS and OIS summaries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from segkit.measures.boundaries import BoundaryScore, contour_score, harmonic_mean, precision_recall_f
from segkit.measures.contours import label_boundaries
from segkit.measures.regions import region_scores
from segkit.measures.superpixels import SUPERPIXEL_MEASURES, superpixel_scores
from segkit.measures.truth import GroundTruth

Row = dict[str, float]
LOWER_IS_BETTER = frozenset(("vi", "gce", "bde", "undersegmentation_error"))
REGION_MEASURES = ("pri", "vi", "gce", "covering", "bde")
BETWEEN_LEVELS = np.linspace(0, 1, 100)  # where the best F is looked for, from one level to the next


def even_levels(count: int) -> np.ndarray:
    """The BSDS benchmark's levels."""
    return np.linspace(1 / (count + 1), 1 - 1 / (count + 1), count)


def score_levels(
    cuts: Iterable[tuple[np.ndarray | None, np.ndarray | None]],
    truth: GroundTruth,
    boundaries: bool,
    *,
    superpixels: bool = False,
) -> list[Row]:
    """A row for each (labels, contours). Either may be None; contours then follow from the labels.

    `superpixels` adds their measures, which a sweep for the best level has no use for.
    """
    rows: list[Row] = []
    previous: tuple[Any, ...] = ()
    for labels, contours in cuts:
        current: tuple[Any, ...] = labels, contours
        if previous and all(map(np.array_equal, previous, current)):
            rows.append(rows[-1])
            continue
        previous = current
        row: Row = {"pixels": truth[0].size, "people": len(truth)}
        if truth.counted:
            row["counted"] = int(sum(map(np.count_nonzero, truth.counted)))
        if labels is not None:
            row |= region_scores(labels, truth)
            contours = label_boundaries(labels) if contours is None and boundaries else contours
        if boundaries:
            row |= contour_score(contours, truth)._asdict()
        if superpixels and labels is not None:
            row |= superpixel_scores(labels, truth)
        rows.append(row)
    return rows


@dataclass(frozen=True)
class Scores:
    """`rows[i][j]` holds the scores of image `names[i]` at `levels[j]`.

    Examples
    --------
    >>> scores = segkit.evaluation.evaluate("my-data/masks", "my-data", boundaries=False)
    >>> scores.values("pri").shape, scores.curve("pri").tolist()
    ((6, 1), [1.0])
    """

    names: Sequence[str]
    levels: Sequence[float]
    rows: Sequence[Sequence[Row]]

    def __repr__(self) -> str:
        figures = ", ".join(f"{measure} {own['ods']:.3f}" for measure, own in self.summary().items())
        return f"<Scores of {len(self.names)} images, at the best level: {figures}>"

    @property
    def measures(self) -> list[str]:
        first = self.rows[0][0]
        regions = [name for name in REGION_MEASURES if name in first]
        return [*regions, *(["f"] if "found" in first else []), *self._superpixel_measures()]

    def _superpixel_measures(self) -> list[str]:
        return [name for name in SUPERPIXEL_MEASURES if name in self.rows[0][0]]

    def values(self, column: str) -> np.ndarray:
        """(images, levels) values of a measure, or of another column of the rows."""
        if column in ("precision", "recall", "f"):
            return precision_recall_f(self._counts())[("precision", "recall", "f").index(column)]
        return np.array([[row[column] for row in image] for image in self.rows], float)

    def _counts(self) -> np.ndarray:
        return np.stack([self.values(field) for field in BoundaryScore._fields], axis=-1)

    def curve(self, measure: str, weights: np.ndarray | None = None) -> np.ndarray:
        """The set's value at each level. (..., images) `weights` count images more than once.

        Besides the measures there are "precision", "recall", "size" (total pixels over total segments) and
        "mean_size" (the mean of each image's average size).
        """
        weights = np.ones(len(self.names)) if weights is None else weights
        if measure in ("precision", "recall", "f"):
            pooled = np.tensordot(weights, self._counts(), 1)
            return precision_recall_f(pooled)[("precision", "recall", "f").index(measure)]
        if measure == "size":
            return (weights @ self.values("pixels")) / (weights @ self.values("n_segments"))
        values = self.values("pixels") / self.values("n_segments") if measure == "mean_size" else self.values(measure)
        weights = weights * self._image_weights(measure)
        return (weights @ values) / weights.sum(axis=-1, keepdims=True)

    def _image_weights(self, measure: str) -> np.ndarray:
        """Covering is pooled over people and their counted pixels; the other measures count each image once."""
        if measure != "covering":
            return np.ones(len(self.rows))
        return np.array([first.get("counted", first["pixels"] * first["people"]) for first, *_ in self.rows], float)

    def summary(self) -> dict[str, dict[str, float]]:
        """For each measure: `ods` at the best single `level`, and `ois` with each image at its own best."""
        return {name: self._boundary_summary() if name == "f" else self._region_summary(name) for name in self.measures}

    def _region_summary(self, measure: str) -> dict[str, float]:
        sign = -1 if measure in LOWER_IS_BETTER else 1
        curve = self.curve(measure)
        best = int(np.argmax(sign * curve))
        each = sign * (sign * self.values(measure)).max(axis=1)
        ois = np.average(each, weights=self._image_weights(measure))
        return {"ods": float(curve[best]), "level": float(self.levels[best]), "ois": float(ois)}

    def _boundary_summary(self) -> dict[str, float]:
        steps = (np.arange(max(len(self.levels) - 1, 1))[:, None] + BETWEEN_LEVELS).ravel()
        level, precision, recall = (
            np.interp(steps, np.arange(len(self.levels)), series)
            for series in (self.levels, self.curve("precision"), self.curve("recall"))
        )
        f = harmonic_mean(precision, recall)
        best = int(np.argmax(f))
        own_best = self._counts()[np.arange(len(self.names)), self.values("f").argmax(axis=1)]
        return {
            "ods": float(f[best]),
            "level": float(level[best]),
            "ois": float(precision_recall_f(own_best.sum(axis=0))[2]),
            "precision": float(precision[best]),
            "recall": float(recall[best]),
        }

    def _last_columns(self) -> list[str]:
        """What records end with. New measures go last, so that columns keep their places."""
        return [*(["precision", "recall", "f"] if "f" in self.measures else []), *self._superpixel_measures()]

    def image_records(self) -> list[dict[str, Any]]:
        """One record per image and level."""
        last = {name: self.values(name) for name in self._last_columns()}
        return [
            {
                "image": name,
                "level": level,
                **{key: value for key, value in row.items() if key not in last},
                **{key: float(values[i, j]) for key, values in last.items()},
            }
            for i, name in enumerate(self.names)
            for j, (level, row) in enumerate(zip(self.levels, self.rows[i], strict=True))
        ]

    def level_records(self) -> list[dict[str, Any]]:
        """One record per level, for the whole set."""
        sizes = ["size", "mean_size"] if "pri" in self.measures else []
        measures = [name for name in self.measures if name not in SUPERPIXEL_MEASURES]
        curves = {name: self.curve(name) for name in (*sizes, *measures, *self._last_columns())}
        return [
            {"level": level, **{name: float(curve[j]) for name, curve in curves.items()}}
            for j, level in enumerate(self.levels)
        ]

"""What `segkit grow` and `segkit classify` do to each image, and the files that a class map can be saved as."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support import checks
from segkit.classes import Classifier, classify
from segkit.cli.image_job import Outcome, Task
from segkit.cli.result_files import Writer
from segkit.errors import SegkitError, SegkitWarning
from segkit.io.class_notes import with_class_names, with_left_out
from segkit.io.labels import write_labels
from segkit.io.notes import Note
from segkit.io.writing import write_png
from segkit.metrics import Metric
from segkit.segmentation.api import build_hierarchy
from segkit.segmentation.class_map import ClassMap
from segkit.segmentation.growing import grow

_MOST_OF_A_LAYER = 0.8


@dataclass(frozen=True)
class _ClassTask(Task):
    unit, units = "class", "classes"
    min_size: int

    def __post_init__(self) -> None:
        checks.whole_number("--min-size", self.min_size, 1)

    def outcome(self, result: ClassMap) -> Outcome:
        def write_classes(path: Path, note: Note) -> None:
            left_out = None if result.valid.all() else int(result.labels[~result.valid][0])
            write_labels(path, result.labels, note=with_class_names(with_left_out(note, left_out), result.names))

        writers: dict[str, Writer] = {
            "classes": write_classes,
            "overlay": lambda path, note: write_png(path, result.overlay(), note),
            "confidence": lambda path, note: write_png(path, np.rint(result.confidence * 255).astype(np.uint8), note),
            "table": lambda path, _: result.save_table(path, min_size=self.min_size),
        }
        return Outcome(result, len(np.unique(result.labels[result.valid])), writers)


def _warn_of_a_marked_background(seeds: np.ndarray) -> None:
    """As when the layer is white, or a palette gives its background another index than 0."""
    labels, areas = np.unique(seeds, return_counts=True)
    if labels[areas.argmax()] != 0 and areas.max() > _MOST_OF_A_LAYER * seeds.size:
        share = areas.max() / seeds.size
        message = f"label {labels[areas.argmax()]} marks {share:.0%} of the stroke image: only 0 means unmarked"
        warnings.warn(
            f"{message}, which is black, transparency, or a palette's first entry", SegkitWarning, stacklevel=2
        )


@dataclass(frozen=True)
class GrowTask(_ClassTask):
    metric: Metric
    detail: float | None
    marks: dict[str, Any]  # for `grow`

    def settings(self) -> list[Any]:
        return [self.min_size, self.metric.fingerprint(), self.detail, self.marks]

    def run(
        self, image: np.ndarray, companions: Mapping[str, np.ndarray], kinds: Collection[str], max_pixels: int
    ) -> Outcome:
        seeds = companions.get("stroke image")
        if seeds is not None and seeds.all():
            raise SegkitError("the stroke image marks every pixel: leave the unmarked ones 0, black or transparent")
        if seeds is not None:
            _warn_of_a_marked_background(seeds)
        tree = build_hierarchy(
            image, self.metric, mask=companions.get("mask"), detail=self.detail, max_pixels=max_pixels
        )
        return self.outcome(grow(tree, seeds, **self.marks))


@dataclass(frozen=True)
class ClassifyTask(_ClassTask):
    model: Classifier
    fingerprint: str  # the model's, which is slow to take for every image

    def settings(self) -> list[Any]:
        return [self.min_size, self.fingerprint]

    def run(
        self, image: np.ndarray, companions: Mapping[str, np.ndarray], kinds: Collection[str], max_pixels: int
    ) -> Outcome:
        return self.outcome(classify(image, self.model, mask=companions.get("mask"), max_pixels=max_pixels))

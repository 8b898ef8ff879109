"""What `segkit grow` and `segkit classify` do to each image, and the files that a class map can be saved as."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from segkit._support import checks
from segkit.errors import SegkitError, SegkitWarning
from segkit.io.class_notes import with_class_names, with_left_out
from segkit.io.label_tiffs import TIFF_SUFFIXES, write_label_tiff
from segkit.io.notes import Note
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.io.writing import write_png
from segkit.methods.classes import Classifier, classify
from segkit.methods.segment import build_hierarchy
from segkit.methods.strokes import grow
from segkit.metrics import Metric
from segkit.results.class_map import ClassMap
from segkit.running.image_job import Outcome, Task
from segkit.running.result_files import Writer

if TYPE_CHECKING:
    from segkit.methods.method import Method
    from segkit.tiling.label_maps import TiledResult

_MOST_OF_A_LAYER = 0.8


@dataclass(frozen=True)
class _ClassTask(Task):
    unit, units = "class", "classes"
    min_size: int

    def __post_init__(self) -> None:
        checks.whole_number("--min-size", self.min_size, 1)

    def _writers(self, result: "ClassMap | TiledResult") -> dict[str, Writer]:
        def write_confidence(path: Path, note: Note) -> None:
            layer = result.confidence_layer()
            if path.suffix.lower() in TIFF_SUFFIXES:
                write_label_tiff(path, layer, result.placement, note, pyramid=False)
            else:
                write_png(path, layer.read(Window.whole(layer.shape), 1), note)

        return {
            "overlay": lambda path, note: write_png(path, result.overlay(), note),
            "confidence": write_confidence,
            "table": lambda path, _: result.save_table(path, min_size=self.min_size),
        }

    def outcome(self, result: ClassMap) -> Outcome:
        left_out = None if result.valid.all() else int(result.labels[~result.valid][0])
        note = with_class_names(with_left_out({}, left_out), result.names)
        return Outcome(result, len(np.unique(result.labels[result.valid])), self._writers(result), map_note=note)

    def tiled_outcome(self, result: "TiledResult") -> Outcome:
        note = with_class_names(with_left_out({}, result.nodata), result.names or {})
        return Outcome(result, result.count, self._writers(result), map_note=note)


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
        self, image: Raster, companions: Mapping[str, np.ndarray], kinds: Collection[str], max_pixels: int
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
        self, image: Raster, companions: Mapping[str, np.ndarray], kinds: Collection[str], max_pixels: int
    ) -> Outcome:
        return self.outcome(classify(image, self.model, mask=companions.get("mask"), max_pixels=max_pixels))

    def tiled_method(self) -> "Method":
        from segkit.methods.classes.tiles import Classes

        return Classes(self.model)

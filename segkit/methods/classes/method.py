"""Classifying, for batches and tiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from segkit import defaults
from segkit.composites import Composite
from segkit.io.rasters.raster import Raster
from segkit.methods.classes.api import classify, composite_for
from segkit.methods.classes.classifier import load_classifier
from segkit.methods.classes.tiles import classify_in_tiles
from segkit.methods.method import ClassMethod
from segkit.results.class_map import ClassMap, classes_without_objects
from segkit.tiling.source import TileRun


@dataclass(kw_only=True)
class Classify(ClassMethod):
    task, default_tile = "ClassifyTask", defaults.CLASSIFY_TILE
    model: Any = None
    features: Any = None
    device: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.model = load_classifier(self.model).using(self.features, self.device)
        self.features = self.device = None  # the model holds them now

    @property
    def splits(self) -> bool:
        return self.model.has_objects if self.split is None else self.split

    @property
    def usual_outputs(self) -> list[str]:
        return ["classes", "overlay", "table", *(self.object_outputs if self.splits or self.expand else ())]

    def object_names(self) -> list[str]:
        left_out = classes_without_objects(self.model.names) if self.background is None else [self.background]
        return [name for value, name in self.model.names.items() if value not in left_out]

    def run(self, image: Raster, mask: np.ndarray | None = None) -> ClassMap:
        return classify(image, self.model, mask=mask)

    def composite(self, raster: Raster) -> Composite:
        return composite_for(self.model, raster.as_trained(self.model))

    def run_in_tiles(self, run: TileRun) -> ClassMap:
        return classify_in_tiles(run, self.model)

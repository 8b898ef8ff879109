"""Growing from strokes, for batches."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit.errors import SegkitError, warn
from segkit.features.loading import given_features
from segkit.io.rasters.raster import Raster
from segkit.methods.clicks.model import load_click_model
from segkit.methods.method import ClassMethod
from segkit.methods.strokes.api import grow
from segkit.metrics.loading import load_metric
from segkit.results.class_map import ClassMap

_MOST_OF_A_LAYER = 0.8


def _check_background(seeds: np.ndarray) -> None:
    """A file's background is marked if it is white, or if a palette gives it another index than 0."""
    if seeds.all():
        raise SegkitError("the stroke image marks every pixel: leave the unmarked ones 0, black or transparent")
    labels, areas = np.unique(seeds, return_counts=True)
    commonest, share = labels[areas.argmax()], areas.max() / seeds.size
    if commonest != 0 and share > _MOST_OF_A_LAYER:
        message = f"label {commonest} marks {share:.0%} of the stroke image: only 0 means unmarked"
        warn(f"{message}, which is black, transparency, or a palette's first entry")


@dataclass(kw_only=True)
class Grow(ClassMethod):
    task = "GrowTask"
    label_images: ClassVar[dict[str, str]] = {"seeds": "stroke image", "mask": "mask"}
    metric: Any = defaults.METRIC
    detail: float | None = None
    features: Any = None
    device: str | None = None
    points: Any = None
    box: Any = None
    names: Any = None
    model: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model is None:
            self.metric = load_metric(self.metric)
            self.features = given_features(self.features, self.device)
        else:
            self.metric = None if self.metric == defaults.METRIC else self.metric
            checks.refuse("cannot be used with a model", metric=self.metric, detail=self.detail, features=self.features)
            self.model = load_click_model(self.model, self.device)

    def run(self, image: Raster, mask: np.ndarray | None = None, seeds: np.ndarray | None = None) -> ClassMap:
        if seeds is not None:
            _check_background(seeds)
        marks = {"points": self.points, "box": self.box, "names": self.names, "model": self.model}
        if self.box is not None or self.model:  # otherwise it is only the class that has no objects
            marks["background"] = self.background
        return grow(image, seeds, metric=self.metric, detail=self.detail, features=self.features, mask=mask, **marks)

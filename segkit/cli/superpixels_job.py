"""What `segkit superpixels` does to each image."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from segkit.cli.segment_job import segmentation_outcome, tiled_segmentation_outcome
from segkit.io.rasters.raster import Raster
from segkit.methods.superpixels import superpixels
from segkit.methods.superpixels.settings import Settings
from segkit.metrics import Metric
from segkit.running.image_job import Outcome, Task

if TYPE_CHECKING:
    from segkit.methods.method import Method
    from segkit.tiling.label_maps import TiledResult


@dataclass(frozen=True)
class SuperpixelTask(Task):
    metric: Metric
    options: Settings

    def settings(self) -> dict[str, Any]:
        return {**asdict(self.options), "metric": self.metric.fingerprint()}

    def run(
        self, image: Raster, companions: Mapping[str, np.ndarray], kinds: Collection[str], max_pixels: int
    ) -> Outcome:
        mask = companions.get("mask")
        result = superpixels(image, self.metric, mask=mask, max_pixels=max_pixels, **asdict(self.options))
        return segmentation_outcome(result, self.options.n_segments)

    def tiled_method(self) -> "Method":
        from segkit.methods.superpixels.tiles import Superpixels

        return Superpixels(self.metric, self.options)

    def tiled_outcome(self, result: "TiledResult") -> Outcome:
        return tiled_segmentation_outcome(result, self.options.n_segments)

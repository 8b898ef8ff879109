"""What `segkit superpixels` does to each image."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from segkit.cli.image_job import Outcome, Task
from segkit.cli.segment_job import segmentation_outcome
from segkit.metrics import Metric
from segkit.segmentation.superpixels import superpixels
from segkit.segmentation.superpixels.settings import Settings


@dataclass(frozen=True)
class SuperpixelTask(Task):
    metric: Metric
    options: Settings

    def settings(self) -> dict[str, Any]:
        return {**asdict(self.options), "metric": self.metric.fingerprint()}

    def run(
        self, image: np.ndarray, companions: Mapping[str, np.ndarray], kinds: Collection[str], max_pixels: int
    ) -> Outcome:
        mask = companions.get("mask")
        result = superpixels(image, self.metric, mask=mask, max_pixels=max_pixels, **asdict(self.options))
        return segmentation_outcome(result, self.options.n_segments)

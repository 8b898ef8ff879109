"""Superpixels, for batches and tiles."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from segkit import defaults
from segkit.io.rasters.raster import Raster
from segkit.methods.method import DistanceMethod
from segkit.methods.superpixels.api import superpixels
from segkit.methods.superpixels.settings import Settings
from segkit.methods.superpixels.tiles import LARGEST_MEAN_AREA, superpixels_in_tiles
from segkit.results.segmentation import Segmentation
from segkit.tiling.source import TileRun


@dataclass(kw_only=True)
class Superpixels(DistanceMethod):
    task, default_tile = "SuperpixelTask", defaults.TILE
    n_segments: int = defaults.SUPERPIXELS
    compactness: float = defaults.COMPACTNESS
    max_size_ratio: float = defaults.MAX_SIZE_RATIO
    start_label: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settings = Settings(self.n_segments, self.compactness, self.max_size_ratio, self.start_label)

    def run(self, image: Raster, mask: np.ndarray | None = None) -> Segmentation:
        return superpixels(image, self.metric, mask=mask, **asdict(self._settings))

    def run_in_tiles(self, run: TileRun) -> Segmentation:
        return superpixels_in_tiles(run, self._settings)

    def suits_tiles(self, shape: tuple[int, int]) -> bool:
        return math.prod(shape) <= LARGEST_MEAN_AREA * self.n_segments

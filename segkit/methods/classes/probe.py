"""A *probe*: logistic regression from a pretrained network's features to classes.

It knows what a thing is where colour does not, but only roughly where, so it is mixed with the forest.
"""

from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit.features.loading import TrainedWith
from segkit.features.maps import FeatureMap, grid_of
from segkit.features.source import FeatureSource
from segkit.io.windows import Read, Window
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.regions import Regions
from segkit.methods.classes.voting import checked_coefficients
from segkit.regions.nearest import filled_from_nearest

SCALE_LIMITS = 0.1, 8


def features_in(source: FeatureSource, read: Read, cutout: Cutout, scale: float) -> np.ndarray | None:
    """The grid of one of the network's windows, or None if it is all masked out. Tiles read it just so."""
    pixels, valid = read(cutout.window)
    return grid_of(source, *cutout.shrunk(filled_from_nearest(pixels, valid), valid), scale) if valid.any() else None


class Probe(NamedTuple):
    coefficients: np.ndarray  # (channels + 1, classes), whose last row is the intercept
    scale: float  # the network sees the regions' copy of the image this many times larger along each side
    share: float  # its weight in the mixture, from 0 to 1
    trained_with: TrainedWith
    source: FeatureSource | None = None  # a file names it, and it is loaded when it is needed

    def logits(self, grid: np.ndarray) -> np.ndarray:
        self.trained_with.check_channels(grid.shape[2])
        by_cell = grid.reshape(-1, grid.shape[2]) @ self.coefficients[:-1] + self.coefficients[-1]
        return by_cell.reshape(*grid.shape[:2], -1)

    def logits_in(self, read: Read, whole: Cutout, window: Window) -> np.ndarray:
        """Of a window of the copy. Its features, which are far larger, are not kept."""
        grid = features_in(self.trained_with.source(self.source), read, whole._replace(small=window), self.scale)
        return np.zeros((1, 1, self.coefficients.shape[1]), np.float32) if grid is None else self.logits(grid)

    def arrays(self) -> dict[str, Any]:
        numbers = {"probe_scale": float(self.scale), "probe_share": float(self.share)}
        return {"probe_coefficients": self.coefficients, **numbers, **self.trained_with.arrays()}

    @classmethod
    def stored_in(cls, arrays: dict[str, np.ndarray], n_classes: int) -> "Probe":
        coefficients = checked_coefficients("its probe", arrays["probe_coefficients"], n_classes)
        scale = checks.number("probe_scale", arrays["probe_scale"].tolist(), *SCALE_LIMITS)
        share = checks.number("probe_share", arrays["probe_share"].tolist(), 0, 1)
        return cls(coefficients, scale, share, TrainedWith.stored_in(arrays, len(coefficients) - 1))


def means_over(regions: Regions, values: FeatureMap) -> np.ndarray:
    """(regions, channels)."""
    return values.region_means(regions.labels, len(regions.areas), regions.cutout.small)[1:]

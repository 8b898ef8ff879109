"""From the network's estimates to objects."""

from typing import NamedTuple

import numpy as np

from segkit.io.windows import Window
from segkit.methods.counting.graph import Estimates
from segkit.methods.counting.model import Settings
from segkit.methods.counting.view import View
from segkit.regions.components import split_into_components
from segkit.regions.resizing import largest_pieces, spread_to_neighbours
from segkit.regions.sieving import without_small
from segkit.regions.splitting import basins_of


class Found(NamedTuple):
    """In one part of a view."""

    part: Window
    estimates: Estimates
    basins: np.ndarray  # numbered from 1. Each is an object, or else was dropped.
    areas: np.ndarray  # by basin
    is_confident: np.ndarray
    is_kept: np.ndarray

    @classmethod
    def of(cls, part: Window, estimates: Estimates, valid: np.ndarray, settings: Settings) -> "Found":
        is_inside = (estimates.inside > settings.threshold) & valid
        basins, count = basins_of(is_inside.astype(np.int32), estimates.depth, settings.least_drop)
        areas, sums = (np.bincount(basins[is_inside], each, count + 1) for each in (None, estimates.inside[is_inside]))
        is_confident = sums >= settings.least_confidence * areas
        return cls(part, estimates, basins, areas, is_confident, is_confident & (areas >= max(settings.least_area, 1)))

    def objects(
        self, view: View, window: Window, valid: np.ndarray, settings: Settings, min_size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """In a window of the image: their numbers in reading order, and each pixel's confidence."""
        confidence = view.unzoomed(self.estimates.inside, self.part, window)
        if view.shape == view.zoomed_shape:
            basins = self.basins[window.inside(self.part)]
        else:  # the outlines come from the probabilities, which makes them smooth
            nearest = view.unzoomed_labels(spread_to_neighbours(self.basins), self.part, window)
            basins = largest_pieces(nearest * ((confidence > settings.threshold) & valid))
        numbers, _ = split_into_components(basins, self.is_kept[basins], 8)
        return (without_small(numbers, min_size)[0] if min_size > 1 else numbers), confidence

"""Telling when an image is far from all that a classifier saw. Its confidence does not: a forest votes on anything."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from segkit._support import checks
from segkit.errors import DataError, warn
from segkit.methods.classes.features import N_LOOK_FEATURES
from segkit.methods.classes.regions import Regions
from segkit.metrics.parameters import checked_numbers

_COMPARED_REGIONS = 300  # of an image or a tile


def draw_looks(regions: Regions) -> np.ndarray:
    """(n, N_LOOK_FEATURES), of regions spread evenly by area."""
    ends = np.cumsum(regions.areas)
    drawn = np.searchsorted(ends, (np.arange(_COMPARED_REGIONS) + 0.5) * ends[-1] / _COMPARED_REGIONS)
    return regions.features[drawn, :N_LOOK_FEATURES]


class Comparison(NamedTuple):
    """Of an image or a tile with the seen regions."""

    area: float
    new_area: float  # that is unlike them all
    gaps: np.ndarray  # from each of them to its nearest here


class SeenRegions(NamedTuple):
    """Some of the training's regions. The limits are distances, in the features' `spreads`."""

    looks: np.ndarray  # (regions, N_LOOK_FEATURES)
    spreads: np.ndarray
    reach: float  # a region that is further from them all is new
    widest_gap: float  # an image lacks the training's scenes if its median gap is wider

    def distances_to(self, looks: np.ndarray) -> np.ndarray:
        """(seen regions, those with these looks)."""
        from scipy.spatial.distance import cdist

        return cdist(self.looks / self.spreads, looks / self.spreads)

    def compare(self, regions: Regions) -> Comparison:
        distances, area = self.distances_to(draw_looks(regions)), float(regions.areas.sum())
        return Comparison(area, area * np.mean(distances.min(axis=0) > self.reach), distances.min(axis=1))

    def _why_unfamiliar(self, parts: list[Comparison]) -> str | None:
        if not parts:
            return None
        if sum(part.new_area for part in parts) > sum(part.area for part in parts) / 2:
            return "most of it has other colours or textures"
        if np.median(np.min([part.gaps for part in parts], axis=0)) > self.widest_gap:
            return "it lacks most of what the training's scenes show"
        return None

    def warn_if_unfamiliar(self, parts: Iterable[Comparison], source: object) -> bool:
        """And say whether it is."""
        if reason := self._why_unfamiliar(list(parts)):
            warn(
                f"{source} is far from all that the model saw ({reason}), so its classes may be wrong, whatever "
                "their confidence: label an image like it, and train again"
            )
        return bool(reason)

    def checked(self) -> "SeenRegions":
        count = checks.whole_number("its number of seen regions", self.looks.size // N_LOOK_FEATURES, 1, 10_000)
        looks = checked_numbers("seen_looks", self.looks, (count, N_LOOK_FEATURES)).astype(np.float32)
        spreads = checked_numbers("seen_spreads", self.spreads, (N_LOOK_FEATURES,)).astype(np.float32)
        if spreads.min() < 1e-9:
            raise DataError("its seen_spreads are not positive")
        limits = (float(checked_numbers("a seen limit", each, ())) for each in (self.reach, self.widest_gap))
        return SeenRegions(looks, spreads, *limits)

"""What every merge model is, and the plain one."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.archive import ArchiveFormat, digest
from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.features.source import FeatureSource, RememberingSource
from segkit.methods.hierarchy.merging.network import Network
from segkit.methods.hierarchy.merging.ward import merge_by_ward
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.first_regions import FirstRegions, fine_regions, given_regions
from segkit.metrics import Metric

MERGE_FORMAT = ArchiveFormat("segkit-merge-model", 3, DataError)


class EdgeStrengths(NamedTuple):
    """A merge model's verdict on each edge of `FirstRegions.adjacency`."""

    strengths: np.ndarray  # 0-1: how strongly this edge keeps its two regions apart
    levels: np.ndarray  # 0-1: where they end up in one segment, perhaps by way of other edges
    steps: np.ndarray  # the number of that merge, which orders merges at the same level


class MergeModel(ABC):
    """What decides which regions merge first. Get one from `load_merge_model` or `learning.train_merge_model`.

    Attributes
    ----------
    kind : "plain", "learned-v1", "learned-v2", or "features-v1" if it uses a network's features.
    level : where the hierarchy is cut by default.
    detail : the size at which it analyses large images by default, as for `segment`.
    info : provenance and scores, saved with the model.

    Examples
    --------
    >>> model = segkit.load_merge_model("learned-v1")
    >>> model.kind, model.level
    ('learned-v1', 0.34)
    """

    kind: ClassVar[str]
    starts_finer: ClassVar[bool] = False  # whether `first_regions` heeds `at_least`
    detail = defaults.DETAIL
    source: FeatureSource | None = None  # of the features that it uses

    def __init__(self, level: float, info: dict[str, Any]) -> None:
        self.name = self.kind
        self.level = checks.number("level", level, 0, 1)
        self.info = info

    def first_regions(
        self,
        pixels: np.ndarray,
        valid: np.ndarray,
        metric: Metric,
        filtering: FilterSettings,
        min_size: int | None = None,
        at_least: int = 0,
    ) -> FirstRegions:
        """Divide an image as this model expects."""
        return fine_regions(pixels, valid, metric, filtering, min_size)

    def given_regions(
        self, pixels: np.ndarray, valid: np.ndarray, metric: Metric, filtering: FilterSettings, labels: np.ndarray
    ) -> FirstRegions:
        """A user's own regions, with the colours filtered as this model expects."""
        return given_regions(pixels, valid, metric, filtering, labels)

    @abstractmethod
    def edge_strengths(self, regions: FirstRegions) -> EdgeStrengths:
        """Judge every edge between these regions."""

    def remembering(self) -> "MergeModel":
        """For segkit's own use: a copy whose feature source, if it has one, runs once on each image."""
        if self.source is None:
            return self
        model = copy.copy(self)
        model.source = RememberingSource(self.source)
        return model

    def _networks(self) -> list[Network]:
        return []

    def _arrays(self) -> dict[str, np.ndarray]:
        """All that decides the edge strengths. Those of "plain" and "learned-v1" hold no "kind"."""
        return {
            f"network{number}_layer{depth}": layer
            for number, network in enumerate(self._networks())
            for depth, layer in enumerate(network)
        }

    def fingerprint(self) -> str:
        """A hash of all that decides the edge strengths."""
        return digest(self._arrays().values())

    def stored_arrays(self) -> dict[str, Any]:
        """For segkit's own use: what a file holds."""
        return {"level": self.level, "networks": len(self._networks()), **self._arrays()}

    def save(self, path: PathLike) -> None:
        """Write a versioned `.npz` that `load_merge_model` reads."""
        MERGE_FORMAT.write(path, self.stored_arrays(), self.info)

    def __repr__(self) -> str:
        return f"<MergeModel {self.name!r}>"


class PlainModel(MergeModel):
    """Colour distance and size alone, with nothing learned."""

    kind = "plain"

    def edge_strengths(self, regions: FirstRegions) -> EdgeStrengths:
        first_costs, merges = merge_by_ward(regions)
        return EdgeStrengths(first_costs, merges.edge_levels, merges.step_of_edge)

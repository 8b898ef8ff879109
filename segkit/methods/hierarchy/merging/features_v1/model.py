"""Edge networks revise a base model's strengths by a learned distance on features, in a few rounds."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from segkit._support import checks
from segkit._support.archive import digest
from segkit.errors import FeatureError
from segkit.features.loading import FeaturesLike, TrainedWith, load_features
from segkit.features.maps import FeatureMap
from segkit.methods.hierarchy.merging.features_v1.edge_features import EDGE_FEATURES, ColourGraph, edge_features
from segkit.methods.hierarchy.merging.features_v1.heads import Head, read_with_heads
from segkit.methods.hierarchy.merging.mean_strength import merge_by_mean_strength
from segkit.methods.hierarchy.merging.model import EdgeStrengths, MergeModel
from segkit.methods.hierarchy.merging.network import Network, checked_network, probabilities
from segkit.methods.meanshift.first_regions import FirstRegions

BASE = "base_"  # begins the names of the base model's arrays in a file
ROUNDS = 3  # each takes the distances again, between the segments that the last one made
_BASE_SHARE = 0.1  # of a final strength. It keeps things far smaller than a patch.


def revised_strengths(networks: Sequence[Network], features: np.ndarray) -> np.ndarray:
    """The mean of two estimates: the share of people who separate the two regions, and who draw a border nearby."""
    return np.mean([probabilities(network, features) for network in networks], axis=(0, 2), dtype=float)


class FeatureModel(MergeModel):
    kind = "features-v1"
    starts_finer = True

    def __init__(
        self,
        level: float,
        info: dict[str, Any],
        base: MergeModel,
        trained_with: TrainedWith | None,
        heads: Sequence[Head],
        rounds: Sequence[Sequence[Sequence[np.ndarray]]],
        detail: float,
    ) -> None:
        """A model with no heads is not tied to the source that it was trained with."""
        super().__init__(level, info)
        self.name, self.base, self.trained_with, self.heads = "trained", base, trained_with, heads
        self.detail = checks.number("detail", detail, 0.1, 100)
        self.rounds = [[checked_network("edge", layers, EDGE_FEATURES, 2) for layers in own] for own in rounds]

    def using(self, features: FeaturesLike | None, device: str | None = None) -> "FeatureModel":
        """A copy that takes its features from this source, or else from the one that it has or names."""
        model, features = copy.copy(self), self.source if features is None else features
        if self.trained_with:
            model.source = self.trained_with.source(features, device)
        elif features is None:
            raise FeatureError(f"the merge model {self.name} needs features (--features), of any source")
        else:
            model.source = load_features(features, device)
        return model

    def _networks(self) -> list[Network]:
        return [*(head.boundary for head in self.heads), *(network for own in self.rounds for network in own)]

    def _arrays(self) -> dict[str, np.ndarray]:
        return {
            "kind": np.array(self.kind),
            "detail": np.array(self.detail),
            "projections": np.array([head.projection for head in self.heads] or np.empty((0, 0, 0)), np.float32),
            **(self.trained_with.arrays() if self.trained_with else {}),
            **super()._arrays(),
            **{BASE + name: np.asarray(array) for name, array in self.base.stored_arrays().items()},
        }

    def fingerprint(self) -> str:
        return digest([super().fingerprint(), self.source and self.source.fingerprint()])

    def first_regions(self, *arguments: Any, **options: Any) -> FirstRegions:
        return self.base.first_regions(*arguments, **options)

    def given_regions(self, *arguments: Any, **options: Any) -> FirstRegions:
        return self.base.given_regions(*arguments, **options)

    def edge_strengths(self, regions: FirstRegions) -> EdgeStrengths:
        if self.source is None:
            return self.using(None).edge_strengths(regions)
        judged = self.base.edge_strengths(regions)
        if not len(judged.strengths):
            return judged
        features, graph = FeatureMap.of(self.source, regions.pixels, regions.valid), ColourGraph.of(regions)
        if self.trained_with:
            self.trained_with.check_channels(features.channels)
        found = read_with_heads(self.heads, features, regions.labels, regions.count, graph.pairs)
        strengths = judged.strengths
        for networks in self.rounds:
            strengths = revised_strengths(networks, edge_features(graph, *found, strengths))
        strengths += _BASE_SHARE * (judged.strengths - strengths)
        merges = merge_by_mean_strength(regions.count, *regions.adjacency, strengths)
        return EdgeStrengths(strengths, merges.edge_levels, merges.step_of_edge)

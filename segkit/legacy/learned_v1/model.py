"""A boundary network that judges fragments of border, and merge networks that each build a hierarchy from that."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from segkit._support.threads import thread_map
from segkit.legacy.learned_v1.fragment_features import FRAGMENT_FEATURES
from segkit.legacy.learned_v1.merging import merge_by_network
from segkit.legacy.learned_v1.pair_features import PAIR_FEATURES
from segkit.legacy.learned_v1.rag import describe_rag
from segkit.methods.hierarchy.merging.mean_strength import merge_by_mean_strength
from segkit.methods.hierarchy.merging.model import EdgeStrengths, MergeModel
from segkit.methods.hierarchy.merging.network import Network, checked_network
from segkit.methods.meanshift.first_regions import FirstRegions

Layers = Sequence[np.ndarray]


class LearnedV1(MergeModel):
    kind = "learned-v1"

    def __init__(self, level: float, info: dict[str, Any], boundary: Layers, mergers: Sequence[Layers]) -> None:
        super().__init__(level, info)
        self.name = "trained"
        self.boundary = checked_network("boundary", boundary, FRAGMENT_FEATURES, 2)
        self.mergers = [checked_network("merge", layers, PAIR_FEATURES, 1) for layers in mergers]

    def _networks(self) -> list[Network]:
        return [self.boundary, *self.mergers]

    def edge_strengths(self, regions: FirstRegions) -> EdgeStrengths:
        """An edge's strength is its mean level in the networks' hierarchies.

        One wrong merge can join two objects in a single hierarchy, but seldom in most.
        """
        rag = describe_rag(regions)
        if rag is None:
            return EdgeStrengths(np.zeros(0), np.zeros(0), np.zeros(0, np.intp))
        edges = rag.judge_edges(self.boundary)
        levels = thread_map(lambda network: merge_by_network(rag, edges, network).edge_levels, self.mergers)
        strengths = np.maximum(np.mean(levels, axis=0), rag.clean_steps())
        merges = merge_by_mean_strength(regions.count, *regions.adjacency, strengths)
        return EdgeStrengths(strengths, merges.edge_levels, merges.step_of_edge)

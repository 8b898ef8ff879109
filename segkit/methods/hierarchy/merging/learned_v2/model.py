"""The networks together: one judges fragments of border, one edges in context, and several each build a hierarchy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.threads import side_by_side, thread_map
from segkit.methods.hierarchy.merging.graph import LENGTH, STRENGTH
from segkit.methods.hierarchy.merging.learned_v2.basins import lightly_filtered
from segkit.methods.hierarchy.merging.learned_v2.context import CONTEXT_FEATURES, context_features, judge_in_context
from segkit.methods.hierarchy.merging.learned_v2.fragment_features import FRAGMENT_FEATURES
from segkit.methods.hierarchy.merging.learned_v2.merging import first_rows, merge_all, merge_cheap_edges
from segkit.methods.hierarchy.merging.learned_v2.pair_features import PAIR_FEATURES
from segkit.methods.hierarchy.merging.learned_v2.rag import Rag, draft_rag
from segkit.methods.hierarchy.merging.learned_v2.regions import Regions, basin_regions
from segkit.methods.hierarchy.merging.mean_strength import merge_by_mean_strength
from segkit.methods.hierarchy.merging.model import EdgeStrengths, MergeModel
from segkit.methods.hierarchy.merging.network import Network, checked_network
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics import Metric
from segkit.regions.components import split_into_components

_OPENING_LIMIT = 0.04  # merges this cheap are most of the work and seldom wrong, so one network makes them for all
_OWN_SHARE = 0.12  # of a strength, from the context network, which is steadier than any hierarchy
Layers = Sequence[np.ndarray]


class _Judged(NamedTuple):
    """All that merging needs. The channels and the features, which are far larger, are gone by then."""

    rag: Rag
    edges: np.ndarray  # rows of `statistics`
    least_strengths: np.ndarray


class LearnedV2(MergeModel):
    kind = "learned-v2"
    starts_finer = True
    first_regions = staticmethod(basin_regions)

    def __init__(
        self,
        level: float,
        info: dict[str, Any],
        boundary: Layers,
        context: Layers,
        mergers: Sequence[Layers],
        detail: float = 1.0,
    ) -> None:
        super().__init__(level, info)
        self.name = "trained"
        self.detail = checks.number("detail", detail, 0.1, 100)
        self.boundary = checked_network("boundary", boundary, FRAGMENT_FEATURES, 2)
        self.context = checked_network("context", context, CONTEXT_FEATURES, 1)
        self.mergers = [checked_network("merge", layers, PAIR_FEATURES, 1) for layers in mergers]

    def _networks(self) -> list[Network]:
        return [self.boundary, self.context, *self.mergers]

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"kind": np.array(self.kind), "detail": np.array(self.detail), **super()._arrays()}

    def given_regions(
        self, pixels: np.ndarray, valid: np.ndarray, metric: Metric, filtering: FilterSettings, labels: np.ndarray
    ) -> FirstRegions:
        colours = lightly_filtered(pixels, valid, metric, filtering)
        return Regions(pixels, valid, metric, colours, *split_into_components(labels, valid))

    def _mean_levels(self, rag: Rag, edges: np.ndarray) -> np.ndarray:
        """Each edge's mean level in the networks' hierarchies. The RAG and the edges' rows are used up.

        One wrong merge can join two objects in a single hierarchy, but seldom in most.
        """
        opening = merge_cheap_edges(rag, first_rows(rag, edges, in_place=True), self.mergers[0], _OPENING_LIMIT)
        levels = np.empty(len(rag.pairs))
        levels[~opening.is_left] = opening.levels
        if opening.is_left.any():
            each = thread_map(lambda network: merge_all(rag, opening.rows, network).edge_levels, self.mergers)
            levels[opening.is_left] = np.maximum(np.mean(each, axis=0), _OPENING_LIMIT)[opening.indices]
        return levels

    def _judge(self, regions: FirstRegions) -> _Judged | None:
        draft = draft_rag(regions)
        if draft is None:
            return None
        rag, edges = draft.rag, draft.rag.judge_edges(self.boundary)
        context, (least, _) = side_by_side(
            lambda: context_features(rag.regions, rag.pairs, edges),
            lambda: (rag.clean_steps(), draft.add_histograms()),
        )
        return _Judged(replace(rag, features=None), judge_in_context(edges, context, self.context), least)

    def edge_strengths(self, regions: FirstRegions) -> EdgeStrengths:
        judged = self._judge(regions)
        if judged is None:
            return EdgeStrengths(np.zeros(0), np.zeros(0), np.zeros(0, np.intp))
        own = judged.edges[:, STRENGTH] / judged.edges[:, LENGTH]
        levels = self._mean_levels(judged.rag, judged.edges)
        strengths = np.maximum(levels + _OWN_SHARE * (own - levels), judged.least_strengths)
        merges = merge_by_mean_strength(regions.count, *regions.adjacency, strengths)
        return EdgeStrengths(strengths, merges.edge_levels, merges.step_of_edge)

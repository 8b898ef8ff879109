"""What an edge network sees. Saved networks read it by position.

Two small regions say little. So the hierarchy that the present strengths give is cut at several levels, and at each
one the edge is also described by the two segments that it parts, and by the whole border between them.
"""

from typing import Any, NamedTuple

import numpy as np

from segkit.methods.hierarchy.merging.mean_strength import merge_by_mean_strength
from segkit.methods.hierarchy.tree import segment_numbers
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics import spaces
from segkit.regions.adjacency import AREA, keyed_pairs, pair_keys, region_means
from segkit.regions.working import working_colours

_CUTS = (-1, 0.05, 0.12, 0.22, 0.35, 0.5, 0.65)  # the first merges nothing
_PER_CUT = 10
EDGE_FEATURES = 2 + _PER_CUT * len(_CUTS)


class ColourGraph(NamedTuple):
    """First regions, with a row for each label from 0, and their edges."""

    areas: np.ndarray  # in pixels of an image of at least the working size, as are the lengths
    colours: np.ndarray  # L*a*b*
    pairs: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, regions: FirstRegions) -> "ColourGraph":
        means = region_means(regions.labels, regions.count, working_colours(regions.pixels, spaces.RGB))
        pairs, lengths = regions.adjacency
        return cls(
            means[:, AREA] * regions.zoom**2, spaces.rgb_to_lab(means[:, :AREA].T).T, pairs, lengths * regions.zoom
        )

    def levels(self, strengths: np.ndarray) -> np.ndarray:
        """Where each edge's regions join."""
        return merge_by_mean_strength(len(self.areas) - 1, self.pairs, self.lengths, strengths).edge_levels


class Borders(NamedTuple):
    """Between the segments of one cut."""

    means: Any  # a sparse matrix that takes a row for each region to the mean of each segment
    areas: np.ndarray  # of the segments
    pairs: np.ndarray  # of segments
    lengths: np.ndarray
    edges: np.ndarray  # those that are part of a border
    border_of_edge: np.ndarray  # for each of those

    @classmethod
    def at(cls, graph: ColourGraph, levels: np.ndarray, cut: float) -> "Borders":
        from scipy import sparse

        segments = segment_numbers(len(graph.areas) - 1, graph.pairs[levels <= cut])
        sides = segments[graph.pairs]
        edges = np.flatnonzero(sides[:, 0] != sides[:, 1])
        keys, border_of_edge = np.unique(pair_keys(sides[edges]), return_inverse=True)
        areas = np.bincount(segments, graph.areas)
        shares = (graph.areas / np.maximum(areas, 1)[segments]).astype(np.float32)
        means = sparse.csr_array((shares, (segments, np.arange(len(segments)))))
        return cls(
            means, areas, keyed_pairs(keys), np.bincount(border_of_edge, graph.lengths[edges]), edges, border_of_edge
        )


def _squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def edge_features(
    graph: ColourGraph, coordinates: np.ndarray, boundaries: np.ndarray, strengths: np.ndarray
) -> np.ndarray:
    """(edges, EDGE_FEATURES), given what `read_with_heads` found. An edge inside a cut's segment has zeros for it."""
    levels, squares = graph.levels(strengths), _squared_lengths(coordinates)
    features = np.zeros((len(strengths), EDGE_FEATURES), np.float32)
    features[:, 0], features[:, 1] = levels, np.log(graph.lengths)
    for number, cut in enumerate(_CUTS):
        borders = Borders.at(graph, levels, cut)
        first, second = borders.pairs.T
        centres, colours = borders.means @ coordinates, borders.means @ graph.colours
        spreads = np.sqrt(np.maximum(borders.means @ squares - _squared_lengths(centres), 0))
        along = [
            np.bincount(borders.border_of_edge, (values * graph.lengths)[borders.edges]) / borders.lengths
            for values in (strengths, boundaries)
        ]
        described = [
            np.ones(len(first)),
            np.log(_squared_lengths(centres[first] - centres[second]) + 1e-3) / 2,
            np.log1p(np.sqrt(_squared_lengths(colours[first] - colours[second]))),
            np.log(np.minimum(borders.areas[first], borders.areas[second])),
            np.log(np.maximum(borders.areas[first], borders.areas[second])),
            np.minimum(spreads[first], spreads[second]),
            np.maximum(spreads[first], spreads[second]),
            np.log(borders.lengths),
            *along,
        ]
        start = 2 + number * _PER_CUT
        features[borders.edges, start : start + _PER_CUT] = np.column_stack(described)[borders.border_of_edge]
    return features

"""What speaks for each label on each node: its colour, its place, the borders on the way, and a network's features.

Lengths are in pixels of an image of the working size.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from segkit._support.jit import kernel
from segkit.errors import SegkitError
from segkit.features.maps import FeatureMap
from segkit.methods.meanshift.first_regions import WORKING_PIXELS
from segkit.methods.strokes.candidates import Candidates, MarkedNodes, find_candidates
from segkit.methods.strokes.marks import Marks
from segkit.methods.strokes.nodes import Nodes
from segkit.metrics.spaces import rgb_to_lab
from segkit.regions.components import find
from segkit.regions.random_walk import walk
from segkit.results.region_table import Block, region_sums

MARK_PULL = 1000.0  # how readily a walker stops on a mark
_COLOUR_BIN = np.array([25.0, 3.0, 3.0])  # in L*a*b*: shading changes lightness far more than hue
_UNSEEN_COLOUR = 1.2e-5  # the density granted to a colour that no mark has
_FEW_NODES = 2.0  # the colours of about this many marked nodes say too little by themselves
_BORDER_COST, _GIVING_UP = 8.5, 2.5e-5  # for a walker that only borders guide; the second is for each pixel
_RIDGE = 0.02
_MOST_PROBABILITIES = 100_000_000  # nodes times labels: more come only from a mistake


class Cues(NamedTuple):
    """Tables are (nodes, candidates), with nodes numbered from 0."""

    candidates: np.ndarray  # a table: the index of the label
    areas: np.ndarray
    depths: np.ndarray  # how far each node lies from the image's edge
    pairs: np.ndarray  # the borders between nodes
    lengths: np.ndarray
    strengths: np.ndarray
    levels: np.ndarray
    colour_steps: np.ndarray  # across each border, in L*a*b*
    is_marked: np.ndarray  # a table
    has_box: bool
    scatters: np.ndarray  # a table: the standard deviation of the places of the label's marks
    distances: np.ndarray  # a table: to the label's nearest mark
    flood_levels: np.ndarray  # a table: the level at which the node joins one of the label's marks
    colour_votes: np.ndarray  # a table, whose rows add up to 1
    feature_votes: np.ndarray | None  # a table: about 1 higher for a node like the label's marks


class Survey(NamedTuple):
    """One row for each node."""

    areas: np.ndarray
    centres: np.ndarray  # row and column
    colours: np.ndarray  # L*a*b*


def survey_of(labels: np.ndarray, count: int, pixels: np.ndarray, zoom: float = 1.0) -> Survey:
    counts, sums, _ = region_sums([Block(labels, pixels)], count)
    areas, centres, colours = counts.astype(float), sums[:, :2], sums[:, 2:] * (255 / np.iinfo(pixels.dtype).max)
    return Survey(areas, centres * zoom / areas[:, None], rgb_to_lab(colours.T / areas).T)


def _marked_nodes(nodes: Nodes, marks: Marks, areas: np.ndarray) -> MarkedNodes:
    """A node mostly outside the box is background."""
    under_marks = nodes.labels.ravel()[marks.pixels]
    counts = np.bincount(under_marks, minlength=nodes.n_nodes + 1)
    indices = np.full(nodes.n_nodes + 1, marks.background)
    indices[under_marks] = marks.indices
    counts, indices = counts[1:], indices[1:]
    if marks.outside is not None:
        beyond = np.bincount(nodes.labels[marks.outside], minlength=nodes.n_nodes + 1)[1:]
        outside_shares = np.where(counts, 0, beyond / areas)
        is_background = outside_shares > outside_shares.max() / 2  # a thin margin may hold no whole node
        counts[is_background] = beyond[is_background]
    marked = np.flatnonzero(counts)
    counts, indices = counts[marked], indices[marked]
    return MarkedNodes(marked, indices, counts / np.bincount(indices, counts)[indices], len(marks.labels))


def _unshaded(colours: np.ndarray) -> np.ndarray:
    """Shade scales a*, b* and L* + 16 alike. This gives a* and b* as they would be at L* = 50."""
    lightness, chroma = colours[:, :1], colours[:, 1:]
    return np.hstack([lightness, chroma * (50 + 16) / (lightness + 16)])


def colour_votes(colours: np.ndarray, shares: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """A table whose rows add up to 1: how common each node's colour is under each candidate's marks."""
    colours = _unshaded(colours)
    bins = np.rint((colours - colours.mean(axis=0)) / _COLOUR_BIN).astype(np.intp)
    bins -= bins.min(axis=0)
    shape = bins.max(axis=0) + 1
    bin_of_node = np.ravel_multi_index(tuple(bins.T), shape)
    votes = np.empty(shares.shape)
    for column, indices in enumerate(candidates.T):
        for index in np.flatnonzero(np.bincount(indices)):
            own = np.flatnonzero(indices == index)
            histogram = np.bincount(bin_of_node[own], shares[own, column], shape.prod()).reshape(shape)
            density = ndimage.gaussian_filter(histogram, 1, mode="constant", truncate=3)
            votes[own, column] = density.ravel()[bin_of_node[own]] + _UNSEEN_COLOUR
    return votes / votes.sum(axis=1, keepdims=True)


def _scatters(centres: np.ndarray, marked: MarkedNodes) -> np.ndarray:
    """For each label."""
    variances = [
        marked.sum_by_label(marked.shares * places**2) - marked.sum_by_label(marked.shares * places) ** 2
        for places in centres[marked.nodes].T
    ]
    return np.sqrt(np.sum(variances, axis=0).clip(0))


@kernel
def flood_levels(pairs: np.ndarray, levels: np.ndarray, is_marked: np.ndarray) -> np.ndarray:
    """Borders come by ascending level, and each merge makes a new segment. A label that never arrives gets 1."""
    count, n_labels = is_marked.shape
    sets, parents = np.arange(2 * count, dtype=np.int32), np.full(2 * count, -1)
    found = np.full((2 * count, n_labels), np.inf, np.float32)  # at first, only of the segments that hold a mark
    for node in range(count):
        for label in range(n_labels):
            if is_marked[node, label]:
                found[node, label] = 0
    made = count
    for border in range(len(pairs)):
        a, b = find(sets, pairs[border, 0]), find(sets, pairs[border, 1])
        if a != b:
            sets[a] = sets[b] = parents[a] = parents[b] = made
            for label in range(n_labels):
                if min(found[a, label], found[b, label]) < np.inf:
                    found[made, label] = levels[border]
            made += 1
    for segment in range(made - 1, -1, -1):
        for label in range(n_labels):
            if found[segment, label] == np.inf:
                found[segment, label] = 1 if parents[segment] < 0 else found[parents[segment], label]
    return found[:count]


def feature_votes(means: np.ndarray, areas: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A probe: ridge regression from the marked nodes' features to their labels, in which each label counts alike."""
    centred = means - np.average(means, axis=0, weights=areas).astype(np.float32)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions = centred / (lengths + 1e-4 * np.abs(means).max() + 1e-30)  # rounding has no direction
    inputs = np.column_stack([directions, np.ones(len(means), np.float32)])
    marked = np.flatnonzero(shares.any(axis=1))
    weights = np.sqrt(shares[marked].sum(axis=1, keepdims=True))
    rows, targets = inputs[marked] * weights, (shares[marked] > 0) * weights
    if len(rows) < rows.shape[1]:  # the same answer from a smaller system
        return inputs @ (rows.T @ np.linalg.solve(rows @ rows.T + _RIDGE * np.eye(len(rows)), targets))
    return inputs @ np.linalg.solve(rows.T @ rows + _RIDGE * np.eye(rows.shape[1]), rows.T @ targets)


def _probed(means: np.ndarray, areas: np.ndarray, marked: MarkedNodes, candidates: np.ndarray) -> np.ndarray:
    shares = np.zeros((len(means), marked.n_labels))
    shares[marked.nodes, marked.indices] = marked.shares
    return np.take_along_axis(feature_votes(means, areas, shares), candidates, axis=1)


def _colour_shares(
    marked: MarkedNodes, candidates: Candidates, areas: np.ndarray, pairs: np.ndarray, crossing: np.ndarray
) -> np.ndarray:
    """Which nodes show each label's colours. A label with few marks borrows the nodes that borders alone give it."""
    indices, shares = candidates.indices, candidates.shares
    borrowed = np.exp(-np.bincount(marked.indices, minlength=marked.n_labels) / _FEW_NODES)
    if borrowed.max() < 0.02:
        return shares
    probabilities = walk(pairs, crossing, np.column_stack([MARK_PULL * (shares > 0), _GIVING_UP * areas]))[:, :-1]
    likely = areas[:, None] * probabilities**2
    totals = np.bincount(indices.ravel(), likely.ravel(), marked.n_labels).clip(1e-30)
    return (1 - borrowed)[indices] * shares + (borrowed / totals)[indices] * likely


def find_cues(nodes: Nodes, pixels: np.ndarray, marks: Marks, features: FeatureMap | None) -> Cues:
    n_labels = len(marks.labels)
    if nodes.n_nodes * n_labels > _MOST_PROBABILITIES:
        raise SegkitError(
            f"the seeds hold {n_labels:,} labels, too many for the image's {nodes.n_nodes:,} regions: "
            "were the strokes saved with the photograph under them, or as a JPEG?"
        )
    zoom = (WORKING_PIXELS / nodes.labels.size) ** 0.5
    survey = survey_of(nodes.labels, nodes.n_nodes, pixels, zoom)
    marked = _marked_nodes(nodes, marks, survey.areas)
    if not len(marked.nodes):
        raise SegkitError("every stroke and point lies on a pixel that is transparent or masked out")

    graph, pairs, areas = nodes.graph, nodes.graph.pairs - 1, survey.areas * zoom**2
    lengths, by_level = graph.lengths * zoom, np.argsort(graph.levels, kind="stable")
    candidates = find_candidates(marked, graph, survey.centres, areas)
    is_marked = candidates.shares > 0
    colour_shares = _colour_shares(marked, candidates, areas, pairs, lengths * np.exp(-_BORDER_COST * graph.strengths))
    far_corner = (np.array(nodes.labels.shape) - 1) * zoom
    means = features and features.region_means(nodes.labels, nodes.n_nodes)[1:]
    return Cues(
        candidates=candidates.indices,
        areas=areas,
        depths=np.minimum(survey.centres, far_corner - survey.centres).min(axis=1),
        pairs=pairs,
        lengths=lengths,
        strengths=graph.strengths,
        levels=graph.levels,
        colour_steps=np.linalg.norm(survey.colours[pairs[:, 0]] - survey.colours[pairs[:, 1]], axis=1),
        is_marked=is_marked,
        has_box=marks.outside is not None,
        scatters=_scatters(survey.centres, marked)[candidates.indices],
        distances=candidates.distances,
        flood_levels=flood_levels(pairs[by_level], graph.levels[by_level], np.ascontiguousarray(is_marked)),
        colour_votes=colour_votes(survey.colours, colour_shares, candidates.indices),
        feature_votes=None if means is None else _probed(means, areas, marked, candidates.indices),
    )

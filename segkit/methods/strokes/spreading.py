"""Spreading labels over a graph of nodes, by a random walk.

A walker crosses weak borders more readily than strong ones. It stops at the first mark that it meets, or earlier, on a
node whose colour speaks clearly for one label. There it takes a label by the node's *prior*: how like each label's
marks the node is in colour, and how near to them.

Lengths are in pixels of an image of the working size. The constants were chosen with evaluation/strokes.py, on the
scribbles and on strokes simulated from BSDS train.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from segkit._support.jit import kernel
from segkit.errors import SegkitError
from segkit.methods.meanshift.first_regions import WORKING_PIXELS
from segkit.methods.strokes.marks import Marks
from segkit.methods.strokes.nodes import Nodes
from segkit.metrics.spaces import rgb_to_lab
from segkit.regions.random_walk import walk
from segkit.results.region_table import Block, region_sums

_COLOUR_BIN = np.array([25.0, 3.0, 3.0])  # in L*a*b*: shading changes lightness far more than hue
_UNSEEN_COLOUR = 1.2e-5  # the density granted to a colour that no mark has
_NEAR = 20.0  # marks within about this distance count as equally near
_DISTANCE_POWER, _SCATTER_POWER = 4.0, 3.2
_LEAST_SCATTER = 0.4  # of the widest label's, so that a lone point still has a claim
# What holds a walker back at a border: its strength and level, and the step across it in colour and in the prior.
_STRENGTH_COST, _LEVEL_COST, _COLOUR_COST, _PRIOR_COST = 5.0, 3.5, 0.014, 1.25
_STOPPING = 0.0006  # how readily a walker stops, for each pixel of a node whose colour leaves no doubt
_LEAST_CERTAINTY = 0.01  # so that walkers stop even on an island with no mark
_MARK_PULL = 1000.0
_FEW_NODES = 2.0  # the colours of about this many marked nodes say too little by themselves
_GIVING_UP = 2.5e-5  # for each pixel, when only borders guide the walker
_MOST_PROBABILITIES = 100_000_000  # nodes times labels: several arrays have this size


class _Survey(NamedTuple):
    """One row for each node."""

    areas: np.ndarray
    centres: np.ndarray  # row and column
    colours: np.ndarray  # L*a*b*


def _survey(nodes: Nodes, pixels: np.ndarray, zoom: float) -> _Survey:
    counts, sums, _ = region_sums([Block(nodes.labels, pixels)], nodes.n_nodes)
    areas, centres, colours = counts.astype(float), sums[:, :2], sums[:, 2:] * (255 / np.iinfo(pixels.dtype).max)
    return _Survey(areas, centres * zoom / areas[:, None], rgb_to_lab(colours.T / areas).T)


def _marked_areas(nodes: Nodes, marks: Marks, areas: np.ndarray) -> np.ndarray:
    """(nodes, labels): how many pixels of each node have each label. A node mostly outside the box is background."""
    marked = np.zeros((nodes.n_nodes + 1, len(marks.labels)))
    np.add.at(marked, (nodes.labels.ravel()[marks.pixels], marks.indices), 1)
    marked = marked[1:]
    if marks.outside is not None:
        beyond = np.bincount(nodes.labels[marks.outside], minlength=nodes.n_nodes + 1)[1:]
        outside_shares = np.where(marked.any(axis=1), 0, beyond / areas)
        is_background = outside_shares > outside_shares.max() / 2  # a thin margin may hold no whole node
        marked[is_background, marks.background] = beyond[is_background]
    return marked


def _unshaded(colours: np.ndarray) -> np.ndarray:
    """Shade scales a*, b* and L* + 16 alike. This gives a* and b* as they would be at L* = 50."""
    lightness, chroma = colours[:, :1], colours[:, 1:]
    return np.hstack([lightness, chroma * (50 + 16) / (lightness + 16)])


def _colour_votes(colours: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(nodes, labels), adding up to 1: how common each node's colour is under each label's marks."""
    bins = np.rint((colours - colours.mean(axis=0)) / _COLOUR_BIN).astype(np.intp)
    bins -= bins.min(axis=0)
    shape = bins.max(axis=0) + 1
    bin_of_node = np.ravel_multi_index(tuple(bins.T), shape)
    votes = np.empty(shares.shape)
    for index, own in enumerate(shares.T):
        histogram = np.bincount(bin_of_node, own, shape.prod()).reshape(shape)
        density = ndimage.gaussian_filter(histogram, 1, mode="constant", truncate=3)
        votes[:, index] = density.ravel()[bin_of_node] + _UNSEEN_COLOUR
    return votes / votes.sum(axis=1, keepdims=True)


@kernel
def _lower_to_nearest(squared: np.ndarray, rows: np.ndarray, columns: np.ndarray, marked: np.ndarray) -> None:
    """Make `squared` each node's squared distance from the nearest of the `marked` nodes."""
    for other in marked:
        row, column = rows[other], columns[other]
        for node in range(len(rows)):
            squared[node] = min(squared[node], (rows[node] - row) ** 2 + (columns[node] - column) ** 2)


def _reach(centres: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(nodes, labels): a label's claim fades with distance, and is stronger if its marks are widely scattered."""
    rows, columns = np.ascontiguousarray(centres.T)
    squared = np.full(shares.shape[::-1], np.inf)
    for own, share in zip(squared, shares.T, strict=True):
        _lower_to_nearest(own, rows, columns, np.flatnonzero(share))
    middles = np.einsum("pl,pa->la", shares, centres)
    variances = np.einsum("pl,pa->l", shares, centres**2) - (middles**2).sum(axis=1)
    scatter = np.sqrt(variances.clip(0))
    scatter = scatter.clip(_LEAST_SCATTER * scatter.max())
    return (scatter + _NEAR) ** _SCATTER_POWER / (np.sqrt(squared.T) + _NEAR) ** _DISTANCE_POWER


def _colour_shares(shares: np.ndarray, areas: np.ndarray, pairs: np.ndarray, crossing: np.ndarray) -> np.ndarray:
    """Which nodes show each label's colours. A label with few marks borrows the nodes that borders alone give it."""
    borrowed = np.exp(-np.count_nonzero(shares, axis=0) / _FEW_NODES)
    if borrowed.max() < 0.02:
        return shares
    probabilities = walk(pairs, crossing, np.column_stack([_MARK_PULL * (shares > 0), _GIVING_UP * areas]))[:, :-1]
    likely = areas[:, None] * probabilities**2
    return (1 - borrowed) * shares + borrowed * likely / likely.sum(axis=0).clip(1e-30)


def spread(nodes: Nodes, pixels: np.ndarray, marks: Marks) -> np.ndarray:
    """(nodes, labels): each label's probability on each node."""
    n_labels = len(marks.labels)
    if nodes.n_nodes * n_labels > _MOST_PROBABILITIES:
        raise SegkitError(
            f"the seeds hold {n_labels:,} labels, too many for the image's {nodes.n_nodes:,} regions: "
            "were the strokes saved with the photograph under them, or as a JPEG?"
        )
    zoom = (WORKING_PIXELS / nodes.labels.size) ** 0.5
    survey = _survey(nodes, pixels, zoom)
    marked = _marked_areas(nodes, marks, survey.areas)
    if not marked.any():
        raise SegkitError("every stroke and point lies on a pixel that is transparent or masked out")
    shares = marked / marked.sum(axis=0).clip(1)

    graph, pairs = nodes.graph, nodes.graph.pairs - 1
    first, second = pairs.T
    costs = _STRENGTH_COST * graph.strengths + _LEVEL_COST * graph.levels
    costs += _COLOUR_COST * np.linalg.norm(survey.colours[first] - survey.colours[second], axis=1)
    crossing = graph.lengths * zoom * np.exp(-costs)

    votes = _colour_votes(_unshaded(survey.colours), _colour_shares(shares, survey.areas * zoom**2, pairs, crossing))
    prior = votes * shares.any(axis=0)
    if marks.outside is None:  # a box is near every node of its object, and would claim them all
        prior *= _reach(survey.centres, shares)
    prior /= prior.sum(axis=1, keepdims=True)
    crossing *= np.exp(-_PRIOR_COST * np.abs(prior[first] - prior[second]).sum(axis=1) / 2)

    certainty = ((n_labels * votes.max(axis=1) - 1) / (n_labels - 1)) ** 2 + _LEAST_CERTAINTY
    stopping = _STOPPING * certainty * survey.areas * zoom**2
    return walk(pairs, crossing, stopping[:, None] * prior + _MARK_PULL * (marked > 0))

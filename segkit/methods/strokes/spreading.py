"""Spreading labels over a graph of nodes, by a random walk.

A walker crosses weak borders more readily than strong ones. It stops at the first mark that it meets, or earlier, on a
node whose looks speak clearly for one label. There it takes a label by the node's *prior*, which weighs its cues.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from segkit.methods.strokes.cues import MARK_PULL, Cues
from segkit.regions.random_walk import walk


class Constants(NamedTuple):
    """evaluation/stroke_constants.py searches for them, on strokes simulated from BSDS train."""

    # The prior.
    colour_power: float
    flood_power: float
    low_level: float  # floods below about this level count alike
    near: float  # and so do marks within about this distance
    distance_power: float
    overreach_cost: float  # for each of a label's reaches that a node lies from its marks
    least_reach: float  # a label's reach is this plus its scatter
    least_scatter: float  # of the widest label's, so that a lone point still has a claim
    scatter_power: float  # widely scattered marks claim more,
    edge_power: float  # and at the image's edge more still, as a background does
    edge_width: float
    box_weight: float  # of the marks' flood against that from outside a box
    feature_weight: float
    clarity_power: float  # the higher, the clearer colours or features must be for places and floods to fade
    # What holds a walker back at a border: its strength and level, and the step across it in colour and in the prior.
    strength_cost: float
    level_cost: float
    colour_cost: float
    prior_cost: float
    stopping: float  # how readily a walker stops, for each pixel of a node whose colour leaves no doubt
    least_certainty: float  # so that walkers stop even on an island with no mark


WITHOUT_FEATURES = Constants(
    colour_power=0.35, flood_power=3, low_level=0.1, near=14, distance_power=0.9, overreach_cost=1.3, least_reach=40,
    least_scatter=0.25, scatter_power=0.4, edge_power=4, edge_width=18, box_weight=0.3, feature_weight=0,
    clarity_power=10, strength_cost=7, level_cost=2.7, colour_cost=0.013, prior_cost=1.2, stopping=0.002,
    least_certainty=0.1,
)  # fmt: skip
WITH_FEATURES = Constants(
    colour_power=0.31, flood_power=5.1, low_level=0.13, near=11, distance_power=0.32, overreach_cost=0.53,
    least_reach=39, least_scatter=0.18, scatter_power=0.58, edge_power=4.9, edge_width=19, box_weight=0.37,
    feature_weight=3, clarity_power=10, strength_cost=9.5, level_cost=3.3, colour_cost=0.0079, prior_cost=1.4,
    stopping=0.002, least_certainty=0.12,
)  # fmt: skip


def _certainty(votes: np.ndarray) -> np.ndarray:
    """For each node: from 0 where all labels have the same votes, to 1 where one has them all."""
    n_labels = votes.shape[1]
    return ((n_labels * votes.max(axis=1) - 1) / (n_labels - 1)).clip(0, 1) ** 2


def _by_place(cues: Cues, c: Constants) -> np.ndarray:
    """Logits from where each node lies, and from the borders between it and the marks."""
    flooded = c.flood_power * np.log(cues.flood_levels + c.low_level)
    if cues.has_box:  # a box is near every node of its object, and would claim them all
        return -c.box_weight * flooded
    reaches = cues.scatters.clip(c.least_scatter * cues.scatters.max()) + c.least_reach
    powers = c.scatter_power + c.edge_power * np.exp(-cues.depths / c.edge_width)
    remoteness = c.distance_power * np.log1p(cues.distances / c.near) + c.overreach_cost * cues.distances / reaches
    return powers[:, None] * np.log(reaches) - remoteness - flooded


def _prior(cues: Cues, c: Constants) -> np.ndarray:
    """Where looks alone settle nearly the whole image, as with flat colours, places hardly count."""
    by_looks = c.colour_power * np.log(cues.colour_votes)
    clarity = np.average(_certainty(cues.colour_votes), weights=cues.areas)
    if cues.feature_votes is not None:
        by_looks += c.feature_weight * cues.feature_votes
        clarity = max(clarity, np.average(_certainty(cues.feature_votes), weights=cues.areas))
    logits = by_looks + (1 - clarity**c.clarity_power) * _by_place(cues, c)
    return softmax(np.where(cues.is_marked.any(axis=0), logits, -np.inf), axis=1)


def spread(cues: Cues, c: Constants) -> np.ndarray:
    """A table: the probability of each node's candidates."""
    prior = _prior(cues, c)
    prior_steps = np.abs(prior[cues.pairs[:, 0]] - prior[cues.pairs[:, 1]]).sum(axis=1) / 2
    costs = c.strength_cost * cues.strengths + c.level_cost * cues.levels
    costs += c.colour_cost * cues.colour_steps + c.prior_cost * prior_steps
    certainty = _certainty(cues.colour_votes) + (0 if cues.feature_votes is None else _certainty(cues.feature_votes))
    stopping = c.stopping * (certainty + c.least_certainty) * cues.areas
    return walk(cues.pairs, cues.lengths * np.exp(-costs), stopping[:, None] * prior + MARK_PULL * cues.is_marked)

"""A box alone, or points alone, with no network: the object is made of a hierarchy's regions.

evaluation/click_constants.py fits the weights, on things in BSDS train.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from segkit.errors import SegkitError
from segkit.io.windows import Window
from segkit.methods.clicks.borders import Outline
from segkit.methods.hierarchy.hierarchy import Hierarchy, RegionGraph
from segkit.methods.strokes.cues import Survey, colour_votes, flood_levels, survey_of
from segkit.methods.strokes.marks import Marks
from segkit.regions.random_walk import walk

_BORDER_COST, _STOPPING = 10.0, 10.0  # for the random walk that smooths a box's object
_LEAN = 0.2  # a logit, towards the object: an IoU loses more by leaving out than by taking in
_SURE = 4.0  # the logit in a point's segment


class BoxCues(NamedTuple):
    """For each region."""

    remoteness: np.ndarray  # its squared distance from the box's middle, which is 1 at the sides
    colour: np.ndarray  # the log of how much commoner its colour is in the box than round it
    enclosure: np.ndarray  # the log of the level at which it joins the outside, over the box's mean
    constant: np.ndarray


class SegmentCues(NamedTuple):
    """For each segment that holds a point, from the smallest to the largest."""

    log_area: np.ndarray
    strength: np.ndarray  # the mean along its border
    edge: np.ndarray  # the share of the image's edge that it takes up, as a background does
    remoteness: np.ndarray  # of the point from its middle, over its width


BOX_WEIGHTS = (-1.81, 0.62, 1.86, 1.2)
SEGMENT_WEIGHTS = (-1.4, 23.2, -12.7, -7.9)


def _areas_in(tree: Hierarchy, labels: np.ndarray) -> np.ndarray:
    return np.bincount(labels.ravel(), minlength=tree.n_regions + 1)[1:]


def _areas_on_edge(tree: Hierarchy) -> np.ndarray:
    return _areas_in(tree, np.concatenate([*tree.labels[[0, -1]], *tree.labels.T[[0, -1]]]))


def _joining_levels(graph: RegionGraph, is_source: np.ndarray) -> np.ndarray:
    by_level = np.argsort(graph.levels, kind="stable")
    return flood_levels(graph.pairs[by_level] - 1, graph.levels[by_level], is_source[:, None].copy())[:, 0]


def box_cues(tree: Hierarchy, box: Window) -> tuple[BoxCues, np.ndarray]:
    """And how many of each region's pixels the object may have, which is none if most are outside the box."""
    survey, inside = survey_of(tree.labels.copy(), tree.n_regions, tree.image), _areas_in(tree, tree.labels[box.slices])
    outside = survey.areas - inside
    is_outside = outside > inside
    if not is_outside.any():  # the box holds nearly all, so what lies along the image's edge stands in
        outside = _areas_on_edge(tree) + outside + 1e-9
        is_outside = outside >= min(1, outside.max())
    offsets = (survey.centres + 0.5 - box[:2]) / box.shape * 2 - 1
    remoteness = (offsets**2).sum(axis=1)
    # Colours count most in the middle of the box, and just outside it.
    shares = np.column_stack([inside * np.exp(-remoteness), outside * np.exp(-1.5 * np.abs(offsets).max(axis=1))])
    votes = colour_votes(survey.colours, shares / shares.sum(axis=0).clip(1e-300), np.indices(shares.shape)[1])
    levels, room = _joining_levels(tree.graph, is_outside), inside * ~is_outside
    enclosure = np.log(levels / max(levels @ room / max(room.sum(), 1), 1e-3) + 0.1)
    return BoxCues(remoteness, logit(votes[:, 0]).clip(-4, 4), enclosure, np.ones(len(room))), room


def outline_in_box(tree: Hierarchy, box: Window) -> Outline:
    if not tree.labels[box.slices].any():
        raise SegkitError("every pixel in the box is transparent or masked out")
    cues, room = box_cues(tree, box)
    prior, graph = expit(np.dot(BOX_WEIGHTS, cues)) * (room > 0), tree.graph
    crossing = graph.lengths / box.size**0.5 * np.exp(-_BORDER_COST * graph.strengths)
    stopping = _STOPPING * np.where(room, room / box.size, 1)
    found = walk(graph.pairs - 1, crossing, stopping[:, None] * np.column_stack([prior, 1 - prior]))[:, 0]
    logits = logit(np.append(0, found).clip(1e-6, 1 - 1e-6)) + _LEAN
    return Outline(box, logits.astype(np.float32)[tree.labels[box.slices]])


def segment_cues(tree: Hierarchy, survey: Survey, point: np.ndarray) -> tuple[SegmentCues, np.ndarray]:
    """And for each region, the first of those segments that holds it."""
    graph, regions = tree.graph, np.arange(1, tree.n_regions + 1)
    levels, steps = np.unique(_joining_levels(graph, regions == tree.labels[tuple(point)]), return_inverse=True)

    def within(values: np.ndarray) -> np.ndarray:
        return np.bincount(steps, values).cumsum()

    def along(values: np.ndarray) -> np.ndarray:
        """A border is a segment's from when one of its regions has joined, until both have."""
        first, last = np.sort(steps[graph.pairs - 1], axis=1).T
        return (np.bincount(first, values, len(levels)) - np.bincount(last, values, len(levels))).cumsum()

    areas, on_edge = within(survey.areas), within(_areas_on_edge(tree))
    middles = np.column_stack([within(survey.areas * places) / areas for places in survey.centres.T])
    return SegmentCues(
        log_area=np.log(areas),
        strength=along(graph.lengths * graph.strengths) / along(graph.lengths).clip(1),
        edge=on_edge / max(on_edge[-1], 1),
        remoteness=np.linalg.norm(middles - point, axis=1) / areas**0.5,
    ), steps


def _outline_at_points(tree: Hierarchy, points: np.ndarray) -> Outline:
    points = points[tree.labels[tuple(points.T)] > 0]
    if not len(points):
        raise SegkitError("every stroke and point lies on a pixel that is transparent or masked out")
    survey = survey_of(tree.labels.copy(), tree.n_regions, tree.image)
    is_object = np.zeros(tree.n_regions + 1, bool)
    for point in points:
        if not is_object[tree.labels[tuple(point)]]:
            cues, steps = segment_cues(tree, survey, point)
            merits = np.dot(SEGMENT_WEIGHTS, cues)
            is_object[1:] |= steps <= merits[: max(len(merits) - 1, 1)].argmax()  # the last is the whole image
    return Outline(Window.whole(tree.labels.shape), np.where(is_object, _SURE, -_SURE).astype(np.float32)[tree.labels])


def outline_by_segments(tree: Hierarchy, marks: Marks) -> Outline:
    """Of marks that are alone."""
    points = marks.points.get(int(marks.labels[1 - marks.background]), np.empty((0, 2)))
    return outline_in_box(tree, marks.box) if marks.box and not len(points) else _outline_at_points(tree, points)

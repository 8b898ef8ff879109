"""Parting objects that touch, by flooding a *relief*, which is high in an object's middle and low between two."""

from typing import NamedTuple

import numpy as np
import scipy

from segkit._support.jit import lean_kernel
from segkit.regions.components import find, renumber, split_into_components

_SMALL_HOLE = 100  # pixels. Such a hole is a flaw in the mask, and no part of the shape.
_LEAST_DEPTH = 0.1
_ABOVE_ZERO = np.float32(3)  # lifts every height


class Splitting(NamedTuple):
    """The relief is a weighted mean of two logarithms: of the distance to the outline, and of a *depth*.

    That is 1 in an object's middle and 0 on its border. It comes from the image's edges, or from a trained model.
    """

    depth_share: float
    least_drop: float  # two peaks are two objects if the pass between them lies this far below the lower


UNTRAINED = Splitting(depth_share=0.1, least_drop=0.1)


def outlines(classes: np.ndarray) -> np.ndarray:
    """The pixels beside one with another value."""
    differs = np.zeros(classes.shape, bool)
    for near, far in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        step = classes[near] != classes[far]
        differs[near] |= step
        differs[far] |= step
    return differs


def with_holes_filled(mask: np.ndarray, largest: float) -> np.ndarray:
    """A gap at the image's edge is no hole."""
    gaps, _ = split_into_components(mask.astype(np.int32), ~mask)
    is_small = np.bincount(gaps.ravel()) <= largest
    is_small[np.concatenate([gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]])] = False
    return mask | is_small[gaps]


def distances_to_outline(classes: np.ndarray) -> np.ndarray:
    """float32: 1 on an outline, and 0 where there is no class. The image's edge is no outline."""
    filled = with_holes_filled(classes > 0, _SMALL_HOLE)
    is_outline = outlines(filled) | (outlines(classes) & ~outlines(classes > 0))
    if not is_outline.any():
        return (classes > 0).astype(np.float32)
    return np.where(filled, scipy.ndimage.distance_transform_edt(~is_outline).astype(np.float32) + 1, np.float32(0))


def depth_from_edges(pixels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """It falls to 0 where the image has an edge as strong as those along the outline of the same clump."""
    brightness = pixels[..., 0] + pixels[..., 1].astype(np.float32) + pixels[..., 2]
    edges = scipy.ndimage.gaussian_gradient_magnitude(brightness, 1, truncate=2.5)
    clumps, count = split_into_components(classes, classes > 0, 8)
    on_outline = outlines(classes)
    sums, lengths = (np.bincount(clumps[on_outline], each, count + 1) for each in (edges[on_outline], None))
    usual = (sums / lengths.clip(1) + 1e-6).astype(np.float32)
    return (1 - edges / usual[clumps]).clip(0, 1)


@lean_kernel
def _flood(
    order: np.ndarray,
    relief: np.ndarray,
    classes: np.ndarray,
    least_drop: float,
    basins: np.ndarray,
    parents: np.ndarray,
) -> None:
    """From a clump's top down, each pixel joins its highest neighbour's basin, which is named by its peak's rank."""
    height, width = relief.shape
    for rank in range(1, len(order) + 1):
        row, column = divmod(order[rank - 1], width)
        own, highest = rank, -np.inf
        parents[rank] = rank
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for x in range(max(column - 1, 0), min(column + 2, width)):
                if basins[y, x] and classes[y, x] == classes[row, column]:
                    if own != rank:
                        a, b = find(parents, own), find(parents, basins[y, x])
                        peak = order[max(a, b) - 1]  # the lower of the two
                        if relief[peak // width, peak % width] - relief[row, column] <= least_drop:
                            parents[max(a, b)] = min(a, b)
                    if relief[y, x] > highest:
                        own, highest = basins[y, x], relief[y, x]
        basins[row, column] = own
    for rank in range(1, len(parents)):
        parents[rank] = parents[parents[rank]]  # parents come first


def basins_of(classes: np.ndarray, relief: np.ndarray, least_drop: float) -> tuple[np.ndarray, int]:
    """A watershed of a float32 relief, within each class: the basins numbered in reading order, and how many."""
    is_inside = classes > 0
    pixels, relief = np.flatnonzero(is_inside), np.require(relief, np.float32, ["C", "W"])
    basins, parents = np.zeros(classes.shape, np.int32), np.zeros(len(pixels) + 1, np.int32)
    # A clump at a time, so that the flood stays in the cache. Positive floats sort as their bits do.
    clumps = split_into_components(classes, is_inside, 8)[0].ravel()[pixels].astype(np.int64)
    order = np.argsort((clumps << 32) - (relief.ravel()[pixels] + _ABOVE_ZERO).view(np.int32), kind="stable")
    _flood(pixels[order], relief, classes, float(least_drop), basins, parents)
    renumber(basins, parents, basins)
    return split_into_components(basins, is_inside, 8)


def split_objects(classes: np.ndarray, depth: np.ndarray, splitting: Splitting) -> tuple[np.ndarray, int]:
    """Objects numbered in reading order, and how many. `classes` is int32, and 0 where there is none."""
    pixels = np.flatnonzero(classes)
    heights = [
        np.log(scipy.ndimage.gaussian_filter(plane, 1, truncate=2.5).ravel()[pixels] + np.float32(least))
        for plane, least in ((depth.astype(np.float32), _LEAST_DEPTH), (distances_to_outline(classes), 1))
    ]
    relief = np.zeros(classes.shape, np.float32)
    relief.ravel()[pixels] = splitting.depth_share * heights[0] + (1 - splitting.depth_share) * heights[1]
    return basins_of(classes, relief, splitting.least_drop)

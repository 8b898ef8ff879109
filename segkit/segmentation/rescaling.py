"""Large images: analysed on a small copy, whose regions are then fitted to the full-size edges."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from segkit._support.jit import kernel
from segkit._support.progress import report
from segkit._support.threads import row_bands, thread_map
from segkit.metrics.native import DISTANCES, Ruler, measure, new_batch
from segkit.segmentation.adjacency import find_adjacency
from segkit.segmentation.components import split_into_components
from segkit.segmentation.first_regions import FirstRegions
from segkit.segmentation.joining import touching_pairs
from segkit.segmentation.labelled import eight_bit
from segkit.segmentation.tree import Edges, Tree, joining_steps, spanning_tree
from segkit.segmentation.working import band_colours

_CANDIDATES = 4
_SLACK = 1.5  # images up to this many times the working size are analysed whole
_REACH = 0.6  # the spread of a region's claim on nearby pixels, in small pixels
_CRUMB, _SLIVER = 60, 2  # areas, in small pixels
_LEAST_NOISE = 0.5  # in units of the distance's scale


def working_shape(shape: tuple[int, ...], pixels: float) -> tuple[int, int]:
    height, width = shape
    if height * width <= _SLACK * pixels:
        return height, width
    shrink = (pixels / (height * width)) ** 0.5
    return max(1, round(height * shrink)), max(1, round(width * shrink))


def shrink(pixels: np.ndarray, valid: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    image = Image.fromarray(eight_bit(pixels))
    if valid.all():
        return np.array(image.resize(shape[::-1], Image.Resampling.LANCZOS, reducing_gap=4)), np.ones(shape, bool)
    # Pillow weights by alpha, so hidden colours stay out.
    image.putalpha(Image.fromarray(valid.view(np.uint8) * np.uint8(255)))
    small = np.array(image.resize(shape[::-1], Image.Resampling.HAMMING))
    return small[..., :3].copy(), small[..., 3] >= 32


@kernel
def _candidates(labels: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each corner between small pixels: the strongest regions in the 4 x 4 around it.

    Each comes with its colour there, and its claim on the four pixels at the corner.
    """
    height, width = labels.shape
    found = np.zeros((height + 1, width + 1, _CANDIDATES), np.int32)
    details = np.zeros((height + 1, width + 1, _CANDIDATES, 8), np.float32)
    falloff = np.exp(-(np.arange(3.0) ** 2) / (2 * _REACH**2))
    for top in range(height + 1):
        for left in range(width + 1):
            for ring in range(2):  # the inner four first, so that they are never crowded out
                for y in range(max(top - 1 - ring, 0), min(top + 1 + ring, height)):
                    for x in range(max(left - 1 - ring, 0), min(left + 1 + ring, width)):
                        if labels[y, x] == 0 or (ring and top - 1 <= y <= top and left - 1 <= x <= left):
                            continue
                        slot = 0
                        while (
                            slot < _CANDIDATES
                            and found[top, left, slot] != 0
                            and found[top, left, slot] != labels[y, x]
                        ):
                            slot += 1
                        if slot == _CANDIDATES:
                            continue
                        found[top, left, slot] = labels[y, x]
                        details[top, left, slot, 3] += 1
                        for channel in range(3):
                            details[top, left, slot, channel] += colours[channel, y, x]
                        for i in range(4):
                            claim = falloff[abs(y - top + 1 - i // 2)] * falloff[abs(x - left + 1 - i % 2)]
                            details[top, left, slot, 4 + i] += claim
    return found, details


@kernel
def _assign(
    found: np.ndarray,
    details: np.ndarray,
    colours: np.ndarray,
    top: int,
    noise: float,
    ruler: Ruler,
    batch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Give each pixel of a band to the candidate that best combines nearness in place and in colour."""
    height, width = out.shape
    rows, columns = found.shape[0] - 1, found.shape[1] - 1
    for y in range(top, top + colours.shape[1]):
        down = (y + 0.5) * rows / height + 0.5
        near, local, count = found[int(down)], details[int(down)], 0
        down -= int(down)
        for x in range(width):
            corner = int((x + 0.5) * columns / width + 0.5)
            for slot in range(_CANDIDATES if near[corner, 1] else 0):
                if near[corner, slot]:
                    for channel in range(3):
                        batch[channel, count] = colours[channel, y - top, x]
                        batch[3 + channel, count] = local[corner, slot, channel] / local[corner, slot, 3]
                    count += 1
        measure(ruler, batch, count)
        count = 0
        for x in range(width):
            across = (x + 0.5) * columns / width + 0.5
            corner, best = int(across), -1.0
            across -= corner
            out[y, x] = near[corner, 0]
            for slot in range(_CANDIDATES if near[corner, 1] else 0):
                if near[corner, slot]:
                    claims = local[corner, slot]
                    upper, lower = (
                        claims[4] + across * (claims[5] - claims[4]),
                        claims[6] + across * (claims[7] - claims[6]),
                    )
                    misfit = 1 + (batch[DISTANCES, count] / noise) ** 2
                    score = (upper + down * (lower - upper)) / misfit
                    if score > best:
                        best, out[y, x] = score, near[corner, slot]
                    count += 1


@kernel
def _survey(pieces: np.ndarray, count: int, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    areas, origins = np.zeros(count + 1), np.zeros(count + 1, np.int32)
    for y in range(pieces.shape[0]):
        for x in range(pieces.shape[1]):
            areas[pieces[y, x]] += 1
            origins[pieces[y, x]] = labels[y, x]
    return areas, origins


def _fitted_labels(tree: Tree, small: FirstRegions, pixels: np.ndarray) -> np.ndarray:
    """Which of the small copy's regions each full-size pixel belongs to."""
    found, details = _candidates(tree.labels, small.colours)
    labels: np.ndarray = np.empty(pixels.shape[:2], np.int32)
    form, noise = small.metric.form, _LEAST_NOISE * small.metric.scale

    def assign(band: tuple[int, int]) -> None:
        batch, colours = new_batch(_CANDIDATES * labels.shape[1]), band_colours(pixels[slice(*band)], form.space)
        _assign(found, details, colours, band[0], noise, ruler, batch, labels)

    with form.ruler() as ruler:
        thread_map(assign, row_bands(labels.shape, 60_000))
    return labels


def _crumbs(areas: np.ndarray, origins: np.ndarray, tree: Tree, size: int) -> np.ndarray:
    """Which pieces broke off their region, or are all that is left of one worn down to a sliver."""
    by_size = np.argsort(areas[1:], kind="stable") + 1
    largest = np.zeros(tree.n_regions + 1, np.intp)
    largest[origins[by_size]] = by_size
    least = np.full(len(areas), _CRUMB)
    least[largest[1:]] = _SLIVER
    return areas < least * size / tree.labels.size


def _carried_edges(tree: Tree, pieces: np.ndarray, count: int, origins: np.ndarray) -> Edges:
    """Pieces whose regions did not touch in the small copy take the level at which those join as their strength."""
    pairs, lengths = find_adjacency(pieces, count)
    levels = tree.joining_levels(origins[pairs[:, 0]], origins[pairs[:, 1]])
    return Edges(pairs, lengths, tree.edges.strengths_between(origins[pairs], levels))


def enlarge(tree: Tree, small: FirstRegions, pixels: np.ndarray, valid: np.ndarray, min_size: int) -> Tree:
    """The tree of a `small` copy, carried over to the full-size `pixels`."""
    report("Refining boundaries", 0, 2)
    labels = _fitted_labels(tree, small, pixels)
    report("Refining boundaries", 1, 2)
    pieces, count = split_into_components(labels, valid)
    areas, origins = _survey(pieces, count, labels)
    areas[_crumbs(areas, origins, tree, labels.size)] = 0  # so they join a neighbour
    tasks: list[Callable[[], Any]] = [
        lambda: touching_pairs(pieces, count, 4),
        lambda: _carried_edges(tree, pieces, count, origins),
    ]
    pairs, edges = thread_map(operator.call, tasks)
    steps = joining_steps(tree.n_regions, tree.joins, origins[pairs[:, 0]], origins[pairs[:, 1]])
    order = np.argsort(steps, kind="stable")
    heights = np.concatenate([[0], tree.heights, [1]])[steps[order] + 1]
    tree = spanning_tree(pieces, areas, pairs[order], heights, edges, max(min_size, 1))
    report("Refining boundaries", 2, 2)
    return tree

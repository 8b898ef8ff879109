"""Pairs of pixels from a labelled image: some that belong together, and some that do not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from segkit.io.arrays import on_colour_scale
from segkit.measures.truth import GroundTruth
from segkit.methods.meanshift.first_regions import WORKING_PIXELS

# How far apart a pair is, in pixels of a working-size image. Pairs that belong together are close, since what breaks a
# segment into specks is the step to a pixel's neighbours. The others reach past the blur of an edge.
_SAME_REACH = (1, 8)
_DIFFERENT_REACH = (6, 30)
_DRAWS_PER_SAME, _DRAWS_PER_DIFFERENT = 3, 14
_LEAK_DRAWS = 20_000
_PAIRS_IN_ALL, _PAIRS_PER_IMAGE = 400_000, (100, 12_000)  # of each kind; the least and the most
_SPARSE_SHARE = 0.5  # with fewer pixels labelled than this, the labels are strokes, which seldom lie side by side


class PixelPairs(NamedTuple):
    """Each array of pairs is (n, 2, bands) colours on the 0-255 scale."""

    same: np.ndarray
    different: np.ndarray
    stakes: np.ndarray  # for each different pair: its share of what wrong joins would cost in this image
    nearby: np.ndarray  # whatever their labels; they show how large a typical step is


@dataclass(frozen=True)
class _Sampler:
    """Pixels are numbered in reading order, and pairs of them are (n, 2) arrays."""

    shape: tuple[int, ...]
    labels: np.ndarray  # (people, pixels)
    counted: np.ndarray  # likewise
    random: np.random.Generator

    def near(self, pixels: np.ndarray, count: int, reach: tuple[int, int]) -> np.ndarray:
        """One of `pixels`, and another in any direction. Each doubling of the distance is equally likely."""
        height, width = self.shape
        zoom = max(1.0, (height * width / WORKING_PIXELS) ** 0.5)
        first = self.random.choice(pixels, count)
        length = np.exp(self.random.uniform(np.log(reach[0]), np.log(reach[1] * zoom), count))
        angle = self.random.uniform(0, 2 * np.pi, count)
        row = np.rint(first // width + length * np.sin(angle)).astype(int).clip(0, height - 1)
        column = np.rint(first % width + length * np.cos(angle)).astype(int).clip(0, width - 1)
        return np.column_stack([first, row * width + column])

    def anywhere(self, pixels: np.ndarray, count: int) -> np.ndarray:
        """Two of `pixels`. Each label is as likely as any other, since a stroke's length means nothing."""
        labels = np.where(self.counted[:, pixels], self.labels[:, pixels], -1).max(axis=0)
        weights = 1 / np.bincount(labels)[labels]
        return self.random.choice(pixels, (count, 2), p=weights / weights.sum())

    def separated(self, pairs: np.ndarray) -> np.ndarray:
        """The share of people who give each pair two labels, among those who labelled both. NaN if no one did."""
        has_both = self.counted[:, pairs].all(axis=2)
        differ = self.labels[:, pairs[:, 0]] != self.labels[:, pairs[:, 1]]
        with np.errstate(invalid="ignore"):
            return (differ & has_both).sum(axis=0) / has_both.sum(axis=0)

    def stakes(self, pairs: np.ndarray) -> np.ndarray:
        """Joining two segments wrongly costs the Rand index in proportion to the product of their areas."""
        stakes = np.zeros(len(pairs))
        for labels, counted in zip(self.labels, self.counted, strict=True):
            shares = np.bincount(labels, counted) / max(int(counted.sum()), 1)
            first, second = labels[pairs].T
            stakes += (first != second) * shares[first] * shares[second]
        return stakes / len(self.labels)


def _sampler(valid: np.ndarray, truth: GroundTruth, random: np.random.Generator) -> _Sampler:
    labels = np.array([each.ravel() for each in truth])
    counted = np.array([(valid if mask is None else valid & mask).ravel() for _, mask in truth.people])
    return _Sampler(valid.shape, labels, counted, random)


def _colours(pixels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return on_colour_scale(pixels[np.unravel_index(pairs, pixels.shape[:2])])


def are_strokes(labelled: np.ndarray, valid: np.ndarray) -> bool:
    return bool(np.count_nonzero(labelled) < _SPARSE_SHARE * np.count_nonzero(valid))


def pairs_per_image(n_images: int) -> int:
    return int(np.clip(_PAIRS_IN_ALL // n_images, *_PAIRS_PER_IMAGE))


def draw_pixel_pairs(
    pixels: np.ndarray, valid: np.ndarray, truth: GroundTruth, count: int, random: np.random.Generator
) -> PixelPairs:
    """About `count` of each kind, from (H, W, bands) pixels. Some valid pixel must be labelled."""
    sampler = _sampler(valid, truth, random)
    labelled = np.flatnonzero(sampler.counted.any(axis=0))

    same = sampler.near(labelled, _DRAWS_PER_SAME * count, _SAME_REACH)
    same = same[sampler.separated(same) == 0][:count]
    different = sampler.near(labelled, _DRAWS_PER_DIFFERENT * count, _DIFFERENT_REACH)
    different = different[sampler.separated(different) >= 0.5]
    stakes = sampler.stakes(different)
    if are_strokes(sampler.counted.max(axis=0), valid) or not len(different):
        far = sampler.anywhere(labelled, 2 * count)
        separated = sampler.separated(far)
        same = np.vstack([same, far[separated == 0][: count // 2]])
        different = far[separated >= 0.5]
        stakes = np.full(len(different), 1 / 4)  # as for two halves of an image
    nearby = sampler.near(np.flatnonzero(valid), count // 2, _SAME_REACH)
    nearby = nearby[valid.ravel()[nearby[:, 1]]]
    stakes /= max(len(stakes), 1)
    return PixelPairs(_colours(pixels, same), _colours(pixels, different), stakes, _colours(pixels, nearby))


def only_label(truth: GroundTruth) -> int | None:
    """An image's label, if it has just one."""
    labels = truth.as_given[0] if truth.counted is None else truth.as_given[0][truth.counted[0]]
    return int(labels.min()) if labels.min() == labels.max() else None


def with_pairs_across(images: Sequence[PixelPairs], labels: Sequence[int | None], seed: int) -> list[PixelPairs]:
    """An image with an `only_label` has no different pairs. It gets them from the images that have another."""
    random = np.random.default_rng(seed)
    alone = [(pairs.same[:, 0], label) for pairs, label in zip(images, labels, strict=True) if label is not None]

    def completed(pairs: PixelPairs, own: int | None) -> PixelPairs:
        others = [colours for colours, label in alone if label != own and len(colours)]
        if own is None or not others or not len(pairs.same):
            return pairs
        different = np.stack([pairs.same[:, 0], random.choice(np.concatenate(others), len(pairs.same))], axis=1)
        return pairs._replace(different=different, stakes=np.full(len(different), 1 / 4 / len(different)))

    return list(map(completed, images, labels))


def draw_leaks(
    pixels: np.ndarray, valid: np.ndarray, truth: GroundTruth, segments: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The colours of different pairs that lie in one of the `segments`, and their stakes, as in `PixelPairs`."""
    sampler, segments = _sampler(valid, truth, random), segments.ravel()
    different = sampler.near(np.arange(valid.size), _LEAK_DRAWS, _DIFFERENT_REACH)
    different = different[sampler.separated(different) >= 0.5]
    leaks = different[segments[different[:, 0]] == segments[different[:, 1]]]
    # What is at stake is the parts of the two labels that are in this segment.
    parts = [
        np.unique(segments * (int(labels.max()) + np.int64(1)) + labels, return_inverse=True)[1]
        for labels in sampler.labels
    ]
    stakes = replace(sampler, labels=np.array(parts)).stakes(leaks)
    return _colours(pixels, leaks), stakes / max(len(different), 1)

"""The columns of the regions table. They are summed a block at a time, so tiles and whole images share them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit.io.rasters.ground import Ruler, Sides
from segkit.io.windows import Window
from segkit.regions.adjacency import keyed_pairs, pair_keys

Columns = dict[str, np.ndarray]
COLOURS = ("red", "green", "blue")
_MEANS = ("row", "column", *COLOURS)
_BOX = ("top", "left", "bottom", "right")
_TOP, _LEFT, _BOTTOM, _RIGHT = range(4)
_ROW, _COLUMN, _FIRST_COLOUR = range(3)


class Block(NamedTuple):
    """A part of an image."""

    labels: np.ndarray  # int32 from 1, where 0 is left out
    pixels: np.ndarray
    top: int = 0
    left: int = 0


class RegionSums(NamedTuple):
    """A row for each label."""

    areas: np.ndarray
    sums: np.ndarray  # of the row, the column and the three colours as stored
    boxes: np.ndarray


@lean_kernel
def _add_pixels(block: Block, totals: RegionSums) -> None:
    areas, sums, boxes = totals
    for row in range(block.labels.shape[0]):
        for column in range(block.labels.shape[1]):
            label, y, x = block.labels[row, column], block.top + row, block.left + column
            if areas[label] == 0:
                boxes[label, _TOP], boxes[label, _LEFT] = y, x
            boxes[label, _TOP] = min(boxes[label, _TOP], y)
            boxes[label, _LEFT] = min(boxes[label, _LEFT], x)
            boxes[label, _BOTTOM] = max(boxes[label, _BOTTOM], y + 1)
            boxes[label, _RIGHT] = max(boxes[label, _RIGHT], x + 1)
            areas[label] += 1
            sums[label, _ROW] += y
            sums[label, _COLUMN] += x
            for channel in range(3):
                sums[label, _FIRST_COLOUR + channel] += block.pixels[row, column, channel]


def region_sums(blocks: Iterable[Block], count: int) -> RegionSums:
    """Of the labels 1 to `count`."""
    rows = count + 1
    totals = RegionSums(np.zeros(rows, np.int64), np.zeros((rows, len(_MEANS))), np.zeros((rows, 4), np.int32))
    for block in blocks:
        _add_pixels(block, totals)
    return RegionSums(*(each[1:] for each in totals))


def position_and_colour(blocks: Iterable[Block], count: int, colour_unit: float = 1.0) -> Columns:
    """`colour_unit` is the stored value of one of 255 levels."""
    areas, sums, boxes = region_sums(blocks, count)
    means = dict(zip(_MEANS, sums.T / np.maximum(areas, 1), strict=True))
    return {
        "area": areas,
        "row": means["row"],
        "column": means["column"],
        **dict(zip(_BOX, boxes.T, strict=True)),
        **{name: means[name] / colour_unit for name in COLOURS},
    }


@lean_kernel
def _add_deviations(block: Block, means: np.ndarray, unit: float, squares: np.ndarray, products: np.ndarray) -> None:
    """Each region's squares about its `means`, and the products of row and column."""
    for row in range(block.labels.shape[0]):
        for column in range(block.labels.shape[1]):
            region = block.labels[row, column] - 1
            if region >= 0:
                down, across = block.top + row - means[region, _ROW], block.left + column - means[region, _COLUMN]
                squares[region, _ROW] += down * down
                squares[region, _COLUMN] += across * across
                products[region] += down * across
                for channel in range(3):
                    at = _FIRST_COLOUR + channel
                    squares[region, at] += (block.pixels[row, column, channel] / unit - means[region, at]) ** 2


class Moments(NamedTuple):
    """Each region's variances down and across, and their covariance."""

    down: np.ndarray
    across: np.ndarray
    covariance: np.ndarray

    def scaled(self, sides: Sides) -> "Moments":
        """From pixels to pixels with these sides. The image's columns stay vertical."""
        level = np.sqrt(np.maximum(sides.width**2 - sides.skew**2, 0))  # the rest of a step across
        return Moments(
            sides.height**2 * self.down + 2 * sides.height * sides.skew * self.covariance + sides.skew**2 * self.across,
            level**2 * self.across,
            level * (sides.height * self.covariance + sides.skew * self.across),
        )


def ellipses(moments: Moments, sides: Sides | None = None) -> Columns:
    """The ellipses with these moments, by the conventions of scikit-image's `regionprops`."""
    down, across, covariance = moments.scaled(sides) if sides else moments
    middle, half_gap = (down + across) / 2, np.hypot((down - across) / 2, covariance)
    major, minor = middle + half_gap, np.maximum(middle - half_gap, 0)
    return {
        "major_axis": 4 * np.sqrt(major),
        "minor_axis": 4 * np.sqrt(minor),
        "eccentricity": np.sqrt(1 - np.divide(minor, major, out=np.ones_like(major), where=major > 0)),
        "orientation": np.arctan2(2 * covariance, down - across) / 2,
    }


def ellipses_in_pixels(moments: Moments, sides: Sides | None) -> Columns:
    """The axes are in pixels, but the eccentricity and the orientation are those of the thing itself."""
    true = ellipses(moments, sides)
    return ellipses(moments) | {name: true[name] for name in ("eccentricity", "orientation")}


def with_rim(read: Callable[[Window], np.ndarray], window: Window, shape: tuple[int, ...]) -> np.ndarray:
    """A window's labels and one more pixel all round, which is 0 beyond the image."""
    wider = window.grown(1, shape)
    beyond = 1 - np.abs(np.subtract(wider, window))
    return np.pad(read(wider), beyond.reshape(2, 2).T)


def perimeters_and_neighbours(rimmed: Iterable[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """For the labels 1 to `count`: how many pixel sides bound each, and how many others share one with it.

    The blocks come from `with_rim`.
    """
    perimeters, keys = np.zeros(count + 1, np.int64), []
    for labels in rimmed:
        own, pairs = labels[1:-1, 1:-1], []
        for beside in (labels[:-2, 1:-1], labels[2:, 1:-1], labels[1:-1, :-2], labels[1:-1, 2:]):
            differs = own != beside
            pairs.append(np.column_stack([own[differs], beside[differs]]))
        here, there = (sides := np.vstack(pairs)).T
        np.add.at(perimeters, here, 1)
        keys.append(np.unique(pair_keys(sides[(here > 0) & (here < there)])))
    touching = keyed_pairs(np.unique(np.concatenate(keys)))
    return perimeters[1:], np.bincount(touching.ravel(), minlength=count + 1)[1:]


def region_columns(
    blocks: Callable[[], Iterable[Block]],
    rimmed: Iterable[np.ndarray],
    count: int,
    colour_unit: float,
    ruler: Ruler | None,
) -> Columns:
    """It goes through the `blocks` twice, since squares about the means lose no digits."""
    table = position_and_colour(blocks(), count, colour_unit)
    means, areas = np.column_stack([table[name] for name in _MEANS]), np.maximum(table["area"], 1)
    squares, products = np.zeros(means.shape), np.zeros(count)
    for block in blocks():
        _add_deviations(block, means, colour_unit, squares, products)
    variances = dict(zip(_MEANS, squares.T / areas, strict=True))
    moments = Moments(variances["row"], variances["column"], products / areas)
    perimeters, neighbours = perimeters_and_neighbours(rimmed, count)
    return {
        **table,
        "perimeter": perimeters,
        "compactness": 4 * np.pi * table["area"] / np.maximum(perimeters, 1) ** 2,
        **ellipses_in_pixels(moments, ruler.at(table["row"], table["column"]) if ruler else None),
        **{f"{name}_std": np.sqrt(variances[name]) for name in COLOURS},
        "neighbours": neighbours,
    }

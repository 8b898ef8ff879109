"""The columns of the regions table. Each function takes int32 labels from 1 to `count`, where 0 is left out."""

import numpy as np

from segkit._support.jit import kernel
from segkit._support.threads import row_bands
from segkit.regions.adjacency import keyed_pairs, pair_keys

Columns = dict[str, np.ndarray]
COLOURS = ("red", "green", "blue")
_MEANS = ("row", "column", *COLOURS)
_BOX = ("top", "left", "bottom", "right")
_TOP, _LEFT, _BOTTOM, _RIGHT = range(4)
_ROW, _COLUMN, _FIRST_COLOUR = range(3)


@kernel
def _sums(labels: np.ndarray, count: int, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    areas, sums = np.zeros(count + 1, np.int64), np.zeros((count + 1, len(_MEANS)))
    boxes = np.zeros((count + 1, 4), np.int32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if areas[label] == 0:
                boxes[label, _TOP], boxes[label, _LEFT] = y, x
            boxes[label, _LEFT] = min(boxes[label, _LEFT], x)
            boxes[label, _BOTTOM] = y + 1
            boxes[label, _RIGHT] = max(boxes[label, _RIGHT], x + 1)
            areas[label] += 1
            sums[label, _ROW] += y
            sums[label, _COLUMN] += x
            for channel in range(3):
                sums[label, _FIRST_COLOUR + channel] += pixels[y, x, channel]
    return areas[1:], sums[1:], boxes[1:]


def _colour_unit(pixels: np.ndarray) -> float:
    return 257.0 if pixels.dtype == np.uint16 else 1.0


def place_and_colour(labels: np.ndarray, count: int, pixels: np.ndarray) -> Columns:
    areas, sums, boxes = _sums(labels, count, pixels)
    means = dict(zip(_MEANS, sums.T / np.maximum(areas, 1), strict=True))
    return {
        "area": areas,
        "row": means["row"],
        "column": means["column"],
        **dict(zip(_BOX, boxes.T, strict=True)),
        **{name: means[name] / _colour_unit(pixels) for name in COLOURS},
    }


@kernel
def _deviations(
    labels: np.ndarray, means: np.ndarray, pixels: np.ndarray, unit: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's summed squares about its `means`, and the summed products of row and column."""
    squares, products = np.zeros(means.shape), np.zeros(len(means))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            region = labels[y, x] - 1
            if region >= 0:
                down, across = y - means[region, _ROW], x - means[region, _COLUMN]
                squares[region, _ROW] += down * down
                squares[region, _COLUMN] += across * across
                products[region] += down * across
                for channel in range(3):
                    column = _FIRST_COLOUR + channel
                    squares[region, column] += (pixels[y, x, channel] / unit - means[region, column]) ** 2
    return squares, products


def _ellipses(down: np.ndarray, across: np.ndarray, covariance: np.ndarray) -> Columns:
    """The ellipses with these variances, by the conventions of scikit-image's `regionprops`."""
    middle, half_gap = (down + across) / 2, np.hypot((down - across) / 2, covariance)
    major, minor = middle + half_gap, np.maximum(middle - half_gap, 0)
    return {
        "major_axis": 4 * np.sqrt(major),
        "minor_axis": 4 * np.sqrt(minor),
        "eccentricity": np.sqrt(1 - np.divide(minor, major, out=np.ones_like(major), where=major > 0)),
        "orientation": np.arctan2(2 * covariance, down - across) / 2,
    }


def perimeters(labels: np.ndarray, count: int) -> np.ndarray:
    """How many pixel sides bound each label from 0 to `count`, around its holes and along the image's edge too."""
    bounding = [labels[0], labels[-1], labels[:, 0], labels[:, -1]]
    for here, there in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        differs = here != there
        bounding += [here[differs], there[differs]]
    return np.bincount(np.concatenate(bounding), minlength=count + 1)


def _neighbour_counts(labels: np.ndarray, count: int) -> np.ndarray:
    """Unlike `find_adjacency`, this allows regions that hold together only at corners."""
    keys = []
    for top, bottom in row_bands(labels.shape, 1_000_000):
        band = labels[top : bottom + 1]
        for here, there in ((band[1:], band[:-1]), (band[:, 1:], band[:, :-1])):
            touches = (here != there) & (here > 0) & (there > 0)
            keys.append(np.unique(pair_keys(np.column_stack([here[touches], there[touches]]))))
    pairs = keyed_pairs(np.unique(np.concatenate(keys)))
    return np.bincount(pairs.ravel(), minlength=count + 1)[1:]


def region_columns(labels: np.ndarray, count: int, pixels: np.ndarray) -> Columns:
    table = place_and_colour(labels, count, pixels)
    means, areas = np.column_stack([table[name] for name in _MEANS]), np.maximum(table["area"], 1)
    squares, products = _deviations(labels, means, pixels, _colour_unit(pixels))
    variances = dict(zip(_MEANS, squares.T / areas, strict=True))
    perimeter = perimeters(labels, count)[1:]
    return {
        **table,
        "perimeter": perimeter,
        "compactness": 4 * np.pi * table["area"] / np.maximum(perimeter, 1) ** 2,
        **_ellipses(variances["row"], variances["column"], products / areas),
        **{f"{name}_std": np.sqrt(variances[name]) for name in COLOURS},
        "neighbours": _neighbour_counts(labels, count),
    }

"""Sums over regions and over edges. Merging two of either is adding their rows."""

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, kernel
from segkit._support.simd import LANES, Vector, lane, load, splat, store
from segkit.segmentation.merging import borders
from segkit.segmentation.merging.channels import COSINE, ENERGY, SINE, Channels
from segkit.segmentation.merging.piece_features import MID_CONTRAST

# A region's row starts with the sum of its working colours. Strengths are boundary probability times length.
AREA, PERIMETER, FRAME, RIM_STRENGTH, INNER_STRENGTH = range(3, 8)
INNER_LENGTH, Y, X, YY, XX, XY = range(8, 14)
BASIC_COLUMNS = 16
MEANS, SQUARES, COARSE, BINS = 16, 24, 32, 40
# Luma, two chroma channels, joint colour, and fine and coarse texture.
HISTOGRAM_ENDS = (56, 72, 88, 152, 184, 216)
REGION_COLUMNS = HISTOGRAM_ENDS[-1]

# An edge's row.
LENGTH, STRENGTH, EDGE_Y, EDGE_X, EDGE_SQUARES = range(5)
EMBEDDING = 16
EDGE_COLUMNS = 3 * LANES + EMBEDDING
f32 = np.float32


@inlined
def _add(row: np.ndarray, at: int, values: Vector) -> None:
    store(row, at, load(row, at) + values)


@inlined
def _texture_bin(values: Vector) -> int:
    """Eight strengths by four directions."""
    cosine, sine = lane(values, COSINE), lane(values, SINE)
    return 4 * min(int(lane(values, ENERGY) * f32(14)), 7) + 2 * (cosine > sine) + (cosine > -sine)


@kernel
def _add_pixels(rows: np.ndarray, labels: np.ndarray, channels: Channels, low: np.ndarray, gain: np.ndarray) -> None:
    height, width = labels.shape
    fine, coarse = channels.fine[0], channels.coarse[0]
    for y in range(height):
        x = 0
        while x < width:
            label, start = labels[y, x], x
            row = rows[label]
            sums = squares = coarse_sums = splat(0.0)
            while x < width and labels[y, x] == label:
                values = load(fine, (y * width + x) * LANES)
                smooth = load(coarse, ((y >> 1) * coarse.shape[1] + (x >> 1)) * LANES)
                sums, squares, coarse_sums = sums + values, squares + values * values, coarse_sums + smooth
                if (x + y) & 1:  # half the pixels fill the histograms well enough
                    place = simd.minimum(simd.maximum((values - load(low, 0)) * load(gain, 0), 0.0), 15.0)
                    luma, red, yellow = int(lane(place, 0)), int(lane(place, 1)), int(lane(place, 2))
                    joint = (luma >> 2) * 16 + (red >> 2) * 4 + (yellow >> 2)
                    for start_of_bins, index in (
                        (BINS, luma), (HISTOGRAM_ENDS[0], red), (HISTOGRAM_ENDS[1], yellow), (HISTOGRAM_ENDS[2], joint),
                        (HISTOGRAM_ENDS[3], _texture_bin(values)), (HISTOGRAM_ENDS[4], _texture_bin(smooth)),
                    ):  # fmt: skip
                        row[np.uintp(start_of_bins + index)] += 1
                x += 1
            _add(row, MEANS, sums)
            _add(row, SQUARES, squares)
            _add(row, COARSE, coarse_sums)
            count, down, across = x - start, (y + 0.5) / height, 0.5 * (start + x) / width
            row[FRAME] += (start == 0) + (x == width) + count * ((y == 0) + (y == height - 1))
            row[Y] += count * down
            row[X] += count * across
            row[YY] += count * down * down
            row[XX] += count * (across * across + (count / width) ** 2 / 12)
            row[XY] += count * down * across


def basic_rows(means: np.ndarray, columns: int = BASIC_COLUMNS) -> np.ndarray:
    """Rows holding only colour and area, from `region_means`."""
    rows = np.zeros((len(means), columns), np.float32)
    rows[:, :AREA], rows[:, AREA] = means[:, :3] * means[:, 3:], means[:, 3]
    return rows


def region_rows(labels: np.ndarray, means: np.ndarray, channels: Channels) -> np.ndarray:
    rows = basic_rows(means, REGION_COLUMNS)
    # Sixteen bins span four standard deviations of this image's own colours.
    colours = channels.fine[2].reshape(-1, LANES)
    spread = np.maximum(colours.std(axis=0), f32(0.02))
    _add_pixels(rows, labels, channels, colours.mean(axis=0) - 2 * spread, 4 / spread)
    return rows


def piece_rows(
    pieces: np.ndarray, features: np.ndarray, hidden: np.ndarray, logits: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """What each piece adds to its edge, given the boundary network's last two layers."""
    logits = logits.clip(-10, 10)
    separates, is_near = 1 / (1 + np.exp(-logits.T))
    y, x = pieces[:, borders.Y] / shape[0], pieces[:, borders.X] / shape[1]
    ny, nx = pieces[:, borders.NORMAL_Y], pieces[:, borders.NORMAL_X]
    steps = [((separates - start) * 6).clip(0, 1) for start in (0.0, 0.15, 0.35, 0.6)]
    columns = [
        np.ones_like(y),
        separates,
        y,
        x,
        y * y + x * x,
        nx * nx - ny * ny,
        2 * nx * ny,
        is_near,
        *logits.T,
        features[:, 0],
        is_near**2,
        *steps,
    ]
    rows = np.hstack(
        [np.stack(columns, axis=1), features[:, MID_CONTRAST : MID_CONTRAST + LANES], hidden[:, :EMBEDDING]]
    )
    return rows * pieces[:, borders.LENGTH, None]


def add_rims(regions: np.ndarray, pairs: np.ndarray, edges: np.ndarray) -> None:
    for target, source in ((PERIMETER, LENGTH), (RIM_STRENGTH, STRENGTH)):
        regions[:, target] = np.bincount(pairs.ravel(), edges[:, source].repeat(2), len(regions))

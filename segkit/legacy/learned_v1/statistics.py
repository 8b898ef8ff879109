"""The sums that are kept for each region and each edge. Merging two of either is adding their rows."""

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, kernel
from segkit._support.simd import LANES, Vector, lane, load, splat, store
from segkit.legacy.learned_v1 import borders
from segkit.legacy.learned_v1.channels import COSINE, ENERGY, LUMA, RED_GREEN, SINE, YELLOW_BLUE, Channels
from segkit.legacy.learned_v1.fragment_features import MID_CONTRAST, SIDE_DISTANCE
from segkit.methods.hierarchy.merging.graph import LENGTH, STRENGTH, colour_sums
from segkit.methods.hierarchy.merging.learned_v2.statistics import FRAME, XX, YY, X, Y

# A region's row. It starts like that of learned-v2, but positions are shares of the image's height and width.
MEANS = 16  # the eight channels
SQUARES = 24  # their squares
COARSE = 32  # the eight channels at half size
# Six histograms.
LUMA_BINS = 40
RED_GREEN_BINS = 56
YELLOW_BLUE_BINS = 72
JOINT_COLOUR_BINS = 88
FINE_TEXTURE_BINS = 152
COARSE_TEXTURE_BINS = 184
REGION_COLUMNS = 216

# An edge's row, summed along the edge. Columns 0 and 1 are its LENGTH and STRENGTH: the probability that people
# separate its two sides.
EDGE_Y, EDGE_X = 2, 3
EDGE_SQUARES = 4  # y² + x²
DIRECTION_COSINE, DIRECTION_SINE = 5, 6  # of twice the normal's angle, so that opposite normals add up
NEARNESS = 7  # the probability that people drew a boundary close by
STRENGTH_LOGIT, NEARNESS_LOGIT = 8, 9
EDGE_SIDE_DISTANCE = 10
NEARNESS_SQUARED = 11
STRENGTH_RAMPS = slice(12, 16)  # how far the strength is above each of `_RAMP_STARTS`
CONTRASTS = slice(16, 24)  # the channels' differences across the edge
EMBEDDING = slice(24, 40)  # the first units of the boundary network's last hidden layer
EDGE_COLUMNS = 40

_RAMP_STARTS = (0.0, 0.15, 0.35, 0.6)
f32 = np.float32


@inlined
def _add(row: np.ndarray, at: int, values: Vector) -> None:
    store(row, at, load(row, at) + values)


@inlined
def _texture_bin(values: Vector) -> int:
    """Eight strengths by four directions."""
    cosine, sine = lane(values, COSINE), lane(values, SINE)
    return 4 * min(int(lane(values, ENERGY) * f32(14)), 7) + 2 * (cosine > sine) + (cosine > -sine)


@inlined
def _count_in_histograms(row: np.ndarray, values: Vector, smooth: Vector, low: np.ndarray, gain: np.ndarray) -> None:
    position = simd.minimum(simd.maximum((values - load(low, 0)) * load(gain, 0), 0.0), 15.0)
    luma, red, yellow = int(lane(position, LUMA)), int(lane(position, RED_GREEN)), int(lane(position, YELLOW_BLUE))
    joint = (luma >> 2) * 16 + (red >> 2) * 4 + (yellow >> 2)
    row[np.uintp(LUMA_BINS + luma)] += 1
    row[np.uintp(RED_GREEN_BINS + red)] += 1
    row[np.uintp(YELLOW_BLUE_BINS + yellow)] += 1
    row[np.uintp(JOINT_COLOUR_BINS + joint)] += 1
    row[np.uintp(FINE_TEXTURE_BINS + _texture_bin(values))] += 1
    row[np.uintp(COARSE_TEXTURE_BINS + _texture_bin(smooth))] += 1


@kernel
def _add_pixels(rows: np.ndarray, labels: np.ndarray, channels: Channels, low: np.ndarray, gain: np.ndarray) -> None:
    """Takes a run of one label at a time, so that its sums stay in registers."""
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
                    _count_in_histograms(row, values, smooth, low, gain)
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


def region_rows(labels: np.ndarray, means: np.ndarray, channels: Channels) -> np.ndarray:
    """All but the columns that `set_rims` fills in."""
    rows = colour_sums(means, REGION_COLUMNS)
    # Sixteen bins span four standard deviations of this image's own colours.
    colours = channels.fine[2].reshape(-1, LANES)
    spread = np.maximum(colours.std(axis=0), f32(0.02))
    _add_pixels(rows, labels, channels, colours.mean(axis=0) - 2 * spread, 4 / spread)
    return rows


def fragment_rows(
    fragments: np.ndarray, features: np.ndarray, hidden: np.ndarray, logits: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """What each fragment adds to its edge, given the boundary network's last two layers."""
    logits = logits.clip(-10, 10)
    strength, nearness = 1 / (1 + np.exp(-logits.T))
    y, x = fragments[:, borders.Y] / shape[0], fragments[:, borders.X] / shape[1]
    ny, nx = fragments[:, borders.NORMAL_Y], fragments[:, borders.NORMAL_X]
    rows = np.empty((len(fragments), EDGE_COLUMNS), np.float32)
    rows[:, LENGTH] = 1
    rows[:, STRENGTH] = strength
    rows[:, EDGE_Y] = y
    rows[:, EDGE_X] = x
    rows[:, EDGE_SQUARES] = y * y + x * x
    rows[:, DIRECTION_COSINE] = nx * nx - ny * ny
    rows[:, DIRECTION_SINE] = 2 * nx * ny
    rows[:, NEARNESS] = nearness
    rows[:, [STRENGTH_LOGIT, NEARNESS_LOGIT]] = logits
    rows[:, EDGE_SIDE_DISTANCE] = features[:, SIDE_DISTANCE]
    rows[:, NEARNESS_SQUARED] = nearness**2
    rows[:, STRENGTH_RAMPS] = ((strength[:, None] - np.array(_RAMP_STARTS, f32)) * 6).clip(0, 1)
    rows[:, CONTRASTS] = features[:, MID_CONTRAST : MID_CONTRAST + LANES]
    rows[:, EMBEDDING] = hidden[:, : EMBEDDING.stop - EMBEDDING.start]
    return rows * fragments[:, borders.LENGTH, None]

"""The sums that are kept for each region and each edge. Merging two of either is adding their rows."""

from typing import Any

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, kernel, lean_kernel
from segkit._support.simd import LANES, Vector, lane, load, splat, store
from segkit.segmentation.first_regions import FirstRegions
from segkit.segmentation.merging.graph import LENGTH, STRENGTH, colour_sums
from segkit.segmentation.merging.learned_v2 import borders
from segkit.segmentation.merging.learned_v2 import channels as c
from segkit.segmentation.merging.learned_v2.piece_features import STEP, WIDE_CONTRAST
from segkit.segmentation.merging.learned_v2.pyramids import sample

# A region's row. Columns 0 to 3 are its working colours and its area.
RIM = 4  # the length of its borders with other regions
RIM_STRENGTH = 5  # summed along them
INNER, INNER_STRENGTH = 6, 7  # the same for the borders that it has swallowed
FRAME = 8  # the length of its outline that is the image's
Y, X, YY, XX, XY = range(9, 14)  # moments of its pixels' places, which give its shape
COLOUR, FINE, MEDIUM, COARSE = 16, 24, 32, 40  # the channels
COLOUR_SQUARES, FINE_SQUARES = 48, 56
# Where each histogram starts: of luma, red-green, yellow-blue, working colour, fine texture and medium texture.
HISTOGRAMS = (64, 80, 96, 112, 176, 208)
REGION_COLUMNS = 240

# An edge's row, summed along the edge. Columns 0 and 1 are its LENGTH and its STRENGTH: the probability that people
# separate its two sides. The boundary network fills in the first columns.
NEARNESS = 2  # the probability that people drew a boundary close by
EDGE_Y, EDGE_X, EDGE_SQUARES = 3, 4, 5  # its place, and y² + x²
DIRECTION_COSINE, DIRECTION_SINE = 6, 7  # of twice the normal's angle, so that opposite normals add up
RAMPS = 8  # how far the strength is above each of `RAMP_STARTS`
STRENGTH_LOGIT, NEARNESS_LOGIT, STEP_DISTANCE = 13, 14, 15
CONTRASTS = 16  # at 8 pixels
JUDGED_COLUMNS = 24
# The context network then replaces the STRENGTH and the RAMPS, and adds these.
LOCAL_STRENGTH, CONTEXT_LOGIT = 24, 25
DIFFUSED_GAPS = 26  # in place and in colour, at each of its three looks
EMBEDDING = 32  # the first units of its last hidden layer
EDGE_COLUMNS = 48

RAMP_STARTS = (0.0, 0.15, 0.3, 0.5, 0.75)
LARGEST_SIZE = 3e4  # pixels: networks tell larger regions apart only by their share of the image
_LEAST_SPREADS = np.array([1, 1, 1, 0.02, 0.02, 0.02, 0.02, 0.02], np.float32)  # of the colour channels
f32: Any = np.float32


@inlined
def _add(row: np.ndarray, at: int, values: Vector) -> None:
    store(row, at, load(row, at) + values)


@inlined
def _texture_bin(texture: Vector) -> int:
    """Eight strengths by four directions."""
    cosine, sine = lane(texture, c.COSINE), lane(texture, c.SINE)
    direction = 2 * (cosine > sine) + (cosine > -sine)
    strength = min(int(lane(texture, c.ENERGY) * f32(14)), 8) - 1
    return 4 * strength + direction if strength > 0 else 0  # a faint gradient has no direction to speak of


@inlined
def _count(row: np.ndarray, bins: Vector, fine: Vector, medium: Vector) -> None:
    """`bins` holds each colour channel on a scale from 0 to 15."""
    for histogram in range(3):
        row[np.uintp(HISTOGRAMS[histogram] + int(lane(bins, c.LUMA + histogram)))] += 1
    joint = (int(lane(bins, 0)) >> 2 << 4) + (int(lane(bins, 1)) >> 2 << 2) + (int(lane(bins, 2)) >> 2)
    row[np.uintp(HISTOGRAMS[3] + joint)] += 1
    row[np.uintp(HISTOGRAMS[4] + _texture_bin(fine))] += 1
    row[np.uintp(HISTOGRAMS[5] + _texture_bin(medium))] += 1


@inlined
def _add_run_shape(row: np.ndarray, y: float, x: float, count: int) -> None:
    """For `count` pixels in a row, whose middle is at this place."""
    row[Y] += count * y
    row[X] += count * x
    row[YY] += count * (y * y + 1 / 12)
    row[XX] += count * (x * x + count * count / 12)
    row[XY] += count * x * y


@kernel
def _add_pixels(rows: np.ndarray, labels: np.ndarray, channels: c.Channels, low: np.ndarray, gain: np.ndarray) -> None:
    """Takes a run of one label at a time, so that its sums stay in registers."""
    height, width = labels.shape
    middle_y, middle_x = f32(height - 1) / f32(2), f32(width - 1) / f32(2)
    for y in range(height):
        end, down = 0, f32(y) - middle_y
        while end < width:
            start, row = end, rows[labels[y, end]]
            colours = fines = mediums = coarses = colour_squares = fine_squares = splat(0.0)
            while end < width and labels[y, end] == labels[y, start]:
                at = (y * width + end) * LANES
                colour, fine = load(channels.colour[0], at), load(channels.fine[0], at)
                medium = sample(channels.medium[0], 1, down, f32(end) - middle_x)
                colours, fines, mediums = colours + colour, fines + fine, mediums + medium
                colour_squares, fine_squares = colour_squares + colour * colour, fine_squares + fine * fine
                coarses += sample(channels.coarse[0], 2, down, f32(end) - middle_x)
                bins = (colour - load(low, 0)) * load(gain, 0)
                _count(row, simd.minimum(simd.maximum(bins, 0.0), 15.0), fine, medium)
                end += 1
            for group, sums in enumerate((colours, fines, mediums, coarses, colour_squares, fine_squares)):
                _add(row, COLOUR + group * LANES, sums)
            row[FRAME] += (start == 0) + (end == width) + (end - start) * ((y == 0) + (y == height - 1))
            _add_run_shape(row, down, (start + end - width) / 2, end - start)


def region_rows(regions: FirstRegions, channels: c.Channels) -> np.ndarray:
    """All but the columns that depend on the edges' strengths."""
    rows = colour_sums(regions.means, REGION_COLUMNS)
    colours = channels.colour[2].reshape(-1, LANES).T.copy()  # NumPy sums along rows far faster
    spreads = np.maximum(colours.std(axis=1), _LEAST_SPREADS)
    # Sixteen bins span four standard deviations. The mean lies inside one, so a grey image's chroma has one bin.
    _add_pixels(rows, regions.labels, channels, colours.mean(axis=1) - f32(2.1) * spreads, 4 / spreads)
    return rows


@inlined
def set_strength(row: np.ndarray, logit: float) -> None:
    """In an edge's row of means."""
    row[STRENGTH] = f32(1) / (f32(1) + np.exp(-logit))
    for ramp, start in enumerate(RAMP_STARTS):
        row[RAMPS + ramp] = min(max((row[STRENGTH] - start) * 5, 0), 1)


@inlined
def bounded(logit: float) -> float:
    return min(logit, f32(10)) if logit > -10 else f32(-10)  # NaN too


@lean_kernel
def describe_judged_pieces(pieces: np.ndarray, features: np.ndarray, logits: np.ndarray, out: np.ndarray) -> None:
    """What each crack of each piece adds to its edge, given the boundary network's outputs."""
    for i in range(len(pieces)):
        row, piece = out[i], pieces[i]
        y, x, ny, nx = piece[borders.Y], piece[borders.X], piece[borders.NORMAL_Y], piece[borders.NORMAL_X]
        row[STRENGTH_LOGIT], row[NEARNESS_LOGIT] = bounded(logits[i, 0]), bounded(logits[i, 1])
        set_strength(row, row[STRENGTH_LOGIT])
        row[NEARNESS] = f32(1) / (f32(1) + np.exp(-row[NEARNESS_LOGIT]))
        row[LENGTH], row[STEP_DISTANCE] = 1, features[i, STEP]
        row[EDGE_Y], row[EDGE_X], row[EDGE_SQUARES] = y, x, y * y + x * x
        row[DIRECTION_COSINE], row[DIRECTION_SINE] = nx * nx - ny * ny, 2 * nx * ny
        store(row, CONTRASTS, load(features[i], WIDE_CONTRAST))


@kernel
def summed_rows(rows: np.ndarray, weights: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The weighted sum of the rows in each of `count` groups."""
    sums = np.zeros((count, rows.shape[1]), f32)
    for i in range(len(rows)):
        for at in range(0, rows.shape[1], LANES):
            _add(sums[groups[i]], at, load(rows[i], at) * weights[i])
    return sums


def with_rims(regions: np.ndarray, pairs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A copy of the regions' rows, with the sums over each one's edges filled in."""
    regions = regions.copy()
    regions[:, RIM] = np.bincount(pairs.ravel(), edges[:, LENGTH].repeat(2), len(regions))
    regions[:, RIM_STRENGTH] = np.bincount(pairs.ravel(), edges[:, STRENGTH].repeat(2), len(regions))
    return regions


@inlined
def move_edge_inside(region: np.ndarray, edge: np.ndarray) -> None:
    """After two regions' rows are added: the edge between them was counted in both rims."""
    for column in (LENGTH, STRENGTH):
        region[RIM + column] -= 2 * edge[column]
        region[INNER + column] += edge[column]

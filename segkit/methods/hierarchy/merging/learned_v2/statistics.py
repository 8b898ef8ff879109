"""The sums that are kept for each region and each edge. Merging two of either is adding their rows."""

from typing import Any

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel
from segkit._support.simd import LANES, Vector, load, splat, store
from segkit.methods.hierarchy.merging.graph import LENGTH, STRENGTH, colour_sums
from segkit.methods.hierarchy.merging.lanes import aligned_empty, load_columns
from segkit.methods.hierarchy.merging.learned_v2 import channels as c
from segkit.methods.hierarchy.merging.learned_v2 import cracks
from segkit.methods.hierarchy.merging.learned_v2.fragment_features import STEP, WIDE_CONTRAST
from segkit.methods.hierarchy.merging.learned_v2.pyramids import START, Stacks, enlarge_row
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.regions.adjacency import AREA

# A region's row. Columns 0 to 3 are its working colours and its area.
RIM = 4  # the length of its borders with other regions
RIM_STRENGTH = 5  # summed along them
INNER, INNER_STRENGTH = 6, 7  # the same for the borders that it has swallowed
FRAME = 8  # the length of its outline that is the image's
Y, X, YY, XX, XY = range(9, 14)  # moments of its pixels' positions, which give its shape
COLOUR, FINE, MEDIUM, COARSE = 16, 24, 32, 40  # the channels
COLOUR_SQUARES, FINE_SQUARES = 48, 56
# Where each histogram starts: of luma, red-green, yellow-blue, working colour, fine texture and medium texture.
HISTOGRAMS = (64, 80, 96, 112, 176, 208)
REGION_COLUMNS = 240

# An edge's row, summed along the edge. Columns 0 and 1 are its LENGTH and its STRENGTH: the probability that people
# separate its two sides. The boundary network fills in the first columns.
NEARNESS = 2  # the probability that people drew a boundary close by
EDGE_Y, EDGE_X, EDGE_SQUARES = 3, 4, 5  # its position, and y² + x²
DIRECTION_COSINE, DIRECTION_SINE = 6, 7  # of twice the normal's angle, so that opposite normals add up
RAMPS = 8  # how far the strength is above each of `_RAMP_STARTS`
STRENGTH_LOGIT, NEARNESS_LOGIT, STEP_DISTANCE = 13, 14, 15
CONTRASTS = 16  # at 8 pixels
JUDGED_COLUMNS = 24
# The context network then replaces the STRENGTH and the RAMPS, and adds these.
LOCAL_STRENGTH, CONTEXT_LOGIT = 24, 25
DIFFUSED_GAPS = 26  # in place and in colour, at each of its three looks
EMBEDDING = 32  # the first units of its last hidden layer
EDGE_COLUMNS = 48

_RAMP_STARTS = np.array([0, 0.15, 0.3, 0.5, 0.75, 0, 0, 0], np.float32)  # five, and a vector is eight
LARGEST_SIZE = 3e4  # pixels: networks tell larger regions apart only by their share of the image
_LEAST_SPREADS = np.array([1, 1, 1, 0.02, 0.02, 0.02, 0.02, 0.02], np.float32)  # of the colour channels
f32: Any = np.float32


@inlined
def _add(row: np.ndarray, at: int, values: Vector) -> None:
    store(row, at, load(row, at) + values)


@inlined
def _texture_bins(textures: np.ndarray, at: int) -> Vector:
    """Eight strengths by four directions, for eight pixels."""
    channels = load_columns(textures, at)
    cosine, sine = channels[c.COSINE], channels[c.SINE]
    direction = simd.where(sine < cosine, 2.0, 0.0) + simd.where(0.0 - sine < cosine, 1.0, 0.0)
    strength = simd.minimum(simd.floor(channels[c.ENERGY] * 14.0), 8.0) - 1.0
    return simd.where(strength < 1.0, 0.0, 4.0 * strength + direction)  # a faint gradient has no direction to speak of


@inlined
def _colour_bins(values: Vector, low: float, gain: float) -> Vector:
    """On a scale from 0 to 15."""
    return simd.minimum(simd.maximum((values - low) * gain, 0.0), 15.0)


@lean_kernel
def _count_pixels(
    rows: np.ndarray,
    labels: np.ndarray,
    channels: Stacks,
    low: np.ndarray,
    gain: np.ndarray,
    room: np.ndarray,
    medium: np.ndarray,
    bins: np.ndarray,
) -> None:
    """Fill in the histograms. `room` and `medium` take a row of pixels, and `bins` for their bin in each histogram."""
    (height, width), pitch, fine = labels.shape, bins.shape[1], channels.layout[c.FINE_STACK, START]
    for y in range(height):
        enlarge_row(channels, np.intp(c.MEDIUM_STACK), y, room, medium)
        for x in range(0, width, LANES):
            at = (y * width + x) * LANES
            colours, joint = load_columns(channels.values, at), splat(0.0)  # they are the first stack
            for i in range(3):
                channel = c.LUMA + i
                store(bins, i * pitch + x, _colour_bins(colours[channel], low[channel], gain[channel]))
                joint = joint * 4.0 + simd.floor(_colour_bins(colours[i], low[i], gain[i]) * 0.25)
            store(bins, 3 * pitch + x, joint)
            store(bins, 4 * pitch + x, _texture_bins(channels.values, fine + at))
            store(bins, 5 * pitch + x, _texture_bins(medium, x * LANES))
        for x in range(width):
            row = rows[np.uintp(labels[y, x])]
            for histogram in range(len(HISTOGRAMS)):
                row[np.uintp(HISTOGRAMS[histogram] + int(bins[histogram, x]))] += f32(1)


@inlined
def _add_run_shape(row: np.ndarray, y: float, x: float, count: int) -> None:
    """For `count` pixels in a row, whose middle is at this position."""
    row[Y] += count * y
    row[X] += count * x
    row[YY] += count * (y * y + 1 / 12)
    row[XX] += count * (x * x + count * count / 12)
    row[XY] += count * x * y


@lean_kernel
def _add_pixels(
    rows: np.ndarray, labels: np.ndarray, channels: Stacks, room: np.ndarray, medium: np.ndarray, coarse: np.ndarray
) -> None:
    """Takes a run of one label at a time, so that its sums stay in registers. The last three each take a row."""
    (height, width), values, fine_start = labels.shape, channels.values, channels.layout[c.FINE_STACK, START]
    for y in range(height):
        down = y - (height - 1) / 2
        enlarge_row(channels, np.intp(c.MEDIUM_STACK), y, room, medium)
        enlarge_row(channels, np.intp(c.COARSE_STACK), y, room, coarse)
        start, line = 0, labels[y]
        colours = fines = mediums = coarses = colour_squares = fine_squares = splat(0.0)
        for x in range(width):
            at, end = (y * width + x) * LANES, x + 1
            colour, fine = load(values, at), load(values, fine_start + at)
            colours, fines = colours + colour, fines + fine
            mediums, coarses = mediums + load(medium, x * LANES), coarses + load(coarse, x * LANES)
            colour_squares, fine_squares = colour_squares + colour * colour, fine_squares + fine * fine
            if end == width or line[end] != line[x]:
                row, sums = rows[np.uintp(line[x])], (colours, fines, mediums, coarses, colour_squares, fine_squares)
                for group in range(len(sums)):
                    _add(row, COLOUR + group * LANES, sums[group])
                row[FRAME] += (start == 0) + (end == width) + (end - start) * ((y == 0) + (y == height - 1))
                _add_run_shape(row, down, (start + end - width) / 2, end - start)
                start = end
                colours = fines = mediums = coarses = colour_squares = fine_squares = splat(0.0)


def _lines(count: int, labels: np.ndarray) -> np.ndarray:
    """Room for rows of pixels."""
    lines = aligned_empty(count, (labels.shape[1] + LANES) * LANES)
    lines.fill(0)
    return lines


def region_rows(regions: FirstRegions, channels: Stacks) -> np.ndarray:
    """All but the histograms, and the columns that depend on the edges' strengths."""
    rows = aligned_empty(len(regions.means), REGION_COLUMNS)
    rows.fill(0)
    rows[:, : AREA + 1] = colour_sums(regions.means)
    _add_pixels(rows, regions.labels, channels, *_lines(3, regions.labels))
    return rows


def add_histograms(rows: np.ndarray, labels: np.ndarray, channels: Stacks) -> None:
    colours = channels.stack(c.COLOUR_STACK + 2).reshape(-1, LANES).T.copy()  # NumPy sums along rows far faster
    spreads = np.maximum(colours.std(axis=1), _LEAST_SPREADS)
    # Sixteen bins span four standard deviations. The mean lies inside one, so a grey image's chroma has one bin.
    low, gain = colours.mean(axis=1) - f32(2.1) * spreads, 4 / spreads
    bins = aligned_empty(len(HISTOGRAMS), simd.padded(labels.shape[1]))
    _count_pixels(rows, labels, channels, low, gain, *_lines(2, labels), bins)


@inlined
def probability(logit: float) -> float:
    return f32(1) / (f32(1) + np.exp(-logit))


@inlined
def ramps(strength: float) -> Vector:
    """In the first lanes."""
    return simd.minimum(simd.maximum((strength - load(_RAMP_STARTS, 0)) * 5.0, 0.0), 1.0)


@inlined
def bounded(logit: float) -> float:
    return f32(10) if logit > 10 else logit if logit > -10 else f32(-10)  # NaN too


@lean_kernel
def describe_judged_fragments(
    fragments: np.ndarray, chosen: np.ndarray, features: np.ndarray, logits: np.ndarray, out: np.ndarray
) -> None:
    """What each crack of each `chosen` fragment adds to its edge, given the boundary network's outputs."""
    for i in range(len(chosen)):
        row, fragment = out[chosen[i]], fragments[chosen[i]]
        y, x, ny, nx = fragment[cracks.Y], fragment[cracks.X], fragment[cracks.NORMAL_Y], fragment[cracks.NORMAL_X]
        strength_logit, nearness_logit = bounded(logits[i, 0]), bounded(logits[i, 1])
        row[LENGTH], row[STRENGTH], row[NEARNESS] = 1, probability(strength_logit), probability(nearness_logit)
        row[EDGE_Y], row[EDGE_X], row[EDGE_SQUARES] = y, x, y * y + x * x
        row[DIRECTION_COSINE], row[DIRECTION_SINE] = nx * nx - ny * ny, 2 * nx * ny
        store(row, RAMPS, ramps(row[STRENGTH]))
        row[STRENGTH_LOGIT], row[NEARNESS_LOGIT], row[STEP_DISTANCE] = strength_logit, nearness_logit, features[i, STEP]
        store(row, CONTRASTS, load(features[i], WIDE_CONTRAST))


@lean_kernel
def add_fragments(rows: np.ndarray, starts: np.ndarray, edge_of_fragment: np.ndarray, edges: np.ndarray) -> None:
    """Add each fragment's row to its edge's, once for each of its cracks."""
    for i in range(len(rows)):
        for at in range(0, JUDGED_COLUMNS, LANES):
            _add(edges[edge_of_fragment[i]], at, load(rows[i], at) * (starts[i + 1] - starts[i]))


def set_rims(regions: np.ndarray, pairs: np.ndarray, edges: np.ndarray) -> None:
    """Fill in the sums over each region's edges."""
    regions[:, RIM] = np.bincount(pairs.ravel(), edges[:, LENGTH].repeat(2), len(regions))
    regions[:, RIM_STRENGTH] = np.bincount(pairs.ravel(), edges[:, STRENGTH].repeat(2), len(regions))


@inlined
def move_edge_inside(region: np.ndarray, edge: np.ndarray) -> None:
    """After two regions' rows are added: the edge between them was counted in both rims."""
    for column in (LENGTH, STRENGTH):
        region[RIM + column] -= 2 * edge[column]
        region[INNER + column] += edge[column]

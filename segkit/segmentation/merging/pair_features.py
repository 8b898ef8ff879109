"""What a merge network sees of two neighbouring regions."""

import numpy as np

from segkit._support import simd
from segkit._support.jit import subroutine
from segkit._support.simd import LANES, load, splat, store
from segkit.segmentation.merging import statistics as s
from segkit.segmentation.merging.statistics import AREA, BINS, COARSE, HISTOGRAM_ENDS, MEANS, SQUARES

PAIR_FEATURES = 14 * LANES
# A profile is a region's row turned from sums into what gets compared. Its first sixteen columns are features.
_CENTRE_Y, _CENTRE_X = 8, 9
f32 = np.float32


@subroutine
def make_profile(row: np.ndarray, zoom: float, profile: np.ndarray) -> None:
    """`zoom` scales the lengths of a small image up to those that the model was trained on."""
    area, tiny = max(row[AREA], f32(1)), f32(1e-3)
    per_pixel = f32(1) / area
    for at in (MEANS, COARSE):
        store(profile, at, load(row, at) * per_pixel)
    means = load(profile, MEANS)
    store(profile, SQUARES, simd.sqrt(simd.maximum(load(row, SQUARES) * per_pixel - means * means, 0.0)))
    per_count = f32(0)
    for at in range(BINS, HISTOGRAM_ENDS[0]):
        per_count += row[at]
    per_count = f32(1) / max(per_count, f32(1))
    for at in range(BINS, s.REGION_COLUMNS, LANES):
        store(profile, at, simd.sqrt(load(row, at) * per_count))

    y, x, outline = row[s.Y] * per_pixel, row[s.X] * per_pixel, row[s.PERIMETER] + row[s.FRAME] + f32(1)
    profile[0], profile[1] = area * zoom * zoom, outline * outline * per_pixel
    profile[2] = abs(row[s.YY] * per_pixel - y * y) + f32(1e-5)
    profile[3] = abs(row[s.XX] * per_pixel - x * x) + f32(1e-5)
    profile[4], profile[5] = row[s.FRAME] / outline + f32(0.02), row[s.INNER_LENGTH] * per_pixel + f32(0.01)
    profile[6] = abs(row[s.INNER_STRENGTH]) / (row[s.INNER_LENGTH] + tiny) + f32(0.01)
    profile[7] = abs(row[s.RIM_STRENGTH]) / (abs(row[s.PERIMETER]) + tiny) + f32(0.01)
    store(profile, 0, simd.rough_log(load(profile, 0)))
    profile[_CENTRE_Y], profile[_CENTRE_X] = y, x
    for channel in range(4):
        profile[10 + channel] = profile[MEANS + channel]
    profile[14], profile[15] = profile[SQUARES], profile[SQUARES + 1] + profile[SQUARES + 2]


@subroutine
def describe_pair(
    regions: np.ndarray,
    profiles: np.ndarray,
    a: int,
    b: int,
    edge: np.ndarray,
    distance: float,
    zoom: float,
    out: np.ndarray,
) -> None:
    """`distance` is that between the regions' mean colours, over the distance's scale."""
    if regions[a, AREA] > regions[b, AREA]:
        a, b = b, a
    small, large, length = profiles[a], profiles[b], edge[s.LENGTH]
    for at in range(0, s.EDGE_COLUMNS, LANES):
        store(out, at, load(edge, at) * (f32(1) / length))
    spread = abs(out[s.EDGE_SQUARES] - out[s.EDGE_Y] ** 2 - out[s.EDGE_X] ** 2)
    out[0] = abs(small[_CENTRE_Y] - large[_CENTRE_Y])
    out[s.EDGE_X], out[s.EDGE_SQUARES] = abs(out[s.EDGE_X] - f32(0.5)), np.sqrt(spread)
    out[6] = np.sqrt(out[5] ** 2 + out[6] ** 2)  # straightness

    at = s.EDGE_COLUMNS
    for profile in (small, large):
        store(out, at, load(profile, 0))
        store(out, at + LANES, load(profile, LANES))
        out[at + _CENTRE_X] = abs(profile[_CENTRE_X] - f32(0.5))
        at += 2 * LANES
    for column in (MEANS, SQUARES, COARSE):
        store(out, at, simd.sqrt(simd.absolute(load(small, column) - load(large, column))))
        at += LANES

    first = BINS
    for i, end in enumerate(HISTOGRAM_ENDS):
        overlap = splat(0.0)
        for column in range(first, end, LANES):
            overlap += load(small, column) * load(large, column)
        out[at + i], first = f32(1) - simd.total(overlap), end
    out[at + 6] = (small[_CENTRE_Y] - large[_CENTRE_Y]) ** 2 + (small[_CENTRE_X] - large[_CENTRE_X]) ** 2
    out[at + 7] = f32(1) - simd.total(load(small, BINS) * load(large, BINS))
    store(out, at, simd.sqrt(simd.absolute(load(out, at))))

    at += LANES
    out[at], out[at + 1], out[at + 2] = distance + f32(0.1), length * zoom, out[s.STRENGTH] + f32(0.005)
    for i, region in enumerate((a, b)):
        rest = max(regions[region, s.PERIMETER] - length, f32(0))
        out[at + 3 + i] = length / (length + rest + regions[region, s.FRAME])
        # How strong the region's other borders are tells whether this one stands out.
        out[at + 5 + i] = abs(regions[region, s.RIM_STRENGTH] - edge[s.STRENGTH]) / (rest + f32(1)) + f32(0.01)
    out[at + 7] = (spread + f32(1e-5)) / (length * zoom) ** 2
    store(out, at, simd.rough_log(load(out, at)))

"""What a merge network sees of two neighbouring regions, the smaller and the larger.

Positions and directions enter only as shapes and differences, so nothing depends on where "up" is.
"""

from typing import Any, NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import LANES, Vector, lane, load, splat, store
from segkit.methods.hierarchy.merging.graph import LENGTH, STRENGTH
from segkit.methods.hierarchy.merging.lanes import with_lane, with_lanes
from segkit.methods.hierarchy.merging.learned_v2 import channels as c
from segkit.methods.hierarchy.merging.learned_v2 import statistics as s
from segkit.methods.hierarchy.merging.learned_v2.fragment_features import contrast
from segkit.regions.adjacency import AREA

# A profile is a region's row turned from sums into what gets compared: means, standard deviations in place of the
# squares, and the square roots of histograms. Its first eight columns are logarithms that describe the region alone.
# Y to XY hold its centre and its covariance.
_SPRAWL, _COLOUR_SPREAD = 14, 15
_LOOK, _TEXTURE, PROFILE_COLUMNS = range(s.REGION_COLUMNS, s.REGION_COLUMNS + 3 * LANES, LANES)  # as features

# The features start with the edge's row as means along the edge, but `_edge_logs` replace its first eight columns.
# Then, eight at a time: for each region its profile's logarithms, its look and its fine texture.
SMALL, LARGE = s.EDGE_COLUMNS, s.EDGE_COLUMNS + 3 * LANES
GAPS = LARGE + 3 * LANES  # how much they differ in each of the profile's six groups of channels
HISTOGRAM_GAPS = GAPS + 6 * LANES  # and in each of the six histograms. Two more roots fill the group:
_STRAIGHTNESS, _CENTRE_GAP = 6, 7
PAIR_LOGS = HISTOGRAM_GAPS + LANES
PAIR_FEATURES = PAIR_LOGS + LANES

_HISTOGRAM_ENDS = (*s.HISTOGRAMS[1:], s.REGION_COLUMNS)
_LEAST_SHARE = 3e-4  # of the image: smaller regions are told apart by their size in pixels
f32: Any = np.float32


class Scale(NamedTuple):
    zoom: np.float32  # magnifies the lengths of a small image
    pixels: np.float32  # in the image


@inlined
def _sprawl(yy: float, xx: float, xy: float, area: float) -> float:
    """From a region's covariance: about 0.08 for a disc, and more for a ring or a branched shape."""
    return np.sqrt(abs(yy * xx - xy * xy)) / area + f32(0.02)


@inlined
def _squared_length(values: Vector, first: int) -> float:
    """Of two lanes in a row."""
    a, b = lane(values, first), lane(values, first + 1)
    return a * a + b * b


@subroutine
def make_profile(row: np.ndarray, scale: Scale, profile: np.ndarray) -> None:
    area = row[AREA] if row[AREA] else f32(1)
    per_pixel = f32(1) / area
    for at in range(s.COLOUR, s.COLOUR_SQUARES, LANES):
        store(profile, at, load(row, at) * per_pixel)
    colour, fine = load(profile, s.COLOUR), load(profile, s.FINE)
    spreads = simd.sqrt(simd.maximum(load(row, s.COLOUR_SQUARES) * per_pixel - colour * colour, 0.0))
    store(profile, s.COLOUR_SQUARES, spreads)
    store(profile, s.FINE_SQUARES, simd.sqrt(simd.maximum(load(row, s.FINE_SQUARES) * per_pixel - fine * fine, 0.0)))
    for at in range(s.HISTOGRAMS[0], s.REGION_COLUMNS, LANES):
        store(profile, at, simd.sqrt(load(row, at) * per_pixel))

    y, x = row[s.Y] * per_pixel, row[s.X] * per_pixel
    yy, xx = abs(row[s.YY] * per_pixel - y * y) + f32(0.5), abs(row[s.XX] * per_pixel - x * x) + f32(0.5)
    xy = row[s.XY] * per_pixel - x * y
    profile[s.Y], profile[s.X], profile[s.YY], profile[s.XX], profile[s.XY] = y, x, yy, xx, xy
    profile[_SPRAWL], profile[_COLOUR_SPREAD] = _sprawl(yy, xx, xy, area), c.working_length(spreads) + f32(0.2)

    outline, size = abs(row[s.RIM]) + row[s.FRAME] + f32(1), area * scale.zoom * scale.zoom
    traits = (
        size if size < s.LARGEST_SIZE else f32(s.LARGEST_SIZE),
        area / scale.pixels + f32(_LEAST_SHARE),
        outline * outline * per_pixel,  # raggedness
        (yy + xx) * per_pixel,  # elongation
        row[s.FRAME] / outline + f32(0.02),
        row[s.INNER_STRENGTH] / (row[s.INNER] + f32(1)) + f32(0.01),
        abs(row[s.RIM_STRENGTH]) / (abs(row[s.RIM]) + f32(1)) + f32(0.01),
        profile[_COLOUR_SPREAD],
    )
    store(profile, 0, simd.rough_log(with_lanes(colour, traits)))
    tint_spread = lane(spreads, c.RED_TINT) + lane(spreads, c.YELLOW_TINT)
    store(profile, _LOOK, with_lanes(colour, (lane(spreads, c.LUMA), tint_spread, np.sqrt(row[s.INNER] * per_pixel))))
    texture = with_lane(fine, c.COSINE, np.sqrt(_squared_length(fine, c.COSINE)))
    store(profile, _TEXTURE, with_lane(texture, c.SINE, profile[s.COARSE + c.SLOPE]))


@lean_kernel
def make_profiles(regions: np.ndarray, scale: Scale, profiles: np.ndarray) -> None:
    for region in range(len(regions)):
        make_profile(regions[region], scale, profiles[region])


@inlined
def _compare_profiles(small: np.ndarray, large: np.ndarray, out: np.ndarray) -> Vector:
    """Store the GAPS, and return how little each pair of histograms overlaps."""
    for at in range(s.COLOUR, s.HISTOGRAMS[0], LANES):
        a, b = load(small, at), load(large, at)
        is_colour = at == s.COLOUR or at == s.COLOUR_SQUARES
        store(out, GAPS + at - s.COLOUR, contrast(a, b) if is_colour else simd.sqrt(simd.absolute(a - b) + f32(1e-3)))
    overlaps = splat(0.0)
    for histogram in range(len(s.HISTOGRAMS)):
        shared = splat(0.0)
        for at in range(s.HISTOGRAMS[histogram], _HISTOGRAM_ENDS[histogram], LANES):
            shared += load(small, at) * load(large, at)
        overlaps = with_lane(overlaps, histogram, simd.total(shared))
    return 1.0 - overlaps


@inlined
def _outline_share(row: np.ndarray, edge: np.ndarray) -> tuple[float, float]:
    """The edge's share of a region's outline, and the mean strength of the region's other borders."""
    others = row[s.RIM] - edge[LENGTH] if row[s.RIM] > edge[LENGTH] else f32(0)
    share = edge[LENGTH] / (edge[LENGTH] + others + row[s.FRAME])
    return share, abs(row[s.RIM_STRENGTH] - edge[STRENGTH]) / (others + f32(1)) + f32(0.01)


@inlined
def _edge_logs(edge: np.ndarray, small: np.ndarray, large: np.ndarray, distance: float, zoom: float) -> Vector:
    """`small` and `large` are the regions' rows."""
    length = edge[LENGTH]
    means = load(edge, 0) * (f32(1) / length)
    y, x = lane(means, s.EDGE_Y), lane(means, s.EDGE_X)
    winding = (abs(lane(means, s.EDGE_SQUARES) - y * y - x * x) + f32(4)) / (length * length)
    (small_share, small_rest), (large_share, large_rest) = _outline_share(small, edge), _outline_share(large, edge)
    strength = lane(means, STRENGTH) + f32(0.005)
    values = (length * zoom, strength, distance, winding, small_share, large_share, small_rest, large_rest)
    return simd.rough_log(with_lanes(means, values))


@subroutine
def describe_pair(
    regions: np.ndarray,
    profiles: np.ndarray,
    pair: tuple[int, int],
    edge: np.ndarray,
    distance: float,
    scale: Scale,
    out: np.ndarray,
) -> None:
    """`distance` is that between the regions' mean colours, over the distance's scale."""
    swap = (pair[1] - pair[0]) * (regions[pair[0], AREA] > regions[pair[1], AREA])  # faster than a branch
    first, second = np.uintp(pair[0] + swap), np.uintp(pair[1] - swap)
    small, large, distance = profiles[first], profiles[second], (f32(1e4) if distance > 1e4 else distance) + f32(0.1)
    means = load(edge, 0) * (f32(1) / edge[LENGTH])
    store(out, 0, _edge_logs(edge, regions[first], regions[second], distance, scale.zoom))
    for at in range(LANES, s.EDGE_COLUMNS, LANES):
        store(out, at, load(edge, at) * (f32(1) / edge[LENGTH]))
    for group in range(3):
        at = (0, _LOOK, _TEXTURE)[group]
        store(out, SMALL + group * LANES, load(small, at))
        store(out, LARGE + group * LANES, load(large, at))

    # The shape of the two together.
    area, dy, dx = regions[first, AREA] + regions[second, AREA], small[s.Y] - large[s.Y], small[s.X] - large[s.X]
    a, b = regions[first, AREA] / area, regions[second, AREA] / area
    yy = a * small[s.YY] + b * large[s.YY] + a * b * dy * dy
    xx = a * small[s.XX] + b * large[s.XX] + a * b * dx * dx
    xy = a * small[s.XY] + b * large[s.XY] + a * b * dy * dx

    gaps = with_lane(_compare_profiles(small, large, out), _STRAIGHTNESS, _squared_length(means, s.DIRECTION_COSINE))
    store(out, HISTOGRAM_GAPS, simd.sqrt(simd.absolute(with_lane(gaps, _CENTRE_GAP, (dy * dy + dx * dx) / area))))
    values = (
        lane(means, STRENGTH) + f32(0.2),
        lane(means, s.NEARNESS) + f32(0.05),
        _sprawl(yy, xx, xy, area),  # how loosely the two together would fill their ellipse
        small[_SPRAWL],
        large[_SPRAWL],
        distance / small[_COLOUR_SPREAD] + f32(0.5),  # how distinct each is
        distance / large[_COLOUR_SPREAD] + f32(0.5),
        a / b + f32(0.01),  # the balance of their areas
    )
    store(out, PAIR_LOGS, simd.rough_log(with_lanes(means, values)))

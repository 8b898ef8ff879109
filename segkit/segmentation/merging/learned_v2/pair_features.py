"""What a merge network sees of two neighbouring regions, the smaller and the larger.

Places and directions enter only as shapes and differences, so nothing depends on where "up" is.
"""

from typing import Any, NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, subroutine
from segkit._support.simd import LANES, Vector, lane, load, splat, store
from segkit.segmentation.adjacency import AREA
from segkit.segmentation.merging.graph import LENGTH, STRENGTH
from segkit.segmentation.merging.lanes import with_lane
from segkit.segmentation.merging.learned_v2 import channels as c
from segkit.segmentation.merging.learned_v2 import statistics as s
from segkit.segmentation.merging.learned_v2.piece_features import contrast

# A profile is a region's row turned from sums into what gets compared: means, standard deviations in place of the
# squares, and the square roots of histograms. Its first eight columns are logarithms that describe the region alone.
SIZE, IMAGE_SHARE, RAGGEDNESS, ELONGATION, FRAME_SHARE, INNER_MEAN, RIM_MEAN, SPREAD = range(8)
INNER_DENSITY = s.FRAME  # Y to XY hold its centre and its covariance

# The features start with the edge's row as means along the edge. Logarithms replace its first eight columns:
EDGE_LENGTH, EDGE_STRENGTH, COLOUR_DISTANCE, WINDING = range(4)  # the last is the edge's spread over its length
OUTLINE_SHARES = 4  # the edge's share of the smaller region's outline, then of the larger's
OTHER_STRENGTHS = 6  # the mean strength of each one's other borders
# Then, eight at a time: for each region its profile's logarithms, its look and its fine texture.
SMALL, LARGE = s.EDGE_COLUMNS, s.EDGE_COLUMNS + 3 * LANES
GAPS = LARGE + 3 * LANES  # how much they differ in each of the profile's six groups of channels
HISTOGRAM_GAPS = GAPS + 6 * LANES  # and in each of the six histograms
STRAIGHTNESS, CENTRE_GAP = HISTOGRAM_GAPS + 6, HISTOGRAM_GAPS + 7
MEAN_STRENGTH, MEAN_NEARNESS = HISTOGRAM_GAPS + 8, HISTOGRAM_GAPS + 9
# Six more logarithms:
UNION_SPRAWL = HISTOGRAM_GAPS + 10  # how loosely the two together would fill their ellipse
SPRAWLS = HISTOGRAM_GAPS + 11  # the same for each alone
DISTINCTNESS = HISTOGRAM_GAPS + 13  # the colour distance over each one's spread
BALANCE = HISTOGRAM_GAPS + 15  # the smaller area over the larger
PAIR_FEATURES = HISTOGRAM_GAPS + 16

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
def _profile_shape(row: np.ndarray, per_pixel: float, profile: np.ndarray) -> None:
    y, x = row[s.Y] * per_pixel, row[s.X] * per_pixel
    yy, xx = abs(row[s.YY] * per_pixel - y * y) + f32(0.5), abs(row[s.XX] * per_pixel - x * x) + f32(0.5)
    xy = row[s.XY] * per_pixel - x * y
    profile[s.Y], profile[s.X], profile[s.YY], profile[s.XX], profile[s.XY] = y, x, yy, xx, xy
    outline = abs(row[s.RIM]) + row[s.FRAME] + f32(1)
    profile[RAGGEDNESS] = outline * outline * per_pixel
    profile[ELONGATION] = (yy + xx) * per_pixel
    profile[FRAME_SHARE] = row[s.FRAME] / outline + f32(0.02)


@subroutine
def make_profile(row: np.ndarray, scale: Scale, profile: np.ndarray) -> None:
    area = max(row[AREA], f32(1))
    per_pixel = f32(1) / area
    for at in range(s.COLOUR, s.COLOUR_SQUARES, LANES):
        store(profile, at, load(row, at) * per_pixel)
    for at, means in ((s.COLOUR_SQUARES, load(profile, s.COLOUR)), (s.FINE_SQUARES, load(profile, s.FINE))):
        store(profile, at, simd.sqrt(simd.maximum(load(row, at) * per_pixel - means * means, 0.0)))
    for at in range(s.HISTOGRAMS[0], s.REGION_COLUMNS, LANES):
        store(profile, at, simd.sqrt(load(row, at) * per_pixel))
    _profile_shape(row, per_pixel, profile)
    profile[SIZE] = min(area * scale.zoom * scale.zoom, f32(s.LARGEST_SIZE))
    profile[IMAGE_SHARE] = area / scale.pixels + f32(_LEAST_SHARE)
    profile[INNER_MEAN] = row[s.INNER_STRENGTH] / (row[s.INNER] + f32(1)) + f32(0.01)
    profile[RIM_MEAN] = abs(row[s.RIM_STRENGTH]) / (abs(row[s.RIM]) + f32(1)) + f32(0.01)
    profile[SPREAD] = c.working_length(load(profile, s.COLOUR_SQUARES)) + f32(0.2)
    profile[INNER_DENSITY] = np.sqrt(row[s.INNER] * per_pixel)
    store(profile, SIZE, simd.rough_log(load(profile, SIZE)))


@inlined
def _direction_length(texture: Vector) -> float:
    return np.sqrt(lane(texture, c.COSINE) ** 2 + lane(texture, c.SINE) ** 2)


@inlined
def _describe_region(profile: np.ndarray, out: np.ndarray, at: int) -> None:
    spreads, fine = load(profile, s.COLOUR_SQUARES), load(profile, s.FINE)
    look = with_lane(load(profile, s.COLOUR), 0, lane(spreads, c.LUMA))
    look = with_lane(look, 1, lane(spreads, c.RED_TINT) + lane(spreads, c.YELLOW_TINT))
    store(out, at, load(profile, 0))
    store(out, at + LANES, with_lane(look, 2, profile[INNER_DENSITY]))
    fine = with_lane(fine, c.COSINE, _direction_length(fine))
    store(out, at + 2 * LANES, with_lane(fine, c.SINE, profile[s.COARSE + c.SLOPE]))


@inlined
def _compare_profiles(small: np.ndarray, large: np.ndarray, out: np.ndarray) -> None:
    for at in range(s.COLOUR, s.HISTOGRAMS[0], LANES):
        a, b = load(small, at), load(large, at)
        is_colour = at == s.COLOUR or at == s.COLOUR_SQUARES
        store(out, GAPS + at - s.COLOUR, contrast(a, b) if is_colour else simd.sqrt(simd.absolute(a - b) + f32(1e-3)))
    for histogram in range(len(s.HISTOGRAMS)):
        shared = splat(0.0)
        for at in range(s.HISTOGRAMS[histogram], _HISTOGRAM_ENDS[histogram], LANES):
            shared += load(small, at) * load(large, at)
        out[HISTOGRAM_GAPS + histogram] = f32(1) - simd.total(shared)


@inlined
def _compare_shapes(small: np.ndarray, large: np.ndarray, areas: tuple[float, float], out: np.ndarray) -> None:
    area, dy, dx = areas[0] + areas[1], small[s.Y] - large[s.Y], small[s.X] - large[s.X]
    a, b = areas[0] / area, areas[1] / area
    yy = a * small[s.YY] + b * large[s.YY] + a * b * dy * dy
    xx = a * small[s.XX] + b * large[s.XX] + a * b * dx * dx
    xy = a * small[s.XY] + b * large[s.XY] + a * b * dy * dx
    out[CENTRE_GAP] = (dy * dy + dx * dx) / area
    out[UNION_SPRAWL] = _sprawl(yy, xx, xy, area)
    out[SPRAWLS] = _sprawl(small[s.YY], small[s.XX], small[s.XY], areas[0])
    out[SPRAWLS + 1] = _sprawl(large[s.YY], large[s.XX], large[s.XY], areas[1])
    out[BALANCE] = a / b + f32(0.01)


@inlined
def _describe_edge(edge: np.ndarray, zoom: float, out: np.ndarray) -> None:
    for at in range(0, s.EDGE_COLUMNS, LANES):
        store(out, at, load(edge, at) * (f32(1) / edge[LENGTH]))
    means = load(out, 0)
    variance = abs(lane(means, s.EDGE_SQUARES) - lane(means, s.EDGE_Y) ** 2 - lane(means, s.EDGE_X) ** 2)
    out[STRAIGHTNESS] = lane(means, s.DIRECTION_COSINE) ** 2 + lane(means, s.DIRECTION_SINE) ** 2
    out[MEAN_STRENGTH], out[MEAN_NEARNESS] = lane(means, STRENGTH) + f32(0.2), lane(means, s.NEARNESS) + f32(0.05)
    out[EDGE_LENGTH] = edge[LENGTH] * zoom
    out[EDGE_STRENGTH] = lane(means, STRENGTH) + f32(0.005)
    out[WINDING] = (variance + f32(4)) / edge[LENGTH] ** 2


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
    small, large = (pair[1], pair[0]) if regions[pair[0], AREA] > regions[pair[1], AREA] else pair
    _describe_edge(edge, scale.zoom, out)
    _compare_profiles(profiles[small], profiles[large], out)
    _compare_shapes(profiles[small], profiles[large], (regions[small, AREA], regions[large, AREA]), out)
    out[COLOUR_DISTANCE] = min(distance, f32(1e4)) + f32(0.1)
    for side, region in enumerate((small, large)):
        row, profile = regions[region], profiles[region]
        _describe_region(profile, out, SMALL + side * (LARGE - SMALL))
        other_length = max(row[s.RIM] - edge[LENGTH], f32(0))
        out[OUTLINE_SHARES + side] = edge[LENGTH] / (edge[LENGTH] + other_length + row[s.FRAME])
        out[OTHER_STRENGTHS + side] = abs(row[s.RIM_STRENGTH] - edge[STRENGTH]) / (other_length + f32(1)) + f32(0.01)
        spread = c.working_length(load(profile, s.COLOUR_SQUARES))
        out[DISTINCTNESS + side] = out[COLOUR_DISTANCE] / (spread + f32(0.2)) + f32(0.5)
    store(out, HISTOGRAM_GAPS, simd.sqrt(simd.absolute(load(out, HISTOGRAM_GAPS))))
    for at in (EDGE_LENGTH, MEAN_STRENGTH):
        store(out, at, simd.rough_log(load(out, at)))

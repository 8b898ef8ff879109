"""What a merge network sees of two neighbouring regions, the smaller and the larger."""

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, subroutine
from segkit._support.simd import LANES, load, splat, store
from segkit.legacy.learned_v1 import statistics as s
from segkit.legacy.learned_v1.channels import ENERGY, LUMA, RED_GREEN, YELLOW_BLUE
from segkit.legacy.learned_v1.statistics import COARSE, MEANS, SQUARES
from segkit.methods.hierarchy.merging.graph import LENGTH, STRENGTH
from segkit.methods.hierarchy.merging.learned_v2 import statistics as v2
from segkit.regions.adjacency import AREA

# A profile is a region's row turned from sums into what gets compared: means, standard deviations (at SQUARES) and
# the square roots of histograms. Its first sixteen columns describe the region alone. Eight logarithms:
SIZE, RAGGEDNESS, HEIGHT_VARIANCE, WIDTH_VARIANCE, FRAME_SHARE, INNER_DENSITY, INNER_MEAN, RIM_MEAN = range(8)
# And eight plain values:
CENTRE_Y, CENTRE_X, MEAN_CHANNELS, LUMA_SPREAD, CHROMA_SPREAD = 8, 9, 10, 14, 15

# The features start with the edge's row as means along the edge, where four columns take on another meaning.
HEIGHT_GAP = LENGTH  # between the regions' centres
OFF_CENTRE = s.EDGE_X
EDGE_SPREAD = s.EDGE_SQUARES
STRAIGHTNESS = s.DIRECTION_SINE
# Then come the first sixteen columns of each profile.
SMALL_PROFILE, LARGE_PROFILE = 40, 56
# Square roots of how much the regions differ:
MEAN_GAPS, SPREAD_GAPS, COARSE_GAPS = 72, 80, 88  # in each of the eight channels
HISTOGRAM_GAPS = 96  # in each of the six histograms
CENTRE_GAP = 102
DARK_GAP = 103  # in the darker half of the luma histogram
# Logarithms:
COLOUR_DISTANCE, EDGE_LENGTH, EDGE_STRENGTH = 104, 105, 106
OUTLINE_SHARES = 107  # the edge's share of the smaller region's outline, then of the larger's
OTHER_STRENGTHS = 109  # the mean strength of each one's other borders
WINDING = 111  # the edge's spread over its length
PAIR_FEATURES = 112

_HISTOGRAM_ENDS = (
    s.RED_GREEN_BINS, s.YELLOW_BLUE_BINS, s.JOINT_COLOUR_BINS, s.FINE_TEXTURE_BINS, s.COARSE_TEXTURE_BINS,
    s.REGION_COLUMNS,
)  # fmt: skip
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
    counted = f32(0)
    for at in range(s.LUMA_BINS, s.RED_GREEN_BINS):
        counted += row[at]
    per_count = f32(1) / max(counted, f32(1))
    for at in range(s.LUMA_BINS, s.REGION_COLUMNS, LANES):
        store(profile, at, simd.sqrt(load(row, at) * per_count))

    y, x = row[v2.Y] * per_pixel, row[v2.X] * per_pixel
    outline = row[v2.RIM] + row[v2.FRAME] + f32(1)
    profile[SIZE] = area * zoom * zoom
    profile[RAGGEDNESS] = outline * outline * per_pixel
    profile[HEIGHT_VARIANCE] = abs(row[v2.YY] * per_pixel - y * y) + f32(1e-5)
    profile[WIDTH_VARIANCE] = abs(row[v2.XX] * per_pixel - x * x) + f32(1e-5)
    profile[FRAME_SHARE] = row[v2.FRAME] / outline + f32(0.02)
    profile[INNER_DENSITY] = row[v2.INNER] * per_pixel + f32(0.01)
    profile[INNER_MEAN] = abs(row[v2.INNER_STRENGTH]) / (row[v2.INNER] + tiny) + f32(0.01)
    profile[RIM_MEAN] = abs(row[v2.RIM_STRENGTH]) / (abs(row[v2.RIM]) + tiny) + f32(0.01)
    store(profile, SIZE, simd.rough_log(load(profile, SIZE)))

    profile[CENTRE_Y], profile[CENTRE_X] = y, x
    for channel in (LUMA, RED_GREEN, YELLOW_BLUE, ENERGY):
        profile[MEAN_CHANNELS + channel] = profile[MEANS + channel]
    profile[LUMA_SPREAD] = profile[SQUARES + LUMA]
    profile[CHROMA_SPREAD] = profile[SQUARES + RED_GREEN] + profile[SQUARES + YELLOW_BLUE]


@inlined
def _describe_edge(edge: np.ndarray, out: np.ndarray) -> float:
    """Returns the variance of the edge's position."""
    for at in range(0, s.EDGE_COLUMNS, LANES):
        store(out, at, load(edge, at) * (f32(1) / edge[LENGTH]))
    variance = abs(out[s.EDGE_SQUARES] - out[s.EDGE_Y] ** 2 - out[s.EDGE_X] ** 2)
    out[OFF_CENTRE] = abs(out[s.EDGE_X] - f32(0.5))
    out[EDGE_SPREAD] = np.sqrt(variance)
    out[STRAIGHTNESS] = np.sqrt(out[s.DIRECTION_COSINE] ** 2 + out[s.DIRECTION_SINE] ** 2)
    return variance


@inlined
def _compare_profiles(small: np.ndarray, large: np.ndarray, out: np.ndarray) -> None:
    out[HEIGHT_GAP] = abs(small[CENTRE_Y] - large[CENTRE_Y])
    for at, profile in ((SMALL_PROFILE, small), (LARGE_PROFILE, large)):
        store(out, at, load(profile, 0))
        store(out, at + LANES, load(profile, LANES))
        out[at + CENTRE_X] = abs(profile[CENTRE_X] - f32(0.5))
    for at, column in ((MEAN_GAPS, MEANS), (SPREAD_GAPS, SQUARES), (COARSE_GAPS, COARSE)):
        store(out, at, simd.sqrt(simd.absolute(load(small, column) - load(large, column))))

    first = s.LUMA_BINS
    for histogram, end in enumerate(_HISTOGRAM_ENDS):
        overlap = splat(0.0)
        for column in range(first, end, LANES):
            overlap += load(small, column) * load(large, column)
        out[HISTOGRAM_GAPS + histogram] = f32(1) - simd.total(overlap)
        first = end
    out[CENTRE_GAP] = (small[CENTRE_Y] - large[CENTRE_Y]) ** 2 + (small[CENTRE_X] - large[CENTRE_X]) ** 2
    out[DARK_GAP] = f32(1) - simd.total(load(small, s.LUMA_BINS) * load(large, s.LUMA_BINS))
    store(out, HISTOGRAM_GAPS, simd.sqrt(simd.absolute(load(out, HISTOGRAM_GAPS))))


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
    small, large = (b, a) if regions[a, AREA] > regions[b, AREA] else (a, b)
    variance = _describe_edge(edge, out)
    _compare_profiles(profiles[small], profiles[large], out)

    length = edge[LENGTH]
    out[COLOUR_DISTANCE] = distance + f32(0.1)
    out[EDGE_LENGTH] = length * zoom
    out[EDGE_STRENGTH] = out[STRENGTH] + f32(0.005)
    for side, region in enumerate((small, large)):
        other_length = max(regions[region, v2.RIM] - length, f32(0))
        other_strength = abs(regions[region, v2.RIM_STRENGTH] - edge[STRENGTH])
        out[OUTLINE_SHARES + side] = length / (length + other_length + regions[region, v2.FRAME])
        # How strong the region's other borders are tells whether this one stands out.
        out[OTHER_STRENGTHS + side] = other_strength / (other_length + f32(1)) + f32(0.01)
    out[WINDING] = (variance + f32(1e-5)) / (length * zoom) ** 2
    store(out, COLOUR_DISTANCE, simd.rough_log(load(out, COLOUR_DISTANCE)))

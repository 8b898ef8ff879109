"""What the boundary network sees of a fragment of border: the channels on both sides, in the fragment's own frame."""

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import LANES, Vector, lane, splat, store, where
from segkit.legacy.learned_v1.borders import NORMAL_X, NORMAL_Y, X, Y
from segkit.legacy.learned_v1.channels import COSINE, LUMA, SINE, Channels, interpolate

# Probes on both sides of a fragment: (coarse pyramid?, level, distance across, spacing of three taps along).
_ACROSS = (
    (0, 0, 1.0, 1.5), (0, 0, 2.5, 2.5), (0, 1, 4.0, 3.5), (0, 2, 8.0, 6.0), (0, 3, 16.0, 0.0), (0, 4, 36.0, 0.0),
    (1, 2, 6.0, 5.0), (1, 3, 16.0, 0.0),
)  # fmt: skip
# Probes of whether the contrast goes on beyond both ends: (level, distance across, distance along).
_BEYOND = ((1, 3.0, 9.0), (2, 7.0, 22.0))

# The first features are filled in by `rag.py`. Five logarithms:
SIDE_DISTANCE = 0  # the colour distance across the fragment, over the distance's scale
REGION_DISTANCE = 1  # the same between the two regions' means
SMALLER_AREA, LARGER_AREA, BORDER_LENGTH = 2, 3, 4
# The fragment's position:
DOWN, OFF_CENTRE, FROM_FRAME = 5, 6, 7
# Means and spreads over the whole image:
IMAGE_SIDE_DISTANCE, IMAGE_ENERGY, IMAGE_CURVATURE, IMAGE_CHROMA_EDGE = 8, 9, 10, 11
IMAGE_LUMA_SPREAD, IMAGE_CHROMA_SPREAD = 12, 13
# The rest are filled in here. The normal, pointing to the lighter side:
FACING_DOWN, FACING_SIDEWAYS = 14, 15
# Then eight channels at a time: the difference, contrast and sum for each probe across; the weaker and the stronger
# contrast for each probe beyond; and the fine and coarse channels on the fragment itself.
PROBES = 16
MID_CONTRAST = PROBES + LANES * (3 * 3 + 1)  # the contrast of the fourth probe, at 8 pixels
FRAGMENT_FEATURES = PROBES + LANES * (3 * len(_ACROSS) + 2 * len(_BEYOND) + 2)
f32 = np.float32


@inlined
def _steer(values: Vector, ny: float, nx: float) -> Vector:
    """Measure the texture's direction from the fragment's normal."""
    cosine, sine, lanes = nx * nx - ny * ny, f32(2) * nx * ny, simd.lane_numbers()
    c, s = lane(values, COSINE), lane(values, SINE)
    return where(lanes == COSINE, c * cosine + s * sine, where(lanes == SINE, abs(s * cosine - c * sine), values))


@subroutine
def _probe(
    stack: np.ndarray,
    level: int,
    y: float,
    x: float,
    ny: float,
    nx: float,
    spacing: float,
    out: np.ndarray,
    at: int,
) -> None:
    values = interpolate(stack, level, y, x)
    if spacing:
        dy, dx = nx * spacing, -ny * spacing
        values = (values + interpolate(stack, level, y + dy, x + dx) + interpolate(stack, level, y - dy, x - dx)) * (
            1 / 3
        )
    store(out, at, _steer(values, ny, nx))


@inlined
def _both_sides(
    stack: np.ndarray,
    level: int,
    y: float,
    x: float,
    ny: float,
    nx: float,
    across: float,
    spacing: float,
    row: np.ndarray,
) -> tuple[Vector, Vector]:
    """The end of `row`, which is written last, serves as scratch space."""
    at = len(row) - 2 * LANES
    _probe(stack, level, y + ny * f32(across), x + nx * f32(across), ny, nx, f32(spacing), row, at)
    _probe(stack, level, y - ny * f32(across), x - nx * f32(across), ny, nx, f32(spacing), row, at + LANES)
    return simd.load(row, at), simd.load(row, at + LANES)


@lean_kernel
def describe_fragments(channels: Channels, fragments: np.ndarray, features: np.ndarray) -> None:
    for i in range(len(fragments)):
        y, x, ny, nx, row = (
            fragments[i, Y],
            fragments[i, X],
            fragments[i, NORMAL_Y],
            fragments[i, NORMAL_X],
            features[i],
        )
        # The lighter side comes first, so that the regions' numbering does not matter.
        a, b = _both_sides(channels.fine[1], np.intp(1), y, x, ny, nx, 3.0, 0.0, row)
        if lane(a, LUMA) < lane(b, LUMA):
            ny, nx = -ny, -nx
        row[FACING_DOWN], row[FACING_SIDEWAYS] = ny, abs(nx)
        at = PROBES
        for coarse, level, across, spacing in _ACROSS:
            stack = channels.coarse[level - 1] if coarse else channels.fine[level]
            a, b = _both_sides(stack, level, y, x, ny, nx, across, spacing, row)
            store(row, at, a - b)
            store(row, at + LANES, simd.sqrt(simd.absolute(a - b)))
            store(row, at + 2 * LANES, a + b)
            at += 3 * LANES
        for level, across, along in _BEYOND:
            weaker, stronger = splat(np.inf), splat(0.0)
            for reach in (f32(along), -f32(along)):
                a, b = _both_sides(
                    channels.fine[level], level, y + nx * reach, x - ny * reach, ny, nx, across, 0.0, row
                )
                contrast = simd.sqrt(simd.absolute(a - b))
                weaker, stronger = simd.minimum(weaker, contrast), simd.maximum(stronger, contrast)
            store(row, at, weaker)
            store(row, at + LANES, stronger)
            at += 2 * LANES
        _probe(channels.fine[0], np.intp(0), y, x, ny, nx, f32(2), row, at)
        _probe(channels.coarse[0], np.intp(1), y, x, ny, nx, f32(4), row, at + LANES)

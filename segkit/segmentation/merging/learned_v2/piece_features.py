"""What the boundary network sees of a piece of border: the channels around it, in the piece's own frame.

The frame's first side is the lighter one. Nothing says where the piece lies, or which way it faces.
"""

from typing import Any

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import LANES, Vector, lane, load, splat, store
from segkit.segmentation.merging.learned_v2.borders import NORMAL_X, NORMAL_Y, X, Y
from segkit.segmentation.merging.learned_v2.channels import (
    COSINE,
    LUMA,
    RED_GREEN,
    SINE,
    YELLOW_BLUE,
    Channels,
    with_lane,
    working_length,
)
from segkit.segmentation.merging.learned_v2.pyramids import sample

# A probe reads both sides: (halvings, distance across, spacing of three taps along, or 0 for one tap).
_COLOUR_PROBES = ((0, 1.2, 1.5), (0, 2.5, 2.5), (1, 4.0, 3.5), (2, 8.0, 6.0), (3, 16.0, 0.0), (4, 36.0, 0.0))
# Texture probes start with the size at which it was measured: 0 fine, 1 medium, 2 coarse.
_TEXTURE_PROBES = (
    (0, 0, 2.5, 2.0), (0, 1, 4.5, 3.5), (0, 2, 9.0, 6.0), (1, 2, 7.0, 5.0), (1, 3, 16.0, 10.0), (2, 4, 30.0, 0.0),
)  # fmt: skip
# Whether the contrast goes on beyond both ends: (halvings, distance across, distance along).
_BEYOND = ((1, 3.0, 8.0), (2, 6.0, 18.0))

# Features come eight at a time. `scene.py` fills in the first three groups:
REGIONS = 0  # sizes and spreads of the two regions
IMAGE = 8  # means and spreads over the whole image
REGION_CONTRAST = 16  # the `contrast` of the regions' mean colours
# The rest are filled in here:
STEP = 24  # the `contrast` between the pixels on both sides
ON_BORDER = 32  # the fine texture of those pixels, then the medium and the coarse texture at the piece
COLOURS = 56  # for each colour probe, its `contrast` and its signed difference
TEXTURES = COLOURS + 2 * LANES * len(_COLOUR_PROBES)  # for each texture probe, its contrast and both sides
ENDS = TEXTURES + 3 * LANES * len(_TEXTURE_PROBES)  # for each probe beyond, the weaker and the stronger `contrast`
PIECE_FEATURES = ENDS + 2 * LANES * len(_BEYOND)
WIDE_CONTRAST = COLOURS + 2 * LANES * 3  # the probe at 8 pixels
f32: Any = np.float32


@inlined
def contrast(a: Vector, b: Vector) -> Vector:
    """Roots of two colours' differences. The working channels give way to the distance's logarithm, its root, and
    the difference in luma as a share of the luma."""
    distance, gaps = working_length(a - b), simd.absolute(a - b)
    gaps = with_lane(gaps, 1, min(distance, f32(50)) * f32(1 / 32))
    gaps = with_lane(gaps, 2, lane(gaps, LUMA) / (lane(a + b, LUMA) + f32(0.1)))
    return with_lane(simd.sqrt(gaps + f32(1e-3)), 0, lane(simd.rough_log(splat(distance + f32(0.2))), 0))


@inlined
def _vividness(colour: Vector) -> float:
    return np.sqrt(lane(colour, RED_GREEN) ** 2 + lane(colour, YELLOW_BLUE) ** 2)


@inlined
def _signed(a: Vector, b: Vector) -> Vector:
    """Two colours' differences. The working channels give way to their summed luma and each one's vividness.

    Their hues are left out, since a network would use them to recognise the images that it learns from.
    """
    values = with_lane(a - b, 0, lane(a + b, LUMA))
    return with_lane(with_lane(values, 1, _vividness(a)), 2, _vividness(b))


@inlined
def _steered(texture: Vector, ny: float, nx: float) -> Vector:
    """The texture with its direction measured from the normal."""
    cosine, sine = nx * nx - ny * ny, f32(2) * nx * ny
    along = lane(texture, COSINE) * cosine + lane(texture, SINE) * sine
    askew = lane(texture, SINE) * cosine - lane(texture, COSINE) * sine
    return with_lane(with_lane(texture, COSINE, along), SINE, askew)


@inlined
def _unhanded(texture: Vector) -> Vector:
    """A steered texture, as it is in a mirror too."""
    return with_lane(texture, SINE, abs(lane(texture, SINE)))


@subroutine
def _probe(
    stack: np.ndarray, level: int, frame: tuple[Any, ...], across: float, spacing: float, sides: np.ndarray
) -> None:
    """Leave the channels of both sides in `sides`. A frame is a place and a normal."""
    y, x, ny, nx = frame
    dy, dx = nx * f32(spacing), -ny * f32(spacing)
    for side, out in enumerate((f32(across), -f32(across))):
        side_y, side_x = y + ny * out, x + nx * out
        values = sample(stack, level, side_y, side_x)
        if spacing:
            ends = sample(stack, level, side_y - dy, side_x - dx) + sample(stack, level, side_y + dy, side_x + dx)
            values = (values + ends) * f32(1 / 3)
        store(sides, side * LANES, values)


@inlined
def _describe_cracks(channels: Channels, cracks: np.ndarray, ny: float, nx: float, row: np.ndarray) -> None:
    colours, textures = channels.colour[0], channels.fine[0]
    height, width = colours.shape[:2]
    higher = lower = texture = splat(0.0)
    for i in range(len(cracks)):
        y, x = cracks[i, Y] + 0.5 * (height - 1), cracks[i, X] + 0.5 * (width - 1)
        dy, dx = 0.5 * cracks[i, NORMAL_Y], 0.5 * cracks[i, NORMAL_X]
        a, b = (int(y + dy) * width + int(x + dx)) * LANES, (int(y - dy) * width + int(x - dx)) * LANES
        higher, lower = higher + load(colours, a), lower + load(colours, b)
        texture += load(textures, a) + load(textures, b)
    share = f32(1) / f32(len(cracks))
    store(row, STEP, contrast(higher * share, lower * share))
    store(row, ON_BORDER, _unhanded(_steered(texture * (f32(0.5) * share), ny, nx)))


@inlined
def _describe_sides(channels: Channels, frame: tuple[Any, ...], sides: np.ndarray, row: np.ndarray) -> None:
    ny, nx, at = frame[2], frame[3], COLOURS
    for level, across, spacing in _COLOUR_PROBES:
        _probe(channels.colour[level], level, frame, across, spacing, sides)
        store(row, at, contrast(load(sides, 0), load(sides, LANES)))
        store(row, at + LANES, _signed(load(sides, 0), load(sides, LANES)))
        at += 2 * LANES
    for size, level, across, spacing in _TEXTURE_PROBES:
        stacks = channels.fine if size == 0 else channels.medium if size == 1 else channels.coarse
        _probe(stacks[level - size], level, frame, across, spacing, sides)
        a, b = _steered(load(sides, 0), ny, nx), _steered(load(sides, LANES), ny, nx)
        store(row, at, simd.sqrt(simd.absolute(a - b) + f32(1e-3)))
        store(row, at + LANES, _unhanded(a))
        store(row, at + 2 * LANES, _unhanded(b))
        at += 3 * LANES


@inlined
def _describe_ends(channels: Channels, frame: tuple[Any, ...], sides: np.ndarray, row: np.ndarray) -> None:
    (y, x, ny, nx), at = frame, ENDS
    for level, across, along in _BEYOND:
        dy, dx = nx * f32(along), -ny * f32(along)
        _probe(channels.colour[level], level, (y + dy, x + dx, ny, nx), across, np.float64(0), sides)
        ahead = contrast(load(sides, 0), load(sides, LANES))
        _probe(channels.colour[level], level, (y - dy, x - dx, ny, nx), across, np.float64(0), sides)
        behind = contrast(load(sides, 0), load(sides, LANES))
        store(row, at, simd.minimum(ahead, behind))
        store(row, at + LANES, simd.maximum(ahead, behind))
        at += 2 * LANES


@lean_kernel
def describe_pieces(
    channels: Channels, cracks: np.ndarray, starts: np.ndarray, pieces: np.ndarray, sides: np.ndarray, out: np.ndarray
) -> None:
    """`sides` is room for two vectors."""
    for i in range(len(pieces)):
        y, x, ny, nx, row = pieces[i, Y], pieces[i, X], pieces[i, NORMAL_Y], pieces[i, NORMAL_X], out[i]
        _probe(channels.colour[1], np.intp(1), (y, x, ny, nx), np.float64(3), np.float64(0), sides)
        if sides[LUMA] < sides[LANES + LUMA]:
            ny, nx = -ny, -nx
        _describe_cracks(channels, cracks[starts[i] : starts[i + 1]], ny, nx, row)
        store(row, ON_BORDER + LANES, _unhanded(_steered(sample(channels.medium[0], 1, y, x), ny, nx)))
        store(row, ON_BORDER + 2 * LANES, _unhanded(_steered(sample(channels.coarse[0], 2, y, x), ny, nx)))
        _describe_sides(channels, (y, x, ny, nx), sides, row)
        _describe_ends(channels, (y, x, ny, nx), sides, row)

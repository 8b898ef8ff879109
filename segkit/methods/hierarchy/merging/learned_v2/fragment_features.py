"""What the boundary network sees of a fragment of border: the channels around it, in the fragment's own frame.

The frame's first side is the lighter one. Nothing says where the fragment lies, or which way it faces.
"""

from typing import Any, NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import LANES, Vector, lane, load, splat, store
from segkit.methods.hierarchy.merging.lanes import aligned_empty, with_lane
from segkit.methods.hierarchy.merging.learned_v2 import channels as c
from segkit.methods.hierarchy.merging.learned_v2.borders import Borders
from segkit.methods.hierarchy.merging.learned_v2.cracks import NORMAL_X, NORMAL_Y, X, Y
from segkit.methods.hierarchy.merging.learned_v2.probes import (
    BEYOND,
    BEYOND_PROBES,
    CLOSE_BY,
    COLOUR_PROBES,
    COLOUR_SIDES,
    MIDDLE,
    READING,
    READINGS,
    TEXTURE_PROBES,
    TEXTURE_SIDES,
    Taps,
    locate_taps,
    new_taps,
    take_readings,
)
from segkit.methods.hierarchy.merging.learned_v2.pyramids import HEIGHT, START, WIDTH, Stacks

# Features come eight at a time. The first three groups come from `Surroundings`.
REGIONS = 0  # sizes and spreads of the two regions
IMAGE = 8  # means and spreads over the whole image
REGION_CONTRAST = 16  # the `contrast` of the regions' mean colours
STEP = 24  # the `contrast` between the pixels on both sides
ON_BORDER = 32  # the fine texture of those pixels, then the medium and the coarse texture at the fragment
COLOURS = 56  # for each colour probe, its `contrast` and its signed difference
TEXTURES = COLOURS + 2 * LANES * COLOUR_PROBES  # for each texture probe, its contrast and both sides
ENDS = TEXTURES + 3 * LANES * TEXTURE_PROBES  # for each probe beyond, the weaker and the stronger `contrast`
FRAGMENT_FEATURES = ENDS + 2 * LANES * BEYOND_PROBES
WIDE_CONTRAST = COLOURS + 2 * LANES * 3  # the probe at 8 pixels
f32: Any = np.float32


class Surroundings(NamedTuple):
    """What all fragments of an edge share: the features of its two regions, and of the image."""

    pairs: np.ndarray  # the regions of each edge
    edge_logs: np.ndarray  # (2, edges): the first two of the REGIONS features
    region_logs: np.ndarray  # (regions, 8): each of the others is the lesser or the greater of this column, in turns
    colours: np.ndarray  # (regions, 8)
    image: np.ndarray


@inlined
def contrast(a: Vector, b: Vector) -> Vector:
    """Roots of two colours' differences. The working channels give way to the distance's logarithm, its root, and
    the difference in luma as a share of the luma."""
    distance, gaps = c.working_length(a - b), simd.absolute(a - b)
    gaps = with_lane(gaps, 1, (f32(50) if distance > 50 else distance) * f32(1 / 32))
    gaps = with_lane(gaps, 2, lane(gaps, c.LUMA) / (lane(a + b, c.LUMA) + f32(0.1)))
    return with_lane(simd.sqrt(gaps + f32(1e-3)), 0, lane(simd.rough_log(splat(distance + f32(0.2))), 0))


@inlined
def _vividness(colour: Vector) -> float:
    return np.sqrt(lane(colour * colour, c.RED_GREEN) + lane(colour * colour, c.YELLOW_BLUE))


@inlined
def _signed(a: Vector, b: Vector) -> Vector:
    """Two colours' differences. The working channels give way to their summed luma and each one's vividness.

    Their hues are left out, since a network would use them to recognise the images that it learns from.
    """
    values = with_lane(a - b, 0, lane(a + b, c.LUMA))
    return with_lane(with_lane(values, 1, _vividness(a)), 2, _vividness(b))


@inlined
def _steered(texture: Vector, ny: float, nx: float) -> Vector:
    """The texture with its direction measured from the normal."""
    cosine, sine = nx * nx - ny * ny, f32(2) * nx * ny
    along = lane(texture, c.COSINE) * cosine + lane(texture, c.SINE) * sine
    askew = lane(texture, c.SINE) * cosine - lane(texture, c.COSINE) * sine
    return with_lane(with_lane(texture, c.COSINE, along), c.SINE, askew)


@inlined
def _unhanded(texture: Vector) -> Vector:
    """A steered texture, as it is in a mirror too."""
    return with_lane(texture, c.SINE, abs(lane(texture, c.SINE)))


@inlined
def _describe_surroundings(around: Surroundings, edge: int, row: np.ndarray) -> None:
    a, b = around.pairs[edge, 0] * LANES, around.pairs[edge, 1] * LANES
    first, second, halves = load(around.region_logs, a), load(around.region_logs, b), simd.lane_numbers() * 0.5
    logs = simd.where(simd.floor(halves) == halves, simd.minimum(first, second), simd.maximum(first, second))
    store(row, REGIONS, with_lane(with_lane(logs, 0, around.edge_logs[0, edge]), 1, around.edge_logs[1, edge]))
    store(row, IMAGE, load(around.image, 0))
    store(row, REGION_CONTRAST, contrast(load(around.colours, a), load(around.colours, b)))


@inlined
def _describe_cracks(channels: Stacks, cracks: np.ndarray, ny: float, nx: float, row: np.ndarray) -> None:
    values, layout = channels.values, channels.layout[c.FINE_STACK]
    height, width, textures = layout[HEIGHT], layout[WIDTH], layout[START]
    higher = lower = texture = splat(0.0)
    for i in range(len(cracks)):
        middle = (cracks[i, Y] + 0.5 * (height - 1)) * width + cracks[i, X] + 0.5 * (width - 1)
        step = 0.5 * (cracks[i, NORMAL_Y] * width + cracks[i, NORMAL_X])
        a, b = int(middle + step) * LANES, int(middle - step) * LANES
        higher, lower = higher + load(values, a), lower + load(values, b)  # the colours are the first stack
        texture += load(values, textures + a) + load(values, textures + b)
    share = f32(1) / f32(len(cracks))
    store(row, STEP, contrast(higher * share, lower * share))
    store(row, ON_BORDER, _unhanded(_steered(texture * (f32(0.5) * share), ny, nx)))


@subroutine
def _describe_readings(readings: np.ndarray, at: int, ny: float, nx: float, row: np.ndarray) -> None:
    """The fragment's readings start at `at`. A probe's two sides are two readings in a row."""
    is_flipped = readings[at + CLOSE_BY + c.LUMA] < readings[at + CLOSE_BY + READING + c.LUMA]
    light, dark = at + READING * is_flipped, at + READING * (not is_flipped)
    for size in range(2):
        texture = _steered(load(readings, at + MIDDLE + size * READING), ny, nx)
        store(row, ON_BORDER + (1 + size) * LANES, _unhanded(texture))
    for probe in range(COLOUR_PROBES):
        sides, out = COLOUR_SIDES + 2 * READING * probe, COLOURS + 2 * LANES * probe
        a, b = load(readings, light + sides), load(readings, dark + sides)
        store(row, out, contrast(a, b))
        store(row, out + LANES, _signed(a, b))
    for probe in range(TEXTURE_PROBES):
        sides, out = TEXTURE_SIDES + 2 * READING * probe, TEXTURES + 3 * LANES * probe
        a, b = _steered(load(readings, light + sides), ny, nx), _steered(load(readings, dark + sides), ny, nx)
        store(row, out, simd.sqrt(simd.absolute(a - b) + f32(1e-3)))
        store(row, out + LANES, _unhanded(a))
        store(row, out + 2 * LANES, _unhanded(b))
    for probe in range(BEYOND_PROBES):
        sides, out = at + BEYOND + 4 * READING * probe, ENDS + 2 * LANES * probe
        ahead = contrast(load(readings, sides), load(readings, sides + READING))
        behind = contrast(load(readings, sides + 2 * READING), load(readings, sides + 3 * READING))
        store(row, out, simd.minimum(ahead, behind))
        store(row, out + LANES, simd.maximum(ahead, behind))


@lean_kernel
def _describe_fragments(
    channels: Stacks,
    borders: Borders,
    around: Surroundings,
    chosen: np.ndarray,
    taps: Taps,
    readings: np.ndarray,
    out: np.ndarray,
) -> None:
    for block in range(-1, (len(chosen) + LANES - 1) // LANES):
        locate_taps(channels, borders.fragments, chosen, block + 1, taps)
        if block < 0:
            continue
        take_readings(channels, block, taps, readings)
        for i in range(block * LANES, min((block + 1) * LANES, len(chosen))):
            fragment, row = np.intp(chosen[i]), out[i]
            ny, nx = borders.fragments[fragment, NORMAL_Y], borders.fragments[fragment, NORMAL_X]
            _describe_surroundings(around, borders.edge_of_fragment[fragment], row)
            _describe_cracks(
                channels, borders.cracks[borders.starts[fragment] : borders.starts[fragment + 1]], ny, nx, row
            )
            _describe_readings(readings, (i - block * LANES) * LANES, ny, nx, row)


class FragmentFeatures:
    """A row for each fragment, worked out when it is asked for. So a network can read them while they are cached."""

    def __init__(self, channels: Stacks, borders: Borders, around: Surroundings) -> None:
        self._sources = channels, borders, around

    def __getitem__(self, chosen: np.ndarray) -> np.ndarray:
        """The rows with these uint32 numbers."""
        room = aligned_empty(READINGS + len(chosen) * FRAGMENT_FEATURES)
        readings, rows = room[:READINGS], room[READINGS:].reshape(-1, FRAGMENT_FEATURES)
        _describe_fragments(*self._sources, chosen, new_taps(), readings, rows)
        return rows

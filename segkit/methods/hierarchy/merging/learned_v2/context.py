"""What the context network sees of an edge: how its two sides differ once each has spread as far as it can.

Every region's values *diffuse*: again and again they are averaged with the neighbours', freely across weak borders and
hardly across strong ones. Across a closed contour the two sides then still differ, and across a stray one they do not.
Unlike greedy merging, this changes little when the image changes little.
"""

from typing import Any

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel
from segkit._support.simd import LANES, Vector, lane, load, splat, store
from segkit._support.threads import thread_map
from segkit.methods.hierarchy.merging.graph import LENGTH, STRENGTH
from segkit.methods.hierarchy.merging.lanes import aligned_empty, with_lane
from segkit.methods.hierarchy.merging.learned_v2 import channels as c
from segkit.methods.hierarchy.merging.learned_v2 import statistics as s
from segkit.methods.hierarchy.merging.network import Network, activations, forward
from segkit.methods.hierarchy.merging.ordering import stable_order
from segkit.regions.adjacency import AREA

_ROUNDS = (5, 16, 50)  # of diffusion, between one look at the edges and the next
_SHARPNESS = 12  # a border conducts its length times exp(-this * strength)
_LEAK = 1e-3
_INERTIA = 0.03  # the weight of a region's own values, per pixel
_POSITION_UNIT = 100  # pixels

# What diffuses: eight values of the region itself, and then its means of the colour, the fine texture and the
# medium texture. In the last, the coarse slope takes the place of the medium one.
_Y, _X, _POSITION_SQUARES, _COLOUR_SQUARES, _RIM_MEAN, _EDGE_DENSITY, _SIZE, _FRAME_SHARE = range(8)
_COLOUR, _FINE, _MEDIUM, _VALUES = range(LANES, 5 * LANES, LANES)

# The features start with the edge's own means. Each look then adds four groups of logarithms: the lesser and the
# greater of the two sides' traits, and how much the sides differ in colour and in texture.
LOOKS = s.JUDGED_COLUMNS
POSITION_GAP, COLOUR_GAP = 2 * LANES, 2 * LANES + 1  # within a look
LOOK_FEATURES = 4 * LANES
CONTEXT_FEATURES = LOOKS + len(_ROUNDS) * LOOK_FEATURES
f32: Any = np.float32


@lean_kernel
def _begin(regions: np.ndarray, pairs: np.ndarray, edges: np.ndarray, features: np.ndarray, values: np.ndarray) -> None:
    """Fill in the edges' own features, and the regions' first values, which start as zeros."""
    for edge in range(len(edges)):
        length = edges[edge, LENGTH]
        for at in range(0, LOOKS, LANES):
            store(features[edge], at, load(edges[edge], at) / length)
        for column in range(s.EDGE_Y, s.RAMPS):  # its position and direction
            features[edge, column] = 0
        features[edge, LENGTH], strength = np.log(length), features[edge, STRENGTH]
        for side in range(2):
            sums = values[pairs[edge, side]]
            sums[_SIZE] += length  # the rim's, for now
            sums[_RIM_MEAN] += length * strength
            sums[_EDGE_DENSITY] += length * strength * strength
    for region in range(len(regions)):
        row, out = regions[region], values[region]
        area = row[AREA] if row[AREA] else f32(1)
        squares = load(row, s.COLOUR_SQUARES) / area
        out[_Y], out[_X] = row[s.Y] / area / f32(_POSITION_UNIT), row[s.X] / area / f32(_POSITION_UNIT)
        out[_POSITION_SQUARES] = (row[s.YY] / area + row[s.XX] / area) / f32(_POSITION_UNIT * _POSITION_UNIT)
        out[_COLOUR_SQUARES] = lane(squares, 0) + lane(squares, 1) + lane(squares, 2)
        out[_RIM_MEAN] /= out[_SIZE] + f32(1)
        out[_EDGE_DENSITY] /= area
        out[_SIZE] = np.log(area if area < s.LARGEST_SIZE else f32(s.LARGEST_SIZE))
        out[_FRAME_SHARE] = row[s.FRAME] / area
        store(out, _COLOUR, load(row, s.COLOUR) / area)
        store(out, _FINE, load(row, s.FINE) / area)
        store(out, _MEDIUM, with_lane(load(row, s.MEDIUM), c.SLOPE, row[s.COARSE + c.SLOPE]) / area)


@inlined
def _flushed(values: Vector) -> Vector:
    """Values that all but vanish would become denormal numbers, which are slow."""
    return simd.where(simd.absolute(values) < 1e-12, 0.0, values)


@lean_kernel
def _diffuse(both: np.ndarray, starts: np.ndarray, sources: np.ndarray, shares: np.ndarray, rounds: Any) -> None:
    """Region r takes `shares[i]` of region `sources[i]`, for each i from `starts[r]` up to the next region's.

    `rounds` is a first and an end. Round n reads `both[n % 2]`, and writes the other.
    """
    for number in range(rounds[0], rounds[1]):
        values, following = both[number & 1], both[~number & 1]
        for region in range(len(values)):
            own = colour = fine = medium = splat(0.0)
            for i in range(starts[region], starts[region + 1]):
                at, share = sources[np.uintp(i)] * _VALUES, splat(shares[np.uintp(i)])
                own += load(values, at) * share
                colour += load(values, at + _COLOUR) * share
                fine += load(values, at + _FINE) * share
                medium += load(values, at + _MEDIUM) * share
            at = region * _VALUES
            store(following, at, _flushed(own))
            store(following, at + _COLOUR, _flushed(colour))
            store(following, at + _FINE, _flushed(fine))
            store(following, at + _MEDIUM, _flushed(medium))


@inlined
def _traits(row: np.ndarray, out: np.ndarray) -> None:
    """What a region's surroundings are like, all above 0."""
    colour = c.working_length(load(row, _COLOUR))
    out[0] = abs(row[_POSITION_SQUARES] - row[_Y] * row[_Y] - row[_X] * row[_X]) + f32(2e-4)  # how far they reach
    out[1] = abs(row[_COLOUR_SQUARES] - colour * colour) + f32(0.05)  # how much their colour varies
    out[2], out[3] = row[_RIM_MEAN] + f32(0.01), row[_EDGE_DENSITY] + f32(1e-4)
    out[4], out[5] = np.exp(row[_SIZE]), row[_FRAME_SHARE] + f32(0.005)
    out[6], out[7] = row[_FINE + c.SLOPE], row[_FINE + c.FLATNESS] + f32(0.02)


@inlined
def _turn(gaps: Vector) -> float:
    return np.sqrt(lane(gaps * gaps, c.COSINE) + lane(gaps * gaps, c.SINE))


@inlined
def _compare(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Two groups of differences."""
    colour = simd.absolute(load(a, _COLOUR) - load(b, _COLOUR))
    fine = simd.absolute(load(a, _FINE) - load(b, _FINE))
    medium = simd.absolute(load(a, _MEDIUM) - load(b, _MEDIUM))
    dy, dx = a[_Y] - b[_Y], a[_X] - b[_X]
    position = np.sqrt(dy * dy + dx * dx)
    colour = with_lane(with_lane(colour, 1, c.working_length(colour) * f32(0.05)), 0, f32(0.5) * position)
    colour = with_lane(colour, 2, abs(a[_MEDIUM + c.SLOPE] - b[_MEDIUM + c.SLOPE]))
    texture = with_lane(with_lane(fine, c.COSINE, _turn(fine)), c.SINE, _turn(medium))
    texture = with_lane(texture, c.SPOT, lane(medium, c.ENERGY))
    store(out, 0, simd.rough_log(colour + f32(1e-3)))
    store(out, LANES, simd.rough_log(texture + f32(1e-3)))


@lean_kernel
def _look(values: np.ndarray, pairs: np.ndarray, traits: np.ndarray, features: np.ndarray, at: int) -> None:
    for region in range(len(values)):
        _traits(values[region], traits[region])
    for edge in range(len(pairs)):
        a, b, out = pairs[edge, 0], pairs[edge, 1], features[edge]
        first, second = load(traits[a], 0), load(traits[b], 0)
        store(out, at, simd.rough_log(simd.minimum(first, second)))
        store(out, at + LANES, simd.rough_log(simd.maximum(first, second)))
        _compare(values[a], values[b], out[at + POSITION_GAP :])


def _flows(areas: np.ndarray, pairs: np.ndarray, conductances: np.ndarray) -> tuple[np.ndarray, ...]:
    """The `starts`, `sources` and `shares` of `_diffuse`. Each region is also a source of its own."""
    own, (lows, highs) = np.arange(len(areas), dtype=np.uint32), pairs.T.astype(np.uint32)
    targets, sources = np.concatenate([own, lows, highs]), np.concatenate([own, highs, lows])
    weights = np.concatenate([np.maximum(areas, 1) * _INERTIA, conductances, conductances])
    shares = (weights / np.bincount(targets, weights).take(targets)).astype(f32)
    order, starts = stable_order(targets, len(areas))
    return starts, sources.take(order), shares.take(order)


def context_features(regions: np.ndarray, pairs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A row for each edge. `regions` and `edges` are rows of `statistics`, as the boundary network left them."""
    features, values = aligned_empty(len(pairs), CONTEXT_FEATURES), aligned_empty(2, len(regions), _VALUES)
    values[0] = 0
    _begin(regions, pairs, edges, features, values[0])
    flows = _flows(regions[:, AREA], pairs, edges[:, LENGTH] * (np.exp(-_SHARPNESS * features[:, STRENGTH]) + _LEAK))
    traits, done = aligned_empty(len(regions), LANES), 0
    for look, rounds in enumerate(_ROUNDS):
        _diffuse(values, *flows, (done, done + rounds))
        done += rounds
        _look(values[done % 2], pairs, traits, features, LOOKS + look * LOOK_FEATURES)
    return features


@lean_kernel
def _complete_rows(edges: np.ndarray, features: np.ndarray, layers: Network, out: np.ndarray) -> None:
    for edge in range(len(edges)):
        judged, row, length = edges[edge], out[edge], edges[edge, LENGTH]
        logit = s.bounded(layers.last[edge, 0])
        strength = s.probability(logit)
        store(row, LENGTH, with_lane(load(judged, LENGTH), STRENGTH, strength * length))
        is_ramp = simd.lane_numbers() < s.STRENGTH_LOGIT - s.RAMPS
        store(row, s.RAMPS, simd.where(is_ramp, s.ramps(strength) * length, load(judged, s.RAMPS)))
        store(row, s.CONTRASTS, load(judged, s.CONTRASTS))
        row[s.LOCAL_STRENGTH], row[s.CONTEXT_LOGIT] = judged[STRENGTH], logit * length
        for look in range(len(_ROUNDS)):
            for gap in range(2):
                at = LOOKS + look * LOOK_FEATURES + POSITION_GAP + gap
                row[s.DIFFUSED_GAPS + 2 * look + gap] = features[edge, at] * length
        for at in range(s.EMBEDDING, s.EDGE_COLUMNS, LANES):
            store(row, at, load(layers.second[edge], at - s.EMBEDDING) * length)


def judge_in_context(edges: np.ndarray, features: np.ndarray, network: Network) -> np.ndarray:
    """Whole rows of `statistics` for these edges, from their `context_features`."""
    rows, middle = aligned_empty(len(edges), s.EDGE_COLUMNS), len(edges) // 2

    def judge(part: slice) -> None:
        inputs = features[part].astype(f32, copy=False)
        layers = activations(network, len(inputs))
        forward(network, inputs, len(inputs), layers)
        _complete_rows(edges[part], inputs, layers, rows[part])

    thread_map(judge, [slice(middle), slice(middle, None)])
    return rows

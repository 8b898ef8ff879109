"""What the context network sees of an edge: how its two sides differ once each has spread as far as it can.

Every region's values *diffuse*: again and again they are averaged with the neighbours', freely across weak borders and
hardly across strong ones. Across a closed contour the two sides then still differ, and across a stray one they do not.
Unlike greedy merging, this changes little when the image changes little.
"""

from typing import Any

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, kernel, lean_kernel
from segkit._support.simd import LANES, Vector, lane, load, splat, store
from segkit.segmentation.adjacency import AREA
from segkit.segmentation.merging.graph import LENGTH, STRENGTH
from segkit.segmentation.merging.lanes import aligned_empty, with_lane
from segkit.segmentation.merging.learned_v2 import channels as c
from segkit.segmentation.merging.learned_v2 import statistics as s
from segkit.segmentation.merging.network import Network, activations, forward

_ROUNDS = (5, 16, 50)  # of diffusion, between one look at the edges and the next
_SHARPNESS = 12  # a border conducts its length times exp(-this * strength)
_LEAK = 1e-3
_INERTIA = 0.03  # the weight of a region's own values, per pixel
_PLACE_UNIT = 100  # pixels

# What diffuses: eight values of the region itself, and then its means of the four groups of channels.
_Y, _X, _PLACE_SQUARES, _COLOUR_SQUARES, _RIM_MEAN, _EDGE_DENSITY, _SIZE, _FRAME_SHARE = range(8)
_COLOUR, _FINE, _MEDIUM, _COARSE, _VALUES = range(LANES, 6 * LANES, LANES)

# The features start with the edge's own means. Each look then adds four groups of logarithms: the lesser and the
# greater of the two sides' traits, and how much the sides differ in colour and in texture.
LOOKS = s.JUDGED_COLUMNS
PLACE_GAP, COLOUR_GAP = 2 * LANES, 2 * LANES + 1  # within a look
LOOK_FEATURES = 4 * LANES
CONTEXT_FEATURES = LOOKS + len(_ROUNDS) * LOOK_FEATURES
f32: Any = np.float32


def _first_values(regions: np.ndarray, pairs: np.ndarray, lengths: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    def around_each_region(values: np.ndarray) -> np.ndarray:
        return np.bincount(pairs.ravel(), values.repeat(2), len(regions))

    areas = np.maximum(regions[:, AREA], 1)
    means = regions[:, : s.HISTOGRAMS[0]] / areas[:, None]
    values = np.empty((len(regions), _VALUES), f32)
    values[:, [_Y, _X]] = means[:, [s.Y, s.X]] / _PLACE_UNIT
    values[:, _PLACE_SQUARES] = (means[:, s.YY] + means[:, s.XX]) / _PLACE_UNIT**2
    values[:, _COLOUR_SQUARES] = means[:, s.COLOUR_SQUARES : s.COLOUR_SQUARES + c.WORKING].sum(axis=1)
    values[:, _RIM_MEAN] = around_each_region(lengths * strengths) / (around_each_region(lengths) + 1)
    values[:, _EDGE_DENSITY] = around_each_region(lengths * strengths**2) / areas
    values[:, _SIZE] = np.log(np.minimum(areas, s.LARGEST_SIZE))
    values[:, _FRAME_SHARE] = means[:, s.FRAME]
    values[:, _COLOUR:] = means[:, s.COLOUR : s.COLOUR_SQUARES]
    return values


@kernel
def _diffused(values: np.ndarray, starts: np.ndarray, sources: np.ndarray, shares: np.ndarray, rounds: int) -> Any:
    """Region r takes `shares[i]` of region `sources[i]`, for each i from `starts[r]` up to the next region's."""
    values, following = values.copy(), np.empty_like(values)
    for _ in range(rounds):
        for region in range(len(values)):
            own = colour = fine = medium = coarse = splat(0.0)
            for i in range(starts[region], starts[region + 1]):
                at, share = sources[i] * _VALUES, splat(shares[i])
                own += load(values, at) * share
                colour += load(values, at + _COLOUR) * share
                fine += load(values, at + _FINE) * share
                medium += load(values, at + _MEDIUM) * share
                coarse += load(values, at + _COARSE) * share
            for group, total in enumerate((own, colour, fine, medium, coarse)):
                # Values that all but vanish would become denormal numbers, which are slow.
                store(following, region * _VALUES + group * LANES, simd.where(simd.absolute(total) < 1e-12, 0.0, total))
        values, following = following, values
    return values


@inlined
def _traits(row: np.ndarray, out: np.ndarray) -> None:
    """What a region's surroundings are like, all above 0."""
    colour = c.working_length(load(row, _COLOUR))
    out[0] = abs(row[_PLACE_SQUARES] - row[_Y] ** 2 - row[_X] ** 2) + f32(2e-4)  # how far they reach
    out[1] = abs(row[_COLOUR_SQUARES] - colour * colour) + f32(0.05)  # how much their colour varies
    out[2], out[3] = row[_RIM_MEAN] + f32(0.01), row[_EDGE_DENSITY] + f32(1e-4)
    out[4], out[5] = np.exp(row[_SIZE]), row[_FRAME_SHARE] + f32(0.005)
    out[6], out[7] = row[_FINE + c.SLOPE], row[_FINE + c.FLATNESS] + f32(0.02)


@inlined
def _turn(gaps: Vector) -> float:
    return np.sqrt(lane(gaps, c.COSINE) ** 2 + lane(gaps, c.SINE) ** 2)


@inlined
def _compare(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Two groups of differences."""
    colour = simd.absolute(load(a, _COLOUR) - load(b, _COLOUR))
    fine = simd.absolute(load(a, _FINE) - load(b, _FINE))
    medium = simd.absolute(load(a, _MEDIUM) - load(b, _MEDIUM))
    place = np.sqrt((a[_Y] - b[_Y]) ** 2 + (a[_X] - b[_X]) ** 2)
    colour = with_lane(with_lane(colour, 1, c.working_length(colour) * f32(0.05)), 0, f32(0.5) * place)
    colour = with_lane(colour, 2, abs(a[_COARSE + c.SLOPE] - b[_COARSE + c.SLOPE]))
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
        _compare(values[a], values[b], out[at + PLACE_GAP :])


def _flows(areas: np.ndarray, pairs: np.ndarray, conductances: np.ndarray) -> tuple[np.ndarray, ...]:
    """The `starts`, `sources` and `shares` of `_diffused`. Each region is also a source of its own."""
    own = np.arange(len(areas))
    targets, sources = np.concatenate([own, *pairs.T]), np.concatenate([own, *pairs.T[::-1]])
    weights = np.concatenate([np.maximum(areas, 1) * _INERTIA, conductances, conductances])
    shares, order = weights / np.bincount(targets, weights)[targets], np.argsort(targets, kind="stable")
    return np.append(0, np.cumsum(np.bincount(targets))), sources[order], shares[order].astype(f32)


def context_features(regions: np.ndarray, pairs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A row for each edge. `regions` and `edges` are rows of `statistics`, as the boundary network left them."""
    lengths = edges[:, LENGTH]
    features = np.empty((len(pairs), CONTEXT_FEATURES), f32)
    features[:, :LOOKS] = edges[:, :LOOKS] / lengths[:, None]
    features[:, LENGTH] = np.log(lengths)
    features[:, s.EDGE_Y : s.RAMPS] = 0  # its place and direction
    strengths = features[:, STRENGTH].copy()
    flows = _flows(regions[:, AREA], pairs, lengths * (np.exp(-_SHARPNESS * strengths) + _LEAK))
    values, traits = _first_values(regions, pairs, lengths, strengths), np.empty((len(regions), LANES), f32)
    for look, rounds in enumerate(_ROUNDS):
        values = _diffused(values, *flows, rounds)
        _look(values, pairs, traits, features, LOOKS + look * LOOK_FEATURES)
    return features


@lean_kernel
def _complete_rows(edges: np.ndarray, features: np.ndarray, layers: Network, out: np.ndarray) -> None:
    for edge in range(len(edges)):
        judged, row, length = edges[edge], out[edge], edges[edge, LENGTH]
        logit = s.bounded(layers.last[edge, 0])
        strength = s.chance(logit)
        store(row, LENGTH, with_lane(load(judged, LENGTH), STRENGTH, strength * length))
        is_ramp = simd.lane_numbers() < s.STRENGTH_LOGIT - s.RAMPS
        store(row, s.RAMPS, simd.where(is_ramp, s.ramps(strength) * length, load(judged, s.RAMPS)))
        store(row, s.CONTRASTS, load(judged, s.CONTRASTS))
        row[s.LOCAL_STRENGTH], row[s.CONTEXT_LOGIT] = judged[STRENGTH], logit * length
        for look in range(len(_ROUNDS)):
            for gap in range(2):
                at = LOOKS + look * LOOK_FEATURES + PLACE_GAP + gap
                row[s.DIFFUSED_GAPS + 2 * look + gap] = features[edge, at] * length
        for at in range(s.EMBEDDING, s.EDGE_COLUMNS, LANES):
            store(row, at, load(layers.second[edge], at - s.EMBEDDING) * length)


def judge_in_context(edges: np.ndarray, features: np.ndarray, network: Network) -> np.ndarray:
    """Whole rows of `statistics` for these edges, from their `context_features`."""
    layers, rows = activations(network, len(edges)), np.empty((len(edges), s.EDGE_COLUMNS), f32)
    forward(network, features.astype(f32, copy=False), len(edges), layers)
    _complete_rows(edges, features.astype(f32, copy=False), layers, rows)
    return rows

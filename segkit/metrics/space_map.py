"""The map behind a learned space: a small network from a pixel's bands to three coordinates.

    features    = brightness, its square root, and each band's lead over it, plain and relative
    hidden      = soft_clip(soft_clip(features @ first) @ second)
    coordinates = features @ direct + hidden @ last

Its only operations are sums, products and a root, so vectors give it to float32 precision.
"""

from typing import NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import Vector, store
from segkit._support.wide import LANES, load, splat

DARK = 8.0  # added to the brightness, so that ratios stay steady near black
CLIP = 1.5  # `soft_clip` reaches 1 here, with a slope of 0
_CUBIC = 4 / 27
_BLOCK = 4 * LANES  # pixels that the kernel takes through the network together
_HASH_BITS, _HASH_FACTOR = 15, 0x2C9277B5


class Weights(NamedTuple):
    """(inputs, outputs) matrices. `first` and `second` have one more row, the bias."""

    direct: np.ndarray
    first: np.ndarray
    second: np.ndarray
    last: np.ndarray


def features_of(colours: np.ndarray) -> np.ndarray:
    """(n, bands) colours on the 0-255 scale to (n, features)."""
    brightness = colours.mean(axis=1, keepdims=True)
    lead = colours - brightness
    lifted = np.maximum(brightness, 0) + DARK
    return np.hstack([brightness / 255, np.sqrt(lifted / 255), lead / 255, lead / lifted])


def soft_clip(values: np.ndarray) -> np.ndarray:
    """An S-shaped cubic, close to tanh."""
    clipped = values.clip(-CLIP, CLIP)
    return clipped * (1 - _CUBIC * clipped * clipped)


def soft_clip_slope(values: np.ndarray) -> np.ndarray:
    return np.maximum(1 - 3 * _CUBIC * values * values, 0)


def coordinates_of(weights: Weights, colours: np.ndarray) -> np.ndarray:
    """(n, bands) to (n, 3), in the precision of the weights."""
    hidden = features = features_of(colours)
    for layer in (weights.first, weights.second):
        hidden = soft_clip(hidden @ layer[:-1] + layer[-1])
    return features @ weights.direct + hidden @ weights.last


@inlined
def _soft_clip(values: Vector) -> Vector:
    clipped = simd.minimum(simd.maximum(values, -CLIP), CLIP)
    return clipped * (1.0 - _CUBIC * clipped * clipped)


@inlined
def _put_features(colours: np.ndarray, bands: int, out: np.ndarray) -> None:
    for at in range(0, _BLOCK, LANES):
        total = splat(0.0)
        for band in range(bands):
            total += load(colours, band * _BLOCK + at)
        brightness = total / bands
        lifted = simd.maximum(brightness, 0.0) + DARK
        store(out, at, brightness * (1 / 255))
        store(out, _BLOCK + at, simd.sqrt(lifted * (1 / 255)))
        for band in range(bands):
            lead = load(colours, band * _BLOCK + at) - brightness
            store(out, (2 + band) * _BLOCK + at, lead * (1 / 255))
            store(out, (2 + bands + band) * _BLOCK + at, lead / lifted)


@subroutine
def _layer(inputs: np.ndarray, units: np.ndarray, is_hidden: bool, outputs: np.ndarray) -> None:
    """`units` has a row of weights, then a bias, for each output. Two outputs share each load of the inputs."""
    for unit in range(0, len(units), 2):
        own, other = units[unit], units[unit + 1]
        a0 = a1 = a2 = a3 = splat(own[-1])
        b0 = b1 = b2 = b3 = splat(other[-1])
        for i in range(len(own) - 1):
            at, u, v = i * _BLOCK, splat(own[i]), splat(other[i])
            x0, x1 = load(inputs, at), load(inputs, at + LANES)
            x2, x3 = load(inputs, at + 2 * LANES), load(inputs, at + 3 * LANES)
            a0, a1, a2, a3 = a0 + u * x0, a1 + u * x1, a2 + u * x2, a3 + u * x3
            b0, b1, b2, b3 = b0 + v * x0, b1 + v * x1, b2 + v * x2, b3 + v * x3
        for i, sums in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
            store(outputs, unit * _BLOCK + i * LANES, _soft_clip(sums) if is_hidden else sums)


@lean_kernel
def _map_planes(
    planes: np.ndarray, layers: tuple[np.ndarray, ...], rooms: tuple[np.ndarray, ...], out: np.ndarray
) -> None:
    first, second, last = layers
    colours, hidden, last_inputs, coordinates = rooms
    features = last_inputs[len(second) :]
    for start in range(0, planes.shape[1], _BLOCK):
        count = min(_BLOCK, planes.shape[1] - start)
        for band in range(len(planes)):
            for i in range(count):
                colours[band, i] = planes[band, start + i]
        _put_features(colours, len(planes), features)
        _layer(features, first, np.bool_(True), hidden)
        _layer(hidden, second, np.bool_(True), last_inputs)
        _layer(last_inputs, last, np.bool_(False), coordinates)
        for axis in range(3):
            for i in range(count):
                out[axis, start + i] = coordinates[axis, i]


@lean_kernel
def _drop_repeats(bits: np.ndarray, latest: np.ndarray, places: np.ndarray, kept: np.ndarray) -> int:
    """Copy (bands, n) colours to `kept`, but for most repeats, and note each one's place there. Returns the count.

    `latest` holds the place of the last colour with each hash. Repeats come at random, so nothing here branches.
    """
    count = np.uint32(0)
    for pixel in range(bits.shape[1]):
        mixed = np.uint32(0)
        for band in range(len(bits)):
            kept[band, count] = bits[band, pixel]
            mixed = np.uint32((mixed ^ (mixed >> 15) ^ bits[band, pixel] ^ (bits[band, pixel] >> 15)) * _HASH_FACTOR)
        slot = np.uint32(mixed >> (32 - _HASH_BITS))
        earlier = latest[slot]
        is_new = earlier == count
        for band in range(len(bits)):
            is_new |= kept[band, earlier] != bits[band, pixel]
        places[pixel] = latest[slot] = earlier + is_new * (count - earlier)
        count = np.uint32(count + is_new)
    return int(count)


class CompiledMap:
    """The map for (bands, ...) planes of colours, as a working space takes it. It keeps float32 as float32."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        # The direct and the hidden terms become one layer, with a bias of 0 and an unused fourth output.
        last = np.pad(np.vstack([weights.last, weights.direct]), ((0, 1), (0, 1)))
        self._layers = tuple(np.array(each.T, np.float32, order="C") for each in (weights.first, weights.second, last))

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        flat = planes.reshape(len(planes), -1)
        if planes.dtype != np.float32:
            return coordinates_of(self._weights, flat.T).T.reshape(3, *planes.shape[1:])
        first, _, last = self._layers
        heights = (len(planes), len(first), last.shape[1] - 1, len(last))
        rooms = tuple(np.zeros((rows, _BLOCK), np.float32) for rows in heights)
        # Two pixels in three of a photograph repeat a nearby colour, and need not go through the network.
        kept, places = np.empty(flat.shape, np.float32), np.empty(flat.shape[1], np.intp)
        latest = np.zeros(2**_HASH_BITS, np.uint32)
        count = _drop_repeats(np.ascontiguousarray(flat).view(np.uint32), latest, places, kept.view(np.uint32))
        out = np.empty((3, count), np.float32)
        _map_planes(np.ascontiguousarray(kept[:, :count]), self._layers, rooms, out)
        return out.take(places, axis=1, mode="wrap").reshape(3, *planes.shape[1:])

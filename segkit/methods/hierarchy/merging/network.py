"""Small fully connected networks: two ReLU layers and a linear one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import LANES, Vector, load, splat, store
from segkit.errors import DataError
from segkit.methods.hierarchy.merging.lanes import aligned_copy, with_lane

BLOCK = 4 * LANES  # hidden layers are multiples of this wide


class Network(NamedTuple):
    """float32 (inputs + 1, outputs) matrices whose last row is the bias."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray


def checked_network(name: str, layers: Sequence[np.ndarray], inputs: int, outputs: int) -> Network:
    """Kernels do not check indices, so every shape is checked here."""
    checked = []
    for depth, layer in enumerate(layers, 1):
        takes_inputs = layer.ndim == 2 and layer.shape[0] == inputs + 1 and layer.dtype.kind == "f"
        width = layer.shape[1] if takes_inputs else 0
        fits = width == outputs if depth == len(layers) else width > 0 and width % BLOCK == 0
        if not fits:
            raise DataError(f"layer {depth} of the {name} network has the wrong shape or type")
        if not (np.abs(layer) < 1e15).all():
            raise DataError(f"the {name} network holds non-finite or huge values")
        checked.append(aligned_copy(layer))
        inputs = width
    return Network(*checked)


@inlined
def _store_block(outputs: np.ndarray, at: int, a: Vector, b: Vector, c: Vector, d: Vector) -> None:
    store(outputs, at, simd.maximum(a, 0.0))
    store(outputs, at + LANES, simd.maximum(b, 0.0))
    store(outputs, at + 2 * LANES, simd.maximum(c, 0.0))
    store(outputs, at + 3 * LANES, simd.maximum(d, 0.0))


@subroutine
def _relu_layer(inputs: np.ndarray, count: int, weights: np.ndarray, outputs: np.ndarray) -> None:
    """Three rows share each load of the weights, and their twelve sums just fit into the registers."""
    n_in, n_out = weights.shape[0] - 1, weights.shape[1]
    for first in range(0, n_out, BLOCK):
        for row in range(0, count, 3):
            second = row + (row + 1 < count)  # the last row stands in for any that are missing
            third = second + (row + 2 < count)
            x, y, z, at = inputs[row], inputs[second], inputs[third], n_in * n_out + first
            a0 = b0 = c0 = load(weights, at)
            a1 = b1 = c1 = load(weights, at + LANES)
            a2 = b2 = c2 = load(weights, at + 2 * LANES)
            a3 = b3 = c3 = load(weights, at + 3 * LANES)
            for i in range(n_in):
                at, a, b, c = i * n_out + first, splat(x[i]), splat(y[i]), splat(z[i])
                weight = load(weights, at)
                a0, b0, c0 = a0 + a * weight, b0 + b * weight, c0 + c * weight
                weight = load(weights, at + LANES)
                a1, b1, c1 = a1 + a * weight, b1 + b * weight, c1 + c * weight
                weight = load(weights, at + 2 * LANES)
                a2, b2, c2 = a2 + a * weight, b2 + b * weight, c2 + c * weight
                weight = load(weights, at + 3 * LANES)
                a3, b3, c3 = a3 + a * weight, b3 + b * weight, c3 + c * weight
            _store_block(outputs, row * n_out + first, a0, a1, a2, a3)
            _store_block(outputs, second * n_out + first, b0, b1, b2, b3)
            _store_block(outputs, third * n_out + first, c0, c1, c2, c3)


def activations(network: Network, rows: int) -> Network:
    """Room for each layer's output."""
    return Network(*(np.empty((rows, layer.shape[1]), np.float32) for layer in network))


@lean_kernel
def forward(network: Network, inputs: np.ndarray, count: int, outputs: Network) -> None:
    """Run the first `count` rows. `outputs.last` receives logits."""
    _relu_layer(inputs, count, network.first, outputs.first)
    _relu_layer(outputs.first, count, network.second, outputs.second)
    last, hidden, width = network.last, outputs.second, network.second.shape[1]
    for head in range(last.shape[1]):
        for row in range(count):
            outputs.last[row, head] = last[width, head]
        for first in range(0, width, LANES):
            weights = splat(0.0)
            for i in range(LANES):
                weights = with_lane(weights, i, last[first + i, head])
            for row in range(count):
                outputs.last[row, head] += simd.total(load(hidden, row * width + first) * weights)


def probabilities(network: Network, inputs: np.ndarray) -> np.ndarray:
    """(rows, outputs), for each row of inputs."""
    layers = activations(network, len(inputs))
    forward(network, np.require(inputs, np.float32, ["C", "W"]), len(inputs), layers)
    return (1 + np.tanh(layers.last / 2)) / 2  # the logistic function, in a form that cannot overflow

"""Small fully connected networks: two ReLU layers and a linear one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import lean_kernel, subroutine
from segkit._support.simd import LANES, load, splat, store
from segkit.errors import DataError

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
        checked.append(np.array(layer, np.float32, order="C"))
        inputs = width
    return Network(*checked)


@subroutine
def _relu_layer(inputs: np.ndarray, count: int, weights: np.ndarray, outputs: np.ndarray) -> None:
    n_in, n_out = weights.shape[0] - 1, weights.shape[1]
    for row in range(0, count, 2):  # two rows share each load of the weights
        x, y = inputs[row], inputs[min(row + 1, count - 1)]
        for first in range(0, n_out, BLOCK):
            at = n_in * n_out + first
            a0 = b0 = load(weights, at)
            a1 = b1 = load(weights, at + LANES)
            a2 = b2 = load(weights, at + 2 * LANES)
            a3 = b3 = load(weights, at + 3 * LANES)
            for i in range(n_in):
                at, u, v = i * n_out + first, splat(x[i]), splat(y[i])
                w0, w1 = load(weights, at), load(weights, at + LANES)
                w2, w3 = load(weights, at + 2 * LANES), load(weights, at + 3 * LANES)
                a0, a1, a2, a3 = a0 + u * w0, a1 + u * w1, a2 + u * w2, a3 + u * w3
                b0, b1, b2, b3 = b0 + v * w0, b1 + v * w1, b2 + v * w2, b3 + v * w3
            for i, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                store(outputs, row * n_out + first + i * LANES, simd.maximum(a, 0.0))
                store(outputs, min(row + 1, count - 1) * n_out + first + i * LANES, simd.maximum(b, 0.0))


def activations(network: Network, rows: int) -> Network:
    """Room for each layer's output."""
    return Network(*(np.empty((rows, layer.shape[1]), np.float32) for layer in network))


@lean_kernel
def forward(network: Network, inputs: np.ndarray, count: int, outputs: Network) -> None:
    """Run the first `count` rows. `outputs.last` receives logits."""
    _relu_layer(inputs, count, network.first, outputs.first)
    _relu_layer(outputs.first, count, network.second, outputs.second)
    for row in range(count):
        for head in range(network.last.shape[1]):
            logit = network.last[-1, head]
            for i in range(network.second.shape[1]):
                logit += outputs.second[row, i] * network.last[i, head]
            outputs.last[row, head] = logit

"""Sorting by small whole numbers, such as labels, in linear time."""

import numpy as np

from segkit._support.jit import lean_kernel


@lean_kernel
def _deal(keys: np.ndarray, order: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(keys)):
        starts[keys[i] + 2] += 1
    for key in range(1, len(starts)):
        starts[key] += starts[key - 1]
    for i in range(len(order)):
        key = keys[order[i]] + np.uint32(1)
        out[starts[key]] = order[i]
        starts[key] += 1


def stable_order(keys: np.ndarray, count: int, order: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The indices of uint32 keys under `count`, sorted by key; and where each key starts in those, then the end.

    Equal keys keep their order, or that of an earlier result.
    """
    starts, out = np.zeros(count + 2, np.uint32), np.empty(len(keys), np.uint32)
    _deal(keys, np.arange(len(keys), dtype=np.uint32) if order is None else order, starts, out)
    return out, starts[:-1]

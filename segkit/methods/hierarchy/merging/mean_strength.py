"""Merging by given edge strengths: the border that is weakest on average goes first."""

import numpy as np

from segkit._support.jit import lean_kernel
from segkit.methods.hierarchy.merging.agglomeration import (
    Agglomeration,
    Merges,
    finish,
    merge_cheapest,
    n_changed,
    set_cost,
    start,
)
from segkit.methods.hierarchy.merging.graph import LENGTH, NONE, STRENGTH
from segkit.regions.adjacency import AREA


@lean_kernel
def _merge_all(run: Agglomeration) -> None:
    edges = run.graph.edges
    while True:
        for edge in run.changed[: n_changed(run)]:
            set_cost(run, edge, edges[edge, STRENGTH] / edges[edge, LENGTH])
        if merge_cheapest(run).edge == NONE:
            return


def merge_by_mean_strength(count: int, pairs: np.ndarray, lengths: np.ndarray, strengths: np.ndarray) -> Merges:
    """Merge regions 1..count, whose `pairs` have borders of these lengths and of strengths in 0-1."""
    run = start(np.zeros((count + 1, AREA + 1)), pairs, np.column_stack([lengths, strengths * lengths]))
    _merge_all(run)
    return finish(run)

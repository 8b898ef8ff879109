"""Merging by Ward's criterion: the distance between two regions' mean colours, weighted by their sizes."""

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit.methods.hierarchy.merging.agglomeration import (
    CHUNK,
    Agglomeration,
    Merges,
    finish,
    merge_cheapest,
    n_changed,
    reprice_if_grown,
    set_cost,
    start,
)
from segkit.methods.hierarchy.merging.graph import NONE, colour_sums, ends, put_mean_colours
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch
from segkit.regions.adjacency import AREA

_MIDPOINT = 500.0  # the value of distance / scale * sqrt(pixels) that is level 0.5


@inlined
def _price(
    run: Agglomeration, edges: np.ndarray, callback: DistanceCallback, scale: float, zoom: float, batch: np.ndarray
) -> None:
    regions = run.graph.regions
    put_mean_colours(run.graph, edges, batch)
    measure(callback, batch, len(edges))
    for column, edge in enumerate(edges):
        a, b = ends(run.graph, edge)
        distance = np.float32(batch[DISTANCES, column] / scale)
        ward = distance * zoom / np.sqrt(1 / regions[a, AREA] + 1 / regions[b, AREA])
        set_cost(run, edge, ward / (ward + _MIDPOINT))


@lean_kernel
def _merge_all(
    run: Agglomeration,
    callback: DistanceCallback,
    scale: float,
    zoom: float,
    batch: np.ndarray,
    first_costs: np.ndarray,
) -> None:
    is_first_round = True
    while True:
        edges = run.changed[: n_changed(run)]
        for first in range(0, len(edges), CHUNK):
            _price(run, edges[first : first + CHUNK], callback, scale, zoom, batch)
        if is_first_round:
            for edge in edges:
                first_costs[edge] = run.queue.costs[edge]
            is_first_round = False
        merge = merge_cheapest(run)
        if merge.edge == NONE:
            return
        reprice_if_grown(run, merge.kept)


def merge_by_ward(regions: FirstRegions) -> tuple[np.ndarray, Merges]:
    """Each edge's cost before anything has merged, and the merges."""
    pairs, metric = regions.adjacency.pairs, regions.metric
    run = start(colour_sums(regions.means), pairs, np.zeros((len(pairs), 0)))
    first_costs = np.empty(len(pairs))
    with metric.form.callback() as callback:
        _merge_all(run, callback, metric.scale, regions.zoom, new_batch(CHUNK), first_costs)
    return first_costs, finish(run)

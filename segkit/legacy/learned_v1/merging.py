"""Greedy merging in which a network prices each pair of neighbours."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit.legacy.learned_v1.pair_features import PAIR_FEATURES, describe_pair, make_profile
from segkit.legacy.learned_v1.rag import Rag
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
from segkit.methods.hierarchy.merging.graph import NONE, ends, put_mean_colours
from segkit.methods.hierarchy.merging.learned_v2.statistics import move_edge_inside, set_rims
from segkit.methods.hierarchy.merging.network import Network, activations, forward
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch


class _Describer(NamedTuple):
    """What it takes to turn edges into features."""

    callback: DistanceCallback
    scale: float
    zoom: np.float32
    profiles: np.ndarray
    batch: np.ndarray
    features: np.ndarray


@inlined
def _describe(run: Agglomeration, edges: np.ndarray, describer: _Describer) -> None:
    graph, batch = run.graph, describer.batch
    put_mean_colours(graph, edges, batch)
    measure(describer.callback, batch, len(edges))
    for row, edge in enumerate(edges):
        a, b = ends(graph, edge)
        distance = np.float32(batch[DISTANCES, row] / describer.scale)
        out = describer.features[row]
        describe_pair(graph.regions, describer.profiles, a, b, graph.edges[edge], distance, describer.zoom, out)


@lean_kernel
def _merge_all(run: Agglomeration, describer: _Describer, network: Network, outputs: Network) -> None:
    graph = run.graph
    for region in range(len(graph.regions)):
        make_profile(graph.regions[region], describer.zoom, describer.profiles[region])
    while True:
        waiting = run.changed[: n_changed(run)]
        for first in range(0, len(waiting), CHUNK):
            edges = waiting[first : first + CHUNK]
            _describe(run, edges, describer)
            forward(network, describer.features, len(edges), outputs)
            for row, edge in enumerate(edges):
                set_cost(run, edge, 1 / (1 + np.exp(-outputs.last[row, 0])))
        merge = merge_cheapest(run)
        if merge.edge == NONE:
            return
        move_edge_inside(graph.regions[merge.kept], graph.edges[merge.edge])
        make_profile(graph.regions[merge.kept], describer.zoom, describer.profiles[merge.kept])
        reprice_if_grown(run, merge.kept)


def merge_by_network(rag: Rag, edges: np.ndarray, network: Network) -> Merges:
    """`edges` come from `rag.judge_edges`."""
    run = start(rag.regions, rag.borders.pairs, edges)
    set_rims(run.graph.regions, rag.borders.pairs, edges)
    with rag.metric.form.callback() as callback:
        describer = _Describer(
            callback=callback,
            scale=rag.metric.scale,
            zoom=np.float32(rag.zoom),
            profiles=np.empty_like(run.graph.regions),
            batch=new_batch(CHUNK),
            features=np.empty((CHUNK, PAIR_FEATURES), np.float32),
        )
        _merge_all(run, describer, network, activations(network, CHUNK))
    return finish(run)

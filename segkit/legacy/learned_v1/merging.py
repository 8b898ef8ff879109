"""Greedy merging in which a network prices each pair of neighbours, and a record of those pairs for training."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit.legacy.learned_v1.pair_features import PAIR_FEATURES, describe_pair, make_profile
from segkit.legacy.learned_v1.rag import Rag
from segkit.legacy.learned_v1.statistics import add_rims, swallow_edge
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
from segkit.methods.hierarchy.merging.graph import LENGTH, NONE, STRENGTH, ends, put_mean_colours
from segkit.methods.hierarchy.merging.network import Network, activations, forward
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch
from segkit.regions.adjacency import AREA

_KEPT, _SEEN = range(2)  # the entries of `Trace.counts`


class Trace(NamedTuple):
    """Room for the pairs that get priced during a run."""

    features: np.ndarray
    nodes: np.ndarray  # numbered as in `Merges`
    probabilities: np.ndarray  # uniform random numbers that decide which pairs are kept
    counts: np.ndarray

    @property
    def kept(self) -> slice:
        return slice(self.counts[_KEPT])


class _Describer(NamedTuple):
    """What it takes to turn edges into features."""

    callback: DistanceCallback
    scale: float
    zoom: np.float32
    profiles: np.ndarray
    batch: np.ndarray
    features: np.ndarray


def new_trace(capacity: int, random: np.random.Generator | None = None) -> Trace:
    """Without `random`, every pair is kept."""
    return Trace(
        features=np.empty((capacity, PAIR_FEATURES), np.float32),
        nodes=np.empty((capacity, 2), np.intp),
        probabilities=random.random(8191) if random else np.zeros(1),
        counts=np.zeros(2, np.intp),
    )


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


@subroutine
def _keep_for_training(run: Agglomeration, edges: np.ndarray, features: np.ndarray, trace: Trace) -> None:
    for row, edge in enumerate(edges):
        a, b = ends(run.graph, edge)
        kept, seen = trace.counts[_KEPT], trace.counts[_SEEN]
        trace.counts[_SEEN] += 1
        # Mistakes between large regions cost the most, so small ones are sampled less often.
        smaller = min(run.graph.regions[a, AREA], run.graph.regions[b, AREA])
        if kept < len(trace.nodes) and trace.probabilities[seen % len(trace.probabilities)] < (smaller / 3000) ** 0.6:
            for column in range(PAIR_FEATURES):
                trace.features[kept, column] = features[row, column]
            trace.nodes[kept, 0], trace.nodes[kept, 1] = run.node[a], run.node[b]
            trace.counts[_KEPT] += 1


@lean_kernel
def _merge_all(
    run: Agglomeration, describer: _Describer, network: Network | None, outputs: Network, trace: Trace | None
) -> None:
    """numba compiles a version for each argument that is None, without the branch that needs it."""
    graph = run.graph
    for region in range(len(graph.regions)):
        make_profile(graph.regions[region], describer.zoom, describer.profiles[region])
    while True:
        waiting = run.changed[: n_changed(run)]
        for first in range(0, len(waiting), CHUNK):
            edges = waiting[first : first + CHUNK]
            _describe(run, edges, describer)
            if trace is not None:
                _keep_for_training(run, edges, describer.features, trace)
            if network is None:
                for edge in edges:
                    set_cost(run, edge, graph.edges[edge, STRENGTH] / graph.edges[edge, LENGTH])
            else:
                forward(network, describer.features, len(edges), outputs)
                for row, edge in enumerate(edges):
                    set_cost(run, edge, 1 / (1 + np.exp(-outputs.last[row, 0])))
        merge = merge_cheapest(run)
        if merge.edge == NONE:
            return
        swallow_edge(graph.regions[merge.kept], graph.edges[merge.edge])
        make_profile(graph.regions[merge.kept], describer.zoom, describer.profiles[merge.kept])
        reprice_if_grown(run, merge.kept)


def merge_by_network(rag: Rag, edges: np.ndarray, network: Network | None, trace: Trace | None = None) -> Merges:
    """`edges` come from `rag.judge_edges`. Training starts with no network: the weakest border then merges first."""
    run = start(rag.regions, rag.borders.pairs, edges)
    add_rims(run.graph.regions, rag.borders.pairs, edges)
    with rag.metric.form.callback() as callback:
        describer = _Describer(
            callback=callback,
            scale=rag.metric.scale,
            zoom=np.float32(rag.zoom),
            profiles=np.empty_like(run.graph.regions),
            batch=new_batch(CHUNK),
            features=np.empty((CHUNK, PAIR_FEATURES), np.float32),
        )
        _merge_all(run, describer, network, network and activations(network, CHUNK), trace)
    return finish(run)

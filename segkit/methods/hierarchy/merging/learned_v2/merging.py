"""Greedy merging in which a network prices each pair of neighbours, and a record of those pairs for training."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit._support.threads import thread_map
from segkit.methods.hierarchy.merging import agglomeration as greedy
from segkit.methods.hierarchy.merging.agglomeration import CHUNK, Agglomeration, Merges
from segkit.methods.hierarchy.merging.graph import LENGTH, NONE, STRENGTH, ends, put_mean_colours
from segkit.methods.hierarchy.merging.lanes import aligned_empty
from segkit.methods.hierarchy.merging.learned_v2.pair_features import (
    PAIR_FEATURES,
    PROFILE_COLUMNS,
    Scale,
    describe_pair,
    make_profile,
    make_profiles,
)
from segkit.methods.hierarchy.merging.learned_v2.rag import Rag
from segkit.methods.hierarchy.merging.learned_v2.statistics import move_edge_inside, set_rims
from segkit.methods.hierarchy.merging.network import Network, activations, forward
from segkit.methods.hierarchy.merging.queue import cheapest
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch
from segkit.regions.adjacency import AREA

_SURELY_KEPT = 3000  # pixels in the smaller region of a pair
_NO_MERGES = -1.0  # a limit under every cost


class Rows(NamedTuple):
    """A graph to be merged, in rows of `statistics`."""

    regions: np.ndarray
    pairs: np.ndarray
    edges: np.ndarray


class Record(NamedTuple):
    """Room for a sample of the pairs that get priced during a run."""

    features: np.ndarray
    nodes: np.ndarray  # numbered as in `Merges`
    probabilities: np.ndarray  # uniform random numbers that decide which pairs are kept
    n_seen: np.ndarray  # one number each, which kernels can change
    n_kept: np.ndarray


class _Pricer(NamedTuple):
    """What it takes to turn edges into costs."""

    callback: DistanceCallback
    per_scale: float
    scale: Scale
    profiles: np.ndarray
    batch: np.ndarray
    features: np.ndarray


def first_rows(rag: Rag, edges: np.ndarray, in_place: bool = False) -> Rows:
    """The graph of a RAG's first regions, given the `edges` that the context network judged.

    With `in_place` it takes the rag's own rows, and the rag is used up with it.
    """
    regions = rag.regions if in_place else rag.regions.copy()
    set_rims(regions, rag.pairs, edges)
    return Rows(regions, rag.pairs, edges)


def new_record(room: int, probabilities: np.ndarray) -> Record:
    features, nodes = np.empty((room, PAIR_FEATURES), np.float32), np.empty((room, 2), np.intp)
    return Record(features, nodes, probabilities, np.zeros(1, np.intp), np.zeros(1, np.intp))


@inlined
def _note(run: Agglomeration, edge: int, features: np.ndarray, record: Record) -> None:
    """Mistakes between large regions cost the most, so small ones are kept less often."""
    (a, b), index = ends(run.graph, edge), record.n_kept[0]
    probability = record.probabilities[record.n_seen[0] % len(record.probabilities)]
    record.n_seen[0] += 1
    smaller = min(run.graph.regions[a, AREA], run.graph.regions[b, AREA])
    if index < len(record.nodes) and probability < (smaller / _SURELY_KEPT) ** 0.6:
        record.nodes[index, 0], record.nodes[index, 1] = run.node[a], run.node[b]
        for column, value in enumerate(features):
            record.features[index, column] = value
        record.n_kept[0] += 1


@inlined
def _describe(run: Agglomeration, edges: np.ndarray, pricer: _Pricer) -> None:
    graph = run.graph
    put_mean_colours(graph, edges, pricer.batch)
    measure(pricer.callback, pricer.batch, len(edges))
    for row in range(len(edges)):
        edge = edges[row]
        distance, out = np.float32(pricer.batch[DISTANCES, row] * pricer.per_scale), pricer.features[row]
        describe_pair(graph.regions, pricer.profiles, ends(graph, edge), graph.edges[edge], distance, pricer.scale, out)


@lean_kernel
def _merge_up_to(
    limit: float, run: Agglomeration, pricer: _Pricer, network: Network | None, layers: Network, record: Record | None
) -> None:
    """numba compiles a version for each argument that is None, without the branch that needs it."""
    regions, edge_rows = run.graph.regions, run.graph.edges
    while True:
        changed = run.changed[: greedy.n_changed(run)]
        for first in range(0, len(changed), CHUNK):
            edges = changed[first : first + CHUNK]
            _describe(run, edges, pricer)
            if network is not None:
                forward(network, pricer.features, len(edges), layers)
            for row in range(len(edges)):
                edge = edges[row]
                if record is not None:
                    _note(run, edge, pricer.features[row], record)
                if network is None:
                    greedy.set_cost(run, edge, edge_rows[edge, STRENGTH] / edge_rows[edge, LENGTH])
                else:
                    greedy.set_cost(run, edge, 1 / (1 + np.exp(-layers.last[row, 0])))
        edge = cheapest(run.queue)
        if edge == NONE or run.queue.costs[edge] > limit:
            return
        kept = greedy.merge_cheapest(run).kept
        move_edge_inside(regions[kept], edge_rows[edge])
        make_profile(regions[kept], pricer.scale, pricer.profiles[kept])
        greedy.reprice_if_grown(run, kept)


def _profiles(rag: Rag, rows: Rows) -> np.ndarray:
    profiles = aligned_empty(len(rows.regions), PROFILE_COLUMNS)
    make_profiles(rows.regions, rag.scale, profiles)
    return profiles


def _run(
    rag: Rag, run: Agglomeration, profiles: np.ndarray, network: Network | None, limit: float, record: Record | None
) -> None:
    with rag.metric.form.callback() as callback:
        features = aligned_empty(CHUNK, PAIR_FEATURES)
        pricer = _Pricer(callback, 1 / rag.metric.scale, rag.scale, profiles, new_batch(CHUNK), features)
        _merge_up_to(limit, run, pricer, network, network and activations(network, CHUNK), record)


def merge_all(rag: Rag, rows: Rows, network: Network | None, record: Record | None = None) -> Merges:
    """Training starts with no network: the weakest border then merges first."""
    run = greedy.start(*rows)
    _run(rag, run, _profiles(rag, rows), network, 1.0, record)
    return greedy.finish(run)


class Opening(NamedTuple):
    """The outcome of the cheap merges, with which all of a model's hierarchies start."""

    rows: Rows  # the graph that is left
    is_left: np.ndarray  # for each of the RAG's edges, whether it is part of an edge of that graph
    indices: np.ndarray  # for those that are, which edge
    levels: np.ndarray  # for the others, where they merged


def merge_cheap_edges(rag: Rag, rows: Rows, network: Network, limit: float) -> Opening:
    """The rows are used up."""
    run, profiles = greedy.start(*rows, in_place=True), _profiles(rag, rows)
    halves = greedy.split_pricing(run)
    thread_map(lambda half: _run(rag, half, profiles, network, _NO_MERGES, None), halves)
    greedy.join_pricing(run, halves)
    _run(rag, run, profiles, network, limit, None)
    graph, survivors = run.graph, greedy.surviving_edges(run)
    owners = graph.owner.reshape(-1, 2)
    is_live = owners[:, 0] != NONE
    live_ends = owners.compress(is_live, axis=0)
    is_kept = graph.degree > 0
    pairs = (np.cumsum(is_kept, dtype=np.int32) - 1).take(live_ends)
    left = Rows(graph.regions.compress(is_kept, axis=0), pairs, graph.edges.compress(is_live, axis=0))
    is_left = is_live[survivors]
    levels = run.merges.heights[run.merges.step_of_edge[survivors[~is_left]]]
    return Opening(left, is_left, (np.cumsum(is_live) - 1)[survivors[is_left]], levels)

"""Greedy merging of the cheapest neighbours, in O(E log E).

Each region keeps a linked list of half-edges (edge e has halves 2e and 2e + 1), and the shorter list is
spliced into the longer. A region's other edges are priced anew only once it has grown by a tenth, which
bounds how often that happens by the logarithm of its area.
"""

import heapq
from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, kernel, subroutine
from segkit.metrics.native import DISTANCES, Ruler, measure, new_batch
from segkit.segmentation.merging import statistics as s
from segkit.segmentation.merging.network import Network, activations, forward
from segkit.segmentation.merging.pair_features import PAIR_FEATURES, describe_pair, make_profile
from segkit.segmentation.merging.statistics import AREA, LENGTH, STRENGTH

# The cost of an edge: its mean strength, Ward's criterion on the distance, or a network's probability.
MEAN_STRENGTH, WARD, LEARNED = range(3)
_REPRICE_GROWTH = 1.1
_WARD_MIDPOINT = 500.0  # the value of distance / scale * sqrt(pixels) that is level 0.5
_CHUNK = 64
_NO_NETWORK = Network(*(np.zeros((1, 1), np.float32),) * 3)


class Cost(NamedTuple):
    kind: int
    ruler: Ruler
    scale: float
    zoom: float
    network: Network = _NO_NETWORK


class Trace(NamedTuple):
    """Pairs that were priced, for training. Regions formed by merges are numbered after the first ones."""

    features: np.ndarray
    nodes: np.ndarray
    chances: np.ndarray  # uniform random numbers that decide which pairs are kept
    counts: np.ndarray  # pairs kept, pairs seen


class Merges(NamedTuple):
    nodes: np.ndarray  # (merges, 2), numbered as in `Trace`
    heights: np.ndarray  # the running maximum of the costs
    step_of_edge: np.ndarray  # the merge that removed each first edge


class _Graph(NamedTuple):
    regions: np.ndarray
    profiles: np.ndarray
    node: np.ndarray
    edges: np.ndarray
    owner: np.ndarray  # each half-edge's region, or -1 once the edge is gone
    following: np.ndarray
    head: np.ndarray
    degree: np.ndarray
    costs: np.ndarray
    fused_into: np.ndarray


class _Scratch(NamedTuple):
    batch: np.ndarray
    features: np.ndarray
    activations: Network


@inlined
def _keep_for_training(graph: _Graph, a: int, b: int, features: np.ndarray, trace: Trace) -> None:
    kept, seen = trace.counts[0], trace.counts[1]
    trace.counts[1] += 1
    # Mistakes between large regions cost the most, so small ones are sampled less often.
    smaller = min(graph.regions[a, AREA], graph.regions[b, AREA])
    if kept < len(trace.nodes) and trace.chances[seen % len(trace.chances)] < (smaller / 3000) ** 0.6:
        for column in range(PAIR_FEATURES):
            trace.features[kept, column] = features[column]
        trace.nodes[kept, 0], trace.nodes[kept, 1] = graph.node[a], graph.node[b]
        trace.counts[0] += 1


@subroutine
def _price(graph: _Graph, chosen: np.ndarray, cost: Cost, scratch: _Scratch, trace: Trace) -> None:
    regions, batch, tracing = graph.regions, scratch.batch, len(trace.nodes) > 0
    if cost.kind != MEAN_STRENGTH or tracing:
        for i, edge in enumerate(chosen):
            for side in range(2):
                region = regions[graph.owner[2 * edge + side]]
                for channel in range(3):
                    batch[3 * side + channel, i] = region[channel] / region[AREA]
        measure(cost.ruler, batch, len(chosen))
    for i, edge in enumerate(chosen):
        a, b = graph.owner[2 * edge], graph.owner[2 * edge + 1]
        distance = np.float32(batch[DISTANCES, i] / cost.scale)
        if cost.kind == LEARNED or tracing:
            row, zoom = scratch.features[i], np.float32(cost.zoom)
            describe_pair(regions, graph.profiles, a, b, graph.edges[edge], distance, zoom, row)
            if tracing:
                _keep_for_training(graph, a, b, row, trace)
        if cost.kind == WARD:
            ward = distance * cost.zoom / np.sqrt(1 / regions[a, AREA] + 1 / regions[b, AREA])
            graph.costs[edge] = ward / (ward + _WARD_MIDPOINT)
        elif cost.kind == MEAN_STRENGTH:
            graph.costs[edge] = graph.edges[edge, STRENGTH] / graph.edges[edge, LENGTH]
    if cost.kind == LEARNED:
        forward(cost.network, scratch.features, len(chosen), scratch.activations)
        for i, edge in enumerate(chosen):
            graph.costs[edge] = 1 / (1 + np.exp(-scratch.activations.last[i, 0]))


@subroutine
def _next_live(graph: _Graph, region: int, half: int) -> int:
    """The live half-edge after `half` (or the first, for -1). Dead ones on the way are unlinked."""
    links, at = (graph.head, region) if half < 0 else (graph.following, half)
    while links[at] >= 0 and graph.owner[links[at]] < 0:
        links[at] = graph.following[links[at]]
    return links[at]


@subroutine
def _edge_between(graph: _Graph, a: int, b: int) -> int:
    if graph.degree[a] > graph.degree[b]:
        a, b = b, a
    half = _next_live(graph, a, -1)
    while half >= 0 and graph.owner[half ^ 1] != b:
        half = _next_live(graph, a, half)
    return half >> 1


@subroutine
def _attach(graph: _Graph, half: int, region: int) -> None:
    graph.owner[half], graph.following[half], graph.head[region] = region, graph.head[region], half
    graph.degree[region] += 1


@subroutine
def _remove(graph: _Graph, edge: int) -> None:
    for half in (2 * edge, 2 * edge + 1):
        graph.degree[graph.owner[half]] -= 1
        graph.owner[half] = -1


@inlined
def _add_row(rows: np.ndarray, target: int, source: int) -> None:
    into, added = rows[target], rows[source]
    for column in range(len(into)):
        into[column] += added[column]


@subroutine
def _merge(graph: _Graph, edge: int, kept: int, gone: int, changed: np.ndarray) -> int:
    """Merge two regions, list the edges that were moved or fused, and count them."""
    _remove(graph, edge)
    _add_row(graph.regions, kept, gone)
    row, length, strength = graph.regions[kept], graph.edges[edge, LENGTH], graph.edges[edge, STRENGTH]
    row[s.PERIMETER] -= 2 * length
    row[s.RIM_STRENGTH] -= 2 * strength
    row[s.INNER_LENGTH] += length
    row[s.INNER_STRENGTH] += strength
    count, half = 0, _next_live(graph, gone, -1)
    while half >= 0:
        after, twin = (
            _next_live(graph, gone, half),
            _edge_between(graph, kept, np.intp(graph.owner[half ^ 1])),
        )
        if twin >= 0:
            _add_row(graph.edges, twin, half >> 1)
            _remove(graph, half >> 1)
            graph.fused_into[half >> 1] = twin
        else:
            _attach(graph, half, kept)
        changed[count] = twin if twin >= 0 else half >> 1
        count, half = count + 1, after
    return count


@kernel
def _agglomerate(
    graph: _Graph,
    pairs: np.ndarray,
    cost: Cost,
    scratch: _Scratch,
    trace: Trace,
    merges: Merges,
    changed: np.ndarray,
    priced_area: np.ndarray,
) -> int:
    has_profiles, zoom = len(graph.profiles) > 0, np.float32(cost.zoom)
    for region in range(len(graph.profiles)):
        make_profile(graph.regions[region], zoom, graph.profiles[region])
    for half in range(2 * len(pairs)):
        _attach(graph, half, np.intp(pairs[half >> 1, half & 1]))
    heap = [(np.inf, -1)]
    count, step, height = len(pairs), 0, 0.0
    while True:
        for start in range(0, count, _CHUNK):
            _price(graph, changed[start : min(start + _CHUNK, count)], cost, scratch, trace)
        for edge in changed[:count]:
            if not 0 <= graph.costs[edge] <= 1:  # NaN, from an overflowing distance or model
                graph.costs[edge] = 1
            heapq.heappush(heap, (graph.costs[edge], edge))
        price, edge = heapq.heappop(heap)
        while edge >= 0 and (graph.owner[2 * edge] < 0 or graph.costs[edge] != price):
            price, edge = heapq.heappop(heap)
        if edge < 0:
            return step

        kept, gone = graph.owner[2 * edge], graph.owner[2 * edge + 1]
        if graph.degree[kept] < graph.degree[gone]:
            kept, gone = gone, kept
        height = max(height, price)
        merges.nodes[step, 0], merges.nodes[step, 1] = graph.node[kept], graph.node[gone]
        merges.heights[step], merges.step_of_edge[edge] = height, step
        graph.node[kept] = len(graph.regions) + step
        step += 1
        count = _merge(graph, edge, kept, gone, changed)
        if has_profiles:
            make_profile(graph.regions[kept], zoom, graph.profiles[kept])
        regions_matter = cost.kind != MEAN_STRENGTH or has_profiles
        if regions_matter and graph.regions[kept, AREA] > _REPRICE_GROWTH * priced_area[kept]:
            priced_area[kept], count, half = graph.regions[kept, AREA], 0, _next_live(graph, kept, -1)
            while half >= 0:
                changed[count], count, half = half >> 1, count + 1, _next_live(graph, kept, half)


def new_trace(capacity: int, random: np.random.Generator | None = None) -> Trace:
    chances = random.random(8191) if random else np.zeros(1)
    return Trace(
        np.empty((capacity, PAIR_FEATURES), np.float32),
        np.empty((capacity, 2), np.intp),
        chances,
        np.zeros(2, np.intp),
    )


def agglomerate(
    regions: np.ndarray, pairs: np.ndarray, edges: np.ndarray, cost: Cost, trace: Trace | None = None
) -> Merges:
    """Merge until no neighbours are left. `regions` and `edges` hold the rows of `statistics`."""
    n, n_edges = len(regions), len(pairs)
    graph = _Graph(
        regions=regions.copy(),
        profiles=np.empty((n if cost.kind == LEARNED or trace else 0, s.REGION_COLUMNS), np.float32),
        node=np.arange(n),
        edges=edges.astype(np.float32, order="C"),
        owner=np.full(2 * n_edges, -1),
        following=np.full(2 * n_edges, -1),
        head=np.full(n, -1),
        degree=np.zeros(n, np.intp),
        costs=np.zeros(n_edges),
        fused_into=np.arange(n_edges),
    )
    scratch = _Scratch(
        new_batch(_CHUNK), np.empty((_CHUNK, PAIR_FEATURES), np.float32), activations(cost.network, _CHUNK)
    )
    merges = Merges(np.empty((n, 2), np.intp), np.empty(n), np.empty(n_edges, np.intp))
    steps = _agglomerate(
        graph,
        pairs,
        cost,
        scratch,
        trace or new_trace(0),
        merges,
        np.arange(n_edges),
        regions[:, AREA].copy(),
    )
    last = graph.fused_into
    while (last[last] != last).any():
        last = last[last]
    return Merges(merges.nodes[:steps], merges.heights[:steps], merges.step_of_edge[last])

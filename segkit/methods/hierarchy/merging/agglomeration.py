"""Greedy merging of the cheapest neighbours, in O(E log E), whatever the cost.

A cost is a kernel with this loop, as in `mean_strength.py`, `ward.py` and each learned model's `merging.py`:

    give each edge in `run.changed[: n_changed(run)]` its cost with `set_cost`
    `merge_cheapest(run)`, or stop when it finds no edge
    if the cost reads the regions' rows, `reprice_if_grown(run, merge.kept)`
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, subroutine
from segkit.methods.hierarchy.merging import queue
from segkit.methods.hierarchy.merging.graph import (
    NONE,
    Graph,
    add_row,
    attach,
    detach,
    edge_between,
    ends,
    far_end,
    new_graph,
    next_half,
)
from segkit.methods.hierarchy.merging.lanes import aligned_copy
from segkit.methods.hierarchy.merging.queue import Queue, new_queue
from segkit.regions.adjacency import AREA

CHUNK = 64  # costs that measure colours price this many edges at a time
_REPRICE_GROWTH = 1.1
_STEPS, _CHANGED = range(2)  # the entries of `Agglomeration.counts`


class Merges(NamedTuple):
    """What merged, in order. The segment made by step i is numbered `len(regions) + i`."""

    nodes: np.ndarray  # (steps, 2) the regions or segments joined
    heights: np.ndarray  # the highest cost paid up to each step
    step_of_edge: np.ndarray  # the step at which each edge disappeared

    @property
    def edge_levels(self) -> np.ndarray:
        return self.heights[self.step_of_edge]


class Merge(NamedTuple):
    edge: int  # NONE when nothing is left to merge
    kept: int  # the region whose row now stands for both


class Agglomeration(NamedTuple):
    """The state of a run."""

    graph: Graph
    queue: Queue
    merges: Merges
    node: np.ndarray  # each live region's number in `merges`
    changed: np.ndarray  # starts with the edges that need a new cost
    priced_area: np.ndarray  # each region's area when all its edges were last priced
    counts: np.ndarray


def start(regions: np.ndarray, pairs: np.ndarray, edges: np.ndarray, in_place: bool = False) -> Agglomeration:
    """`regions` and `edges` are rows of sums, as `graph.py` describes. Only `in_place` changes them."""
    if not in_place:
        regions, edges = aligned_copy(regions), aligned_copy(edges)
    graph, n_regions, n_edges = new_graph(regions, pairs, edges), len(regions), len(pairs)
    merges = Merges(np.empty((n_regions, 2), np.intp), np.empty(n_regions), np.empty(n_edges, np.intp))
    return Agglomeration(
        graph=graph,
        queue=new_queue(n_edges),
        merges=merges,
        node=np.arange(n_regions),
        changed=np.arange(n_edges),
        priced_area=graph.regions[:, AREA].copy(),
        counts=np.array([0, n_edges]),
    )


def split_pricing(run: Agglomeration) -> list[Agglomeration]:
    """Two runs that can each price half of a new run's edges at the same time, if they merge nothing."""
    return [
        run._replace(
            changed=edges, counts=np.array([0, len(edges)]), queue=Queue(run.queue.costs, run.queue.winners.copy())
        )
        for edges in (run.changed[: len(run.changed) // 2], run.changed[len(run.changed) // 2 :])
    ]


def join_pricing(run: Agglomeration, halves: list[Agglomeration]) -> None:
    """Each match is won by the better of its winners in the two halves."""
    np.minimum(halves[0].queue.winners, halves[1].queue.winners, out=run.queue.winners)
    run.counts[_CHANGED] = 0


def surviving_edges(run: Agglomeration) -> np.ndarray:
    """For each edge, the one that stands for it after all the fusing so far."""
    survivor = run.graph.fused_into
    while ((further := survivor.take(survivor)) != survivor).any():
        survivor = further.take(further)
    return survivor


def finish(run: Agglomeration) -> Merges:
    steps, merges = run.counts[_STEPS], run.merges
    return Merges(merges.nodes[:steps], merges.heights[:steps], merges.step_of_edge[surviving_edges(run)])


@inlined
def n_changed(run: Agglomeration) -> int:
    return run.counts[_CHANGED]


@inlined
def set_cost(run: Agglomeration, edge: int, cost: float) -> None:
    is_usable = 0 <= cost <= 1  # an overflowing distance or model gives NaN
    queue.update(run.queue, edge, np.float64(cost) if is_usable else 1.0)


@inlined
def _remove(run: Agglomeration, edge: int) -> None:
    detach(run.graph, edge)
    queue.remove(run.queue, edge)


@inlined
def _record(run: Agglomeration, edge: int, kept: int, gone: int) -> None:
    merges, step = run.merges, run.counts[_STEPS]
    merges.nodes[step, 0], merges.nodes[step, 1] = run.node[kept], run.node[gone]
    merges.heights[step] = max(merges.heights[step - 1] if step else 0.0, run.queue.costs[edge])
    merges.step_of_edge[edge] = step
    run.node[kept] = len(run.node) + step
    run.counts[_STEPS] += 1


@inlined
def _hand_over_edges(run: Agglomeration, gone: int, kept: int) -> None:
    """Where both regions touch a third, the two edges fuse into one."""
    graph, count = run.graph, 0
    half = next_half(graph, gone, NONE)
    while half != NONE:
        edge, after = half // 2, next_half(graph, gone, half)
        twin = edge_between(graph, kept, far_end(graph, half))
        if twin == NONE:
            attach(graph, half, kept)
        else:
            add_row(graph.edges, twin, edge)
            _remove(run, edge)
            graph.fused_into[edge] = twin
        run.changed[count] = edge if twin == NONE else twin
        count, half = count + 1, after
    run.counts[_CHANGED] = count


@subroutine
def merge_cheapest(run: Agglomeration) -> Merge:
    edge = queue.cheapest(run.queue)
    if edge == NONE:
        return Merge(edge, edge)
    kept, gone = ends(run.graph, edge)
    if run.graph.degree[kept] < run.graph.degree[gone]:  # move the shorter list of edges
        kept, gone = gone, kept
    _record(run, edge, kept, gone)
    _remove(run, edge)
    add_row(run.graph.regions, kept, gone)
    _hand_over_edges(run, gone, kept)
    return Merge(edge, kept)


@subroutine
def reprice_if_grown(run: Agglomeration, region: int) -> None:
    """Mark all of a region's edges once it has grown by a tenth, so at most log(area) times in all."""
    area = run.graph.regions[region, AREA]
    if area > _REPRICE_GROWTH * run.priced_area[region]:
        run.priced_area[region] = area
        count, half = 0, next_half(run.graph, region, NONE)
        while half != NONE:
            run.changed[count] = half // 2
            count, half = count + 1, next_half(run.graph, region, half)
        run.counts[_CHANGED] = count

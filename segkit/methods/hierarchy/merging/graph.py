"""A graph of regions that can be contracted, edge by edge.

Each region and each edge has a row of sums, so merging two of either is adding their rows. Each region keeps a linked
list of its half-edges: edge e has the halves 2e and 2e + 1, one at each end.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit.regions.adjacency import AREA

NONE = -1
# A region's row starts with the sum of its colours and its AREA. An edge's row starts with these:
LENGTH = 0
STRENGTH = 1  # summed along the edge


class Graph(NamedTuple):
    regions: np.ndarray
    edges: np.ndarray
    owner: np.ndarray  # each half-edge's region, or NONE once the edge is gone
    following: np.ndarray  # the next half-edge in its region's list
    head: np.ndarray  # each region's first half-edge
    degree: np.ndarray  # how many edges each region has
    fused_into: np.ndarray  # the edge that took over each edge, or itself


def colour_sums(means: np.ndarray, columns: int = AREA + 1) -> np.ndarray:
    """Rows for regions with these `region_means`. Columns after the area are 0."""
    rows = np.zeros((len(means), columns), np.float32)
    rows[:, :AREA] = means[:, :AREA] * means[:, AREA, None]
    rows[:, AREA] = means[:, AREA]
    return rows


@subroutine
def attach(graph: Graph, half: int, region: int) -> None:
    graph.owner[half] = region
    graph.following[half] = graph.head[region]
    graph.head[region] = half
    graph.degree[region] += 1


@lean_kernel
def _attach_all(graph: Graph, pairs: np.ndarray) -> None:
    for half in range(2 * len(pairs)):
        attach(graph, half, np.intp(pairs[half // 2, half % 2]))


def new_graph(regions: np.ndarray, pairs: np.ndarray, edges: np.ndarray) -> Graph:
    """It keeps and changes these float32 rows."""
    graph = Graph(
        regions=regions,
        edges=edges,
        owner=np.full(2 * len(pairs), NONE),
        following=np.full(2 * len(pairs), NONE),
        head=np.full(len(regions), NONE),
        degree=np.zeros(len(regions), np.intp),
        fused_into=np.arange(len(pairs)),
    )
    _attach_all(graph, pairs)
    return graph


@inlined
def ends(graph: Graph, edge: int) -> tuple[int, int]:
    return graph.owner[2 * edge], graph.owner[2 * edge + 1]


@inlined
def far_end(graph: Graph, half: int) -> int:
    return graph.owner[half ^ 1]


@subroutine
def next_half(graph: Graph, region: int, half: int) -> int:
    """The region's half-edge after `half`, or its first for NONE. Those that are gone are unlinked on the way."""
    links, at = (graph.head, region) if half == NONE else (graph.following, half)
    while links[at] != NONE and graph.owner[links[at]] == NONE:
        links[at] = graph.following[links[at]]
    return links[at]


@subroutine
def edge_between(graph: Graph, a: int, b: int) -> int:
    if graph.degree[a] > graph.degree[b]:
        a, b = b, a
    half = next_half(graph, a, NONE)
    while half != NONE and far_end(graph, half) != b:
        half = next_half(graph, a, half)
    return NONE if half == NONE else half // 2


@subroutine
def detach(graph: Graph, edge: int) -> None:
    for half in range(2 * edge, 2 * edge + 2):
        graph.degree[graph.owner[half]] -= 1
        graph.owner[half] = NONE


@inlined
def add_row(rows: np.ndarray, target: int, source: int) -> None:
    into, added = rows[target], rows[source]
    for column in range(len(into)):
        into[column] += added[column]


@inlined
def put_mean_colours(graph: Graph, edges: np.ndarray, batch: np.ndarray) -> None:
    """Fill a callback's batch with the mean colours at both ends of these edges."""
    for column in range(len(edges)):
        for side in range(2):
            region = graph.regions[np.uintp(graph.owner[np.uintp(2 * edges[column] + side)])]
            for channel in range(3):
                batch[3 * side + channel, column] = region[channel] / region[AREA]

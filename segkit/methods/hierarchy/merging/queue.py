"""Edges in order of cost, as a knock-out tournament in which the cheaper edge wins each match.

Unlike a heap, it lets an edge's cost change in place, and never allocates. An edge competes by its *key*: one whole
number with the cost in its high bits and the edge in its low ones. So a match is a minimum, which needs no branch,
and a tie goes to the lower edge.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined

_KEY_OF_ONE = 2**62  # costs lie in 0-1
_ABSENT = 2**63 - 1


class Queue(NamedTuple):
    costs: np.ndarray  # by edge. Its length is a power of two.
    winners: np.ndarray  # keys. Match 1 is the final, match m follows matches 2m and 2m + 1, and the edges come last.


def new_queue(n_edges: int) -> Queue:
    indices = 1 << max(n_edges - 1, 1).bit_length()
    return Queue(np.empty(indices), np.full(2 * indices, _ABSENT))


@inlined
def _replay(winners: np.ndarray, edge: int, key: int) -> None:
    match = len(winners) // 2 + edge
    while match:
        winners[np.uintp(match)], rival = key, winners[np.uintp(match ^ 1)]
        key = rival if rival < key else key
        match >>= 1


@inlined
def update(queue: Queue, edge: int, cost: float) -> None:
    queue.costs[edge] = cost
    _replay(queue.winners, edge, int(cost * _KEY_OF_ONE) & -len(queue.costs) | edge)


@inlined
def remove(queue: Queue, edge: int) -> None:
    _replay(queue.winners, edge, np.intp(_ABSENT))


@inlined
def cheapest(queue: Queue) -> int:
    """The cheapest edge, or -1 if none is waiting."""
    key = queue.winners[1]
    return -1 if key == _ABSENT else key & (len(queue.costs) - 1)

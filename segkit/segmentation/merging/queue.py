"""Edges in order of cost, as a knock-out tournament in which the cheaper edge wins each match.

Unlike a heap, it lets an edge's cost change in place, and never allocates.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, subroutine


class Queue(NamedTuple):
    costs: np.ndarray  # by edge; infinite for an edge that is not waiting
    winners: np.ndarray  # match 1 is the final, match m follows matches 2m and 2m + 1, and the edges come last


def new_queue(n_edges: int) -> Queue:
    places = 1 << max(n_edges - 1, 1).bit_length()
    winners = np.zeros(2 * places, np.intp)
    matches = places
    while matches:  # all costs are equal so far, so each match goes to its first edge
        winners[matches : 2 * matches] = np.arange(0, places, places // matches)
        matches //= 2
    return Queue(np.full(places, np.inf), winners)


@subroutine
def update(queue: Queue, edge: int, cost: float) -> None:
    """Set an edge's cost and replay its matches. A tie goes to the lower edge."""
    queue.costs[edge] = cost
    match = (len(queue.costs) + edge) // 2
    while match:
        first, second = queue.winners[2 * match], queue.winners[2 * match + 1]
        winner = second if queue.costs[second] < queue.costs[first] else first
        if winner == queue.winners[match] and winner != edge:
            return
        queue.winners[match] = winner
        match //= 2


@inlined
def cheapest(queue: Queue) -> int:
    """The cheapest edge, or -1 if none is waiting."""
    edge = queue.winners[1]
    return edge if queue.costs[edge] < np.inf else -1

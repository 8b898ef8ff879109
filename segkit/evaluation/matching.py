"""One-to-one matching of boundary pixels: as many pairs as possible, at the least total distance.

General sparse solvers spend most of their time on pixels that cannot be matched. Finding those first
(a Dulmage-Mendelsohn split) leaves a problem in which every search ends nearby.
"""

import heapq

import numpy as np

from segkit._support.jit import kernel


def offsets_within(radius: float) -> np.ndarray:
    """(n, 2) whole-pixel steps no longer than `radius`, nearest first."""
    steps = np.mgrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1].reshape(2, -1).T
    lengths = np.hypot(*steps.T)
    return np.ascontiguousarray(steps[np.argsort(lengths, kind="stable")][: np.count_nonzero(lengths <= radius)])


@kernel
def _candidates(
    drawn: np.ndarray, found_index: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each drawn pixel, the found pixels in reach and their distances, in compressed rows."""
    height, width = found_index.shape
    starts = np.zeros(len(drawn) + 1, np.int64)
    targets, costs = [0], [0.0]
    for row in range(len(drawn)):
        starts[row] = len(targets)
        for dy, dx in offsets:
            y, x = drawn[row, 0] + dy, drawn[row, 1] + dx
            if 0 <= y < height and 0 <= x < width and found_index[y, x] >= 0:
                targets.append(found_index[y, x])
                costs.append(np.sqrt(dy * dy + dx * dx))
    starts[-1] = len(targets)
    return starts, np.array(targets), np.array(costs)


@kernel
def _augment(column: int, came_from: np.ndarray, row_of: np.ndarray, column_of: np.ndarray) -> None:
    while column >= 0:
        row = came_from[column]
        row_of[column], column_of[row], column = row, column, column_of[row]


@kernel
def _oversubscribed(starts: np.ndarray, targets: np.ndarray, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows that some maximum matching leaves out, and their columns, which every one uses."""
    n_rows = len(starts) - 1
    surplus, exhausted = np.zeros(n_rows, np.bool_), np.zeros(n_columns, np.bool_)
    row_of, column_of = np.full(n_columns, -1), np.full(n_rows, -1)
    seen, came_from, queue = np.full(n_columns, -1), np.full(n_columns, -1), np.full(n_rows, -1)
    for root in range(n_rows):
        queue[0], head, tail, free = root, 0, 1, -1
        while head < tail and free < 0:
            row = queue[head]
            head += 1
            for column in targets[starts[row] : starts[row + 1]]:
                if seen[column] != root and not exhausted[column]:
                    seen[column], came_from[column] = root, row
                    if row_of[column] < 0:
                        free = column
                        break
                    queue[tail] = row_of[column]
                    tail += 1
        if free >= 0:
            _augment(free, came_from, row_of, column_of)
            continue
        for row in queue[:tail]:
            surplus[row] = True
            if column_of[row] >= 0:
                exhausted[column_of[row]] = True
    return surplus, exhausted


@kernel
def _cheapest_columns(
    starts: np.ndarray, targets: np.ndarray, costs: np.ndarray, surplus: np.ndarray, exhausted: np.ndarray
) -> np.ndarray:
    """The row of each column when the remaining rows are all matched, by shortest augmenting paths."""
    n_rows, n_columns = len(surplus), len(exhausted)
    row_of, column_of = np.full(n_columns, -1), np.full(n_rows, -1)
    seen, settled, came_from = np.full(n_columns, -1), np.full(n_columns, -1), np.full(n_columns, -1)
    price, reach, paid, offered = (
        np.zeros(n_columns),
        np.zeros(n_columns),
        np.zeros(n_columns),
        np.zeros(n_columns),
    )
    visited = np.full(n_columns, -1)
    for root in range(n_rows):
        if surplus[root]:
            continue
        heap = [(np.inf, -1)]
        row, base, n_visited, column = root, 0.0, 0, -1
        while row >= 0:
            for edge in range(starts[row], starts[row + 1]):
                target = targets[edge]
                length = base + costs[edge] + price[target]
                if (
                    not exhausted[target]
                    and settled[target] != root
                    and (seen[target] != root or length < reach[target])
                ):
                    seen[target], reach[target], came_from[target], offered[target] = (
                        root,
                        length,
                        row,
                        costs[edge],
                    )
                    heapq.heappush(heap, (length, target))
            column = heapq.heappop(heap)[1]
            while settled[column] == root:
                column = heapq.heappop(heap)[1]
            settled[column], visited[n_visited] = root, column
            n_visited += 1
            row, base = row_of[column], reach[column] - paid[column] - price[column]
        for other in visited[:n_visited]:
            price[other] += reach[column] - reach[other]
        step = column
        while step >= 0:
            paid[step] = offered[step]
            step = column_of[came_from[step]]
        _augment(column, came_from, row_of, column_of)
    return row_of


def matched_pixels(drawn: np.ndarray, found_index: np.ndarray, n_found: int, offsets: np.ndarray) -> np.ndarray:
    """Which found pixels are matched to one of the (n, 2) drawn ones.

    `found_index` numbers the found pixels, and is -1 elsewhere.
    """
    starts, targets, costs = _candidates(drawn, found_index, offsets)
    surplus, exhausted = _oversubscribed(starts, targets, n_found)
    return exhausted | (_cheapest_columns(starts, targets, costs, surplus, exhausted) >= 0)

"""One-to-one matching of drawn boundary pixels to found ones: as many pairs as possible, at the least total distance.

The pairs within reach are never listed, since their number grows with the radius. They are looked up in `Strips`
when a search needs them, so memory follows the boundaries' length.

General sparse solvers spend most of their time on pixels that cannot be matched. Finding those first
(a Dulmage-Mendelsohn split) leaves a problem in which every search ends nearby.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, lean_kernel

_NONE = -1
_STRIPS_PER_RADIUS, _THINNEST_STRIP = 2, 4
_ROUNDING = 1e-6  # far more than sums of prices are ever off by


class Strips(NamedTuple):
    """The found pixels, sorted by horizontal strip and then by column, so that those in a box are a few slices."""

    ys: np.ndarray
    xs: np.ndarray
    ranks: np.ndarray  # in reading order, which settles ties
    starts: np.ndarray  # (strips, width + 1): the first pixel of a strip that is not left of a column
    strip_height: int
    radius: int  # in whole pixels
    distances: np.ndarray  # by their squares. The last is infinite, and stands for all that are out of reach.


def in_strips(found: np.ndarray, shape: tuple[int, ...], radius: float) -> Strips:
    """Of (n, 2) positions in reading order."""
    strip_height = max(int(radius / _STRIPS_PER_RADIUS), _THINNEST_STRIP)
    n_strips, width = (shape[0] - 1) // strip_height + 1, shape[1] + 1
    keys = found[:, 0] // strip_height * width + found[:, 1]
    ranks = np.argsort(keys, kind="stable")
    gaps = np.diff(keys[ranks], prepend=-1, append=n_strips * width - 1)
    starts = np.arange(len(found) + 1, dtype=np.uint32).repeat(gaps).reshape(n_strips, width)
    steps = np.arange(int(radius) + 1)
    largest_square = np.add.outer(steps**2, steps**2)[np.hypot.outer(steps, steps) <= radius].max()
    distances = np.append(np.sqrt(np.arange(largest_square + 1)), np.inf)
    ys, xs = (found[ranks, axis].astype(np.int32) for axis in (0, 1))
    return Strips(ys, xs, ranks, starts, strip_height, int(radius), distances)


@inlined
def _box(strips: Strips, y: int, x: int, radius: int) -> tuple[int, int, int, int]:
    """The strips and columns within `radius` of a position: top, bottom, left and right, with exclusive ends."""
    n_strips, width = strips.starts.shape
    top, bottom = max(y - radius, 0) // strips.strip_height, (y + radius) // strips.strip_height + 1
    return top, min(bottom, n_strips), max(x - radius, 0), min(x + radius + 1, width - 1)


@inlined
def _distance(strips: Strips, y: int, x: int, found: int) -> float:
    square = (strips.ys[found] - y) ** 2 + (strips.xs[found] - x) ** 2
    return strips.distances[np.uintp(min(square, len(strips.distances) - 1))]


class _Pairing(NamedTuple):
    drawn_of: np.ndarray  # each found pixel's partner
    found_of: np.ndarray  # each drawn pixel's
    came_from: np.ndarray  # the drawn pixel from which a search reached each found one


def _no_pairs(n_drawn: int, n_found: int) -> _Pairing:
    return _Pairing(*(np.full(count, _NONE, np.int32) for count in (n_found, n_drawn, n_found)))


@inlined
def _augment(pairing: _Pairing, found: int) -> None:
    """Give each drawn pixel on the path to a free `found` one the next partner along it."""
    while found != _NONE:
        drawn = pairing.came_from[found]
        pairing.drawn_of[found], pairing.found_of[drawn], found = drawn, found, pairing.found_of[drawn]


@lean_kernel
def _split(
    drawn: np.ndarray, strips: Strips, pairing: _Pairing, seen_by: np.ndarray, queue: np.ndarray, surplus: np.ndarray
) -> None:
    """Match as many as possible by breadth-first searches. One that fails has met only surplus drawn pixels."""
    exhausted = len(drawn)  # as if seen by a search later than all
    for root in range(len(drawn)):
        queue[0], head, tail, free = root, 0, 1, _NONE
        while head < tail and free == _NONE:
            y, x = drawn[queue[head], 0], drawn[queue[head], 1]
            strip, bottom, left, right = _box(strips, y, x, strips.radius)
            while strip < bottom and free == _NONE:
                for found in range(strips.starts[strip, left], strips.starts[strip, right]):
                    if seen_by[found] < root and _distance(strips, y, x, found) < np.inf:
                        seen_by[found], pairing.came_from[found] = root, queue[head]
                        if pairing.drawn_of[found] == _NONE:
                            free = int(np.intp(found))  # signed, like `_NONE`
                            break
                        queue[tail] = pairing.drawn_of[found]
                        tail += 1
                strip += 1
            head += 1
        if free != _NONE:
            _augment(pairing, free)
            continue
        for met in queue[:tail]:
            surplus[met] = True
            if met != root:
                seen_by[pairing.found_of[met]] = exhausted


class LargestMatching(NamedTuple):
    size: int
    surplus: np.ndarray  # true for the drawn pixels that some largest matching leaves out
    exhausted: np.ndarray  # true for the found pixels in reach of those, which every largest matching uses


def largest_matching(drawn: np.ndarray, strips: Strips) -> LargestMatching:
    """Of (n, 2) drawn positions, whatever the distances."""
    pairing, seen_by = _no_pairs(len(drawn), len(strips.xs)), np.full(len(strips.xs), _NONE, np.int32)
    surplus = np.zeros(len(drawn), bool)
    _split(drawn, strips, pairing, seen_by, np.empty(len(drawn), np.int32), surplus)
    return LargestMatching(int(np.count_nonzero(pairing.found_of != _NONE)), surplus, seen_by == len(drawn))


class _Search(NamedTuple):
    """Dijkstra's search for the cheapest way to match one more drawn pixel. Each array is as long as the found."""

    prices: np.ndarray  # raised where pixels are contested, so that no step of a path is negative
    lengths: np.ndarray  # of the best path so far: infinite before there is one, and minus infinity once it is final
    frontier: np.ndarray  # lists those in between
    settled: np.ndarray  # lists the final ones
    settled_lengths: np.ndarray


@inlined
def _offer(
    drawn: np.ndarray, source: int, base: float, radius: int, bound: float, n_open: int,
    strips: Strips, pairing: _Pairing, search: _Search,
) -> tuple[float, int]:  # fmt: skip
    """Extend paths from one drawn pixel. Returns the `bound`, which is the best path to a free pixel, and `n_open`."""
    y, x = drawn[source, 0], drawn[source, 1]
    top, bottom, left, right = _box(strips, y, x, radius)
    for strip in range(top, bottom):
        for found in range(np.uintp(strips.starts[strip, left]), np.uintp(strips.starts[strip, right])):
            length = base + _distance(strips, y, x, found) + search.prices[found]
            if length < min(search.lengths[found], bound + _ROUNDING):
                if search.lengths[found] == np.inf:
                    search.frontier[n_open] = found
                    n_open += 1
                search.lengths[found], pairing.came_from[found] = length, source
                if pairing.drawn_of[found] == _NONE:
                    bound = min(bound, length)
    return bound, n_open


@inlined
def _take_nearest(search: _Search, n_open: int, bound: float, ranks: np.ndarray) -> tuple[int, int]:
    """Remove it from the frontier, and those beyond the bound too. A heap is slower, since lengths change so often."""
    kept, best, shortest = 0, 0, np.inf
    for slot in range(n_open):
        found = search.frontier[slot]
        length = search.lengths[found]
        if length > bound:
            search.lengths[found] = np.inf
            continue
        if length < shortest or (length == shortest and ranks[found] < ranks[search.frontier[best]]):
            best, shortest = kept, length
        search.frontier[kept] = found
        kept += 1
    nearest, search.frontier[best] = search.frontier[best], search.frontier[kept - 1]
    return nearest, kept - 1


@lean_kernel
def _match_cheapest(drawn: np.ndarray, strips: Strips, pairing: _Pairing, search: _Search) -> None:
    """Match every drawn pixel, by shortest augmenting paths."""
    for root in range(len(drawn)):
        source, base, bound, n_open, n_settled = root, 0.0, np.inf, 0, 0
        radius, found = min(strips.strip_height, strips.radius), _NONE
        while source != _NONE:
            bound, n_open = _offer(drawn, source, base, radius, bound, n_open, strips, pairing, search)
            if n_settled == 0 and radius < min(bound + _ROUNDING, strips.radius):
                radius = min(2 * radius, strips.radius)  # the root looks only as far as its nearest free pixel
                continue
            found, n_open = _take_nearest(search, n_open, bound, strips.ranks)
            length, search.lengths[found] = search.lengths[found], -np.inf
            search.settled[n_settled], search.settled_lengths[n_settled] = found, length
            n_settled += 1
            source = pairing.drawn_of[found]
            if source != _NONE:
                base = length - _distance(strips, drawn[source, 0], drawn[source, 1], found) - search.prices[found]
                radius = int(min(bound - base + _ROUNDING, strips.radius))  # further pixels cannot beat the bound
        for slot in range(n_settled):
            search.prices[search.settled[slot]] += bound - search.settled_lengths[slot]
            search.lengths[search.settled[slot]] = np.inf
        for slot in range(n_open):
            search.lengths[search.frontier[slot]] = np.inf
        _augment(pairing, found)


def matched_pixels(drawn: np.ndarray, strips: Strips) -> np.ndarray:
    """Which found pixels, in reading order, the cheapest of the largest matchings gives to the (n, 2) drawn ones."""
    largest, n_found = largest_matching(drawn, strips), len(strips.xs)
    remaining = drawn[~largest.surplus]
    pairing = _no_pairs(len(remaining), n_found)
    search = _Search(
        prices=np.zeros(n_found),
        lengths=np.where(largest.exhausted, -np.inf, np.inf),
        frontier=np.empty(n_found, np.uint32),
        settled=np.empty(n_found, np.uint32),
        settled_lengths=np.empty(n_found),
    )
    _match_cheapest(remaining, strips, pairing, search)
    matched = np.empty(n_found, bool)
    matched[strips.ranks] = largest.exhausted | (pairing.drawn_of != _NONE)
    return matched

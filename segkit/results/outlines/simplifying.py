"""Dropping points from rings, so that neighbours still share their borders and no outline crosses another.

Points where borders meet are *pinned*. The *arc* between two pins is simplified once, for both of its sides, by
Douglas and Peucker's method: a stretch is replaced by its chord if it stays near it, and is otherwise split at its
farthest point. A chord is also refused if it would pass over any other point, which is what rules out crossings.
"""

import math

import numpy as np

from segkit._support.jit import inlined, kernel, lean_kernel, subroutine
from segkit.results.outlines.tracing import Rings

# What a pixel corner can be. Only the stretch that is being judged is ON_TRIAL.
_NO_POINT, _UNDECIDED, _ON_TRIAL, _DROPPED, _KEPT, _PINNED = range(6)
_FEWEST_PINS = 3  # with fewer, a ring could collapse to a line


def _first_states(rings: Rings, parts: np.ndarray) -> np.ndarray:
    """The state of every pixel corner, with the junctions of borders and the image's corners pinned."""
    x, y = rings.points.T
    around = [parts[y, x], parts[y, x + 1], parts[y + 1, x + 1], parts[y + 1, x]]
    borders = np.sum([around[i] != around[i - 1] for i in range(4)], axis=0)
    states = np.full((parts.shape[0] - 1, parts.shape[1] - 1), _NO_POINT, np.uint8)
    states[y, x] = np.where(borders > 2, _PINNED, _UNDECIDED)
    states[[0, 0, -1, -1], [0, -1, 0, -1]] = _PINNED
    return states


@inlined
def _state(states: np.ndarray, points: np.ndarray, index: int) -> int:
    return states[points[index, 1], points[index, 0]]


@inlined
def _mark(states: np.ndarray, points: np.ndarray, state: int) -> None:
    for index in range(len(points)):
        states[points[index, 1], points[index, 0]] = state


@subroutine
def _farthest_from_pins(ring: np.ndarray, states: np.ndarray) -> int:
    farthest, largest = 0, -1.0
    distances_from = (-1, -1)  # a ring that needs a pin has at most two
    for index in range(len(ring)):
        if _state(states, ring, index) == _PINNED:
            distances_from = (index, distances_from[0])
    for index in range(len(ring)):
        total = 0.0
        for pin in distances_from:
            if pin >= 0:
                total += math.hypot(ring[index, 0] - ring[pin, 0], ring[index, 1] - ring[pin, 1])
        if total > largest and _state(states, ring, index) != _PINNED:
            farthest, largest = index, total
    return farthest


@lean_kernel
def _add_pins(rings: Rings, states: np.ndarray) -> None:
    for number in range(len(rings.starts) - 1):
        ring = rings.points[rings.starts[number] : rings.starts[number + 1]]
        pins = 0
        for index in range(len(ring)):
            pins += _state(states, ring, index) == _PINNED
        for _ in range(pins, _FEWEST_PINS):
            index = _farthest_from_pins(ring, states)
            states[ring[index, 1], ring[index, 0]] = _PINNED


@subroutine
def _farthest_from_chord(stretch: np.ndarray) -> tuple[int, float]:
    """The inner point that is farthest from the line segment between the ends, and its distance."""
    dx, dy = float(stretch[-1, 0] - stretch[0, 0]), float(stretch[-1, 1] - stretch[0, 1])
    farthest, largest = 1, -1.0
    for index in range(1, len(stretch) - 1):
        x, y = stretch[index, 0] - stretch[0, 0], stretch[index, 1] - stretch[0, 1]
        along = min(max((x * dx + y * dy) / (dx * dx + dy * dy), 0.0), 1.0)
        distance = math.hypot(x - along * dx, y - along * dy)
        if distance > largest:
            farthest, largest = index, distance
    return farthest, largest


@subroutine
def _is_swept(stretch: np.ndarray, x: int, y: int) -> bool:
    """Whether (x, y) is on the chord, or between it and the stretch. The arithmetic is exact."""
    is_inside = False
    for index in range(len(stretch)):
        x0, y0 = stretch[index - 1, 0] - x, stretch[index - 1, 1] - y
        x1, y1 = stretch[index, 0] - x, stretch[index, 1] - y
        side = x0 * y1 - x1 * y0
        if side == 0 and x0 * x1 + y0 * y1 <= 0:
            return True
        if (y0 > 0) != (y1 > 0) and (side > 0) == (y1 > y0):
            is_inside = not is_inside
    return is_inside


@subroutine
def _sweeps_a_point(stretch: np.ndarray, reach: float, states: np.ndarray) -> bool:
    """Search the corners that are within `reach` of the chord's line and in the stretch's box."""
    x0, y0, x1, y1 = stretch[0, 0], stretch[0, 1], stretch[-1, 0], stretch[-1, 1]
    left, right, top, bottom = x0, x0, y0, y0
    for index in range(len(stretch)):
        left, right = min(left, stretch[index, 0]), max(right, stretch[index, 0])
        top, bottom = min(top, stretch[index, 1]), max(bottom, stretch[index, 1])
    for y in range(top, bottom + 1):
        first, last = left, right
        if y0 != y1:
            on_chord = x0 + (x1 - x0) * (y - y0) / (y1 - y0)
            half_width = reach * math.hypot(x1 - x0, y1 - y0) / abs(y1 - y0) + 1
            first, last = max(first, int(on_chord - half_width)), min(last, int(on_chord + half_width))
        for x in range(first, last + 1):
            is_end = (x == x0 and y == y0) or (x == x1 and y == y1)
            if states[y, x] != _NO_POINT and states[y, x] != _ON_TRIAL and not is_end and _is_swept(stretch, x, y):
                return True
    return False


@subroutine
def _simplify_arc(arc: np.ndarray, tolerance: float, states: np.ndarray) -> None:
    """Work from the start: try the stretch up to the next point that stays, and shorten it until it passes."""
    start = 0
    while start < len(arc) - 1:
        end = start + 1
        while _state(states, arc, end) < _KEPT:
            end += 1
        stretch = arc[start : end + 1]
        if len(stretch) > 2:
            farthest, distance = _farthest_from_chord(stretch)
            _mark(states, stretch[1:-1], _ON_TRIAL)
            is_refused = distance > tolerance or _sweeps_a_point(stretch, distance, states)
            _mark(states, stretch[1:-1], _DROPPED)
            if is_refused:
                states[stretch[farthest, 1], stretch[farthest, 0]] = _KEPT
                continue
        start = end


@kernel
def _simplify_arcs(rings: Rings, tolerance: float, states: np.ndarray) -> None:
    for number in range(len(rings.starts) - 1):
        ring = rings.points[rings.starts[number] : rings.starts[number + 1]]
        first_pin = 0
        while _state(states, ring, first_pin) != _PINNED:
            first_pin += 1
        closed = np.empty((len(ring) + 1, 2), np.int32)  # from the first pin round to it again
        for index in range(len(closed)):
            for axis in range(2):
                closed[index, axis] = ring[(first_pin + index) % len(ring), axis]
        start = 0
        for end in range(1, len(closed)):
            if _state(states, closed, end) == _PINNED:
                if _state(states, closed, start + 1) == _UNDECIDED:  # else the other side has done it
                    _simplify_arc(closed[start : end + 1], tolerance, states)
                start = end


def simplify_rings(rings: Rings, parts: np.ndarray, tolerance: float) -> Rings:
    """The same rings with fewer points. No point that is dropped is over `tolerance` from its new ring."""
    states = _first_states(rings, parts)
    _add_pins(rings, states)
    _simplify_arcs(rings, tolerance, states)
    stays = states[rings.points[:, 1], rings.points[:, 0]] >= _KEPT
    return Rings(rings.points[stays], np.append(0, np.cumsum(stays))[rings.starts])

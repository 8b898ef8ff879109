"""Moving border pixels to the neighbouring piece that suits them best. No piece is cut in two, lost or overfilled.

A pixel's *pattern* for a piece has a bit for each of its eight neighbours, which is set if the piece holds it.
"""

import math
from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit._support.progress import checkpoint
from segkit.methods.superpixels.pieces import AREA, COLUMN, ROW, piece_means
from segkit.methods.superpixels.settings import Terms
from segkit.metrics.native import DISTANCES, Ruler, measure, new_batch

# These were chosen on BSDS train.
_SWEEPS = 4  # in each pass
_MOST_PASSES = 8
_PLACE_WEIGHT = 0.7
_COMPANY_WEIGHT = 0.6  # the reward for each neighbour in the same piece, which straightens borders

_AROUND = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # as (down, right)
_SIDES = 0b01010101  # the neighbours that share a side
_MOST_CHOICES = 5  # a pixel's own piece, and one on each side


def _can_leave_table() -> np.ndarray:
    """By pattern: whether the piece's pixels beside this one stay joined without it. A piece's last has none."""
    held = [(np.arange(256) >> bit % 8 & 1).astype(bool) for bit in range(9)]
    groups = np.sum([held[side] & ~(held[side + 1] & held[side + 2]) for side in (0, 2, 4, 6)], axis=0)
    return groups == 1


_CAN_LEAVE = _can_leave_table()
_COMPANY = np.bitwise_count(np.arange(256))


class _Choices(NamedTuple):
    """The pieces open to one row's border pixels. Each pixel's are together, with its own first."""

    columns: np.ndarray
    pieces: np.ndarray
    batch: np.ndarray  # the distance from the pixel to the piece's mean colour


@inlined
def _pattern(labels: np.ndarray, y: int, x: int, piece: int) -> int:
    pattern = 0
    for bit in range(8):
        pattern |= (labels[y + _AROUND[bit][0], x + _AROUND[bit][1]] == piece) << bit
    return pattern


@inlined
def _list_choices(labels: np.ndarray, is_due: np.ndarray, y: int, choices: _Choices) -> int:
    count = 0
    for x in range(1, labels.shape[1] - 1):
        if not is_due[y, x]:
            continue
        is_due[y, x] = False
        own, left, up, right, down = (
            labels[y, x],
            labels[y, x - 1],
            labels[y - 1, x],
            labels[y, x + 1],
            labels[y + 1, x],
        )
        if own == 0 or ((left == own) & (up == own) & (right == own) & (down == own)):
            continue
        first = count
        for piece in (own, left, up, right, down):
            is_new = piece != 0
            for listed in range(first, count):
                is_new &= choices.pieces[listed] != piece
            choices.columns[count], choices.pieces[count] = x, piece
            count += is_new
    return count


@inlined
def _cost(means: np.ndarray, choices: _Choices, choice: int, y: int, pattern: int, terms: Terms) -> float:
    piece, row, column = choices.pieces[choice], y - 1, choices.columns[choice] - 1
    place = ((means[piece, ROW] - row) ** 2 + (means[piece, COLUMN] - column) ** 2) / terms.mean_area
    shape = _PLACE_WEIGHT * terms.compactness * place - _COMPANY_WEIGHT * terms.compactness**0.5 * _COMPANY[pattern]
    return choices.batch[DISTANCES, choice] / terms.colour_unit + shape


@inlined
def _best_piece(
    labels: np.ndarray, means: np.ndarray, choices: _Choices, first: int, end: int, y: int, terms: Terms
) -> int:
    x, best = choices.columns[first], choices.pieces[first]
    pattern = _pattern(labels, y, x, best)
    if not _CAN_LEAVE[pattern]:
        return best
    lowest = _cost(means, choices, first, y, pattern, terms)
    for choice in range(first + 1, end):
        piece = choices.pieces[choice]
        pattern = _pattern(labels, y, x, piece)
        cost = _cost(means, choices, choice, y, pattern, terms)
        still_touches = pattern & _SIDES != 0  # the pixel to the left may just have moved
        if cost < lowest and still_touches and means[piece, AREA] + 1 <= terms.max_area:
            best, lowest = piece, cost
    return best


@lean_kernel
def _sweep(
    labels: np.ndarray,
    is_due: np.ndarray,
    colours: np.ndarray,
    means: np.ndarray,
    terms: Terms,
    ruler: Ruler,
    choices: _Choices,
) -> None:
    """`labels` and `is_due` have a frame of one pixel. A pixel is due again once a neighbour has moved."""
    for y in range(1, labels.shape[0] - 1):
        count = _list_choices(labels, is_due, y, choices)
        for choice in range(count):
            for channel in range(3):
                choices.batch[channel, choice] = colours[channel, y - 1, choices.columns[choice] - 1]
                choices.batch[3 + channel, choice] = means[choices.pieces[choice], channel]
        measure(ruler, choices.batch, count)
        first = 0
        while first < count:
            x, own, end = choices.columns[first], choices.pieces[first], first + 1
            while end < count and choices.columns[end] == x:
                end += 1
            best = _best_piece(labels, means, choices, first, end, y, terms)
            if best != own:
                labels[y, x] = best
                means[own, AREA] -= 1
                means[best, AREA] += 1
                for down, right in _AROUND:
                    is_due[y + down, x + right] = True
            first = end


def _passes(compactness: float) -> int:
    """Rounder pieces need their borders to travel farther, with their centres following."""
    return min(1 + round(3 * math.log10(max(compactness, 1))), _MOST_PASSES)


def fit_borders(labels: np.ndarray, colours: np.ndarray, means: np.ndarray, terms: Terms, ruler: Ruler) -> np.ndarray:
    """The new labels, given the `means` of the present ones. It changes their areas."""
    framed = np.pad(labels, 1)
    inside = framed[1:-1, 1:-1]
    room = _MOST_CHOICES * framed.shape[1]
    choices = _Choices(np.empty(room, np.int32), np.empty(room, np.int32), new_batch(room))
    for done in range(_passes(terms.compactness)):
        if done:
            means = piece_means(inside.copy(), len(means) - 1, colours)
        is_due = np.ones(framed.shape, bool)
        for _ in range(_SWEEPS):
            checkpoint()
            _sweep(framed, is_due, colours, means, terms, ruler, choices)
    return inside.copy()

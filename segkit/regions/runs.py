"""A large label map held as runs: stretches of one row that have one label. There are far fewer runs than pixels."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit._support.threads import row_bands, thread_map
from segkit.regions.adjacency import keyed_pairs, pair_keys
from segkit.regions.components import number_sets, unite

HIDDEN = -1  # the label of pixels that are masked out


class Runs(NamedTuple):
    """In reading order."""

    labels: np.ndarray  # int32
    ends: np.ndarray  # int32: the column after each run's last
    lengths: np.ndarray  # int32


def runs_of(labels: np.ndarray) -> Runs:
    is_last = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=is_last[:, :-1])
    lasts = np.flatnonzero(is_last)
    columns = labels.ravel()[lasts], lasts % labels.shape[1] + 1, np.diff(lasts, prepend=-1)
    return Runs(*(column.astype(np.int32) for column in columns))


def stacked(bands: list[Runs]) -> Runs:
    return Runs(*(np.concatenate(column) for column in zip(*bands, strict=True)))


def painted(runs: Runs, shape: tuple[int, ...]) -> np.ndarray:
    """The (H, W) label map."""
    labels = np.empty(shape, np.int32)
    first_of_row = np.append(0, np.flatnonzero(runs.ends == shape[1]) + 1)

    def paint(band: tuple[int, int]) -> None:
        own = slice(first_of_row[band[0]], first_of_row[band[1]])
        labels[slice(*band)] = runs.labels[own].repeat(runs.lengths[own]).reshape(-1, shape[1])

    thread_map(paint, row_bands(shape, 250_000))
    return labels


class Components(NamedTuple):
    """The 4-connected components of a label map, numbered from 1 in reading order. Hidden pixels are component 0."""

    runs: Runs  # labelled by component
    origins: np.ndarray  # each component's label in the map
    areas: np.ndarray
    pairs: np.ndarray  # (n, 2): the components that touch, the lower first, in ascending order
    sides: np.ndarray  # how many pixel sides each pair shares
    first_met: np.ndarray  # sorting by this puts the pairs in reading order


@lean_kernel
def _join_rows(runs: Runs, width: int, first_row_ends: int, parents: np.ndarray) -> None:
    """Unite the runs that have one label and lie on each other. Run r is node r + 1, and hidden ones join node 0."""
    above = 0
    for run in range(len(runs.ends)):
        label, end = runs.labels[run], runs.ends[run]
        if label == HIDDEN:
            parents[run + 1] = 0
        reached = end - runs.lengths[run] if run >= first_row_ends else width
        while reached < end:
            if runs.labels[above] == label:
                unite(parents, above + 1, run + 1)
            reached = runs.ends[above]
            above += reached <= end


@lean_kernel
def _list_contacts(runs: Runs, first_row_ends: int, latest: np.ndarray, pairs: np.ndarray, sides: np.ndarray) -> int:
    """List where runs of different components touch, and return how many entries that took.

    A contact is added to the higher component's `latest` entry if that has the same pair, which saves most repeats.
    """
    above, used = 0, 0
    for run in range(len(runs.ends)):
        component, end = runs.labels[run], runs.ends[run]
        reached = end - runs.lengths[run]
        other, shared = (runs.labels[run - 1] if reached else component), 1  # first the run to the left
        while True:
            low, high = min(component, other), max(component, other)
            if 0 < low < high:
                if latest[high] < 0 or pairs[latest[high], 0] != low:
                    pairs[used, 0], pairs[used, 1], sides[used], latest[high] = low, high, 0, used
                    used += 1
                sides[latest[high]] += shared
            if reached >= end or run < first_row_ends:
                break
            other, shared = runs.labels[above], min(runs.ends[above], end) - reached
            reached = runs.ends[above]
            above += reached <= end
    return used


def find_components(runs: Runs, width: int) -> Components:
    n_runs, first_row_ends = len(runs.ends), int(np.argmax(runs.ends == width)) + 1
    numbers = np.arange(n_runs + 1, dtype=np.int32)
    _join_rows(runs, width, first_row_ends, numbers)
    count = number_sets(numbers)
    components = runs._replace(labels=numbers[1:])
    origins = np.zeros(count, np.int32)
    origins[components.labels] = runs.labels.clip(0)

    # A run has under three contacts on average: one to its left, and two above. Unused room is never touched.
    contacts, sides = np.empty((3 * n_runs, 2), np.int32), np.empty(3 * n_runs, np.int64)
    used = _list_contacts(components, first_row_ends, np.full(count, -1), contacts, sides)
    keys, first_met, pair_of = np.unique(pair_keys(contacts[:used]), return_index=True, return_inverse=True)
    areas = np.bincount(components.labels, runs.lengths, count)
    sides = np.bincount(pair_of, sides[:used]).astype(np.int64)
    return Components(components, origins, areas, keyed_pairs(keys), sides, first_met)

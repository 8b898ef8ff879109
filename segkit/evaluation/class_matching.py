"""Which class of the results is which of the ground truth."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from segkit.errors import warn
from segkit.formats.names import SharedNames, is_background
from segkit.measures.classes import ClassScores, pooled

_NOTABLE_SHARE = 0.02  # of the pixels


class Tally(NamedTuple):
    """One image's confusion in the values of its own files, and the names that each side gives them."""

    scores: ClassScores
    given_names: dict[int, str]
    true_names: dict[int, str]


def _renumbered(
    scores: ClassScores, given: Mapping[int, int], true: Mapping[int, int], names: Mapping[int, str]
) -> ClassScores:
    rows, columns = np.nonzero(scores.confusion)
    old = list(scores.names)
    new = [true.get(old[row], old[row]) for row in rows] + [given.get(old[each], old[each]) for each in columns]
    values, places = np.unique(np.array(new, np.int64), return_inverse=True)
    confusion = np.zeros((len(values), len(values)), np.int64)
    np.add.at(confusion, tuple(places.reshape(2, -1)), scores.confusion[rows, columns])
    return ClassScores({value: names.get(value, str(value)) for value in values.tolist()}, confusion, {})


def _used(scores: ClassScores, axis: int) -> dict[int, float]:
    """The share of each value in the results (axis 0) or in the truth (axis 1)."""
    shares = scores.confusion.sum(axis=axis) / max(scores.confusion.sum(), 1)
    return {value: share for value, share in zip(scores.names, shares.tolist(), strict=True) if share}


def _listed(items: object) -> str:
    return str(items).strip("[]")


def _by_value(tallies: Mapping[str, Tally], given_names: SharedNames, true_names: SharedNames) -> ClassScores:
    def scored(foreground: dict[int, int]) -> ClassScores:
        names = given_names.names | true_names.names
        return pooled(
            {
                name: _renumbered(scores, given_names.add(given) | foreground, true_names.add(true), names)
                for name, (scores, given, true) in tallies.items()
            }
        )

    scores = scored({})
    given, true = _used(scores, 0), _used(scores, 1)
    only_given, only_true = given.keys() - true.keys(), true.keys() - given.keys()
    if not only_given or not only_true:
        return scores
    if {*given, *true} <= {0, 1, 255} and only_given | only_true == {1, 255}:  # two ways to save one binary mask
        return scored({only_given.pop(): only_true.pop()})
    if min(sum(map(given.__getitem__, only_given)), sum(map(true.__getitem__, only_true))) > _NOTABLE_SHARE:
        warn(
            f"the results hold the values {_listed(sorted(given))}, but the ground truth {_listed(sorted(true))}: "
            "classes without names are matched by value"
        )
    return scores


def matched(tallies: Mapping[str, Tally]) -> ClassScores:
    """All the images' scores. Classes are matched by name if the two sides share one, and otherwise by value."""
    given_names, true_names = SharedNames(), SharedNames()
    for _, given, true in tallies.values():
        given_names.add(given)
        true_names.add(true)
    given_things, true_things = (
        {name for value, name in each.names.items() if not is_background(name) and name != str(value) and value >= 0}
        for each in (given_names, true_names)
    )
    if not given_things & true_things:
        if given_things and true_things:
            warn(
                f"the results' classes {_listed(sorted(given_things))} share no name with the ground truth's "
                f"{_listed(sorted(true_things))}, so they are matched by value"
            )
        return _by_value(tallies, given_names, true_names)
    shared = given_names
    shared.add(true_names.names)
    scores = pooled(
        {
            name: _renumbered(own, shared.add(given), shared.add(true), shared.names)
            for name, (own, given, true) in tallies.items()
        }
    )
    if unknown := (true_things - given_things) & {scores.names[value] for value in _used(scores, 1)}:
        warn(f"the results have no class called {_listed(sorted(unknown))}, so all its pixels count as wrong")
    return scores

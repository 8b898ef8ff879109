"""A volume's sections, and how far those of different slices overlap."""

from typing import NamedTuple

import numpy as np

from segkit.regions.numbering import by_component


class Overlaps(NamedTuple):
    """An entry for each pair of sections. They are counted from 0, through one slice after another."""

    earlier: np.ndarray
    later: np.ndarray
    pixels: np.ndarray  # how many the two share

    @classmethod
    def counted(cls, earlier: np.ndarray, later: np.ndarray, pixels: np.ndarray | None = None) -> "Overlaps":
        """From any number of entries for a pair, each of one pixel unless `pixels` says otherwise."""
        keys = earlier.astype(np.int64) << 32 | later
        if pixels is None:
            keys, totals = np.unique(keys, return_counts=True)
        else:
            keys, indices = np.unique(keys, return_inverse=True)
            totals = np.bincount(indices, pixels)
        return cls((keys >> 32).astype(np.int32), keys.astype(np.int32), totals.astype(np.int32))

    @classmethod
    def between(cls, earlier: np.ndarray, later: np.ndarray, where: np.ndarray | bool = True) -> "Overlaps":
        """Of two slices, in which each pixel has its section, or -1."""
        in_both = (earlier >= 0) & (later >= 0) & where
        return cls.counted(earlier[in_both], later[in_both])

    @classmethod
    def joined(cls, parts: list["Overlaps"]) -> "Overlaps":
        return cls(*map(np.concatenate, zip(cls(*np.empty((3, 0), np.int32)), *parts, strict=True)))


def counted_from(first: int, numbers: np.ndarray) -> np.ndarray:
    """From a slice's own numbers, where 0 is none, to the volume's, where -1 is."""
    return np.where(numbers > 0, numbers + np.int32(first - 1), np.int32(-1))


def in_order_of_appearance(values: np.ndarray) -> np.ndarray:
    """Renumbered from 1."""
    _, firsts, indices = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[indices] + 1


def section_numbers(labels: np.ndarray) -> np.ndarray:
    """One for each positive label, or in a mask for each component. They run in reading order, whatever the labels."""
    components, values = by_component(labels, labels > 0)
    numbers = in_order_of_appearance(values)
    is_mask = numbers.max(initial=1) == 1
    return components if is_mask else np.append(0, numbers).astype(np.int32)[components]

"""Noticing labels in which one class has several values or names, and so would be learned as several."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from segkit.datasets.samples import Sample
from segkit.datasets.truths import ClassMask
from segkit.errors import warn
from segkit.io.readers.frames import decode_file
from segkit.regions.background import find_background
from segkit.regions.components import split_into_components

_PACKED_GREY = 0x010101  # `read_labels` gives grey g as g times this, but as g in a mask with no other colour
_PALETTE_SUFFIXES = (".png", ".gif", ".bmp", ".tif", ".tiff")
_FEWEST_OBJECTS = 4
Values = Sequence[Sequence[int]]  # those of each mask, ascending


def _greys(used: Values) -> Iterator[str]:
    values = {value for own in used for value in own}
    for grey in sorted(value for value in values if 0 < value < 256 and value * _PACKED_GREY in values):
        yield (
            f"classes {grey} and {grey * _PACKED_GREY} may be the same grey, in masks without and with other colours: "
            "save the masks with one value a class, or paint no class in grey or white"
        )


def _blacks(used: Values) -> Iterator[str]:
    """On a transparent layer, black gets the value after the mask's largest."""
    blacks = sorted({own[-1] for own in used if len(own) > 1 and own[-1] == own[-2] + 1 > 255})
    if len(blacks) > 1:
        yield f"classes {blacks[0]} and {blacks[1]} may both be black on a transparent layer: paint no class in black"


def _palettes(samples: Sequence[Sample], used: Values) -> Iterator[str]:
    first_seen: dict[tuple[int, ...], tuple[int, Path]] = {}  # by colour
    for sample, own in zip(samples, used, strict=True):
        path = Path(sample.truth_paths[0])
        has_own_file = sample.window is None and not sample.class_names and path.suffix.lower() in _PALETTE_SUFFIXES
        palette = decode_file(path, sample.reading.for_labels()).palette if has_own_file else None
        if palette is None:
            continue
        for index in own:
            earlier, other = first_seen.setdefault(tuple(palette[index].tolist()), (index, path))
            if earlier != index and other != path:
                yield f"one colour is class {earlier} in {other} and {index} in {path}: use one palette, or save as RGB"
                return


def warn_of_shifting_values(samples: Sequence[Sample], used: Values) -> None:
    for message in (*_greys(used), *_blacks(used), *_palettes(samples, used)):
        warn(message)


def warn_of_like_names(names: Sequence[str]) -> None:
    first_seen: dict[str, str] = {}
    for name in names:
        if (earlier := first_seen.setdefault(name.casefold(), name)) != name:
            warn(f"{earlier!r} and {name!r} are learned as two classes: if they are one, spell them alike")


def is_one_piece_each(mask: ClassMask) -> bool:
    """Whether nearly every value lies in one place, on a background."""
    inside = mask.counted & (mask.labels != find_background(mask.labels, mask.counted))
    n_values = len(np.unique(mask.labels[inside]))
    has_background = (mask.counted & ~inside).any()
    return bool(has_background and split_into_components(mask.labels, inside, 8)[1] <= 1.2 * n_values)


def warn_of_numbered_objects(used: Values) -> None:
    """Of masks whose values are one piece each. Very few are more likely classes."""
    if max(len(own) - 1 for own in used) >= _FEWEST_OBJECTS:
        warn("each value lies in one piece, so the masks may number objects and not classes: if so, give --objects")

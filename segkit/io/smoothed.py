"""Masks whose edges were smoothed, by a soft brush, by resizing or by JPEG, and so hold values that are no class.

A mask's *main colours* are those of its flat areas. Greys count as colours here, and all are on a scale of 0 to 255.
"""

from collections.abc import Sequence

import numpy as np

from segkit.io.labels import packed_colours

Colour = tuple[int, int, int]

_LEAST_GAP = 32  # between main colours, in some channel. Closer ones cannot be told from JPEG's noise.
_JPEG_NOISE = 12
_FEWEST_BLENDS = 3  # one or two other values may be classes that line a border
_MOST_COLOURS = 40


def _as_colours(labels: np.ndarray) -> np.ndarray:
    """From the values that `read_labels` gives."""
    if labels.dtype.itemsize > 2 and labels.max() > 255:
        return np.stack([labels >> 16, labels >> 8 & 255, labels & 255], axis=-1).astype(np.int16)
    greys = labels // 257 if labels.dtype == np.uint16 and labels.max() > 255 else labels
    return np.broadcast_to(greys.astype(np.int16)[..., None], (*labels.shape, 3))


def _gaps(colours: np.ndarray, colour: Colour) -> np.ndarray:
    return np.abs(colours - np.array(colour, np.int16)).max(axis=-1)


def _extremes(values: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest in a square round each pixel."""
    from scipy import ndimage

    square = (side, side, 1)[: values.ndim]
    return ndimage.minimum_filter(values, square), ndimage.maximum_filter(values, square)


def main_colours(labels: np.ndarray, is_lossy: bool, known: Sequence[Colour] = ()) -> list[Colour]:
    """The known ones, and then this mask's others, commonest first."""
    colours = _as_colours(labels)
    least, greatest = _extremes(colours, 3)
    flat = colours[(greatest - least).max(axis=2) <= (2 * _JPEG_NOISE if is_lossy else 0)]
    if is_lossy:  # its black is often a little above 0, and its white below 255
        flat = np.where(flat < _JPEG_NOISE, 0, np.where(flat > 255 - _JPEG_NOISE, 255, flat))
    _, firsts, counts = np.unique(packed_colours(flat.astype(np.uint8)), return_index=True, return_counts=True)
    waiting, found = flat[firsts[np.argsort(-counts, kind="stable")]], list(known)
    for colour in known:
        waiting = waiting[_gaps(waiting, colour) >= _LEAST_GAP]
    while len(waiting) and len(found) <= _MOST_COLOURS:
        red, green, blue = waiting[0].tolist()
        found.append((red, green, blue))
        waiting = waiting[_gaps(waiting, found[-1]) >= _LEAST_GAP]
    if len(found) == 1 and _gaps(colours, found[0]).max() > 255 - _LEAST_GAP:  # lines too thin to have a flat area
        found.append((255, 255, 255) if sum(found[0]) < 384 else (0, 0, 0))
    return found


def lies_between(labels: np.ndarray) -> np.ndarray:
    """The pixels that have both a lower and a higher neighbour."""
    least, greatest = _extremes(labels, 3)
    return (least < labels) & (labels < greatest)


def is_flat(labels: np.ndarray) -> np.ndarray:
    """The pixels whose neighbours all have their value."""
    return np.equal(*_extremes(labels, 3))


def is_smoothed(labels: np.ndarray, is_lossy: bool) -> bool:
    """Blends lie between lower and higher values. The pixels of classes, objects and strokes mostly do not."""
    if labels.min() < 0 or not _LEAST_GAP <= labels.max() < 2**24 or len(np.unique(labels)) < 2 + _FEWEST_BLENDS:
        return False
    main, colours = main_colours(labels, is_lossy), _as_colours(labels)
    if not 2 <= len(main) <= _MOST_COLOURS:
        return False
    gaps = np.min([_gaps(colours, colour) for colour in main], axis=0)
    if is_lossy:
        return bool((gaps <= _JPEG_NOISE).mean() > 0.7)  # which a photograph fails
    is_other = gaps > 0
    return len(np.unique(labels[is_other])) >= _FEWEST_BLENDS and lies_between(labels)[is_other].mean() > 0.5


def nearest_main_colours(labels: np.ndarray, is_lossy: bool, known: Sequence[Colour]) -> np.ndarray:
    """(H, W, 3) colours. A blend of two classes takes one of those two, even if a third has its very colour."""
    from scipy import ndimage

    main, colours = sorted(main_colours(labels, is_lossy, known)), _as_colours(labels)
    gaps = np.array([_gaps(colours, colour) for colour in main])
    nearest = gaps.argmin(axis=0)
    is_thick = np.any([ndimage.binary_opening(nearest == index, np.ones((3, 3))) for index in range(len(main))], axis=0)
    lowest, highest = _extremes(nearest, 5)
    is_blend = ~is_thick & (lowest < nearest) & (nearest < highest)
    gap_to_lowest, gap_to_highest = (np.take_along_axis(gaps, each[None], axis=0)[0] for each in (lowest, highest))
    nearest[is_blend] = np.where(gap_to_lowest <= gap_to_highest, lowest, highest)[is_blend]
    return np.array(main, np.uint8)[nearest]


def unsmoothed(labels: np.ndarray) -> np.ndarray:
    """Of a mask by itself, with values as `read_labels` gives them."""
    colours = nearest_main_colours(labels, is_lossy=False, known=())
    return colours[..., 0] if (colours == colours[..., :1]).all() else packed_colours(colours)

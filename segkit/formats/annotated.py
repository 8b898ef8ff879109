"""What the readers of annotation files give: each image's shapes, and the pixels that they cover."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from segkit.formats.names import IGNORE_NAME
from segkit.formats.planes import Plane
from segkit.io.rasters.stacks import PlaceInStack
from segkit.io.windows import Window

Size = tuple[int, int]  # an image's height and width
_FARTHEST = 1e12  # pixels from the image; arithmetic beyond that overflows
NO_OUTLINE = "objects have only a box, so their pixels are left unlabelled"
_MALFORMED = "polygons are malformed, so their boxes are left unlabelled"


class Patch(NamedTuple):
    """A shape's pixels. It holds only their box, so that many small shapes cost little in a large image."""

    window: Window
    inside: np.ndarray


NO_PIXELS = Patch(Window(0, 0, 0, 0), np.zeros((0, 0), bool))


class Shape(NamedTuple):
    name: str  # of its class
    pixels: Callable[[Size], Patch]
    group: Hashable = None  # shapes that share one are parts of one object
    fault: str | None = None  # why it is not used as it stands, as words that follow a count
    plane: Callable[[PlaceInStack], Plane] | None = None  # where it lies in a stack like that, unless everywhere
    is_crowd: bool = False  # many objects that were not told apart
    own_name: str = ""  # where the format names each shape, and its class is only a part of that


class AnnotatedImage(NamedTuple):
    shapes: list[Shape]
    size: Size | None = None  # if the file says it
    is_partial: bool = False  # pixels in no shape are unlabelled, and not background


class AnnotationFile(NamedTuple):
    """What a reader makes of a file."""

    images: dict[str, AnnotatedImage]  # by the image's file name, as given
    categories: dict[int, str] | None = None  # if the format gives its classes values, as COCO does
    is_layered: bool = False  # later shapes cover earlier ones. Otherwise smaller ones cover larger ones.
    is_named_after_image: bool = False
    faults: tuple[str, ...] = ()  # of the file as a whole, each as a sentence


def box_of(points: np.ndarray, size: Size, margin: float = 0) -> Window:
    """The part of the image round these (n, 2) points, which are x and y."""
    left, top = np.floor(points.min(axis=0) - margin).clip(0, size[::-1]).astype(int).tolist()
    right, bottom = np.ceil(points.max(axis=0) + margin).clip(0, size[::-1]).astype(int).tolist()
    return Window(top, left, bottom, right)


def _inside_ring(ring: np.ndarray, window: Window) -> np.ndarray:
    """Along each row, every side that is crossed switches between outside and inside."""
    height, width = window.shape
    xs, ys = ring.T - 0.5
    first_rows = np.ceil(ys).clip(window.top, window.bottom).astype(int)
    previous = np.roll(np.arange(len(ring)), 1)
    spans = np.abs(first_rows - first_rows[previous])
    end = np.repeat(np.arange(len(ring)), spans)  # once for each row that a side crosses
    start = previous[end]
    rows = np.minimum(first_rows[start], first_rows[end]) + np.arange(len(end)) - (np.cumsum(spans) - spans)[end]
    crossings = xs[start] + (rows - ys[start]) * (xs[end] - xs[start]) / (ys[end] - ys[start])
    columns = np.ceil(crossings).clip(window.left, window.right).astype(int)
    switches = np.zeros((height, width + 1), bool)
    np.logical_xor.at(switches, (rows - window.top, columns - window.left), True)
    return np.logical_xor.accumulate(switches[:, :-1], axis=1)


def filled(rings: Sequence[np.ndarray], size: Size, *, has_holes: bool = False, in_shares: bool = False) -> Patch:
    """The pixels whose centres are inside. `in_shares` means that the image's sides run from 0 to 1."""
    if not rings:
        return NO_PIXELS
    rings = [ring * size[::-1] for ring in rings] if in_shares else rings
    window, combine = box_of(np.concatenate(rings), size), np.logical_xor if has_holes else np.logical_or
    inside = np.zeros(window.shape, bool)
    for ring in rings:
        combine(inside, _inside_ring(ring, window), out=inside)
    return Patch(window, inside)


def corners_of(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def bare_box(corners: np.ndarray | None, in_shares: bool = False) -> Shape:
    """An object with no outline is somewhere in its box, so no pixel there is known to be background."""
    rings = [corners] if corners is not None and (np.abs(corners) < _FARTHEST).all() else []
    return Shape(IGNORE_NAME, partial(filled, rings, in_shares=in_shares), fault=NO_OUTLINE)


def polygon(name: str, rings: Sequence[Any], *, has_holes: bool = False, in_shares: bool = False) -> Shape:
    """Each ring lists x and y in turn, or in pairs."""
    numbers = [np.array(ring, float).ravel() for ring in rings]
    points = [each[: len(each) // 2 * 2].reshape(-1, 2) for each in numbers]
    is_whole = all(len(each) % 2 == 0 and (np.abs(each) < _FARTHEST).all() for each in numbers)
    if is_whole and max(map(len, points)) >= 3:
        return Shape(
            name, partial(filled, [each for each in points if len(each)], has_holes=has_holes, in_shares=in_shares)
        )
    known = np.concatenate(points)
    known = known[(np.abs(known) < _FARTHEST).all(axis=1)]
    corners = corners_of(*known.min(axis=0), *known.max(axis=0)) if len(known) else None
    return bare_box(corners, in_shares)._replace(fault=_MALFORMED)


def stacked(shapes: Sequence[Shape], size: Size, is_layered: bool) -> tuple[np.ndarray, int]:
    """Each pixel's shape from 1, and how many shapes cannot be seen. One that lies wholly under others comes on top."""
    patches = [NO_PIXELS, *(shape.pixels(size) for shape in shapes)]
    areas = np.array([np.count_nonzero(patch.inside) for patch in patches])
    is_sound = np.array([False, *(shape.fault is None for shape in shapes)])
    numbers = np.zeros(size, np.int32)

    def unseen() -> np.ndarray:
        return np.flatnonzero(is_sound & (np.bincount(numbers.ravel(), minlength=len(patches)) == 0))

    for number in np.lexsort([np.arange(len(areas)) if is_layered else -areas, is_sound]):
        window, inside = patches[number]
        numbers[window.slices][inside] = number
    for number in unseen():
        window, inside = patches[number]
        part = numbers[window.slices]
        part[inside & (areas[part] > areas[number])] = number
    return numbers, len(unseen())

"""Growing each nucleus into a *cell*: the pixels within some distance of it, and nearer to it than to any other.

The cell without its nucleus is the *ring*.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from segkit.errors import ImageError, SegkitError
from segkit.io.pixel_size import PixelSize, pixels_or_length
from segkit.io.windows import Window
from segkit.results.intensities import Intensities, Plane
from segkit.results.label_map import LabelMap
from segkit.results.region_table import Columns

Distance = float | PixelSize  # a number of pixels, or a length
_MOST_PIXELS = 1000
_ROUNDING = 1 + 1e-9  # 3 steps of 0.1 um are within 0.3 um


def checked_distance(given: Any) -> Distance | None:
    if (size := pixels_or_length(given, 1, _MOST_PIXELS)) or given is None:
        return size
    raise SegkitError(
        f"expand (--expand) is from 1 to {_MOST_PIXELS:,} pixels, or a length such as 3um, not {given!r:.40}"
    )


def reach_and_spacing(distance: Distance, size: PixelSize | None) -> tuple[float, tuple[float, float]]:
    """The distance, and a pixel's height and width, all in one unit."""
    if not isinstance(distance, PixelSize):
        return distance, (1, 1)
    length = f"expanding by {distance.width:g}{distance.unit}"
    if size is None:
        raise ImageError(f"{length} needs the image's pixel size: give pixel_size (--pixel-size), or pixels")
    size = size.in_micrometres()
    reach = distance.in_micrometres().width * _ROUNDING
    if not 1 <= (pixels := reach / min(size.width, size.height)) <= _MOST_PIXELS:
        raise ImageError(
            f"{length} is {pixels:.3g} of the image's pixels, and must be from 1 to {_MOST_PIXELS:,}: "
            "check its unit, and the pixel size"
        )
    return reach, (size.height, size.width)


def cells_in(
    nuclei: LabelMap,
    reach: float,
    spacing: tuple[float, float],
    valid: Callable[[Window], np.ndarray] | None,
    window: Window,
) -> np.ndarray:
    """They take no pixel that is not `valid`."""
    from skimage.segmentation import expand_labels

    wider = window.grown(math.ceil(reach / min(spacing)), nuclei.shape)
    numbers = nuclei.read(wider)
    cells = (expand_labels(numbers, reach, spacing) if numbers.any() else numbers)[window.inside(wider)]
    return cells if valid is None else np.where(valid(window), cells, numbers[window.inside(wider)])


class CellIntensities:
    """As `Intensities`, for rings and for whole cells."""

    def __init__(self, last_parts: np.ndarray) -> None:
        self._rings, self._cells = Intensities(last_parts), Intensities(last_parts)

    def add(self, part: int, nuclei: np.ndarray, cells: np.ndarray, planes: list[Plane]) -> None:
        self._rings.add(part, np.where(nuclei > 0, 0, cells), planes)
        self._cells.add(part, cells, planes)

    def columns(self) -> Columns:
        return self._rings.columns("ring_") | self._cells.columns("cell_")


def size_columns(nuclei: Columns, cells: Columns) -> Columns:
    """From the areas or volumes of both, and whether the cells touch the edge."""
    sizes = [name for name in cells if name.startswith(("area", "volume"))]
    return {
        **{f"ring_{name}": cells[name] - nuclei[name] for name in sizes},
        **{f"cell_{name}": cells[name] for name in (*sizes, "touches_edge")},
    }

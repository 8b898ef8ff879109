"""Drawing objects on their image."""

import numpy as np
from PIL import Image, ImageDraw

from segkit.io.resampling import eight_bit
from segkit.regions.splitting import outlines
from segkit.results.class_pictures import font
from segkit.results.region_table import Columns

_COLOURS = np.array(
    [(255, 235, 0), (0, 230, 255), (255, 70, 70), (70, 255, 90), (255, 110, 255), (255, 160, 30), (130, 160, 255)],
    np.uint8,
)
_MOST_NUMBERED, _LETTERS = 2000, 9  # the second is their height in pixels


def draw_objects(
    pixels: np.ndarray, labels: np.ndarray, cells: np.ndarray | None = None, table: Columns | None = None
) -> np.ndarray:
    """With their `table`, the objects that have room show their numbers."""
    picture, is_object = eight_bit(pixels), labels > 0
    if cells is not None:
        is_outline = outlines(cells) & (cells > 0)
        picture[is_outline] = 0.4 * picture[is_outline] + 0.6 * _COLOURS[cells[is_outline] % len(_COLOURS)]
    colours = _COLOURS[labels[is_object] % len(_COLOURS)]
    picture[is_object] = np.where(outlines(labels)[is_object, None], colours, 0.8 * picture[is_object] + 0.2 * colours)
    if table is None or len(table["label"]) > _MOST_NUMBERED:
        return picture
    canvas, size = Image.fromarray(picture), max(_LETTERS, max(labels.shape) // 100)
    pen, letters = ImageDraw.Draw(canvas), font(size)
    for label, row, column, area in zip(*(table[name] for name in ("label", "row", "column", "area")), strict=True):
        if area > 1.5 * size**2:
            pen.text((column, row), str(label), "white", letters, "mm", stroke_width=1, stroke_fill="black")
    return np.array(canvas)


def picture_sheet(pictures: list[np.ndarray], across: int) -> np.ndarray:
    """Pictures of one size, in rows. White fills up the last."""
    pictures = pictures + [np.full_like(pictures[0], 255)] * (-len(pictures) % across)
    return np.vstack([np.hstack(pictures[first : first + across]) for first in range(0, len(pictures), across)])

"""Drawing classes: their colours, a tinted image, and a legend."""

import colorsys
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from segkit._support.threads import row_bands
from segkit.io.resampling import eight_bit

_PALETTE = (
    (70, 110, 230), (60, 220, 70), (240, 50, 60), (255, 220, 30), (200, 70, 240), (40, 220, 230),
    (255, 140, 30), (255, 160, 200), (0, 130, 110), (140, 80, 30), (200, 255, 160), (40, 30, 130),
)  # fmt: skip
_GOLDEN_TURN = 0.381966  # hues this far apart never repeat
_PACKED_COLOURS = range(2**16, 2**24)  # `read_labels` gives a painted colour as 65536 R + 256 G + B
_TINT = 0.45
_MOST_ENTRIES = 60


def class_colours(values: list[int]) -> np.ndarray:
    """(classes, 3) uint8. Classes that were painted in colours keep them."""
    if min(values) >= 0 and max(values) in _PACKED_COLOURS:
        return np.array([list(value.to_bytes(3, "big")) for value in values], np.uint8)
    more = [colorsys.hsv_to_rgb(index * _GOLDEN_TURN % 1, 0.75, 240) for index in range(len(_PALETTE), len(values))]
    return np.array([*_PALETTE, *more][: len(values)]).astype(np.uint8)


def tinted(pixels: np.ndarray, numbered: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Class n of `numbered` gets `colours[n - 1]`, in full along its edge. Pixels of class 0 are dimmed."""
    palette = np.vstack([np.zeros((1, 3), np.uint8), colours])
    picture = eight_bit(pixels[..., :3])
    for band in row_bands(numbered.shape, 200_000):
        rows = slice(*band)
        grey = picture[rows].mean(axis=2, keepdims=True, dtype=np.float32)  # so that tints match the legend
        picture[rows] = grey * np.float32(1 - _TINT) + palette[numbered[rows]] * np.float32(_TINT)
    edges = np.zeros(numbered.shape, bool)
    width = max(1, round(math.sqrt(numbered.size) / 1500))
    for near, far in ((np.s_[width:], np.s_[:-width]), (np.s_[:, width:], np.s_[:, :-width])):
        differs = numbered[near] != numbered[far]
        edges[near] |= differs
        edges[far] |= differs
    edges &= numbered > 0
    picture[edges] = palette[numbered[edges]]
    return picture


def font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's font covers far more alphabets than Pillow's own."""
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def with_legend(picture: np.ndarray, names: list[str], colours: np.ndarray) -> np.ndarray:
    """The picture above rows of swatches and names."""
    width = picture.shape[1]
    size = max(11, min(width, 2 * len(picture)) // 45)  # so that a strip's legend is as low as a small image's
    letters, gap, row_height = font(size), size // 2, size * 3 // 2
    entries = [(" ".join(name.split()), tuple(colour)) for name, colour in zip(names, colours.tolist(), strict=True)]
    if len(entries) > _MOST_ENTRIES:
        entries[_MOST_ENTRIES:] = [(f"and {len(entries) - _MOST_ENTRIES:,} more", (255, 255, 255))]

    corners, left, top = [], gap, gap
    for name, _ in entries:
        length = size + gap + math.ceil(letters.getlength(name))
        if left > gap and left + length > width:
            left, top = gap, top + row_height
        corners.append((left, top))
        left += length + size

    legend = Image.new("RGB", (width, top + row_height), "white")
    pen = ImageDraw.Draw(legend)
    for (left, top), (name, colour) in zip(corners, entries, strict=True):
        pen.rectangle((left, top, left + size, top + size), colour, outline="grey")
        pen.text((left + size + gap, top), name, "black", letters)
    return np.vstack([picture, np.asarray(legend)])

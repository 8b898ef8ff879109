"""Drawing zones on an overlay, so that one can see that they lie where they should."""

import math

import numpy as np
import scipy
from PIL import Image, ImageDraw

from segkit.formats.zones import Zones
from segkit.io.windows import Window
from segkit.results.class_pictures import font

_SIDE = 2048


def draw_zones(picture: np.ndarray, zones: Zones, shape: tuple[int, ...]) -> np.ndarray:
    """Each outlined in white, and named if there is room. The picture may be reduced, and have a legend below."""
    picture, step = picture.copy(), math.ceil(shape[1] / picture.shape[1])
    outlines: dict[int, list[np.ndarray]] = {}
    for part in Window.whole(shape).divided(_SIDE, _SIDE):
        for place, (box, inside) in zones.patches(part.grown(1, shape)):
            outline = np.argwhere(inside & ~scipy.ndimage.binary_erosion(inside)) + box[:2]
            is_own = ((outline >= part[:2]) & (outline < part[2:])).all(axis=1)
            outlines.setdefault(place, []).append(outline[is_own] // step)
    joined = {zones.names[place]: np.vstack(parts) for place, parts in outlines.items() if any(map(len, parts))}
    for outline in joined.values():
        picture[tuple(outline.T)] = 255
    drawn = Image.fromarray(picture)
    pen, letters = ImageDraw.Draw(drawn), font(max(11, picture.shape[1] // 100))
    for name, outline in joined.items():
        top, left = outline[outline.sum(axis=1).argmin()] + 3
        if pen.textlength(text := " ".join(name.split()), letters) < np.ptp(outline[:, 1]):
            pen.text((left, top), text, "white", letters, stroke_width=1, stroke_fill="black")
    return np.asarray(drawn)

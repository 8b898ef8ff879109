"""From each label's outline to one class map. Where outlines overlap, the surer wins, or else the lower label."""

from functools import partial
from typing import NamedTuple

import numpy as np

from segkit.composites import Origin
from segkit.io.windows import Window
from segkit.methods.clicks.borders import Outline
from segkit.methods.strokes.marks import UNMARKED, Marks
from segkit.results.class_map import ClassMap, label_type

_SURE = 4  # higher logits count alike. A part is often outlined more surely than the whole that it belongs to.


class Picture(NamedTuple):
    pixels: np.ndarray
    valid: np.ndarray
    origin: Origin | None


def _odds(outline: Outline) -> np.ndarray:
    """Against the background."""
    return np.exp(outline.logits.clip(max=_SURE))


def _of_all_classes(outlines: dict[int, Outline], marks: Marks, shape: tuple[int, ...]) -> np.ndarray:
    odds = np.zeros((*shape, len(marks.labels)), np.float32)
    odds[..., marks.background] = 1
    for index, outline in outlines.items():
        odds[(*outline.window.slices, index)] = _odds(outline)
    odds.reshape(-1, len(marks.labels))[marks.pixels] = marks.indices[:, None] == np.arange(len(marks.labels))
    return odds / odds.sum(axis=2, keepdims=True)


def class_map_of(outlines: dict[int, Outline], marks: Marks, names: dict[int, str], picture: Picture) -> ClassMap:
    """`outlines` go by the labels' indices."""
    shape = picture.valid.shape
    values: np.ndarray = marks.labels.astype(label_type(marks.labels))
    outlines = {index: outline.within(marks.box or Window.whole(shape)) for index, outline in outlines.items()}
    labels = np.full(shape, values[marks.background])
    highest, total = np.ones((2, *shape), np.float32)
    for index, outline in outlines.items():
        part, odds = outline.window.slices, _odds(outline)
        labels[part][odds > highest[part]] = values[index]
        np.maximum(highest[part], odds, out=highest[part])
        total[part] += odds
    confidence, valid = highest / total, picture.valid.copy()
    labels[~valid], confidence[~valid] = UNMARKED, 0
    labels.ravel()[marks.pixels] = values[marks.indices]
    confidence.ravel()[marks.pixels] = valid.ravel()[marks.pixels] = 1
    of_all_classes = partial(_of_all_classes, outlines, marks, shape)
    return ClassMap(labels, names, confidence, picture.pixels, valid, picture.origin, of_all_classes)

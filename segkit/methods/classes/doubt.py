"""Asking the classifier itself whether a correction of light can be believed.

Colours alone cannot tell a change of light from a change of subject: a frame of dark stain fits the training's pale
stain, once it is brightened. Under the wrong light classes merge, and under the right one they come apart. So the more
a correction merges the classes, or lowers the classifier's confidence, the better its colours have to fit.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from segkit.io.windows import Read, Window
from segkit.methods.classes.classifier import Classifier
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.light import COST_OF_CHANGE, corrected
from segkit.methods.classes.regions import find_regions
from segkit.regions.nearest import filled_from_nearest

_SIDE = 112  # of the windows that stand for a larger image
_CENTRES = ((1 / 8, 3 / 8), (3 / 8, 7 / 8), (5 / 8, 1 / 8), (7 / 8, 5 / 8))  # no two share a row or a column
_COST_OF_CONFIDENCE = 5.0  # in log probability for each pixel, if all were lost
_FILLS_THE_FRAME = 0.99


class _Outcome(NamedTuple):
    shares: np.ndarray  # of the area, by class
    confidence: float


def _windows(shape: tuple[int, ...]) -> list[Window]:
    if math.prod(shape) <= 1.5 * len(_CENTRES) * _SIDE**2:
        return [Window.whole(shape)]
    centres = (np.array(_CENTRES) * shape).astype(int).tolist()
    return [Window(row, column, row, column).grown(_SIDE // 2, shape) for row, column in centres]


def _outcome(model: Classifier, read: Read, whole: Cutout, correction: np.ndarray | None) -> _Outcome | None:
    """None if nothing in the windows is valid."""
    parts, areas, features = model.parts, [], []
    needs_layout = parts.region_model.needs_layout
    for window in _windows(whole.small_shape):
        cutout = whole._replace(small=window)
        pixels, valid = read(cutout.window)
        if valid.any():
            shown = corrected(filled_from_nearest(np.ascontiguousarray(pixels), valid), correction)
            regions = find_regions(shown, valid.copy(), parts.metric, cutout, needs_layout, parts.settings.filter)
            areas.append(regions.areas)
            features.append(regions.features)
    if not areas:
        return None
    weights = np.concatenate(areas) / sum(map(np.sum, areas))
    votes = parts.region_model.probabilities(np.concatenate(features))
    return _Outcome(np.bincount(votes.argmax(axis=1), weights, votes.shape[1]), weights @ votes.max(axis=1))


def doubt_of(model: Classifier, read: Read, whole: Cutout) -> Callable[[np.ndarray], float]:
    """For `TrainingLight.correction_for`. Tiles and whole images read the same windows, and so agree."""
    uncorrected = cache(lambda: _outcome(model, read, whole, None))

    def doubt(correction: np.ndarray) -> float:
        before, after = uncorrected(), _outcome(model, read, whole, correction)
        if before is None or after is None:
            return math.inf
        change = np.abs(after.shares - before.shares).max()
        if after.shares.max() > _FILLS_THE_FRAME and change > 0.5:  # one colour can be made to fit any class
            return math.inf
        merges = entr(after.shares).sum() <= entr(before.shares).sum()
        return COST_OF_CHANGE * change * merges + _COST_OF_CONFIDENCE * max(before.confidence - after.confidence, 0)

    return doubt

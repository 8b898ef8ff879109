"""From all the evidence to each pixel's class."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from segkit.methods.classes.borders import Evidence
from segkit.methods.classes.classifier import Classifier
from segkit.methods.classes.light import corrected
from segkit.regions.nearest import filled_from_nearest
from segkit.results.class_map import background_of

_PROBE_SHARE = 0.3  # in where objects are. The finder itself sees no features.
_LEAST_PROBABILITY = 0.01


class Decision(NamedTuple):
    indices: np.ndarray  # of each pixel's class
    confidence: np.ndarray
    depth: np.ndarray | None  # from 0 to 255, if the model finds objects
    of_all_classes: Callable[[], np.ndarray]


def decide(model: Classifier, evidence: Evidence, pixels: np.ndarray) -> Decision:
    """If there is a finder, it says where objects are, and the forests only which class each has."""
    finder, valid = model.parts.finder, evidence.valid
    if finder is None or not valid.any():
        depth = None if finder is None else np.zeros(valid.shape, np.uint8)
        return Decision(*evidence.best(), depth, evidence.of_all_classes)
    inside, depth = finder.estimates(corrected(filled_from_nearest(pixels, valid), evidence.cutout.correction))
    probabilities, is_background = evidence.of_all_classes(), np.isin(list(model.names), background_of(model.names))
    if model.parts.probe:
        inside += _PROBE_SHARE * (probabilities[..., ~is_background].sum(axis=2) - inside)
    for chosen, share in ((is_background, 1 - inside), (~is_background, inside)):
        own = probabilities[..., chosen] + _LEAST_PROBABILITY
        probabilities[..., chosen] = own * (share / own.sum(axis=2))[..., None]
    numbers = finder.objects(inside, depth, valid)
    votes = [np.bincount(numbers.ravel(), plane.ravel()) for plane in np.moveaxis(probabilities, 2, 0)]
    class_of_object = np.where(is_background[:, None], -1, votes).argmax(axis=0)
    class_of_object[0] = is_background.argmax()
    indices = class_of_object[numbers]
    confidence = np.take_along_axis(probabilities, indices[..., None], 2)[..., 0].clip(0, 1)
    return Decision(indices, confidence, np.rint(depth * 255).astype(np.uint8), lambda: probabilities)

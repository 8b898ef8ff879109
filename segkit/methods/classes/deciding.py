"""From all the evidence to each pixel's class, and to objects."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from segkit.methods.classes.borders import Evidence
from segkit.methods.classes.classifier import Classifier
from segkit.methods.classes.light import corrected
from segkit.regions.nearest import filled_from_nearest
from segkit.results.class_map import background_of

_LEAST_PROBABILITY = 0.01


class Decision(NamedTuple):
    indices: np.ndarray  # of each pixel's class
    confidence: np.ndarray
    of_all_classes: Callable[[], np.ndarray]
    numbers: np.ndarray | None = None  # of each pixel's object, if the model finds objects


def decide(model: Classifier, evidence: Evidence, pixels: np.ndarray) -> Decision:
    """If there is a finder, it says where objects are, and the forests only which class each has."""
    finder, valid, cutout = model.parts.finder, evidence.valid, evidence.cutout
    if finder is None:
        return Decision(*evidence.best(), evidence.of_all_classes)
    is_background = np.isin(list(model.names), background_of(model.names))
    has_votes = model.needs_votes and valid.any()
    probabilities = evidence.of_all_classes() if has_votes else np.ones((*valid.shape, len(model.names)), np.float32)
    of_probe = probabilities[..., ~is_background].sum(axis=2) if model.parts.probe else None
    as_taken = filled_from_nearest(pixels, valid)
    estimates = finder.estimates(corrected(as_taken, cutout.correction), as_taken, cutout.magnification, cutout.framing)
    numbers, inside = finder.find(estimates, valid, of_probe)

    for chosen, share in ((is_background, 1 - inside), (~is_background, inside)):
        own = probabilities[..., chosen] + _LEAST_PROBABILITY
        probabilities[..., chosen] = own * (share / own.sum(axis=2))[..., None]
    votes = [np.bincount(numbers.ravel(), plane.ravel()) for plane in np.moveaxis(probabilities, 2, 0)]
    class_of_object = np.where(is_background[:, None], -1, votes).argmax(axis=0)
    class_of_object[0] = is_background.argmax()
    indices = class_of_object[numbers]
    confidence = np.take_along_axis(probabilities, indices[..., None], 2)[..., 0].clip(0, 1)
    return Decision(indices, confidence, lambda: probabilities, numbers)

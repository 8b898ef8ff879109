"""From the regions' features to their probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from segkit.errors import DataError
from segkit.methods.classes.features import N_PLACED_FEATURES
from segkit.methods.classes.forest import Forest

_LEAST_PROBABILITY = 0.01  # the forest alone never rules a class out
_LINEAR_SHARE, _LEAST_LINEAR_PROBABILITY = 0.3, 0.001


def mixed(of_forest: np.ndarray, logits: np.ndarray, share: float) -> np.ndarray:
    """(regions, classes): the weighted geometric mean of the forest's probabilities and logistic regression's."""
    return softmax((1 - share) * np.log(of_forest + _LEAST_PROBABILITY) + share * logits, axis=1)


def checked_coefficients(what: str, coefficients: np.ndarray, n_classes: int) -> np.ndarray:
    fits = coefficients.shape[1:] == (n_classes,) and len(coefficients) > 1 and coefficients.dtype.kind == "f"
    if not fits or not (np.abs(coefficients) < 1e15).all():
        raise DataError(f"{what} is not a table of finite numbers with a column for each class")
    return coefficients.astype(np.float32)


class RegionModel(NamedTuple):
    """Given a region's layout too, a forest learns its few scenes by heart. Logistic regression then steadies it."""

    forest: Forest
    coefficients: np.ndarray | None = None  # (features + 1, classes), whose last row is the intercept

    @property
    def needs_layout(self) -> bool:
        return self.coefficients is not None or bool(self.forest.features.max() >= N_PLACED_FEATURES)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        of_forest = self.forest.probabilities(features)
        if self.coefficients is None:
            return of_forest
        logits = np.einsum("rf,fc->rc", features, self.coefficients[:-1])  # BLAS's threads would go on spinning
        # Beyond the training's range its logits grow without bound, so it may not rule a class out either.
        of_linear = softmax(logits + self.coefficients[-1], axis=1)
        return mixed(of_forest, np.log(of_linear + _LEAST_LINEAR_PROBABILITY), _LINEAR_SHARE)

"""Fitting logistic regression with scikit-learn, and keeping only its coefficients."""

import warnings

import numpy as np

_UNSEEN = -20.0  # the logit of a class that no row has


def fit_logistic(
    features: np.ndarray, indices: np.ndarray, n_classes: int, C: float, weights: np.ndarray | None = None
) -> np.ndarray:
    """(features + 1, classes), whose last row is the intercept. `C` is the inverse strength of the L2 penalty."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    seen, coefficients = np.unique(indices), np.zeros((features.shape[1] + 1, n_classes), np.float32)
    coefficients[-1] = _UNSEEN
    coefficients[-1, seen] = 0
    if len(seen) > 1:
        mean, spread = features.mean(axis=0), features.std(axis=0)
        gain = 1 / np.maximum(spread, 1e-3 * spread.max() + 1e-12)
        # Heavier rows weaken the penalty just as its own argument does, which scikit-learn 1.10 renames.
        weights = C * (np.ones(len(indices)) if weights is None else weights)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # near enough will do
            fitted = LogisticRegression(tol=1e-3).fit((features - mean) * gain, indices, weights)
        slopes, columns = fitted.coef_ * gain, seen[-len(fitted.coef_) :]  # of two classes, only the second has any
        coefficients[:, columns] = np.vstack([slopes.T, fitted.intercept_ - slopes @ mean])
    return coefficients

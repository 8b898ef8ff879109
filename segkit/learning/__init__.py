"""Learning colour distances and merge models, and validating them."""

from segkit.learning.bounds import generalisation_bounds
from segkit.learning.c2lm import bilinear, learn_weights, train_c2lm
from segkit.learning.criteria import errors, mean_error, significance, stress
from segkit.learning.local import train_global, train_local
from segkit.learning.merge_training import train_merge_model
from segkit.learning.pair_files import read_pairs
from segkit.learning.pairs import Pairs
from segkit.learning.search import search_on_pri
from segkit.learning.similarity import sample_segment_pairs, train_from_similarity
from segkit.learning.simulation import simulate
from segkit.learning.validation import Validation, cross_validate, make_folds

__all__ = [
    "Pairs",
    "Validation",
    "bilinear",
    "cross_validate",
    "errors",
    "generalisation_bounds",
    "learn_weights",
    "make_folds",
    "mean_error",
    "read_pairs",
    "sample_segment_pairs",
    "search_on_pri",
    "significance",
    "simulate",
    "stress",
    "train_c2lm",
    "train_from_similarity",
    "train_global",
    "train_local",
    "train_merge_model",
]

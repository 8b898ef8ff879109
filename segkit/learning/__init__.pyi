from .classes.training import train_classifier
from .colour_pairs.files import read_pairs
from .colour_pairs.pairs import Pairs
from .colour_pairs.simulation import simulate
from .distances.bounds import generalisation_bounds
from .distances.c2lm import bilinear, learn_weights, train_c2lm
from .distances.criteria import errors, mean_error, significance, stress
from .distances.local import train_global, train_local
from .distances.search import search_on_pri
from .distances.similarity import sample_segment_pairs, train_from_similarity
from .distances.validation import Validation, cross_validate, make_folds
from .merging.training import train_merge_model
from .spaces.training import train_space

__all__ = [
    "Pairs", "Validation", "bilinear", "cross_validate", "errors", "generalisation_bounds", "learn_weights",
    "make_folds", "mean_error", "read_pairs", "sample_segment_pairs", "search_on_pri", "significance", "simulate",
    "stress", "train_c2lm", "train_classifier", "train_from_similarity", "train_global", "train_local",
    "train_merge_model", "train_space",
]  # fmt: skip

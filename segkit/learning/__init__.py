"""Learning colour distances and merge models, and validating them."""

from typing import TYPE_CHECKING

from segkit._support.lazy import lazy_names

if TYPE_CHECKING:
    from segkit.learning.bounds import generalisation_bounds
    from segkit.learning.c2lm import bilinear, learn_weights, train_c2lm
    from segkit.learning.class_training import train_classifier
    from segkit.learning.criteria import errors, mean_error, significance, stress
    from segkit.learning.local import train_global, train_local
    from segkit.learning.merge_training import train_merge_model
    from segkit.learning.pair_files import read_pairs
    from segkit.learning.pairs import Pairs
    from segkit.learning.search import search_on_pri
    from segkit.learning.similarity import sample_segment_pairs, train_from_similarity
    from segkit.learning.simulation import simulate
    from segkit.learning.space_training import train_space
    from segkit.learning.validation import Validation, cross_validate, make_folds

# Imported on first use, so that the command line can list the learners without loading them.
_HOMES = {
    "bounds": ["generalisation_bounds"],
    "c2lm": ["bilinear", "learn_weights", "train_c2lm"],
    "class_training": ["train_classifier"],
    "criteria": ["errors", "mean_error", "significance", "stress"],
    "local": ["train_global", "train_local"],
    "merge_training": ["train_merge_model"],
    "pair_files": ["read_pairs"],
    "pairs": ["Pairs"],
    "search": ["search_on_pri"],
    "similarity": ["sample_segment_pairs", "train_from_similarity"],
    "simulation": ["simulate"],
    "space_training": ["train_space"],
    "validation": ["Validation", "cross_validate", "make_folds"],
}
__getattr__ = lazy_names(__name__, _HOMES)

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
    "train_classifier",
    "train_from_similarity",
    "train_global",
    "train_local",
    "train_merge_model",
    "train_space",
]


def __dir__() -> list[str]:
    return __all__

"""Learning colour distances and merge models, and validating them."""

from typing import TYPE_CHECKING

from segkit._support.lazy import lazy_names

if TYPE_CHECKING:
    from segkit.learning.classes.training import train_classifier
    from segkit.learning.colour_pairs.files import read_pairs
    from segkit.learning.colour_pairs.pairs import Pairs
    from segkit.learning.colour_pairs.simulation import simulate
    from segkit.learning.distances.bounds import generalisation_bounds
    from segkit.learning.distances.c2lm import bilinear, learn_weights, train_c2lm
    from segkit.learning.distances.criteria import errors, mean_error, significance, stress
    from segkit.learning.distances.local import train_global, train_local
    from segkit.learning.distances.search import search_on_pri
    from segkit.learning.distances.similarity import sample_segment_pairs, train_from_similarity
    from segkit.learning.distances.validation import Validation, cross_validate, make_folds
    from segkit.learning.merging.training import train_merge_model
    from segkit.learning.spaces.training import train_space

# Imported on first use, so that the command line can list the learners without loading them.
_HOMES = {
    "classes.training": ["train_classifier"],
    "colour_pairs.files": ["read_pairs"],
    "colour_pairs.pairs": ["Pairs"],
    "colour_pairs.simulation": ["simulate"],
    "distances.bounds": ["generalisation_bounds"],
    "distances.c2lm": ["bilinear", "learn_weights", "train_c2lm"],
    "distances.criteria": ["errors", "mean_error", "significance", "stress"],
    "distances.local": ["train_global", "train_local"],
    "distances.search": ["search_on_pri"],
    "distances.similarity": ["sample_segment_pairs", "train_from_similarity"],
    "distances.validation": ["Validation", "cross_validate", "make_folds"],
    "merging.training": ["train_merge_model"],
    "spaces.training": ["train_space"],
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

"""The learners of colour distances. `segkit train`, validation and its figure all take them from here."""

from typing import NamedTuple


class Learner(NamedTuple):
    """Its functions are given as "module:name", so that commands can list the learners without importing them."""

    label: str  # in figures
    options: tuple[str, ...]  # besides `seed`, and with images `verdict`
    from_pairs: str
    from_images: str

    @property
    def has_regions(self) -> bool:
        return "k" in self.options


# From the simplest to the most flexible. Validation tests each against those before it.
LEARNERS = {
    "global": Learner(
        label="global",
        options=("lam", "search"),
        from_pairs="segkit.learning:train_global",
        from_images="segkit.learning.distances.matrix_training:train_matrices",
    ),
    "local": Learner(
        label="local",
        options=("k", "lam", "search"),
        from_pairs="segkit.learning:train_local",
        from_images="segkit.learning.distances.matrix_training:train_matrices",
    ),
    "c2lm": Learner(
        label="C2LM",
        options=("k", "lam", "lam1", "lam2", "local"),
        from_pairs="segkit.learning:train_c2lm",
        from_images="segkit.learning.distances.matrix_training:c2lm_like_space",
    ),
    "space": Learner(
        label="learned space",
        options=("scale", "search", "light"),
        from_pairs="segkit.learning:train_space",
        from_images="segkit.learning:train_space",
    ),
}

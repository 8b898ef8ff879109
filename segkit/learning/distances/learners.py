"""The learners of colour distances. `segkit train`, validation and its figure all take them from here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from segkit import defaults, learning

if TYPE_CHECKING:
    from segkit.datasets.samples import Sample
    from segkit.learning.colour_pairs.pairs import Pairs
    from segkit.metrics import Metric

MAX_C2LM_K = 32  # the problem has K³/2 coupled variables
Regulariser = float | Literal["cv"]


@dataclass(frozen=True)
class Options:
    """Every learner's options. Each reads those that it lists."""

    k: int = defaults.COLOUR_REGIONS
    lam: Regulariser = defaults.LAMBDA
    lam1: Regulariser = defaults.LAMBDA1
    lam2: Regulariser = defaults.LAMBDA2
    search: int | None = None
    scale: float | None = None
    light: str | None = None
    seed: int = defaults.SEED
    verdict: bool = True


@dataclass(frozen=True)
class Learner:
    label: str  # in figures
    options: tuple[str, ...]  # besides `seed` and `verdict`
    # The last argument holds what earlier learners made of the same pairs with the same options, to build on.
    from_pairs: Callable[["Pairs", Options, Mapping[str, "Metric"]], "Metric"]
    from_images: Callable[[list["Sample"], Options], "Metric"]

    @property
    def has_regions(self) -> bool:
        return "k" in self.options


def _global(pairs: "Pairs", options: Options, _: Mapping[str, "Metric"]) -> "Metric":
    return learning.train_global(pairs, lam=options.lam, seed=options.seed)


def _local(pairs: "Pairs", options: Options, _: Mapping[str, "Metric"]) -> "Metric":
    return learning.train_local(pairs, k=options.k, lam=options.lam, seed=options.seed)


def _c2lm(pairs: "Pairs", options: Options, earlier: Mapping[str, "Metric"]) -> "Metric":
    from segkit.metrics import LocalMetric

    local = earlier.get("local")
    return learning.train_c2lm(
        pairs,
        k=options.k,
        lam=options.lam,
        lam1=options.lam1,
        lam2=options.lam2,
        seed=options.seed,
        local=local if isinstance(local, LocalMetric) else None,
    )


def _space(pairs: "Pairs", options: Options, _: Mapping[str, "Metric"]) -> "Metric":
    return learning.train_space(pairs, scale=options.scale, seed=options.seed)


def _matrices_from_images(samples: list["Sample"], options: Options, k: int) -> "Metric":
    from segkit.learning.distances.matrix_training import train_matrices

    return train_matrices(samples, k, options.lam, options.search, options.seed, options.verdict)


def _c2lm_from_images(samples: list["Sample"], options: Options) -> "Metric":
    from segkit.learning.distances.matrix_training import imitate_space

    return imitate_space(samples, lambda pairs: _c2lm(pairs, options, {}), options.seed, options.verdict)


def _space_from_images(samples: list["Sample"], options: Options) -> "Metric":
    return learning.train_space(
        samples,
        scale=options.scale,
        search=options.search or 0,
        light=options.light,
        seed=options.seed,
        verdict=options.verdict,
    )


# From the simplest to the most flexible. Validation tests each against those before it.
LEARNERS = {
    "global": Learner(
        "global", ("lam", "search"), _global, lambda samples, options: _matrices_from_images(samples, options, 1)
    ),
    "local": Learner(
        "local",
        ("k", "lam", "search"),
        _local,
        lambda samples, options: _matrices_from_images(samples, options, options.k),
    ),
    "c2lm": Learner("C2LM", ("k", "lam", "lam1", "lam2"), _c2lm, _c2lm_from_images),
    "space": Learner("learned space", ("scale", "search", "light"), _space, _space_from_images),
}

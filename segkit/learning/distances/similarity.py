"""Learning from similar and dissimilar pairs: the poster's opening problem, fed by segmented images."""

import numpy as np
from numpy.typing import ArrayLike

from segkit import defaults
from segkit._support import checks
from segkit._support.jobs import map_jobs
from segkit._version import __version__
from segkit.datasets.loading import Dataset, as_samples
from segkit.datasets.samples import Sample
from segkit.errors import DataError, SolverError
from segkit.io.arrays import as_image, on_colour_scale, valid_pixels
from segkit.io.decoded import explaining
from segkit.learning.distances.regions import find_centres, fit_regions
from segkit.learning.distances.solving import matrix_variable, solve, squared_norm
from segkit.metrics import LocalMetric, Mahalanobis
from segkit.metrics.base import as_colours
from segkit.metrics.regional import monomials, nearest_semidefinite

_REACH = (3, 12)  # pixels between a pair: past the blur of an edge, and about as far as the filter looks
_DRAWS_PER_PAIR = 20


def _fit_matrix(differences: np.ndarray, similar: np.ndarray, lam: float) -> np.ndarray:
    """Xing's convex form: minimise the mean squared distance of similar pairs plus λ ‖M‖², while
    dissimilar pairs are on average at least 1 apart."""
    import cvxpy as cp

    apart = differences[~similar]
    if not similar.any() or not apart.any():
        raise SolverError("it needs both similar pairs and dissimilar ones that differ in colour")
    unit = 1 / np.linalg.norm(apart, axis=1).mean() ** 2
    matrix, entries = matrix_variable()
    objective = monomials(differences[similar]).mean(axis=0) * unit @ entries + lam * unit**2 * squared_norm(entries)
    moved = apart[apart.any(axis=1)]
    separated = cp.sum(cp.sqrt(monomials(moved) * unit @ entries)) >= len(apart)
    solve(cp.Problem(cp.Minimize(objective), [separated]), "a matrix")
    return nearest_semidefinite(matrix.value * unit)


def train_from_similarity(
    a: ArrayLike,
    b: ArrayLike,
    similar: ArrayLike,
    *,
    k: int = 1,
    lam: float = defaults.LAMBDA,
    seed: int = defaults.SEED,
) -> Mahalanobis | LocalMetric:
    """Learn a distance that is small for similar pairs of colours, and averages 1 for the others.

    Parameters
    ----------
    a, b, similar : (n, 3) colours, and (n,) booleans.
    k : above 1, the number of regions of a local metric. Their matrices are sized like the single matrix on their own
        similar pairs, since a region's bounds cut its dissimilar pairs short.
    lam : the regulariser.

    Returns
    -------
    A `metrics.Mahalanobis`, or with `k` above 1 a `metrics.LocalMetric`.

    Examples
    --------
    >>> pairs = segkit.learning.sample_segment_pairs("my-data", n_pairs=600)
    >>> segkit.learning.train_from_similarity(*pairs).kind
    'global'
    """
    a, b, similar = as_colours(a).astype(float), as_colours(b).astype(float), np.asarray(similar, bool)
    if a.ndim != 2 or a.shape != b.shape or similar.shape != (len(a),):
        raise DataError(f"pairs need shapes (n, 3), (n, 3) and (n,), not {a.shape}, {b.shape} and {similar.shape}")
    checks.number("lam", lam, 0)
    checks.whole_number("seed", seed, 0)
    if not similar.any() or not (a != b)[~similar].any():
        raise DataError("learning needs both similar pairs and dissimilar ones that differ in colour")
    notes: list[str] = []
    info = {"segkit": __version__, "similar_pairs": int(similar.sum()), "dissimilar_pairs": int((~similar).sum())}
    info |= {"lambda": lam, "seed": seed, "notes": notes}
    centres = find_centres(np.vstack([a, b]), k, seed, notes)
    single = Mahalanobis(_fit_matrix(a - b, similar, lam), info=info)
    if k == 1:
        return single

    def fit(rows: np.ndarray) -> tuple[np.ndarray, None]:
        own, alike = Mahalanobis(_fit_matrix((a - b)[rows], similar[rows], lam)), rows & similar
        sizes = [metric(a[alike], b[alike]).mean() for metric in (single, own)]
        return own.matrix * ((sizes[0] / sizes[1]) ** 2 if min(sizes) > 0 else 1), None

    matrices = fit_regions(a, b, centres, ~similar, fit, notes)[0]
    return LocalMetric(centres, matrices[:-1], matrices[-1], info=info)


def _draw_pairs(sample: Sample, count: int, seed: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two (n, 3) arrays of colours, and whether everyone puts each pair in one segment; about half are so."""
    (image, truth), random = sample.load(), np.random.default_rng(seed)
    with explaining(sample.image_path):
        image = as_image(image)
    valid, draws = valid_pixels(image, None), _DRAWS_PER_PAIR * count
    first = random.integers(valid.shape, size=(draws, 2))
    step = random.uniform(*_REACH, draws) * np.exp(2j * np.pi * random.random(draws))
    second = (first + np.rint([step.real, step.imag]).astype(int).T).clip(0, np.subtract(valid.shape, 1))
    here, there = tuple(first.T), tuple(second.T)
    agreed = np.mean([labels[here] == labels[there] for labels in truth], axis=0)
    counted = np.all([valid, *(truth.counted or ())], axis=0)
    usable = counted[here] & counted[there]
    rows = np.concatenate([np.flatnonzero(usable & kind)[: count // 2] for kind in (agreed == 1, agreed < 0.5)])
    a, b = (on_colour_scale(image[where][:, :3], np.float64)[rows] for where in (here, there))
    return a, b, agreed[rows] == 1


def sample_segment_pairs(
    dataset: Dataset, *, n_pairs: int = 40_000, seed: int = defaults.SEED
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw pairs of nearby pixels from segmented images, for `train_from_similarity`.

    Parameters
    ----------
    dataset : a data set's folder, its samples, or a list of `(image, labels)`.
    n_pairs : about how many. Half are similar.

    Returns
    -------
    (n, 3) colours `a` and `b`, and whether they are `similar`: in one segment for every person, or else in different
    ones for most.

    Examples
    --------
    >>> a, b, similar = segkit.learning.sample_segment_pairs("my-data", n_pairs=600)
    >>> a.shape, int(similar.sum())
    ((600, 3), 300)
    """
    samples = as_samples(dataset)
    each = max(2, checks.whole_number("n_pairs", n_pairs, 2, 1_000_000) // len(samples))
    jobs = [(sample, each, [checks.whole_number("seed", seed, 0), i]) for i, sample in enumerate(samples)]
    drawn = map_jobs("Sampling pairs", lambda job: _draw_pairs(*job), jobs)
    a, b, similar = map(np.concatenate, zip(*drawn, strict=True))
    return a, b, similar

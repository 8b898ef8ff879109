"""Checks and examples that several test files use."""

import re
import shlex
import shutil
from collections import Counter

import numba
import numpy as np
from PIL import Image
from skimage.measure import label

from segkit.metrics import C2LM, LearnedSpace, LocalMetric, Mahalanobis, load_metric

MANUAL_BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run_manual_page(page, cli, photo, own_dataset):
    Image.fromarray(photo).save("photo.jpg")
    shutil.copytree(own_dataset, "my-data")
    names = {"__name__": __name__}
    for language, code in MANUAL_BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        for words in (shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines()):
            assert words[0] == "segkit"
            run = cli(*words[1:])
            assert run.status == 0, (words, run.err)


def assert_well_formed(result, connectivity=4):
    """Labels 1..n in reading order, each one connected."""
    labels = result.labels
    assert labels.dtype == np.int32
    np.testing.assert_array_equal(label(labels, connectivity=connectivity // 4), labels)
    assert labels.max() == result.n_segments


def same_partition(a, b):
    pairs = len(np.unique(np.stack([np.ravel(a), np.ravel(b)]), axis=1).T)
    return pairs == len(np.unique(a)) == len(np.unique(b))


def shared_sides(labels):
    """How many pixel sides each pair of regions shares, in order of pair."""
    sides = [(labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])]
    pairs = (sorted(pair) for here, there in sides for pair in zip(here.flat, there.flat, strict=True))
    return dict(sorted(Counter((a, b) for a, b in pairs if 0 < a < b).items()))


def random_matrices(count, seed=0):
    roots = np.random.default_rng(seed).normal(0, 0.04, (count, 3, 3)) + 0.15 * np.eye(3)
    return roots @ roots.swapaxes(1, 2)


CENTRES = np.array([[60.3, 30.1, 10.7], [150.2, 70.9, 30.4], [200.6, 130.3, 80.2], [235.1, 210.8, 190.5]])


def random_c2lm(k=4):
    random = np.random.default_rng(1)
    weights = random.dirichlet(np.ones(k), (k, k))
    centres = CENTRES if k == 4 else random.uniform(0, 255, (k, 3))
    return C2LM(centres, random_matrices(k), (weights + weights.swapaxes(0, 1)) / 2)


def random_space(bands=3):
    random, features = np.random.default_rng(2), 2 + 2 * bands
    shapes = {"direct": (features, 3), "first": (features + 1, 6), "second": (7, 4), "last": (4, 3)}
    gains = {"direct": 30, "first": 1.5, "second": 0.8, "last": 10}
    return LearnedSpace(**{name: random.normal(0, gains[name], shape) for name, shape in shapes.items()}, scale=4.0)


def city_block(a, b):
    return np.abs(a - b).sum(axis=1)


@numba.njit
def compiled_city_block(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2])


def every_form():
    matrices = random_matrices(5)
    return {
        **{name: load_metric(name) for name in ("rgb", "luv", "lab", "ciede2000")},
        "global": Mahalanobis(matrices[0]),
        "singular": Mahalanobis(np.outer([0.1, 0.2, -0.05], [0.1, 0.2, -0.05])),
        "local": LocalMetric(CENTRES, matrices[:4], matrices[4]),
        "c2lm": random_c2lm(),
        "space": random_space(),
        "numpy": load_metric(city_block),
        "numba": load_metric(compiled_city_block),
    }


FORMS = every_form()

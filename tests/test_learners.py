import json
from itertools import product

import cvxpy
import numpy as np
import pytest
from helpers import CENTRES, random_c2lm, random_matrices
from scipy import ndimage, optimize

import segkit
from segkit import learning
from segkit.evaluation import load_dataset
from segkit.io.writing import write_png
from segkit.learning import Pairs
from segkit.learning.distances import local
from segkit.learning.distances.c2lm import tree_hops
from segkit.metrics import LocalMetric, Mahalanobis
from segkit.metrics.learned import matrix_choice

pytestmark = pytest.mark.filterwarnings("ignore:too few pairs")


def planted(metric, n=1200, crossing=0.25, noise=0.0, seed=0):
    """Pairs around CENTRES, some across two of them, whose differences are `metric`'s."""
    random = np.random.default_rng(seed)
    first = random.integers(4, size=n)
    second = np.where(random.random(n) < crossing, random.integers(4, size=n), first)
    a, b = (CENTRES[[first, second]] + random.normal(0, 6, (2, n, 3))).clip(0, 255)
    return Pairs(a, b, metric(a, b) * np.exp(random.normal(0, noise, n)))


def test_planted_matrices_are_recovered():
    matrices = random_matrices(5)
    learned = learning.train_local(planted(LocalMetric(CENTRES, matrices[:4], matrices[4])), k=4, lam=1e-3, seed=1)
    np.testing.assert_allclose(learned.matrices[learned.regions(CENTRES)], matrices[:4], atol=1e-6)
    np.testing.assert_allclose(learned.global_matrix, matrices[4], atol=1e-6)


def test_the_fit_minimises_the_papers_objective():
    pairs, lam = planted(Mahalanobis(random_matrices(1)[0]), 150, 0, 0.3), 200
    differences = pairs.a - pairs.b

    def objective(matrix):
        return (
            np.abs(((differences @ matrix) * differences).sum(axis=1) - pairs.delta_e**2).mean()
            + lam * (matrix**2).sum()
        )

    learned = learning.train_global(pairs, lam=lam).matrix
    search = optimize.minimize(
        lambda root: objective(root.reshape(3, 3).T @ root.reshape(3, 3)),
        np.linalg.cholesky(learned).T.ravel(),
        method="Nelder-Mead",
    )
    assert search.fun == pytest.approx(objective(learned), rel=1e-5)
    assert objective(learned) < objective(learning.train_global(pairs, lam=0).matrix) - 0.01


def test_cross_validation_rejects_heavy_regularisers():
    pairs = planted(Mahalanobis(np.eye(3)), 120, 0, 0.02)
    assert max(learning.train_global(pairs, lam="cv").info["lambdas"]) <= 1


def test_thin_data_is_handled_and_reported():
    pairs = planted(Mahalanobis(np.eye(3) / 25), 40, 0)
    pairs.b[:3] = pairs.a[:3]
    with pytest.warns(segkit.SegkitWarning) as caught:
        learned = learning.train_local(pairs, k=100, lam=0.01)
    assert [str(warning.message) for warning in caught] == learned.info["notes"]
    assert all(
        text in " ".join(learned.info["notes"]) for text in ("3 pairs have identical", "K is 77", "too few pairs")
    )
    np.testing.assert_allclose(learned.matrices, np.tile(np.eye(3) / 25, (77, 1, 1)), atol=1e-6)
    with pytest.raises(segkit.DataError, match="nothing to learn"):
        learning.train_local(pairs[:3])


def test_solver_failures(monkeypatch):
    pairs, solve, broken = planted(Mahalanobis(np.eye(3) / 25), 200), cvxpy.Problem.solve, {cvxpy.CLARABEL}

    def failing(problem, solver, **options):
        if solver in broken:
            raise cvxpy.SolverError
        return solve(problem, solver=solver, **options)

    with monkeypatch.context() as patch:
        patch.setattr(cvxpy.Problem, "solve", failing)
        np.testing.assert_allclose(learning.train_global(pairs).matrix, np.eye(3) / 25, atol=2e-3)
        broken.add(cvxpy.SCS)
        with pytest.raises(segkit.SolverError, match="CLARABEL failed; SCS failed"):
            learning.train_global(pairs)

    def only_all_pairs(differences, *others, fit=local.fit_matrix):
        if len(differences) < len(pairs):
            raise segkit.SolverError("stalled")
        return fit(differences, *others)

    monkeypatch.setattr(local, "fit_matrix", only_all_pairs)
    with pytest.warns(segkit.SegkitWarning, match="uses the fit to all pairs: stalled"):
        np.testing.assert_allclose(learning.train_local(pairs, k=2).matrices[0], np.eye(3) / 25, atol=1e-6)


def test_planted_weights_are_recovered():
    truth = random_c2lm()
    random = np.random.default_rng(0)
    a, b = (CENTRES[random.integers(4, size=(2, 4000))] + random.normal(0, 25, (2, 4000, 3))).clip(0, 255)
    start = LocalMetric(truth.centres, truth.matrices, np.eye(3))
    learned = learning.train_c2lm(Pairs(a, b, truth(a, b)), local=start, lam1=0, lam2=0)
    np.testing.assert_allclose(learned.weights, truth.weights, atol=1e-3)


def test_bilinear_similarities_as_local_models():
    models = [learning.bilinear(matrix) for matrix in np.random.default_rng(2).normal(0, 1e-3, (4, 3, 3))]
    truth = random_c2lm()
    pairs = planted(truth, crossing=1)
    targets = (
        truth.weights[truth.regions(pairs.a), truth.regions(pairs.b)]
        * np.transpose([m(pairs.a, pairs.b) for m in models])
    ).sum(axis=1)
    np.testing.assert_allclose(
        learning.learn_weights(models, CENTRES, pairs.a, pairs.b, targets, lam1=0, lam2=0), truth.weights, atol=1e-3
    )


def test_weights_minimise_the_posters_objective():
    truth, lam1, lam2 = random_c2lm(), 1e-3, 1e-2
    pairs, models = planted(truth, 200, 1, 0.05), [Mahalanobis(matrix) for matrix in truth.matrices]
    hops = np.abs(np.arange(4)[:, None] - np.arange(4))
    np.testing.assert_array_equal(tree_hops(CENTRES), hops)
    cells = list(product(range(4), repeat=2))
    w = {cell: cvxpy.Variable(4, nonneg=True) for cell in cells}
    outputs, first, second = (
        np.transpose([m(pairs.a, pairs.b) for m in models]),
        truth.regions(pairs.a),
        truth.regions(pairs.b),
    )
    rows = {(i, j): (first == i) & (second == j) for i, j in cells}
    loss = sum(cvxpy.norm1(outputs[rows[c]] @ w[c] - pairs.delta_e[rows[c]]) for c in cells) / len(pairs)
    prior = sum(((hops[i] + hops[j]) @ w[i, j]) ** 2 for i, j in cells)
    smooth = sum(
        np.exp(-min(hops[i, k] + hops[j, m], hops[i, m] + hops[j, k])) * cvxpy.sum_squares(w[i, j] - w[k, m])
        for (i, j), (k, m) in product(cells, cells)
    )
    constraints = [cvxpy.sum(w[c]) == 1 for c in cells] + [w[i, j] == w[j, i] for i, j in cells if i < j]
    cvxpy.Problem(cvxpy.Minimize(loss + lam1 * prior + lam2 * smooth), constraints).solve(solver=cvxpy.CLARABEL)
    weights = learning.learn_weights(models, CENTRES, pairs.a, pairs.b, pairs.delta_e, lam1=lam1, lam2=lam2)
    np.testing.assert_allclose(weights.reshape(16, 4), [w[cell].value for cell in cells], atol=2e-3)


def test_c2lm_cross_validation_keeps_the_given_regulariser():
    info = learning.train_c2lm(planted(random_c2lm(), 300, noise=0.1), k=4, lam1=3e-6, lam2="cv").info
    assert info["lambda1"] == 3e-6
    assert round(np.log10(info["lambda2"])) in (-6, -4, -2)


def test_similarity_learning_ignores_what_similar_pairs_vary_in():
    random = np.random.default_rng(0)
    similar = np.arange(600) < 300
    differences = np.where(similar[:, None], random.normal(0, (12, 1, 1), (600, 3)), random.normal(0, 12, (600, 3)))
    a = np.full((600, 3), 128.0)
    metric = learning.train_from_similarity(a, a + differences, similar)
    assert metric(a, a + differences)[~similar].mean() == pytest.approx(1, abs=1e-4)
    assert metric.matrix[0, 0] < 0.02 * metric.matrix[1, 1]


@pytest.mark.parametrize(
    "options",
    [("--model", "global", "--limit", 2), ("-k", 3, "--no-verdict"), ("-k", 2, "--search", 1, "--no-verdict")],
)
def test_a_distance_from_images_and_masks(cli, own_dataset, options):
    assert cli("train", own_dataset, *options, "-o", "cells.npz").status == 0
    # In these images, light varies within a cell and tint between cells.
    grey, metric = np.full(3, 128.0), segkit.load_metric("cells.npz")
    assert metric(grey, grey + 3) < 0.3 * metric(grey, grey + np.array([3, -3, 0]))
    assert ("verdict" in metric.info) == ("--no-verdict" not in options)


def test_matrices_keep_the_bands_they_were_trained_on(cli, own_dataset):
    options = ("--model", "global", "--bands", "3,2,1", "--limit", 2, "--no-verdict")
    assert cli("train", own_dataset, *options, "-o", "cells.npz").status == 0
    assert segkit.load_metric("cells.npz").info["reading"] == {"bands": [3, 2, 1], "of": 3}


@pytest.mark.parametrize("model", ["global", "local", "c2lm"])
def test_simulate_train_describe(cli, tmp_path, model):
    assert cli("simulate", "--pairs", 1500, "-o", "pairs.csv").status == 0
    for name in ("a.npz", "b.npz"):
        assert cli("train", "pairs.csv", "--model", model, "-k", 3, "-o", name).status == 0
    assert segkit.load_metric("a.npz").fingerprint() == segkit.load_metric("b.npz").fingerprint()
    facts = json.loads(
        cli("describe", "a.npz", "--json", "--pairs", "pairs.csv", "--contours", "c.svg", "--beside", "c2lm").out
    )
    assert (facts["kind"], facts["k"], facts["data"]) == (model, 1 if model == "global" else 3, "pairs.csv")
    assert facts["scores_on_given_pairs"] == facts["training_scores"]
    assert "c2lm" in (tmp_path / "c.svg").read_text()
    assert "is an input" in cli("train", "pairs.csv", "-o", "./pairs.csv").errors[0]


def test_pairs_go_to_the_global_matrix_across_regions():
    assert matrix_choice(CENTRES, CENTRES[[0, 2, 2, 3]], CENTRES).tolist() == [0, 4, 2, 3]


def test_a_merge_model_learns_a_domains_own_rule(cli, tmp_path):
    # In this domain red and yellow tiles are one object and blue ones another, which no distance says.
    tints, random = np.array([[210, 40, 40], [220, 200, 40], [60, 60, 200]]), np.random.default_rng(0)
    for index in range(8):
        tiles = np.kron(random.integers(3, size=(20, 24)), np.ones((6, 6), int))
        image = tints[tiles] + random.integers(-9, 10, (*tiles.shape, 3))
        segkit.write_labels(
            f"tiles/masks/{index}.png", ndimage.label(tiles < 2)[0] * 256 + ndimage.label(tiles == 2)[0]
        )
        write_png(f"tiles/images/{index}.png", image.astype(np.uint8))
    run = cli("train-merge", "tiles", "--limit", 4, "--views", 1, "--members", 1, "--no-verdict", "-o", "tiles.npz")
    assert run.status == 0, run.err
    unseen = [sample.load() for sample in load_dataset("tiles")[1::2]]
    own, shipped = (
        np.mean(
            [segkit.evaluation.covering(segkit.segment(image, merge_model=model), truth) for image, truth in unseen]
        )
        for model in ("tiles.npz", "learned")
    )
    assert own > 0.9 > shipped

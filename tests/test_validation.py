import json

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import segkit
from segkit import learning
from segkit.learning.colour_pairs import spectra
from segkit.learning.distances import bounds
from segkit.learning.distances.criteria import border_jump

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")


@pytest.fixture(scope="module")
def pairs():
    return learning.simulate(4000, seed=5)


def test_stress_matches_colour_science(pairs):
    predicted = segkit.load_metric("lab")(pairs.a, pairs.b)
    expected = 100 * spectra._colour().index_stress(predicted, pairs.delta_e)
    assert learning.stress(7 * predicted, pairs.delta_e) == pytest.approx(expected)


def test_significance():
    random = np.random.default_rng(0)
    reference = random.uniform(1, 5, 101)
    good, bad = (reference + random.normal(0, deviation, 101) for deviation in (0.3, 0.36))
    found = learning.significance(good, bad, reference)
    assert found["t_test_p"] == pytest.approx(stats.ttest_rel(abs(good - reference), abs(bad - reference)).pvalue)
    ratio = (learning.stress(bad, reference) / learning.stress(good, reference)) ** 2
    assert found["f_test_p"] == pytest.approx(2 * stats.f.sf(ratio, 100, 100))
    assert learning.significance(good, good, reference) == pytest.approx({"t_test_p": 1, "f_test_p": 1})


def test_repeated_captures_are_one_observation():
    random = np.random.default_rng(0)
    reference = random.uniform(1, 5, 30)
    columns = [reference + random.normal(0, 0.3, 30), reference + random.normal(0, 0.36, 30), reference]
    once, repeated = learning.significance(*columns), np.repeat(columns, 20, axis=1)
    assert learning.significance(*repeated, groups=np.arange(600) // 20) == pytest.approx(once)
    assert learning.significance(*repeated)["t_test_p"] < 0.1 * once["t_test_p"]
    swapped = learning.Pairs(np.zeros((3, 3)), np.ones((3, 3)), [1, 1, 1], None, list("aba"), list("bac"))
    assert swapped.patch_pairs().tolist() == [0, 0, 1]


def test_dull_patches_put_the_regions_where_photographs_are():
    vivid, dull = (np.ptp(learning.simulate(2000, dullness=dullness).a, axis=1) for dullness in (0, 1.5))
    assert np.median(dull) < 0.6 * np.median(vivid)


def test_folds(pairs):
    folds, seen = learning.make_folds(pairs, "patch"), set()
    assert len(folds) == 6
    assert np.mean(folds) == pytest.approx(1 - (5 / 6) ** 2, abs=0.03)
    for test in folds:
        held_out = {*pairs.patch1, *pairs.patch2} - {*pairs.patch1[~test], *pairs.patch2[~test]}
        assert all(a in held_out or b in held_out for a, b in zip(pairs.patch1[test], pairs.patch2[test], strict=True))
        seen |= held_out
    assert seen == {*pairs.patch1, *pairs.patch2}
    for test in learning.make_folds(pairs, "camera"):
        assert set(pairs.camera[test]).isdisjoint(pairs.camera[~test])


def test_bound_formulas_by_hand():
    delta = 2 / np.e**8
    assert bounds.lemma_1(100, 0.5, 0.25, 5, delta) == pytest.approx(0.005 + (1 + 5 * (1 + 10)) * 0.2)
    assert bounds.theorem_1(100, 1, 1, 4, 2, 0.1) == pytest.approx(
        4 * np.sqrt(np.log(16 * 400) / 100) + 0.01 + 22 * np.sqrt(np.log(80) / 200)
    )
    assert bounds.robustness_bound(200, 3, 2, 1, 4, 10, 0.5) == pytest.approx(
        6 * 2**0.5 + 1 + 10 * np.sqrt(np.log(2) / 20)
    )


def test_bounds_rescale_lambda_with_the_colours(pairs):
    metric = learning.train_global(pairs[:3000], lam=2)
    found = learning.generalisation_bounds(metric, pairs[:3000], pairs[3000:])
    # Lemma 1 is the same in any units, so it can be had straight from 0-255 ones.
    widest = np.linalg.norm(pairs.a - pairs.b, axis=1).max()
    assert found["lemma_1"][0]["bound"] == pytest.approx(bounds.lemma_1(3000, widest, 2, pairs.delta_e.max(), 0.05))
    losses = np.abs(metric(pairs.a, pairs.b) ** 2 - pairs.delta_e**2)
    assert found["gap"] == pytest.approx(abs(losses[:3000].mean() - losses[3000:].mean()))


def test_shipped_models_on_fresh_captures(pairs):
    baseline, single, local, c2lm = (
        learning.errors(m, pairs)["mean_error"]
        for m in ("ciede2000", learning.train_global(pairs), "local-v1", "c2lm-v1")
    )
    assert c2lm <= local < single < baseline
    assert border_jump(segkit.load_metric("c2lm"), pairs) < border_jump(segkit.load_metric("local"), pairs)


def test_commands(cli, pairs, tmp_path):
    pairs[:900].save("train.csv")
    pairs[900:1500].save("test.csv")
    report = json.loads(cli("validate", "train.csv", "-k", 3, "--folds", 3, "--json").out)["validations"]
    assert [(each["by"], each["folds"]) for each in report] == [("patch", 3), ("camera", 2)]
    assert [score["model"] for score in report[0]["scores"]] == ["ciede2000", "global", "local", "c2lm", "space"]
    against = [(test["model"], test["against"]) for test in report[0]["tests"]]
    assert len(against) == len(set(against)) == 10
    assert {test["observations"] for test in report[0]["tests"]} == {
        len({*zip(pairs.patch1[:900], pairs.patch2[:900], strict=True)})
    }
    assert report[1]["scores"][0]["mean_error"] == pytest.approx(
        learning.errors("ciede2000", pairs[:900])["mean_error"]
    )
    assert all(0 < bound["gap"] < bound["bound"] for bound in report[0]["bounds"])
    assert "Unseen cameras" in (tmp_path / "validation/validation.svg").read_text()
    assert "Lemma 1" in cli("bounds", "local", "train.csv", "test.csv").out
    assert "simulated" in cli("describe", "local", "--ellipsoids", "e.png").out
    assert np.ptp(Image.open("e.png").convert("RGB"), axis=2).max() > 100

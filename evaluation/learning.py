"""The learners, cross-validated on simulated captures and on human judgements of colour differences."""

from dataclasses import asdict

import numpy as np
from human_judgements import human_judgements
from reference import RESULTS, arguments, published_metrics, save

import segkit
from segkit import learning

# The space's recipe was chosen on the folds of seed 0, so it is also scored on other folds.
OTHER_SEEDS = (1, 2, 3)


def on_human_judgements(data, published):
    human = human_judgements(data / "visual-differences")
    tested = human[np.concatenate([np.flatnonzero(fold) for fold in learning.make_folds(human)])]
    results = asdict(learning.cross_validate(human, ks=(5, 10, 20)))
    others = [*map(segkit.load_metric, ("lab", "local-v1", "local-v2", "c2lm-v2")), *published]
    results["pairs"] = len(human)
    results["not_trained_on_these"] = {metric.name: learning.errors(metric, tested) for metric in others}
    results["other_folds"] = {seed: learning.cross_validate(human, ks=(), seed=seed).scores for seed in OTHER_SEEDS}
    save("human-judgements", results)


def on_simulated_captures(data, published):
    cameras, shipped = [data / "cameras"], {}
    for version, recipe in (("v1", {}), ("v2", {"dullness": 1.5, "harshness": 1.25})):
        fresh = learning.simulate(cameras=cameras, seed=1, **recipe)
        metrics = [*map(segkit.load_metric, ("ciede2000", f"local-{version}", f"c2lm-{version}")), *published]
        shipped[version] = {metric.name: learning.errors(metric, fresh) for metric in metrics}
        for authors in published:
            agreement = learning.stress(metrics[1](fresh.a, fresh.b), authors(fresh.a, fresh.b))
            shipped[version]["stress_local_against_published"] = agreement
    pairs = learning.simulate(cameras=cameras, seed=0)
    validations = [
        learning.cross_validate(pairs, by=by, ks=(3, 10, 20, 40, 70), c2lm_ks=(3, 10, 20)) for by in ("patch", "camera")
    ]
    save("simulated", {"validations": list(map(asdict, validations)), "fresh_simulation": shipped})
    segkit.report.draw_validation(validations, RESULTS / "simulated.png")


def main() -> None:
    data = arguments(__doc__).parse_args().data
    published = published_metrics(data)
    on_human_judgements(data, published)
    on_simulated_captures(data, published)


if __name__ == "__main__":
    main()

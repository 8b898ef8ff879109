"""The learners, cross-validated on simulated captures and on human judgements of colour differences."""

import json
from dataclasses import asdict

import numpy as np
from reference import RESULTS, arguments, published_metric, save

import segkit
from segkit import learning
from segkit.metrics.spaces import RGB_TO_XYZ, WHITE, encode_srgb

BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def human_judgements(folder):
    """The pairs that lie inside sRGB after adapting each study's white to D65."""
    columns = []
    for path in sorted(folder.glob("*.json")):
        study = json.loads(path.read_text())
        gains = BRADFORD @ WHITE / (BRADFORD @ study["reference_white"])
        to_linear = np.linalg.inv(BRADFORD @ RGB_TO_XYZ) @ (gains[:, None] * BRADFORD)
        rgb, pairs = encode_srgb(np.array(study["xyz"]) @ to_linear.T), np.array(study["pairs"])
        columns.append((rgb[pairs], study["dv"], np.char.add(path.stem, pairs.astype(str))))
    rgb, judged, names = (np.concatenate(column) for column in zip(*columns, strict=True))
    inside = ((rgb >= 0) & (rgb <= 255)).all(axis=(1, 2))
    return learning.Pairs(rgb[inside, 0], rgb[inside, 1], judged[inside], None, *names[inside].T)


def main() -> None:
    data = arguments(__doc__).parse_args().data
    human = human_judgements(data / "visual-differences")
    tested = human[np.concatenate([np.flatnonzero(fold) for fold in learning.make_folds(human)])]
    judged = asdict(learning.cross_validate(human, ks=(5, 10, 20)))
    judged |= {"pairs": len(human), "not_trained_on_these": {}}
    published = published_metric(data)
    for metric in (*map(segkit.load_metric, ("lab", "local", "c2lm")), published):
        judged["not_trained_on_these"][metric.name] = learning.errors(metric, tested)
    save("human-judgements", judged)

    fresh = learning.simulate(cameras=[data / "cameras"], seed=1)
    shipped = {name: learning.errors(name, fresh) for name in ("ciede2000", "local", "c2lm")}
    shipped["published"] = learning.errors(published, fresh)
    agreement = learning.stress(segkit.load_metric("local")(fresh.a, fresh.b), published(fresh.a, fresh.b))
    pairs = learning.simulate(cameras=[data / "cameras"], seed=0)
    validations = [
        learning.cross_validate(pairs, by=by, ks=(3, 10, 20, 40, 70), c2lm_ks=(3, 10, 20)) for by in ("patch", "camera")
    ]
    save(
        "simulated",
        {
            "validations": list(map(asdict, validations)),
            "fresh_simulation": shipped,
            "stress_local_against_published": agreement,
        },
    )
    segkit.report.draw_validation(validations, RESULTS / "simulated.png")


if __name__ == "__main__":
    main()

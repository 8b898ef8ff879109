"""Writes the human observers' judgements of colour differences as a pair file."""

import json
from pathlib import Path

import numpy as np
from reference import arguments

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


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("output", type=Path, help="the CSV file to write")
    given = parser.parse_args()
    human_judgements(given.data / "visual-differences").save(given.output)

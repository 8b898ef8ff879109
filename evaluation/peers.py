"""scikit-image's segmenters on BSDS val, alone and with region merging, each over a grid of settings."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from reference import arguments, save
from skimage import color, filters, graph, segmentation

import segkit
from segkit.evaluation.scores import Scores, score_levels

COLOUR_THRESHOLDS = (6, 9, 12, 15, 18, 22, 27, 34)
EDGE_THRESHOLDS = (2, 3, 4, 5, 6, 7.5, 9, 11)
FELZENSZWALB = [(scale, min_size) for min_size in (300, 1500) for scale in (100, 200, 400, 800)]
FELZENSZWALB += [(400, 4000), (800, 4000), (1600, 1500), (400, 10_000)]


def merged(labels, lab, by_colour):
    """`merge_hierarchical` at each threshold, by mean L*a*b* colour or by mean gradient along the boundary."""
    labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape) + 1
    gradient = np.linalg.norm([filters.sobel(filters.gaussian(plane, 1)) for plane in lab.transpose(2, 0, 1)], axis=0)
    rag = graph.rag_boundary(labels, gradient)
    sums = np.stack(
        [np.bincount(labels.ravel(), plane.ravel()) for plane in (*lab.transpose(2, 0, 1), np.ones(labels.shape))], 1
    )
    history = []

    def colour_distance(a, b):
        return np.linalg.norm(sums[a, :3] / sums[a, 3] - sums[b, :3] / sums[b, 3])

    def merge(rag, source, target):
        history.append((source, target, rag[source][target]["weight"]))
        sums[target] += sums[source]

    def weight(rag, source, target, other):
        edges = [rag[node][other] for node in (source, target) if other in rag[node]]
        count = sum(edge["count"] for edge in edges)
        mean = sum(edge["count"] * edge["weight"] for edge in edges) / count
        return {"count": count, "weight": colour_distance(target, other) if by_colour else mean}

    for a, b, edge in rag.edges(data=True) if by_colour else ():
        edge["weight"] = colour_distance(a, b)
    thresholds = COLOUR_THRESHOLDS if by_colour else EDGE_THRESHOLDS
    graph.merge_hierarchical(labels, rag, thresholds[-1], False, True, merge, weight)
    numbers = np.arange(len(sums))
    for threshold in thresholds:
        while history and history[0][2] < threshold:
            source, target, _ = history.pop(0)
            numbers[numbers == source] = target
        yield numbers[labels]


def score_image(sample):
    image, truth = sample.load()
    lab = color.rgb2lab(image)
    results = {"felzenszwalb": [segmentation.felzenszwalb(image, scale=s, min_size=m) for s, m in FELZENSZWALB]}
    starts = {
        "felzenszwalb": segmentation.felzenszwalb(image, scale=100, min_size=100),
        "quickshift": segmentation.quickshift(image, ratio=0.5, kernel_size=3, max_dist=10),
        "slic": segmentation.slic(image, n_segments=400, compactness=10),
    }
    for name, labels in starts.items():
        results[f"{name} + RAG"] = [*merged(labels, lab, True), *merged(labels, lab, False)]
    return {name: score_levels(((labels, None) for labels in cuts), truth, True) for name, cuts in results.items()}


def main() -> None:
    samples = segkit.evaluation.load_dataset(arguments(__doc__).parse_args().data / "BSDS500", split="val")
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(score_image, samples))
    merging = [f"colour {t}" for t in COLOUR_THRESHOLDS] + [f"gradient {t}" for t in EDGE_THRESHOLDS]
    results = {}
    for name in rows[0]:
        settings = merging if "RAG" in name else [f"scale {s}, min_size {m}" for s, m in FELZENSZWALB]
        scores = Scores([sample.name for sample in samples], range(len(settings)), [row[name] for row in rows])
        results[name] = {}
        for measure in ("pri", "vi", "covering", "f"):
            curve = scores.curve(measure)
            best = curve.argmin() if measure == "vi" else curve.argmax()
            results[name][measure] = {"ods": curve[best], "setting": settings[best]}
        print(name, results[name])
    save("peers", {"split": "val", "peers": results})


if __name__ == "__main__":
    main()

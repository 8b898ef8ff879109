"""Time and memory of boundary F as images grow. It needs an idle machine.

Large results and ground truth are simulated by enlarging those of BSDS `train` images. Each figure is a mean over the
images, for a whole call with plain arrays. The peer is SciPy's Euclidean distance transform, timed once and counted for
each person, which is what measures without one-to-one matching need.
"""

import time
import tracemalloc

import numpy as np
from PIL import Image
from reference import arguments, save
from scipy.ndimage import distance_transform_edt

import segkit
from segkit.evaluation import boundary_score, contour_score, load_dataset
from segkit.measures.contours import label_boundaries

MEGAPIXELS = (0.15, 1.5, 12)
CONTOUR_LEVEL = 0.1
SCORERS = {"label map": boundary_score, "contour map": contour_score}


def enlarged(values, megapixels):
    zoom = max(1, (megapixels * 1e6 / values.size) ** 0.5)
    size = [round(side * zoom) for side in values.shape[::-1]]
    return np.array(Image.fromarray(values).resize(size, Image.Resampling.NEAREST))


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def peak_gb(work, *arguments):
    """Beyond the arguments themselves. The kernels allocate nothing, so NumPy's records are complete."""
    tracemalloc.start()
    work(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def measure(scorer, result, people):
    score, seconds = timed(scorer, result, people)
    return {
        "people": len(people),
        "boundary_pixels": score.drawn + score.found,
        "seconds": seconds,
        "seconds_one_person": timed(scorer, result, people[0])[1],
        "peak_gb": peak_gb(scorer, result, people),
    }


def measure_image(sample):
    """A row for each kind of result and size."""
    image, truth = sample.load()
    tree, rows = segkit.build_hierarchy(image), {}
    results = {"label map": tree.cut().labels, "contour map": tree.contour_map() > CONTOUR_LEVEL}
    boundary_score(results["label map"], truth)  # so that loading and compiling are not timed
    for megapixels in MEGAPIXELS:
        people = [enlarged(labels, megapixels) for labels in truth]
        peer_seconds = timed(distance_transform_edt, ~label_boundaries(people[0]))[1] * len(people)
        for kind, scorer in SCORERS.items():
            row = measure(scorer, enlarged(results[kind], megapixels), people)
            rows[f"{kind}, {megapixels} megapixels"] = row | {"seconds_of_distance_transforms": peer_seconds}
    return rows


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--images", type=int, default=4, help="how many images to take")
    options = parser.parse_args()
    samples = load_dataset(options.data / "BSDS500", split="train", limit=options.images)
    measured = [measure_image(sample) for sample in samples]
    means = {
        case: {name: float(np.mean([rows[case][name] for rows in measured])) for name in row}
        for case, row in sorted(measured[0].items(), key=lambda item: item[0].split(",")[0], reverse=True)
    }
    for case, row in means.items():
        print(case, {name: round(value, 3) for name, value in row.items()})
    save("boundary-scaling", {"images": [sample.name for sample in samples], **means})


if __name__ == "__main__":
    main()

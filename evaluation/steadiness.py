"""How well the default cut of a slightly changed image covers that of the image itself, on BSDS val."""

import io

import numpy as np
from PIL import Image
from reference import arguments, save

import segkit
from segkit._support.jobs import map_jobs
from segkit.evaluation import covering, load_dataset

MODELS = ("learned-v2", "learned-v1", "dinov2-v1")


def compressed(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=90)
    return np.array(Image.open(file))


def doubled(image):
    return np.array(Image.fromarray(image).resize((2 * image.shape[1], 2 * image.shape[0]), Image.Resampling.BICUBIC))


# What is done to the image, and the same for its labels.
CHANGES = {
    "rotation by 90°": (np.rot90, np.rot90),
    "flip": (np.fliplr, np.fliplr),
    "1-pixel crop": (lambda image: image[1:, 1:], lambda labels: labels[1:, 1:]),
    "JPEG at quality 90": (compressed, np.asarray),
    "doubled size": (doubled, lambda labels: labels.repeat(2, axis=0).repeat(2, axis=1)),
}


def coverings(image, model):
    labels = segkit.segment(image, merge_model=model).labels
    return [
        covering(segkit.segment(change(image), merge_model=model), follow(labels))
        for change, follow in CHANGES.values()
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", action="append", help="score only this model, and save nothing")
    given = parser.parse_args()
    samples = load_dataset(given.data / "BSDS500", split="val")
    quarter = {sample.name for sample in load_dataset(given.data / "BSDS500", split="val", limit=25)}
    in_quarter = [sample.name in quarter for sample in samples]
    results = {}
    for model in given.model or MODELS:
        table = np.array(map_jobs(model, lambda sample, model=model: coverings(sample.load()[0], model), samples))
        results[model] = {
            name: {
                "mean": each.mean(),
                "worst": each.min(),
                "mean_of_25": each[in_quarter].mean(),
                "worst_of_25": each[in_quarter].min(),
            }
            for name, each in zip(CHANGES, table.T, strict=True)
        }
        print(model, *results[model].items(), sep="\n", flush=True)
    if not given.model:
        save("steadiness", {"split": "val", "images": len(samples), **results})


if __name__ == "__main__":
    main()

"""`segkit label` in Chromium: how soon the prediction follows a stroke, and how soon a large folder opens."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from classes import timed, train_pixel_forest
from PIL import Image
from reference import arguments, save

import segkit
from segkit.io.labels import write_noted_labels

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browsers import LAPTOP, launched
from explorer import WATCH_FRAMES
from label_user import Labeller, served

REPEATS = 5
NOTE = {"task": "explorer", "unlabelled": "0", "class_names": '{"1":"soil","2":"plant"}'}


def painted_folder(folder, samples, zoom):
    """Simulated strokes: every twentieth row of the true masks."""
    for sample in samples:
        image, truth = sample.load()
        size = (image.shape[1] * zoom, image.shape[0] * zoom)
        Image.fromarray(image).resize(size).save(folder / f"{sample.name}.jpg", quality=95)
        labels = np.where(np.arange(len(image))[:, None] % 20 == 0, 1 + (truth[0] > 0), 0).astype(np.uint8)
        enlarged = np.array(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST))
        write_noted_labels(folder / f"{sample.name}_classes.png", enlarged, NOTE)


def strokes(user):
    """The seconds from each to its prediction, and the frames of one that is drawn while the model learns."""
    seconds = []
    for row in range(REPEATS):
        user.drag((10, 30 + 20 * row), (100, 30 + 20 * row))
        seconds.append(timed(user.predicted)[1])
    user.drag((10, 200), (100, 200))
    user.saved().run(WATCH_FRAMES)
    user.drag(*((x, 230) for x in range(10, 400, 10)))
    frames = np.diff(user.run("frameTimes"))
    return {"seconds": np.median(seconds), "longest": max(seconds), "frame_ms": [np.median(frames), frames.max()]}


def main():
    samples, results = segkit.evaluation.load_dataset(arguments(__doc__).parse_args().data / "cwfid"), {}
    cases = {"0.3 megapixels": (1, []), "with dinov2": (1, ["--features", "dinov2"]), "11 megapixels": (6, [])}
    with tempfile.TemporaryDirectory() as temporary, launched("chromium", temporary) as browser:
        for name, (zoom, flags) in cases.items():
            (folder := Path(temporary, name)).mkdir()
            painted_folder(folder, samples, zoom)
            with served(folder, *flags) as server, browser.profile(LAPTOP, []) as new_tab:
                results[name] = strokes(Labeller(new_tab()).enter(server.address).predicted())
        results["pixel forest"] = timed(lambda: train_pixel_forest(samples)(samples[0].read_image()))[1]
        for count in (5, 1000):
            (folder := Path(temporary, str(count))).mkdir()
            for number in range(count):
                shutil.copy(samples[number % len(samples)].image_path, folder / f"{number}.png")
            start = time.perf_counter()
            with served(folder) as server, browser.profile(LAPTOP, []) as new_tab:
                Labeller(new_tab()).enter(server.address)
                results[f"opening {count} images"] = time.perf_counter() - start
    print(results)
    save("labelling", results)


if __name__ == "__main__":
    main()

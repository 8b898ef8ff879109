"""`segkit label` in Chromium: how soon a stroke or a click is answered, and what large folders and slides cost."""

import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from classes import timed, train_pixel_forest
from PIL import Image
from rasters import write_simulated
from reference import arguments, save

import segkit
from segkit.io.labels import write_noted_labels

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browsers import LAPTOP, launched, wait_until
from explorer import WATCH_FRAMES
from label_user import Labeller, served

REPEATS, CLICKS = 5, 20
TIME_CLICKS = """(() => {
  const { selection } = app.folder;
  const select = selection.select.bind(selection);
  window.clickTimes = [];
  selection.select = (...given) => {
    const start = performance.now();
    return select(...given).finally(() => requestAnimationFrame(() => clickTimes.push(performance.now() - start)));
  };
})()"""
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


def clicks(user, shape):
    """The seconds from each click to its outline, by the page's own clock."""
    wait_until(lambda: user.run("app.folder.state.takesClicks"), "the network")
    user.run(TIME_CLICKS)
    user.press("k")
    for row, column in np.random.default_rng(0).integers(0, shape, (CLICKS, 2)):
        user.drag((column, row))
        time.sleep(1)  # asking the page meanwhile would take a core from the network
    assert user.run("clickTimes.length") == CLICKS
    seconds = np.array(user.run("clickTimes")) / 1000
    return {"seconds": np.median(seconds), "longest": seconds.max()}


def slide_costs(server, user):
    """Until a square of tissue has its count."""
    _, seconds = timed(lambda: user.enter(f"{server.address}?image=slide.tif&row=1000&column=1000").predicted())
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]
    return {"seconds": seconds, "peak_gb": int(peak) * 1024 / 1e9}


def main():
    data, results = arguments(__doc__).parse_args().data, {}
    samples = segkit.evaluation.load_dataset(data / "cwfid")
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
        photograph = segkit.evaluation.load_dataset(data / "BSDS500", split="train", limit=1)[0]
        (folder := Path(temporary, "clicks")).mkdir()
        shutil.copy(photograph.image_path, folder)
        with served(folder, "--clicks", "sam") as server, browser.profile(LAPTOP, []) as new_tab:
            results["clicks"] = clicks(Labeller(new_tab()).enter(server.address), photograph.read_image().shape[:2])
        for side in (4096, 16384):
            (folder := Path(temporary, f"side {side}")).mkdir()
            write_simulated(folder / "slide.tif", segkit.read_image(data / "rasters/CMU-1-Small-Region.svs"), side)
            with served(folder, "--count", "nuclei") as server, browser.profile(LAPTOP, []) as new_tab:
                results[f"a slide of side {side}"] = slide_costs(server, Labeller(new_tab()))
    print(results)
    save("labelling", results)


if __name__ == "__main__":
    main()

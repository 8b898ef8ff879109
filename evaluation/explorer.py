"""The explorer in real browsers: how closely its strokes grow as `segkit.grow`'s do, and its speed at 12 megapixels."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from reference import arguments, save
from simulated_strokes import every_segment

import segkit

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browsers import BROWSERS, LAPTOP, launched
from explorer_user import User

WIDTH, HEIGHT = 4000, 3000
SIMULATED_IMAGES = 20
REPEATS = 7

# From the next input event of this kind until the frame that answers it has been drawn.
TIME_NEXT = """void (window.timed = new Promise((resolve) => addEventListener("%s", async (event) => {
  const afterFrame = () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  await new Promise((handled) => setTimeout(handled));
  await app.grower.settled();
  while (byId("message").textContent.endsWith("…") || app.stage.frame) await afterFrame();
  resolve(performance.now() - event.timeStamp);
}, { once: true, capture: true })))"""
WATCH_FRAMES = """void (window.frameTimes = [], (function note(time) {
  if (time) frameTimes.push(time);
  window.watcher = requestAnimationFrame(note);
})())"""


def stroke_sets(data):
    """People's scribbles, and a simulated stroke in every segment of some BSDS val images."""
    for path in sorted((data / "scribbles").glob("[sd]*/*.png")):
        image = segkit.read_image(data / f"BSDS500/data/images/train/{path.stem}.jpg")
        yield "scribbles", image, segkit.read_labels(path)
    for sample in segkit.evaluation.load_dataset(data / "BSDS500", split="val", limit=SIMULATED_IMAGES):
        image, truth = sample.load()
        if task := every_segment(sample.name, image, truth[0], np.random.default_rng(int(sample.name))):
            yield "simulated", image, task.seeds


def slide(data):
    """A real picture of 12 megapixels: the stained section beside its mirror image."""
    section = segkit.read_image(data / "rasters/CMU-1-Small-Region.svs", frame=0)
    rows = np.vstack([section, section[::-1]])[:HEIGHT]
    return np.ascontiguousarray(np.hstack([rows, rows[:, ::-1]])[:, :WIDTH])


def agreement(data, folder):
    cases = []
    for number, (kind, image, seeds) in enumerate(stroke_sets(data)):
        segkit.explore(image, folder / f"{number}.html")
        segkit.write_labels(folder / f"{number}.png", seeds)
        cases.append((kind, number, segkit.grow(image, seeds).labels))
    results = {}
    for name in BROWSERS:
        with launched(name, tempfile.mkdtemp(dir=folder)) as browser, browser.profile(LAPTOP, []) as new_tab:
            user, alike = User(new_tab()), {}
            for kind, number, expected in cases:
                user.visit(folder / f"{number}.html").open(folder / f"{number}.png", "strokes")
                alike.setdefault(kind, []).append(float((user.mask() == expected).mean()))
        results[name] = {
            kind: {"cases": len(shares), "identical": shares.count(1), "least_share_alike": min(shares)}
            for kind, shares in alike.items()
        }
        print(name, results[name])
    return results


def timed(user, event, act, repeats=REPEATS):
    """The median milliseconds."""
    times = []
    for turn in range(repeats):
        user.rest().run("new Promise((resolve) => setTimeout(resolve, 200))")
        user.run(TIME_NEXT % event)
        act(turn)
        times.append(user.run("timed"))
    return round(float(np.median(times)))


def frame_gaps(user, points):
    """Milliseconds between frames while a stroke is drawn and grows."""
    user.run(WATCH_FRAMES)
    user.drag(*points)
    gaps = np.diff(user.rest().run("(cancelAnimationFrame(watcher), frameTimes)"))
    return {"median": round(float(np.median(gaps))), "longest": round(float(gaps.max()))}


def responsiveness(user, page, image, tree, folder):
    started = time.perf_counter()
    user.visit(page)
    times = {"load": round(1000 * (time.perf_counter() - started))}
    user.type("#count", "200")  # so that each spot is in another segment
    spots = user.places(*[(1000 + 330 * turn, 2500 - 300 * (turn % 3) - 200 * turn) for turn in range(REPEATS)])
    middle = user.middle(".picture")
    times["hover"] = timed(user, "pointermove", lambda turn: user.tab.mouse(spots[turn]))
    times["click a region"] = timed(user, "pointerup", lambda turn: user.tab.mouse(spots[turn], "down", "up"))
    times["undo"] = timed(user, "pointerup", lambda _: user.click("#undo"))
    times["change the cut"] = timed(user, "keydown", lambda _: user.press("."))
    times["zoom"] = timed(user, "wheel", lambda _: user.tab.wheel(middle, -120))
    user.press("a")
    times["zoom at actual pixels"] = timed(user, "wheel", lambda turn: user.tab.wheel(middle, 30 * (-1) ** turn))

    user.press("0")
    user.paint("s1", (200, 200), (300, 2700))
    user.paint("2", (1100, 1000), (1200, 2400))
    gaps = frame_gaps(user, np.linspace((500, 1500), (3500, 1900), 60))  # across both classes, so regions are cut up
    times["grow a stroke"] = timed(user, "pointerup", lambda turn: user.paint("2", (500 + 450 * turn, 2850)))
    times["save"] = timed(user, "pointerup", lambda _: user.save("classes", folder), 3)
    mask = user.save("classes", folder)
    times["open"] = timed(user, "change", lambda _: user.tab.choose_file("#mask-file", mask), 1)

    seeds = segkit.read_labels(user.save("strokes", folder))
    expected, python_times = segkit.grow(tree, seeds).labels, []
    for _ in range(3):
        started = time.perf_counter()
        segkit.grow(tree, seeds)
        python_times.append(1000 * (time.perf_counter() - started))
    return {
        "milliseconds": times,
        "frames_while_drawing": gaps,
        "python_grow_milliseconds": round(float(np.median(python_times))),
        "grow_over_python": round(times["grow a stroke"] / float(np.median(python_times)), 2),
        "share_alike": float((segkit.read_labels(mask) == expected).mean()),
        "actual_pixels": actual_pixels(user, image),
    }


def actual_pixels(user, image):
    """Mean errors on the 0-255 scale: of the screen at 100%, and of a copy 1,400 pixels wide for comparison."""
    user.click("#clear")
    user.tab.mouse(*user.places((1100, 1500)))
    user.press("v", "a")
    user.tab.mouse((5, 5))
    shown, view = user.picture(), user.run("app.stage.viewport.view")
    top, left = -round(view["top"]), -round(view["left"])
    window = np.s_[top : top + shown.shape[0], left : left + shown.shape[1]]
    copy = np.asarray(Image.fromarray(image).resize((1400, 1050), Image.Resampling.LANCZOS).resize((WIDTH, HEIGHT)))
    errors = {"page": shown - image[window], "small_copy": copy[window].astype(int) - image[window]}
    return {name: round(float(np.abs(error).mean()), 2) for name, error in errors.items()}


def speed(data, folder):
    image, page = slide(data), folder / "slide.html"
    tree = segkit.build_hierarchy(image)
    segkit.explore(image, page)
    results = {"page_megabytes": round(page.stat().st_size / 1e6, 1), "regions": tree.n_regions}
    for name in BROWSERS:
        with launched(name, tempfile.mkdtemp(dir=folder)) as browser, browser.profile(LAPTOP, []) as new_tab:
            results[name] = {"version": browser.version, **responsiveness(User(new_tab()), page, image, tree, folder)}
    print(results)
    return results


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--speed", action="store_true", help="measure the times, not the agreement")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure, name = (speed, "explorer-speed") if options.speed else (agreement, "explorer")
        save(name, measure(options.data, Path(scratch)))

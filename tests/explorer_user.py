"""A user of the explorer. Places in the image are (x, y) pixels. It looks into the page only to aim and to wait."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
from browsers import wait_until

import segkit

_AT_REST = """(async () => {
  do {
    await app.grower.settled();
    await new Promise(requestAnimationFrame);
  } while (app.grower.running || app.stage.frame || byId("message").textContent.endsWith("…"));
})()"""
_WIDTH_AND_RUNS = """(() => {
  const [runs, slots] = [[], app.work.mask()];
  scanRuns(slots, 0, slots.length, (start, end, slot) => runs.push([app.work.classIn(slot)?.value ?? 0, end - start]));
  return [app.work.width, runs];
})()"""


class User:
    def __init__(self, tab):
        self.tab, self.run = tab, tab.run

    def visit(self, path):
        self.tab.visit(Path(path).absolute().as_uri())
        return self.wait_for_page()

    def reload(self):
        self.tab.reload()
        return self.wait_for_page()

    def wait_for_page(self):
        wait_until(lambda: self.run("document.body?.dataset.ready"), "the page to start")
        return self.rest()

    def rest(self):
        self.run(_AT_REST)
        return self

    def of(self, selector, expression):
        """An expression of `it`, for each element that matches."""
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map((it) => {expression})")

    def text(self, selector):
        return self.of(selector, "it.value ?? it.textContent")[0]

    def boxes(self, selector):
        return [box for box in self.of(selector, "it.getBoundingClientRect()") if box["width"]]

    def middle(self, selector):
        self.of(selector, "it.scrollIntoView({block: 'nearest'})")
        box = self.boxes(selector)[0]
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, selector):
        self.tab.mouse(self.middle(selector), "down", "up")

    def press(self, *chords):
        """Such as "a", "Enter" or "Control+z"."""
        steps = []
        for chord in chords:
            keys = chord.split("+") if len(chord) > 1 else [chord]
            steps += [("down", key) for key in keys] + [("up", key) for key in reversed(keys)]
        self.tab.keys(*steps)

    def type(self, selector, text, then="Enter"):
        self.click(selector)
        self.press("Control+a", "Backspace", *text, *filter(None, [then]))

    def places(self, *points, panel=0):
        """Where on the screen the middles of these pixels are."""
        box = f"app.stage.panels[{panel}].picture.getBoundingClientRect()"
        view, box = self.run(f"(app.stage.layOut(), [app.stage.viewport.view, {box}])")
        corner = np.array([box["x"] + view["left"], box["y"] + view["top"]])
        return [tuple((corner + (np.array(point) + 0.5) * view["scale"]).tolist()) for point in points]

    def drag(self, *points, panel=0):
        first, *rest = self.places(*points, panel=panel)
        self.tab.mouse(first, "down", *rest, "up")

    def paint(self, keys, *points):
        """Chooses a tool or a class by its key, and drags."""
        self.press(*keys)
        self.drag(*points)

    def sees(self, *points, panel=0):
        """The screen's colours at these pixels."""
        columns, rows = np.array(self.rest().places(*points, panel=panel), int).T
        return self.tab.screenshot()[rows, columns].astype(int)

    def picture(self, panel=0):
        """The screen's pixels in a panel."""
        box = self.rest().boxes(".picture")[panel]
        left, top = round(box["x"]), round(box["y"])
        return self.tab.screenshot()[top : top + int(box["height"]), left : left + int(box["width"])].astype(int)

    def mask(self):
        """Each pixel's value, without the time that saving takes."""
        width, runs = self.rest().run(_WIDTH_AND_RUNS)
        return np.repeat(*np.transpose(runs)).reshape(-1, width)

    def save(self, kind, folder="."):
        """Saves, and puts the file in the folder under the name that the browser gave it."""
        button = f"aside [data-save={kind}]"
        wait_until(lambda: not self.of(button, "it.disabled")[0], f"{button} to be enabled")
        path = self.tab.download(lambda: self.click(button))
        Path(folder).mkdir(exist_ok=True)
        return Path(shutil.move(path, Path(folder, path.name)))

    def saved_labels(self, kind="classes"):
        return segkit.read_labels(self.save(kind))

    def open(self, path, kind="mask"):
        """Returns what the page says."""
        self.run("say('Waiting…')")
        self.tab.choose_file(f"#{kind}-file", path)
        return self.rest().text("#message")

    def classes(self):
        return dict(self.of("#classes li", "[+it.querySelector('.value').value, it.querySelector('.name').value]"))

    def command(self, name):
        """The arguments of one of the next commands."""
        wait_until(lambda: not self.run("app.actions.summaryTimer"), "the commands")
        program, *arguments = shlex.split(self.text(f"#{name}-command code"))
        assert program == "segkit"
        return arguments

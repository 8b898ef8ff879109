"""`segkit label` as a process of its own, and a user of its page."""

import http.client
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from browsers import wait_until
from explorer_user import User


class Served:
    def __init__(self, process):
        self.process = process
        self.address = re.search(r"http://\S+", process.stdout.readline())[0]
        self.parts = urlsplit(self.address)

    def ask(self, method, what="", body=None, **headers):
        """The status and the content. `what` goes on from the token, unless it starts with a slash."""
        with closing(http.client.HTTPConnection(self.parts.hostname, self.parts.port)) as connection:
            connection.request(method, what if what.startswith("/") else self.parts.path + what, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    def state(self, image):
        return json.loads(self.ask("GET", f"state?image={image}")[1])


@contextmanager
def served(folder, *flags):
    command = [sys.executable, "-m", "segkit", "label", folder, "--no-browser", *flags]
    environment = os.environ | {"XDG_STATE_HOME": str(Path(folder).absolute().with_name(".state"))}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Served(process)
        finally:
            process.kill()


class Labeller(User):
    def enter(self, address):
        self.tab.visit(address)
        return self.wait_for_page()

    def saved(self):
        wait_until(lambda: self.text("#saved") == "Saved", "the work to be saved")
        return self

    def unsaved(self):
        wait_until(lambda: self.text("#saved") == "Not saved", "the page to notice")
        return self

    def line(self, key, row):
        """Draws across column 10 of a row, with the class or tool of this key."""
        self.paint(key, (5, row), (30, row))
        return self

    def predicted(self):
        """Once the prediction follows all the work."""
        self.saved().run("app.folder.inTurn(() => app.folder.round())")
        wait_until(lambda: self.run("!app.folder.state.isBusy && Boolean(app.folder.prediction)"), "the prediction")
        return self.rest()

    def go(self, target):
        """Clicks what leads to another image: a selector, or a place on the screen."""
        place = self.middle(target) if isinstance(target, str) else target
        return self.leave_by(lambda: self.tab.mouse(place, "down", "up"))

    def leave_by(self, action):
        before = self.run("performance.timeOrigin")
        action()

        def has_left():
            try:
                return self.run("performance.timeOrigin") != before
            except Exception:  # the browser is between the two pages
                return False

        wait_until(has_left, "the next image")
        return self.wait_for_page()

    def classify(self):
        wait_until(lambda: not self.of("#classify", "it.disabled")[0], "a model")
        self.click("#classify")
        wait_until(lambda: self.of("#results", "it.open")[0], "the results")

    def commands(self):
        return [shlex.split(text)[1:] for text in self.of("#repeat code", "it.textContent") if text]

    def objects(self):
        """The numbers that the page shows."""
        width, runs = self.rest().run("[app.work.width, Array.from(app.folder.objects.at)]")
        return np.reshape(runs, (-1, width))

    def choose(self, selector, value):
        self.of(selector, f"(it.value = {json.dumps(value)}, it.dispatchEvent(new Event('input')), it.onchange?.())")
        return self

    def table(self):
        """Of the results, by image."""
        return {name: cells for name, *cells in self.of("#rows tr", "[...it.cells].map((cell) => cell.textContent)")}

    def statuses(self):
        return dict(self.of("#strip a", "[it.title, it.dataset.status]"))

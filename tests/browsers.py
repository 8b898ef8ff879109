"""Chromium and Firefox behind one small interface. Both get real input events, not ones made by a script.

Playwright drives Chromium. It needs a Firefox of its own making, so an ordinary one is driven over WebDriver BiDi.

They come from the PATH, or from SEGKIT_TEST_BROWSER and SEGKIT_TEST_FIREFOX. One that is absent is skipped.
"""

import base64
import io
import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image

LAPTOP, PHONE = (1366, 650), (390, 664)
PATIENCE = 60  # seconds
_WEBDRIVER_KEYS = {
    "Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Control": "\ue009",
    "Escape": "\ue00c", "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015",
}  # fmt: skip
_NO_NETWORK = ("file:", "data:", "blob:", "http://127.0.0.1:")
_UNUSED_CHROMIUM_FEATURES = [
    # These start processes for every new profile, which costs more than most tests.
    "SpareRendererForSitePerProcess", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI",
    "InitialWebUI", "WebUIReloadButton",
    # This list replaces Playwright's own, so it repeats those that would use the network or disturb a test.
    "AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch",
    "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades", "PaintHolding",
]  # fmt: skip
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", f"--disable-features={','.join(_UNUSED_CHROMIUM_FEATURES)}"]
_BUTTONS = {"left": 0, "right": 2}


class MissingBrowser(Exception):
    pass


def _program(variable, *names):
    found = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    if not found:
        raise MissingBrowser(f"there is no {names[0]} on PATH, and {variable} names no other")
    return found


def wait_until(find, what, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return found


def _as_array(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


class ChromiumTab:
    """`trouble` gathers uncaught errors, dialogs and requests to the network."""

    def __init__(self, context, trouble, downloads):
        self.page, self.downloads = context.new_page(), downloads
        self.page.on("pageerror", trouble.append)
        self.page.on("dialog", lambda dialog: (trouble.append(dialog.type), dialog.accept()))
        self.page.on("request", lambda sent: sent.url.startswith(_NO_NETWORK) or trouble.append(sent))
        self.devtools = context.new_cdp_session(self.page)

    def visit(self, address):
        self.page.goto(address)

    def reload(self):
        self.page.reload()

    def back(self):
        self.page.go_back()

    def close(self):
        self.page.close()

    def before_scripts(self, code):
        self.page.add_init_script(code)

    def run(self, expression):
        return json.loads(self.page.evaluate(f"(async () => JSON.stringify(await ({expression}) ?? null))()"))

    def mouse(self, *steps):
        """Each step is a place to move to, "down" or "up", or one of those with a button, as in "down right"."""
        for step in steps:
            if isinstance(step, str):
                action, _, button = step.partition(" ")
                getattr(self.page.mouse, action)(button=button or "left")
            else:
                self.page.mouse.move(*step)

    def wheel(self, place, pixels):
        self.page.mouse.move(*place)
        self.page.mouse.wheel(0, pixels)

    def keys(self, *steps):
        """Each step is "down" or "up", and a key."""
        for action, key in steps:
            if key.isascii():
                getattr(self.page.keyboard, action)(key)
            elif action == "down":  # Playwright's keyboard is American
                self.page.keyboard.insert_text(key)

    def touch(self, *paths):
        """One path for each finger, all of one length."""
        for index, places in enumerate(zip(*paths, strict=True)):
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(places)]
            kind = "touchMove" if index else "touchStart"
            self.devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        self.devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def choose_file(self, selector, path):
        self.page.set_input_files(selector, path)

    def download(self, start):
        with self.page.expect_download() as waiting:
            start()
        waiting.value.save_as(path := self.downloads / waiting.value.suggested_filename)
        return path

    def screenshot(self):
        return _as_array(
            base64.b64decode(self.devtools.send("Page.captureScreenshot", {"optimizeForSpeed": True})["data"])
        )


class Chromium:
    name = "chromium"

    def __init__(self, stack, folder):
        program = _program("SEGKIT_TEST_BROWSER", "chromium", "chromium-browser")
        try:
            from playwright.sync_api import sync_playwright
        except ImportError:
            raise MissingBrowser("playwright is not installed") from None
        driver = stack.enter_context(sync_playwright())
        self.browser = driver.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        stack.callback(self.browser.close)
        self.version, self.downloads = self.browser.version, folder

    @contextmanager
    def profile(self, size, trouble):
        """Yields a function that opens tabs. They share an empty storage."""
        screen = {"viewport": {"width": size[0], "height": size[1]}, "has_touch": True, "is_mobile": True}
        context = self.browser.new_context(**(screen if size == PHONE else {"viewport": screen["viewport"]}))
        yield lambda: ChromiumTab(context, trouble, self.downloads)
        context.close()


class FirefoxTab:
    """As `ChromiumTab`."""

    def __init__(self, firefox, user, size):
        self.firefox = firefox
        self.context = firefox.send("browsingContext.create", type="tab", userContext=user)["context"]
        self.send("browsingContext.setViewport", viewport={"width": size[0], "height": size[1]})

    def send(self, method, **parameters):
        return self.firefox.send(method, context=self.context, **parameters)

    def visit(self, address):
        self.send("browsingContext.navigate", url=address, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", wait="complete")

    def back(self):
        self.send("browsingContext.traverseHistory", delta=-1)

    def close(self):
        self.send("browsingContext.close")

    def before_scripts(self, code):
        self.firefox.send("script.addPreloadScript", functionDeclaration=f"() => {{{code}}}", contexts=[self.context])

    def _evaluate(self, expression):
        answer = self.firefox.send(
            "script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True
        )
        if answer["type"] != "success":
            raise RuntimeError(answer["exceptionDetails"]["text"])
        return answer["result"]

    def run(self, expression):
        return json.loads(self._evaluate(f"(async () => JSON.stringify(await ({expression}) ?? null))()")["value"])

    def _act(self, *sources):
        self.send("input.performActions", actions=sources)

    @staticmethod
    def _pointer_step(step):
        if not isinstance(step, str):
            return {"type": "pointerMove", "x": step[0], "y": step[1], "duration": 0}
        action, _, button = step.partition(" ")
        return {"type": f"pointer{action.title()}", "button": _BUTTONS[button or "left"]}

    def mouse(self, *steps):
        self._act({"type": "pointer", "id": "mouse", "actions": list(map(self._pointer_step, steps))})

    def wheel(self, place, pixels):
        scroll = {"type": "scroll", "x": round(place[0]), "y": round(place[1]), "deltaX": 0, "deltaY": pixels}
        self._act({"type": "wheel", "id": "wheel", "actions": [scroll]})

    def keys(self, *steps):
        actions = [{"type": f"key{action.title()}", "value": _WEBDRIVER_KEYS.get(key, key)} for action, key in steps]
        self._act({"type": "key", "id": "keys", "actions": actions})

    def touch(self, *paths):
        def finger(number, path):
            actions = list(map(self._pointer_step, [path[0], "down", *path[1:], "up"]))
            return {
                "type": "pointer",
                "id": f"finger{number}",
                "parameters": {"pointerType": "touch"},
                "actions": actions,
            }

        self._act(*(finger(number, path) for number, path in enumerate(paths)))

    def choose_file(self, selector, path):
        element = self._evaluate(f"document.querySelector({json.dumps(selector)})")
        self.send("input.setFiles", element={"sharedId": element["sharedId"]}, files=[str(Path(path).absolute())])

    def download(self, start):
        for earlier in self.firefox.downloads.iterdir():
            earlier.unlink()
        start()

        def finished():
            files = list(self.firefox.downloads.iterdir())
            with suppress(FileNotFoundError):  # Firefox first reserves a random name, and soon gives it up
                return len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size and files[0]

        return wait_until(finished, "a download")

    def screenshot(self):
        return _as_array(base64.b64decode(self.send("browsingContext.captureScreenshot")["data"]))


class Firefox:
    name = "firefox"

    def __init__(self, stack, folder, preferences=None):
        program = _program("SEGKIT_TEST_FIREFOX", "firefox", "firefox-esr")
        try:
            from websockets.sync.client import connect
        except ImportError:
            raise MissingBrowser("websockets, which drives Firefox, is not installed") from None
        profile, self.downloads = folder / "profile", folder / "downloads"
        profile.mkdir()
        self.downloads.mkdir()
        preferences = {
            "browser.download.folderList": 2,
            "browser.download.dir": str(self.downloads),
            "browser.download.alwaysOpenPanel": False,
            "security.fileuri.strict_origin_policy": True,  # as users have it; automation would turn it off
            **(preferences or {}),
        }
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
        (profile / "user.js").write_text("".join(lines))
        command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        stack.callback(process.terminate)
        announcement = profile / "WebDriverBiDiServer.json"
        server = json.loads(wait_until(lambda: announcement.exists() and announcement.read_text(), "Firefox to start"))
        address = f"ws://{server['ws_host']}:{server['ws_port']}/session"
        self.socket = stack.enter_context(connect(address, max_size=None, proxy=None, ping_interval=None))
        self.sent, self.trouble = 0, []
        self.version = self.send("session.new", capabilities={})["capabilities"]["browserVersion"]
        self.send("session.subscribe", events=["log.entryAdded", "browsingContext.userPromptOpened"])

    def send(self, method, **parameters):
        self.sent += 1
        self.socket.send(json.dumps({"id": self.sent, "method": method, "params": parameters}))
        while (message := json.loads(self.socket.recv(PATIENCE))).get("id") != self.sent:
            event = message.get("params", {})
            if message.get("method") != "log.entryAdded":
                self.trouble.append(event.get("type"))
            elif event["type"] == "javascript" and event["level"] == "error":
                self.trouble.append(event["text"])
        if message["type"] == "error":
            raise RuntimeError(f"{method}: {message['message']}")
        return message["result"]

    @contextmanager
    def profile(self, size, trouble):
        self.trouble = trouble
        user = self.send("browser.createUserContext")["userContext"]
        yield lambda: FirefoxTab(self, user, size)
        self.send("browser.removeUserContext", userContext=user)


BROWSERS = {each.name: each for each in (Chromium, Firefox)}


@contextmanager
def launched(name, folder, **options):
    with ExitStack() as stack:
        yield BROWSERS[name](stack, Path(folder), **options)

"""How long the first run takes with an empty cache, how long a warm one, and what else has to wait for compiling.

Each figure is taken in turn for this copy of segkit and for an earlier commit. Both are copied and byte-compiled, as
pip would install them. It needs git and an idle machine.
"""

import compileall
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from reference import RESULTS, arguments, save

import segkit

ROOT = Path(__file__).parent.parent
WARM_RUNS = 5

# Prints the seconds of a first call, imports included, and then of a call with each other kind of pixels.
PYTHON_SESSION = """
import time
start = time.perf_counter()
import json, sys, numpy as np, segkit
photo, options, seconds = segkit.read_image(sys.argv[1]), json.loads(sys.argv[2]), {}
segkit.segment(photo, **options)
seconds["first call"] = time.perf_counter() - start
frozen, inside = photo.copy(), photo[..., 0] > 20
frozen.flags.writeable = False
for name, image, mask in [
    ("the same again", photo, None),
    ("16-bit", photo * np.uint16(257), None),
    ("float", photo / 255, None),
    ("grey", photo[..., 1], None),
    ("alpha", np.dstack([photo, inside * np.uint8(255)]), None),
    ("read-only", frozen, None),
    ("strided", photo[::-1, ::-1], None),
    ("masked", photo, inside),
    ("four times the pixels", photo.repeat(2, axis=0).repeat(2, axis=1), None),
]:
    start = time.perf_counter()
    segkit.segment(image, mask=mask, **options)
    seconds[name] = time.perf_counter() - start
print(json.dumps(seconds))
"""


class Installation:
    """A copy of segkit with an empty cache of its own."""

    def __init__(self, folder, commit=None):
        self.folder = folder
        if commit:
            archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit, "segkit"])
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(folder, filter="data")
        else:
            shutil.copytree(ROOT / "segkit", folder / "segkit", ignore=shutil.ignore_patterns("__pycache__"))
        compileall.compile_dir(folder, quiet=1)

    def python(self, *words):
        settings = {"NUMBA_CACHE_DIR": str(self.folder / "cache"), "PYTHONPATH": str(self.folder)}
        command = [sys.executable, "-B", *map(str, words)]
        return subprocess.run(command, cwd=self.folder, env=os.environ | settings, check=True, capture_output=True)

    def seconds(self, *words):
        start = time.perf_counter()
        self.python("-m", "segkit", *words)
        return time.perf_counter() - start

    def forget_bytecode(self):
        for folder in list(self.folder.rglob("__pycache__")):
            shutil.rmtree(folder)


def in_turn(copies, *words, runs=1):
    """The median seconds of a command, for each copy."""
    return np.median([[copy.seconds(*words) for copy in copies] for _ in range(runs)], axis=0).tolist()


def command(copies, photo):
    found = {"first": in_turn(copies, "segment", photo), "warm": in_turn(copies, "segment", photo, runs=WARM_RUNS)}
    for copy in copies:
        copy.forget_bytecode()  # as in an editable install under PYTHONDONTWRITEBYTECODE
    return found | {"warm, without bytecode": in_turn(copies, "segment", photo, runs=3)}


def threshold_command(copies, photo):
    words = "segment", photo, "--threshold", 9
    return {"first": in_turn(copies, *words), "warm": in_turn(copies, *words, runs=WARM_RUNS)}


def python(copies, photo, **options):
    found = [json.loads(copy.python("-c", PYTHON_SESSION, photo, json.dumps(options)).stdout) for copy in copies]
    return {name: [each[name] for each in found] for name in found[0]}


def threshold_python(copies, photo):
    return python(copies, photo, threshold=9)


def other_commands(copies, photo):
    """The first run of each, after a first `segment`."""
    lines = {
        "segment": ["segment", photo, "--labels", "a.png"],
        "segment --threshold": ["segment", photo, "--threshold", 9, "--labels", "b.png"],
        "segment --save geojson": ["segment", photo, "--save", "geojson"],
        "superpixels": ["superpixels", photo, "--labels", "c.png"],
        "grow": ["grow", photo, "--point", "1=10,10", "--point", "2=150,150", "--labels", "d.png"],
        "evaluate": ["evaluate", "a.png", "b.png"],
    }
    return {name: in_turn(copies, *words) for name, words in lines.items()}


PARTS = {part.__name__: part for part in (command, threshold_command, python, threshold_python, other_commands)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--against", default="776deaa", metavar="COMMIT", help="the earlier commit")
    parser.add_argument("--only", choices=PARTS, help="measure this part, and keep the saved figures of the others")
    given = parser.parse_args()
    [sample] = segkit.evaluation.load_dataset(given.data / "BSDS500", split="train", limit=1)
    saved = RESULTS / "start-up.json"
    parts = json.loads(saved.read_text())["parts"] if given.only and saved.exists() else {}
    for name in [given.only] if given.only else PARTS:
        with tempfile.TemporaryDirectory() as folder:
            copies = Installation(Path(folder, "now")), Installation(Path(folder, "before"), given.against)
            found = PARTS[name](copies, sample.image_path.resolve())
        parts[name] = {"against": given.against, "runs": {}}
        for run, (now, before) in found.items():
            parts[name]["runs"][run] = {"seconds": now, "seconds_before": before, "ratio": now / before}
            print(f"{name}, {run}: {now:.2f} s, {now / before:.2f} of {before:.2f} s")
    save("start-up", {"parts": parts})


if __name__ == "__main__":
    main()

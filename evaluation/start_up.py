"""How long the first run takes with an empty cache, how long a warm command, and how long a warm call.

Each figure is taken in turn for this copy of segkit and for an earlier commit. Both are copied and byte-compiled, as
pip would install them. It needs git and an idle machine.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from against_release import RELEASE, ROOT, export_release
from reference import RESULTS, arguments, save

import segkit

WARM_RUNS = 9
WARM_ROUNDS = 9

# Each line of its input names a photograph and a call. It prints the seconds and the labels' hash.
CALLER = """
import hashlib, sys, time, segkit
model, *paths = sys.argv[1:]
model, photos = segkit.load_classifier(model), [segkit.read_image(path) for path in paths]
for line in sys.stdin:
    number, _, call = line.partition(" ")
    photo, call = photos[int(number)], compile("segkit." + call, "call", "eval")
    start = time.perf_counter()
    result = eval(call)
    print(time.perf_counter() - start, hashlib.sha256(result.labels.tobytes()).hexdigest(), flush=True)
"""
CALLS = [
    "segment(photo)",
    "segment(photo, threads=1)",
    "segment(photo, merge_model='plain')",
    "segment(photo, merge_model='learned-v1')",
    "segment(photo, threshold=9)",
    "segment(photo, 'bsds', threshold=9)",
    "segment(photo, 'c2lm', threshold=3)",
    "segment(photo, threshold=9, exact=True)",
    "superpixels(photo)",
    "grow(photo, points={1: [(10, 10)], 2: [(150, 150)]})",
    "classify(photo, model)",
]


class Installation:
    """A copy of segkit with an empty cache of its own."""

    def __init__(self, folder, commit=None):
        self.folder = folder
        if commit:
            export_release(folder, commit)
        else:
            shutil.copytree(ROOT / "segkit", folder / "segkit", ignore=shutil.ignore_patterns("__pycache__"))
            compileall.compile_dir(folder, quiet=1)

    def python(self, *words, **pipes):
        settings = {"NUMBA_CACHE_DIR": str(self.folder / "cache"), "PYTHONPATH": str(self.folder), "SEGKIT_QUIET": "1"}
        command = [sys.executable, "-B", *map(str, words)]
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | settings, text=True, **pipes)

    def seconds(self, *words):
        start = time.perf_counter()
        if self.python("-m", "segkit", *words, stdout=subprocess.DEVNULL).wait():
            sys.exit(f"segkit {words} failed")
        return time.perf_counter() - start


def in_turn(copies, *words, runs=1):
    """The median seconds of a command, for each copy."""
    return np.median([[copy.seconds(*words) for copy in copies] for _ in range(runs)], axis=0).tolist()


def command(copies, photos, *options):
    words = "segment", photos[0], *options
    return {"first": in_turn(copies, *words), "warm": in_turn(copies, *words, runs=WARM_RUNS)}


def threshold_command(copies, photos):
    return command(copies, photos, "--threshold", 9)


def ask(caller, number, call):
    print(number, call, file=caller.stdin, flush=True)
    seconds, labels_hash = caller.stdout.readline().split()
    return float(seconds), labels_hash


def median_seconds(callers, number, call):
    if len({ask(caller, number, call)[1] for caller in callers}) > 1:
        sys.exit(f"the labels of {call} have changed")
    return np.median([[ask(caller, number, call)[0] for caller in callers] for _ in range(WARM_ROUNDS)], axis=0)


def warm_calls(copies, photos):
    """Seconds for a photograph. Both copies must give the same labels."""
    words = "-c", CALLER, ROOT / "tests/formats/v1/classifier.npz", *photos
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with copies[0].python(*words, **pipes) as now, copies[1].python(*words, **pipes) as before:
        return {
            call: np.mean([median_seconds((now, before), number, call) for number in range(len(photos))], axis=0)
            for call in CALLS
        }


PARTS = {part.__name__: part for part in (command, threshold_command, warm_calls)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--against", default=RELEASE, metavar="COMMIT", help="the earlier commit")
    parser.add_argument("--only", choices=PARTS, help="measure this part, and keep the saved figures of the others")
    given = parser.parse_args()
    samples = segkit.evaluation.load_dataset(given.data / "BSDS500", split="train", limit=8)
    saved = RESULTS / "start-up.json"
    parts = json.loads(saved.read_text())["parts"] if given.only and saved.exists() else {}
    for name in [given.only] if given.only else PARTS:
        with tempfile.TemporaryDirectory() as folder:
            copies = Installation(Path(folder, "now")), Installation(Path(folder, "before"), given.against)
            found = PARTS[name](copies, [sample.image_path.resolve() for sample in samples])
        parts[name] = {"against": given.against, "runs": {}}
        for run, (now, before) in found.items():
            parts[name]["runs"][run] = {"seconds": now, "seconds_before": before, "ratio": now / before}
            print(f"{name}, {run}: {now:.3g} s, {now / before:.2f} of {before:.3g} s")
    save("start-up", {"parts": parts})


if __name__ == "__main__":
    main()

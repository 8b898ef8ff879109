"""After `segkit warm-up`, nothing has to be compiled."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import segkit

# Runs the warm-up's work and then a user's, and prints the kernels that the first missed.
SCRIPT = """
import importlib, pkgutil, numpy as np, segkit
from numba.extending import is_jitted
from PIL import Image
from skimage import data
from segkit.warm_up import WORKS, run_quietly

modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(segkit.__path__, "segkit.")]
compiled = {each for module in modules for each in vars(module).values() if is_jitted(each)}
kernels = [each for each in compiled if not each.targetoptions.get("no_cpython_wrapper")]
assert len(kernels) > 50
for work in WORKS:
    run_quietly(work)
before = {each: len(each.signatures) for each in kernels}
called_by_kernels = {name for each in compiled for name in each.py_func.__code__.co_names}
print([each.__name__ for each in kernels if not before[each] and each.__name__ not in called_by_kernels])

photo, model = data.astronaut()[::6, ::5].copy(), segkit.load_classifier("tests/formats/v1/classifier.npz")
inside = np.asfortranarray(photo[..., 0] > 20)
frozen, deep = photo.copy(), photo * np.uint16(257)
frozen.flags.writeable = inside.flags.writeable = False
for image in [
    photo, deep, frozen, photo / 255, photo[..., 1], deep[..., 1], np.dstack([photo, inside * np.uint8(255)]),
    Image.fromarray(photo), photo[::-1, :, ::-1], np.asfortranarray(photo),
]:
    for mask in (None, inside):
        results = [segkit.segment(image, mask=mask, **how) for how in ({}, {"threshold": 5}, {"detail": 0.1})]
        for result in (*results, segkit.superpixels(image, mask=mask)):
            result.regions(), result.mean_colours(), result.polygons(), segkit.evaluation.region_scores(result, inside)
        segkit.classify(image, model, mask=mask).polygons()
    segkit.grow(image, points={1: [(5, 5)], 2: [(50, 50)]}).polygons()
print([(each.__name__, each.signatures[count:]) for each, count in before.items() if len(each.signatures) > count])
"""


def test_warm_up_leaves_nothing_to_compile(cli):
    run = cli("warm-up")
    assert (run.status, run.out.startswith("segkit is compiled")) == (0, True)
    settings = {"cwd": Path(__file__).parent.parent, "env": os.environ | {"SEGKIT_QUIET": ""}}
    later = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, **settings)
    assert (later.stdout, later.stderr) == ("[]\n[]\n", "")


def test_the_filter_compiles_for_a_cpu_without_avx2(tmp_path, photo):
    """Without fused multiplication the last bits differ, so the colours are compared and not the labels."""
    np.save(tmp_path / "photo.npy", photo)
    script = "import numpy as np, segkit; np.save('filtered.npy', segkit.mean_shift_filter(np.load('photo.npy')))"
    plain_cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    path = {"PYTHONPATH": str(Path(segkit.__file__).parent.parent)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | plain_cpu | path, check=True)
    assert np.abs(np.load(tmp_path / "filtered.npy") - segkit.mean_shift_filter(photo)).mean() < 0.05

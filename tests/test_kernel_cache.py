"""Compiled code is reused only while it is right, and a broken cache only costs time. A warm-up leaves none out."""

import errno
import os
import runpy
import shutil
import subprocess
import sys
from ctypes import CFUNCTYPE, c_int64
from pathlib import Path

import numba
import numpy as np
import pytest

import segkit
from segkit._support import kernel_cache, wide
from segkit._support.jit import c_function, kernel


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives a new function that adds a constant, as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "adding.py").write_text("def add(x):\n    return x + STEP\n")

    def load(step=1):
        function = runpy.run_path(str(tmp_path / "adding.py"), run_name=__name__)["add"]
        function.__globals__["STEP"] = step
        return function

    return load


def run(function):
    """The result, and whether it came from the cache."""
    compiled = kernel(function)
    return compiled(10), bool(compiled.stats.cache_hits)


def forbid_writing(monkeypatch, code):
    """File modes would not stop root."""

    def fail(*_, **__):
        raise OSError(code, "cannot write")

    monkeypatch.setattr(Path, "mkdir", fail)


def with_damaged_machine_code(content):
    start = content.index(b"\x7fELF") + 64 if b"\x7fELF" in content else len(content) // 4
    return content[:start] + b"\xcc" * 64 + content[start + 64 :]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:400], with_damaged_machine_code])
def test_a_damaged_cache_is_made_anew(tmp_path, load, damage):
    assert run(load()) == (11, False)
    [path] = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    assert [run(load()), run(load())] == [(11, False), (11, True)]


def test_c_functions_have_the_same_cache(load):
    compiled = [c_function(load(step), numba.int64(numba.int64)) for step in (1, 2)]
    assert [CFUNCTYPE(c_int64, c_int64)(each.address)(10) for each in compiled] == [11, 11]


def test_a_read_only_cache_is_used(load, monkeypatch, cli):
    run(load())
    forbid_writing(monkeypatch, errno.EROFS)
    assert run(load()) == (11, True)
    assert "nowhere to keep compiled code" in cli("warm-up").errors[0]


def test_a_full_disk_neither_stops_a_run_nor_brings_back_old_code(load, monkeypatch):
    run(load())
    forbid_writing(monkeypatch, errno.ENOSPC)
    monkeypatch.setattr(kernel_cache, "_SOURCE", "after an upgrade")
    assert [run(load(step=2)) for _ in range(2)] == [(12, False), (12, False)]


@pytest.mark.slow
def test_a_change_to_a_helper_in_another_file_is_noticed(tmp_path, monkeypatch):
    monkeypatch.delenv("SEGKIT_QUIET", raising=False)
    package = tmp_path / "segkit"
    shutil.copytree(Path(segkit.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "shipped"))
    (package / "adding.py").write_text(
        "from segkit._support.jit import kernel\nfrom segkit.step import STEP\n@kernel\ndef add(x): return x + STEP\n"
    )
    command = [sys.executable, "-B", "-c", "from segkit.adding import add; print(add(10), add(0.5))"]
    printed = []
    for step in (1, 1, 2):
        (package / "step.py").write_text(f"STEP = {step}\n")
        printed.append(subprocess.check_output(command, cwd=tmp_path, text=True, stderr=subprocess.STDOUT))
    assert printed == [f"{kernel_cache.NOTICE}\n11 1.5\n", "11 1.5\n", f"{kernel_cache.NOTICE}\n12 2.5\n"]


def test_the_notice_can_be_silenced(load, caplog, monkeypatch):
    monkeypatch.setenv("SEGKIT_QUIET", "1")
    kernel_cache.announce_compiling.cache_clear()
    assert (run(load()), caplog.records) == ((11, False), [])


def test_a_kernel_cannot_write_to_a_read_only_array(load):
    def clear(values):
        values[0] = 0

    values = np.ones(3)
    values.flags.writeable = False
    with pytest.raises(numba.TypingError):
        kernel(clear)(values)


# Runs the warm-up's work and then a user's, and prints the kernels that the first missed.
SCRIPT = """
import importlib, pkgutil, numpy as np, segkit
from numba.extending import is_jitted
from PIL import Image
from skimage import data
from segkit.warm_up import WORKS, run_quietly

names = [each.name for each in pkgutil.walk_packages(segkit.__path__, "segkit.")]
modules = [importlib.import_module(name) for name in names if "napari_plugin" not in name]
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


@pytest.mark.slow
def test_warm_up_leaves_nothing_to_compile(cli):
    run = cli("warm-up")
    assert (run.status, run.out.startswith("segkit is compiled")) == (0, True)
    settings = {"cwd": Path(__file__).parent.parent, "env": os.environ | {"SEGKIT_QUIET": ""}}
    later = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, **settings)
    assert (later.stdout, later.stderr) == ("[]\n[]\n", "")


@pytest.mark.slow
def test_the_filter_compiles_for_a_cpu_without_avx2(tmp_path, photo):
    """Without fused multiplication the last bits differ, so the colours are compared and not the labels."""
    np.save(tmp_path / "photo.npy", photo)
    script = "import numpy as np, segkit; np.save('filtered.npy', segkit.mean_shift_filter(np.load('photo.npy')))"
    plain_cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    path = {"PYTHONPATH": str(Path(segkit.__file__).parent.parent)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | plain_cpu | path, check=True)
    assert np.abs(np.load(tmp_path / "filtered.npy") - segkit.mean_shift_filter(photo)).mean() < 0.05


FILTER_WITH_EIGHT_LANES = """
import sys
import numpy as np
from segkit._support import simd, wide
wide.LANES, wide.padded = simd.LANES, simd.padded
wide.load, wide.splat, wide.lane_numbers = simd.load, simd.splat, simd.lane_numbers
import segkit
from segkit.methods.meanshift.filtering import stencil_kernel
assert stencil_kernel.LANES == 8
np.save("filtered.npy", [segkit.mean_shift_filter(np.load("photo.npy"), name) for name in sys.argv[1:]])
"""


@pytest.mark.slow
@pytest.mark.skipif(wide.LANES == 8, reason="this CPU has no vectors of sixteen lanes")
def test_sixteen_lanes_filter_exactly_as_eight_do(tmp_path, photo):
    """Both are compiled for this CPU, since the last bits can differ between kinds of CPU at any width."""
    np.save(tmp_path / "photo.npy", photo)
    names = ["luv", "lab", "bsds-v2", "local", "c2lm", "ciede2000"]
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(Path(segkit.__file__).parent.parent)}
    subprocess.run([sys.executable, "-c", FILTER_WITH_EIGHT_LANES, *names], cwd=tmp_path, env=settings, check=True)
    for name, narrow in zip(names, np.load(tmp_path / "filtered.npy"), strict=True):
        np.testing.assert_array_equal(segkit.mean_shift_filter(photo, name), narrow, err_msg=name)

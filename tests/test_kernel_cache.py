"""Compiled code is reused only while it is right, and a broken cache only costs time."""

import errno
import pickle
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

import segkit
from segkit._support import kernel_cache
from segkit._support.compiler import pipeline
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


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:40], lambda old: bytes(len(old))])
def test_a_damaged_cache_is_made_anew(tmp_path, load, suffix, damage):
    assert run(load()) == (11, False)
    [path] = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [run(load()), run(load())] == [(11, False), (11, True)]


def test_c_functions_have_the_same_cache(tmp_path, load):
    def call():
        compiled = c_function(load(), "int64(int64)")
        return compiled.ctypes(10), compiled.cache_hits

    assert [call(), call()] == [(11, 0), (11, 1)]
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    assert [call(), call()] == [(11, 0), (11, 1)]


@pytest.mark.parametrize("failing_step", ["_save_index", "_save_data"])
def test_a_full_disk_neither_stops_a_run_nor_brings_back_old_code(load, monkeypatch, failing_step):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full_disk:
        full_disk.setattr(IndexDataCacheFile, failing_step, fail)
        assert run(load()) == (11, False)
    assert run(load()) == (11, False)
    monkeypatch.setattr(IndexDataCacheFile, failing_step, fail)
    monkeypatch.setattr(kernel_cache, "_SOURCE", "after an upgrade")
    assert [run(load(step=2))[0] for _ in range(2)] == [12, 12]


def test_a_change_to_a_helper_in_another_file_is_noticed(tmp_path):
    package = tmp_path / "segkit"
    shutil.copytree(Path(segkit.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "shipped"))
    (package / "adding.py").write_text(
        "from segkit._support.jit import kernel\nfrom segkit.step import STEP\n@kernel\ndef add(x): return x + STEP\n"
    )
    script = "from segkit.adding import add; print(add(10), len(add.stats.cache_hits))"
    printed = []
    for step in (1, 1, 2):
        (package / "step.py").write_text(f"STEP = {step}\n")
        printed.append(subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True))
    assert printed == ["11 0\n", "11 1\n", "12 0\n"]


def test_an_untested_numba_gets_its_own_compiler_and_cache_format(tmp_path, load, monkeypatch):
    monkeypatch.setattr(numba, "__version__", "0.610.0")
    monkeypatch.setattr(pipeline, "compile_quickly", lambda *_: pytest.fail("it compiled segkit's way"))
    assert [run(load()), run(load())] == [(11, False), (11, True)]
    _, code = pickle.loads(next(tmp_path.rglob("*.nbc")).read_bytes())
    assert (code.bitcode, code.symbols) == (None, None)

"""A first run compiles what it needs once, on all cores, and says so."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import kernel_calls
import numpy as np
import pytest
from numba import typeof, types

import segkit
from segkit._support import compile_ahead
from segkit._support.claims import Claims
from segkit._support.compile_ahead import NOTICE
from segkit._support.jit import kernel
from segkit._support.kernel_list import describe, entries, numba_type
from segkit._support.tested_numba import is_tested_numba
from segkit.metrics.native import Ruler


@pytest.mark.parametrize("work", kernel_calls.ON_PIXELS)
def test_no_kernel_gains_a_signature_when_the_pixel_type_changes(work):
    calls = kernel_calls.calls_by_pixel_type(work)
    usual = dict(calls["8-bit"])
    assert len(usual) > 3
    assert {(name, call) for name in calls for call in calls[name] - calls["8-bit"] if call[0] in usual} == set()


def test_the_list_of_kernels_is_up_to_date():
    """If not, run `make kernel-list`. Its order depends on the version of Python, and only costs time."""
    assert sorted(map(json.dumps, entries())) == sorted(map(json.dumps, kernel_calls.current_entries()))


@pytest.mark.parametrize(
    "kind",
    [
        *map(typeof, [3, True, None, np.float32(1), np.zeros((2, 3), bool).T, (1, 2), (1, np.zeros(4)[::2])]),
        typeof(Ruler(0, np.zeros(1, np.float32))),
        types.Omitted(0.5),
    ],
)
def test_types_come_back_from_the_list(kind):
    assert numba_type(json.loads(json.dumps(describe(kind)))) == kind


def test_a_read_only_array_needs_no_code_of_its_own():
    first = kernel(lambda array, pair: array[0] + pair[1][0])
    writable, frozen = np.arange(1, 4), kernel_calls.read_only(np.arange(5, 8))
    assert [first(each, (0, each)) for each in (frozen, writable, frozen)] == [10, 2, 10]
    assert len(first.signatures) == 1


# Each kernel's code holds the number of the process that compiled it.
KERNELS = """
import os
from segkit._support.jit import kernel
PROCESS = os.getpid()
@kernel
def first(x): return PROCESS + x
@kernel
def second(x): return PROCESS + x
"""
SCRIPT = "from segkit.few import *; print(first(0) == PROCESS, second(0) == PROCESS)"


@pytest.fixture
def new_python(tmp_path):
    """Runs a script beside a copy of segkit that has an empty cache, and a list with two kernels and a stale entry."""
    package = tmp_path / "segkit"
    package.mkdir()
    source = Path(segkit.__file__).parent
    shutil.copytree(source / "_support", package / "_support", ignore=shutil.ignore_patterns("__pycache__"))
    for file in source.glob("*.py"):
        shutil.copy(file, package)
    (package / "few.py").write_text(KERNELS)
    listed = [
        {"kernel": f"segkit.few:{name}", "arguments": ["int64"], "works": ["few"]}
        for name in ("first", "gone", "second")
    ]
    (package / "_support/kernel_list.json").write_text(json.dumps(listed))

    def run(script, **settings):
        environment = {**os.environ, "SEGKIT_QUIET": "", "NUMBA_NUM_THREADS": "2", **settings}
        environment["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
        command = [sys.executable, "-c", script]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)

    return run


# This process takes no job itself, so only a helper can have compiled the kernels.
LEAVE_IT_TO_HELPERS = """
from segkit._support import compile_ahead
compile_ahead._do_unclaimed = lambda jobs, _: [job for job in jobs if not job.kernel.load(job.kinds)]
"""


def test_a_helper_compiles_into_the_cache_and_only_the_first_run_says_so(new_python):
    first = new_python(LEAVE_IT_TO_HELPERS + SCRIPT)
    assert (first.stdout, first.stderr) == ("False False\n", NOTICE + "\n")
    warm = new_python(SCRIPT + "; import sys; print('numba.np.arraymath' in sys.modules)")
    assert (warm.stdout, warm.stderr) == (f"False False\n{not is_tested_numba()}\n", "")


def test_a_frozen_application_compiles_alone_and_the_notice_can_be_silenced(new_python):
    frozen = "import subprocess, sys; sys.frozen = True; subprocess.Popen = lambda *_, **__: sys.exit(3); "
    # `second` is compiled ahead, though only `first` has been called.
    result = new_python(frozen + "from segkit.few import *; first(0); print(len(second.signatures))", SEGKIT_QUIET="1")
    assert (result.stdout, result.stderr) == ("1\n", "")


def test_the_notice_is_logged_once(caplog, monkeypatch):
    monkeypatch.delenv("SEGKIT_QUIET", raising=False)
    compile_ahead.announce_compiling.cache_clear()
    compile_ahead.announce_compiling()
    compile_ahead.announce_compiling()
    assert [(record.name, record.levelname, record.message) for record in caplog.records] == [
        ("segkit", "WARNING", NOTICE)
    ]


def test_a_claim_ends_with_its_process(tmp_path):
    script = "import sys, pathlib; from segkit._support.claims import Claims; c = Claims(pathlib.Path(sys.argv[1]))"
    script += "; print(c.take(3), flush=True); input()"
    claims = Claims(tmp_path / "lock")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "lock"], text=True, **pipes) as other:
        assert other.stdout.readline() == "True\n"
        assert [claims.take(2), claims.take(3)] == [True, False]
        other.kill()
    assert claims.take(3)
    claims.close()


def test_the_filter_compiles_for_a_cpu_without_avx2(tmp_path, photo):
    """Without fused multiplication the last bits differ, so the colours are compared and not the labels."""
    np.save(tmp_path / "photo.npy", photo)
    script = "import numpy as np, segkit; np.save('filtered.npy', segkit.mean_shift_filter(np.load('photo.npy')))"
    plain_cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    path = {"PYTHONPATH": str(Path(segkit.__file__).parent.parent)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | plain_cpu | path, check=True)
    assert np.abs(np.load(tmp_path / "filtered.npy") - segkit.mean_shift_filter(photo)).mean() < 0.05

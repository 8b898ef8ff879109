import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import segkit
from segkit._support.job_warnings import collecting_warnings
from segkit._support.threads import thread_limit, thread_map


def both_modes(image):
    return [segkit.segment(image, threads=3, **mode).labels for mode in ({"threshold": 8}, {})]


def test_calls_from_several_threads(photo):
    images = [np.roll(np.tile(photo, (2, 2, 1)), 7 * shift, axis=0) for shift in range(6)]
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_array_equal(list(pool.map(both_modes, images)), [both_modes(image) for image in images])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_call_after_fork(photo):
    image = np.tile(photo, (2, 2, 1))
    expected = both_modes(image)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(both_modes, [image]).get(60), expected)


def test_an_error_on_any_thread_comes_out():
    with thread_limit(4), pytest.raises(ZeroDivisionError):
        thread_map(lambda n: 1 / (n - 37), range(100))


def test_jobs_that_share_a_worker_keep_their_own_warnings():
    both_running, settings = threading.Barrier(2), (warnings.showwarning, list(warnings.filters))

    def job(name):
        with collecting_warnings() as collected:
            both_running.wait(60)
            for message in (name, "both", name):
                warnings.warn(message, segkit.SegkitWarning, stacklevel=1)
            both_running.wait(60)
        return [warning.message for warning in collected]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(job, "ab")) == [["a", "both"], ["b", "both"]]
    assert (warnings.showwarning, warnings.filters) == settings


@pytest.mark.slow
def test_an_unwritable_cache(tmp_path):
    # Files in the way of every cache folder stop even root.
    shutil.copytree(Path(segkit.__file__).parent, tmp_path / "segkit", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {path.parent for path in tmp_path.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (tmp_path / "blocked").touch()
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "blocked/cache"))
    script = (
        "import segkit; print(segkit.__file__, segkit.segment([[0, 0, 255]], threshold=5, grouping='pixels').labels)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | blocked, capture_output=True, text=True
    )
    assert run.stdout == f"{tmp_path / 'segkit/__init__.py'} [[1 1 2]]\n", run.stderr
    assert not list(tmp_path.rglob("*.nbi"))

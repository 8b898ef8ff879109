"""segkit's shorter way through numba gives what Python gives, and steps aside where it fails."""

import logging
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.caching import NullCache
from numba.core.runtime import _nrt_python, rtsys

from segkit._support import dispatch, tested_numba
from segkit._support.compiler import pipeline
from segkit._support.jit import inlined, kernel, subroutine


@pytest.fixture(autouse=True)
def left_to_numba(monkeypatch, caplog):
    """Gives the functions that numba's own compiler has had to do. Nothing comes from the cache."""
    monkeypatch.setattr(dispatch, "cache_for", lambda _: NullCache())
    if not tested_numba.is_tested_numba():
        pytest.skip(f"numba {numba.__version__} is not in tested_numba.py, so its own compiler is used")
    caplog.set_level(logging.DEBUG, "segkit")
    return lambda: [record.args[0] for record in caplog.records if record.levelname == "DEBUG"]


class Table(NamedTuple):
    cells: np.ndarray
    is_doubled: bool


def ends(table, row):
    return (table.cells[row, 0] + table.cells[row, -1]) * (2 if table.is_doubled else 1)


def clamped(value, low, high):
    return min(max(value, low), high)


def busy_function(ends, clamped):
    """It takes each of the compiler's shortcuts."""

    def busy(table, first, last):
        sums, kept = np.zeros((2, table.cells.shape[0]), np.float64), np.empty(len(table.cells), np.int32)
        kept[:] = -1
        largest = table.cells[0]
        for row in range(first, last):
            total = ends(table, row)
            if total > largest[0]:
                largest = table.cells[row]
            for column in range(table.cells.shape[1] - 1, 0, -2):
                sums[0, row] += table.cells[row, column] ** 2
            sums[-1, np.uint8(row % 5)] = clamped(total, -1, 2.5)
            kept[row] = int(total) // 2
        return sums, kept, largest, table.cells

    return busy


def test_results_are_pythons_and_no_array_is_leaked(left_to_numba):
    in_python, compiled = busy_function(ends, clamped), kernel(busy_function(inlined(ends), subroutine(clamped)))
    random = np.random.default_rng(0)
    compiled(Table(np.zeros((7, 4)), True), 0, 0)
    _nrt_python.memsys_enable_stats()
    before = rtsys.get_allocation_stats()
    for _ in range(200):
        arguments = Table(random.normal(0, 3, (7, 4)), bool(random.integers(2))), *random.integers(-7, 8, 2).tolist()
        assert all(map(np.array_equal, compiled(*arguments), in_python(*arguments)))
    after = rtsys.get_allocation_stats()
    _nrt_python.memsys_disable_stats()
    assert after.mi_alloc - before.mi_alloc == after.mi_free - before.mi_free > 0
    assert left_to_numba() == []


_clamped = inlined(clamped)


def test_numba_takes_over_when_its_internals_differ(monkeypatch, left_to_numba):
    def twice(x):
        return 2 * _clamped(x, 0, 5)

    assert kernel(twice)(9) == 10
    monkeypatch.setattr(pipeline, "BriefLowering", None)
    assert [kernel(twice)(x) for x in (9, 1.5)] == [10, 3]  # the first calls a helper that was compiled our way
    assert "clamped" in left_to_numba()


def test_a_mistake_in_a_kernel_is_explained_by_numba():
    with pytest.raises(numba.TypingError, match="Unknown attribute 'colour'"):
        kernel(lambda x: x.colour)(1)

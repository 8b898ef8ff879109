"""Keeping NumPy's matrix products on one thread while a network is fitted."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The products are too small to gain from more, and BLAS's idle threads spin, starving the folds beside them."""
    with threadpool_limits(1, "blas"):
        yield

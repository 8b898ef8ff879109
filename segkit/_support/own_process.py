"""Savings that change the whole process, and so are only for segkit's own programs and never for a library's user."""

import sys
from contextlib import suppress
from importlib import import_module

# numba imports these to see if they are there. No kernel needs them, and they take a third of a second.
_PROBED_BY_NUMBA = {"scipy.linalg.cython_blas": "numba.np.arraymath", "cffi": "numba.core.typing.cffi_utils"}
_is_own = False


def claim_process() -> None:
    global _is_own
    _is_own = True


def import_without(unwanted: str, module: str) -> None:
    """Import a module as if another, which it can do without, were not installed."""
    if unwanted not in sys.modules:
        sys.modules[unwanted] = None  # type: ignore[assignment]
        try:
            with suppress(ImportError):
                import_module(module)
        finally:
            del sys.modules[unwanted]


def before_compiling() -> None:
    if _is_own:
        for unwanted, module in _PROBED_BY_NUMBA.items():
            import_without(unwanted, module)

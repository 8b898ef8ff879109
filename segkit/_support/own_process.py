"""Savings that change the whole process, and so are only for segkit's own programs and never for a library's user."""

import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

_is_own = False


def claim_process() -> None:
    global _is_own
    _is_own = True


def _import_without(module: str, *unwanted: str) -> None:
    """Import a module as if others, which it only looks for, were not installed."""
    hidden = [name for name in unwanted if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with suppress(ImportError):
            import_module(module)
    finally:
        for name in hidden:
            del sys.modules[name]


def import_numba_briefly() -> None:
    """numba imports YAML in case it has a configuration file, and SciPy to see its version."""
    if _is_own and not Path(".numba_config.yaml").exists():
        _import_without("numba", "yaml", "scipy")


def before_compiling() -> None:
    """numba's compiler looks for BLAS and cffi. No kernel uses them, and they take a third of a second."""
    if _is_own:
        _import_without("numba.np.arraymath", "scipy.linalg.cython_blas")
        _import_without("numba.core.typing.cffi_utils", "cffi")

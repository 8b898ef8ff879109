"""`segkit warm-up`."""

from segkit.cli.console import show, working
from segkit.errors import SegkitError


def warm_up() -> None:
    """Compile everything now, so that no later run has to wait. It is for containers and clusters."""
    from segkit._support.kernel_cache import writable_cache_folder
    from segkit.warm_up import run_all

    folder = writable_cache_folder()
    if folder is None:
        raise SegkitError("there is nowhere to keep compiled code: set NUMBA_CACHE_DIR to a folder that can be written")
    with working():
        run_all()
    show(f"segkit is compiled for this kind of CPU, in {folder}")

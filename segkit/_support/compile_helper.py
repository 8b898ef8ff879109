"""The program of a process that helps a first run to compile. Its arguments are kinds of work."""

import gc
import os
import sys
import threading

from segkit._support.own_process import claim_process, import_numba_briefly


def _end_with_parent() -> None:
    """Standard input is a pipe from the parent, which closes however that ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _help(works: list[str]) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()
    claim_process()
    import_numba_briefly()
    from segkit._support.compile_ahead import compile_works

    compile_works(works, is_helper=True)


if __name__ == "__main__":
    _help(sys.argv[1:])

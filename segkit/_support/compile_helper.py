"""The program of a process that helps a first run to compile. Its arguments are kinds of work."""

import gc
import sys

from segkit._support.own_process import claim_process

if __name__ == "__main__":
    gc.disable()
    claim_process()
    from segkit._support.compile_ahead import compile_works

    compile_works(sys.argv[1:], is_helper=True)

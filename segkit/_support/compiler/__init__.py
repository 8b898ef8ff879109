"""numba's compiler, without the work that segkit's kernels do not need. It is imported only when something compiles.

All of it leans on numba's internals, and it knows only the plain Python that kernels are written in. Where any of it
fails, and with any numba that `tested_numba.py` does not list, `dispatch.py` uses numba's own compiler.
"""

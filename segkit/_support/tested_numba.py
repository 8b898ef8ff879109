"""The versions of numba whose internals `compiler/` and `stored_code.py` are known to fit.

Another could lay out a value differently, and so give wrong code and no error. It gets numba's own compiler and
cache format, and a slower start. Add a version once the whole suite passes with it listed here.
"""

import numba

TESTED_VERSIONS = ("0.61", "0.68")


def is_tested_numba() -> bool:
    return ".".join(numba.__version__.split(".")[:2]) in TESTED_VERSIONS

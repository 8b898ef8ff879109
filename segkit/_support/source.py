"""What tells this copy of segkit from any other, even one with the same version number."""

import hashlib
from functools import cache
from pathlib import Path

from segkit._version import __version__

PACKAGE = Path(__file__).parent.parent


@cache
def source_digest() -> str:
    """A hash of all of the package's Python source."""
    hasher = hashlib.sha256(__version__.encode())
    for path in sorted(PACKAGE.rglob("[!.]*.py")):  # editors keep hidden files beside those that are open
        hasher.update(path.relative_to(PACKAGE).as_posix().encode() + b"\0" + path.read_bytes() + b"\0")
    return hasher.hexdigest()

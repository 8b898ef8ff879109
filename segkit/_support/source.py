"""What tells this copy of segkit from any other, even one with the same version number."""

import hashlib
from functools import cache
from pathlib import Path

from segkit._version import __version__

_PACKAGE = Path(__file__).parent.parent


@cache
def source_digest() -> str:
    """A hash of all of the package's Python source."""
    hasher = hashlib.sha256(__version__.encode())
    names = sorted(path.relative_to(_PACKAGE).as_posix() for path in _PACKAGE.rglob("[!.]*.py"))
    for name in names:
        hasher.update(name.encode() + b"\0" + (_PACKAGE / name).read_bytes() + b"\0")
    return hasher.hexdigest()

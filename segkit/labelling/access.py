"""What lets an open page find the next server of its folder: the ports that the folder had, and its key.

Each server has a new token, which is the key's signature of its port and of a random *salt*. The salt is public, and
pages are given the key. So they can work out the new token, while a program that takes over the port in between sees
only tokens that no server will accept.
"""

import hmac
import json
import os
import secrets
import zlib
from pathlib import Path

import platformdirs

from segkit._support.archive import digest
from segkit._support.files import atomic_path, to_json
from segkit.errors import warn
from segkit.io.notes import VERSION_KEY

_FORMAT_VERSION = 1
_PRIVATE_PORTS = range(49_152, 65_536)
_PORTS_REMEMBERED = 3


class Access:
    """It is kept among the user's own settings, since others may be able to read the folder."""

    def __init__(self, folder: Path) -> None:
        place = folder.resolve()
        self._path = platformdirs.user_state_path("segkit", appauthor=False) / f"label-{digest([place])}.json"
        self.usual_port = _PRIVATE_PORTS[zlib.crc32(bytes(place)) % len(_PRIVATE_PORTS)]
        try:
            kept = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            kept = {}
        self.key: str = kept.get("key") or secrets.token_hex(32)
        self.ports: list[int] = kept.get("ports", [])  # the latest first

    def token(self, port: int, salt: str) -> str:
        """As `tokenFor` in the page's server.js."""
        return hmac.new(self.key.encode(), f"{port} {salt}".encode(), "sha256").hexdigest()[:40]

    def remember(self, port: int) -> None:
        self.ports = list(dict.fromkeys([port, *self.ports]))[:_PORTS_REMEMBERED]
        contents = to_json({VERSION_KEY: _FORMAT_VERSION, "key": self.key, "ports": self.ports})
        try:
            with atomic_path(self._path) as scratch, open(scratch, "x", opener=_open_privately) as file:
                file.write(contents)
        except OSError as error:
            warn(f"{error.strerror}. After a restart, open the new address: open tabs will not find it")


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)

"""The note that marks a PNG or TIFF file as segkit's own."""

import json
from pathlib import Path

from segkit.io.decoders.headers import png_chunks

FORMAT_VERSION = 1
_KEY = b"segkit_format_version"
_HEAD_BYTES = 2048


def make_note(extra: dict[str, str] | None = None) -> dict[str, str]:
    return {_KEY.decode(): str(FORMAT_VERSION), **(extra or {})}


def read_note(path: Path) -> dict[str, str]:
    """Empty for a file that is missing or not ours. Only the file's start is read."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if _KEY not in head:
            return {}
        if not head.startswith(b"\x89PNG"):
            return json.JSONDecoder().raw_decode(head[head.index(b"{" + b'"' + _KEY) :].decode("latin-1"))[0]
        texts = (body.decode("latin-1").partition("\0") for name, body in png_chunks(head) if name == b"tEXt")
        return {key: value for key, _, value in texts}
    except (OSError, ValueError):
        return {}

"""The note that marks a PNG or TIFF file as segkit's own."""

import json
from pathlib import Path

from segkit.io.decoders.headers import png_chunks

FORMAT_VERSION = 1
VERSION_KEY = "segkit_format_version"
NOTE_SUFFIXES = (".png", ".tif", ".tiff")
_HEAD_BYTES = 2048

Note = dict[str, str]


def make_note(extra: Note | None = None) -> Note:
    return {VERSION_KEY: str(FORMAT_VERSION), **(extra or {})}


def read_note(path: Path) -> Note:
    """Empty for a file that is missing or not ours. Only the file's start is read."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if VERSION_KEY.encode() not in head:
            return {}
        if not head.startswith(b"\x89PNG"):
            text = head.decode("latin-1")
            return json.JSONDecoder().raw_decode(text, text.index('{"' + VERSION_KEY))[0]
        texts = (body.decode("latin-1").partition("\0") for name, body in png_chunks(head) if name == b"tEXt")
        note = {key: value for key, _, value in texts}
        return note if VERSION_KEY in note else {}
    except (OSError, ValueError):
        return {}

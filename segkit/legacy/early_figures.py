"""The first release left its figures unmarked. They are known by name, by maker, and by a setting that is not usual."""

import struct
from pathlib import Path

from segkit.io.decoders.headers import png_chunks

_STEMS = ("comparison", "curves", "other_measures", "validation")
_DOTS_PER_METRE = struct.pack(">I", 4724)  # 120 to the inch


def is_early_figure(path: Path, head: bytes) -> bool:
    if path.stem not in _STEMS:
        return False
    if path.suffix.lower() == ".svg":
        return b"<dc:title>Matplotlib" in head and b"<dc:date>" not in head
    return b"Software\0Matplotlib" in head and dict(png_chunks(head)).get(b"pHYs", b"").startswith(_DOTS_PER_METRE)

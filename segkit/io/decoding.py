"""Picks a decoder from a file's first bytes."""

from pathlib import Path

from segkit._support.files import PathLike
from segkit.errors import ImageError
from segkit.io.decoded import Decoded, explaining
from segkit.io.decoders import heic, netpbm, pillow, tiff
from segkit.io.reading import Reading

_HEAD_BYTES = 4096


def decode_file(path: PathLike, reading: Reading) -> Decoded:
    with Path(path).open("rb") as file, explaining(path):
        head = file.read(_HEAD_BYTES)
        file.seek(0)
        if not head:
            raise ImageError("the file is empty")
        for decoder in (tiff, netpbm, heic):
            if decoder.recognises(head):
                return decoder.decode(file, reading)
        return pillow.decode(file, reading)

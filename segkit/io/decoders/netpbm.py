"""PGM and PPM files, whose deep colour Pillow narrows to 8 bits."""

import re
from typing import BinaryIO

import numpy as np

from segkit._support import checks
from segkit.errors import ImageError
from segkit.io.decoded import Decoded, chosen_frame
from segkit.io.reading import Reading

_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*[\r\n])+(\d+)" * 3 + rb"\s")
_LONGEST_HEADER = 4096


def recognises(head: bytes) -> bool:
    return _HEADER.match(head) is not None


def decode(file: BinaryIO, reading: Reading) -> Decoded:
    header = _HEADER.match(file.read(_LONGEST_HEADER))
    if header is None:
        raise ImageError("it has no PGM or PPM header")
    kind, width, height, white = map(int, header.groups())
    chosen_frame(1, reading.frame)
    reading.check_size("it", height, width)
    checks.whole_number("its maximum value", white, 1, 65535)
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    count, dtype = int(np.prod(shape)), np.dtype(np.uint8 if white < 256 else np.uint16)
    file.seek(header.end())
    if kind < 4:
        values = np.array(re.sub(rb"#[^\r\n]*", b"", file.read()).split()[:count]).astype(dtype)
    else:
        values = np.frombuffer(file.read(count * dtype.itemsize), dtype.newbyteorder(">")).astype(dtype)
    if len(values) < count:
        raise ImageError("it is truncated")
    # Writers give 65535 for any 16-bit array, so that says nothing about the data's depth.
    return Decoded(values.reshape(shape), white=None if white in (255, 65535) else white)

"""PGM and PPM files, whose deep colour Pillow narrows to 8 bits."""

import re

import numpy as np

from segkit._support import checks
from segkit.errors import ImageError
from segkit.io.decoded import Decoded, chosen_frame
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import MemoryReader, Reader
from segkit.io.reading import Reading

_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*[\r\n])+(\d+)" * 3 + rb"\s")


class NetpbmFile(ImageFile):
    @staticmethod
    def recognises(start: bytes) -> bool:
        return _HEADER.match(start) is not None

    def open_frame(self, reading: Reading) -> Reader:
        header = next(_HEADER.finditer(self.start))
        kind, width, height, white = map(int, header.groups())
        chosen_frame(1, reading.frame)
        reading.check_size("it", height, width)
        checks.whole_number("its maximum value", white, 1, 65535)
        shape = (height, width, 3) if kind in (3, 6) else (height, width)
        count, dtype = int(np.prod(shape)), np.dtype(np.uint8 if white < 256 else np.uint16)
        if kind < 4:
            values = np.array(re.sub(rb"#[^\r\n]*", b"", self.path.read_bytes()[header.end() :]).split()[:count])
        else:
            values = np.fromfile(self.path, dtype.newbyteorder(">"), count, offset=header.end())
        if len(values) < count:
            raise ImageError("it is truncated")
        # Writers give 65535 for any 16-bit array, so that says nothing about the data's depth.
        declared = None if white in (255, 65535) else white
        return MemoryReader(Decoded(values.astype(dtype, copy=False).reshape(shape), white=declared))

"""Readers that are made of others: several as one image's channels, and the maximum of a stack's slices."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import Decoded, Roles, pick_bands
from segkit.io.readers.reader import Reader
from segkit.io.windows import Window


def _own_bands(header: Decoded) -> tuple[int, ...]:
    return tuple(band for band in range(header.n_bands) if band != header.band_roles().alpha)


def _band_names(header: Decoded, name: str) -> list[str]:
    """One name for several bands is numbered."""
    bands = _own_bands(header)
    if not name:
        return [header.name_of(band) for band in bands]
    return [name] if len(bands) == 1 else [f"{name}_{number}" for number in range(1, len(bands) + 1)]


class JoinedReader(Reader):
    """The bands of several readers of one shape, without their alpha. A palette only colours a channel, and is dropped.

    `names` has one for each reader, or "" to keep that reader's own.
    """

    def __init__(self, parts: Sequence[Reader], names: Sequence[str]) -> None:
        self._parts, self._names = parts, names
        self.shape, self.is_tiled = parts[0].shape, all(part.is_tiled for part in parts)
        headers = [part.header for part in parts]
        nodata = tuple(header.nodata_of(band) for header in headers for band in _own_bands(header))
        whites = [header.white or 0 for header in headers]
        self.header = Decoded(
            np.empty((0, 0, len(nodata)), np.result_type(*(header.values for header in headers))),
            white=max(whites) if all(whites) else None,
            orientation=headers[0].orientation,
            is_lossy=any(header.is_lossy for header in headers),
            roles=Roles(tuple(range(len(nodata)))),
            nodata=nodata[0] if len(set(nodata)) == 1 else None,
            band_nodata=nodata if len(set(nodata)) > 1 else None,
            names=tuple(each for pair in zip(headers, names, strict=True) for each in _band_names(*pair)),
        )

    def read(self, window: Window) -> Decoded:
        blocks = [part.read(window) for part in self._parts]
        values = np.dstack([pick_bands(block.values, _own_bands(block)) for block in blocks])
        masks = [block.mask for block in blocks if block.mask is not None]
        return replace(self.header, values=values, mask=np.logical_and.reduce(masks) if masks else None)

    def _smaller_copies(self) -> list[Reader]:
        levels = list(zip(*(part.levels() for part in self._parts), strict=False))[1:]
        return [JoinedReader(parts, self._names) for parts in levels if len({part.shape for part in parts}) == 1]


def _at_level(open_slice: Callable[[], Reader], level: int) -> Reader:
    return open_slice().levels()[level]


class ProjectedReader(Reader):
    """Each band's largest value over the slices. They are opened in turn, so that memory holds only one."""

    def __init__(self, slices: Sequence[Callable[[], Reader]]) -> None:
        self._slices, first = slices, slices[0]()
        self.shape, self.header, self.is_tiled = first.shape, first.header, first.is_tiled

    def read(self, window: Window) -> Decoded:
        highest, is_shown = None, np.zeros(window.shape, bool)
        for open_slice in self._slices:
            reader = open_slice()
            if (reader.shape, reader.header.n_bands) != (self.shape, self.header.n_bands):
                raise ImageError("its slices differ in size or in bands, so they cannot be projected")
            block = reader.read(window)
            highest = block.values if highest is None else np.fmax(highest, block.values)
            is_shown |= True if block.mask is None else block.mask
        return replace(self.header, values=np.asarray(highest), mask=None if is_shown.all() else is_shown)

    def _smaller_copies(self) -> list[Reader]:
        levels = range(1, len(self._slices[0]().levels()))
        return [ProjectedReader([partial(_at_level, each, level) for each in self._slices]) for level in levels]

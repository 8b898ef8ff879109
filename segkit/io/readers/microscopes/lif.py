"""Leica's LIF, through liffile. Each image, and each tile of a mosaic, is a series. Wavelengths are channels."""

from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from segkit.io.readers.microscopes.series_file import (
    Level,
    Series,
    SeriesFile,
    colour_names,
    header_of,
    step_of,
    stream_of,
    unreadable_series,
)

_WAVELENGTHS = ("λ", "Λ")  # of emission and of excitation
_LENGTHS = {"X": 1, "Y": 2, "Z": 3}  # with their numbers in the file
_DESCRIPTION = "Data/Image/ImageDescription"


def _channels(image: Any) -> list[Any]:
    described = image.xml_element.findall(f"{_DESCRIPTION}/Channels/ChannelDescription")
    return sorted(described, key=lambda channel: int(channel.get("BytesInc")))


def _names_along(image: Any, axis: str) -> list[str]:
    """A channel is called by its dye, or else by the colour that it is shown in."""
    count = image.sizes[axis]
    if axis in _WAVELENGTHS and axis in image.coords:
        return [f"{1e9 * metres:.5g}nm" for metres in image.coords[axis]]
    if axis != "C" or len(channels := _channels(image)) != count:
        return [""] * count
    dyes = [(each.findtext("ChannelProperty[Key='DyeName']/Value") or "").removeprefix("Leica/") for each in channels]
    shown = [each.get("LUTName", "") for each in channels]
    return dyes if any(dyes) or len(set(shown)) < count else shown


def _step_along(image: Any, axis: str) -> float | None:
    """An uncalibrated image has lengths, but no unit."""
    if axis not in _LENGTHS:
        return None
    described = image.xml_element.find(f"{_DESCRIPTION}/Dimensions/DimensionDescription[@DimID='{_LENGTHS[axis]}']")
    return step_of(float(described.get("Length")) / (image.sizes[axis] - 1), described.get("Unit"))


class LifFile(SeriesFile):
    format_name, library = "LIF", "liffile"

    @staticmethod
    def recognises(start: bytes) -> bool:
        return start.startswith(b"p\0\0\0") and start[8:9] == b"*"

    def _parse(self, library: Any) -> list[Series]:
        self._file, found = library.LifFile(stream_of(self.path)), []
        for image in self._file.images:
            try:
                found += self._series_of(image)
            except (ValueError, LookupError, NotImplementedError) as error:
                found.append(unreadable_series(image.path, f"is of a kind that liffile does not read ({error})"))
        return found

    def _series_of(self, image: Any) -> list[Series]:
        axes = [axis for axis in image.sizes if axis != "S"]
        if image.is_flim or len(axes) < 2 or not set(axes[-2:]) <= {*_LENGTHS, "T"}:
            return [unreadable_series(image.path, f"is no picture: its axes are {', '.join(axes)}")]
        *outer, rows, columns = axes
        depth = next((axis for axis in outer if axis in _LENGTHS), None)  # in a scan of sections, that is Y
        stacked = {axis: "T" if axis == "T" else "Z" for axis in outer if axis in ("T", depth)}
        bands = [axis for axis in outer if axis in ("C", *_WAVELENGTHS)]
        others = [axis for axis in outer if axis not in (*stacked, *bands)]
        names = [" ".join(filter(None, parts)) for parts in product(*(_names_along(image, axis) for axis in bands))]
        names = colour_names(names, ("red", "green", "blue")) if "S" in image.sizes else names
        header = header_of(image.dtype, names, int(_channels(image)[0].get("Resolution")))
        steps = {own: _step_along(image, axis) for own, axis in zip("XYZ", (columns, rows, depth), strict=True) if axis}
        sizes = {own: image.sizes[axis] for axis, own in stacked.items()}

        def places_along(axes: list[str]) -> list[dict[str, int]]:
            return [dict(zip(axes, each, strict=True)) for each in np.ndindex(*map(image.sizes.get, axes))]

        def levels(of_series: dict[str, int], t: int, z: int) -> list[Level]:
            place = of_series | {axis: t if own == "T" else z for axis, own in stacked.items()}
            whole = cache(partial(self._read, image, [place | each for each in places_along(bands)]))
            return [Level((image.sizes[rows], image.sizes[columns]), lambda window: whole()[window.slices].copy())]

        return [
            Series("/".join([image.path, *map(str, place.values())]), sizes, header, partial(levels, place), steps)
            for place in places_along(others)
        ]

    def _read(self, image: Any, places: list[dict[str, int]]) -> np.ndarray:
        with self._lock:
            if image.memory_block.size > image.nbytes:  # its rows are padded, which only `asarray` allows for
                whole = image.asarray()
                return np.dstack([whole[tuple(map(place.get, image.dims[: len(place)]))] for place in places])
            return np.dstack([image.frame(**place) for place in places])

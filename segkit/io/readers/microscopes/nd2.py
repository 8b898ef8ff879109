"""Nikon's ND2, through nd2. Each stage position is a series."""

from functools import partial
from typing import Any

import numpy as np

from segkit.errors import ImageError
from segkit.io.readers.microscopes.series_file import Level, Series, SeriesFile, colour_names, header_of, step_of
from segkit.io.windows import Window

_COLOURS = ("blue", "green", "red")  # as a colour camera's are stored


class Nd2File(SeriesFile):
    format_name, library = "ND2", "nd2"

    @staticmethod
    def recognises(start: bytes) -> bool:
        return start.startswith(b"\xda\xce\xbe\n")

    def _parse(self, library: Any) -> list[Series]:
        with library.ND2File(self.path) as file:
            self._file, self._shape = file, (file.attributes.heightPx, file.attributes.widthPx)
            # Its frames run through loops. Time and depth are axes, and each step of any other loop is a series.
            self._loops = {axis: length for axis, length in file.sizes.items() if axis not in "CYXS"}
            self._n_recorded, channels = file.attributes.sequenceCount, file.metadata.channels
            names = [each.channel.name for each in channels]
            self._n_channels = file.sizes.get("C", 1)
            names = names if len(names) == self._n_channels else [""] * self._n_channels
            names = colour_names(names, _COLOURS) if "S" in file.sizes else names
            header = header_of(file.dtype, names, file.attributes.bitsPerComponentSignificant)
            points = [each for loop in file.experiment if loop.type == "XYPosLoop" for each in loop.parameters.points]
        volume = channels[0].volume
        calibrations = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
        steps = {axis: step_of(step, "um") for axis, step, is_known in calibrations if is_known}
        sizes = {axis: length for axis, length in self._loops.items() if axis in "TZ"}
        others = {axis: length for axis, length in self._loops.items() if axis not in sizes}
        places = (dict(zip(others, each, strict=True)) for each in np.ndindex(*others.values()))
        return [
            Series(points[at["P"]].name or "" if "P" in at else "", sizes, header, partial(self._levels, at), steps)
            for at in places
        ]

    def _levels(self, of_series: dict[str, int], t: int, z: int) -> list[Level]:
        place, number = of_series | {"T": t, "Z": z}, 0
        for axis, length in self._loops.items():
            number = number * length + place[axis]
        if number >= self._n_recorded:  # nd2 would give zeros
            raise ImageError("its recording was stopped before this frame")
        return [Level(self._shape, partial(self._read, number))]

    def _read(self, number: int, window: Window) -> np.ndarray:
        with self._lock, self._file:
            frame = self._file.read_frame(number).reshape(self._n_channels, *self._shape, -1)
            # A copy, since the frame is mapped from the file, which is about to be closed.
            values = np.array(np.moveaxis(frame, 0, 2)[window.slices], order="C")
            del frame
        return values.reshape(*window.shape, -1)

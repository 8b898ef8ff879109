"""OME-Zarr 0.4 and 0.5, through zarr. Each field of a plate, and each image of a collection, is a series."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import count, takewhile
from typing import Any

import numpy as np

from segkit.errors import ImageError
from segkit.io.readers.microscopes.series_file import Level, Series, SeriesFile, header_of, step_of
from segkit.io.windows import Window

_BY_TYPE = {"time": "T", "channel": "C"}


def _facts(group: Any) -> dict[str, Any]:
    """Version 0.5 keeps under one key what 0.4 has at the top."""
    attributes = group.attrs.asdict()
    return attributes.get("ome", attributes)


def _images_in(group: Any) -> Iterator[Any]:
    facts = _facts(group)
    if "multiscales" in facts:
        yield group
        return
    if "plate" in facts:
        paths = [well["path"] for well in facts["plate"]["wells"]]
    elif "well" in facts:
        paths = [image["path"] for image in facts["well"]["images"]]
    else:  # bioformats2raw numbers its images
        paths = list(takewhile(group.__contains__, map(str, count()))) if "bioformats2raw.layout" in facts else []
    for path in paths:
        yield from _images_in(group[path])


def _letters(axes: list[dict[str, str]]) -> list[str]:
    """By their names where those are the usual ones, and otherwise by their types and their order."""
    named = [axis["name"].upper() for axis in axes]
    if set(named) <= set("TCZYX"):
        return named
    in_space = iter("ZYX"[-sum(axis.get("type") == "space" for axis in axes) :])
    return [next(in_space) if axis.get("type") == "space" else _BY_TYPE.get(axis.get("type", ""), "C") for axis in axes]


def _read(array: Any, letters: list[str], t: int, z: int, window: Window) -> np.ndarray:
    where = dict(zip("YX", window.slices, strict=True), T=t, Z=z, C=slice(None))
    values, kept = array[tuple(map(where.get, letters))], [letter for letter in letters if letter in "YXC"]
    return np.atleast_3d(values.transpose([kept.index(letter) for letter in "YXC" if letter in kept]))


def _levels(arrays: list[Any], letters: list[str], t: int, z: int) -> list[Level]:
    """A level with fewer slices gives the one that covers the depth."""
    levels, n_slices = [], dict(zip(letters, arrays[0].shape, strict=True)).get("Z", 1)
    for array in arrays:
        sizes = dict(zip(letters, array.shape, strict=True))
        own_z = min(z // round(n_slices / sizes.get("Z", 1)), sizes.get("Z", 1) - 1)
        levels.append(Level((sizes["Y"], sizes["X"]), partial(_read, array, letters, t, own_z)))
    return levels


def _series_of(group: Any) -> Series:
    facts = _facts(group)
    pyramid = facts["multiscales"][0]
    if not all(isinstance(axis, dict) for axis in pyramid.get("axes", [None])):
        raise ImageError(f"it is OME-Zarr {pyramid.get('version')}, but only 0.4 and 0.5 are read")
    letters, arrays = _letters(pyramid["axes"]), [group[level["path"]] for level in pyramid["datasets"]]
    sizes = dict(zip(letters, arrays[0].shape, strict=True))
    changes = (each for part in (pyramid["datasets"][0], pyramid) for each in part.get("coordinateTransformations", []))
    scales = [each["scale"] for each in changes if "scale" in each]
    steps = {
        letter: step_of(math.prod(scale[number] for scale in scales), axis.get("unit") or "")
        for number, (letter, axis) in enumerate(zip(letters, pyramid["axes"], strict=True))
    }
    names = [str(channel.get("label") or "") for channel in facts.get("omero", {}).get("channels", [])]
    header = header_of(arrays[0].dtype, names if len(names) == sizes.get("C", 1) else [""] * sizes.get("C", 1))
    name = group.path if "/" in group.path else pyramid.get("name") or ""  # a field's path names its well
    stacked = {letter: length for letter, length in sizes.items() if letter in "TZ"}
    return Series(name, stacked, header, partial(_levels, arrays, letters), steps)


class OmeZarrFile(SeriesFile):
    """It is a folder."""

    format_name, library = "OME-Zarr", "zarr"
    is_tiled = True

    @staticmethod
    def recognises(start: bytes) -> bool:
        return False

    def _parse(self, library: Any) -> list[Series]:
        root = library.open(self.path, mode="r")
        if not (found := [_series_of(group) for group in _images_in(root)]):
            raise ImageError("it is Zarr without OME's description of an image: pass its array, from zarr.open")
        return found

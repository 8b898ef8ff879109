"""Zeiss's CZI, through czifile. Each scene is a series, with the tiles of its mosaic in their places."""

import math
from collections import defaultdict
from functools import partial
from typing import Any
from xml.etree import ElementTree

import numpy as np

from segkit.errors import ImageError, warn
from segkit.io.readers.microscopes.czi_blocks import Subblock, pixels_of, subblock_of
from segkit.io.readers.microscopes.series_file import (
    Level,
    Series,
    SeriesFile,
    header_of,
    step_of,
    stream_of,
    unreadable_series,
)
from segkit.io.windows import Window

_COLOURS = ("red", "green", "blue")
_Placed = list[tuple[Subblock, slice]]  # each with the bands that it fills


def _ratio(block: Subblock) -> float:
    """How many times smaller it is stored. The longer side is the less rounded."""
    return max(block.area.shape) / max(block.shape[:2])


def _by_shrinking(blocks: list[Subblock]) -> dict[int, list[Subblock]]:
    """A pyramid's levels shrink by the powers of one number, which the narrow blocks at the edges only come near."""
    base, levels = min((round(_ratio(each)) for each in blocks if _ratio(each) >= 1.5), default=2), defaultdict(list)
    for block in blocks:
        power = round(math.log(_ratio(block), base))
        if power > 0 or block.shape[:2] == block.area.shape:
            levels[base**power].append(block)
    return dict(sorted(levels.items()))


def _numbered(blocks: list[Subblock], axis: str) -> dict[int, int]:
    return {place: number for number, place in enumerate(sorted({block.place.get(axis, 0) for block in blocks}))}


class CziFile(SeriesFile):
    format_name, library = "CZI", "czifile"
    is_tiled = True

    @staticmethod
    def recognises(start: bytes) -> bool:
        return start.startswith(b"ZISRAWFILE")

    def _parse(self, library: Any) -> list[Series]:
        self._file = library.CziFile(stream_of(self.path))
        if self._file.header.file_part or any(entry.file_part for entry in self._file.subblock_directory):
            raise ImageError("it is a CZI in several parts: save it from ZEN as one file")
        self._xml = ElementTree.fromstring(self._file.metadata() or "<none/>")
        by_series: dict[tuple[int, str], list[Subblock]] = defaultdict(list)
        for block in sorted(map(subblock_of, self._file.subblock_directory), key=lambda block: block.place["M"]):
            # Any further axis, such as a light sheet's views, makes series too.
            others = (f" {axis}{at:02}" for axis, at in sorted(block.place.items()) if axis not in "SMCTZ" and at)
            by_series[block.place["S"], "".join(others)].append(block)
        scenes = self._xml.iterfind("Metadata/Information/Image/Dimensions/S/Scenes/Scene")
        names = {scene.get("Index"): scene.get("Name", "") for scene in scenes}
        return [
            self._series_of((names.get(str(scene), "") + others).strip(), blocks)
            for (scene, others), blocks in sorted(by_series.items())
        ]

    def _bands(self, blocks: list[Subblock]) -> tuple[list[str], dict[int, slice]]:
        """Their names, and those of each channel."""
        described = self._xml.iterfind("Metadata/Information/Image/Dimensions/Channels/Channel")
        given = dict(enumerate(channel.get("Name", "") for channel in described))
        is_colour = {block.place.get("C", 0): block.shape[2] > 1 for block in blocks}
        names, bands = list[str](), {}
        for channel in sorted(is_colour):
            name = given.get(channel, "")
            colours = [f"{name} {each}".strip() if len(is_colour) > 1 else each for each in _COLOURS]
            own = colours if is_colour[channel] else [name]
            bands[channel] = slice(len(names), len(names) + len(own))
            names += own
        return names, bands

    def _series_of(self, name: str, blocks: list[Subblock]) -> Series:
        pyramid = _by_shrinking(blocks)
        if not (full := pyramid.get(1)):
            return unreadable_series(name, "is stored at another size than it is shown: export it as OME-TIFF")
        times, slices, (names, bands) = _numbered(full, "T"), _numbered(full, "Z"), self._bands(full)
        corners = np.array([block.area for block in full])
        whole = Window(*corners[:, :2].min(axis=0).tolist(), *corners[:, 2:].max(axis=0).tolist())
        depth = self._xml.findtext("Metadata/Information/Image/ComponentBitCount")
        header = header_of(np.result_type(*{block.dtype for block in full}), names, int(depth) if depth else None)
        frames: dict[tuple[Any, Any], dict[int, _Placed]] = defaultdict(lambda: defaultdict(list))
        for shrink, level in pyramid.items():
            for block in level:
                t, z, channel = (block.place.get(axis, 0) for axis in "TZC")
                frames[times.get(t), slices.get(z)][shrink].append((block, bands[channel]))

        def levels(t: int, z: int) -> list[Level]:
            if 1 not in frames[t, z]:
                raise ImageError("nothing was recorded at this time and depth")
            if len({own.start for _, own in frames[t, z][1]}) < len(bands):
                warn(f"{self.path}: some channels were not recorded at every time and depth, and are 0 there")
            return [
                Level(
                    (math.ceil(whole.shape[0] / shrink), math.ceil(whole.shape[1] / shrink)),
                    partial(self._read, placed, whole, shrink, header.values),
                )
                for shrink, placed in frames[t, z].items()
            ]

        distances = self._xml.iterfind("Metadata/Scaling/Items/Distance")
        steps = {each.get("Id", ""): step_of(each.findtext("Value"), "m") for each in distances}
        return Series(name, {"T": len(times), "Z": len(slices)}, header, levels, steps)

    def _read(self, placed: _Placed, whole: Window, shrink: int, like: np.ndarray, window: Window) -> np.ndarray:
        """Where tiles overlap, the later one is on top, as in ZEN."""
        values, is_gap = np.zeros((*window.shape, like.shape[2]), like.dtype), np.ones(window.shape, bool)
        for block, bands in placed:
            top, left = (block.area.top - whole.top) // shrink, (block.area.left - whole.left) // shrink
            if not Window(top, left, top + block.shape[0], left + block.shape[1]).overlap(window).size:
                continue
            with self._lock:
                pixels = pixels_of(block, self._file)
            area = Window(top, left, top + pixels.shape[0], left + pixels.shape[1])
            shared = area.overlap(window)
            values[*shared.inside(window), bands], is_gap[shared.inside(window)] = pixels[shared.inside(area)], False
        return np.ma.array(values, mask=np.broadcast_to(is_gap[..., None], values.shape)) if is_gap.any() else values

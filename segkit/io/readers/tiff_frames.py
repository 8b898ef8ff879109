"""Which of a TIFF file's pages make the picture that is wanted: its frame, its channels, its mask and its pyramid."""

import json
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import chosen_frame
from segkit.io.rasters.stacks import Sizes

SLIDE_KINDS = ("svs", "ndpi", "scn", "bif", "qpi", "philips")
_SIDE_PICTURES = ("label", "macro", "thumbnail", "overview")


class Plane(NamedTuple):
    page: Any
    skipped: int = 0  # in a stack that has a single page, how many planes lie between the page's own and this one


class Picture(NamedTuple):
    """One frame at one size."""

    planes: list[Plane]  # one for each channel, or one that holds them all
    mask: Any = None  # a page

    @property
    def page(self) -> Any:
        return self.planes[0].page


@contextmanager
def reopened(tiff: Any) -> Iterator[Any]:
    """The handle of a parsed file, which is open only for this block, and for one thread at a time."""
    with tiff.filehandle.lock:
        tiff.filehandle.open()
        try:
            yield tiff.filehandle
        finally:
            tiff.filehandle.close()


def _area(page: Any) -> int:
    return page.imagelength * page.imagewidth


def _pages_in(parent: Any) -> list[Any]:
    """Of a file or a page, with all their tags: once tifffile has grouped pages, it hands out lighter stand-ins."""
    return [page.aspage() for page in parent.pages or ()]


def _full_size_pages(pages: list[Any]) -> list[Any]:
    """One page for each frame. Previews come before the picture, after it, or hold it as a child."""
    families = [[page, *_pages_in(page)] for page in pages if not page.is_mask]
    largest = [max(family, key=_area) for family in families] or pages[:1]
    return [page for page in largest if not page.is_reduced] or [max(largest, key=_area)]


def _planes_behind(tiff: Any, page: Any) -> int:
    """ImageJ, MetaMorph and tifffile may give a whole stack one page, and say elsewhere how long it is."""
    if tiff.is_imagej:
        counts = tiff.imagej_metadata
        return counts.get("images") or counts.get("slices", 1) * counts.get("frames", 1)
    if tiff.is_stk:
        return tiff.stk_metadata["NumberPlanes"]
    if '"truncated": true' in (page.shaped_description or ""):
        return math.prod(json.loads(page.shaped_description)["shape"]) // page.size
    return 1


def _has_lost_pages(tiff: Any) -> bool:
    """The last page of a whole file points to no further one."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return tiff.filehandle.read(tiff.tiff.offsetsize) != struct.pack(tiff.tiff.offsetformat, 0)


def _is_smaller_copy(other: Any, page: Any) -> bool:
    shrink = page.imagewidth / other.imagewidth
    keeps_shape = abs(page.imagelength / shrink - other.imagelength) <= 1 + page.imagelength / page.imagewidth
    is_alike = (other.samplesperpixel, other.dtype) == (page.samplesperpixel, page.dtype)
    return shrink > 1 and keeps_shape and is_alike and not other.is_mask


def levels_of_page(page: Any) -> list[Picture]:
    copies = sorted((each for each in _pages_in(page) if _is_smaller_copy(each, page)), key=_area, reverse=True)
    return [Picture([Plane(each)]) for each in (page, *copies)]


def _plain_frames(tiff: Any) -> list[list[Picture]]:
    """Each frame's levels, in a file that says nothing of its pages. Each is a frame, a smaller copy or a mask."""
    pages = _pages_in(tiff)
    main, *later = _full_size_pages(pages)
    if later:
        return [[Picture([Plane(page)])] for page in (main, *later)]
    n_planes, others = _planes_behind(tiff, main), [*pages, *_pages_in(main)]
    masks = {page.shape: page for page in others if page.is_mask}
    copies = [page for page in others if n_planes == 1 and _is_smaller_copy(page, main)]
    levels = main, *sorted(copies, key=_area, reverse=True)
    return [
        [Picture([Plane(page, skipped)], masks.get((page.imagelength, page.imagewidth))) for page in levels]
        for skipped in range(n_planes)
    ]


def main_series(tiff: Any) -> list[Any]:
    """A *series* is tifffile's name for the pages of one image. A slide's photographs of itself are left out."""
    wanted = [each for each in tiff.series if not each.name.lower().startswith(_SIDE_PICTURES)] or tiff.series
    if tiff.series[0].kind in SLIDE_KINDS:
        return [max(wanted, key=lambda each: _area(each.keyframe))]
    return [each for each in wanted if each.is_pyramidal] or wanted


def _page_axes(series: Any) -> list[tuple[str, int]]:
    """The name and length of each axis along which its pages run."""
    return list(zip(series.axes, series.shape, strict=True))[: series.ndim - series.keyframe.ndim]


def _page_numbers(series: Any) -> list[list[int]]:
    """For each frame, where its channels are among the series' pages."""
    axes = _page_axes(series)
    numbers = np.arange(math.prod(length for _, length in axes)).reshape([length for _, length in axes])
    numbers = np.moveaxis(numbers, series.axes.index("C"), -1) if "C" in dict(axes) else numbers[..., None]
    return numbers.reshape(-1, numbers.shape[-1]).tolist()


def _plane_of(series: Any, number: int) -> Plane:
    if series.is_truncated:
        return Plane(series.keyframe, number)
    if (page := series[number]) is None:
        raise ImageError("it is truncated, or lacks this frame's page")
    return Plane(page.aspage())


def _described_frames(tiff: Any, mains: list[Any]) -> list[tuple[Any, list[int]]]:
    """Each frame's series and page numbers, where the file's description accounts for its pages."""
    frames = [(series, numbers) for series in mains for numbers in _page_numbers(series)]
    if any("C" in each.axes or each.is_pyramidal or each.kind in SLIDE_KINDS for each in mains):
        is_spread_over_files = tiff.is_ome and len(tiff.pages) < sum(len(numbers) for _, numbers in frames)
        return [] if is_spread_over_files else frames
    return frames if len(mains) == 1 < len(frames) == len(tiff.pages) else []


class Layout:
    """All of a file's frames. Call it only while the file is open."""

    def __init__(self, tiff: Any) -> None:
        if not tiff.pages:
            raise ImageError("it is truncated before its first page")
        self._tiff, self._is_cut = tiff, _has_lost_pages(tiff)
        is_described = tiff.is_ome or tiff.is_imagej or tiff.is_shaped or set(tiff.flags) & set(SLIDE_KINDS)
        mains = main_series(tiff) if is_described and not self._is_cut else []
        self._described = _described_frames(tiff, mains)
        self._plain = [] if self._described else _plain_frames(tiff)
        named = self._named_sizes(mains)
        # Frames that no axis describes are slices, as they are to ImageJ.
        self.names_axes, self.series = bool(named), named or [{"Z": self._count}]
        self.names = [each.name for each in mains] if len(self.series) > 1 else [""]

    @property
    def _count(self) -> int:
        """A cut file's length is unknown."""
        return 1 if self._is_cut else len(self._described or self._plain)

    def _named_sizes(self, mains: list[Any]) -> list[Sizes]:
        tiff = self._tiff
        names_axes = mains and (tiff.is_ome or tiff.is_imagej or (tiff.is_shaped and len(tiff.series) == 1))
        named = [dict(_page_axes(each)) for each in mains] if names_axes else []
        n_named = sum(math.prod(sizes.values()) // sizes.get("C", 1) for sizes in named)
        return named if n_named == self._count and all(sizes.keys() <= set("CZT") for sizes in named) else []

    def levels(self, frame: int | None) -> list[Picture]:
        """The frame at full size, and then its pyramid's smaller copies. If there is only one, `frame` counts pages."""
        if len(self._described) > 1 or (self._described and frame is None):
            series, numbers = self._described[chosen_frame(len(self._described), frame)]
            levels = [level for level in series.levels if _page_axes(level) == _page_axes(series)]
            return [Picture([_plane_of(level, number) for number in numbers]) for level in levels]
        self._plain = self._plain or _plain_frames(self._tiff)
        if self._is_cut and (frame is None or self._plain[0][0].page.is_reduced):
            raise ImageError("it is truncated, and has lost pages: frame (--frame) reads one that is left")
        return self._plain[chosen_frame(len(self._plain), frame)]

"""Which of a TIFF file's pages make the picture that is wanted: its frame, its channels, its mask and its pyramid."""

import json
import math
import struct
from typing import Any, NamedTuple

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import chosen_frame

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


def _area(page: Any) -> int:
    return page.imagelength * page.imagewidth


def _pages(tiff: Any) -> list[Any]:
    """With all their tags: once tifffile has grouped pages, it hands out lighter stand-ins."""
    return [page.aspage() for page in tiff.pages]


def _children(page: Any) -> list[Any]:
    return [child.aspage() for child in page.pages or ()]


def _full_size_pages(tiff: Any) -> list[Any]:
    """One page for each frame. Previews come before the picture, after it, or hold it as a child."""
    families = [[page, *_children(page)] for page in _pages(tiff) if not page.is_mask]
    largest = [max(family, key=_area) for family in families] or [tiff.pages.first]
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


def _plain_levels(tiff: Any, frame: int | None) -> list[Picture]:
    """Of a file that says nothing of its pages, each of which is then a frame, a smaller copy or a mask."""
    pages = _full_size_pages(tiff)
    if _has_lost_pages(tiff) and (frame is None or pages[0].is_reduced):
        raise ImageError("it is truncated, and has lost pages: frame (--frame) reads one that is left")
    if len(pages) > 1:
        return [Picture([Plane(pages[chosen_frame(len(pages), frame)])])]
    main, n_planes = pages[0], _planes_behind(tiff, pages[0])
    others = [*_pages(tiff), *_children(main)]
    masks = {page.shape: page for page in others if page.is_mask}
    copies = [page for page in others if n_planes == 1 and _is_smaller_copy(page, main)]
    return [
        Picture([Plane(page, chosen_frame(n_planes, frame))], masks.get((page.imagelength, page.imagewidth)))
        for page in (main, *sorted(copies, key=_area, reverse=True))
    ]


def main_series(tiff: Any) -> list[Any]:
    """A *series* is tifffile's name for the pages of one image. A slide's photographs of itself are left out."""
    wanted = [each for each in tiff.series if not each.name.lower().startswith(_SIDE_PICTURES)] or tiff.series
    if tiff.series[0].kind in SLIDE_KINDS:
        return [max(wanted, key=lambda each: _area(each.keyframe))]
    return [each for each in wanted if each.is_pyramidal] or wanted


def _page_numbers(series: Any) -> np.ndarray:
    """(frames, channels) indices among the series' pages."""
    axes = series.axes[: series.ndim - series.keyframe.ndim]
    numbers = np.arange(math.prod(series.shape[: len(axes)])).reshape(series.shape[: len(axes)])
    if "C" not in axes:
        return numbers.reshape(-1, 1)
    return np.moveaxis(numbers, axes.index("C"), -1).reshape(-1, series.shape[axes.index("C")])


def _plane_of(series: Any, number: int) -> Plane:
    if series.is_truncated:
        return Plane(series.keyframe, number)
    if series[number] is None:
        raise ImageError("it is truncated, or keeps some channels in other files: frame (--frame) reads one")
    return Plane(series[number].aspage())


def _described_levels(tiff: Any, frame: int | None) -> list[Picture] | None:
    """Of a slide or a file with channels. None for any other."""
    is_described = tiff.is_ome or tiff.is_imagej or tiff.is_shaped or set(tiff.flags) & set(SLIDE_KINDS)
    if not is_described or _has_lost_pages(tiff):
        return None
    mains = main_series(tiff)
    if not any("C" in each.axes or each.is_pyramidal or each.kind in SLIDE_KINDS for each in mains):
        return None
    frames = [(series, index) for series in mains for index in range(len(_page_numbers(series)))]
    is_spread_over_files = tiff.is_ome and len(tiff.pages) < sum(_page_numbers(series).size for series in mains)
    if is_spread_over_files or (frame is not None and len(frames) == 1):  # `frame` then counts pages
        return None
    series, index = frames[chosen_frame(len(frames), frame)]
    return [
        Picture([_plane_of(level, number) for number in _page_numbers(level)[index].tolist()])
        for level in series.levels
    ]


def find_levels(tiff: Any, frame: int | None) -> list[Picture]:
    """The wanted frame at full size, and then its pyramid's smaller copies."""
    if not tiff.pages:
        raise ImageError("it is truncated before its first page")
    return _described_levels(tiff, frame) or _plain_levels(tiff, frame)

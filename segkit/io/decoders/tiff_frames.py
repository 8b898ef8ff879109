"""Which of a TIFF file's pages are frames, and which one is wanted."""

import json
import math
import struct
from typing import Any, NamedTuple

from segkit.errors import ImageError
from segkit.io.decoded import chosen_frame


class Frame(NamedTuple):
    page: Any
    plane: int = 0  # in a stack that has a single page, how many planes lie between the page's own and this one


def _area(page: Any) -> int:
    return page.imagelength * page.imagewidth


def _full_size_pages(tiff: Any) -> list[Any]:
    """One page for each frame. Previews come before the picture, after it, or hold it as a child."""
    families = [[page, *(page.pages or ())] for page in tiff.pages if not page.is_mask]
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


def find_frame(tiff: Any, frame: int | None) -> Frame:
    pages = _full_size_pages(tiff)
    if _has_lost_pages(tiff) and (frame is None or pages[0].is_reduced):
        raise ImageError("it is truncated, and has lost pages: frame (--frame) reads one that is left")
    if len(pages) > 1:
        return Frame(pages[chosen_frame(len(pages), frame)])
    return Frame(pages[0], plane=chosen_frame(_planes_behind(tiff, pages[0]), frame))

"""TIFF, through tifffile."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import ORIENTATION_TAG, Decoded, Roles
from segkit.io.depth import white_at
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.placement import GEO_TAGS, Placement, read_placement
from segkit.io.rasters.stacks import Sizes
from segkit.io.readers import headers
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import MemoryReader, Reader
from segkit.io.readers.tiff_frames import Layout, Picture, Plane, levels_of_page, reopened
from segkit.io.readers.tiff_metadata import Ome, Stated, stated_of
from segkit.io.readers.tiff_pixels import JPEG, needs_libtiff, read_plane
from segkit.io.reading import Reading
from segkit.io.windows import Window

_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_COLOUR_CHANNELS = {"MINISWHITE": 1, "MINISBLACK": 1, "PALETTE": 1, "RGB": 3, "YCBCR": 3, "SEPARATED": 4}
_JPEG2000, _WEBP = (33003, 33004, 33005, 34712), (34927, 50001)
_LERC = 34887
_PREMULTIPLIED = 1
_METADATA_TAG, _NODATA_TAG = 42112, 42113  # GDAL's
_RPC_TAG = 50844
_BAND_COLOUR = re.compile(r'<Item name="COLORINTERP" sample="(\d+)"[^>]*>(\w+)<')


def _check_whole(plane: Plane) -> None:
    ends = np.add(plane.page.dataoffsets, plane.page.databytecounts, dtype=np.uint64, casting="unsafe")
    if not len(ends) or int(ends.max()) + plane.skipped * plane.page.nbytes > plane.page.parent.filehandle.size:
        raise ImageError("it is truncated")


def _is_lossy(page: Any) -> bool:
    if page.compression not in (*_JPEG2000, *_WEBP):
        return page.compression in JPEG
    size, offset = max(zip(page.databytecounts, page.dataoffsets, strict=True))  # any chunk that is not empty
    page.parent.filehandle.seek(offset)
    chunk = page.parent.filehandle.read(size)
    return headers.webp_is_lossy(chunk) if page.compression in _WEBP else headers.jpeg2000_header(chunk).is_lossy


def _palette(page: Any) -> np.ndarray:
    palette = page.colormap.T
    # Entries should have 16 bits. Some writers leave them at 8, and others widen them by 256 or by 257.
    if palette.max() <= 255:
        return palette.astype(np.uint8)
    is_widened = not (palette % 256).any() or not (palette % 257).any()
    return (palette >> 8).astype(np.uint8) if is_widened else palette


def _declared_white(page: Any, ome_depth: int) -> int | None:
    if page.dtype.kind not in "iu":
        return None
    stored_depth = int(np.max(page.bitspersample))
    if stored_depth != 8 * page.dtype.itemsize:
        return white_at(stored_depth)
    if stored_depth == 8:
        return None
    # Some writers give the largest value that occurs, so it is rounded up to a whole depth.
    tagged_depth = int(np.max(page.tags.valueof("MaxSampleValue", 0))).bit_length()
    depths = [depth for depth in (tagged_depth, ome_depth) if 0 < depth <= stored_depth]
    return white_at(min(depths)) if depths else None


def _undo_premultiplication(values: np.ndarray, roles: Roles, white: int | None) -> None:
    is_float = values.dtype.kind == "f"
    opaque = 1 if is_float else np.iinfo(values.dtype).max
    if white is not None and values.max() <= white:
        opaque = white
    colours, alpha = values[..., list(roles.colours)], values[..., roles.alpha, None]
    straight = np.minimum(colours * (opaque / np.maximum(alpha, 1e-9, dtype=float)), opaque)
    values[..., list(roles.colours)] = straight if is_float else np.rint(straight)


def _roles(picture: Picture, n_channels: int) -> Roles:
    """`n_channels` is what the colour model has. A lone further band that is not alpha may be mere padding."""
    page = picture.page
    n_bands = len(picture.planes) * page.samplesperpixel
    if len(picture.planes) > 1:
        return Roles(tuple(range(n_bands)))
    alpha = next((n_channels + index for index, kind in enumerate(page.extrasamples) if kind), None)
    alpha = alpha if alpha is not None and alpha < n_bands else None
    if n_bands <= n_channels + 1:
        return Roles(tuple(range(min(n_channels, n_bands))), alpha)
    # Some writers mark every band past the colour model's as alpha.
    alpha = alpha if np.count_nonzero(page.extrasamples) == 1 else None
    return Roles(tuple(band for band in range(n_bands) if band != alpha), alpha)


def _nodata(page: Any) -> float | None:
    try:
        return float(page.tags.valueof(_NODATA_TAG, "").replace(",", "."))
    except (ValueError, AttributeError):
        return None


def _describe(picture: Picture, ome_depth: int) -> Decoded:
    """All but the pixels."""
    page = picture.page
    model = getattr(page.photometric, "name", "unknown")
    if model not in _COLOUR_CHANNELS:
        raise ImageError(f"its colour model is {model}: convert it to RGB")
    if page.imagedepth > 1:
        raise ImageError(f"it is a stack of shape {page.shape}, not a grey or colour image: save one plane")
    if page.dtype is not None and page.dtype.kind == "c":
        raise ImageError("it holds complex numbers: save their magnitude")
    for plane in picture.planes:
        _check_whole(plane)
    roles = _roles(picture, _COLOUR_CHANNELS[model])
    declared = _BAND_COLOUR.findall(str(page.tags.valueof(_METADATA_TAG, "")))
    usual = dict(enumerate(("red", "green", "blue"))) if _COLOUR_CHANNELS[model] == 3 else {}
    roles = roles.in_declared_order(usual | {int(band): colour for band, colour in declared})
    is_picture = len(roles.colours) == _COLOUR_CHANNELS[model]
    has_palette = is_picture and model == "PALETTE"
    dtype = np.uint8 if has_palette and page.dtype == bool else page.dtype
    return Decoded(
        np.empty((0, 0, len(picture.planes) * page.samplesperpixel), dtype),
        palette=_palette(page) if has_palette else None,
        white=_declared_white(page, ome_depth),
        orientation=page.tags.valueof(ORIENTATION_TAG, 1),
        profile=page.tags.valueof("InterColorProfile") if is_picture else None,
        is_cmyk=is_picture and model == "SEPARATED",
        is_lossy=model == "YCBCR" or _is_lossy(page),
        is_negative=is_picture and model == "MINISWHITE",
        roles=Roles((0,)) if has_palette else roles,
        is_alpha_certain=page.extrasamples[:1] == (_PREMULTIPLIED,),
        nodata=_nodata(page),
    )


class _TiffReader(Reader):
    """Of the first of these levels."""

    def __init__(self, levels: list[Picture], ome_depth: int) -> None:
        self._picture, *self._smaller = levels
        page, self._ome_depth = self._picture.page, ome_depth
        self.shape, self.is_tiled = (page.imagelength, page.imagewidth), bool(page.is_tiled)
        with reopened(page.parent):
            self.header = _describe(self._picture, ome_depth)
        # tifffile fills in LERC's own masks, and tiles that were left unwritten.
        has_gaps = self.header.nodata is not None and not all(page.databytecounts)
        self.has_unread_gaps = page.compression == _LERC or has_gaps

    def read(self, window: Window) -> Decoded:
        header, mask = self.header, self._picture.mask
        planes = [read_plane(plane, window) for plane in self._picture.planes]
        values = planes[0] if len(planes) == 1 else np.dstack(planes)
        if header.palette is not None:
            values = values.astype(header.values.dtype, copy=False)
        elif header.is_alpha_certain and header.band_roles().alpha is not None:
            _undo_premultiplication(values, header.band_roles(), header.white)
        is_shown = None if mask is None else read_plane(Plane(mask), window)[..., 0] != 0
        return replace(header, values=values, mask=is_shown)

    def _smaller_copies(self) -> list[Reader]:
        levels = [level for level in self._smaller if not needs_libtiff(level.page)]
        return [_TiffReader(levels[first:], self._ome_depth) for first in range(len(levels))]


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """tifffile complains of float32's usual nodata value, which is read here without its help."""
    return "GDAL_NODATA" not in record.getMessage()


class TiffFile(ImageFile):
    reads_windows = True

    def __init__(self, path: Path, start: bytes) -> None:
        import tifffile

        super().__init__(path, start)
        logging.getLogger("tifffile").addFilter(_is_worth_logging)
        with tifffile.TiffFile(path, _multifile=False) as self._tiff:
            self._tiff.filehandle.set_lock(True)
            self._layout, self.ome = Layout(self._tiff), Ome(self._tiff, path)
            self.has_own_place = any(code in self._tiff.pages.first.tags for code in (*GEO_TAGS, _RPC_TAG))
        self.described_in = self.ome.described_in
        self._levels_by_frame: dict[int | None, list[Picture]] = {}

    @staticmethod
    def recognises(start: bytes) -> bool:
        return start.startswith(_STARTS)

    def _levels(self, frame: int | None) -> list[Picture]:
        if frame not in self._levels_by_frame:
            with reopened(self._tiff):
                self._levels_by_frame[frame] = self._layout.levels(frame)
        return self._levels_by_frame[frame]

    def series(self) -> list[Sizes]:
        return self._layout.series

    def series_names(self) -> list[str]:
        return self._layout.names

    def open_frame(self, reading: Reading) -> Reader:
        levels = self._levels(reading.frame)
        reader = _TiffReader(levels, self.ome.depth)
        reader.header.names = self._stated(reading.frame).channel_names
        return MemoryReader(reader.read_whole(reading)) if needs_libtiff(levels[0].page) else reader

    def has_bare_grey_pages(self) -> bool:
        """Of one shape, with no axis that says what they are."""
        pages = [self._levels(frame)[0].page for frame in range(self.n_frames)]
        is_alike = len({page.shape for page in pages}) == 1 and pages[0].samplesperpixel == 1
        return is_alike and not self._layout.names_axes and not self.has_own_place

    def open_page(self, number: int) -> Reader:
        """With its pyramid, for an image that is described elsewhere."""
        with reopened(self._tiff):
            if number >= len(self._tiff.pages):
                raise ImageError("it is truncated")
            levels = levels_of_page(self._tiff.pages[number].aspage())
        return _TiffReader(levels, self.ome.depth)

    def _stated(self, frame: int | None) -> Stated:
        page = self._levels(frame)[0].page
        with reopened(self._tiff):
            return stated_of(self._tiff, page, self.ome)

    def pixel_size(self, frame: int | None) -> PixelSize | None:
        return self._stated(frame).pixel_size

    def z_spacing(self, frame: int | None) -> float | None:
        return self._stated(frame).z_spacing

    def placement(self, frame: int | None = None, shape: tuple[int, int] | None = None) -> Placement:
        """A later frame may have a place of its own."""
        page = self._levels(frame)[0].page if frame else None
        if page is not None and any(code in page.tags for code in GEO_TAGS):
            return read_placement(self.path, shape, f"GTIFF_DIR:off:{page.offset}:{self.path}")
        return super().placement(frame, shape)

"""Label maps as tiled, compressed TIFF, written a strip at a time: GeoTIFF, or a slide viewer's OME pyramid."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support.files import PathLike, atomic_file, write_text
from segkit._support.progress import report
from segkit._support.threads import thread_count
from segkit.io.notes import Note, make_note
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.placement import GEO_TAGS, Placement
from segkit.io.windows import Window

TIFF_SUFFIXES = (".tif", ".tiff")
BLOCK = 256  # the side of the file's tiles
_BLOCKS_AT_A_TIME = 16
_CLASSIC_LIMIT = 2**31  # bytes, before compression
_SIDECAR, _OVERVIEWS = ".aux.xml", ".ovr"
_NODATA_TAG, PAGE_NAME_TAG = 42113, 285


class Layer(NamedTuple):
    """An (H, W) array that need not be in memory."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Window, int], np.ndarray]  # every so-many-th row and column of a window, from its corner
    nodata: int | None
    colours: dict[int, list[int]] | None = None  # by value, for viewers

    @classmethod
    def of_array(cls, values: np.ndarray, nodata: int | None) -> "Layer":
        return cls(values.shape, values.dtype, lambda window, step: values[window.slices][::step, ::step], nodata)


def smallest_type(values: list[int]) -> np.dtype:
    """For classes, which GIS programs show best in few bits."""
    fits = (
        each
        for each in (np.uint8, np.uint16, np.int32)
        if np.iinfo(each).min <= min(values) and max(values) <= np.iinfo(each).max
    )
    return np.dtype(next(fits, np.int64))


def _encoded_place(placement: Placement, nodata: int | None) -> tuple[list[tuple[Any, ...]], str | None]:
    """GDAL encodes the place, for a file of one pixel: as tags, and as a sidecar if the CRS is too odd for those."""
    import rasterio
    import tifffile

    profile = {"crs": placement.crs, "transform": rasterio.Affine(*placement.transform)}
    with tempfile.TemporaryDirectory() as folder:
        path, sidecar = Path(folder, "a.tif"), Path(folder, f"a.tif{_SIDECAR}")
        rasterio.open(path, "w", "GTiff", width=1, height=1, count=1, dtype="uint8", **profile).close()
        with tifffile.TiffFile(path) as file:
            tags = [tag.astuple() for tag in file.pages.first.tags if tag.code in GEO_TAGS]
        tags += [] if nodata is None else [(_NODATA_TAG, "s", 0, str(nodata), True)]
        return tags, sidecar.read_text("utf-8") if sidecar.exists() else None


def _blocks(layer: Layer, step: int, stage: str) -> Iterator[np.ndarray]:
    windows = Window.whole(layer.shape).divided(BLOCK * step, BLOCK * step * _BLOCKS_AT_A_TIME)
    for done, window in enumerate(windows):
        report(stage, done, len(windows))
        strip = layer.read(window, step).astype(layer.dtype, copy=False)
        if window is windows[-1]:  # the writer stops asking after the last block
            report(stage, len(windows), len(windows))
        yield from (np.ascontiguousarray(strip[:, left : left + BLOCK]) for left in range(0, strip.shape[1], BLOCK))


def _steps(shape: tuple[int, ...], pyramid: bool) -> list[int]:
    steps = [1]
    while pyramid and max(shape) > BLOCK * steps[-1]:
        steps.append(2 * steps[-1])
    return steps


def _colouring(layer: Layer) -> dict[str, Any]:
    """Only 8 and 16 bits can have a colour table."""
    if not layer.colours or layer.dtype not in (np.uint8, np.uint16):
        return {"photometric": "minisblack"}
    table = np.zeros((np.iinfo(layer.dtype).max + 1, 3), np.uint16)
    table[list(layer.colours)] = list(layer.colours.values())
    return {"photometric": "palette", "colormap": table.T * 257}


def ome_size(size: PixelSize | None) -> dict[str, float]:
    """OME's unit is the micrometre, unless it names another."""
    return dict(zip(("PhysicalSizeX", "PhysicalSizeY"), size.in_micrometres()[:2], strict=True)) if size else {}


def write_label_tiff(
    path: PathLike, layer: Layer, placement: Placement, note: Note | None, pyramid: bool, size: PixelSize | None = None
) -> None:
    """A pyramid's levels take every second pixel, since a mean of labels is no label. A pixel `size` makes it OME."""
    import tifffile

    steps, text = _steps(layer.shape, pyramid), json.dumps(make_note(note))
    tags, sidecar = _encoded_place(placement, layer.nodata) if placement.is_on_map else ([], None)
    is_ome = (
        not placement.is_on_map
        and (pyramid or size is not None or ".ome." in str(path).lower())
        and layer.dtype.itemsize <= 4
    )
    if is_ome:  # OME's own text fills the description
        first = {
            "subifds": len(steps) - 1,
            "metadata": {"axes": "YX", **ome_size(size)},
            "extratags": [(PAGE_NAME_TAG, "s", 0, text, True)],
        }
    else:
        first = {"description": text, "metadata": None, "extratags": tags}
    is_big = layer.shape[0] * layer.shape[1] * layer.dtype.itemsize > _CLASSIC_LIMIT
    with atomic_file(path) as file, tifffile.TiffWriter(file, bigtiff=is_big, ome=is_ome) as writer:
        for step in steps:
            writer.write(
                _blocks(layer, step, "Writing" if step == 1 else f"Writing 1/{step} size"),
                shape=tuple(-(-side // step) for side in layer.shape),
                dtype=layer.dtype,
                tile=(BLOCK, BLOCK),
                **_colouring(layer),
                compression="zlib",
                compressionargs={"level": 1},
                maxworkers=thread_count(),
                buffersize=2**24,
                **(first if step == 1 else {"subfiletype": 1, "metadata": None}),
            )
    for ending in (_SIDECAR, _OVERVIEWS):  # a GIS would show the replaced file's statistics and overviews
        Path(f"{os.fspath(path)}{ending}").unlink(missing_ok=True)
    if sidecar:
        write_text(f"{os.fspath(path)}{_SIDECAR}", sidecar)

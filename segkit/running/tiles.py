"""One tiled run, from its checks to its result."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from segkit._support import checks
from segkit._support.archive import digest
from segkit._support.extras import require
from segkit._support.files import file_digest
from segkit._support.source import source_digest
from segkit._support.threads import MAX_THREADS
from segkit.formats.aligning import LabelSource, labels_of_array, open_labels
from segkit.io.rasters.gdal_files import related_files
from segkit.io.rasters.raster import Raster
from segkit.io.rasters.readers import ArrayReader
from segkit.methods.method import Method
from segkit.tiling.grid import Grid
from segkit.tiling.label_maps import TiledResult
from segkit.tiling.options import Tiling, checked_side
from segkit.tiling.source import Source
from segkit.tiling.workspace import Workspace, work_folder

_POLYGON_BYTES = 10.0  # for each pixel, generously


def _open_mask(mask: Any, raster: Raster, upright: bool) -> tuple[LabelSource | None, Any]:
    """The mask, and a hash of it."""
    if mask is None:
        return None, None
    if isinstance(mask, str | os.PathLike):
        hashes = [file_digest(path) for path in (mask, *related_files(Path(mask)))]
        return open_labels(Path(mask), raster, role="mask", upright=upright), hashes
    return labels_of_array(mask, raster), ArrayReader(mask, None).fingerprint()


@contextmanager
def labelled_in_tiles(
    method: Method,
    raster: Raster,
    mask: Any,
    beside: Path,
    tiling: Tiling,
    *,
    polygon_files: int = 0,
    upright: bool = True,
) -> Iterator[TiledResult]:
    """The result can be saved inside the block. The work is kept in a hidden folder `beside` the main output."""
    grid = Grid(raster.shape, checked_side(method.default_tile if tiling.tile is None else tiling.tile))
    raster.check_size(tiling.max_pixels)
    if tiling.workers is not None:
        checks.whole_number("workers", tiling.workers, 1, MAX_THREADS)
    if polygon_files:
        require("shapely", "geo", "tracing polygons in tiles")
    raster = method.as_trained(raster)
    mask_source, mask_hash = _open_mask(mask, raster, upright)
    key = digest(
        [source_digest(), type(method).__name__, method.settings(), raster.fingerprint(), mask_hash, grid.side]
    )
    needed = raster.window.size * (method.work_bytes() + polygon_files * _POLYGON_BYTES)
    with work_folder(beside, key, needed) as folder:
        view = method.view(raster)
        view.read(grid.tiles()[0].window._replace(bottom=1, right=1))  # settles the range, which the workers then share
        yield method.run(Source(view, mask_source), grid, Workspace(folder, tiling.workers, tiling.scheduler))

"""One tiled run, from its checks to its result."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from segkit._support import checks
from segkit._support.archive import digest
from segkit._support.extras import require
from segkit._support.files import file_digest
from segkit._support.threads import MAX_THREADS
from segkit.errors import SegkitError
from segkit.formats.aligning import LabelSource, labels_of_array, open_labels
from segkit.io.rasters.gdal_files import related_files
from segkit.io.rasters.raster import Raster
from segkit.io.readers.reader import ArrayReader
from segkit.io.watching import WatchedFiles
from segkit.io.windows import Window
from segkit.methods.method import Method
from segkit.results.label_map import LabelMap
from segkit.tiling.grid import Grid, aligned
from segkit.tiling.source import Source, TileRun
from segkit.tiling.workspace import Workspace, work_folder

_POLYGON_BYTES = 10.0  # for each pixel, generously
_SMALLEST_TILE, _LARGEST_TILE = 64, 16_384


class Tiling(NamedTuple):
    """How the work is divided, and where it runs."""

    tile: int | None = None  # None is the method's default
    workers: int | None = None
    scheduler: str | None = None

    def side(self, method: Method) -> int:
        if method.default_tile is None:
            raise SegkitError("this method cannot work in tiles: leave tile (--tile) out")
        wanted = method.default_tile if self.tile is None else self.tile
        return aligned(checks.whole_number("tile", wanted, _SMALLEST_TILE, _LARGEST_TILE))


def _open_mask(mask: Any, raster: Raster) -> tuple[LabelSource | None, Any]:
    """The mask, and a hash of it."""
    if mask is None:
        return None, None
    if isinstance(mask, str | os.PathLike):
        hashes = [file_digest(path) for path in (mask, *related_files(Path(mask)))]
        return open_labels(Path(mask), raster, role="mask"), hashes
    return labels_of_array(mask, raster), ArrayReader(mask, None).fingerprint()


@contextmanager
def labelled_in_tiles(
    method: Method,
    raster: Raster,
    mask: Any,
    beside: Path,
    tiling: Tiling,
    polygon_files: int,
    corrections: Sequence[Path] = (),
) -> Iterator[LabelMap]:
    """The result can be saved inside the block. The work is kept in a hidden folder `beside` the main output."""
    grid = Grid(raster.shape, tiling.side(method))
    raster.check_size(in_tiles=True)
    if tiling.workers is not None:
        checks.whole_number("workers", tiling.workers, 1, MAX_THREADS)
    if polygon_files:
        require("shapely", "geo", "tracing polygons in tiles")
    inputs = WatchedFiles(Path(each) for each in (raster.path, mask) if isinstance(each, str | os.PathLike))
    mask_source, mask_hash = _open_mask(mask, raster)
    key = digest([method.fingerprint, raster.fingerprint(), mask_hash, grid.side, *map(file_digest, corrections)])
    needed = raster.window.size * (method.work_bytes() + polygon_files * _POLYGON_BYTES)
    with work_folder(beside, key, needed) as folder:
        composite = method.composite(raster)
        composite.read(Window.whole((1, 1)))  # settles the range, which the workers then share
        workspace = Workspace(folder, tiling.workers, tiling.scheduler, inputs)
        yield method.run_in_tiles(TileRun(Source(composite, mask_source), grid, workspace))
        inputs.check()

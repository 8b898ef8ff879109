"""Whole polygons from tiles. Each tile's are traced on their own, and an object's are united after its last tile."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from segkit._support.extras import require
from segkit._support.progress import track
from segkit.io.rasters.raster import Raster
from segkit.results.outlines.features import Totals, feature_totals, gathered, trace_polygons
from segkit.tiling.grid import Tile
from segkit.tiling.stitched import Stitched
from segkit.tiling.workspace import Record


class Batch(NamedTuple):
    """Finished objects. For each: a multipolygon, its totals, and one of its components in the `tile`."""

    tile: Tile
    components: np.ndarray
    geometries: np.ndarray
    totals: Totals


class _Part(NamedTuple):
    """What one tile holds of an object that goes on in others."""

    polygons: np.ndarray
    is_on_frame: np.ndarray
    totals: Totals


def _trace_tile(found: Stitched, raster: Raster, tolerance: float, tile: Tile) -> Record:
    import shapely

    components = found.part_of_tile(tile, tile.window)
    polygons, owners = trace_polygons(components, tolerance, tile.window[:2])
    nothing = None, np.empty((0, 2)), (np.zeros(1, int), np.zeros(1, int))
    _, points, (ring_starts, polygon_starts) = shapely.to_ragged_array(polygons) if len(polygons) else nothing
    outlines = {"points": points.astype(np.int32), "ring_starts": ring_starts, "polygon_starts": polygon_starts}
    totals = feature_totals(tile.window, components, int(components.max()), raster)
    return {**outlines, "owners": owners, **totals._asdict()}


def _united(parts: list[_Part]) -> Any:
    """Only outer rings are united, and the holes put back: a background may have millions."""
    import shapely

    on_frames = np.concatenate([part.polygons[part.is_on_frame] for part in parts])
    inner = np.concatenate([part.polygons[~part.is_on_frame] for part in parts])
    filled = shapely.polygons(shapely.get_exterior_ring(on_frames))
    united = shapely.get_parts(shapely.union_all(filled))
    holes = defaultdict(list)
    for index in np.flatnonzero(shapely.get_num_interior_rings(on_frames)):
        home = 0 if len(united) == 1 else shapely.contains(united, filled[index].representative_point()).argmax()
        holes[home].append(shapely.get_rings(on_frames[index])[1:])
    for home, rings in holes.items():
        own = shapely.get_rings(united[home])
        united[home] = shapely.polygons(own[0], np.concatenate([own[1:], *rings]))
    return shapely.multipolygons(np.concatenate([united, inner]))


def _load(found: Stitched, stage: str, tile: Tile) -> tuple[np.ndarray, np.ndarray, Totals]:
    import shapely

    points, *starts = found.workspace.load(stage, tile, "points", "ring_starts", "polygon_starts")
    owners, *totals = found.workspace.load(stage, tile, "owners", *Totals._fields)
    polygons = (
        shapely.from_ragged_array(shapely.GeometryType.POLYGON, points.astype(float), starts)
        if len(owners)
        else np.empty(0, object)
    )
    return polygons, owners, Totals(*totals)


def whole_polygons(found: Stitched, raster: Raster, tolerance: float) -> Iterator[Batch]:
    shapely = require("shapely", "geo", "tracing polygons in tiles")
    stage, tiles = f"{found.stage}-polygons-{tolerance}", found.grid.tiles()
    found.workspace.run(stage, "Tracing", partial(_trace_tile, found, raster, tolerance), tiles)
    unfinished: dict[int, list[_Part]] = defaultdict(list)
    for tile in track("Writing polygons", tiles):
        polygons, owners, totals = _load(found, stage, tile)
        numbers, joined, last_tiles = found.whole(tile, "numbers", "joined", "last_tiles")
        is_alone = ~np.isin(owners, joined)
        alone = np.unique(owners[is_alone])
        yield Batch(
            tile, alone, gathered(polygons[is_alone], owners[is_alone]), Totals(*(each[alone - 1] for each in totals))
        )

        top, left, bottom, right = tile.window
        is_on_frame = (shapely.bounds(polygons) == (left, top, right, bottom)).any(axis=1)
        for component, start, end in zip(joined, *np.searchsorted(owners, [joined, joined + 1]), strict=True):
            own = Totals(*(each[component - 1].copy() for each in totals))
            unfinished[numbers[component]].append(_Part(polygons[start:end].copy(), is_on_frame[start:end].copy(), own))
        ending = joined[last_tiles == tile.number]
        ending = ending[np.unique(numbers[ending], return_index=True)[1]]
        if len(ending):
            finished = [unfinished.pop(number) for number in numbers[ending]]
            sums = [
                [np.sum(each, axis=0) for each in zip(*(part.totals for part in parts), strict=True)]
                for parts in finished
            ]
            geometries = np.array([_united(parts) for parts in finished], object)
            yield Batch(tile, ending, geometries, Totals(*map(np.array, zip(*sums, strict=True))))

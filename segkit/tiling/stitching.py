"""Joining the tiles' components into whole objects, and numbering those in the raster's reading order.

Two components join if either tile claims the other's pixel, so a disagreement never leaves a border on a tile line.
Only the components that join, called *nodes*, are ever in memory together.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.progress import track
from segkit.errors import SegkitError
from segkit.tiling.components import AREA
from segkit.tiling.grid import Grid, Tile
from segkit.tiling.workspace import Workspace

_COMPONENT_BITS = 32  # a component's name is its tile's number, above its own
_MOST_OBJECTS = 2**31 - 1


class _Nodes(NamedTuple):
    names: np.ndarray  # ascending
    rows: np.ndarray  # of each one's first pixel, in the raster
    totals: np.ndarray


def _named(tile: Tile, components: np.ndarray) -> np.ndarray:
    return components.astype(np.int64) | tile.number << _COMPONENT_BITS


def _of_tile(names: np.ndarray, tile: Tile) -> tuple[slice, np.ndarray]:
    """Where a tile's nodes are among all, and its own numbers for them."""
    span = slice(*np.searchsorted(names, [tile.number << _COMPONENT_BITS, (tile.number + 1) << _COMPONENT_BITS]))
    return span, names[span] & (1 << _COMPONENT_BITS) - 1


def _joins(workspace: Workspace, stage: str, grid: Grid, tile: Tile) -> np.ndarray:
    """(n, 2) names: each of the tile's components, and those whose pixels it claims."""
    claiming, claimed = workspace.load(stage, tile, "claiming_components", "claimed_pixels")
    values, joins_by_value = workspace.load(stage, tile, "values", "joins_by_value")
    joins = [np.empty((0, 2), np.int64)]
    for other in grid.around(tile):
        pixels, components, other_values = workspace.load(
            stage, other, "frame_pixels", "frame_components", "frame_values"
        )
        indices = np.searchsorted(pixels, claimed).clip(max=len(pixels) - 1)
        is_there = (pixels[indices] == claimed) & (components[indices] > 0)
        if joins_by_value:
            is_there &= other_values[indices] == values[claiming]
        joins.append(np.column_stack([_named(tile, claiming[is_there]), _named(other, components[indices[is_there]])]))
    return np.unique(np.vstack(joins), axis=0)


def _first_rows(starts: np.ndarray) -> np.ndarray:
    """Within the tile, for components from 1."""
    return np.repeat(np.arange(len(starts)), starts)


def _describe(workspace: Workspace, stage: str, tiles: list[Tile], names: np.ndarray) -> _Nodes:
    rows, totals = [], []
    for tile in tiles:
        starts, own_totals = workspace.load(stage, tile, "starts", "totals")
        components = _of_tile(names, tile)[1]
        rows.append(_first_rows(starts)[components - 1] + tile.window.top)
        totals.append(own_totals[components])
    return _Nodes(names, np.concatenate(rows), np.concatenate(totals))


def _objects(nodes: _Nodes, joins: np.ndarray, spare: np.ndarray, min_size: int) -> np.ndarray:
    """Each node's object. If the tiles' disagreement leaves one under `min_size`, it makes one of the `spare` joins."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    joins, spare = np.searchsorted(nodes.names, joins), np.searchsorted(nodes.names, spare)
    while True:
        graph = sparse.coo_array((np.ones(len(joins), bool), tuple(joins.T)), shape=(len(nodes.names),) * 2)
        objects = connected_components(graph, directed=False)[1]
        own, other = objects[spare.T]
        is_needed = (np.bincount(objects, nodes.totals[:, AREA])[own] < min_size) & (own != other)
        if not is_needed.any():
            return objects
        joins = np.vstack([joins, spare[is_needed][np.unique(own[is_needed], return_index=True)[1]]])


def _first_nodes(nodes: _Nodes, objects: np.ndarray) -> np.ndarray:
    """For each node, the one that holds its object's first pixel. Within a row, names are in reading order."""
    order = np.lexsort((nodes.names, nodes.rows))
    return order[np.unique(objects[order], return_index=True)[1]][objects]


def stitch(workspace: Workspace, stage: str, grid: Grid, min_size: int = 0) -> int:
    """Add a record `<stage>-whole` for each tile, and return how many objects there are."""
    tiles = grid.tiles()
    joins = np.vstack([_joins(workspace, stage, grid, tile) for tile in track("Stitching", tiles)])
    spare = np.vstack([_named(tile, *workspace.load(stage, tile, "small_pairs")) for tile in tiles])
    nodes = _describe(workspace, stage, tiles, np.union1d(joins, spare))
    objects = _objects(nodes, joins, spare, min_size) if len(nodes.names) else np.empty(0, np.intp)
    first_nodes = _first_nodes(nodes, objects)
    is_follower = first_nodes != np.arange(len(objects))

    def leaders(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Which components, from 1, hold their object's first pixel, and those pixels' rows within the tile."""
        rows = _first_rows(*workspace.load(stage, tile, "starts"))
        span, components = _of_tile(nodes.names, tile)
        is_leader = np.ones(len(rows), bool)
        is_leader[components[is_follower[span]] - 1] = False
        return is_leader, rows[is_leader]

    starting = np.zeros((grid.shape[0], grid.n_columns), np.int64)  # objects, in each row of each column of tiles
    for tile in tiles:
        starting[tile.window.slices[0], tile.column] = np.bincount(leaders(tile)[1], minlength=tile.window.shape[0])
    count = int(starting.sum())
    if count > _MOST_OBJECTS:
        raise SegkitError(
            f"there are {count:,} segments, and the limit is {_MOST_OBJECTS:,}: raise min_size (--min-size)"
        )
    earlier = (np.cumsum(starting) - starting.ravel()).reshape(starting.shape)

    def leaders_numbers(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        is_leader, rows = leaders(tile)
        numbers = np.zeros(len(is_leader) + 1, np.int32)
        index_in_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
        numbers[1:][is_leader] = earlier[rows + tile.window.top, tile.column] + index_in_row + 1
        return numbers, np.append(False, is_leader)

    node_numbers = np.concatenate([leaders_numbers(tile)[0][_of_tile(nodes.names, tile)[1]] for tile in tiles])
    whole_totals = np.column_stack([np.bincount(objects, column, 1) for column in nodes.totals.T])
    last_tiles = np.zeros(len(whole_totals), np.int64)
    np.maximum.at(last_tiles, objects, nodes.names >> _COMPONENT_BITS)
    for tile in tiles:
        (span, components), (numbers, is_leader) = _of_tile(nodes.names, tile), leaders_numbers(tile)
        numbers[components] = node_numbers[first_nodes[span]]
        joined = {
            "joined": components,
            "joined_totals": whole_totals[objects[span]],
            "last_tiles": last_tiles[objects[span]],
        }
        workspace.save(f"{stage}-whole", tile, {"numbers": numbers, "is_leader": is_leader, **joined})
    return count

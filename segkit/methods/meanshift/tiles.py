"""Threshold mode in tiles.

A tile is filtered and grouped with a margin. Components of two tiles join if either tile saw them as one segment.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from segkit.io.windows import Window
from segkit.methods.meanshift.filtering import FilterSettings, filtered_colours
from segkit.methods.meanshift.grouping import GroupSettings, group
from segkit.regions.components import renumber
from segkit.regions.joining import Joiner, touching_pairs
from segkit.tiling.components import AREA, TileLabels
from segkit.tiling.grid import Tile, aligned
from segkit.tiling.label_maps import TiledSegmentation
from segkit.tiling.source import Source, TileRun
from segkit.tiling.stitched import Stitched, label_tiles

# The default filter's ten stencils together reach less far than this. With other options windows may wander, but
# ever more faintly: in float32 nothing is left of a pixel's influence after about eight radii.
_MARGIN_RADII = 13.5
_LEAST_MARGIN = 96
_MOST_SIZE_MARGIN = 512


def _objects_in(found: Stitched, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The window's objects, numbered from 1 in their own order, and the totals of each as a whole."""
    tiles = found.grid.overlapping(window)
    parts = [tile.window.overlap(window) for tile in tiles]
    components = [found.part_of_tile(tile, part) for tile, part in zip(tiles, parts, strict=True)]
    used = [np.union1d(0, np.flatnonzero(np.bincount(each.ravel()))) for each in components]
    numbers = [found.numbers(tile) for tile in tiles]
    present, firsts = np.unique(
        np.concatenate([own[some] for own, some in zip(numbers, used, strict=True)]), return_index=True
    )
    totals = np.vstack([found.totals(tile)[some] for tile, some in zip(tiles, used, strict=True)])[firsts]
    labels = np.empty(window.shape, np.int32)
    for part, own_components, own_numbers in zip(parts, components, numbers, strict=True):
        renumber(own_components, np.searchsorted(present, own_numbers).astype(np.int32), labels[part.inside(window)])
    return labels, totals


@dataclass(frozen=True)
class ThresholdInTiles:
    filtering: FilterSettings
    grouping: GroupSettings

    @property
    def margin(self) -> int:
        for_size = min(4 * self.grouping.min_size**0.5, _MOST_SIZE_MARGIN)
        return aligned(max(_MARGIN_RADII * self.filtering.spatial_radius, for_size, _LEAST_MARGIN))

    @property
    def _absorbs_afterwards(self) -> bool:
        """Pixel grouping is exact in tiles. To stay so, small regions must see their neighbours' whole means."""
        return self.grouping.grouping == "pixels" and self.grouping.min_size > 1

    def work_bytes(self) -> float:
        return 12.0 if self._absorbs_afterwards else 2.0 if self.grouping.min_size >= 10 else 6.0

    def _label(self, source: Source, tile: Tile) -> TileLabels:
        window, form = tile.window.grown(self.margin, source.shape), source.composite.metric.form
        grouping = self.grouping
        pixels, valid = source.read(window)
        colours = filtered_colours(pixels, valid, form, self.filtering)
        if grouping.grouping == "pixels":  # links in the margin, whose colours are not exact, must not count
            rim = tile.window.grown(1, source.shape)
            colours, valid = colours[:, *rim.inside(window)].copy(), valid[rim.inside(window)].copy()
            window, grouping = rim, replace(grouping, min_size=0)
        with form.callback() as callback:
            labels, _ = group(colours, valid, callback, grouping)
        summed = list(colours[:, *tile.window.inside(window)]) if self._absorbs_afterwards else []
        return TileLabels(labels, window, summed)

    def _absorb(self, source: Source, grouped: Stitched, tile: Tile) -> TileLabels:
        window, grouping = tile.window.grown(self.margin, source.shape), self.grouping
        labels, means = _objects_in(grouped, window)
        means[:, :AREA] /= np.maximum(means[:, AREA:], 1)
        with source.composite.metric.form.callback() as callback:
            joiner = Joiner(labels, means, touching_pairs(labels, len(means) - 1, grouping.connectivity), callback)
            joiner.absorb_small(grouping.min_size)
        return TileLabels(joiner.finish()[0], window)

    def run(self, run: TileRun) -> TiledSegmentation:
        source, connectivity, min_size = run.source, self.grouping.connectivity, self.grouping.min_size
        at_first = 0 if self._absorbs_afterwards else min_size
        found = label_tiles(run, "segments", "Tiles", partial(self._label, source), connectivity, at_first)
        if self._absorbs_afterwards:
            absorb = partial(self._absorb, source, found)
            found = label_tiles(run, "absorbed", "Small segments", absorb, connectivity, min_size)
        return TiledSegmentation(source, found)

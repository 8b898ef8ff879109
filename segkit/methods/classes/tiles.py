"""Classifying in tiles. Each is analysed at the size, and against the light and brightness, of the whole image."""

from functools import partial

import numpy as np

from segkit.features.maps import network_windows
from segkit.io.windows import Window
from segkit.methods.classes.api import evidence_in, surveyed
from segkit.methods.classes.classifier import Classifier
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.deciding import decide
from segkit.methods.classes.familiarity import Comparison
from segkit.methods.classes.features import log_brightness
from segkit.methods.classes.probe import Probe
from segkit.methods.classes.regions import CELL
from segkit.regions.nearest import filled_from_nearest
from segkit.tiling.components import TileLabels
from segkit.tiling.grid import Tile
from segkit.tiling.label_maps import TiledClassMap, class_map_of_objects, confidence_plane, tile_classes
from segkit.tiling.lattice import Lattice
from segkit.tiling.source import Source, TileRun
from segkit.tiling.stitched import label_tiles
from segkit.tiling.workspace import Record, Workspace

_MARGIN = 4 * CELL  # in the smaller copy's pixels
_RESAMPLING_MARGIN = 4


def _in_copy(whole: Cutout, tile: Window) -> Window:
    """The tiles' windows in the copy fill it too, without overlap."""
    return Window(
        *(side * few // many for side, few, many in zip(tile, 2 * whole.small_shape, 2 * whole.shape, strict=True))
    )


def _sum_brightness(source: Source, whole: Cutout, tile: Tile) -> Record:
    own = _in_copy(whole, tile.window)
    cutout = whole._replace(small=own.grown(_RESAMPLING_MARGIN, whole.small_shape))
    pixels, valid = source.read(cutout.window)
    pixels, valid = cutout.shrunk(filled_from_nearest(pixels, valid), valid)
    values = log_brightness(pixels[own.inside(cutout.small)])[valid[own.inside(cutout.small)]]
    return {"sum_and_count": [values.sum(dtype=float), len(values)]}


def _as_tile(whole: Cutout, window: Window) -> Tile:
    """One of the network's windows, numbered by its first pixel."""
    return Tile(window.top * whole.small_shape[1] + window.left, 0, 0, window)


def _run_probe(probe: Probe, source: Source, whole: Cutout, tile: Tile) -> Record:
    return {"logits": probe.logits_in(source.read, whole, tile.window)}


def _label(model: Classifier, source: Source, workspace: Workspace, whole: Cutout, tile: Tile) -> TileLabels:
    def stored_logits(_: Probe, window: Window) -> np.ndarray:
        return workspace.load("probe", _as_tile(whole, window), "logits")[0]

    # Large objects need a wider margin.
    zoom = model.parts.finder.zoom * min(whole.magnification) if model.parts.finder else 1
    margin = max(_MARGIN, round(_MARGIN / zoom * whole.small_shape[0] / whole.shape[0]))
    small = _in_copy(whole, tile.window).grown(margin, whole.small_shape)
    # Large regions are cut along a grid, which must lie as in the whole image.
    cutout = whole._replace(small=small._replace(top=small.top // CELL * CELL, left=small.left // CELL * CELL))
    pixels, valid = source.read(cutout.window)
    evidence = evidence_in(model, pixels, valid, cutout, stored_logits)
    own = tile.window.inside(cutout.window)
    if not model.has_objects:  # then the margin's pixels need no class
        evidence = evidence._replace(valid=np.zeros_like(valid))
        evidence.valid[own] = valid[own]
    decision = decide(model, evidence, pixels)
    indices, confidence = np.where(valid[own], decision.indices[own] + 1, 0), decision.confidence[own]
    facts = {"comparison": np.hstack(evidence.comparison or [[]])}
    if decision.numbers is None:
        return tile_classes(indices, confidence)._replace(facts=facts)
    planes = {"classes": indices.astype(np.int32), **confidence_plane(confidence)}
    return TileLabels(decision.numbers, cutout.window, planes=planes, facts=facts)


def classify_in_tiles(run: TileRun, model: Classifier) -> TiledClassMap:
    source, grid, workspace = run
    whole, tiles = surveyed(model, source.composite.raster, source.read, partial(Lattice.in_tiles, run)), grid.tiles()
    if whole.brightness is None:
        sums = run.survey(
            "brightness", "Measuring brightness", partial(_sum_brightness, source, whole), "sum_and_count"
        )
        total, count = np.sum(sums, axis=0)
        whole = whole._replace(brightness=float(total / max(count, 1)))
    if probe := model.parts.probe:
        windows = [_as_tile(whole, window) for window in network_windows(whole.small_shape, probe.scale)]
        workspace.run("probe", "Features", partial(_run_probe, probe, source, whole), windows)
    found = label_tiles(run, "tiles", "Tiles", partial(_label, model, source, workspace, whole), connectivity=8)
    names = model.names
    result = class_map_of_objects(run, found, names) if model.has_objects else TiledClassMap(source, found, names)
    if seen := model.parts.seen:
        stored = (found.own(tile, "comparison")[0] for tile in tiles)
        comparisons = (Comparison(each[0], each[1], each[2:]) for each in stored if len(each))
        name = source.composite.raster.path or "the image"
        result.is_unfamiliar = seen.warn_if_unfamiliar(comparisons, name)
    return result

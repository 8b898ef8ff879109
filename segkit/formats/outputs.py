"""The registry of what a result can be saved as. The command line reads it for its help, so it imports little."""

from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from segkit.io.notes import NOTE_SUFFIXES, Note
from segkit.io.writing import write_png


class Saving(NamedTuple):
    """What a writer is told, besides the result and its file."""

    note: Note  # for a PNG or a TIFF to keep
    method: Any
    image: Path
    is_as_viewed: bool  # whether any viewer shows the image's file as it was labelled
    simplify: float
    pyramid: bool
    overwrite: bool = False
    objects: Any = None  # the result's, if they are asked for


Writer = Callable[[Any, Path, Saving], None]  # of a `LabelMap`


class Output(NamedTuple):
    ending: str  # what follows the image's stem in the file's name
    write: Writer
    needs: str | None = None  # "segments", "classes", "objects" or "hierarchy", if any kind of result will not do
    # What its memory grows with when it is made from tiles: the "tile", the "segments" or the "pixels".
    memory: str = "pixels"
    is_map: bool = False  # it has a value for each pixel, and is a TIFF if it is georeferenced or made in tiles
    has_polygons: bool = False  # they are those of the objects, if there are any
    names_image: bool = False  # so it is out of date once the image has moved
    brings: tuple[str, ...] = ()  # the kinds that are saved with it


def _calling(method: str, *options: str) -> Writer:
    """Where the result has a method that saves it, and that takes these fields of `Saving`."""
    return lambda result, path, saving: getattr(result, method)(path, **{key: getattr(saving, key) for key in options})


def _labels(result: Any, path: Path, saving: Saving) -> None:
    result.save_noted_labels(path, saving.note | result.note(), saving.pyramid)


def _of_cells(write: Writer) -> Writer:
    return lambda result, path, saving: write(result.cells, path, saving)


def _overlay(result: Any, path: Path, saving: Saving) -> None:
    write_png(path, result.with_zones(result.overlay()), saving.note)


def _means(result: Any, path: Path, saving: Saving) -> None:
    write_png(path, result.mean_colours(), saving.note)


def _cutout(result: Any, path: Path, saving: Saving) -> None:
    write_png(path, result.cutout(background=saving.method.background), saving.note)


def _table(result: Any, path: Path, saving: Saving) -> None:
    result.save_table(path, min_size=saving.method.min_size, objects=saving.objects)


def _colours(result: Any, path: Path, saving: Saving) -> None:
    from segkit.formats.visible_masks import save_colours

    save_colours(result, path, saving.note)


def _masks(result: Any, path: Path, saving: Saving) -> None:
    from segkit.formats.visible_masks import save_masks

    save_masks(result, path, saving.note, overwrite=saving.overwrite)


def _coco(result: Any, path: Path, saving: Saving) -> None:
    result.save_coco(path, image=saving.image.name, simplify=saving.simplify)


def _labelme(result: Any, path: Path, saving: Saving) -> None:
    labelme_opens_it = saving.is_as_viewed and saving.image.suffix.lower() in (".jpg", ".jpeg", ".png")
    result.save_labelme(path, image=saving.image, embed=not labelme_opens_it, simplify=saving.simplify)


def _contours(result: Any, path: Path, saving: Saving) -> None:
    write_png(path, (result.hierarchy.contour_map() * 255).round().astype("uint8"), saving.note)


def _ucm2(result: Any, path: Path, saving: Saving) -> None:
    result.hierarchy.save_ucm2(path)


# By the names that --save takes.
OUTPUTS = {
    "labels": Output("_labels.png", _labels, "segments", "tile", is_map=True),
    "classes": Output("_classes.png", _labels, "classes", "tile", is_map=True),
    "overlay": Output("_overlay.png", _overlay, memory="tile"),
    "means": Output("_means.png", _means, "segments", "segments"),
    "regions": Output("_regions.csv", _calling("save_regions"), "segments", "segments"),
    "confidence": Output("_confidence.png", _calling("save_confidence", "note"), "classes", "tile", is_map=True),
    "table": Output("_table.csv", _table, "classes", "tile"),
    "colours": Output("_colours.png", _colours, "classes", "tile", is_map=True),
    "cutout": Output("_cutout.png", _cutout, "classes"),
    "masks": Output("_binary.csv", _masks, "classes", "tile"),
    "objects": Output("_objects.tif", _labels, "objects", "tile", brings=("object-overlay", "object-table", "counts")),
    "object-overlay": Output("_objects_overlay.png", _overlay, "objects", "tile"),
    "object-table": Output("_objects.csv", _calling("save_table", "image"), "objects", "tile", brings=("counts",)),
    "counts": Output("_counts.csv", _calling("save_counts"), "objects", "tile"),
    "rois": Output("_RoiSet.zip", _calling("save_rois", "simplify"), "objects", has_polygons=True),
    "cells": Output("_objects_expanded.tif", _of_cells(_labels), "objects", "tile"),
    "cell-rois": Output(
        "_expanded_RoiSet.zip", _of_cells(_calling("save_rois", "simplify")), "objects", has_polygons=True
    ),
    "geojson": Output(".geojson", _calling("save_geojson", "simplify"), memory="tile", has_polygons=True),
    "gpkg": Output(".gpkg", _calling("save_geopackage", "simplify"), memory="tile", has_polygons=True),
    "coco": Output("_coco.json", _coco, has_polygons=True, names_image=True),
    "labelme": Output("_labelme.json", _labelme, has_polygons=True, names_image=True),
    "yolo": Output(".txt", _calling("save_yolo", "simplify"), "objects", has_polygons=True),
    "contours": Output("_contours.png", _contours, "hierarchy"),
    "ucm2": Output("_ucm2.mat", _ucm2, "hierarchy"),
    "bsds": Output(".mat", _ucm2, "hierarchy"),  # the only name that the official BSDS benchmark opens
}
MAP_KINDS = ("labels", "classes")  # the label map itself
# By kind of result. A summary gathers the first that is saved.
TABLES = {"objects": "object-table", "classes": "table", "segments": "regions"}
OBJECT_OUTPUTS = ("objects", *OUTPUTS["objects"].brings)
POINTS = "points"  # a kind that --save takes too, but which is of all a batch's class maps together
CELL_OUTPUTS = ("cells", "cell-rois")
# How the stems end of the outputs that could be taken for an image or for its labels.
OUTPUT_ENDINGS = {
    kind: PurePath(output.ending).stem
    for kind, output in OUTPUTS.items()
    if PurePath(output.ending).suffix in (*NOTE_SUFFIXES, ".mat")
} | {"masks": "_binary"}


def output_name(stem: str, kind: str) -> str:
    return stem + OUTPUTS[kind].ending


def offered_outputs(gives: tuple[str, ...]) -> list[str]:
    kinds = [kind for kind, output in OUTPUTS.items() if output.needs in (None, *gives)]
    return [*kinds, POINTS] if "classes" in gives else kinds

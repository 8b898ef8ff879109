"""The public call. It builds the hierarchies, and gathers all that the page holds."""

import html
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from segkit import defaults
from segkit._support import checks
from segkit._support.archive import digest
from segkit._support.files import PathLike, file_digest, protect_inputs, write_text
from segkit._support.progress import track
from segkit.errors import SegkitError
from segkit.explorer import commands, contents
from segkit.explorer.assembly import assemble
from segkit.explorer.earlier_work import checked_names, earlier_mask, mask_folder, saved_names
from segkit.formats.aligning import read_aligned
from segkit.formats.qupath import plane_entry
from segkit.io.rasters.opening import as_raster, open_with
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading, choice_in
from segkit.io.resampling import working_shape
from segkit.methods.hierarchy.merging.features_v1.model import FeatureModel
from segkit.methods.hierarchy.merging.loading import merge_model_for
from segkit.methods.meanshift.first_regions import WORKING_PIXELS
from segkit.methods.segment import build_hierarchy
from segkit.methods.strokes.spreading import WITH_FEATURES, WITHOUT_FEATURES
from segkit.metrics.loading import MetricLike, load_metric


def explore(
    image: Any,
    output: PathLike,
    metrics: MetricLike | Sequence[MetricLike] = defaults.METRIC,
    *,
    names: Mapping[int, str] | None = None,
    classes: PathLike | None = None,
    upright: bool = True,
    frame: int | None = None,
    bit_depth: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
    **options: Any,
) -> None:
    """Write a page for browsing hierarchies and painting classes. It needs no server or network.

    Parameters
    ----------
    image : a path, or an image as `segment` takes it.
    output : the `.html` file to write.
    metrics : one distance or several. Each gets a panel, and strokes grow under the first.
    names : the classes to paint, as in `{1: "soil", 2: "plant"}`. The default is those of the masks that other
        images' pages saved for this folder.
    classes : an earlier mask to go on with: a label image, a vector file, or a labelme or one-image COCO file.
    upright, frame, bit_depth, max_pixels : as for `read_image`.
    **options : for `open_raster`, such as `bands` or `window`, or for `build_hierarchy`, such as `features`.
        `mask` may also be a path.

    Examples
    --------
    >>> segkit.explore("my-data/images/cells0.png", "cells.html", ["luv", "bsds"], names={1: "wall", 2: "cell"})
    """
    metrics = checks.as_list(metrics)
    files = [each for each in (image, classes, *metrics, *options.values()) if isinstance(each, str | os.PathLike)]
    protect_inputs([output], files)
    options |= {"upright": upright, "frame": frame, "bit_depth": bit_depth, "max_pixels": max_pixels}
    data = page_data(image, Path(output), metrics, names, classes, options)
    write_text(output, assemble(data["name"] if data["fileHash"] else "segkit explorer", data))


def check_page_is_of(image: Path, frame: int | str | None, page: Path) -> None:
    """The frames of a stack share a name, as photographs in different folders often do, and so would their pages."""
    with suppress(FileNotFoundError), page.open("rb") as file:
        marks = re.search(rb'name="segkit-image" content="(\w+) (\w+) ?([^"]*)"', file.read(1024))
        if not marks:
            return
        its_hash, its_place, its_frame = marks.groups()
        if its_hash.decode() != _file_hash(image) and its_place.decode() != _place(image):
            raise SegkitError(f"{page} is the page of another image than {image}: give -o, or --overwrite")
        if html.unescape(its_frame.decode()) != ("" if frame is None else str(frame)):
            raise SegkitError(f"{page} is the page of another frame of {image}: give -o, or --overwrite")


def _file_hash(image: Path) -> str:
    """As in the notes of results."""
    return file_digest(image)[:20]


def _place(path: Path) -> str:
    return digest([os.path.realpath(path)])


def page_data(
    image: Any,
    output: Path,
    metrics: Sequence[MetricLike],
    names: Mapping[int, str] | None,
    classes: PathLike | None,
    options: dict[str, Any],
    *,
    grows_strokes: bool = True,
) -> dict[str, Any]:
    """All that the page's scripts are given. The other arguments are `explore`'s."""
    if not metrics:
        raise SegkitError("the explorer needs at least one metric")
    path, given_names = Path(image) if isinstance(image, str | os.PathLike) else None, checked_names(names)
    distances = [load_metric(metric) for metric in metrics]
    reading = Reading.taken_from(options)
    if isinstance(image, Raster):
        checks.refuse(
            "cannot be used with a raster that is open already",
            window=reading.window,
            nodata=reading.nodata,
            pyramid_level=reading.pyramid_level or None,
        )
        raster = as_raster(image, reading.bands, reading.value_range, reading.limit())
    else:
        raster = open_with(image, reading)
    typed = commands.as_typed({**reading.changes(), **options})
    earlier = None if classes is None else earlier_mask(classes, raster)
    if isinstance(options.get("mask"), str | os.PathLike):
        options["mask"] = read_aligned(Path(options["mask"]), raster, "mask")
    model = merge_model_for(*(options.pop(name, None) for name in ("merge_model", "features", "device")))
    options["merge_model"] = model.remembering()  # the network runs once for all the distances
    raster, detail = raster.loaded(), options.get("detail") or 1
    height, width = raster.shape

    panels: list[dict[str, Any]] = []
    for metric, distance in track("Distances", list(zip(metrics, distances, strict=True))):
        tree = build_hierarchy(raster, distance, **options)
        if not panels:
            start, borders = tree.cut().n_segments, contents.borders(tree) if grows_strokes else None
        command = commands.segment_command(image, {"metric": metric, **typed})
        panels.append({"name": distance.name, "command": command, **contents.hierarchy(tree)})

    name = path.name if path else output.with_suffix(".png").name
    return {
        "name": name,
        "stem": Path(name).stem,
        "width": width,
        "height": height,
        "upright": reading.upright,
        "map": raster.transform and {"transform": raster.transform, "crs": raster.crs},
        "inGeometry": plane_entry(raster.place_in_stack),
        "isWindows": os.name == "nt",
        # The browser keeps the work under the first key, and the classes last used under the second.
        # The stored values stay the same under other bands, another range or another distance.
        "imageKey": contents.pixel_digest(raster.stored().values, name),
        "folderKey": _place((path or output).parent),
        "fileHash": path and _file_hash(path),
        "filePlace": path and _place(path),
        "frame": choice_in(vars(reading)),
        "finerDetail": None if working_shape(raster.shape, WORKING_PIXELS * detail**2) == raster.shape else 2 * detail,
        "photo": contents.photo(tree.image),
        "start": start,
        "panels": panels,
        "borders": borders,
        "constants": (WITH_FEATURES if isinstance(model, FeatureModel) else WITHOUT_FEATURES)._asdict(),
        "names": given_names or (saved_names(mask_folder(path)) if path else {}),
        "earlier": earlier,
        "commands": commands.next_commands(path, {"metric": metrics[0], **typed}) if path else None,
    }

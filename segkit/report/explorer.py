"""The explorer: one HTML page that cuts an image's hierarchies in the browser."""

import base64
import os
import shlex
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike, protect_inputs, to_json, write_text
from segkit._support.progress import track
from segkit.errors import SegkitError
from segkit.io.images import read_image
from segkit.io.labels import read_labels
from segkit.metrics.loading import MetricLike, load_metric
from segkit.report.pages import asset, jpeg_url, page
from segkit.segmentation.api import build_hierarchy
from segkit.segmentation.hierarchy import Hierarchy
from segkit.segmentation.labelled import eight_bit

_DISPLAY_SIDE = 1400
_PYTHON_ONLY = "(made from Python objects, so no command reproduces it)"


def _packed_runs(labels: np.ndarray) -> str:
    """Full-size labels as deflated uint32: each run's length, then each run's label."""
    flat = labels.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    runs = np.concatenate([np.diff(starts, append=flat.size), flat[starts]]).astype("<u4")
    return base64.b64encode(zlib.compress(runs.tobytes())).decode()


def _command(image: Any, options: dict[str, Any]) -> str | None:
    """The command line for these arguments, if all of them can be typed."""
    if not all(isinstance(value, str | os.PathLike | int | float | None) for value in (image, *options.values())):
        return None
    words = ["segkit", "segment", f"./{image}" if str(image).startswith("-") else str(image)]
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if name == "upright":
            words += [] if value else ["--no-upright"]
        elif value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [flag, str(value)]
    return shlex.join(words)


def _panel(name: str, tree: Hierarchy, command: str | None) -> dict[str, Any]:
    regions = tree.cut(level=0).regions()
    sums = np.column_stack([regions[channel] * regions["area"] for channel in ("red", "green", "blue")])
    return {
        "name": name,
        "command": command,
        "regions": tree.n_regions,
        "runs": _packed_runs(tree.labels),
        "joins": tree.joins.ravel(),
        "levels": tree.levels.round(4),
        "areas": regions["area"],
        "colourSums": sums.round(2).ravel(),
    }


def explore(
    image: Any,
    output: PathLike,
    metrics: MetricLike | Sequence[MetricLike] = defaults.METRIC,
    *,
    upright: bool = True,
    frame: int | None = None,
    bit_depth: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
    **options: Any,
) -> None:
    """Write a page for browsing hierarchies and saving masks. It needs no server or network.

    Parameters
    ----------
    image : a path, or an image as `segment` takes it.
    output : the `.html` file to write.
    metrics : one distance or several. Each gets a panel.
    upright, frame, bit_depth, max_pixels : as for `read_image`.
    **options : for `build_hierarchy`. `mask` may also be a path.

    Examples
    --------
    >>> segkit.explore("my-data/images/cells0.png", "cells.html", ["luv", "bsds"])
    """
    metrics, is_file = checks.as_list(metrics), isinstance(image, str | os.PathLike)
    if not metrics:
        raise SegkitError("the explorer needs at least one metric")
    files = [each for each in (image, *metrics, *options.values()) if isinstance(each, str | os.PathLike)]
    protect_inputs([output], files)
    distances = [load_metric(metric) for metric in metrics]
    pixels = (
        read_image(image, upright=upright, frame=frame, bit_depth=bit_depth, max_pixels=max_pixels)
        if is_file
        else image
    )
    typed = {"upright": upright, "frame": frame, "bit_depth": bit_depth, **options}
    if max_pixels != defaults.MAX_PIXELS:
        typed["max_pixels"] = max_pixels
    if isinstance(options.get("mask"), str | os.PathLike):
        options["mask"] = read_labels(options["mask"], upright=upright, max_pixels=max_pixels)

    panels: list[dict[str, Any]] = []
    for metric, distance in track("Distances", list(zip(metrics, distances, strict=True))):
        tree = build_hierarchy(pixels, distance, max_pixels=max_pixels, **options)
        if not panels:
            start = tree.cut().n_segments
        panels.append(_panel(distance.name, tree, _command(image, {"metric": metric, **typed})))
    height, width = tree.labels.shape
    data = {
        "stem": Path(image).stem if is_file else "image",
        "width": width,
        "height": height,
        "photo": jpeg_url(eight_bit(tree.image), _DISPLAY_SIDE),
        "noCommand": _PYTHON_ONLY,
        "start": start,
        "panels": panels,
    }
    # With no "<" left, no name can end the script element.
    script = f'<script id="data" type="application/json">{to_json(data, None).replace("<", chr(92) + "u003c")}</script>'
    body = f"{asset('explorer.html')}\n{script}\n<script>{asset('explorer.js')}</script>"
    write_text(output, page(Path(image).name if is_file else "segkit explorer", body))

"""What `segkit segment` does to each image, and the files that any segmentation can be saved as."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from segkit.formats.outputs import HIERARCHY_KINDS, OFFICIAL_UCM2
from segkit.io.rasters.raster import Raster
from segkit.io.writing import write_png
from segkit.methods.hierarchy.hierarchy import Hierarchy
from segkit.methods.segment import build_hierarchy, segment
from segkit.results.segmentation import Segmentation
from segkit.running.image_job import Outcome, Task
from segkit.running.result_files import Writer

if TYPE_CHECKING:
    from segkit.methods.method import Method
    from segkit.tiling.label_maps import TiledResult

_CUT_OPTIONS = ("level", "n_segments")


def _details(count: int, wanted: int | None) -> dict[str, str]:
    return {} if wanted in (None, count) else {"note": f"the nearest that this image has to {wanted:,}"}


def segmentation_outcome(result: Segmentation, wanted: int | None, **more_writers: Writer) -> Outcome:
    """`wanted` is the number of segments that was asked for, if any was."""
    writers: dict[str, Writer] = {
        "overlay": lambda path, note: write_png(path, result.overlay(), note),
        "means": lambda path, note: write_png(path, result.mean_colours(), note),
        "regions": lambda path, _: result.save_regions(path),
    }
    return Outcome(result, result.n_segments, writers | more_writers, _details(result.n_segments, wanted))


def tiled_segmentation_outcome(result: "TiledResult", wanted: int | None) -> Outcome:
    writers: dict[str, Writer] = {"overlay": lambda path, note: write_png(path, result.overlay(), note)}
    remark = {"note": "from the hierarchy of an overview"} if result.keeps_values else {}
    return Outcome(result, result.count, writers, _details(result.count, wanted) or remark)


def _hierarchy_writers(tree: Hierarchy) -> dict[str, Writer]:
    return {
        "contours": lambda path, note: write_png(path, np.rint(tree.contour_map() * 255).astype(np.uint8), note),
        "ucm2": lambda path, _: tree.save_ucm2(path),
        OFFICIAL_UCM2: lambda path, _: tree.save_ucm2(path),
    }


@dataclass(frozen=True)
class SegmentTask(Task):
    options: dict[str, Any]  # for `segment`

    def settings(self) -> dict[str, Any]:
        settings = {**self.options, "metric": self.options["metric"].fingerprint()}
        if model := settings.get("merge_model"):
            settings["merge_model"] = [model.fingerprint(), model.level]
        return settings

    def run(
        self, image: Raster, companions: Mapping[str, np.ndarray], kinds: Collection[str], max_pixels: int
    ) -> Outcome:
        options = {**self.options, "mask": companions.get("mask"), "max_pixels": max_pixels}
        wanted = options.get("n_segments")
        if set(kinds).isdisjoint(HIERARCHY_KINDS):
            return segmentation_outcome(segment(image, **options), wanted)
        cut = {name: options.pop(name, None) for name in _CUT_OPTIONS}
        tree = build_hierarchy(image, min_regions=wanted, **options)
        return segmentation_outcome(tree.cut(**cut), wanted, **_hierarchy_writers(tree))

    def tiled_method(self) -> "Method":
        from segkit.tiled.api import segmenting_method

        return segmenting_method(**self.options)

    def tiled_outcome(self, result: "TiledResult") -> Outcome:
        return tiled_segmentation_outcome(result, self.options.get("n_segments"))

"""`segment`, for batches and tiles."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit.composites import Composite
from segkit.errors import SegkitError
from segkit.formats.outputs import OUTPUTS
from segkit.io.rasters.raster import Raster
from segkit.methods.hierarchy.merging.loading import merge_model_for
from segkit.methods.meanshift.tiles import ThresholdInTiles
from segkit.methods.method import DistanceMethod
from segkit.methods.segment import build_hierarchy, check_options, segment, threshold_settings
from segkit.regions.nearest import filled_from_nearest
from segkit.results.label_map import LabelMap
from segkit.results.segmentation import Segmentation
from segkit.tiling.enlarging import enlarged_in_tiles, small_mask
from segkit.tiling.source import TileRun


@dataclass(kw_only=True)
class Segment(DistanceMethod):
    task, default_tile, gives = "SegmentTask", defaults.TILE, ("segments", "hierarchy")
    threshold: float | None = None
    level: float | None = None
    bandwidth: float | None = None
    spatial_radius: float = defaults.SPATIAL_RADIUS
    min_size: int | None = None
    merge_model: Any = None
    detail: float | None = None
    features: Any = None
    device: str | None = None
    grouping: str | None = None
    connectivity: int | None = None
    kernel: str = defaults.KERNEL
    variant: str = defaults.VARIANT
    exact: bool = defaults.EXACT

    def __post_init__(self) -> None:
        check_options(**self._options("device"))
        super().__post_init__()
        if self.threshold is None:
            self.merge_model = merge_model_for(self.merge_model, self.features, self.device)
            self.features = self.device = None  # the model holds them now
        checks.refuse("cannot be used with a threshold, only with the hierarchy", device=self.device)

    def _options(self, *left_out: str) -> dict[str, Any]:
        """For `segment`, besides the distance."""
        names = (each.name for each in fields(self) if each.name not in ("metric", *left_out))
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def kinds(self, outputs: Collection[str]) -> set[str]:
        for name in outputs:
            if OUTPUTS[name].needs == "hierarchy" and self.threshold is not None:
                raise SegkitError(f"{name} needs the hierarchy, so it cannot be saved with --threshold")
        return super().kinds(outputs)

    def run(self, image: Raster, mask: np.ndarray | None = None) -> Segmentation:
        if self.threshold is not None:
            return segment(image, self.metric, mask=mask, **self._options())
        options = self._options("level", "n_segments")
        tree = build_hierarchy(image, self.metric, mask=mask, min_regions=self.n_segments, **options)
        result = tree.cut(level=self.level, n_segments=self.n_segments)
        result.hierarchy = tree
        return result

    @property
    def summary(self) -> str:
        distance = f"the distance {self.metric.name}"
        if self.threshold is not None:
            return f"by the papers' method, under {distance}"
        return (
            f"by the hierarchy of the merge model {self.merge_model.name}, under {distance}; "
            f"for the papers' method give --threshold {2 * self.metric.scale:.2g}"
        )

    def remark(self, result: LabelMap) -> str | None:
        is_from_overview = result.is_tiled and self.threshold is None
        return super().remark(result) or ("from the hierarchy of an overview" if is_from_overview else None)

    def composite(self, raster: Raster) -> Composite:
        return super().composite(raster.as_trained(self.metric).as_trained(self.merge_model or self.metric))

    def run_in_tiles(self, run: TileRun) -> Segmentation:
        if self.threshold is not None:
            return self._threshold_in_tiles().run(run)
        raster, options = run.source.composite.raster, self._options()
        overview = raster.overview().limited(defaults.OVERVIEW_PIXELS * 2)  # its sides are rounded
        if self.min_size:
            options["min_size"] = round(self.min_size * overview.window.size / raster.window.size)
        cut = segment(overview, self.metric, mask=small_mask(run, overview.shape), **options)
        # A valid pixel may lie under a hidden one of the overview, so those take their nearest label.
        return enlarged_in_tiles(run, filled_from_nearest(cut.labels, cut.valid), cut.n_segments)

    def _threshold_in_tiles(self) -> ThresholdInTiles:
        return ThresholdInTiles(*threshold_settings(**self._options()))

    def suits_tiles(self, shape: tuple[int, int]) -> bool:
        return self.threshold is not None  # in memory, a hierarchy's borders are fitted to the full-size pixels

    def work_bytes(self) -> float:
        return super().work_bytes() if self.threshold is None else self._threshold_in_tiles().work_bytes()

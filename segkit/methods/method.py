"""What every way of labelling in tiles has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from segkit import defaults
from segkit.io.rasters.raster import Raster
from segkit.metrics import Metric
from segkit.tiling.grid import Grid
from segkit.tiling.label_maps import TiledResult
from segkit.tiling.source import Source
from segkit.tiling.workspace import Workspace
from segkit.views import View, view_under


class Method(ABC):
    default_tile: ClassVar[int] = defaults.TILE

    @abstractmethod
    def settings(self) -> Any:
        """All that the result depends on besides the raster and its mask, as `digest` takes it."""

    @abstractmethod
    def as_trained(self, raster: Raster) -> Raster:
        """With the bands and range that the method's model expects."""

    @abstractmethod
    def view(self, raster: Raster) -> View: ...

    @abstractmethod
    def run(self, source: Source, grid: Grid, workspace: Workspace) -> TiledResult: ...

    def suits(self, shape: tuple[int, int]) -> bool:
        """Whether tiles should be used unasked, on a large raster that would still fit in memory."""
        return True

    def work_bytes(self) -> float:
        """A generous guess at the disk space that the work and the labels take, for each pixel."""
        return 2.0


@dataclass(frozen=True)
class DistanceMethod(Method):
    """One whose only model is a distance."""

    metric: Metric

    def as_trained(self, raster: Raster) -> Raster:
        return raster.as_trained(self.metric.info.get("reading"))

    def view(self, raster: Raster) -> View:
        return view_under(raster, self.metric)

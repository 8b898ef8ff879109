"""A distance swept over thresholds or hierarchy levels, one image at a time."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.jobs import map_jobs
from segkit.datasets.loading import spread
from segkit.datasets.samples import Sample
from segkit.errors import SegkitError
from segkit.evaluation.scores import Row, score_levels
from segkit.io.marks import as_bands, as_full_range, has_only_bands
from segkit.methods.hierarchy.merging.model import MergeModel
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.grouping import GroupSettings
from segkit.methods.segment import build_hierarchy, segment
from segkit.metrics import Metric
from segkit.results.segmentation import Segmentation

_SIZE_RANGE = (2.8, 680.0)  # a little wider than 3 to 600, since the pilot is only a sample
_PILOT_IMAGES, _PILOT_SIDE = 48, 128
_MAX_DOUBLINGS = 16


@dataclass(frozen=True)
class SweepSettings:
    """What every compared distance shares. Most are `segment`'s arguments."""

    ratio: float = defaults.BANDWIDTH_RATIO  # bandwidth over threshold
    fixed_bandwidth: float | None = None  # in units of each distance's scale; replaces the ratio
    spatial_radius: float = defaults.SPATIAL_RADIUS
    kernel: str = defaults.KERNEL
    variant: str = defaults.VARIANT
    exact: bool = defaults.EXACT
    grouping: str = defaults.GROUPING
    connectivity: int = defaults.CONNECTIVITY
    min_size: int | None = None
    boundaries: bool = False  # also score boundary F

    def __post_init__(self) -> None:
        checks.positive("ratio", self.ratio)
        bandwidth = 1.0 if self.fixed_bandwidth is None else self.fixed_bandwidth
        FilterSettings(bandwidth, self.spatial_radius, self.kernel, self.variant)
        GroupSettings(1.0, self.grouping, self.min_size or 0, self.connectivity)


@dataclass(frozen=True)
class Sweep:
    """One curve of a benchmark: threshold grouping, or with a merge model, the hierarchy."""

    metric: Metric
    merge_model: MergeModel | None
    settings: SweepSettings

    def __post_init__(self) -> None:
        default = SweepSettings()
        for name in ("ratio", "grouping", "connectivity"):
            if self.merge_model and getattr(self.settings, name) != getattr(default, name):
                raise SegkitError(f"{name} applies to threshold sweeps, not to hierarchies")

    def identity(self) -> dict[str, Any]:
        """Everything that the results depend on."""
        model = self.merge_model and self.merge_model.fingerprint()
        settings = {key: float(value) if type(value) is int else value for key, value in asdict(self.settings).items()}
        return {"metric": self.metric.fingerprint(), "merge_model": model, "settings": settings}

    def cuts(self, image: np.ndarray, levels: list[float]) -> Iterator[Segmentation]:
        settings = self.settings
        fixed = settings.fixed_bandwidth and settings.fixed_bandwidth * self.metric.scale
        shared = {
            name: getattr(settings, name) for name in ("spatial_radius", "kernel", "variant", "exact", "min_size")
        }
        if self.merge_model:
            tree = build_hierarchy(image, self.metric, merge_model=self.merge_model, bandwidth=fixed, **shared)
            return (tree.cut(level=level) for level in levels)
        shared |= {"grouping": settings.grouping, "connectivity": settings.connectivity}
        return (
            segment(image, self.metric, threshold=t, bandwidth=fixed or settings.ratio * t, **shared) for t in levels
        )


def sweep_image(job: tuple[Sweep, list[float], Sample]) -> list[Row]:
    method, levels, sample = job
    image, truth = sample.load()
    return score_levels(((cut.labels, None) for cut in method.cuts(image, levels)), truth, method.settings.boundaries)


def pilot_crops(samples: list[Sample]) -> list[np.ndarray]:
    """Many small crops predict a set's average size better than a few whole images."""
    random, crops = np.random.RandomState(0), []
    for sample in spread(samples, _PILOT_IMAGES):
        image = sample.load()[0]
        marked = as_bands if has_only_bands(image) else as_full_range
        for _ in range(max(1, min(_PILOT_IMAGES // len(samples), image[..., 0].size // _PILOT_SIDE**2))):
            top, left = (random.randint(max(side - _PILOT_SIDE, 0) + 1) for side in image.shape[:2])
            crop = image[top : top + _PILOT_SIDE, left : left + _PILOT_SIDE]
            crops.append(marked(crop.copy()))  # a dark crop says nothing about the depth
    return crops


def calibrate(
    method: Sweep,
    crops: list[np.ndarray],
    steps: int,
    sizes: tuple[float, float] = _SIZE_RANGE,
    workers: int | None = None,
) -> list[float]:
    """Thresholds whose average segment sizes are spread evenly, on a log scale, over `sizes`."""
    pixels = sum(crop[..., 0].size for crop in crops)

    def size_at(threshold: float) -> float:
        counts = map_jobs(
            "Choosing thresholds",
            lambda crop: next(method.cuts(crop, [threshold])).n_segments,
            crops,
            workers,
        )
        return pixels / max(sum(counts), 1)

    found = {method.metric.scale: size_at(method.metric.scale)}
    for _ in range(_MAX_DOUBLINGS):
        low, high = min(found), max(found)
        wanted = [low / 2] * (found[low] > sizes[0]) + [high * 2] * (found[high] < min(sizes[1], pixels / len(crops)))
        found |= {threshold: size_at(threshold) for threshold in wanted}
    thresholds, reached = np.log(sorted(found.items())).T
    reached = np.maximum.accumulate(reached) + 1e-6 * np.arange(len(reached))
    ends = np.clip(np.log(sizes), reached[0], reached[-1])
    if ends[1] - ends[0] < 0.01:  # no threshold matters, as on flat images
        chosen = np.linspace(thresholds[0] - 1, thresholds[-1] + 1, steps)
    else:
        chosen = np.interp(np.linspace(ends[0], ends[1], steps), reached, thresholds)
    return sorted({float(f"{threshold:.4g}") for threshold in np.exp(chosen)})

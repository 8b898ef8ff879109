"""A benchmark run: its jobs, its resumable store, and the tables that it writes."""

import json
import platform
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from segkit._support.archive import digest
from segkit._support.files import write_json, write_records
from segkit._support.jobs import run_jobs
from segkit._support.source import source_digest
from segkit._version import __version__
from segkit.datasets.samples import Sample
from segkit.evaluation.comparison import matched_table
from segkit.evaluation.scores import Scores, even_levels
from segkit.evaluation.sweeps import Sweep, calibrate, pilot_crops, sweep_image

FORMAT_VERSION = 1
THRESHOLD_SIZES = (10, 25, 50, 100, 200, 400, 600)
HIERARCHY_SIZES = (1000, 2000, 5000, 10_000, 20_000)


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "scipy", "pillow")}
    return {"segkit": __version__, "python": platform.python_version(), **libraries}


class _Store:
    """Finished work, each piece in a file named by a hash of all that it depends on."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def get(self, key: str) -> Any:
        try:
            return self._folder and json.loads((self._folder / f"{key}.json").read_bytes())["value"]
        except (FileNotFoundError, ValueError, KeyError, TypeError):  # missing or damaged: do it again
            return None

    def put(self, key: str, value: Any) -> None:
        if self._folder:
            write_json(self._folder / f"{key}.json", {"format_version": FORMAT_VERSION, "value": value})


@dataclass(frozen=True)
class Benchmark:
    """A finished benchmark.

    Attributes
    ----------
    scores : the `Scores` of each method, by name.
    reused : how many (method, image) jobs an earlier run had finished.
    """

    scores: dict[str, Scores]
    samples: list[Sample]
    reused: int
    methods: dict[str, Sweep]

    def __repr__(self) -> str:
        return "\n".join(f"{method}: {scores}" for method, scores in self.scores.items())

    @property
    def is_hierarchy(self) -> bool:
        return next(iter(self.methods.values())).merge_model is not None

    @cached_property
    def matched(self) -> list[dict[str, Any]]:
        """Values and paired differences at matched average sizes, with 95% bootstrap intervals."""
        return matched_table(self.scores, HIERARCHY_SIZES if self.is_hierarchy else THRESHOLD_SIZES)

    @property
    def settings(self) -> dict[str, Any]:
        shared = asdict(next(iter(self.methods.values())).settings)
        folder = self.samples[0].image_path.parent.name
        return {
            "mode": "hierarchy" if self.is_hierarchy else "threshold",
            "image_folder": folder,
            "n_images": len(self.samples),
            "ignore": " ".join(map(str, self.samples[0].ignore)) or None,
            **shared,
        }

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        methods = {
            name: {
                "kind": method.metric.kind,
                "scale": method.metric.scale,
                "metric_hash": method.identity()["metric"],
                "merge_model_hash": method.identity()["merge_model"],
                "best": self.scores[name].summary(),
                "curve": self.scores[name].level_records(),
            }
            for name, method in self.methods.items()
        }
        return {
            "format": "segkit-benchmark",
            "format_version": FORMAT_VERSION,
            "versions": versions(),
            "settings": self.settings,
            "methods": methods,
            "matched": self.matched,
            "images": [sample.name for sample in self.samples],
        }

    def write_tables(self, folder: Path) -> None:
        each = self.scores.items()
        tables = {
            "rows": [{"method": name, **row} for name, scores in each for row in scores.image_records()],
            "summary": [
                {"method": name, **row, **self.settings, "segkit": __version__}
                for name, scores in each
                for row in scores.level_records()
            ],
            "matched": self.matched,
        }
        for name, records in tables.items():
            write_records(folder / f"{name}.csv", records, FORMAT_VERSION)
        write_json(folder / "summary.json", self.summary())


def unique_names(names: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def _method_name(method: Sweep) -> str:
    return f"{method.metric.name}, {method.merge_model.name}" if method.merge_model else method.metric.name


def run_benchmark(
    samples: list[Sample],
    methods: Sequence[Sweep],
    steps: int,
    *,
    levels: Sequence[float] | None = None,
    store: Path | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Benchmark:
    """Sweep every method over every sample, at `levels` or else at `steps` levels that suit the method."""
    named = dict(zip(unique_names([_method_name(method) for method in methods]), methods, strict=True))
    done, prints = _Store(store), [sample.fingerprint() for sample in samples]
    crops = cache(lambda: pilot_crops(samples))
    grids, keys, jobs = {}, {}, dict[str, tuple[Sweep, list[float], Sample]]()
    for name, method in named.items():
        identity = [source_digest(), versions(), method.identity()]
        if levels is not None or method.merge_model:
            grid = sorted(map(float, even_levels(steps) if levels is None else levels))
        elif not (grid := done.get(key := digest([identity, prints, steps]))):
            done.put(key, grid := calibrate(method, crops(), steps, workers=workers))
        grids[name], keys[name] = grid, [digest([identity, grid, sample]) for sample in prints]
        jobs |= {key: (method, grid, sample) for key, sample in zip(keys[name], samples, strict=True)}

    rows = {key: done.get(key) for key in jobs}
    waiting = [key for key in jobs if not rows[key]]
    for index, result in run_jobs(
        "Benchmark", sweep_image, [jobs[key] for key in waiting], scheduler=scheduler, workers=workers
    ):
        rows[waiting[index]] = result
        done.put(waiting[index], result)
    names = [sample.name for sample in samples]
    scores = {name: Scores(names, grids[name], [rows[key] for key in keys[name]]) for name in named}
    return Benchmark(scores, samples, len(jobs) - len(waiting), named)

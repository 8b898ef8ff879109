"""Running a benchmark and writing all of its files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike, write_text
from segkit.datasets.loading import Dataset, as_samples
from segkit.datasets.samples import Sample
from segkit.errors import SegkitError
from segkit.evaluation.runs import Benchmark, run_benchmark
from segkit.evaluation.sweeps import Sweep, SweepSettings
from segkit.features.loading import FeaturesLike
from segkit.formats.ownership import check_replaceable
from segkit.measures.truth import Ignore
from segkit.methods.hierarchy.merging.loading import MergeModelLike, merge_models_for
from segkit.methods.hierarchy.merging.model import MergeModel
from segkit.metrics.loading import MetricLike, load_metric
from segkit.report.benchmark.page import benchmark_page
from segkit.report.benchmark.settings import python_call
from segkit.report.curves import checked_legend, draw_curves

METRICS = ("rgb", "luv")
_FIGURE_FORMATS = ("png", "svg", "pdf")
_FILES = (
    "rows.csv", "summary.csv", "matched.csv", "summary.json", "report.html",
    *(f"{name}.{suffix}" for name in ("curves", "other_measures") for suffix in _FIGURE_FORMATS),
)  # fmt: skip


def benchmark(
    dataset: Dataset,
    metrics: MetricLike | Sequence[MetricLike] = METRICS,
    *,
    split: str | None = None,
    output: PathLike | None = None,
    merge_models: MergeModelLike | Sequence[MergeModelLike] = (),
    features: FeaturesLike | None = None,
    device: str | None = None,
    steps: int | None = None,
    levels: Sequence[float] | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    ignore: Ignore = None,
    legend: Sequence[str] | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Benchmark:
    """Score distances on a data set over a sweep of thresholds, or of hierarchy levels.

    Parameters
    ----------
    dataset : a data set's folder, its samples, or a list of `(image, labels)`.
    metrics : the distances to compare: names, paths, distances or functions.
    split : the data set's split. The default is "train", if there is one.
    output : a folder for the tables, figures and report. A run into the same folder resumes.
    merge_models : sweep each distance's hierarchy under each of these, in place of thresholds.
    features, device : as for `load_features`. They go to "learned", the default then, and to models that use features.
    steps : how many thresholds (12) or levels (25). Thresholds are chosen to span sizes of about 3 to 600.
    levels : these thresholds or levels instead.
    scheduler : the address of a dask scheduler whose workers see the same files.
    workers : how many images to work on at once.
    ignore : a label of the ground truth, or several, whose pixels no score counts.
    legend : what the figures call each curve, in the order of `metrics`, and for one merge model after another.
    overwrite : replace files in `output` that segkit did not write.
    **settings : shared by all distances. `spatial_radius`, `kernel`, `variant`, `exact`, `grouping`,
        `connectivity` and `min_size` are as in `segment`. `ratio` is bandwidth over threshold, `fixed_bandwidth`
        replaces it (in units of each distance's scale), and `boundaries=True` adds boundary F.

    Returns
    -------
    A result with `scores` (a `Scores` for each method), `matched` (values and paired differences at equal segment
    sizes), `settings`, `samples`, `reused` and `summary()`.

    Examples
    --------
    >>> run = segkit.benchmark("my-data", ["rgb", "luv"], steps=3)
    >>> run.scores["luv"].values("pri").shape  # images by thresholds
    (6, 3)
    """
    metrics, merge_models = checks.as_list(metrics), checks.as_list(merge_models)
    options = dict(split=split, output=output, features=features, device=device, steps=steps, levels=levels, **settings)
    call = python_call(dataset, metrics, merge_models, options | {"ignore": ignore, "legend": legend})
    sweeps = sweeps_of(metrics, merge_models_for(merge_models, features, device), SweepSettings(**settings))
    samples, folder = as_samples(dataset, split, ignore), None if output is None else Path(output)
    return run_with_report(
        samples,
        sweeps,
        folder,
        call,
        steps,
        overwrite,
        levels=levels,
        legend=legend,
        scheduler=scheduler,
        workers=workers,
    )


def sweeps_of(
    metrics: Sequence[MetricLike], models: Sequence[MergeModel | None], settings: SweepSettings
) -> list[Sweep]:
    """One for each distance under each merge model, or without models, of thresholds."""
    distances = [load_metric(metric) for metric in metrics]
    return [Sweep(metric, model, settings) for model in models or [None] for metric in distances]


def run_with_report(
    samples: list[Sample],
    sweeps: list[Sweep],
    folder: Path | None,
    command: str,
    steps: int | None,
    overwrite: bool,
    *,
    levels: Sequence[float] | None = None,
    legend: Sequence[str] | None = None,
    **running: Any,
) -> Benchmark:
    """The report gives `command` as the way to repeat the run."""
    if not sweeps or (levels is not None and not len(levels)):
        raise SegkitError("a benchmark needs at least one metric and one level")
    if steps is None:
        steps = defaults.LEVEL_STEPS if sweeps[0].merge_model else defaults.THRESHOLD_STEPS
    checks.whole_number("steps", steps, 2, 1000)
    checked_legend(legend, len(sweeps))
    store = folder and folder / "parts"
    if folder and store:
        check_replaceable([folder / name for name in _FILES], overwrite=overwrite)
        store.mkdir(parents=True, exist_ok=True)  # an unwritable folder should fail before the work
    result = run_benchmark(samples, sweeps, steps, levels=levels, store=store, **running)
    if folder:
        result.write_tables(folder)
        others = [name for name in next(iter(result.scores.values())).measures if name not in ("bde", "pri")]
        for suffix in _FIGURE_FORMATS:
            draw_curves(result.scores, folder / f"curves.{suffix}", legend=legend)
            draw_curves(result.scores, folder / f"other_measures.{suffix}", measures=others, legend=legend)
        write_text(folder / "report.html", benchmark_page(result, command))
    return result

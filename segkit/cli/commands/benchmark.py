"""`segkit benchmark`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.console import print_json, print_table, say, show, working
from segkit.cli.reading import dataset_flags, reading_flags
from segkit.cli.sharing import command_line, sharing

_DEFAULT_OUTPUT = Path("benchmark")


@sharing(selection=dataset_flags, reading=reading_flags)
def benchmark(
    context: typer.Context,
    dataset: o.Dataset,
    metric: o.Metrics = None,
    merge_model: o.MergeModels = None,
    output: o.OutputFolder = _DEFAULT_OUTPUT,
    steps: Annotated[
        int | None,
        typer.Option(
            help=f"How many thresholds (default {defaults.THRESHOLD_STEPS}) or levels (default {defaults.LEVEL_STEPS})."
        ),
    ] = None,
    boundaries: Annotated[bool, typer.Option(help="Score boundary precision, recall and F.")] = False,
    *,
    legend: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What the figures call a curve. Repeat for each, in order.")
    ] = None,
    selection: dict[str, Any],
    features: o.Features = None,
    device: o.Device = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    ratio: Annotated[
        float, typer.Option(help="Bandwidth over threshold.", rich_help_panel="Tuning")
    ] = defaults.BANDWIDTH_RATIO,
    fixed_bandwidth: Annotated[
        float | None, typer.Option(help="One bandwidth, in units of each distance's scale.", rich_help_panel="Tuning")
    ] = None,
    spatial_radius: o.SpatialRadius = defaults.SPATIAL_RADIUS,
    min_size: o.MinSize = None,
    grouping: o.Grouping = None,
    connectivity: o.Connectivity = None,
    kernel: o.Kernel = defaults.KERNEL,
    variant: o.Variant = defaults.VARIANT,
    exact: o.Exact = defaults.EXACT,
    reading: dict[str, Any],
) -> None:
    """Compare distances on a data set: who wins, with curves, tables and a report. Resumes if stopped."""
    from segkit.evaluation import load_dataset
    from segkit.evaluation.ranking import rank
    from segkit.evaluation.sweeps import SweepSettings
    from segkit.methods.hierarchy.merging.loading import merge_models_for
    from segkit.report.benchmark.api import METRICS, run_with_report, sweeps_of
    from segkit.report.benchmark.verdict import benchmark_verdict
    from segkit.report.tables import best_table, matched_rows

    record_inputs = o.folder_of([dataset], output, _DEFAULT_OUTPUT, "report.html", overwrite)
    samples = load_dataset(dataset, **selection, **reading)
    settings = o.given(boundaries=boundaries, ratio=ratio, grouping=grouping, connectivity=connectivity)
    settings |= o.given(fixed_bandwidth=fixed_bandwidth, spatial_radius=spatial_radius, min_size=min_size)
    shared = SweepSettings(**settings, kernel=kernel, variant=variant, exact=exact)
    with working():
        sweeps = sweeps_of(metric or METRICS, merge_models_for(list(merge_model or ()), features, device), shared)
        result = run_with_report(
            samples,
            sweeps,
            output,
            command_line(context),
            steps,
            overwrite,
            legend=legend or None,
            scheduler=scheduler,
            workers=workers,
        )
    record_inputs()
    if json:
        print_json(result.summary())
    else:
        print_table(best_table(result))
        for measure in ("covering",) if result.is_hierarchy else ("pri", "bde"):
            print_table(matched_rows(result, measure))
        verdict = benchmark_verdict(result, rank(result))
        show("\n".join([f"{verdict.headline} {verdict.reason}", *verdict.cautions]))
    resumed = f" {result.reused} of {len(samples) * len(result.scores)} jobs were already done." * bool(result.reused)
    say(f"Open {output / 'report.html'}; the tables and figures are beside it.{resumed}")

"""`segkit segment`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit._support import checks
from segkit.cli import options as o
from segkit.cli.console import print_json, say, working
from segkit.errors import SegkitError
from segkit.io.naming import HIERARCHY_KINDS, OUTPUT_KINDS

_BATCH_WORKERS = 2  # each spreads over its share of the cores; more would multiply the memory


def segment(
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Image files, folders or patterns.")],
    metric: o.Metric = defaults.METRIC,
    threshold: Annotated[
        float | None, typer.Option(help="The published method: join neighbours closer than this.")
    ] = None,
    segments: Annotated[int | None, typer.Option(help="Cut the hierarchy into this many segments.")] = None,
    level: Annotated[float | None, typer.Option(help="Cut the hierarchy at this level, from 0 to 1.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="One image's labels: .png, .tif or .npy.")] = None,
    save: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KINDS", help=f"What to write, in place of labels,overlay: any of {', '.join(OUTPUT_KINDS)}."
        ),
    ] = None,
    skip_existing: Annotated[
        bool, typer.Option("--skip-existing", help="Skip images already done with these settings.")
    ] = False,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    bandwidth: o.Bandwidth = None,
    spatial_radius: o.SpatialRadius = defaults.SPATIAL_RADIUS,
    min_size: o.MinSize = None,
    merge_model: o.MergeModel = None,
    detail: o.Detail = None,
    grouping: o.Grouping = None,
    connectivity: o.Connectivity = None,
    kernel: o.Kernel = defaults.KERNEL,
    variant: o.Variant = defaults.VARIANT,
    exact: o.Exact = defaults.EXACT,
    mask: o.Mask = None,
    upright: o.Upright = True,
    frame: o.Frame = None,
    bit_depth: o.BitDepth = None,
    max_pixels: o.MaxPixels = defaults.MAX_PIXELS,
) -> None:
    """Segment images into label maps and overlays."""
    from segkit._support.jobs import run_jobs
    from segkit._support.threads import thread_count
    from segkit.cli.batch import plan_outputs
    from segkit.cli.inputs import find_inputs
    from segkit.cli.segment_job import Job, lost_job, run_job
    from segkit.io.images import check_bit_depth
    from segkit.metrics import load_metric
    from segkit.segmentation.api import check_options
    from segkit.segmentation.merging.loading import load_merge_model

    options = o.given(threshold=threshold, n_segments=segments, level=level, bandwidth=bandwidth, min_size=min_size)
    options |= o.given(spatial_radius=spatial_radius, kernel=kernel, variant=variant, exact=exact, detail=detail)
    options |= o.given(grouping=grouping, connectivity=connectivity, merge_model=merge_model)
    check_options(**options)
    check_bit_depth(bit_depth)
    options["metric"] = load_metric(metric)
    if threshold is None:
        options["merge_model"] = load_merge_model(merge_model or defaults.MERGE_MODEL)
    kinds = _kinds(save, labels, output, threshold is not None)
    inputs = find_inputs(images, mask)
    if labels and len(inputs.images) > 1:
        raise SegkitError(f"--labels takes one image, but there are {len(inputs.images)}: use -o for a folder")
    if mask and not mask.is_file():
        raise SegkitError(f"the mask {mask} is not a file")
    for remark in inputs.remarks():
        say(remark)

    def place(path: Path) -> Path:
        return path.absolute() if scheduler else path  # workers have their own current folder

    plans = plan_outputs(
        [place(image) for image in inputs.images],
        kinds,
        place(output or Path()),
        labels=labels and place(labels),
        other_inputs=[mask, metric, merge_model],
        overwrite=overwrite,
    )
    reading = {"upright": upright, "frame": frame, "bit_depth": bit_depth, "max_pixels": max_pixels}
    jobs = [Job(files, mask and place(mask), reading, options, skip_existing) for files in plans]

    records: list[Any] = [None] * len(jobs)
    workers = min(_BATCH_WORKERS, thread_count()) if workers is None else workers
    with working(hierarchy=threshold is None):
        for index, record in run_jobs("Images", run_job, jobs, scheduler=scheduler, workers=workers, lost=lost_job):
            records[index] = {"image": inputs.images[index], **record}
            _announce(records[index], json)
    totals = {
        status: Counter(record["status"] for record in records)[status] for status in ("done", "skipped", "failed")
    }
    if json:
        passed_over = [{"file": path, "reason": why} for why, paths in inputs.passed_over.items() for path in paths]
        print_json({"format_version": 1, **totals, "images": records, "passed_over": passed_over})
    if len(jobs) > 1:
        say(", ".join(f"{count} {status}" for status, count in totals.items()))
    if totals["failed"]:
        raise typer.Exit(1)


def _kinds(save: list[str] | None, labels: Path | None, output: Path | None, by_threshold: bool) -> list[str]:
    from segkit.io.labels import label_suffix

    kinds = [kind.strip() for text in save or () for kind in text.split(",")]
    for kind in kinds:
        checks.one_of("--save", kind, OUTPUT_KINDS)
        if by_threshold and kind in HIERARCHY_KINDS:
            raise SegkitError(f"{kind} needs the hierarchy, so it cannot be saved with --threshold")
    if labels:
        label_suffix(labels)
        return ["labels", *(kinds or ["overlay"] * bool(output))]
    return kinds or ["labels", "overlay"]


def _announce(record: dict[str, Any], json: bool) -> None:
    if record["status"] == "failed":
        say(f"error: {record['error']}")
        return
    count, skipped = record["n_segments"], " (already done)" * (record["status"] == "skipped")
    outputs = ", ".join(map(str, record["outputs"].values()))
    line = f"{record['image']}: {count:,} segment{'s' * (count != 1)}{skipped} -> {outputs}"
    (say if json else print)(line + (f" ({record['note']})" if "note" in record else ""))

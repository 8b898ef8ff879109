"""Running a method over a batch of image files."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from segkit._support import checks
from segkit._support.extras import require
from segkit._support.files import PathLike
from segkit._support.jobs import run_jobs
from segkit._support.threads import thread_count
from segkit.errors import Cancelled, SegkitError, warn
from segkit.formats.outputs import MAP_KINDS, OUTPUTS, TABLES, offered_outputs
from segkit.formats.places import Place, saved_places
from segkit.io.label_tiffs import TIFF_SUFFIXES
from segkit.io.labels import label_suffix
from segkit.io.rasters.stacks import ALL
from segkit.io.readers.registry import forget_files
from segkit.io.reading import CHOICES, Reading
from segkit.methods import METHODS
from segkit.methods.method import Method
from segkit.running.frames import Choice, choices_in
from segkit.running.gathering import COCO_NAME, STACKED_KINDS, YOLO_NAME, Gathering, Summaries
from segkit.running.inputs import find_inputs
from segkit.running.job import BatchSettings, Job, Record, lost_job, run_job, tiled_and_on_map
from segkit.running.planning import check_distinct, plan_outputs
from segkit.running.tiles import Tiling

_BATCH_WORKERS = 2  # each spreads over its share of the cores; more would multiply the memory
_STOPPED = {"status": "failed", "error": "the run was stopped before this image was done"}


class BatchResult(NamedTuple):
    """What `run_batch` returns.

    Attributes
    ----------
    images : a dict for each, as `--json` prints it: the `image`, and its `status`, which is "done", "skipped" or
        "failed". Then either the `error`, or the `outputs` by kind and `n_segments` or `n_classes`. Any
        `frame`, `series`, `t`, `z` and `n_objects` are there too.
    passed_over : the files in the folders that were not taken for images, by reason.
    """

    images: list[Record]
    passed_over: dict[str, list[Path]]


def method_class(name: Any) -> type[Method]:
    name = getattr(name, "__name__", name)
    checks.one_of("method", name, METHODS)
    return resolve_name(METHODS[name]) if isinstance(METHODS[name], str) else METHODS[name]


def _made(kind: type[Method], options: dict[str, Any]) -> Method:
    known = [each.name for each in fields(kind)]
    if unknown := sorted(options.keys() - known):
        raise SegkitError(f"{unknown[0]} is no option of a batch or of this method, which has {', '.join(known)}")
    return kind(**options)


def _label_images(kind: type[Method], options: dict[str, Any]) -> dict[str, Path]:
    """Removes them from the options."""
    given = {name: path for name in kind.label_images if (path := options.pop(name, None)) is not None}
    for name, path in given.items():
        if not isinstance(path, str | os.PathLike) or not Path(path).is_file():
            raise SegkitError(f"the {kind.label_images[name]} {path!s:.200} is not a file")
    return {name: Path(path) for name, path in given.items()}


def _chosen_outputs(method: Method, save: Any, labels: Path | None, has_folder: bool) -> list[str]:
    names = [name.strip() for text in checks.as_list(save or ()) for name in str(text).split(",")]
    for name in names:
        checks.one_of("--save", name, offered_outputs(method.gives))
    names = [each for name in names for each in (name, *OUTPUTS[name].brings)]
    label_map, *others = method.usual_outputs
    if labels is None:
        return names or [label_map, *others]
    label_suffix(labels)
    return [label_map, *(names or (others if has_folder else ()))]


def _summaries(
    method: Method, outputs: list[str], summary: PathLike | None, class_summary: PathLike | None
) -> Summaries:
    """A summary gathers a table that is saved, or else the one that the method would save unasked, or else its own."""
    candidates = (table for names in (outputs, method.usual_outputs) for table in TABLES.values() if table in names)
    tables = (summary, next(candidates, TABLES[method.gives[0]])), (class_summary, TABLES["classes"])
    summaries = [(Path(path), table) for path, table in tables if path]
    for path, table in summaries:
        if path.suffix.lower() != ".csv":
            raise SegkitError(f"cannot write {path}: the summary's file name must end in .csv")
        checks.one_of("what a summary gathers", table, offered_outputs(method.gives))
    return summaries


def _check_outputs(outputs: Sequence[str], labels: Path | None, settings: BatchSettings) -> None:
    with_polygons = [name for name, output in OUTPUTS.items() if output.has_polygons]
    if settings.simplify and set(outputs).isdisjoint(with_polygons):
        raise SegkitError(f"--simplify is for polygons, so --save needs one of {', '.join(with_polygons)}")
    if settings.tiling.tile:
        settings.tiling.side(settings.method)
    if "gpkg" in outputs:
        require("pyogrio", "geo", "a GeoPackage")
    is_tiff = labels.suffix.lower() in TIFF_SUFFIXES if labels else not {*MAP_KINDS, "objects"}.isdisjoint(outputs)
    if settings.pyramid and not is_tiff:
        raise SegkitError("--pyramid needs the labels to be saved, under a name that ends in .tif")


def _run(jobs: list[Job], workers: int | None, scheduler: str | None) -> Iterator[tuple[int, Record]]:
    """Whole images are shared among the workers. Then they share the tiles of one large image after another."""
    whole = [index for index, job in enumerate(jobs) if not job.is_tiled]
    workers = min(_BATCH_WORKERS, thread_count()) if workers is None else workers
    whole_jobs = [jobs[index] for index in whole]
    for index, record in run_jobs("Images", run_job, whole_jobs, scheduler=scheduler, workers=workers, lost=lost_job):
        yield whole[index], record
    yield from ((index, run_job(job)) for index, job in enumerate(jobs) if job.is_tiled)


def _asked_frames(options: dict[str, Any]) -> dict[str, Any]:
    """Removes them from the options."""
    asked = {name: value for name in CHOICES if (value := options.pop(name, None)) is not None}
    Reading(**{name: 0 if value == ALL else value for name, value in asked.items() if (name, value) != ("frame", ALL)})
    return asked


def _look_into(
    paths: list[Path], asked: dict[str, Any], settings: BatchSettings, outputs: list[str], named: Path | None
) -> tuple[dict[Path, list[Choice]], dict[tuple[Path, Any], tuple[bool, bool]]]:
    """Each file's choices, less those that an earlier file has; and `tiled_and_on_map` for each of its series."""
    choices, approaches, seen = dict[Path, list[Choice]](), {}, set()
    for path in paths:
        for choice in choices_in(path, settings.reading, asked):
            if choice.identity is None or choice.identity not in seen:
                seen.add(choice.identity)
                choices.setdefault(path, []).append(choice)
                if (series := (path, choice.position.get("series"))) not in approaches:
                    reading = replace(settings.reading, **choice.options)
                    approaches[series] = tiled_and_on_map(path, reading, settings, outputs, named)
    return choices, approaches


def _corrected_places(images: list[Path]) -> dict[Path, list[Place]]:
    places: dict[Path, list[Place]] = {image: [] for image in images}
    for place in saved_places(images):
        places[place.image].append(place)
    return places


def _warn_of_failure(record: Record) -> None:
    if record["status"] == "failed":
        warn(record["error"])


def run_batch(
    method: Any,
    images: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    save: str | Sequence[str] | None = None,
    labels: PathLike | None = None,
    summary: PathLike | None = None,
    class_summary: PathLike | None = None,
    simplify: float = 0,
    pyramid: bool = False,
    stack: bool = False,
    skip_existing: bool = False,
    overwrite: bool = False,
    tile: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_image: Callable[[Record], None] = _warn_of_failure,
    on_remark: Callable[[str], None] | None = None,
    **options: Any,
) -> BatchResult:
    """Label image files and save the results, as the commands do. An image that fails does not stop the others.

    Parameters
    ----------
    method : "segment", "superpixels", "count", "grow" or "classify", or the function of that name.
    images : files, folders or patterns.
    output : the folder to write to. The default is the current one.
    save : the kinds of file to write, such as `["labels", "regions"]`.
    labels, summary, class_summary, simplify, pyramid, stack, overwrite, tile, workers, scheduler : as the flags.
    skip_existing : resume, by skipping the images whose files were made from the same pixels and settings.
    on_image : called with each image's record as it ends. The default warns of one that failed.
    on_remark : called before the work, with a line for each reason that files were passed over.
    **options : the method's own, such as `threshold` or `model`, and those of `open_raster` for files, such as
        `bands`. `mask` and `seeds` are files, and `frame`, `series`, `t` and `z` may be "all".

    Returns
    -------
    A `BatchResult`.

    Examples
    --------
    >>> for _ in range(2):
    ...     batch = segkit.run_batch("segment", "my-data/images", "out", n_segments=5, skip_existing=True)
    ...     print(batch.images[0]["status"], batch.images[0]["outputs"]["labels"].name)
    done cells0_labels.png
    skipped cells0_labels.png
    """
    kind, named = method_class(method), None if labels is None else Path(labels)
    other_inputs = [value for value in options.values() if isinstance(value, str | os.PathLike)]
    asked = _asked_frames(options)
    if has_all_frames := ALL in asked.values():
        checks.refuse("names one file, so it cannot be used with --frame all or the like", labels=labels)
    reading, label_images = Reading.taken_from(options), _label_images(kind, options)
    method = _made(kind, options)
    outputs = _chosen_outputs(method, save, named, output is not None)
    summaries = _summaries(method, outputs, summary, class_summary)
    outputs = list(dict.fromkeys([*outputs, *(table for _, table in summaries)]))
    kinds, yolo_names = sorted(method.kinds(outputs)), method.object_names() if "yolo" in outputs else []
    if stack and (not has_all_frames or set(outputs).isdisjoint(STACKED_KINDS)):
        raise SegkitError("--stack gathers saved labels, so it needs them, and --z all, --t all or --frame all")
    gathering = Gathering(
        summaries,
        Path(output or "", COCO_NAME) if "objects" in kinds and "coco" in outputs else None,
        Path(output or "", YOLO_NAME) if yolo_names else None,
        yolo_names,
        has_all_frames,
        overwrite,
        reading if stack else None,
    )

    def reachable(path: Path) -> Path:
        return path.absolute() if scheduler else path  # workers have their own current folder

    reachable_labels = {name: reachable(path) for name, path in label_images.items()}
    tiling = Tiling(tile, workers, scheduler)
    settings = BatchSettings(
        method,
        reachable_labels,
        reading,
        tiling,
        checks.number("--simplify", simplify, 0),
        pyramid,
        skip_existing,
        kinds,
    )
    _check_outputs(outputs, named, settings)
    by_role = {kind.label_images[name]: path for name, path in label_images.items()}
    forget_files()
    arguments, takes_videos = list(map(os.fspath, checks.as_list(images))), "t" in asked or "frame" in asked
    inputs = find_inputs(arguments, by_role, reading.channel_files, takes_videos)
    paths = [reachable(image) for image in inputs.images]
    choices, approaches = _look_into(paths, asked, settings, outputs, named)
    if repeats := [image for image, path in zip(inputs.images, paths, strict=True) if path not in choices]:
        inputs.passed_over["read with the first of their image's files"] = repeats
    if named and len(choices) > 1:
        raise SegkitError(f"--labels takes one image, but there are {len(choices)}: use -o for a folder")
    takes_corrections = getattr(method, "corrections", False)
    if on_remark:
        for remark in (inputs.without_own_files() if takes_corrections else inputs).remarks():
            on_remark(remark)

    plans = plan_outputs(
        choices,
        outputs,
        reachable(Path(output or "")),
        task=kind.task or kind.__name__,
        labels=named and reachable(named),
        other_inputs=other_inputs,
        overwrite=overwrite,
        as_tiff={path for (path, _), approach in approaches.items() if pyramid or any(approach)},
        gathered_coco=gathering.coco,
    )
    check_distinct(gathering.paths(plans), plans, other_inputs)
    plans = gathering.checked(plans)
    as_given = dict(zip(paths, inputs.images, strict=True))
    is_tiled = [approaches[plan.image, plan.choice.position.get("series")][0] for plan in plans]
    corrected = _corrected_places(paths) if takes_corrections else {}
    jobs = [Job(settings, plan, tiled, corrected.get(plan.image)) for plan, tiled in zip(plans, is_tiled, strict=True)]
    records = [{"image": as_given[plan.image], **plan.choice.position} for plan in plans]
    try:
        for index, record in _run(jobs, workers, scheduler):
            records[index] |= record
            on_image(records[index])
    except (Cancelled, KeyboardInterrupt):
        if any(record.get("status") == "done" for record in records):  # or old tables would lie beside new labels
            gathering.write_summaries([record if "status" in record else record | _STOPPED for record in records])
        raise
    gathering.write(plans, records)
    return BatchResult(records, inputs.passed_over)

"""Running a method over a batch of image files."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from segkit import defaults
from segkit._support import checks
from segkit._support.extras import require
from segkit._support.files import PathLike
from segkit._support.jobs import run_jobs
from segkit._support.threads import thread_count
from segkit.errors import Cancelled, SegkitError, warn
from segkit.formats.outputs import MAP_KINDS, OUTPUTS, POINTS, TABLES, offered_outputs
from segkit.formats.places import Place, saved_places
from segkit.formats.zones import pooling_remark, zone_files
from segkit.io.label_tiffs import TIFF_SUFFIXES
from segkit.io.labels import label_suffix
from segkit.io.rasters.stacks import ALL
from segkit.io.readers.registry import forget_files
from segkit.io.reading import CHOICES, Reading
from segkit.methods import METHODS
from segkit.methods.method import Method
from segkit.running.frames import Choice, choices_in
from segkit.running.gathering import COCO_NAME, COUNTS_NAME, STACKED_KINDS, YOLO_NAME, Gathering, Summaries
from segkit.running.inputs import find_inputs
from segkit.running.job import BatchSettings, Job, Record, lost_job, run_job, tiled_and_on_map
from segkit.running.planning import check_distinct, plan_outputs
from segkit.running.record import RECORD_NAME, BatchRecord, python_call
from segkit.running.tiles import Tiling

if TYPE_CHECKING:
    from segkit.running.points import PointFiles

_BATCH_WORKERS = 2  # each spreads over its share of the cores; more would multiply the memory
_NOT_SETTINGS = ("method", "images", "workers", "scheduler", "on_image", "on_remark", "command", "options")
_STOPPED = {"status": "failed", "error": "the run was stopped before this image was done"}


class _Outcomes(NamedTuple):
    images: list[Record]
    passed_over: dict[str, list[Path]]


class BatchResult(_Outcomes):
    """What `run_batch` returns.

    Attributes
    ----------
    images : a dict for each, as `--json` prints it: the `image`, and its `status`, which is "done", "skipped" or
        "failed". Then either the `error`, or the `outputs` by kind and `n_segments` or `n_classes`. Any
        `frame`, `series`, `t`, `z` and `n_objects` are there too, with the file's `sha256`, and `trained_on` if
        the model learned from it.
    passed_over : the files in the folders that were not taken for images, by reason.
    files : those that were written for the whole batch.
    record : the batch's entry in `segkit_record.json`, with its `versions`, `models`, `settings` and `methods`.
    """

    files: list[Path]
    record: dict[str, Any]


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


def _saved_kinds(method: Method, save: Any) -> list[str]:
    names = [name.strip() for text in checks.as_list(save or ()) for name in str(text).split(",")]
    for name in names:
        checks.one_of("--save", name, offered_outputs(method.gives))
    return names


def _with_brought(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(each for name in names for each in (name, *OUTPUTS[name].brings)))


def _chosen_outputs(method: Method, names: list[str], labels: Path | None, has_folder: bool) -> list[str]:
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


def _tables_of_zones(method: Method, zones: PathLike | None, zone_field: str | None) -> list[str]:
    if zones is None:
        checks.refuse("needs --zones", **{"--zone-field": zone_field})
        return []
    if "objects" not in method.gives:
        raise SegkitError("zones are for classes and objects, and this method gives segments")
    return ["table" if "classes" in method.gives else "counts"]


def _point_files(
    method: Method, saved: list[str], n_points: int | None, folder: Path, overwrite: bool
) -> "PointFiles | None":
    if n_points is None and POINTS not in saved:
        return None
    from segkit.running.points import MOST_POINTS, PointFiles

    checks.one_of("--save", POINTS, offered_outputs(method.gives))
    count = checks.whole_number("--points", defaults.POINTS if n_points is None else n_points, 1, MOST_POINTS)
    return PointFiles(folder, count, overwrite)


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
    one: dict[str, Any] = {name: 0 if value == ALL else value for name, value in asked.items()}
    if asked.get("frame") == ALL:  # which, unlike one frame, goes with a choice along an axis
        del one["frame"]
    Reading(**one)  # checks them
    return asked


def _look_into(
    paths: list[Path], asked: dict[str, Any], settings: BatchSettings, outputs: list[str], named: Path | None
) -> tuple[dict[Path, list[Choice]], dict[tuple[Path, Any], tuple[bool, bool]]]:
    """Each file's choices, less those that an earlier file has; and `tiled_and_on_map` for each of its series."""
    choices, approaches, seen = dict[Path, list[Choice]](), {}, set()
    for path in paths:
        for choice in choices_in(path, settings.reading, asked, settings.method.takes_all_slices):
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
    zones: PathLike | None = None,
    zone_field: str | None = None,
    n_points: int | None = None,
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
    command: str | None = None,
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
    zones, zone_field, n_points : as `--zones`, `--zone-field` and `--points`.
    skip_existing : resume, by skipping the images whose files were made from the same pixels and settings.
    on_image : called with each image's record as it ends. The default warns of one that failed.
    on_remark : called before the work, with a line for each reason that files were passed over.
    command : what the record gives as the command. The default is this call.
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
    given = {name: value for name, value in locals().items() if name not in _NOT_SETTINGS} | options
    kind, named, folder = method_class(method), None if labels is None else Path(labels), Path(output or "")
    command = command or python_call(getattr(method, "__name__", method), images, given)
    other_inputs = [value for value in (zones, *options.values()) if isinstance(value, str | os.PathLike)]
    asked = _asked_frames(options)
    if has_all_frames := ALL in asked.values():
        checks.refuse("names one file, so it cannot be used with --frame all or the like", labels=labels)
    reading, label_images = Reading.taken_from(options), _label_images(kind, options)
    method = _made(kind, options)
    saved = _saved_kinds(method, save)
    point_files = _point_files(method, saved, n_points, folder, overwrite)
    if point_files and named and label_suffix(named) == ".npy":
        raise SegkitError(f"points are drawn from a class map's .png or .tif, and not from {named}")
    outputs = _chosen_outputs(
        method, _with_brought(name for name in saved if name != POINTS), named, output is not None
    )
    outputs += [*_tables_of_zones(method, zones, zone_field), *(["classes"] if point_files else [])]
    summaries = _summaries(method, outputs, summary, class_summary)
    outputs = list(dict.fromkeys([*outputs, *_with_brought(table for _, table in summaries)]))
    summaries = [*summaries, *([(folder / COUNTS_NAME, "counts")] if "counts" in outputs else [])]
    kinds, yolo_names = sorted(method.kinds(outputs)), method.object_names() if "yolo" in outputs else []
    if stack and (not has_all_frames or set(outputs).isdisjoint(STACKED_KINDS)):
        raise SegkitError("--stack gathers saved labels, so it needs them, and --z all, --t all or --frame all")
    gathering = Gathering(
        summaries,
        folder / COCO_NAME if "objects" in kinds and "coco" in outputs else None,
        folder / YOLO_NAME if yolo_names else None,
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
        zone_field,
    )
    _check_outputs(outputs, named, settings)
    by_role = {kind.label_images[name]: path for name, path in label_images.items()}
    forget_files()
    arguments, takes_videos = list(map(os.fspath, checks.as_list(images))), "t" in asked or "frame" in asked
    if zones and not any(Path(each).resolve().is_relative_to(Path(zones).resolve()) for each in arguments):
        by_role["zones"] = Path(zones)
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
        if (
            (mask := label_images.get("mask"))
            and "objects" in kind.gives
            and not zones
            and (line := pooling_remark(mask))
        ):
            on_remark(line)

    plans = plan_outputs(
        choices,
        outputs,
        reachable(folder),
        task=kind.task or kind.__name__,
        labels=named and reachable(named),
        other_inputs=other_inputs,
        overwrite=overwrite,
        as_tiff={path for (path, _), approach in approaches.items() if pyramid or any(approach)},
        gathered_coco=gathering.coco,
    )
    record_path = (named.parent if named and output is None else folder) / RECORD_NAME
    batch_record = BatchRecord(record_path, command, settings, given | {"n_points": point_files and point_files.count})
    check_distinct(
        [*gathering.paths(plans), record_path, *(point_files.paths if point_files else ())], plans, other_inputs
    )
    batch_record.check()
    if point_files:
        point_files.check()
    plans = gathering.checked(plans)
    as_given = dict(zip(paths, inputs.images, strict=True))
    is_tiled = [approaches[plan.image, plan.choice.position.get("series")][0] for plan in plans]
    corrected = _corrected_places(paths) if takes_corrections else {}
    zones_of = zone_files(reachable(Path(zones)), list(choices)) if zones else {}
    jobs = [
        Job(settings, plan, tiled, corrected.get(plan.image), zones_of.get(plan.image))
        for plan, tiled in zip(plans, is_tiled, strict=True)
    ]
    records = [{"image": as_given[plan.image], **plan.choice.position} for plan in plans]
    try:
        for index, record in _run(jobs, workers, scheduler):
            records[index] |= record
            on_image(records[index])
    except (Cancelled, KeyboardInterrupt):
        if any(record.get("status") == "done" for record in records):  # or old tables would lie beside new labels
            records = [record if "status" in record else record | _STOPPED for record in records]
            gathering.write_summaries(records)
            batch_record.write(records)
        raise
    result = BatchResult(records, inputs.passed_over)
    result.record = batch_record.write(records)
    gathering.write(plans, records)
    result.files = [path for path, _ in summaries] + (point_files.write(jobs, records) if point_files else [])
    result.files += [record_path] if record_path.exists() else []
    return result

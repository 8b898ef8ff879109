"""Scoring segmentations, segkit's or anyone's."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.jobs import map_jobs
from segkit.datasets.layouts import find_truth_files
from segkit.datasets.samples import Sample
from segkit.datasets.truths import LABEL_SUFFIXES, Source, placed_on
from segkit.errors import DataError, ImageError
from segkit.evaluation.in_memory import are_files, with_samples
from segkit.evaluation.scores import Row, Scores, even_levels, score_levels
from segkit.formats.bsds import read_mat, read_seg
from segkit.formats.outputs import MAP_KINDS, OUTPUT_ENDINGS
from segkit.formats.ownership import written_by_segkit
from segkit.io.arrays import to_colours
from segkit.io.companions import cellpose_pictures
from segkit.io.folders import find_files
from segkit.io.labels import read_labels_with
from segkit.io.notes import read_class_names
from segkit.io.pairing import RULE, ImageNames, match_truths, name_prefixes, plain_name
from segkit.io.rasters.opening import open_with
from segkit.io.reading import Reading
from segkit.measures.contingency import as_label_map
from segkit.measures.truth import Ignore, ignored_labels
from segkit.methods.hierarchy.hierarchy import Hierarchy

Cuts = Iterable[tuple[np.ndarray | None, np.ndarray | None]]


def ucm2_cuts(ucm2: np.ndarray, levels: Iterable[float]) -> Cuts:
    from scipy import ndimage

    for level in levels:
        yield ndimage.label(ucm2 <= level, np.ones((3, 3)))[0][1::2, 1::2], ucm2[2::2, 2::2] >= level


def _read_mat_cuts(path: Path, levels: list[float]) -> tuple[list[float], Cuts]:
    contents = read_mat(path, "ucm2", "segs")
    if "ucm2" in contents:
        ucm2 = contents["ucm2"]
        if ucm2.ndim != 2 or ucm2.dtype.kind not in "fiu" or not 0 <= ucm2.min() <= ucm2.max() <= 1 + 1e-6:
            raise DataError(f"{path}: ucm2 must be a 2-D array of values in 0-1")
        return levels, ucm2_cuts(ucm2, levels)
    if "segs" not in contents or contents["segs"].size == 0:
        raise DataError(f"{path} holds neither segs nor ucm2")
    segs = list(contents["segs"].flat) if contents["segs"].dtype == object else [contents["segs"]]
    return list(range(1, len(segs) + 1)), [(labels, None) for labels in segs]


def _read_contour_map(path: Path, reading: Reading) -> np.ndarray:
    """Strengths in 0-1. Unlike a photograph, a faint 16-bit map is never taken for one of fewer bits."""
    raster = open_with(path, replace(reading, georeference=False))
    header = raster.reader.header
    if header.values.dtype.kind == "f" and raster.colouring.is_unusual:
        raise DataError(f"{path} is no contour map: its floats must lie in 0-1")
    is_undeclared = header.values.dtype == np.uint16 and header.white is None
    picture = raster.choosing(bit_depth=16 if is_undeclared else None).read(max_pixels=reading.limit())
    return to_colours(picture).max(axis=2) / 255


def _read_cuts(path: Path, contours: bool, levels: list[float], reading: Reading) -> tuple[list[float], Cuts]:
    suffix = path.suffix.lower()
    if suffix == ".mat":
        return _read_mat_cuts(path, levels)
    if contours:
        if suffix in (".npy", ".seg"):
            raise DataError(f"{path} holds labels; contour maps are images")
        strength = _read_contour_map(path, reading)
        return levels, ((None, strength >= level) for level in levels)
    if suffix == ".seg":
        return [1], [(read_seg(path, reading), None)]
    return [1], [(read_labels_with(path, reading), None)]


def _cuts_in_memory(result: Any, contours: bool, levels: list[float]) -> tuple[list[float], Cuts]:
    if isinstance(result, Hierarchy):
        return levels, ucm2_cuts(result.ucm2(), levels)
    if not contours:
        return [1], [(as_label_map(result), None)]
    strength = np.asarray(result)
    if strength.ndim != 2 or strength.dtype.kind not in "bf" or not 0 <= strength.min() <= strength.max() <= 1:
        raise ImageError("a contour map is a 2-D array of floats in 0-1")
    return levels, ((None, strength >= level) for level in levels)


class ResultSample(Sample):
    """The ground truth of a result's file. That takes the image's place, for labels on the map to be fitted to."""

    def _truths(self) -> list[Source]:
        if self.image_path.suffix.lower() in (".npy", ".mat", ".seg"):
            return list(self.truth_paths)
        return placed_on(self.raster, self.truth_paths, self.label_field, read_class_names(self.image_path))


def _result_files(results: Path, contours: bool) -> list[Path]:
    if not results.exists():
        raise DataError(f"{results} does not exist")
    if not results.is_dir():
        return [results]
    files = find_files(results, LABEL_SUFFIXES | {".mat", ".seg"})
    # A folder written by `segkit segment` also holds overlays and other pictures.
    maps = [kind for kind in MAP_KINDS if any(path.stem.endswith(OUTPUT_ENDINGS[kind]) for path in files)]
    wanted = "contours" if contours else maps[0] if maps else "ucm2"
    others = tuple(ending for kind, ending in OUTPUT_ENDINGS.items() if kind != wanted)
    files = [path for path in files if not path.stem.endswith(others)]
    files = sorted(set(files) - cellpose_pictures(files))
    if maps or contours:  # and perhaps hierarchies under the official benchmark's names
        files = [path for path in files if not (path.suffix == ".mat" and written_by_segkit(path))]
    if not files:
        raise DataError(f"{results} holds no {'contour maps' if contours else 'label images, .npy or .mat results'}")
    return files


def _image_name(result: Path) -> str:
    ending = next((ending for ending in OUTPUT_ENDINGS.values() if result.stem.endswith(ending)), "")
    return result.stem.removesuffix(ending) or result.stem


def _pair_up(files: list[Path], ground_truth: Path) -> dict[str, tuple[Path, tuple[Path, ...]]]:
    if ground_truth.is_file():
        if len(files) > 1:
            raise DataError(f"{ground_truth} is one image's ground truth, but there are {len(files)} results")
        return {ground_truth.stem: (files[0], (ground_truth,))}
    truth_files = find_truth_files(ground_truth)
    known = ImageNames(name for path in truth_files for name in (*name_prefixes(path.stem), path.parent.name))
    named: dict[str, Path] = {}
    for path in files:
        name = known.named_in(path.stem) or _image_name(path)
        if named.setdefault(name, path) != path:
            raise DataError(f"{named[name]} and {path} are both results for {name}: keep one in the folder")
    # Images without a result still own their files: a_2.png is not a second opinion on a.png.
    exact, scored = {plain_name(path.stem) for path in truth_files}, set(map(plain_name, named))
    scored_exactly = exact & scored
    unscored = {stem for stem in exact - scored if scored_exactly.intersection(name_prefixes(stem))}
    truths = match_truths(named.keys() | unscored, truth_files)
    if missing := sorted(named.keys() - truths.keys()):
        raise DataError(
            f"{ground_truth} has no ground truth for {named[missing[0]]} "
            f"({len(missing)} of {len(named)} lack it): {RULE}"
        )
    return {name: (path, truths[name]) for name, path in sorted(named.items())}


def evaluate(
    results: Any,
    ground_truth: Any,
    *,
    contours: bool = False,
    steps: int = defaults.LEVEL_STEPS,
    boundaries: bool = True,
    upright: bool = True,
    workers: int | None = None,
    ignore: Ignore = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> Scores:
    """Score results, as files or in memory, against their ground truth.

    Parameters
    ----------
    results : label images, `.npy` or `.seg` files, or `.mat` files holding `segs` or `ucm2`: one, or a folder. Or a
        list of label maps or of hierarchies in the ground truth's order, or a dict of them by the images' names.
    ground_truth : one image's file, a folder of such files, or a data set. For results in memory: a data set, its
        samples, or a list with each image's labels or `(image, labels)`.
    contours : image files hold contour strengths, not labels. They get boundary scores only.
    steps : how many levels to cut `ucm2` and contour maps at.
    boundaries : also compute boundary precision, recall and F, which take the most time.
    upright : turn images by their EXIF orientation.
    workers : how many results to score at once.
    ignore : a label of the ground truth, or several, whose pixels do not count.
    max_pixels : refuse larger images.

    Returns
    -------
    `Scores`, for each image and level. Label maps get the region and superpixel measures.

    Examples
    --------
    >>> segkit.evaluation.evaluate("my-data/masks", "my-data").summary()["covering"]["ods"]
    1.0
    """
    if contours and not boundaries:
        raise DataError("contour maps have boundary scores only, so these cannot be turned off")
    grid = even_levels(checks.whole_number("steps", steps, 1, 1000)).tolist()
    reading = Reading(upright=upright, max_pixels=max_pixels)
    jobs: dict[str, tuple[Any, Sample]] = {}
    if are_files(results, ground_truth):
        for name, (path, truths) in _pair_up(_result_files(Path(results), contours), Path(ground_truth)).items():
            jobs[name] = path, ResultSample(name, path, truths, reading, ignored_labels(ignore))
    else:
        jobs = with_samples(results, ground_truth, ignore, **reading.changes())
    sources = {name: result if isinstance(result, Path) else name for name, (result, _) in jobs.items()}

    def score(name: str) -> tuple[list[float], list[Row]]:
        result, sample = jobs[name]
        truth, is_file = sample.read_truth(), isinstance(result, str | os.PathLike)
        levels, cuts = (
            _read_cuts(Path(result), contours, grid, reading) if is_file else _cuts_in_memory(result, contours, grid)
        )
        try:
            return levels, score_levels(cuts, truth, boundaries, superpixels=True)
        except ImageError as error:
            raise ImageError(f"{sources[name]}: {error}") from None

    outcomes = map_jobs("Scoring", score, list(jobs), workers)
    for source, (own_levels, rows) in zip(sources.values(), outcomes, strict=True):
        unshared = rows[0].keys() ^ outcomes[0][1][0].keys()
        if own_levels != outcomes[0][0] or unshared - {"counted"}:  # only images with ignored pixels have that count
            raise DataError(f"{source} differs from the first result in its kind or number of levels")
    return Scores(list(jobs), outcomes[0][0], [rows for _, rows in outcomes])

"""Ground-truth files: BSDS500 `.mat`, BSDS300 `.seg`, label images, and labelme and COCO annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.failures import why_unreadable
from segkit._support.files import PathLike
from segkit.defaults import MAX_PIXELS
from segkit.errors import DataError, SegkitError
from segkit.formats.aligning import LabelSource, is_on_a_map, open_labels
from segkit.formats.annotations import IGNORED, Annotation, only_annotation
from segkit.io.class_notes import read_class_names, read_left_out
from segkit.io.labels import read_labels
from segkit.io.pixels import check_size
from segkit.io.rasters.opening import open_raster
from segkit.io.windows import Window
from segkit.measures.contours import label_boundaries, thin
from segkit.measures.truth import GroundTruth, Ignore, NothingLabelled, ignored_labels

LABEL_SUFFIXES = frozenset((".png", ".tif", ".tiff", ".npy", ".bmp", ".gif", ".pgm", ".ppm"))
TRUTH_SUFFIXES = LABEL_SUFFIXES | {".mat", ".seg"}
_UNLABELLED = -(2**31)


@dataclass(frozen=True)
class Placed:
    """A file of labels on the map, and the window of an image that they are wanted for."""

    path: Path
    source: LabelSource
    window: Window
    is_part: bool = False  # of a scene

    def labels(self) -> np.ndarray:
        """Pixels without a label get a value that is always ignored."""
        labels, is_labelled = self.source.read(self.window)
        # Masks of a single class often declare their background, 0, as nodata.
        is_binary = self.source.nodata == 0 and not self.is_part and len(np.unique(labels[is_labelled])) <= 1
        return labels if is_binary or is_labelled.all() else np.where(is_labelled, labels, np.int64(_UNLABELLED))

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)


Source = Path | Annotation | Placed


def needs_placing(truth: PathLike) -> bool:
    return not isinstance(truth, Annotation) and Path(truth).is_file() and is_on_a_map(Path(truth))


def placed_on(result: Path, truths: Sequence[PathLike], upright: bool, field: str | None = None) -> list[PathLike]:
    """The ground truth of a result's file, with any that is on the map brought onto that result's pixels."""
    if result.suffix.lower() in (".npy", ".mat", ".seg") or not any(map(needs_placing, truths)):
        return list(truths)
    raster = open_raster(result, upright=upright)
    whole, known = Window.whole(raster.shape), read_class_names(result)
    return [
        Placed(Path(path), open_labels(Path(path), raster, field=field, known=known, upright=upright), whole)
        if needs_placing(path)
        else path
        for path in truths
    ]


def read_mat(path: PathLike, *variables: str) -> dict[str, Any]:
    """Only the named variables, since a saved workspace may hold far larger ones."""
    from scipy.io.matlab import MatReadError, loadmat

    with Path(path).open("rb") as file:
        try:
            return loadmat(file, variable_names=variables)
        except NotImplementedError:
            raise DataError(f"{path} is a MATLAB 7.3 file: save it with -v7") from None
        except Exception as error:  # the parser fails in many ways
            signs = (MatReadError, ValueError)
            raise DataError(why_unreadable(path, error, "damaged or not a MATLAB file", signs)) from error


def _whole_numbers(words: list[str], count: int, where: str, meaning: str) -> list[int]:
    if len(words) != count or not all(word.isascii() and word.isdigit() and len(word) < 10 for word in words):
        raise DataError(f"{where}: expected {meaning}, not {' '.join(words)[:60]!r}")
    return [int(word) for word in words]


def read_seg(path: PathLike, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """A BSDS300 `.seg` file as (H, W) labels from 1."""
    text = Path(path).read_bytes().decode("utf-8-sig", "replace")
    numbered = ((f"{path}, line {n}", line.partition("#")[0].split()) for n, line in enumerate(text.splitlines(), 1))
    lines = ((where, words) for where, words in numbered if words)
    size = {}
    for where, words in lines:
        if words == ["data"]:
            break
        if words[0] in ("width", "height"):
            [size[words[0]]] = _whole_numbers(words[1:], 1, where, f"a whole {words[0]}")
    else:
        raise DataError(f"{path} is not a .seg file: it has no line 'data'")
    height, width = size.get("height", 0), size.get("width", 0)
    if not height or not width:
        raise DataError(f"{path} does not give a width and a height above 0")
    check_size(str(path), height, width, max_pixels)
    labels = np.zeros((height, width), np.int32)
    for where, words in lines:
        segment, row, first, last = _whole_numbers(words, 4, where, "'segment row first_column last_column'")
        if row >= height or not first <= last < width:
            raise DataError(f"{where}: row {row}, columns {first} to {last} are not in {width} x {height} pixels")
        labels[row, first : last + 1] = segment + 1
    if not labels.all():
        raise DataError(f"{path} is truncated: {labels.size - np.count_nonzero(labels):,} pixels have no segment")
    return labels


def _as_source(path: PathLike) -> Source:
    if isinstance(path, Annotation | Placed):
        return path
    return only_annotation(Path(path)) if Path(path).suffix.lower() == ".json" else Path(path)


def _ignored_in(sources: list[Source], ignore: Ignore) -> tuple[int, ...]:
    """labelme has a name of its own for what is to be ignored, and segkit's class maps have a value."""
    has_own = any(isinstance(source, Annotation) and source.has_ignored for source in sources)
    left_out = [
        value for source in sources if not isinstance(source, Annotation) for value in read_left_out(Path(source))
    ]
    left_out += [_UNLABELLED] * any(isinstance(source, Placed) for source in sources)
    return ignored_labels([*ignored_labels(ignore), *[IGNORED] * has_own, *left_out])


def _read_people(path: Source, upright: bool, max_pixels: int) -> list[tuple[np.ndarray, np.ndarray | None]]:
    if isinstance(path, Placed):
        return [(path.labels(), None)]
    if isinstance(path, Annotation):
        return [(path.labels(max_pixels), None)]
    if path.suffix.lower() == ".seg":
        return [(read_seg(path, max_pixels), None)]
    if path.suffix.lower() != ".mat":
        return [(read_labels(path, upright=upright, max_pixels=max_pixels), None)]
    contents = read_mat(path, "groundTruth")
    try:
        people = [person.flat[0] for person in contents["groundTruth"].flat]
        return [
            (each["Segmentation"], each["Boundaries"] if "Boundaries" in each.dtype.names else None) for each in people
        ]
    except (KeyError, ValueError, IndexError, AttributeError, TypeError):
        raise DataError(f"{path} is not BSDS ground truth: it has no groundTruth{{i}}.Segmentation") from None


def read_ground_truth(
    paths: PathLike | Sequence[PathLike], *, upright: bool = True, ignore: Ignore = None, max_pixels: int = MAX_PIXELS
) -> GroundTruth:
    """Read one image's ground truth.

    Parameters
    ----------
    paths : a `.mat`, `.seg`, label-image, labelme or one-image COCO file, or a list of them. Each but a `.mat` holds
        one person's segmentation.
    upright : turn label images by their EXIF orientation.
    ignore : a label, or several, whose pixels no score counts.
    max_pixels : refuse larger maps.

    Returns
    -------
    A `GroundTruth`.

    Examples
    --------
    >>> len(segkit.evaluation.read_ground_truth(["my-data/masks/cells0.png"]))
    1
    """
    files = [_as_source(path) for path in checks.as_list(paths)]
    ignore = _ignored_in(files, ignore)
    people = [person for path in files for person in _read_people(path, upright, max_pixels)]
    try:
        boundaries = None
        if any(drawn is not None for _, drawn in people):
            boundaries = [thin(label_boundaries(labels)) if drawn is None else drawn for labels, drawn in people]
        return GroundTruth([labels for labels, _ in people], boundaries, ignore=ignore)
    except SegkitError as error:
        kind = NothingLabelled if isinstance(error, NothingLabelled) else DataError
        raise kind(f"{', '.join(map(str, files))}: {error}") from None


class ClassMask(NamedTuple):
    """Unlike `GroundTruth`, it never renumbers: its values are classes."""

    labels: np.ndarray
    counted: np.ndarray  # false on ignored pixels
    names: dict[int, str]  # those that the file gives


def read_class_mask(
    paths: Sequence[PathLike], *, upright: bool = True, ignore: Ignore = None, max_pixels: int = MAX_PIXELS
) -> ClassMask:
    files = [_as_source(path) for path in paths]
    people = [labels for path in files for labels, _ in _read_people(path, upright, max_pixels)]
    if len(people) != 1:
        raise DataError(
            f"classes need one mask for an image, but there are {len(people)} in {', '.join(map(str, files))}"
        )
    names = dict(files[0].classes) if isinstance(files[0], Annotation) else {}
    names |= files[0].source.names if isinstance(files[0], Placed) else {}
    return ClassMask(people[0], ~np.isin(people[0], _ignored_in(files, ignore)), names)

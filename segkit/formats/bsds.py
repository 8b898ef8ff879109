"""The Berkeley data sets' files: `.mat` in BSDS500, and `.seg` in BSDS300."""

from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.failures import why_unreadable
from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.io.reading import Reading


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


def read_seg(path: PathLike, reading: Reading) -> np.ndarray:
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
    reading.check_size(str(path), height, width)
    labels = np.zeros((height, width), np.int32)
    for where, words in lines:
        segment, row, first, last = _whole_numbers(words, 4, where, "'segment row first_column last_column'")
        if row >= height or not first <= last < width:
            raise DataError(f"{where}: row {row}, columns {first} to {last} are not in {width} x {height} pixels")
        labels[row, first : last + 1] = segment + 1
    if not labels.all():
        raise DataError(f"{path} is truncated: {labels.size - np.count_nonzero(labels):,} pixels have no segment")
    return labels


def read_people(path: Path) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """Each person's labels in a `.mat` file, and their boundaries if it has them."""
    contents = read_mat(path, "groundTruth")
    try:
        people = [person.flat[0] for person in contents["groundTruth"].flat]
        return [
            (each["Segmentation"], each["Boundaries"] if "Boundaries" in each.dtype.names else None) for each in people
        ]
    except (KeyError, ValueError, IndexError, AttributeError, TypeError):
        raise DataError(f"{path} is not BSDS ground truth: it has no groundTruth{{i}}.Segmentation") from None

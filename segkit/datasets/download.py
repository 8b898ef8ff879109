"""Fetching and verifying the Berkeley data."""

import shutil
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from segkit._support.archive import digest
from segkit._support.files import PathLike
from segkit._support.progress import report
from segkit._support.scratch import scratch_path
from segkit.datasets.loading import load_dataset
from segkit.errors import DataError, SegkitError

TERMS = (
    "BSDS500 is by Martin, Fowlkes, Tal and Malik (ICCV 2001) and Arbeláez, Maire, Fowlkes and Malik (TPAMI 2011), "
    "and was segmented by Berkeley's human subjects. It is for non-commercial research and education only."
)


@dataclass(frozen=True)
class Source:
    url: str
    sha256: str | None  # GitHub rebuilds its archives, so the mirror has no fixed hash


SOURCES = (
    Source(
        "https://www2.eecs.berkeley.edu/Research/Projects/CS/vision/grouping/BSR/BSR_bsds500.tgz",
        "97e49d31764f3912f0c4122707d53062ac9e783ba0f095e447a4d53c1a41af8e",
    ),
    Source("https://github.com/BIDS/BSDS500/archive/refs/heads/master.tar.gz", None),
)


@dataclass(frozen=True)
class Contents:
    """What any true copy holds: images per split, and a hash of the ground truth of `train` and `val`."""

    counts: dict[str, int]
    truth_hash: str


BSDS500 = Contents({"train": 200, "val": 100, "test": 200}, "5ebe7f37fc1453cd8e12")


class _Progress:
    """The part of tqdm's interface that pooch uses."""

    total = done = 0

    def update(self, size: int) -> None:
        self.done += size
        report("Downloading", min(self.done, self.total), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def truth_hash(folder: Path) -> str:
    samples = [sample for split in ("train", "val") for sample in load_dataset(folder, split=split)]
    return digest(labels for sample in samples for labels in sample.load()[1])


def _verify(folder: Path, expected: Contents) -> None:
    for split, count in expected.counts.items():
        if (found := len(load_dataset(folder, split=split))) != count:
            raise DataError(f"its {split} split has {found} images, not {count}")
    if truth_hash(folder) != expected.truth_hash:
        raise DataError("its ground truth is not that of BSDS500")


def _fetch(source: Source, scratch: Path, expected: Contents) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=_Progress(), timeout=30, chunk_size=1 << 16)
    archive = pooch.retrieve(source.url, source.sha256, "archive", scratch, downloader=downloader)
    unpacked = scratch / "unpacked"
    with tarfile.open(archive) as tar:
        for member in tar:
            parts = Path(member.name).parts
            if member.isfile() and "BSDS500" in parts and ".." not in parts and (file := tar.extractfile(member)):
                target = unpacked.joinpath(*parts[parts.index("BSDS500") + 1 :])
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as output:
                    shutil.copyfileobj(file, output)
    if not unpacked.is_dir():
        raise DataError("it holds no BSDS500 folder")
    _verify(unpacked, expected)
    return unpacked


def fetch(folder: Path, sources: Sequence[Source], expected: Contents) -> Path:
    target = folder / "BSDS500"
    if target.exists():
        try:
            _verify(target, expected)
        except SegkitError as error:
            raise DataError(f"{target} exists but is not a whole copy ({error}): move it away first") from None
        return target
    folder.mkdir(parents=True, exist_ok=True)
    failures = []
    for source in sources:
        with scratch_path(folder) as scratch:
            scratch.mkdir()
            try:
                return _fetch(source, scratch, expected).rename(target)
            except (OSError, ValueError, EOFError, tarfile.TarError) as error:
                offline = type(error).__name__.endswith(("ConnectionError", "Timeout", "ProxyError"))
                failures.append(f"{source.url} ({'no connection' if offline else error})")
    raise DataError(
        f"could not get BSDS500 from {' or '.join(failures)}. If this machine is offline, fetch either address "
        "elsewhere, unpack it here with tar, and give that folder to segkit"
    )


def download_bsds(folder: PathLike = "data", *, url: str | None = None) -> Path:
    """Download and verify BSDS500, which is for non-commercial research and education.

    Parameters
    ----------
    folder : str or path
        Where to put the `BSDS500` folder. A copy that is already there is only verified.
    url : str, optional
        Another address of the archive, in place of Berkeley's and its mirror's.

    Returns
    -------
    Path
        The `BSDS500` folder, as `load_dataset` and `benchmark` take it.

    Examples
    --------
    An incomplete copy is never used or replaced:

    >>> import os
    >>> os.makedirs("incomplete/BSDS500")
    >>> segkit.evaluation.download_bsds("incomplete")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    segkit.errors.DataError: ...BSDS500 exists but is not a whole copy (...): move it away first

    With a network:

    >>> samples = segkit.evaluation.load_dataset(segkit.evaluation.download_bsds("data"))  # doctest: +SKIP
    """
    return fetch(Path(folder), SOURCES if url is None else [Source(url, None)], BSDS500)

"""A small run of each kind of work, through the public calls, which between them use every kernel."""

import logging
import multiprocessing
import signal
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
from skimage import data

import segkit
from segkit._support.progress import report
from segkit._support.threads import thread_count
from segkit.methods.clicks.borders import fitted

_PHOTO = data.coffee()[::4, ::4].copy()
_MASK = np.tri(_PHOTO.shape[0], _PHOTO.shape[1], 30, dtype=np.uint8) + 1
_DATA = [(_PHOTO, _MASK), (_PHOTO[::-1], _MASK[::-1])]
_DISTANCES = ("luv", "lab", "rgb", "ciede2000", "local", "c2lm", "bsds")
_MOST_PROCESSES = 4  # the default hierarchy is a quarter of the work, so more would only take memory


def _images() -> Iterator[np.ndarray]:
    """Every other kind of image becomes one of these."""
    yield _PHOTO
    yield _PHOTO * np.uint16(257)
    yield np.dstack([_PHOTO, _PHOTO[::-1, :, :2]])


def _hierarchies(folder: Path) -> None:
    for image in _images():
        segkit.segment(image, detail=0.1)  # shrunk, as a large image is
        tree = segkit.build_hierarchy(image, min_size=20)
        _ = tree.contour_map(), tree.parents
        segkit.grow(tree, points={1: [(50, 70)], 2: [(50, 72)]}).overlay()
    fitted(_MASK[::2, ::2] - np.float32(1.5), _PHOTO)  # its public call needs a pretrained network
    segkit.segment(_PHOTO, "c2lm", regions=_MASK)
    segkit.grow(_PHOTO, points={1: [(50, 70)], 2: [(9, 9)]}, features=lambda image: image[::8, ::8])
    segkit.learning.train_merge_model(_DATA, views=1, members=1, verdict=False)


def _other_merge_models(folder: Path) -> None:
    for image in _images():
        for model in ("plain", "learned-v1"):
            segkit.segment(image, merge_model=model)


def _filters(folder: Path) -> None:
    for metric in _DISTANCES:
        segkit.segment(_PHOTO, metric, threshold=8)
        segkit.segment(_PHOTO, metric, threshold=8, exact=True)
        segkit.segment(_PHOTO, metric, threshold=8, kernel="epanechnikov", variant="classic")
    for image in _images():
        segkit.mean_shift_filter(image, "luv" if image.shape[2] != 3 else "bsds")


def _classes(folder: Path) -> None:
    for image in (_PHOTO * np.uint16(257), _PHOTO):
        model = segkit.learning.train_classifier([(image, _MASK), (image[::-1], _MASK[::-1])], metric="luv")
        classes = segkit.classify(image, model)
        _ = classes.table(), classes.sieve(9).objects(split=True).table()
    segkit.tiled.classify(_PHOTO, folder / "classes.tif", model, tile=64)


def _superpixels_and_outputs(folder: Path) -> None:
    segkit.count(_PHOTO).table()
    segkit.link_slices([_MASK, _MASK])
    for image in _images():
        result = segkit.superpixels(image, n_segments=20)
        result.regions()
        result.polygons(simplify=1)
    segkit.tiled.superpixels(_PHOTO, folder / "superpixels.tif", n_segments=200, tile=64)
    for grouping in ("regions", "pixels"):
        segkit.tiled.segment(_PHOTO, folder / "segments.tif", threshold=8, grouping=grouping, min_size=9, tile=64)


def _scores(folder: Path) -> None:
    result = np.arange(_MASK.size).reshape(_MASK.shape) // 7
    for ignore in (None, 2):
        segkit.evaluation.evaluate([result], [_MASK], ignore=ignore)
    segkit.evaluation.boundary_score(_MASK, [_MASK, np.roll(_MASK, 1, axis=0)])


# The longest come first, so that the cores finish together.
WORKS = (_hierarchies, _other_merge_models, _filters, _superpixels_and_outputs, _classes, _scores)


def run_quietly(work: Callable[[Path], None]) -> None:
    logging.getLogger("segkit").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        work(Path(folder))


def run_all() -> None:
    """In separate processes, since numba compiles on one core in each."""
    report("Compiling", 0, len(WORKS))
    workers, context = min(thread_count(), _MOST_PROCESSES), multiprocessing.get_context("spawn")
    # Ctrl-C then ends the workers at once, and without a traceback.
    with ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_DFL)) as pool:
        try:
            for done, finished in enumerate(as_completed(pool.submit(run_quietly, work) for work in WORKS), 1):
                finished.result()
                report("Compiling", done, len(WORKS))
        except BrokenProcessPool:
            raise segkit.SegkitError("a compiling process died: if memory is short, set NUMBA_NUM_THREADS=1") from None

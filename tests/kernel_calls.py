"""Which kernels each kind of work calls, found by doing it. Run as a script, it writes segkit's list of them."""

import json
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import numpy as np
from numba import typeof
from numba.core.dispatcher import OmittedArg
from numba.extending import is_jitted
from PIL import Image
from skimage import data

import segkit
from segkit._support.dispatch import Kernel, writable
from segkit._support.kernel_list import LIST_FILE, Entry, describe, name_of

PHOTO = np.array(Image.fromarray(data.coffee()).resize((96, 64)))
HALVES = np.repeat([[1, 2]], 48, axis=1).repeat(64, axis=0)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def pixel_types(photo):
    """One picture in all the forms that users have it in, each with its options."""
    shape = photo.shape[:2]
    inside = np.arange(photo[..., 0].size).reshape(shape) % shape[1] > 5
    return {
        "8-bit": (photo, {}),
        "16-bit": (photo * np.uint16(257), {}),
        "float32": (photo / np.float32(255), {}),
        "float64": (photo / 255, {}),
        "grey": (photo[..., 1], {}),
        "16-bit grey": (photo[..., 1] * np.uint16(257), {}),
        "alpha": (np.dstack([photo, inside * np.uint8(255)]), {}),
        "16-bit alpha": (np.dstack([photo, inside * np.uint8(255)]) * np.uint16(257), {}),
        "read-only": (read_only(photo), {}),
        "Pillow": (Image.fromarray(photo), {}),
        "strided": (photo[::-1, :, ::-1], {}),
        "Fortran order": (np.asfortranarray(photo), {}),
        "five bands": (np.dstack([photo, photo[::-1, :, :2]]), {}),
        "masked": (photo, {"mask": read_only(np.asfortranarray(inside))}),
    }


def save_as_a_command_does(result):
    with tempfile.TemporaryDirectory() as folder:
        result.save_labels(Path(folder, "labels.png"))
    result.overlay()


def threshold(image, **options):
    save_as_a_command_does(segkit.segment(image, threshold=8, **options))


def hierarchy(image, **options):
    save_as_a_command_does(segkit.segment(image, **options))
    save_as_a_command_does(segkit.segment(image, n_segments=3, detail=0.1, **options))  # shrunk, as a large one is


def superpixels(image, **options):
    save_as_a_command_does(segkit.superpixels(image, n_segments=20, **options))


def grow():
    save_as_a_command_does(segkit.grow(PHOTO, HALVES * (np.arange(96) % 20 == 10)))


def scoring():
    with tempfile.TemporaryDirectory() as folder:
        result, truth = Path(folder, "result.png"), Path(folder, "truth.png")
        segkit.write_labels(result, np.roll(HALVES, 3))
        segkit.write_labels(truth, HALVES)
        segkit.evaluation.evaluate(result, truth)


def polygons():
    segkit.segment(PHOTO, threshold=8).polygons(simplify=1)


# The works that are done on every pixel type, and those that need no image of their own.
ON_PIXELS = [threshold, hierarchy, superpixels]
OTHERS = [grow, scoring, polygons]


@contextmanager
def recorded_calls():
    """Yields a set that gets the name and the arguments' types, as JSON, of every kernel that Python calls."""
    calls, call = set(), Kernel.__call__

    def record(kernel, *arguments, **keywords):
        bound = kernel._compiler.pysig.bind(*arguments, **keywords)
        values = [
            bound.arguments.get(name, OmittedArg(each.default)) for name, each in bound.signature.parameters.items()
        ]
        calls.add((name_of(kernel.py_func), json.dumps([describe(writable(typeof(value))) for value in values])))
        return call(kernel, *arguments, **keywords)

    with mock.patch.object(Kernel, "__call__", record):
        yield calls


def calls_by_pixel_type(work):
    found = {}
    for name, (image, options) in pixel_types(PHOTO).items():
        with recorded_calls() as found[name]:
            work(image, **options)
    return found


def helpers_of(function):
    """The compiled function, and all that it calls."""
    named = (function.py_func.__globals__.get(name) for name in function.py_func.__code__.co_names)
    return {function}.union(*(helpers_of(each) for each in named if is_jitted(each) and each is not function))


def bytecode_length(kernel):
    """It stands for the time to compile, and is the same on every machine."""
    return sum(len(each.py_func.__code__.co_code) for each in helpers_of(resolve_name(kernel)))


def current_entries():
    works = defaultdict(list)
    for work in ON_PIXELS + OTHERS:
        with recorded_calls() as calls:
            calls.update(*calls_by_pixel_type(work).values()) if work in ON_PIXELS else work()
        for call in calls:
            works[call].append(work.__name__)
    longest_first = sorted(works, key=lambda call: (-bytecode_length(call[0]), call))
    return [Entry(kernel, json.loads(arguments), works[kernel, arguments]) for kernel, arguments in longest_first]


if __name__ == "__main__":
    lines = [json.dumps(entry._asdict()) for entry in current_entries()]
    LIST_FILE.write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")

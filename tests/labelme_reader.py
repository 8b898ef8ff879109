"""labelme's own reader, without its window.

labelme is installed without its dependencies (see the Makefile), since they include Qt and a neural-network runtime.
Its reading and drawing code calls none of these, but its package imports them, so they are blanks while it loads.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from unittest.mock import MagicMock

import pytest

_UNUSED = ("PyQt5", "onnxruntime", "imgviz", "imgviz.io", "loguru", "labelme.utils.qt")


def import_labelme():
    if "labelme" in sys.modules:
        return sys.modules["labelme"]
    if find_spec("labelme") is None:
        pytest.skip("labelme is not installed: make test adds it")
    with pytest.MonkeyPatch.context() as patch:
        for name in _UNUSED:
            patch.setitem(sys.modules, name, MagicMock())
        return import_module("labelme")


def read_labelme(path, values):
    """The file, and the label map that labelme draws from it. `values` gives each name's number."""
    labelme = import_labelme()
    file = labelme.LabelFile(str(path))
    shape = labelme.utils.img_data_to_arr(file.image_data).shape
    return file, labelme.utils.shapes_to_label(shape, file.shapes, values)[0]

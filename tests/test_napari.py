"""The plug-in, in a real viewer."""

import threading

import numpy as np
import pytest
from browsers import wait_until
from made_fields import PLANT, SOIL, STONE, field
from scipy import ndimage

import segkit

pytestmark = pytest.mark.napari


@pytest.fixture
def viewer():
    viewer = pytest.importorskip("napari", reason="the napari extra is not installed").Viewer()
    yield viewer
    viewer.close()


def widget_of(viewer):
    return viewer.window.add_plugin_dock_widget("segkit")[1]


def press(widget, text):
    from qtpy.QtWidgets import QApplication

    widget.buttons[text].native.click()
    wait_until(lambda: QApplication.processEvents() or widget.buttons[text].enabled, text)
    return widget.status.value


def simple(mask):
    return np.select([mask == SOIL, mask == PLANT, mask == STONE], [1, 2, 3])


def strokes_on(classes):
    return np.where(ndimage.minimum_filter(classes, 5) == ndimage.maximum_filter(classes, 5), classes, 0)


def test_from_an_image_to_its_objects(viewer, monkeypatch):
    (image, mask), (other, other_mask) = field(0, zoom=2), field(1, zoom=2)
    viewer.add_image(image, name="a", scale=(2, 2), translate=(5, 7))
    widget, threads, build = widget_of(viewer), [], segkit.build_hierarchy
    monkeypatch.setattr(segkit, "build_hierarchy", lambda it: threads.append(threading.current_thread()) or build(it))
    press(widget, "Segment")
    widget.count.value = 3
    assert threads != [threading.main_thread()] and len(threads) == 1
    assert (viewer.layers["a segments"].data == segkit.segment(image, n_segments=3).labels).all()
    assert (viewer.layers["a segments"].extent.world == viewer.layers["a"].extent.world).all()

    assert "add a labels layer" in press(widget, "Grow the strokes")
    strokes = viewer.add_labels(strokes_on(simple(mask)), scale=(2, 2), translate=(5, 7))
    press(widget, "Grow the strokes")
    assert (viewer.layers["a classes"].data == segkit.grow(image, strokes.data).labels).all()
    assert viewer.layers.selection.active is strokes

    press(widget, "Train and classify")
    widget.image.value = viewer.add_image(other, name="b")
    press(widget, "Classify with that model")
    assert (viewer.layers["b classes"].data == simple(other_mask)).mean() > 0.98
    count = sum(ndimage.label(other_mask == value)[1] for value in (PLANT, STONE))
    assert press(widget, "Measure objects").startswith(f"{count} objects")
    objects = viewer.layers["b objects"]
    assert objects.features["area"].tolist() == np.bincount(objects.data.ravel())[1:].tolist()
    assert widget.table.shape[0] == count
    assert len(np.unique(viewer.screenshot().reshape(-1, 4), axis=0)) > 100


def test_the_slice_in_sight_of_a_stack_of_measurements(viewer):
    masks = [simple(field(seed)[1]) for seed in range(3)]
    viewer.add_image(np.array(masks) * 1000.0 - 1500, name="stack")
    viewer.add_labels(np.array(list(map(strokes_on, masks))))
    viewer.dims.set_point(0, 2)
    widget = widget_of(viewer)
    press(widget, "Grow the strokes")
    assert (viewer.layers["stack classes"].data == masks[2]).mean() > 0.99
    viewer.layers["Labels"].data = np.arange(75).reshape(3, 5, 5) % 3
    assert "shape" in press(widget, "Train and classify")

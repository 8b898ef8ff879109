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
    viewer.layers["Labels"].data = np.ones((2, 5, 5), int)
    assert "Labels has no slice" in press(widget, "Train and classify")


def two_squares():
    classes = np.ones((40, 60), np.uint8)
    classes[5:15, 5:25] = classes[25:35, 40:50] = 2
    return np.uint8(90) * classes, classes


@pytest.mark.parametrize(
    "place",
    [
        {"rotate": 30, "scale": (2, 0.5), "translate": (7, -3), "units": "um"},
        {"shear": [0.5], "affine": [[0, 2, 100], [1, 0, 50], [0, 0, 1]], "units": ("mm", "mm")},
        {"scale": (-1, 1)},
    ],
)
def test_results_lie_on_the_image_and_strokes_count_where_they_are_seen(viewer, place):
    image, classes = two_squares()
    layer = viewer.add_image(image, name="a", **place)
    corner, far = layer.extent.world
    strokes = np.zeros(np.ceil(4 * (far - corner)).astype(int), np.uint8)
    painted = viewer.add_labels(strokes, scale=(0.25, 0.25), translate=corner, units=layer.units)
    for pixel in (10, 15), (30, 45), (20, 30), (30, 10):
        strokes[tuple(np.rint(painted.world_to_data(layer.data_to_world(pixel))).astype(int))] = classes[pixel]
    widget = widget_of(viewer)
    press(widget, "Grow the strokes")
    assert (viewer.layers["a classes"].data == classes).all()
    layer.translate = (11, 13)
    press(widget, "Measure objects")
    objects, corners = viewer.layers["a objects"], [(0, 0), (39, 0), (0, 59)]
    origin, down, across = found = np.array(list(map(layer.data_to_world, corners)))
    assert np.allclose(list(map(objects.data_to_world, corners)), found) and objects.units == layer.units
    areas = objects.features.filter(regex="^area_")
    if "units" in place:
        assert np.allclose(
            areas.T, np.array([200, 100]) * abs(np.linalg.det([down - origin, across - origin])) / 39 / 59
        )
    else:
        assert areas.empty
    if "rotate" in place:
        assert np.allclose(objects.features["perimeter_um"], [2 * (10 * 2 + 20 * 0.5), 2 * (10 * 2 + 10 * 0.5)])


def test_pyramids_of_a_stack_with_strokes_in_another_unit(viewer):
    image, classes = two_squares()
    stack = np.stack([0 * image, image, 0 * image])
    viewer.add_image([stack, stack[:, ::2, ::2]], name="a", scale=(5, 2, 2), translate=(10, 0, 0), units="um")
    strokes = strokes_on(classes)[:, 10:]
    converts = hasattr(viewer.layers, "units")  # older versions draw a nanometre as long as a micrometre
    size, unit = (2000, "nm") if converts else (2, "um")
    viewer.add_labels([strokes, strokes[::2, ::2]], scale=(size, size), translate=(0, 10 * size), units=unit)
    viewer.dims.set_current_step(0, 1)
    widget = widget_of(viewer)
    press(widget, "Grow the strokes")
    assert (viewer.layers["a classes"].data == classes).all()
    press(widget, "Measure objects")
    assert viewer.layers["a objects"].features["area_um2"].tolist() == [800, 400]


def test_counting_needs_no_strokes(viewer):
    rows, columns = np.mgrid[:80, :120]
    discs = np.hypot(rows % 40 - 20, columns % 40 - 20) < 11
    viewer.add_image(np.uint16(3000 * discs + 200), name="a", scale=(0.5, 0.5), units="um")
    assert press(widget_of(viewer), "Count objects") == "6 objects, measured in pixels and um."
    areas = viewer.layers["a objects"].features["area_um2"]
    np.testing.assert_allclose(areas, discs.sum() / 6 * 0.25, rtol=0.15)


class SquaresModel:
    """Stands in for SAM, which tests/test_sam.py tests: a click is on its square, or else on both."""

    looks = 0

    def look(self, raster):
        self.looks += 1
        self.squares = ndimage.label(two_squares()[1] == 2)[0]
        return self

    def masks(self, inside, outside, start):
        first = [self.squares == self.squares[inside[0]], self.squares > 0]
        added, taken = (np.isin(self.squares, [self.squares[click] for click in own]) for own in (inside, outside))
        return first if len(inside + outside) == 1 else [(first[start] | added) & ~taken]


def test_clicks_from_a_points_layer(viewer, monkeypatch):
    from qtpy.QtWidgets import QApplication

    model, (image, _) = SquaresModel(), two_squares()
    monkeypatch.setattr(segkit, "load_click_model", lambda name: model)
    layer = viewer.add_image(image, name="a", scale=(2, 3), translate=(5, 7))
    strokes, points = viewer.add_labels(np.zeros((40, 60), int), scale=(2, 3), translate=(5, 7)), viewer.add_points()
    widget = widget_of(viewer)

    def outlined_after(*pixels):
        for pixel in pixels:
            points.add(layer.data_to_world(pixel))
        wait_until(lambda: QApplication.processEvents() or widget.buttons["Segment"].enabled, "the outline")
        return set(model.squares[viewer.layers["a outline"].data > 0].tolist())

    assert "click an object first" in press(widget, "Add it as an object")
    assert press(widget, "Outline the clicks") == "Click an object."
    assert outlined_after((10, 10)) == {1}
    press(widget, "Next outline")
    assert outlined_after() == {1, 2}
    assert outlined_after((30, 45)) == {1}
    assert press(widget, "Add it as an object").startswith("1 objects") and len(points.data) == 2
    assert outlined_after((-5, 3), (31, 45)) == {2}
    press(widget, "Add it as an object")
    assert viewer.layers["a objects"].features["area"].tolist() == [200, 100]

    assert outlined_after((11, 10), (32, 45)) == {1, 2}  # the second comes while the first is being answered
    strokes.selected_label = 4
    press(widget, "Paint it as a stroke")
    assert (strokes.data == 4 * (model.squares > 0)).all() and model.looks == 1

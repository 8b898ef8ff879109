"""The widget. Each button reads the layers, works on another thread, and puts the result in a layer."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui import widgets
from napari import Viewer
from napari.layers import Image, Labels, Points
from napari.qt.threading import create_worker

import segkit
from segkit.napari_plugin.clicking import Click, Clicking
from segkit.napari_plugin.planes import Plane

_MOST_SEGMENTS = 1000  # at the slider's end
Table = dict[str, np.ndarray]


class Widget(widgets.Container):
    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._stop = viewer, threading.Event()
        self._tree: tuple[Plane, segkit.Hierarchy] | None = None
        self._classes: tuple[Plane, segkit.ClassMap] | None = None
        self._clicking: Clicking | None = None
        self._finished: dict[Any, set[Click]] = {}  # by image and slice
        self._followed: Points | None = None
        self._is_behind = False  # points changed while other work ran
        self.model: segkit.Classifier | None = None

        self.image = widgets.ComboBox(label="Image", choices=lambda _: self._layers(Image))
        self.count = widgets.Slider(label="Segments", value=1, min=1, max=_MOST_SEGMENTS, enabled=False)
        self.strokes = widgets.ComboBox(label="Strokes", choices=lambda _: self._layers(Labels))
        self.background = widgets.SpinBox(label="Background", value=1, max=65_535, tooltip="The label with no objects")
        self.split = widgets.CheckBox(text="Split objects that touch")
        self.counter = widgets.ComboBox(label="Count", choices=("nuclei", "particles"))
        self.points = widgets.ComboBox(label="Clicks", choices=lambda _: self._layers(Points))
        self.status, self.table = widgets.Label(), widgets.Table(visible=False)
        self.status.native.setWordWrap(True)
        self.status.min_width, self.status.min_height = 240, 60
        actions = {
            "Segment": self._segment,
            "Grow the strokes": self._grow,
            "Train and classify": self._train,
            "Classify with that model": self._classify,
            "Measure objects": self._measure,
            "Count objects": self._count_objects,
            "Outline the clicks": self._follow_clicks,
            "Next outline": self._next_outline,
            "Paint it as a stroke": self._paint_outline,
            "Add it as an object": self._add_outline,
        }
        self.buttons = {text: widgets.PushButton(text=text) for text in actions}
        self.cancel = widgets.PushButton(text="Cancel", visible=False)
        for text, action in actions.items():
            self.buttons[text].clicked.connect(lambda *_, action=action: self._attempt(action))
        self.cancel.clicked.connect(lambda *_: self._stop.set())
        self.count.changed.connect(self._cut)
        segment, grow, train, classify, measure, count, *clicking = self.buttons.values()
        rows = [self.image, segment, self.count, self.strokes, grow, train, classify]
        rows += [self.background, self.split, measure, self.counter, count, self.points, *clicking]
        super().__init__(widgets=[*rows, self.cancel, self.status, self.table])

    def _layers(self, kind: Any) -> list[tuple[str, Any]]:
        own = (layer for layer in self._viewer.layers if isinstance(layer, kind))
        return [(layer.name, layer) for layer in own if "segkit" not in layer.metadata]

    def _plane(self) -> Plane:
        if self.image.value is None:
            raise segkit.SegkitError("open an image first")
        return Plane.of(self.image.value, self._viewer)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except segkit.SegkitError as error:
            self._failed(error)

    def _failed(self, error: Exception) -> None:
        self.status.value = "Cancelled." if isinstance(error, segkit.Cancelled) else f"That failed: {error}"

    def _set_busy(self, is_busy: bool) -> None:
        self.cancel.visible = is_busy
        for button in self.buttons.values():
            button.enabled = not is_busy
        if self._is_behind and not is_busy:
            self._attempt(self._outline)

    def _start(self, work: Callable[[], Any], finish: Callable[[Any], None]) -> None:
        def cancellable() -> Any:
            with segkit.monitor(cancel=self._stop):
                return work()

        self._stop.clear()
        self._set_busy(True)
        self.status.value = "Working…"
        outcomes = {"returned": finish, "errored": self._failed, "finished": lambda: self._set_busy(False)}
        create_worker(cancellable, _connect=outcomes)

    def _result_layer(self, plane: Plane, kind: str) -> Labels | None:
        mark = plane.layer.unique_id, kind
        return next((each for each in self._viewer.layers if each.metadata.get("segkit") == mark), None)

    def _show(self, plane: Plane, kind: str, labels: np.ndarray, **looks: Any) -> Labels:
        """In the image's layer for this kind of result, which lies where the image does."""
        image, layers = plane.layer, self._viewer.layers
        mark = {"segkit": (image.unique_id, kind)}
        layer, place = self._result_layer(plane, kind), plane.place_for_results()
        if layer is None:
            selected = layers.selection.active
            layer = self._viewer.add_labels(labels, name=f"{image.name} {kind}", metadata=mark, opacity=0.4, **place)
            layers.selection.active = selected  # so that the brush stays on the strokes
        for name, value in {"data": labels, **place, **looks}.items():
            setattr(layer, name, value)
        return layer

    def _segment(self) -> None:
        plane = self._plane()

        def finish(tree: segkit.Hierarchy) -> None:
            self._tree = plane, tree
            self.count.enabled, self.count.max = True, max(min(tree.n_regions, _MOST_SEGMENTS), 2)
            self.count.value = min(tree.cut().n_segments, self.count.max)
            self._cut()

        self._start(lambda: segkit.build_hierarchy(plane.raster()), finish)

    def _cut(self) -> None:
        if self._tree:
            plane, tree = self._tree
            cut = tree.cut(n_segments=min(self.count.value, tree.n_regions))
            self._show(plane, "segments", cut.labels)
            self.status.value = f"{cut.n_segments:,} segments."

    def _marks(self) -> np.ndarray:
        if (layer := self.strokes.value) is None:
            raise segkit.SegkitError("add a labels layer, and paint two labels or more")
        return Plane.of(layer, self._viewer).labels_on(self._plane(), self._viewer)

    def _start_on_classes(self, work: Callable[[segkit.Raster], segkit.ClassMap]) -> None:
        plane, strokes = self._plane(), self.strokes.value

        def finish(result: segkit.ClassMap) -> None:
            self._classes = plane, result
            self._show(plane, "classes", result.labels, **({} if strokes is None else {"colormap": strokes.colormap}))
            self._show_table(result.table())
            self.status.value = f"{len(result.names)} classes." + " The image is unlike the training's." * bool(
                result.is_unfamiliar
            )

        self._start(lambda: work(plane.raster()), finish)

    def _grow(self) -> None:
        marks = self._marks()
        self._start_on_classes(lambda raster: segkit.grow(raster, marks))

    def _train(self) -> None:
        marks = self._marks()

        def work(raster: segkit.Raster) -> segkit.ClassMap:
            self.model = segkit.learning.train_classifier([(raster, marks)], ignore=0, quick=True)
            return segkit.classify(raster, self.model)

        self._start_on_classes(work)

    def _classify(self) -> None:
        if (model := self.model) is None:
            raise segkit.SegkitError("train on one image first")
        self._start_on_classes(lambda raster: segkit.classify(raster, model))

    def _measure(self) -> None:
        if self._classes is None:
            raise segkit.SegkitError("grow or classify first")
        (plane, classes), background, split = self._classes, self.background.value, self.split.value

        def work(pixel_size: str | None) -> tuple[np.ndarray, Table]:
            objects = classes.objects(background=background or [], split=split, pixel_size=pixel_size)
            return objects.labels, objects.table()

        self._start_on_objects(plane, work)

    def _count_objects(self) -> None:
        plane, model = self._plane(), self.counter.value

        def work(_: str | None) -> tuple[np.ndarray, Table]:
            objects = segkit.count(plane.raster(), model)
            return objects.labels, objects.table()

        self._start_on_objects(plane, work)

    def _start_on_objects(self, plane: Plane, work: Callable[[str | None], tuple[np.ndarray, Table]]) -> None:
        """`work` is given the pixel size."""
        pixel = plane.pixel_shape()

        def finish(result: tuple[np.ndarray, Table]) -> None:
            labels, table = result
            if pixel and not pixel.size:
                table[f"area_{pixel.unit}2"] = table["area"] * pixel.area
            layer = self._show(plane, "objects", labels, features={"index": table["label"], **table})
            layer.metadata["slice"] = plane.slice_
            self._show_table(table)
            units = "" if not pixel else f" and {pixel.unit}" if pixel.size else f", with areas in {pixel.unit}²"
            doubt = " The image is unlike the model's." * bool(np.any(table.get("unfamiliar")))
            self.status.value = f"{len(table['label']):,} objects, measured in pixels{units}.{doubt}"

        self._start(lambda: work(pixel.size if pixel else None), finish)

    def _follow_clicks(self) -> None:
        """From now on, each change to the points is answered."""
        plane, points = self._plane(), self.points.value
        if points is None:
            place = {name: getattr(plane.layer, name) for name in ("ndim", "scale", "units", "axis_labels")}
            points = self._viewer.add_points(name="clicks", face_color="yellow", **place)
        if self._followed is not None:
            self._followed.events.data.disconnect(self._on_points)
        self._followed, self._viewer.layers.selection.active, points.mode = points, points, "add"
        points.events.data.connect(self._on_points)
        points.bind_key("X", lambda _: self.buttons["Next outline"].native.click(), overwrite=True)
        self._outline()

    def _on_points(self, event: Any) -> None:
        if event.action in ("added", "removed", "changed"):
            self._is_behind = True
            if self.buttons["Outline the clicks"].enabled:
                self._attempt(self._outline)

    def _outline(self) -> None:
        self._is_behind, plane = False, self._plane()
        if self._clicking is None or not self._clicking.is_on(plane):
            self._clicking = Clicking(plane, self._finished.setdefault((plane.layer.unique_id, plane.slice_), set()))
        clicking, clicks = self._clicking, plane.pixels_under(self._followed, self._viewer)

        def finish(mask: np.ndarray) -> None:
            self._show(plane, "outline", mask.astype(np.uint8))
            self.status.value = "Click to add a part, or to take one away." if mask.any() else "Click an object."

        self._start(lambda: clicking.outline(clicks), finish)

    def _outlined(self) -> Clicking:
        if self._clicking is None or not self._clicking.is_on(self._plane()) or self._clicking.mask is None:
            raise segkit.SegkitError("press Outline the clicks, and click an object first")
        return self._clicking

    def _next_outline(self) -> None:
        self._outlined().step()
        self._outline()

    def _finish_object(self, clicking: Clicking) -> None:
        clicking.finish()
        self._show(clicking.plane, "outline", np.zeros(clicking.shape, np.uint8))

    def _paint_outline(self) -> None:
        clicking, layer = self._outlined(), self.strokes.value
        if layer is None:
            raise segkit.SegkitError("add a labels layer, and choose its label")
        outline = Plane.of(self._show(clicking.plane, "outline", np.asarray(clicking.mask, np.uint8)), self._viewer)
        strokes = Plane.of(layer, self._viewer)
        rows, columns = np.nonzero(outline.labels_on(strokes, self._viewer))
        slices = (np.full_like(rows, index) for index in strokes.slice_)
        layer.data_setitem((*slices, rows, columns), layer.selected_label)  # which napari can undo
        self._finish_object(clicking)
        self.status.value = f"Painted as label {layer.selected_label}."

    def _add_outline(self) -> None:
        clicking = self._outlined()
        plane, layer = clicking.plane, self._result_layer(clicking.plane, "objects")
        labels = np.zeros(clicking.shape, np.int32)
        if layer is not None and layer.metadata["slice"] == plane.slice_:
            labels[:] = layer.data
        labels[clicking.mask] = labels.max() + 1
        self._finish_object(clicking)
        self._start_on_objects(
            plane, lambda _: (labels, segkit.measure(labels, plane.raster(), background=0, numbered=True))
        )

    def _show_table(self, table: Table) -> None:
        self.table.value = {
            name: (each.round(3) if each.dtype.kind == "f" else each).tolist() for name, each in table.items()
        }
        self.table.visible = True

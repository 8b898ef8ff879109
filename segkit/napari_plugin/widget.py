"""The widget. Each button reads the layers, works on another thread, and puts the result in a layer."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui import widgets
from napari import Viewer
from napari.layers import Image, Labels
from napari.qt.threading import create_worker

import segkit
from segkit.napari_plugin.planes import Plane

_MOST_SEGMENTS = 1000  # at the slider's end


class Widget(widgets.Container):
    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._stop = viewer, threading.Event()
        self._tree: tuple[Plane, segkit.Hierarchy] | None = None
        self._classes: tuple[Plane, segkit.ClassMap] | None = None
        self.model: segkit.Classifier | None = None

        self.image = widgets.ComboBox(label="Image", choices=lambda _: self._layers(Image))
        self.count = widgets.Slider(label="Segments", value=1, min=1, max=_MOST_SEGMENTS, enabled=False)
        self.strokes = widgets.ComboBox(label="Strokes", choices=lambda _: self._layers(Labels))
        self.background = widgets.SpinBox(label="Background", value=1, max=65_535, tooltip="The label with no objects")
        self.split = widgets.CheckBox(text="Split objects that touch")
        self.status, self.table = widgets.Label(), widgets.Table(visible=False)
        self.status.native.setWordWrap(True)
        self.status.min_width, self.status.min_height = 240, 60
        actions = {
            "Segment": self._segment,
            "Grow the strokes": self._grow,
            "Train and classify": self._train,
            "Classify with that model": self._classify,
            "Measure objects": self._measure,
        }
        self.buttons = {text: widgets.PushButton(text=text) for text in actions}
        self.cancel = widgets.PushButton(text="Cancel", visible=False)
        for text, action in actions.items():
            self.buttons[text].clicked.connect(lambda *_, action=action: self._attempt(action))
        self.cancel.clicked.connect(lambda *_: self._stop.set())
        self.count.changed.connect(self._cut)
        segment, *classify, measure = self.buttons.values()
        rows = [self.image, segment, self.count, self.strokes, *classify, self.background, self.split, measure]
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

    def _start(self, work: Callable[[], Any], finish: Callable[[Any], None]) -> None:
        def cancellable() -> Any:
            with segkit.monitor(cancel=self._stop):
                return work()

        self._stop.clear()
        self._set_busy(True)
        self.status.value = "Working…"
        outcomes = {"returned": finish, "errored": self._failed, "finished": lambda: self._set_busy(False)}
        create_worker(cancellable, _connect=outcomes)

    def _show(self, plane: Plane, kind: str, labels: np.ndarray, **looks: Any) -> Labels:
        """In the image's layer for this kind of result, which lies where the image does."""
        image, layers = plane.layer, self._viewer.layers
        mark = {"segkit": (image.unique_id, kind)}
        layer = next((each for each in layers if each.metadata.get("segkit") == mark["segkit"]), None)
        place = plane.place_for_results()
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

        pixel = plane.pixel_shape()

        def work() -> tuple[segkit.Objects, dict[str, np.ndarray]]:
            objects = classes.objects(
                background=background or [], split=split, pixel_size=pixel.size if pixel else None
            )
            table = objects.table()
            if pixel and not pixel.size:
                table[f"area_{pixel.unit}2"] = table["area"] * pixel.area
            return objects, table

        def finish(result: tuple[segkit.Objects, dict[str, np.ndarray]]) -> None:
            objects, table = result
            self._show(plane, "objects", objects.labels, features={"index": table["label"], **table})
            self._show_table(table)
            units = "" if not pixel else f" and {pixel.unit}" if pixel.size else f", with areas in {pixel.unit}²"
            self.status.value = f"{len(table['label']):,} objects, measured in pixels{units}."

        self._start(work, finish)

    def _show_table(self, table: dict[str, np.ndarray]) -> None:
        self.table.value = {
            name: (each.round(3) if each.dtype.kind == "f" else each).tolist() for name, each in table.items()
        }
        self.table.visible = True

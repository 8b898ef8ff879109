"""Answering clicks with a network, which has a slow first look at each image."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from segkit.explorer.contents import runs_of
from segkit.formats.places import Place
from segkit.labelling.folder import Folder
from segkit.labelling.pictures import Look
from segkit.methods.clicks.model import SeenImage, load_click_model

_MOST_KEPT = 4


class Clicks:
    """One thread looks at places, so that no page waits for that until it clicks."""

    def __init__(self, folder: Folder, model: str, device: str | None) -> None:
        self._folder, self._model = folder, load_click_model(model, device=device)
        self._worker, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._seen: dict[Place, Future[SeenImage]] = {}  # the latest last

    def _look_at(self, place: Place) -> SeenImage:
        seen = self._model.look(Look().of(self._folder.raster(place)))
        seen.masks([(0, 0)])  # the first answer loads kernels, which a click should not wait for
        return seen

    def prepare(self, *places: Place) -> Future[SeenImage]:
        """In this order, and before any others that are still waiting. It returns the first's."""
        with self._lock:
            others = {place: seen for place, seen in self._seen.items() if place not in places and not seen.cancel()}
            asked = {place: self._seen.get(place) or self._worker.submit(self._look_at, place) for place in places}
            self._seen = dict([*others.items(), *asked.items()][-_MOST_KEPT:])
        return asked[places[0]]

    def is_ready(self, place: Place) -> bool:
        seen = self._seen.get(place)
        return seen is not None and seen.done()

    def answer(self, place: Place, marks: dict[str, Any]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The alternatives as runs, the likeliest first. `marks` are the arguments of `SeenImage.masks`."""
        seen = self._seen.get(place) or self.prepare(place)
        masks = seen.result().masks(marks["inside"], marks["outside"], marks["box"], start=marks["start"])
        return [runs_of(mask.view(np.uint8)) for mask in masks]

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

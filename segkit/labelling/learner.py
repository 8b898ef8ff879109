"""The thread that trains and predicts, so that no request waits for either."""

import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support.failures import error_line
from segkit._support.job_warnings import collecting_warnings
from segkit._support.progress import monitor
from segkit.errors import Cancelled, SegkitError
from segkit.features.loading import given_features
from segkit.features.source import FeatureSource, RememberingSource
from segkit.io.rasters.opening import open_with
from segkit.io.windows import Window
from segkit.labelling.batch import Batch
from segkit.labelling.folder import Folder
from segkit.learning import train_classifier
from segkit.methods.classes import Classifier, classify
from segkit.results.class_map import ClassMap

_WATCHED_SECONDS = 90  # after a page last asked about its image. A hidden tab asks once a minute.
_MOST_WATCHED = 3
_JUDGED_PER_MODEL = 50  # other images, in turn, so that a large folder does not keep the cores busy for ever
_NO_MODEL = "Paint two classes, and the prediction will appear."


class _Step(IntEnum):
    """From the least urgent."""

    JUDGE = 0  # how uncertain the model is of some other image
    PREDICT = 1
    TRAIN = 2
    CLASSIFY = 3


class Prediction(NamedTuple):
    number: int  # of the model
    names: list[str]
    is_unfamiliar: bool
    planes: bytes  # deflated: each pixel's class from 1, and then the share of the votes against it from 0 to 255


class Learner(threading.Thread):
    """It always takes the most urgent step that is due, and drops a step for one that is more urgent."""

    def __init__(self, folder: Folder, output: Path, training: dict[str, Any]) -> None:
        super().__init__(daemon=True)
        self._folder, self._output, self._training = folder, output, training
        self._features = given_features(training.get("features"), training.get("device"))
        self._remembering = self._features and RememberingSource(self._features)
        self._model: Classifier | None = None
        self._number = -1  # the folder's count of edits when the model was trained
        self._summary, self._left_to_judge, self._step = _NO_MODEL, 0, _Step.JUDGE
        self._watched: dict[str, float] = {}  # when a page last asked about each
        self._judged_by: dict[str, int] = {}  # the number of the last model that was tried on each image
        self._failures: dict[str, str] = {}
        self._news, self._cancel, self._is_closed = threading.Event(), threading.Event(), False
        self.predictions: dict[str, Prediction] = {}
        self.uncertainties: dict[str, float] = {}
        self.batch: Batch | None = None

    # Requests call these.

    def _interrupt_for(self, step: _Step) -> None:
        if self._step <= step:
            self._cancel.set()
        self._news.set()

    def labels_changed(self) -> None:
        if self._number != self._folder.edits:
            self._interrupt_for(_Step.TRAIN)

    def watch(self, name: str) -> None:
        self._watched[name] = time.monotonic()
        if self._awaits_prediction(name):
            self._interrupt_for(_Step.JUDGE)

    def start_batch(self, *, split: bool, background: str | None) -> None:
        if not (self.batch and self.batch.is_running):
            self.batch = Batch(split, background, len(self._folder.images))
            self._news.set()

    def cancel_batch(self) -> None:
        if self.batch and self.batch.is_running:
            self.batch.is_cancelled = True
            self._interrupt_for(_Step.CLASSIFY)

    def close(self) -> None:
        self._is_closed = True
        self._interrupt_for(_Step.CLASSIFY)

    def activity(self, name: str) -> tuple[str, bool]:
        """What to tell the page of this image, and whether that will soon change."""
        if self.batch and self.batch.is_running:
            return "The model waits while the folder is classified.", True
        if self._number != self._folder.edits:
            return "Learning…", True
        return (
            ("Predicting…", True) if self._awaits_prediction(name) else (self._failures.get(name, self._summary), False)
        )

    def least_certain(self, besides: str) -> str | None:
        """Of the images that have no labels yet, or else of those that are not accepted."""
        statuses, found = self._folder.statuses, dict(self.uncertainties)
        names = [name for name in found if name != besides and statuses.get(name) != "accepted"]
        return max(names, key=lambda name: (name not in statuses, found[name]), default=None)

    # The thread runs the rest.

    def _awaits_prediction(self, name: str) -> bool:
        is_done = name in self._failures or getattr(self.predictions.get(name), "number", None) == self._number
        return self._model is not None and not is_done

    def _due(self) -> tuple[_Step, Callable[[], None]] | None:
        asked, recently = dict(self._watched), time.monotonic() - _WATCHED_SECONDS
        watched = sorted((name for name in asked if asked[name] > recently), key=asked.__getitem__)[-_MOST_WATCHED:]
        self.predictions = {name: each for name, each in self.predictions.items() if name in watched}
        if self.batch and self.batch.is_running:
            return _Step.CLASSIFY, partial(self._classify, self.batch)
        if self._number != self._folder.edits:
            return _Step.TRAIN, self._train
        if waiting := list(filter(self._awaits_prediction, watched)):
            return _Step.PREDICT, partial(self._predict, waiting[-1])
        stalest = min(self._folder.images, key=lambda name: self._judged_by.get(name, -1))
        if self._model and self._left_to_judge and self._judged_by.get(stalest) != self._number:
            return _Step.JUDGE, partial(self._judge, stalest)
        return None

    def run(self) -> None:
        while not self._is_closed:
            self._news.clear()
            self._cancel = threading.Event()
            if due := self._due():
                self._step, action = due
                with monitor(cancel=self._cancel), collecting_warnings(), suppress(Cancelled):
                    action()
            else:
                self._news.wait()

    def _train(self) -> None:
        number, model, summary = self._folder.edits, None, _NO_MODEL
        options = {name: value for name, value in self._training.items() if name not in ("features", "device")}
        try:
            if self._folder.has_two_classes():
                with collecting_warnings() as warned:
                    model = train_classifier(self._folder.samples(), quick=True, features=self._remembering, **options)
                count = model.info["images"]
                summary = "\n".join(
                    [f"Learned from {count} image{'s' * (count > 1)}.", *(each.message for each in warned)]
                )
        except Exception as error:  # the thread must outlive it, and the page is where the user looks
            summary = f"Training failed: {error_line(error)}"
        if model is None:
            self.predictions, self.uncertainties = {}, {}
        self._model, self._summary, self._failures, self._left_to_judge = model, summary, {}, _JUDGED_PER_MODEL
        self._number = number

    def _classified(self, name: str, features: FeatureSource | None) -> ClassMap | None:
        result = None
        try:
            image = open_with(self._folder.image(name), self._folder.reading)
            result = classify(image, self._trained_model(), features=features)
            self.uncertainties[name] = float(1 - result.confidence[result.valid].mean()) + bool(result.is_unfamiliar)
        except Exception as error:
            self._failures[name] = f"No prediction: {error_line(error)}"
        self._judged_by[name] = self._number
        return result

    def _trained_model(self) -> Classifier:
        if self._model is None:
            raise SegkitError(self._summary)
        return self._model

    def _judge(self, name: str) -> None:
        self._classified(name, self._features)  # a whole folder's features are too many to remember
        self._left_to_judge -= 1

    def _predict(self, name: str) -> None:
        if (result := self._classified(name, self._remembering)) is not None:
            indices = result.class_indices(Window.whole(result.shape)).astype(np.uint8)
            doubt = (255.5 - 255 * result.confidence).astype(np.uint8)
            planes = zlib.compress(indices.tobytes() + doubt.tobytes(), 1)
            prediction = Prediction(self._number, list(result.names.values()), bool(result.is_unfamiliar), planes)
            self.predictions = self.predictions | {name: prediction}

    def _classify(self, batch: Batch) -> None:
        try:
            if batch.is_cancelled:
                raise Cancelled
            if self._number != self._folder.edits:
                self._train()
            batch.run(self._folder, self._trained_model().using(self._features), self._output, self._training)
        except Cancelled:
            if batch.is_cancelled:
                batch.end("Cancelled. With the same labels, Classify goes on from where it stopped.")
        except Exception as error:
            batch.end(error_line(error), has_failed=True)

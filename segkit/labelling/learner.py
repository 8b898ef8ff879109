"""The thread that trains and predicts, so that no request waits for either."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from functools import partial
from typing import Any, cast

from segkit._support.failures import error_line
from segkit._support.job_warnings import collecting_warnings
from segkit._support.progress import monitor
from segkit.errors import Cancelled, SegkitError
from segkit.features.loading import given_features
from segkit.features.source import FeatureSource, RememberingSource
from segkit.formats.places import Place
from segkit.labelling import predictions
from segkit.labelling.batch import Batch, classifying, counting
from segkit.labelling.folder import Folder
from segkit.labelling.improver import Improver
from segkit.labelling.results import Results
from segkit.labelling.slides import PlaceCounter
from segkit.learning import train_classifier
from segkit.methods.classes import Classifier, classify
from segkit.methods.counting.method import Count
from segkit.results.class_map import ClassMap
from segkit.results.objects import Objects

_WATCHED_SECONDS = 90  # after a page last asked about its image. A hidden tab asks once a minute.
_MOST_WATCHED = 3
_JUDGED_PER_MODEL = 50  # other images, in turn, so that a large folder does not keep the cores busy for ever
_NO_MODEL = "Paint two classes, and the prediction will appear."


class _Step(IntEnum):
    """From the least urgent."""

    JUDGE = 0  # how uncertain the model is of some other image
    PREDICT = 1
    TRAIN = 2
    BATCH = 3


class Learner(threading.Thread):
    """It always takes the most urgent step that is due, and drops a step for one that is more urgent."""

    def __init__(self, folder: Folder, results: Results, training: dict[str, Any]) -> None:
        super().__init__(daemon=True)
        self._folder, self._results, self._given = folder, results, training
        self._features = given_features(training.get("features"), training.get("device"))
        self._remembering = self._features and RememberingSource(self._features)
        self._model: Classifier | PlaceCounter | None = None
        self._number = -1  # the folder's count of edits when the model was trained
        self._summary, self._left_to_judge, self._step = _NO_MODEL, 0, _Step.JUDGE
        self._watched: dict[str, float] = {}  # when a page last asked about each place
        self._judged_by: dict[str, int] = {}  # the number of the last model that was tried on each
        self._failures: dict[str, str] = {}
        self._news, self._cancel, self._is_closed = threading.Event(), threading.Event(), False
        self.improver = Improver(folder, self._object_training, self._model_improved)
        self.predictions: dict[str, predictions.Prediction] = {}
        self.uncertainties: dict[str, float] = {}
        self.batch: Batch | None = None

    def _training(self) -> dict[str, Any]:
        """The options of `train-classes`. A slide's squares are all under one light."""
        has_squares = any(place.square for place in self._folder.places_with(self._folder.layer))
        return ({"light": "fixed"} if has_squares else {}) | self._given

    def _object_training(self) -> dict[str, Any]:
        return {name: value for name, value in self._training().items() if name in ("light", "detail")}

    def _model_improved(self) -> None:
        self._folder.edits += 1
        self.labels_changed()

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

    def start_batch(self) -> None:
        if not (self.batch and self.batch.is_running):
            self.batch = Batch(len(self._folder.images))
            self._news.set()

    def cancel_batch(self) -> None:
        if self.batch and self.batch.is_running:
            self.batch.is_cancelled = True
            self._interrupt_for(_Step.BATCH)

    def close(self) -> None:
        self._is_closed = True
        self.improver.close()
        self._interrupt_for(_Step.BATCH)

    def model_key(self) -> list[Any]:
        """All that the model depends on, besides the folder's settings. It is known before the model is trained."""
        if self._folder.settings.count:
            return [self.improver.model and self.improver.model.info["trial"]]
        return [self._folder.revisions(("classes",)), [each.name for each in self._folder.classes], self._training()]

    def activity(self, name: str) -> tuple[str, bool]:
        """What to tell the page of this place, and whether that will soon change."""
        is_counting = bool(self._folder.settings.count)
        if self.batch and self.batch.is_running:
            return "The model waits until the folder is done.", True
        if self._number != self._folder.edits:
            return "Counting…" if is_counting else "Learning…", True
        if self._awaits_prediction(name):
            return "Counting…" if is_counting else "Predicting…", True
        return self._failures.get(name) or self._summary or self.improver.news(), False

    def least_certain(self, besides: str) -> str | None:
        """Of the images that have no labels yet, or else of those that are not accepted."""
        statuses, found = self._folder.statuses(), dict(self.uncertainties)
        others = sorted(found.keys() & self._folder.images.keys() - {besides})
        names = [name for name in others if statuses.get(name) != "accepted"]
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
            return _Step.BATCH, partial(self._run_batch, self.batch)
        if self._number != self._folder.edits:
            return _Step.TRAIN, self._train
        if waiting := list(filter(self._awaits_prediction, watched)):
            return _Step.PREDICT, partial(self._predict, waiting[-1])
        stalest = min(self._folder.images, key=lambda name: self._judged_by.get(name, -1))
        if self._model and self._left_to_judge and self._judged_by.get(stalest) != self._number:
            return _Step.JUDGE, partial(self._judge, stalest)
        return None

    def run(self) -> None:
        self.improver.start()
        while not self._is_closed:
            self._news.clear()
            self._cancel = threading.Event()
            if due := self._due():
                self._step, action = due
                with monitor(cancel=self._cancel), collecting_warnings(), suppress(Cancelled):
                    action()
            else:
                self._news.wait()
        self.improver.join()

    def _new_model(self) -> tuple[Classifier | PlaceCounter | None, str]:
        """And what to say of it."""
        if self._folder.settings.count:
            improved = self.improver.model
            return PlaceCounter(Count(model=improved) if improved else Count(**self.improver.chosen_options())), ""
        if not self._folder.has_two_classes():
            return None, _NO_MODEL
        options = {name: value for name, value in self._training().items() if name not in ("features", "device")}
        with collecting_warnings() as warned:
            model = train_classifier(self._folder.painted_samples(), quick=True, features=self._remembering, **options)
        count = model.info["images"]
        return model, "\n".join([f"Learned from {count} image{'s' * (count > 1)}.", *(each.message for each in warned)])

    def _train(self) -> None:
        number = self._folder.edits
        try:
            model, summary = self._new_model()
        except Exception as error:  # the thread must outlive it, and the page is where the user looks
            model, summary = None, f"There is no model: {error_line(error)}"
        if type(model) is not type(self._model):
            self.predictions, self.uncertainties = {}, {}
            self.batch = self.batch if self.batch and self.batch.is_running else None
        self._model, self._summary, self._failures, self._left_to_judge = model, summary, {}, _JUDGED_PER_MODEL
        self._number = number

    def _trained_model(self) -> Classifier | PlaceCounter:
        if self._model is None:
            raise SegkitError(self._summary)
        return self._model

    def _result(self, name: str, features: FeatureSource | None) -> ClassMap | Objects:
        model, place = self._trained_model(), self._folder.place(name)
        result: ClassMap | Objects
        if isinstance(model, PlaceCounter):
            result = model(self._folder.raster(Place(place.image)), place.square)
        else:
            result = classify(self._folder.raster(place), model, features=features)
        self.uncertainties[name] = predictions.uncertainty_of(result)
        return result

    def _judge(self, name: str) -> None:
        with suppress(Exception):  # the image's own page tells why
            if not self._folder.is_slide(self._folder.image(name)):
                self._result(name, self._features)  # a whole folder's features are too many to remember
        self._judged_by[name] = self._number
        self._left_to_judge -= 1

    def _choose_background(self, shown: ClassMap, place: Place) -> None:
        slide = self._folder.raster(Place(place.image)) if place.square else None
        with_model = partial(classify, model=cast(Classifier, self._model), features=self._features)
        self._folder.choose_background(predictions.commonest_class(shown, with_model, slide))

    def _predict(self, name: str) -> None:
        try:
            result = self._result(name, self._remembering)
            if isinstance(result, Objects):
                prediction = predictions.of_objects(self._number, result)
            else:
                if self._folder.background is None:
                    self._choose_background(result, self._folder.place(name))
                prediction = predictions.of_classes(self._number, result, self._folder, self._folder.place(name))
            self.predictions = self.predictions | {name: prediction}
        except Exception as error:
            self.predictions = {other: each for other, each in self.predictions.items() if other != name}
            self._failures[name] = f"No prediction: {error_line(error)}"
        self._judged_by[name] = self._number

    def _run_batch(self, batch: Batch) -> None:
        folder = self._folder
        try:
            if batch.is_cancelled:
                raise Cancelled
            while self._number != folder.edits:
                self._train()
            model, key = self._trained_model(), self.model_key()
            if isinstance(model, PlaceCounter):
                recipe = counting(self.improver, self._object_training())
            else:
                recipe = classifying(folder, model, self._training())
            batch.run(folder, recipe, self._results, key)
        except Cancelled:
            if batch.is_cancelled:
                batch.end("Cancelled. The tables mark the images that are not done, and the button goes on from there.")
        except Exception as error:
            batch.end(error_line(error), has_failed=True)

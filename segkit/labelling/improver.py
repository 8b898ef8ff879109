"""The thread that trains a model on corrected objects, and finds out whether it counts better than the chosen one."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from segkit import defaults
from segkit._support.archive import digest
from segkit._support.failures import error_line
from segkit._support.job_warnings import collecting_warnings
from segkit._support.progress import monitor
from segkit.datasets.corrected import samples_of
from segkit.errors import Cancelled, DataError
from segkit.formats.ownership import check_replaceable
from segkit.formats.places import Place, saved_places
from segkit.labelling.folder import Folder
from segkit.labelling.slides import PlaceCounter
from segkit.learning import train_classifier
from segkit.learning.verdict import held_out_folds
from segkit.measures.objects import ObjectScores, match_objects, pooled_objects
from segkit.methods.classes import Classifier, load_classifier
from segkit.methods.counting.method import Count
from segkit.methods.counting.model import counter_names
from segkit.regions.numbering import by_component
from segkit.regions.sieving import without_small

FILE_NAME = "segkit-objects.npz"  # in the folder, so that a restart goes on with the same model
_MOST_FOLDS = 3
_QUIET_SECONDS = 5  # without a correction, before training starts


class Trial(NamedTuple):
    chosen: str  # a hash of the settings that it was compared under
    corrections: str  # a hash of those that it learned from
    verdict: str
    model: Classifier | None = None  # if it did better


class Improver(threading.Thread):
    """A trial takes minutes, so it runs to its end, and later corrections wait for the next."""

    def __init__(self, folder: Folder, training: Callable[[], dict[str, Any]], on_change: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._folder, self._training, self._on_change = folder, training, on_change
        self._file, self._stop_asked = folder.path / FILE_NAME, threading.Event()
        self._trial, self._is_trying = Trial("", "", ""), False
        with suppress(DataError, OSError, KeyError):  # it is then trained again
            model = load_classifier(self._file)
            self._trial = Trial(**model.info["trial"], model=model)

    def chosen_options(self) -> dict[str, Any]:
        """Of `count`, with the model that the user chose."""
        settings = self._folder.settings
        model = settings.count if settings.count in counter_names() else self._folder.path / str(settings.count)
        return {"model": model, "diameter": settings.diameter if settings.count in counter_names() else None}

    def _chosen(self) -> str:
        settings = self._folder.settings
        return digest([settings.count, settings.diameter, settings.pixel_size])

    def _corrections(self) -> str:
        return digest(self._folder.revisions(("objects",)).items())

    @property
    def model(self) -> Classifier | None:
        """The one to use in the place of the chosen one, if any."""
        return self._trial.model if self._trial.chosen == self._chosen() else None

    @property
    def is_up_to_date(self) -> bool:
        return (self._trial.chosen, self._trial.corrections) == (self._chosen(), self._corrections())

    def news(self) -> str:
        verdict = self._trial.verdict if self._trial.chosen == self._chosen() else ""
        if self._is_trying:
            return f"{verdict} A new model is being tried, which takes a few minutes.".strip()
        return verdict or "Once you have corrected two images, a model learns from them."

    def close(self) -> None:
        self._stop_asked.set()

    def run(self) -> None:
        seen = None
        while not self._stop_asked.wait(_QUIET_SECONDS):
            before, seen = seen, self._corrections()
            if self._folder.settings.count and before == seen and not self.is_up_to_date:
                with monitor(cancel=self._stop_asked), collecting_warnings(), suppress(Cancelled):
                    self._adopt(self._try(Trial(self._chosen(), seen, "")))

    def _train(self, places: list[Place]) -> Classifier:
        samples = samples_of(places, "objects", self._folder.reading)
        return train_classifier(samples, objects=True, quick=True, **self._training())

    def _scores(self, method: Count, places: list[Place]) -> dict[str, ObjectScores]:
        count, scores = PlaceCounter(method), {}
        for place in places:
            whole = self._folder.raster(Place(place.image))
            corrected = place.read("objects", whole)
            both = by_component(corrected, corrected > 0).numbers, count(whole, place.square).labels
            true, found = (without_small(each, self._folder.settings.min_size)[0] for each in both)  # as they are shown
            scores[self._folder.name_of(place)] = match_objects(found, true, np.ones(true.shape, bool))
        return scores

    def _try(self, trial: Trial) -> Trial:
        try:
            places = [place for place in saved_places(self._folder.images.values()) if place.has("objects")]
            self._is_trying = len(places) > 1
            return self._compared(trial, places) if self._is_trying else trial
        except Exception as error:  # the thread must outlive it, and the page is where the user looks
            return trial._replace(verdict=f"No model could learn from your corrections: {error_line(error)}")

    def _compared(self, trial: Trial, places: list[Place]) -> Trial:
        """By F1 at an IoU of a half. A finer score would favour the chosen model, whose outlines were accepted."""
        folds, name = held_out_folds(len(places), defaults.SEED, _MOST_FOLDS), self._folder.settings.count
        held_out = [places[number] for fold in folds for number in fold.held_out]
        old_f1 = pooled_objects(self._scores(Count(**self.chosen_options()), held_out)).f1()
        if not old_f1 < 1:
            return trial._replace(verdict=f"No model could do better than {name} on the images that you checked.")
        scores: dict[str, ObjectScores] = {}
        for fold in folds:
            learned = Count(model=self._train([places[number] for number in fold.train]))
            scores |= self._scores(learned, [places[number] for number in fold.held_out])
        new_f1 = pooled_objects(scores).f1()
        verdict = (
            f"A model of your {len(places)} corrected images is {'in use' if new_f1 > old_f1 else 'not used'}: "
            f"with images held out its F1 is {new_f1:.3f}, and that of {name} is {old_f1:.3f}."
        )
        if not new_f1 > old_f1:
            return trial._replace(verdict=verdict)
        model = self._train(places)
        model.info["trial"] = {"chosen": trial.chosen, "corrections": trial.corrections, "verdict": verdict}
        check_replaceable([self._file], overwrite=False)
        model.save(self._file)
        return trial._replace(verdict=verdict, model=model)

    def _adopt(self, trial: Trial) -> None:
        earlier, self._trial, self._is_trying = self._trial, trial, False
        if earlier.model and not trial.model:
            self._file.unlink(missing_ok=True)
        if earlier.model or trial.model:
            self._on_change()

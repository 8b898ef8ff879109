"""What the page may ask of the server, and the answers. In a query, `image` names a place."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from segkit._support import checks
from segkit._support.archive import digest
from segkit._support.files import to_json
from segkit.errors import SegkitError
from segkit.explorer.assembly import assemble
from segkit.explorer.contents import photo
from segkit.formats.places import LAYERS, Place, square_named
from segkit.labelling import masks, pictures
from segkit.labelling.access import Access
from segkit.labelling.checking import CHECKS, Check
from segkit.labelling.clicks import Clicks
from segkit.labelling.folder import Conflict, Folder
from segkit.labelling.learner import Learner
from segkit.labelling.page import page_of
from segkit.labelling.results import Results
from segkit.labelling.sizes import Sizes
from segkit.methods.counting.model import LATEST

_THUMBNAIL_PIXELS, _OVERVIEW_PIXELS = 240 * 160, 1_500_000
Query = Mapping[str, str]


class Answer(NamedTuple):
    content: bytes
    kind: str = "application/json"
    headers: Mapping[str, str] = {}


def _json(value: Any) -> Answer:
    return Answer(to_json(value, None).encode())


def _look(query: Query) -> pictures.Look:
    return pictures.Look(int(query.get("band", 0)), float(query.get("brightness", 0)), float(query.get("contrast", 0)))


def _layer(query: Query) -> str:
    checks.one_of("the layer", layer := query.get("layer", "classes"), LAYERS)
    return layer


class Routes:
    def __init__(self, folder: Folder, output: Path | None, training: dict[str, Any], clicks: Clicks | None) -> None:
        self._folder, self._detail, self._clicks = folder, training.get("detail"), clicks
        self._results = Results(folder, output)
        self.learner, self.access = Learner(folder, self._results, training), Access(folder.path)
        self._counters = list(dict.fromkeys([*LATEST, *filter(None, [folder.settings.count])]))
        self._unreadable: set[str] = set()
        self._small_picture = lru_cache(2000)(self._make_small_picture)
        self._sizes_of = lru_cache(1)(lambda _: Sizes(self._results))
        self._checking = threading.Lock()
        self.table: dict[tuple[str, str], Callable[[Query, bytes], Answer]] = {
            ("GET", ""): self._page,
            ("GET", "ping"): lambda *_: _json(None),
            ("GET", "state"): self._state,
            ("GET", "prediction"): self._prediction,
            ("POST", "click"): self._click,
            # Pictures
            ("GET", "thumbnail"): lambda query, _: self._small_picture(query["image"], _THUMBNAIL_PIXELS),
            ("GET", "overview"): lambda query, _: self._small_picture(query["image"], _OVERVIEW_PIXELS),
            ("GET", "photo"): self._photo,
            ("GET", "object"): self._object_picture,
            ("GET", "point"): self._point_picture,
            # The user's work
            ("GET", "mask"): self._mask,
            ("PUT", "mask"): self._save_mask,
            ("POST", "class"): self._find_class,
            ("PUT", "class"): self._set_class,
            ("DELETE", "class"): self._remove_class,
            ("PUT", "settings"): self._change_settings,
            # Results
            ("POST", "batch"): self._start_batch,
            ("DELETE", "batch"): self._cancel_batch,
            ("GET", "results"): self._show_results,
            ("GET", "bar"): lambda query, _: _json(self._sizes().behind_bar(int(query["bar"]))),
            ("GET", "table"): self._download,
            ("GET", "check"): self._show_check,
            ("POST", "check"): self._begin_check,
            ("PUT", "check"): self._answer_check,
        }

    def close(self) -> None:
        if self._clicks:
            self._clicks.close()
        self.learner.close()
        self.learner.join()

    def _page(self, query: Query, _: bytes) -> Answer:
        folder = self._folder
        folder.scan()
        self.learner.labels_changed()
        pixel = (int(query["row"]), int(query["column"])) if "row" in query else None
        data = page_of(folder, query.get("image", next(iter(folder.images))), pixel, self._detail)
        own = data["folder"]
        if self._clicks and "error" not in own:
            self._clicks.prepare(folder.place(own["place"]), *self._next_place(own["image"]))
        own |= {"classes": self._classes(), "settings": asdict(folder.settings), "counters": self._counters}
        own |= {"key": self.access.key, "hasClicks": bool(self._clicks)}
        return Answer(assemble(own["image"], data).encode("utf-8", "backslashreplace"), "text/html; charset=utf-8")

    def _next_place(self, image: str) -> list[Place]:
        """The next image, if there is one that is shown whole."""
        names = list(self._folder.images)
        following = [self._folder.image(name) for name in names[names.index(image) + 1 :][:1]]
        with suppress(SegkitError, OSError):  # its own page tells why
            return [Place(each) for each in following if not self._folder.is_slide(each)]
        return []

    def _classes(self) -> list[dict[str, Any]]:
        return [each._asdict() for each in self._folder.classes]

    def _state(self, query: Query, _: bytes) -> Answer:
        folder, learner, name = self._folder, self.learner, query["image"]
        place, last = folder.place(name), self._results.last
        revisions = {layer: masks.revision_of(masks.content_of(place, layer)) for layer in LAYERS}
        learner.watch(name)
        model, is_busy = learner.activity(name)
        prediction, batch, pixel_size = learner.predictions.get(name), learner.batch, None
        with suppress(SegkitError, OSError):  # the page shows that already
            pixel_size = folder.raster(place).pixel_size
        predicted = dict.fromkeys([*self._results.finished(), *dict(learner.uncertainties)], "predicted")
        outdated = len(self._results.outdated(learner.model_key())) if last else 0
        return _json(
            {
                "classes": self._classes(),
                "settings": asdict(folder.settings),
                "background": folder.background,
                "pixelSize": pixel_size and pixel_size._asdict(),
                "statuses": predicted | dict.fromkeys(self._unreadable, "damaged") | folder.statuses(),
                "revisions": revisions,
                "prediction": prediction and prediction.number,
                "model": model,
                "isBusy": is_busy,
                "takesClicks": bool(self._clicks and self._clicks.is_ready(place)),
                "leastCertain": learner.least_certain(name),
                "batch": batch and batch.for_page(),
                "results": last and {"outdated": outdated, "commands": last.commands},
            }
        )

    def _prediction(self, query: Query, _: bytes) -> Answer:
        if (prediction := self.learner.predictions.get(query["image"])) is None:
            raise FileNotFoundError("there is no prediction yet")
        facts = {"number": prediction.number, "names": prediction.names, "isUnfamiliar": prediction.is_unfamiliar}
        headers = {"Facts": json.dumps(facts), "Content-Encoding": "deflate"}
        return Answer(prediction.content, "application/octet-stream", headers)

    def _click(self, query: Query, marks: bytes) -> Answer:
        if self._clicks is None:
            raise SegkitError("Clicks need segkit label --clicks sam.")
        return _json(self._clicks.answer(self._folder.place(query["image"]), json.loads(marks)))

    def _make_small_picture(self, name: str, pixels: int) -> Answer:
        place = self._folder.place(name)
        try:
            picture = pictures.Look().of(self._folder.raster(place), pixels)
        except (SegkitError, OSError):
            self._unreadable = self._unreadable | {name}
            raise
        self._unreadable = self._unreadable - {name}
        return Answer(pictures.as_jpeg(picture), "image/jpeg", {"Cache-Control": "private, max-age=3600"})

    def _photo(self, query: Query, _: bytes) -> Answer:
        return _json(photo(_look(query).of(self._folder.raster(self._folder.place(query["image"])))))

    def _object_picture(self, query: Query, _: bytes) -> Answer:
        raster = self._folder.raster(self._folder.place(query["image"]))
        labels, box = self._results.file(query["image"], "objects"), square_named(query["box"])
        picture = pictures.object_picture(raster, _look(query), labels, int(query["label"]), box)
        return Answer(pictures.as_jpeg(picture), "image/jpeg")

    def _point_picture(self, query: Query, _: bytes) -> Answer:
        raster = self._folder.raster(self._folder.place(query["image"]))
        picture = pictures.around_point(raster, _look(query), int(query["row"]), int(query["column"]))
        return Answer(pictures.as_jpeg(picture), "image/jpeg")

    def _mask(self, query: Query, _: bytes) -> Answer:
        content = self._folder.mask(self._folder.place(query["image"]), _layer(query))
        return Answer(content, "image/png", {"Revision": masks.revision_of(content)})

    def _save_mask(self, query: Query, content: bytes) -> Answer:
        place = self._folder.place(query["image"])
        if content:
            masks.check_mask(content, self._folder.raster(place).shape)
        copy = self._folder.save_mask(place, _layer(query), content, query["revision"])
        self.learner.labels_changed()
        return _json({"revision": masks.revision_of(content), "copy": copy})

    def _find_class(self, query: Query, _: bytes) -> Answer:
        return _json({"value": self._folder.value_named(query["name"]), "classes": self._classes()})

    def _set_class(self, query: Query, _: bytes) -> Answer:
        self._folder.set_class(
            int(query["value"]) if "value" in query else None, query.get("name"), query.get("colour")
        )
        self.learner.labels_changed()
        return _json(self._classes())

    def _remove_class(self, query: Query, _: bytes) -> Answer:
        self._folder.remove_class(int(query["value"]))
        self.learner.labels_changed()
        return _json(self._classes())

    def _change_settings(self, _: Query, content: bytes) -> Answer:
        changes = json.loads(content)
        if changes.get("count") not in (None, *self._counters):
            raise SegkitError("Give another model as segkit label --count FILE.")
        self._folder.change_settings(**changes)
        self.learner.labels_changed()
        return _json(None)

    def _start_batch(self, *_: object) -> Answer:
        self.learner.start_batch()
        return _json(None)

    def _cancel_batch(self, *_: object) -> Answer:
        self.learner.cancel_batch()
        return _json(None)

    def _sizes(self) -> Sizes:
        return self._sizes_of(digest([self._results.output, self._results.last]))

    def _show_results(self, *_: object) -> Answer:
        if (last := self._results.last) is None:
            raise FileNotFoundError("There are no results yet.")
        errors = {name: done.error for name, done in last.images.items() if done.error}
        facts = {"outdated": self._results.outdated(self.learner.model_key()), "errors": errors}
        return _json(self._sizes().for_page() | facts | {"tables": self._tables(), "output": self._results.output})

    def _tables(self) -> list[str]:
        output, last = self._results.output, self._results.last
        with self._checking:
            valid = [check for check in map(self._check, CHECKS) if check and check.applies_to(self._folder)]
        names = [*(last.tables if last else ()), *(check.file(output, ".csv").name for check in valid)]
        return [name for name in names if (output / name).is_file()]

    def _download(self, query: Query, _: bytes) -> Answer:
        if query["name"] not in self._tables():
            raise FileNotFoundError(f"there is no table {query['name']}")
        return Answer((self._results.output / Path(query["name"]).name).read_bytes(), "application/octet-stream")

    def _check(self, kind: str) -> Check | None:
        check = CHECKS[kind].read(self._results.output)
        if check and check.drop_stale_answers(self._folder):
            check.save(self._results.output)
        return check

    def _show_check(self, query: Query, _: bytes) -> Answer:
        with self._checking:
            check = self._check(query["kind"])
        return _json(check and check.for_page(self._folder))

    def _begin_check(self, query: Query, _: bytes) -> Answer:
        if self._results.outdated(self.learner.model_key()):
            raise SegkitError("A check starts from results that are up to date: do the whole folder first.")
        seed = int(digest([self._results.last])[:12], 16)  # so that the same results cannot be checked until they pass
        with self._checking:
            check = CHECKS[query["kind"]].drawn(self._folder, self._results, seed)
            check.begin(self._results.output)
        return _json(check.for_page(self._folder))

    def _answer_check(self, query: Query, content: bytes) -> Answer:
        """With no content, it takes the last answer back."""
        with self._checking:
            check = self._check(query["kind"])
            if check is None or len(check.answers) != int(query["answered"]):
                raise Conflict("The check has gone on in another tab.")
            if not content:
                check.take_back()
            elif check.for_page(self._folder)["question"]:
                check.answer(json.loads(content), self._folder)
            check.save(self._results.output)
        return _json(check.for_page(self._folder))

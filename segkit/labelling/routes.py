"""What the page may ask of the server, and the answers."""

import html
import io
import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from PIL import Image

from segkit import defaults
from segkit._support.failures import error_line
from segkit._support.files import to_json
from segkit.composites import shown
from segkit.errors import SegkitError
from segkit.explorer.api import page_data
from segkit.explorer.assembly import assemble
from segkit.formats.outputs import output_name
from segkit.io.rasters.opening import open_with
from segkit.io.resampling import eight_bit
from segkit.labelling import masks
from segkit.labelling.access import Access
from segkit.labelling.folder import Folder
from segkit.labelling.learner import Learner

_THUMBNAIL_PIXELS = 240 * 160
Query = Mapping[str, str]


class Answer(NamedTuple):
    content: bytes
    kind: str = "application/json"
    headers: Mapping[str, str] = {}


def _json(value: Any) -> Answer:
    return Answer(to_json(value, None).encode())


def _html(page: str) -> Answer:
    return Answer(page.encode("utf-8", "backslashreplace"), "text/html; charset=utf-8")


class Routes:
    def __init__(self, folder: Folder, output: Path, training: dict[str, Any]) -> None:
        self._folder, self._detail = folder, training.get("detail")
        self.learner, self.access = Learner(folder, output, training), Access(folder.path)
        self._shapes: dict[str, tuple[int, int]] = {}  # of the images whose pages were served
        self._thumbnail = lru_cache(2000)(self._make_thumbnail)
        self._classified = {name for name, image in folder.images.items() if _has_result(image, output)}
        self.table: dict[tuple[str, str], Callable[[Query, bytes], Answer]] = {
            ("GET", ""): self._page,
            ("GET", "ping"): lambda *_: _json(None),
            ("GET", "thumbnail"): lambda query, _: self._thumbnail(folder.image(query["image"])),
            ("GET", "state"): self._state,
            ("GET", "prediction"): self._prediction,
            ("GET", "mask"): self._mask,
            ("PUT", "mask"): self._save_mask,
            ("POST", "class"): self._find_class,
            ("PUT", "class"): self._set_class,
            ("DELETE", "class"): self._remove_class,
            ("POST", "batch"): self._start_batch,
            ("DELETE", "batch"): self._cancel_batch,
        }

    def _page(self, query: Query, _: bytes) -> Answer:
        self._folder.scan()
        self.learner.labels_changed()
        names = list(self._folder.images)
        name = query.get("image", names[0])
        image, options = self._folder.image(name), {**self._folder.reading.changes(), "detail": self._detail}
        try:
            data = page_data(image, image, [defaults.METRIC], None, None, options, grows_strokes=False)
        except (SegkitError, OSError) as error:
            following = urlencode({"image": names[(names.index(name) + 1) % len(names)]}, errors="replace")
            return _html(f'<!doctype html><p>{html.escape(error_line(error))}<p><a href="?{following}">Next image</a>')
        self._shapes[name] = data["height"], data["width"]
        data["folder"] = {"image": name, "images": names, "classes": self._classes(), "key": self.access.key}
        return _html(assemble(name, data | {"commands": None}))

    def _make_thumbnail(self, image: Path) -> Answer:
        file = io.BytesIO()
        small = open_with(image, self._folder.reading).overview(_THUMBNAIL_PIXELS)
        Image.fromarray(eight_bit(shown(small))).save(file, "JPEG")
        return Answer(file.getvalue(), "image/jpeg", {"Cache-Control": "private, max-age=3600"})

    def _classes(self) -> list[dict[str, Any]]:
        return [each._asdict() for each in self._folder.classes]

    def _state(self, query: Query, _: bytes) -> Answer:
        name, learner = query["image"], self.learner
        revision = masks.revision_of(self._folder.mask(name))
        learner.watch(name)
        model, is_busy = learner.activity(name)
        prediction, batch = learner.predictions.get(name), learner.batch
        if batch and batch.commands:
            self._classified = set(self._folder.images)
        predicted = dict.fromkeys([*self._classified, *dict(learner.uncertainties)], "predicted")
        return _json(
            {
                "classes": self._classes(),
                "statuses": predicted | self._folder.statuses,
                "revision": revision,
                "prediction": prediction and prediction.number,
                "model": model,
                "isBusy": is_busy,
                "leastCertain": learner.least_certain(name),
                "batch": batch and batch.for_page(),
            }
        )

    def _prediction(self, query: Query, _: bytes) -> Answer:
        if (prediction := self.learner.predictions.get(query["image"])) is None:
            raise FileNotFoundError("there is no prediction yet")
        facts = {"number": prediction.number, "names": prediction.names, "isUnfamiliar": prediction.is_unfamiliar}
        headers = {"Facts": json.dumps(facts), "Content-Encoding": "deflate"}
        return Answer(prediction.planes, "application/octet-stream", headers)

    def _mask(self, query: Query, _: bytes) -> Answer:
        content = self._folder.mask(query["image"])
        return Answer(content, "image/png", {"Revision": masks.revision_of(content)})

    def _save_mask(self, query: Query, content: bytes) -> Answer:
        name, folder = query["image"], self._folder
        if content:
            masks.check_mask(content, self._shapes.get(name) or open_with(folder.image(name), folder.reading).shape)
        copy = folder.save_mask(name, content, query["revision"])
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
        return _json(self._classes())

    def _start_batch(self, query: Query, _: bytes) -> Answer:
        self.learner.start_batch(split=query.get("split") == "true", background=query.get("background"))
        return _json(None)

    def _cancel_batch(self, *_: object) -> Answer:
        self.learner.cancel_batch()
        return _json(None)


def _has_result(image: Path, output: Path) -> bool:
    mask = output / output_name(image.stem, "classes")
    return mask.exists() or mask.with_suffix(".tif").exists()

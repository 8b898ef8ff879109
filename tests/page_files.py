"""Files as `segkit label` saves them, made without a browser."""

import json
from pathlib import Path

from segkit.io.labels import write_noted_labels


def _write(image, layer, labels, note, square):
    corner = f"_at_{square[0]}_{square[1]}" if square else ""
    path = Path(image).with_name(f"{Path(image).stem}{corner}_{layer}.png")
    note = {"task": "explorer", **note} | ({"square": ",".join(map(str, square))} if square else {})
    write_noted_labels(path, labels, note)
    return path


def put_classes(image, labels, names=None, *, accepted=False, square=None, **note):
    note |= {"holds": "classes", "unlabelled": "0", "class_names": json.dumps(names or {1: "object", 2: "background"})}
    return _write(image, "classes", labels, note | ({"accepted": "yes"} if accepted else {}), square)


def put_objects(image, labels, *, square=None, layer="objects", **note):
    return _write(image, layer, labels, {"holds": "objects", "accepted": "yes", **note}, square)

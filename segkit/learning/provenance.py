"""Which files a model learned from."""

from functools import cache
from pathlib import Path
from typing import Any

from segkit._support.files import file_digest
from segkit.datasets.samples import Sample
from segkit.io.readers.registry import open_file


def files_info(samples: list[Sample]) -> dict[str, Any]:
    """For a model's `info`: each image's name and hash, and its labels'. It names no folder, and no array."""
    hash_of, labels = cache(file_digest), dict[Path, dict[Path, None]]()
    for sample in (each.as_given() for each in samples):
        if image := sample.image_path if sample.image is None else getattr(sample.image, "path", None):
            own = (Path(truth) for truth in sample.truth_paths)
            labels.setdefault(image, {}).update(dict.fromkeys(path for path in own if path.is_file()))
    files = [
        {
            "file": image.name,
            "sha256": open_file(image).digest,
            "labels": [{"file": path.name, "sha256": hash_of(path)} for path in own],
        }
        for image, own in labels.items()
    ]
    return {"files": files} if files else {}

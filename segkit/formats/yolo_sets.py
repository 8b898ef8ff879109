"""The file that describes a YOLO data set: Ultralytics' YAML, with its classes and splits, or a plain list of names."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from segkit.errors import DataError
from segkit.formats.names import tidy_name
from segkit.io.folders import IMAGE_SUFFIXES, find_files

_NAME_LISTS = ("classes.txt", "obj.names")  # Label Studio's and Darknet's, with a name on each line
_USUAL_STEMS = ("data", "dataset")
_SPLITS = {"train": "train", "val": "val", "validation": "val", "valid": "val", "test": "test"}
_DEEPEST = 4  # folders from a label up to its data set, as in labels/train/day1/a.txt


def label_place(image: Path) -> Path:
    """The last folder called `images` becomes `labels`. Without one, labels lie beside their images."""
    parts = list(image.parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts)


def label_file(image: Path) -> Path:
    return label_place(image.with_suffix(".txt"))


def categories_of(names: dict[int, str]) -> dict[int, str]:
    """Classes count from 1 here, so that the background is 0."""
    return {index + 1: name for index, name in names.items()}


def _found(entry: str, roots: list[Path]) -> Path | None:
    """A data set that has been moved keeps its old paths, so ever shorter ends of one are tried too."""
    written = PureWindowsPath(entry)  # which takes both kinds of slash
    parts = [part for part in written.parts[bool(written.anchor) :] if part != ".."]
    ends = [parts, *(parts[start:] for start in range(1, len(parts)) if parts[start:] != ["images"])]
    places = [root.joinpath(*end) for end in ends for root in roots]
    places.insert(len(places) if written.anchor else len(roots), Path(os.path.normpath(roots[0] / entry)))
    return next(filter(Path.exists, places), None)


class YoloSet(NamedTuple):
    path: Path
    names: dict[int, str]  # by index, from 0
    splits: dict[str, list[str]]  # each one's folders and lists of images, as written
    root: str = ""  # what those start from, as written
    has_poses: bool = False

    def split_called(self, name: str) -> str | None:
        split = _SPLITS.get(name.lower())
        return split if split in self.splits else None

    def _places(self, split: str) -> Iterator[tuple[str, Path | None]]:
        """Each folder or image of a split, as written and as found."""
        folder, root = self.path.parent, PureWindowsPath(self.root)
        stated, nearby = Path(os.path.normpath(folder / self.root)), [folder, folder / root.name]
        roots = [*nearby, stated] if root.anchor else [stated, *nearby]  # a copy must not lead to its original
        for entry in self.splits[split]:
            place = _found(entry, roots)
            if place is None or place.is_dir() or place.suffix.lower() in IMAGE_SUFFIXES:
                yield entry, place
            else:
                lines = filter(None, map(str.strip, place.read_text("utf-8-sig").splitlines()))
                yield from ((line, _found(line, [place.parent, *roots])) for line in lines)

    def images(self, split: str) -> tuple[list[Path], list[str]]:
        """Those that there are, and the entries that are missing."""
        images, missing = set[Path](), []
        for entry, place in self._places(split):
            if place is None:
                missing.append(entry)
            else:
                images.update(find_files(place, IMAGE_SUFFIXES) if place.is_dir() else [place])
        return sorted(images), missing

    def label_folders(self) -> set[Path]:
        """Without splits, it is the file's own."""
        if not self.splits:
            return {self.path.parent.resolve()}
        places = (place for split in self.splits for _, place in self._places(split) if place)
        return {label_place(place if place.is_dir() else place.parent).resolve() for place in places}


def _names_in(contents: dict[str, Any]) -> dict[int, str]:
    names = contents.get("names") or [f"class {index}" for index in range(int(contents.get("nc") or 0))]
    entries = names.items() if isinstance(names, dict) else enumerate(names)
    return {int(index): tidy_name(name) for index, name in entries}


@lru_cache(maxsize=32)
def _read(path: Path, stamp: int) -> YoloSet | None:
    """None for any other YAML file, such as a network's or a run's."""
    import yaml

    content = path.read_bytes()
    try:
        if path.name in _NAME_LISTS:
            return YoloSet(path, dict(enumerate(map(tidy_name, content.decode("utf-8-sig").strip().splitlines()))), {})
        if b"names" not in content and b"train" not in content:
            return None
        contents = yaml.load(content, yaml.BaseLoader)  # which leaves a name such as "no" as text
        if not isinstance(contents, dict):
            return None
        entries = {
            split: contents[key] for key, split in _SPLITS.items() if contents.get(key) not in (None, "", "null")
        }
        splits = {split: [each] if isinstance(each, str) else list(map(str, each)) for split, each in entries.items()}
        names = _names_in(contents) if "names" in contents or splits else {}
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise DataError(f"{path}, which may name its classes, cannot be read ({error})") from None
    return YoloSet(path, names, splits, str(contents.get("path", "")), "kpt_shape" in contents) if names else None


@lru_cache(maxsize=32)
def _candidates(folder: Path, stamp: int) -> list[Path]:
    return [*sorted(folder.glob("[!.]*.y*ml")), *filter(Path.is_file, map(folder.joinpath, _NAME_LISTS))]


def _stamped_candidates(folder: Path) -> tuple[tuple[Path, int], ...]:
    folders = [folder, *folder.parents][:_DEEPEST]
    files = (file for each in folders for file in _candidates(each, each.stat().st_mtime_ns))
    return tuple((file, file.stat().st_mtime_ns) for file in files)


class _Fit(NamedTuple):
    """How well a file describes a folder's labels. Earlier fields matter more."""

    holds_them: bool
    may_hold_them: bool  # it lists no splits, or these
    depth: int
    has_usual_name: bool
    is_at_home: bool  # a copy of another data set's file names that one's folder
    is_yaml: bool

    @classmethod
    def of(cls, described: YoloSet, folder: Path) -> "_Fit":
        path, home = described.path, described.path.parent
        folders = described.label_folders() if described.splits else ()
        holds_them = any(folder.is_relative_to(own) or own.is_relative_to(folder) for own in folders)
        return cls(
            holds_them=holds_them,
            may_hold_them=holds_them or not described.splits,
            depth=len(home.parts),
            has_usual_name=path.stem in (*_USUAL_STEMS, home.name),
            is_at_home=PureWindowsPath(described.root).name in ("", home.name) or (home / described.root).is_dir(),
            is_yaml=path.name not in _NAME_LISTS,
        )


@lru_cache(maxsize=32)
def _best(folder: Path, candidates: tuple[tuple[Path, int], ...]) -> YoloSet | None:
    sets = [each for candidate in candidates if (each := _read(*candidate))]
    if len(sets) < 2:
        return next(iter(sets), None)
    fits = [_Fit.of(each, label_place(folder).resolve()) for each in sets]
    best, *rivals = (each for each, fit in zip(sets, fits, strict=True) if fit == max(fits))
    for rival in rivals:
        if (rival.names, rival.splits) != (best.names, best.splits):
            raise DataError(
                f"{best.path} and {rival.path} describe one data set differently: keep one, or call it data.yaml"
            )
    return best


def find_yolo_set(folder: Path) -> YoloSet | None:
    """The description of the labels in or below this folder.

    One whose splits hold them comes first. After that it is the nearest, and then one called `data.yaml`.
    """
    folder = Path(os.path.normpath(folder.absolute()))
    return _best(folder, _stamped_candidates(folder))

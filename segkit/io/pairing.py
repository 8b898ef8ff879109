"""Which ground-truth files belong to which image, by their names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from segkit.errors import DataError

RULE = (
    "the ground truth of a.jpg is a.png, a_<anything>.png or any file in a folder a; words such as image, img or rgb "
    "and mask, label or gt may differ, as in 001_image.png and 001_mask.png; labelme and COCO files name their images"
)
_IMAGE_WORDS = "image|img|im|photo|picture|pic|rgb|raw|input|original|orig|sat"
_TRUTH_WORDS = (
    "mask|msk|label|lbl|gt|ground.?truth|truth|annotation|anno|ann|segmentation|seg|stroke|scribble|class(?:es)?"
)


def _whole_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{words})s?(?![a-z])", re.IGNORECASE)


_TRUTH_WORD, _ROLE_WORD = _whole_word(_TRUTH_WORDS), _whole_word(f"{_IMAGE_WORDS}|{_TRUTH_WORDS}")


def is_named_as_truth(path: Path) -> bool:
    return bool(_TRUTH_WORD.search(path.stem))


def name_prefixes(stem: str) -> list[str]:
    """`a_b-1` gives `a_b-1`, `a_b` and `a`."""
    return [stem, *(stem[: match.start()] for match in reversed(list(re.finditer(r"[-_. ]", stem))))]


def image_named_in(stem: str, names: Collection[str]) -> str | None:
    """Of a result. Only trailing words are dropped: img_7 must never fall back on the ground truth of img_1."""
    options = (name for name in name_prefixes(stem) if not re.search(r"\d", stem[len(name) :].replace("ucm2", "")))
    return next((name for name in options if name in names), None)


def _without_role(stem: str) -> str:
    """`001_image`, `mask-001` and `img001` all give `001`."""
    return "_".join(re.findall(r"[^-_. ]+", _ROLE_WORD.sub("_", stem)))


def own_words(text: str, image_name: str) -> list[str]:
    """Those in a mask's name that speak neither of its image nor of its being a mask."""
    words = re.findall(r"[^\W\d_]+", _ROLE_WORD.sub(" ", text.replace(image_name, " ")))
    return [word for word in words if word not in re.split(r"[\W\d_]+", image_name)]


def owner_by_name(path: Path, names: Collection[str]) -> str | None:
    # BSDS300's folders are numbered people, and may share a number with an image.
    folder = [] if path.suffix.lower() == ".seg" else [path.parent.name]
    return next((name for name in (*folder, *name_prefixes(path.stem)) if name in names), None)


def _owners_by_role(path: Path, bare_names: dict[str, list[str]]) -> list[str]:
    """What follows the word, as in `001_mask_2`, may be part of the name or may tell people apart."""
    word = _TRUTH_WORD.search(path.stem)
    before_word = word and _without_role(path.stem[: word.start()])
    return bare_names.get(_without_role(path.stem)) or (bare_names.get(before_word, []) if before_word else [])


def match_truths(names: Collection[str], files: Iterable[Path]) -> dict[str, tuple[Path, ...]]:
    """The files of each image name that has any, by `RULE`."""
    owners = {path: owner_by_name(path, names) for path in files}
    bare_names = defaultdict(list)
    for name in sorted(set(names) - set(owners.values())):
        bare_names[_without_role(name)].append(name)
    matches = defaultdict(list)
    for path, owner in owners.items():
        candidates = [owner] if owner else _owners_by_role(path, bare_names)
        if len(candidates) > 1:
            raise DataError(f"{path} could be the ground truth of {' or '.join(candidates)}: rename one")
        if candidates:
            matches[candidates[0]].append(path)
    return {name: tuple(paths) for name, paths in matches.items()}

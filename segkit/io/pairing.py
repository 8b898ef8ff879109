"""Which ground-truth files belong to which image, by their names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path, PureWindowsPath
from urllib.parse import quote, unquote

from segkit.errors import DataError

RULE = (
    "the ground truth of a.jpg is a.png, a_<anything>.png or any file in a folder a; words such as image, img or rgb "
    "and mask, label or gt may differ, as in 001_image.png and 001_mask.png; labelme and COCO files name their images"
)
CELLPOSE_MASKS = "_cp_masks"  # ends the names of the masks that Cellpose predicts
_IMAGE_WORDS = "image|img|im|photo|picture|pic|rgb|raw|input|original|orig|sat|ome"
_TRUTH_WORDS = (
    "mask|msk|label|lbl|gt|ground.?truth|truth|annotation|anno|ann|segmentation|seg|stroke|scribble|class(?:es)?"
)


def _whole_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{words})s?(?![a-z])", re.IGNORECASE)


_TRUTH_WORD, _ROLE_WORD = _whole_word(_TRUTH_WORDS), _whole_word(f"{_IMAGE_WORDS}|{_TRUTH_WORDS}")


def plain_name(name: str) -> str:
    """The same however it is stored: macOS keeps accents apart from their letters, and web tools write `%C3%A9`."""
    return unicodedata.normalize("NFC", unquote(name, errors="surrogateescape"))


def as_stored(path: Path) -> Path:
    """The file of this name, which may be stored in another of those ways. If there is none, the path itself."""
    forms = [unicodedata.normalize(form, path.name) for form in ("NFC", "NFD")]
    spellings = dict.fromkeys([path.name, *forms, *(quote(form, errors="surrogateescape") for form in forms)])
    return next(filter(os.path.exists, map(path.with_name, spellings)), path)


def is_named_as_truth(path: Path) -> bool:
    return bool(_TRUTH_WORD.search(plain_name(path.stem)))


def name_prefixes(stem: str) -> list[str]:
    """`a_b-1` gives `a_b-1`, `a_b` and `a`."""
    return [stem, *(stem[: match.start()] for match in reversed(list(re.finditer(r"[-_. ]|%20", stem))))]


def without_role(stem: str) -> str:
    """`001_image`, `mask-001` and `img001` all give `001`."""
    return "_".join(re.findall(r"[^-_. ]+", _ROLE_WORD.sub("_", plain_name(stem))))


def own_words(text: str, image_name: str) -> list[str]:
    """Those in a mask's name that speak neither of its image nor of its being a mask."""
    text, image_name = plain_name(text), plain_name(image_name)
    words = re.findall(r"[^\W\d_]+", _ROLE_WORD.sub(" ", text.replace(image_name, " ")))
    return [word for word in words if word not in re.split(r"[\W\d_]+", image_name)]


class ImageNames:
    """Images' names without their suffixes, which can be looked up however another file spells them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_plain_name, self._by_bare_name = defaultdict(list), defaultdict(list)
        for name in sorted(set(names)):
            self._by_plain_name[plain_name(name)].append(name)
            self._by_bare_name[without_role(name)].append(name)

    def find(self, *spellings: str) -> str | None:
        """The name for the first of these that has one. Where two images fit, the spelling must be exact."""
        for spelling in spellings:
            for text in (spelling, unquote(spelling)):  # a name that holds a % is encoded once more
                alike = self._by_plain_name.get(plain_name(text), [])
                if text in alike or len(alike) == 1:
                    return text if text in alike else alike[0]
        return None

    def recorded_as(self, address: str) -> str | None:
        """The image that an annotation file names by a path of any system, or by a URL."""
        return self.find(PureWindowsPath(address).stem, PureWindowsPath(unquote(address)).stem)

    def named_in(self, stem: str) -> str | None:
        """The start of a result's name that is among these.

        Only trailing words are dropped: img_7 must never fall back on the ground truth of img_1.
        """
        for start in name_prefixes(stem):
            rest = plain_name(stem[len(start) :]).replace("ucm2", "")
            if plain_name(start) in self._by_plain_name and not re.search(r"\d", rest):
                return start
        return None

    def owner_by_name(self, path: Path) -> str | None:
        # BSDS300's folders are numbered people, and may share a number with an image.
        folder = [] if path.suffix.lower() == ".seg" else [path.parent.name]
        return self.find(*folder, *name_prefixes(path.stem))

    def owners_by_role(self, path: Path) -> list[str]:
        """What follows the word, as in `001_mask_2`, may be part of the name or may tell people apart."""
        stem = plain_name(path.stem).removesuffix(CELLPOSE_MASKS)
        word = _TRUTH_WORD.search(stem)
        before_word = word and without_role(stem[: word.start()])
        return self._by_bare_name.get(without_role(stem)) or (
            self._by_bare_name.get(before_word, []) if before_word else []
        )

    def possible_owners(self, path: Path) -> list[str]:
        owner = self.owner_by_name(path)
        return [owner] if owner else self.owners_by_role(path)


def _match(names: Collection[str], files: Iterable[Path]) -> dict[str, tuple[Path, ...]]:
    images = ImageNames(names)
    owners = {path: images.owner_by_name(path) for path in files}
    unmatched = ImageNames(set(names) - set(owners.values()))
    matches = defaultdict(list)
    for path, owner in owners.items():
        candidates = [owner] if owner else unmatched.owners_by_role(path)
        if len(candidates) > 1:
            raise DataError(f"{path} could be the ground truth of {' or '.join(candidates)}: rename one")
        if candidates:
            matches[candidates[0]].append(path)
    return {name: tuple(paths) for name, paths in matches.items()}


def match_truths(names: Collection[str], files: Iterable[Path]) -> dict[str, tuple[Path, ...]]:
    """The files of each image name that has any, by `RULE`.

    Cellpose saves corrected masks under the same names as its predictions. So they count if there are no others.
    """
    files = list(files)
    return _match(names, [path for path in files if not path.stem.endswith(CELLPOSE_MASKS)]) or _match(names, files)

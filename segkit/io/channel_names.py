"""Telling an image's channels by their files' names."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from segkit.errors import ImageError

_WILDCARDS = {"*": ".*", "?": "."}


class ChannelFile(NamedTuple):
    """A channel's name, which may be "", and either its file or the part of a file's name that marks it."""

    name: str
    mark: str | Path

    def __str__(self) -> str:
        return f"{self.name}={self.mark}" if self.name else str(self.mark)


def checked_channel_files(given: Any) -> tuple[ChannelFile, ...] | None:
    """From "DAPI=w1,GFP=w2", "w1,w2", or a list or a dict of the same."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        given = [ChannelFile(str(name), str(mark)) for name, mark in given.items()]
    words = given if isinstance(given, list | tuple) else str(given).split(",")
    channels = tuple(
        word if isinstance(word, ChannelFile) else ChannelFile(*map(str.strip, str(word).rpartition("=")[::2]))
        for word in words
    )
    marks = [channel.mark for channel in channels]
    if len(set(marks)) < max(len(marks), 2) or "" in marks:
        raise ImageError(
            "channel_files (--channel-files) names the part of each channel's file name that differs, "
            f"as in w1,w2 or DAPI=w1,GFP=w2, not {','.join(map(str, channels))!r:.200}"
        )
    return channels


def _mark_pattern(mark: str) -> str:
    """So that w1 is not found in w10, nor GFP in EGFP."""
    letters = "".join(_WILDCARDS.get(letter) or re.escape(letter) for letter in mark)
    not_after = "".join(f"(?<!{kind})" for kind in ("[0-9]", "[a-z]", "[A-Z]") if re.match(kind, mark))
    return not_after + letters + "(?![0-9])" * mark[-1].isdigit()


def _around(path: Path, mark: str) -> tuple[str, str] | None:
    """What comes before and after the last place of the mark in a file's name."""
    found = re.fullmatch(f"(.*){_mark_pattern(mark)}(.*)", path.stem)
    return (found[1], found[2] + path.suffix) if found else None


def channel_of(path: Path, channels: Sequence[ChannelFile]) -> ChannelFile | None:
    """The one whose mark comes last in the file's name, or else is the name of its folder."""
    sides = {channel: around for channel in channels if (around := _around(path, str(channel.mark)))}
    if sides:
        return min(sides, key=lambda channel: tuple(map(len, reversed(sides[channel]))))
    return next((channel for channel in channels if channel.mark == path.absolute().parent.name), None)


@lru_cache(maxsize=2)
def _names_in(folder: Path, version: object) -> list[str]:
    """A plate has thousands of files, each of which asks."""
    return sorted(path.name for path in folder.iterdir())


def _candidates(path: Path, own: str, other: str) -> list[Path]:
    if (around := _around(path, own)) is None:
        return [path.absolute().parent.with_name(other) / path.name]
    wanted = path.with_name(other.join(around))
    if _WILDCARDS.keys().isdisjoint(other):
        return [wanted]
    names = _names_in(path.absolute().parent, path.parent.stat().st_mtime_ns)
    alike = takewhile(lambda name: name.startswith(around[0]), names[bisect_left(names, around[0]) :])
    return [each for each in map(path.with_name, alike) if _around(each, other) == around] or [wanted]


def files_of_channels(path: Path, channels: Sequence[ChannelFile]) -> list[Path]:
    """Each channel's file, given any one of them."""
    if isinstance(channels[0].mark, Path):
        return [Path(channel.mark) for channel in channels]
    if (own := channel_of(path, channels)) is None:
        marks = ", ".join(str(channel.mark) for channel in channels)
        raise ImageError(f"{path}: its name holds none of {marks}, which mark the channels' files")
    files = []
    for channel in channels:
        found = [path] if channel == own else _candidates(path, str(own.mark), str(channel.mark))
        if len(found) > 1:
            raise ImageError(f"{path}: both {found[0].name} and {found[1].name} fit its channel {channel}")
        if not found[0].exists():
            raise ImageError(f"{path}: the file of its channel {channel} is missing: {found[0]}")
        files += found
    return files


def first_channels(paths: Sequence[Path], channels: Sequence[ChannelFile] | None) -> list[Path]:
    """One file for each image. Where a channel is missing the others all stay, so that opening them says so."""
    if not channels:
        return list(paths)
    firsts, taken = [], set[Path]()
    for path in paths:
        if path.absolute() not in taken and channel_of(path, channels):
            files = [path]
            with suppress(ImageError):
                files = files_of_channels(path, channels)
            firsts.append(files[0])
            taken.update(file.absolute() for file in files)
    return firsts


def differing_parts(paths: Sequence[Path]) -> list[str]:
    """Of their names, or else of their folders: w1 and w2, from A01_w1.tif and A01_w2.tif."""
    stems = [path.stem for path in paths]
    texts = stems if len(set(stems)) > 1 else [path.absolute().parent.name for path in paths]
    words = [re.findall(r"[^\W\d_]+\d*|\d+", text) for text in texts]
    for end in (0, -1):
        while all(words) and len({each[end] for each in words}) == 1:
            for each in words:
                del each[end]
    return ["_".join(each) for each in words]

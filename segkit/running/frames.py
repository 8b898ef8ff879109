"""Which of each file's frames a batch does, and what their results are called."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from segkit.errors import SegkitError
from segkit.io.decoded import explaining
from segkit.io.rasters.stacks import ALL, PROJECTION
from segkit.io.readers.channel_files import open_image
from segkit.io.readers.choosing import chosen_frames, each_choice
from segkit.io.readers.image_file import ImageFile
from segkit.io.reading import AXES, Reading

POSITION_COLUMNS = ("frame", "series", "series_name", "t", "z")


def position_of(record: Mapping[str, Any]) -> dict[str, Any]:
    return {name: record[name] for name in POSITION_COLUMNS if name in record}


class Choice(NamedTuple):
    """One image of a file."""

    options: Mapping[str, Any] = {}  # of `Reading`, that choose it
    position: Mapping[str, Any] = {}  # by the names in `POSITION_COLUMNS`
    ending: str = ""  # what follows the file's stem in the names of its results, as "_t0_z3"
    stack_ending: str = ""  # likewise for what gathers the file's frames, as "_t0" where only z is all
    identity: Any = None  # the same from whichever of its files an image in several is opened


def _located(file: ImageFile, reading: Reading, options: dict[str, Any]) -> Choice:
    try:
        frames = chosen_frames(file, replace(reading, **options))
        position = file.named_position(frames[0], is_projected=options.get("z") == PROJECTION)
    except SegkitError:  # its own job tells, and the file's other series go on
        frames = chosen_frames(file, replace(reading, series=options.get("series"), t=0, z=0))
        found = file.named_position(frames[0])
        position = {name: place for name, place in found.items() if name.startswith("series")}
        position |= {axis: options[axis] for axis in "tz" if axis in found and isinstance(options.get(axis), int)}
    files = frozenset(path.resolve() for frame in frames for path in file.files_of(frame))
    return Choice(options, position, identity=(files, *position.items()))


def _named(choice: Choice, file: ImageFile, asked: Mapping[str, Any]) -> Choice:
    options, position = choice.options, choice.position
    if ALL not in asked.values():
        return choice
    if asked.keys() == {"frame"}:
        frame, digits = options.get("frame", 0), len(str(file.n_frames - 1))
        return choice._replace(position={"frame": frame, **position}, ending=f"_frame{frame:0{digits}}")
    all_sizes = file.series()
    own = all_sizes[position.get("series", 0)]
    lengths = {"series": len(all_sizes), "t": own.get("T", 1), "z": own.get("Z", 1)}
    words = {axis: f"_{axis}{position[axis]:0{len(str(lengths[axis] - 1))}}" for axis in AXES if axis in position}
    words |= {"z": f"_z{PROJECTION}"} if options.get("z") == PROJECTION else {}
    fixed = (word for axis, word in words.items() if asked.get(axis, ALL) != ALL)
    return choice._replace(ending="".join(words.values()), stack_ending="".join(fixed))


def choices_in(path: Path, reading: Reading, asked: Mapping[str, Any], takes_all_slices: bool) -> list[Choice]:
    """`asked` has any of `frame`, `series`, `t` and `z`. A file that fails here gets one job, which tells why."""
    with warnings.catch_warnings(action="ignore"):
        try:
            file = open_image(path, replace(reading, frame=0) if asked else reading)  # as its jobs will see it
            with explaining(path):
                slices = {"z": PROJECTION} if takes_all_slices and asked.keys().isdisjoint(("frame", "z")) else {}
                located = (
                    _located(file, reading, each | slices)._replace(options=each) for each in each_choice(file, asked)
                )
                return [_named(choice, file, asked) for choice in located]
        except (SegkitError, OSError):
            options = {name: 0 if value == ALL else value for name, value in asked.items() if name in AXES}
            if asked.get("frame") == ALL:
                return [Choice(options, {"frame": 0}, "_frame0")]
            return [Choice(dict(asked) | options)]

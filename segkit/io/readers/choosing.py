"""Which of a file's frames are meant by `frame`, or by `series`, `t` and `z`."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from segkit.errors import ImageError
from segkit.io.rasters.stacks import ALL, PROJECTION, Position, chosen_place
from segkit.io.readers.image_file import ImageFile
from segkit.io.reading import AXES, CHOICES, Reading

_NAMES_SHOWN = 8


def _listed_series(file: ImageFile) -> str:
    names = file.series_names()
    if not any(names):
        return f"from 0 to {len(names) - 1}"
    shown = [f"{number} ({name})" for number, name in enumerate(names[:_NAMES_SHOWN])]
    return ", ".join(shown) + (f" and so on to {len(names) - 1}" if len(names) > _NAMES_SHOWN else "")


def _chosen_series(file: ImageFile, series: int | str | None) -> int:
    names = file.series_names()
    if series is None and len(names) > 1:
        raise ImageError(f"it holds {len(names)} series: choose one with series (--series): {_listed_series(file)}")
    if isinstance(series, str) and names.count(series) == 1:
        return names.index(series)
    if isinstance(series, str) or (series or 0) >= len(names):
        problem = "several series called" if series in names else "no series"
        raise ImageError(f"it has {problem} {series!r}: choose {_listed_series(file) if names[1:] else 'series 0'}")
    return series or 0


def _nothing_chosen(file: ImageFile) -> ImageError:
    all_sizes = file.series()
    lengths = {axis: max(sizes.get(axis.upper(), 1) for sizes in all_sizes) for axis in "tz"}
    ways = [f"--series {_listed_series(file)}"] if len(all_sizes) > 1 else []
    ways += [f"--t from 0 to {lengths['t'] - 1}"] if lengths["t"] > 1 else []
    ways += [f"--z from 0 to {lengths['z'] - 1}, or max to project"] if lengths["z"] > 1 else []
    return ImageError(
        f"it holds {file.n_frames} frames: choose {'; and '.join(ways)}. "
        f"Or give --frame, from 0 to {file.n_frames - 1}. In a batch, each may be all"
    )


def chosen_frames(file: ImageFile, reading: Reading) -> list[int | None]:
    """One, or a projection's slices. None is the only one, since a number would there pick one of its channels."""
    if all(getattr(reading, axis) is None for axis in AXES):
        if reading.frame is not None or file.n_frames == 1:
            return [reading.frame]
        if file.usual_frame is None:
            raise _nothing_chosen(file)
        return [file.usual_frame]
    series = _chosen_series(file, reading.series)
    sizes = file.series()[series]
    t = chosen_place("t", reading.t, sizes)
    slices = range(sizes.get("Z", 1)) if reading.z == PROJECTION else [chosen_place("z", reading.z, sizes)]
    return [file.frames[Position(series, t, z)] for z in slices] if file.n_frames > 1 else [None]


def each_choice(file: ImageFile, asked: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The `frame`, `series`, `t` and `z` of each image that is asked for, where any may be "all".

    All frames, beside a choice along one axis, means all along the other axes.
    """
    if ALL not in asked.values():
        return [{name: asked[name] for name in CHOICES if name in asked}]
    given = {axis: asked[axis] for axis in AXES if asked.get(axis) is not None}
    if asked.get("frame") == ALL and not given:
        return [{"frame": frame} for frame in range(file.n_frames)] if file.n_frames > 1 else [{}]
    given = dict.fromkeys(AXES if asked.get("frame") == ALL else (), ALL) | given
    all_sizes, choices = file.series(), []
    for series in range(len(all_sizes)) if given.get("series") == ALL else [_chosen_series(file, given.get("series"))]:
        along = {
            "series": range(series, series + 1),
            **{axis: range(all_sizes[series].get(axis.upper(), 1)) for axis in "tz"},
        }
        axes = [axis for axis in AXES if given.get(axis) == ALL]
        choices += [given | dict(zip(axes, places, strict=True)) for places in product(*(along[axis] for axis in axes))]
    return choices

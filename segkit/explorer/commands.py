"""The command lines that the page shows, as lists of words. The page adds its own, and quotes them."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from segkit import defaults
from segkit.explorer.earlier_work import mask_folder, next_image
from segkit.io.pixel_size import PixelSize
from segkit.io.reading import Reading

_READING = tuple(each.name.removeprefix("value_") for each in fields(Reading))
_ON_BY_DEFAULT = ("upright", "georeference")
_FEATURES = ("features", "device")  # the page grows strokes over their hierarchy, but does not hold them
_GROW_OPTIONS = ("metric", "detail", "mask", *_READING)


def _can_be_typed(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | int | float | None)


def as_typed(options: dict[str, Any]) -> dict[str, Any]:
    """With the reading options as their flags take them."""
    typed = dict(options)
    for name, flag in (("bands", "bands"), ("value_range", "range"), ("window", "window")):
        if (value := typed.pop(name, None)) is not None:
            typed[flag] = ",".join(map(str, np.ravel(value).tolist()))
    if channels := typed.get("channel_files"):
        typed["channel_files"] = ",".join(map(str, channels))
    if spacing := typed.get("z_spacing"):
        typed["z_spacing"] = f"{spacing}um"
    if isinstance(size := typed.get("pixel_size"), PixelSize):
        typed["pixel_size"] = size.as_typed()
    if typed.get("max_pixels") == defaults.MAX_PIXELS:
        del typed["max_pixels"]
    return typed


def argument(path: Any) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def flags(options: dict[str, Any], only: tuple[str, ...] | None = None) -> list[str]:
    words = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if value is None or not _can_be_typed(value) or (only and name not in only):
            continue
        if value is False:
            words += [f"--no-{flag}"] if name in _ON_BY_DEFAULT else []
        else:
            words += [f"--{flag}"] if value is True else [f"--{flag}", str(value)]
    return words


def segment_command(image: Any, options: dict[str, Any]) -> list[str] | None:
    """The command that builds the same hierarchy, if all its arguments can be typed."""
    if not all(map(_can_be_typed, (image, *options.values()))):
        return None
    return ["segkit", "segment", argument(image), *flags(options)]


def next_commands(image: Path, options: dict[str, Any]) -> dict[str, Any]:
    """The parts of the commands that read what the page saves."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(given["metric"], str) and given["metric"] == defaults.METRIC:
        del given["metric"]
    following = next_image(image)
    return {
        "image": argument(image),
        "nextImage": following and argument(following),
        "imageFolder": argument(image.parent),
        "maskFolder": argument(mask_folder(image)),
        "growFlags": flags(given, _GROW_OPTIONS + _FEATURES),
        "featureFlags": flags(given, _FEATURES),
        "growsAlike": all(name in _GROW_OPTIONS and _can_be_typed(value) for name, value in given.items()),
        "readingFlags": flags(given, _READING),
    }

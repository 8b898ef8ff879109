"""A folder's settings, which all its images share. They are kept in a file among them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from segkit._support import checks
from segkit._support.files import relative_path, write_json
from segkit.errors import DataError, SegkitError
from segkit.io.notes import VERSION_KEY
from segkit.io.pixel_size import checked_pixel_size
from segkit.methods.counting.diameter import checked_diameter
from segkit.methods.counting.method import Count
from segkit.methods.counting.model import counter_names

FILE_NAME, FORMAT_VERSION = "segkit-settings.json", 1


@dataclass(frozen=True)
class Settings:
    """Most are as the flags of `count` and `classify`."""

    count: str | None = None  # a model's name, or its path from the folder. With None, classes are painted.
    diameter: str | None = None
    pixel_size: str | None = None
    min_size: int = 1
    split: bool = False
    background: int | None = None  # a class's value
    # Classes' values by the names that they once had, which unsaved work and --name may still use.
    former_names: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        checks.whole_number("the minimum size", self.min_size, 1)
        checked_pixel_size(self.pixel_size)
        checked_diameter(self.diameter)


def stored_counter(model: str, folder: Path) -> str:
    """What the settings call a model for counting, once it is known to be one."""
    Count(model=model)
    return model if model in counter_names() else relative_path(model, folder / FILE_NAME).as_posix()


def read_settings(folder: Path) -> Settings:
    path = folder / FILE_NAME
    if not path.exists():
        return Settings()
    try:
        contents = dict(json.loads(path.read_bytes()))
        if contents.pop(VERSION_KEY) > FORMAT_VERSION:
            raise DataError("it was written by a newer segkit")
        return Settings(**contents)
    except (SegkitError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"{path} should hold the folder's settings, but cannot be read ({error})") from None


def write_settings(folder: Path, settings: Settings) -> None:
    write_json(folder / FILE_NAME, {VERSION_KEY: FORMAT_VERSION, **asdict(settings)})

"""A counting model, and its file. That holds the network's graph and all the settings."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.archive import ArchiveFormat, digest
from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.methods.counting.graph import Graph

COUNTER_FORMAT = ArchiveFormat("segkit-counter", 1, DataError, least_item_size=1)
_SHIPPED = Path(__file__).parent / "shipped"
LATEST = {"nuclei": "nuclei-v1", "particles": "particles-v1"}


class Settings(NamedTuple):
    """Lengths and areas are in the pixels that the network sees."""

    diameter: float  # images are zoomed until their typical object has it
    least_diameter: float  # between these two, they are left as they are
    most_diameter: float
    threshold: float  # a pixel with a higher probability is in an object
    least_drop: float  # in depth, between the peaks of two objects
    least_confidence: float  # an object's mean probability
    least_area: float
    most_unfamiliar: float  # the mean of the network's estimate, beyond which an image is flagged
    most_doubtful: float  # likewise: the share of the objects' area that was dropped for want of confidence


_LIMITS = (
    dict.fromkeys(Settings._fields, (0, 1)) | dict.fromkeys(Settings._fields[:3], (4, 200)) | {"least_area": (0, 1e4)}
)


@dataclass(frozen=True)
class Counter:
    name: str  # of the things that it counts, such as "nucleus"
    graph: Graph = field(repr=False)
    settings: Settings
    info: dict[str, Any] = field(default_factory=dict, repr=False)

    def arrays(self) -> dict[str, Any]:
        return {"name": self.name, "graph": self.graph.array(), **self.settings._asdict()}

    def fingerprint(self) -> str:
        return digest(self.arrays().values())

    def save(self, path: PathLike) -> None:
        COUNTER_FORMAT.write(path, self.arrays(), self.info)

    @classmethod
    def stored_in(cls, arrays: dict[str, np.ndarray], info: dict[str, Any]) -> "Counter":
        settings = {name: checks.number(name, arrays[name].tolist(), *limits) for name, limits in _LIMITS.items()}
        return cls(str(arrays["name"]), Graph.checked(arrays["graph"]), Settings(**settings), info)


def read_counter(path: PathLike) -> Counter:
    arrays, info = COUNTER_FORMAT.read(path)
    with COUNTER_FORMAT.explaining_damage(path):
        return Counter.stored_in(arrays, info)


def counter_names() -> list[str]:
    return [*LATEST, *sorted(path.stem for path in _SHIPPED.glob("*.npz"))]


@cache
def shipped_counter(name: str) -> Counter:
    return read_counter(_SHIPPED / f"{LATEST.get(name, name)}.npz")

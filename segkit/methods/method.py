"""What every way of labelling an image has in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.archive import digest
from segkit._support.source import source_digest
from segkit.composites import Composite, composite_under
from segkit.errors import SegkitError
from segkit.formats.outputs import CELL_OUTPUTS, OBJECT_OUTPUTS, OUTPUTS
from segkit.io.rasters.opening import open_with
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading
from segkit.metrics.loading import load_metric
from segkit.results.cells import checked_distance
from segkit.results.corrections import Corrections
from segkit.results.label_map import LabelMap
from segkit.tiling.source import TileRun


def _identity(value: Any) -> Any:
    if not hasattr(value, "fingerprint"):
        return float(value) if type(value) is int else value  # a flag gives 7.0 where a call gives 7
    return [value.fingerprint(), getattr(value, "info", {}).get("reading"), getattr(value, "level", None)]


@dataclass(kw_only=True)
class Method(ABC):
    """A method with its settings, which are its fields. Batches, resuming, tiles and clusters take any.

    Making one checks the settings and loads its models, so that a batch fails once and not for every image. It is
    pickled for a cluster's workers.
    """

    task: ClassVar[str] = ""  # what the notes of its files call it, if not by its class's name
    # What `run` returns: "segments", "classes" or "objects". Then any other kinds that `results` can make of that.
    gives: ClassVar[tuple[str, ...]] = ("segments",)
    label_images: ClassVar[dict[str, str]] = {"mask": "mask"}  # the arguments of `run`, with their names in messages
    default_tile: ClassVar[int | None] = None  # None if it cannot work in tiles

    @property
    def takes_all_slices(self) -> bool:
        return False

    def open(self, path: Path, reading: Reading) -> Raster:
        """What `run` gets of a batch's file."""
        return open_with(path, reading)

    @abstractmethod
    def run(self, image: Raster, mask: np.ndarray | None = None) -> LabelMap:
        """Label a whole image."""

    @property
    def usual_outputs(self) -> list[str]:
        """The label map first."""
        return ["labels", "overlay"]

    def kinds(self, outputs: Collection[str]) -> set[str]:
        """The kinds of result to make for these outputs. It refuses those that its settings cannot give."""
        return {self.gives[0]} | {kind for name in outputs if (kind := OUTPUTS[name].needs)}

    def results(self, result: LabelMap, kinds: Collection[str], corrections: Corrections | None) -> dict[str, LabelMap]:
        """From what `run` or `run_in_tiles` returned, a result of each kind. The method's own comes first."""
        return dict.fromkeys([self.gives[0], *kinds], result)

    def object_names(self) -> list[str]:
        """Of the classes that have objects, if that is known before any image."""
        return []

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that the result depends on, besides the images."""
        settings = {each.name: _identity(getattr(self, each.name)) for each in fields(self)}
        return digest([source_digest(), type(self).__name__, settings])

    @cached_property
    def learned_from(self) -> set[str]:
        """The hashes of the image files that its models were trained on."""
        infos = (getattr(getattr(self, each.name), "info", {}) for each in fields(self))
        files = (file for info in infos if isinstance(info.get("files"), list) for file in info["files"])
        return {str(file.get("sha256")) for file in files if isinstance(file, dict)}

    @property
    def summary(self) -> str | None:
        """A few words on what ran, where the command alone does not tell."""
        return None

    def remark(self, result: LabelMap) -> str | None:
        """What the user should know of this result."""
        return None

    # The rest is for tiles.

    def composite(self, raster: Raster) -> Composite:
        """How the method sees the raster's bands."""
        return composite_under(raster, load_metric(defaults.METRIC))

    def run_in_tiles(self, run: TileRun) -> LabelMap:
        raise NotImplementedError

    def suits_tiles(self, shape: tuple[int, int]) -> bool:
        """Whether tiles should be used unasked, on a large raster that would still fit in memory."""
        return True

    def work_bytes(self) -> float:
        """A generous guess at the disk space that the work and the labels take, for each pixel."""
        return 2.0


@dataclass(kw_only=True)
class DistanceMethod(Method):
    """One that divides an image into segments under a distance."""

    metric: Any = defaults.METRIC
    n_segments: int | None = None

    def __post_init__(self) -> None:
        self.metric = load_metric(self.metric)

    def composite(self, raster: Raster) -> Composite:
        return composite_under(raster.as_trained(self.metric), self.metric)

    def remark(self, result: LabelMap) -> str | None:
        is_as_asked = self.n_segments in (None, result.n_labels)
        return None if is_as_asked else f"the nearest that this image has to {self.n_segments:,}"


@dataclass(kw_only=True)
class ObjectMethod(Method):
    """One whose results are objects, or have them."""

    min_size: int = 1  # the fewest pixels that count as an object
    expand: Any = None
    corrections: bool = False  # whether a batch takes what was saved in `segkit label` in the place of its own results

    def __post_init__(self) -> None:
        self.expand = checked_distance(self.expand)

    @property
    def object_outputs(self) -> list[str]:
        return [*OBJECT_OUTPUTS, *(["cells"] if self.expand else [])]

    def kinds(self, outputs: Collection[str]) -> set[str]:
        if not self.expand and (of_cells := [name for name in outputs if name in CELL_OUTPUTS]):
            raise SegkitError(f"--save {of_cells[0]} needs --expand, which says how far objects grow into cells")
        return super().kinds(outputs) | ({"objects"} if self.expand or self.corrections else set())


@dataclass(kw_only=True)
class ClassMethod(ObjectMethod):
    """One that gives each pixel a class."""

    gives = ("classes", "objects")
    sieve: int = 1
    split: bool | None = None
    background: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole_number("--min-size", self.min_size, 1)
        checks.whole_number("--sieve", self.sieve, 1)

    @property
    def splits(self) -> bool:
        return bool(self.split)

    @property
    def usual_outputs(self) -> list[str]:
        return ["classes", "overlay", *(self.object_outputs if self.splits or self.expand else ())]

    def kinds(self, outputs: Collection[str]) -> set[str]:
        return super().kinds(outputs) | ({"objects"} if self.splits or self.split is not None else set())

    def results(self, result: Any, kinds: Collection[str], corrections: Corrections | None) -> dict[str, LabelMap]:
        classes = result.sieve(self.sieve) if self.sieve > 1 else result
        classes = corrections.of_classes(classes) if corrections else classes
        if "objects" not in kinds:
            return {"classes": classes}
        objects = classes.objects(split=self.split, min_size=self.min_size, background=self.background)
        objects = corrections.of_objects(objects, self.min_size, of_classes=True) if corrections else objects
        return {"classes": classes, "objects": objects.with_cells(self.expand)}

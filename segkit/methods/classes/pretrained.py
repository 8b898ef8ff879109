"""What a counting network says of an image, for a classifier of objects to learn from.

It sees the image as it was taken, as in `count`: it knows many lights, and does worse under a corrected one.
"""

from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Resampling

from segkit._support import checks
from segkit.io.resampling import resampled
from segkit.io.windows import Read
from segkit.methods.classes.magnification import magnified
from segkit.methods.counting.graph import OUTPUTS, logistic
from segkit.methods.counting.model import Counter
from segkit.methods.counting.survey import survey
from segkit.methods.counting.view import Stretch
from segkit.regions.resizing import resized_pixels
from segkit.tiling.lattice import Lattice

N_PLANES = 2 + OUTPUTS["fine"][0] + OUTPUTS["coarse"][0]
_PREFIX = "counter_"


class Framing(NamedTuple):
    """How the network is shown all the parts of one image."""

    stretch: Stretch
    zoom: float


class Seen(NamedTuple):
    """The network's planes: its estimates of the inside and the depth, and then its last two levels' features."""

    levels: list[tuple[np.ndarray, int]]  # each with how many times smaller than the input it is
    input_shape: tuple[int, ...]

    def planes(self, shape: tuple[int, ...], count: int = N_PLANES) -> list[np.ndarray]:
        """The first few, at this size."""
        height, width = self.input_shape
        planes = [
            (plane, (0, 0, height / smaller, width / smaller)) for level, smaller in self.levels for plane in level
        ]
        return [resampled(plane, shape, Resampling.BILINEAR, box) for plane, box in planes[:count]]


class Pretrained(NamedTuple):
    counter: Counter
    share: float  # of its own estimates in the final ones. Five images cannot teach all that it knows.

    def framing(self, read: Read, shape: tuple[int, int], lattice: Lattice) -> Framing:
        view = survey(self.counter, read, shape, lattice, None).view
        return Framing(view.stretch, view.zoom)

    def look_at(self, pixels: np.ndarray, framing: Framing) -> Seen:
        shape = magnified(pixels.shape[:2], (framing.zoom, framing.zoom))
        planes = framing.stretch.applied(np.moveaxis(resized_pixels(pixels, shape), 2, 0))
        estimates, *features = self.counter.graph.run(planes, *OUTPUTS)
        levels = zip([logistic(estimates[:2]), *features], (smaller for _, smaller in OUTPUTS.values()), strict=True)
        return Seen(list(levels), shape)

    def arrays(self) -> dict[str, Any]:
        return {_PREFIX + name: array for name, array in {**self.counter.arrays(), "share": self.share}.items()}

    @classmethod
    def stored_in(cls, arrays: dict[str, np.ndarray]) -> "Pretrained | None":
        own = {name.removeprefix(_PREFIX): array for name, array in arrays.items() if name.startswith(_PREFIX)}
        if not own:
            return None
        return cls(Counter.stored_in(own, {}), checks.number("counter_share", own["share"].tolist(), 0, 1))

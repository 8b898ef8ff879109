"""What the user asks of superpixels, and what that means for one image."""

from dataclasses import dataclass
from typing import NamedTuple

from segkit._support import checks


@dataclass(frozen=True)
class Settings:
    n_segments: int
    compactness: float
    max_size_ratio: float
    start_label: int

    def __post_init__(self) -> None:
        checks.whole_number("n_segments", self.n_segments, 1)
        checks.number("compactness", self.compactness, 0, 1e6)
        checks.number("max_size_ratio", self.max_size_ratio, 2)
        checks.whole_number("start_label", self.start_label, 0, 1)


class Terms(NamedTuple):
    """What the costs of merging and fitting are measured against."""

    colour_unit: float  # the distance's scale
    mean_area: float  # of the finished clusters
    max_area: float
    compactness: float

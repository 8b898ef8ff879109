"""The object that a row of clicks means. The first is on it; each later one adds a part, or takes one away."""

import numpy as np

import segkit
from segkit.napari_plugin.planes import Plane

Click = tuple[int, int]


class Clicking:
    def __init__(self, plane: Plane, finished: set[Click]) -> None:
        """`finished` gathers the clicks of earlier objects. Their points stay, since the layer is the user's."""
        self.plane, self.shape = plane, plane.data.shape[:2]
        self.mask: np.ndarray | None = None
        self._source, self._limits = plane.layer.data, tuple(plane.layer.contrast_limits)
        self._seen: segkit.SeenImage | None = None
        self._answered: list[tuple[Click, bool]] = []  # each click, and whether it was taken to be on the object
        self._finished = finished
        self._start, self._n_alternatives = 0, 1

    def is_on(self, plane: Plane) -> bool:
        """Whether the network would see the same picture."""
        is_same = plane.layer is self.plane.layer and plane.layer.data is self._source
        return is_same and plane.slice_ == self.plane.slice_ and tuple(plane.layer.contrast_limits) == self._limits

    def step(self) -> None:
        """To the first click's next alternative."""
        self._start = (self._start + 1) % self._n_alternatives

    def finish(self) -> None:
        """The next click starts another object."""
        self._finished |= {click for click, _ in self._answered}
        self._answered, self.mask = [], None

    def _mask_of(self, seen: "segkit.SeenImage", answered: list[tuple[Click, bool]]) -> np.ndarray:
        inside, outside = ([click for click, is_on in answered if is_on == side] for side in (True, False))
        masks = seen.masks(inside, outside, start=self._start)
        if len(answered) > 1:
            return masks[0]
        self._n_alternatives = len(masks)
        return masks[self._start]

    def outline(self, clicks: list[Click]) -> np.ndarray:
        """The first call is slow, since the network looks at the image."""
        self._seen = seen = self._seen or segkit.load_click_model("sam").look(self.plane.raster())
        self._finished &= set(clicks)
        clicks = [click for click in dict.fromkeys(clicks) if click not in self._finished]
        before = dict(self._answered)
        answered: list[tuple[Click, bool]] = []
        if not clicks or not self._answered or clicks[0] != self._answered[0][0]:
            self._start, before = 0, {}
        for click in clicks:
            if click not in before and answered:
                shown = self.mask if answered == self._answered else None
                shown = self._mask_of(seen, answered) if shown is None else shown
                before[click] = not shown[click]
            answered.append((click, before.get(click, True)))
        self._answered, self.mask = answered, self._mask_of(seen, answered) if answered else None
        return np.zeros(self.shape, bool) if self.mask is None else self.mask

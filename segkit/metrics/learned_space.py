"""A learned space: the straight-line distance after a smooth map from a pixel's bands to three coordinates."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segkit.errors import MetricError
from segkit.metrics.base import CHUNK, Metric, as_colours
from segkit.metrics.forms import EuclideanForm, Form
from segkit.metrics.parameters import checked_numbers
from segkit.metrics.space_map import CompiledMap, Weights, coordinates_of
from segkit.metrics.spaces import Space

_WIDEST = 1024
_LARGEST_COORDINATE = 1e12  # squares must fit float32 in the kernels


def _hidden_layer(name: str, values: ArrayLike, inputs: int) -> np.ndarray:
    layer = checked_numbers(name, values, (inputs + 1, None))
    if layer.shape[1] % 2 or not 2 <= layer.shape[1] <= _WIDEST:
        raise MetricError(f"{name} must have an even number of columns up to {_WIDEST:,}, not {layer.shape[1]:,}")
    return layer


class LearnedSpace(Metric):
    """A distance from `learning.train_space`. Colours are compared, and averaged, in its three coordinates.

    The arguments are the arrays of its file, which docs/model-files.md describes.

    Attributes
    ----------
    bands : how many values a colour has. It is 3 for a space trained on colour images.

    Examples
    --------
    >>> space = segkit.load_metric("bsds-v2")
    >>> a, b = space.transform([[200, 40, 40], [190, 60, 40]])
    >>> bool(np.isclose(np.linalg.norm(a - b), space([200, 40, 40], [190, 60, 40])))
    True
    """

    kind = "space"

    def __init__(
        self,
        direct: ArrayLike,
        first: ArrayLike,
        second: ArrayLike,
        last: ArrayLike,
        scale: ArrayLike,
        *,
        info: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(info=info)
        direct = checked_numbers("direct", direct, (None, 3))
        if len(direct) < 4 or len(direct) % 2:
            raise MetricError(f"direct must have two rows for each band and two more, not {len(direct):,}")
        first = _hidden_layer("first", first, len(direct))
        second = _hidden_layer("second", second, first.shape[1])
        last = checked_numbers("last", last, (second.shape[1], 3))
        reach = np.abs(direct).sum() + np.abs(last).sum()
        if not 0 < reach < _LARGEST_COORDINATE:
            raise MetricError("direct and last are all zero" if reach == 0 else "direct and last hold too large values")
        self.weights = Weights(direct, first, second, last)
        self.bands = len(direct) // 2 - 1
        self.scale = float(checked_numbers("scale", scale, ()))
        if self.scale <= 0:
            raise MetricError(f"scale must be above 0, not {self.scale:g}")

    def transform(self, colours: ArrayLike) -> np.ndarray:
        """Map colours into the space.

        Parameters
        ----------
        colours : (..., bands) values on the 0-255 scale. `segkit.to_colours` converts an image's pixels.

        Returns
        -------
        (..., 3) float64 coordinates, between which the distance is Euclidean.

        Examples
        --------
        >>> segkit.load_metric("bsds-v2").transform(skimage.data.coffee()).shape
        (400, 600, 3)
        """
        colours = as_colours(colours, self.bands)
        flat = colours.reshape(-1, self.bands)
        coordinates = np.empty((len(flat), 3))
        for start in range(0, len(flat), CHUNK):
            part = slice(start, start + CHUNK)
            coordinates[part] = coordinates_of(self.weights, flat[part].astype(float))
        return coordinates.reshape(*colours.shape[:-1], 3)

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.linalg.norm(coordinates_of(self.weights, a) - coordinates_of(self.weights, b), axis=1)

    def _make_form(self) -> Form:
        if self.bands != 3:
            raise MetricError(f"the space {self.name!r} takes {self.bands} bands, but images are read as 3 (RGB)")
        return EuclideanForm(Space(CompiledMap(self.weights), None))

    def _arrays(self) -> dict[str, np.ndarray]:
        return {**self.weights._asdict(), "scale": np.array(self.scale)}

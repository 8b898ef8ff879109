"""What every feature source is, and the one that wraps a user's function."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL.Image import Resampling

from segkit._support.archive import digest
from segkit._support.failures import error_line
from segkit.composites import shown
from segkit.errors import FeatureError
from segkit.io.rasters.opening import as_raster
from segkit.io.resampling import eight_bit, resampled

_SMALL_GRID = 64  # cells along a side. A function that resizes its input may give a tiny image this many.
_LARGEST_VALUE = 1e15  # their squares must fit a float32


def check_bands(n_bands: int) -> None:
    if n_bands != 3:
        raise FeatureError(f"features come from grey or three bands, not {n_bands}: choose three with bands (--bands)")


class FeatureSource(ABC):
    """Turns an image into features. Get one from `load_features`.

    Calling it on an image gives a float32 array of (rows, columns, channels), on a grid that spans the image.

    Attributes
    ----------
    name : the short name, Hugging Face id or folder that loads it again, or the function's name.
    weights : a hash of the network's weights. It is empty for a function.

    Examples
    --------
    >>> source = segkit.load_features(lambda image: image[4::8, 4::8] / 255)
    >>> source(skimage.data.coffee()).shape
    (50, 75, 3)
    """

    name: str
    weights = ""

    @abstractmethod
    def _compute(self, pixels: np.ndarray, scale: float) -> Any:
        """The grid for (H, W, 3) uint8 pixels, once they are enlarged by `scale`."""

    def __call__(self, image: Any) -> np.ndarray:
        raster = as_raster(image)
        check_bands(raster.n_bands)
        return self.grid(eight_bit(shown(raster)))

    def grid(self, pixels: np.ndarray, scale: float = 1.0) -> np.ndarray:
        """For segkit's own use. Kernels do not check their input, so all is checked here."""
        grid = np.asarray(self._compute(pixels, scale))
        if grid.ndim != 3 or not grid.size or grid.dtype.kind not in "biuf":
            raise FeatureError(
                f"the features {self.name} must be numbers of shape (rows, columns, channels), "
                f"but are {grid.dtype} of shape {grid.shape}"
            )
        grid = np.array(grid, np.float32, order="C")
        if not -_LARGEST_VALUE < grid.min() <= grid.max() < _LARGEST_VALUE:
            raise FeatureError(f"the features {self.name} hold NaN, infinite or huge values")
        return grid

    def fingerprint(self) -> str:
        """A hash of all that decides the features. A function is known by its answer to one fixed picture."""
        return self.weights or digest(
            [self.grid(np.random.RandomState(0).randint(256, size=(224, 224, 3), dtype="u1"))]
        )

    def __repr__(self) -> str:
        return f"<FeatureSource {self.name!r}>"


class FunctionSource(FeatureSource):
    def __init__(self, function: Callable[[np.ndarray], Any]) -> None:
        self._function = function
        self.name = str(getattr(function, "__name__", type(function).__name__))

    def _compute(self, pixels: np.ndarray, scale: float) -> Any:
        height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
        answer = self._function(resampled(pixels, (height, width), Resampling.BICUBIC))
        try:
            grid = np.asarray(answer)
        except (ValueError, TypeError, RuntimeError) as error:  # ragged lists, and tensors on a GPU or with gradients
            raise FeatureError(f"the features {self.name} are no NumPy array: {error_line(error)}") from None
        if grid.ndim == 3 and (grid.shape[0] > max(height, _SMALL_GRID) or grid.shape[1] > max(width, _SMALL_GRID)):
            raise FeatureError(
                f"the features {self.name} have shape {grid.shape}, a finer grid than the image's {height} rows and "
                f"{width} columns: the order is (rows, columns, channels)"
            )
        return grid


class RememberingSource(FeatureSource):
    """Runs another source once on each image, for work that comes back to its images."""

    def __init__(self, source: FeatureSource) -> None:
        self._source, self._grids = source, dict[str, np.ndarray]()
        self.name, self.weights = source.name, source.weights

    def _compute(self, pixels: np.ndarray, scale: float) -> Any:
        key = digest([pixels, scale])
        if key not in self._grids:
            self._grids[key] = self._source.grid(pixels, scale)
        return self._grids[key]

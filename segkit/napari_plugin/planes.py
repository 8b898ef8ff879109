"""The planes of napari's layers, and where they lie.

A layer's scale, shear, rotation, translation and affine together take its pixels to *world* coordinates. A *placement*
is that map for a plane, as a 3 x 3 matrix on (row, column, 1).
"""

from typing import Any, NamedTuple

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Points
from scipy import ndimage

import segkit


class PixelShape(NamedTuple):
    width: float
    height: float
    area: float
    unit: str

    @property
    def size(self) -> str | None:
        """As segkit takes it. A sheared pixel has none, since lengths do not follow from its width and height."""
        is_sheared = self.area < self.width * self.height * (1 - 1e-6)
        return None if is_sheared else f"{self.width:.12g}x{self.height:.12g}{self.unit}"


def _unit_factors(layer: Image | Labels | Points, viewer: Viewer) -> np.ndarray:
    """From the layer's units to the viewer's. Newer versions of napari show all layers in the same, if they convert."""
    shared = (getattr(viewer.layers, "units", None) or layer.units)[-layer.ndim :]
    return np.array([(1 * own).m_as(unit) for own, unit in zip(layer.units, shared, strict=True)])


class Plane(NamedTuple):
    """The part of a layer that is in sight, at full resolution: all of it, or one slice of a stack."""

    layer: Image | Labels
    data: Any  # which may be lazy
    slice_: tuple[int, ...]  # its index on the layer's other axes

    @classmethod
    def of(cls, layer: Image | Labels, viewer: Viewer) -> "Plane":
        if tuple(viewer.dims.displayed) != (viewer.dims.ndim - 2, viewer.dims.ndim - 1):
            raise segkit.SegkitError("show the last two axes, in 2D")
        data = layer.data[0] if layer.multiscale else layer.data
        # napari chooses the slice by the sliders alone, even of a layer that is tilted.
        point = (*viewer.dims.point[-layer.ndim : -2], 0, 0) / _unit_factors(layer, viewer)
        slice_ = tuple(round(index) for index in layer.world_to_data(point)[:-2])
        if not all(0 <= index < length for index, length in zip(slice_, data.shape, strict=False)):
            raise segkit.SegkitError(f"{layer.name} has no slice where the sliders are")
        return cls(layer, data[slice_], slice_)

    def _steps(self) -> np.ndarray:
        """Its columns are one row down, one column across, and the origin, on all the world's axes."""
        pixels = ((1, 0), (0, 1), (0, 0))
        down, across, origin = (np.array(self.layer.data_to_world(pixel)) for pixel in pixels)
        return np.column_stack([down - origin, across - origin, origin])

    def placement(self) -> np.ndarray:
        """In the layer's own units."""
        return np.vstack([self._steps()[-2:], (0, 0, 1)])

    def _placement_in(self, viewer: Viewer) -> np.ndarray:
        return np.diag([*_unit_factors(self.layer, viewer)[-2:], 1]) @ self.placement()

    def place_for_results(self) -> dict[str, Any]:
        """The properties that put a 2D layer on this plane."""
        scale, translate = self.layer.scale[-2:], self.layer.translate[-2:]
        plain = np.vstack([np.column_stack([np.diag(scale), translate]), (0, 0, 1)])
        affine = self.placement() @ np.linalg.inv(plain)
        affine = np.eye(3) if np.allclose(affine, np.eye(3), rtol=0, atol=1e-12) else affine
        axes = {"units": self.layer.units[-2:], "axis_labels": self.layer.axis_labels[-2:]}
        return {"scale": scale, "translate": translate, "affine": affine, **axes}

    def pixel_shape(self) -> PixelShape | None:
        """None unless the layer's units are lengths."""
        units = self.layer.units
        if not all(unit.is_compatible_with("m") for unit in units[-2:]):
            return None
        factors = [(1 * unit).m_as(units[-1]) if unit.is_compatible_with("m") else 0 for unit in units]
        sides = np.diag(factors) @ self._steps()[:, :2]
        height, width = np.linalg.norm(sides, axis=0).tolist()
        area = float(np.sqrt(np.linalg.det(sides.T @ sides)))
        return PixelShape(width, height, area, f"{units[-1]:~}".replace("µ", "u").replace("μ", "u"))

    def raster(self) -> segkit.Raster:
        """Measurements have no usual black and white, so theirs are the layer's contrast limits."""
        is_picture = self.layer.rgb or self.data.dtype == np.uint8
        limits, pixel = None if is_picture else tuple(self.layer.contrast_limits), self.pixel_shape()
        return segkit.open_raster(self.data, value_range=limits, pixel_size=pixel.size if pixel else None)

    def pixels_under(self, points: Points, viewer: Viewer) -> list[tuple[int, int]]:
        """The row and column of each point that is seen on this plane, in the order in which they were added."""
        factors = _unit_factors(points, viewer)
        in_sight = points.world_to_data(viewer.dims.point[-points.ndim :] / factors)[:-2]
        to_own = np.linalg.inv(self._placement_in(viewer))[:2]
        shown = (point for point in points.data if (np.abs(point[:-2] - in_sight) <= 0.5).all())
        places = (to_own @ (*(points.data_to_world(point) * factors)[-2:], 1) for point in shown)
        pixels, (height, width) = ((round(row), round(column)) for row, column in places), self.data.shape[:2]
        return [(row, column) for row, column in pixels if 0 <= row < height and 0 <= column < width]

    def labels_on(self, image: "Plane", viewer: Viewer) -> np.ndarray:
        """This plane's labels where they are seen on the image's pixels. It is a copy, since the user may paint on."""
        labels, shape = np.asarray(self.data), image.data.shape[:2]
        to_own = np.linalg.inv(self._placement_in(viewer)) @ image._placement_in(viewer)
        placed = ndimage.affine_transform(labels, to_own, output_shape=shape, order=0, mode="grid-constant")
        if np.linalg.norm(to_own[:2, :2], 2) > 1 + 1e-6:  # a thin stroke may pass between the middles of larger pixels
            rows, columns = np.nonzero(labels)
            pixels = np.rint(np.linalg.inv(to_own)[:2] @ (rows, columns, np.ones_like(rows))).astype(int)
            is_inside = ((pixels >= 0) & (pixels < np.reshape(shape, (2, 1)))).all(axis=0)
            thin = np.zeros_like(placed)
            thin[tuple(pixels[:, is_inside])] = labels[rows, columns][is_inside]
            placed = np.where(placed, placed, thin)
        if not placed.any():
            raise segkit.SegkitError(f"{self.layer.name} has no strokes on {image.layer.name} here")
        return placed

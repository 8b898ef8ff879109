"""Finding objects as the training's were drawn.

Small networks estimate two things of each pixel: whether it is in an object, and its *depth* there, from 0 on the
outline to 1 in the middle. The second *stage* also sees the first one's estimates, and the shapes that they
make. Both also see what a pretrained counting network does. Saved networks read their features by position,
so those are part of the file format.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from segkit._support import checks
from segkit._support.threads import row_bands, thread_map
from segkit.errors import DataError
from segkit.io.windows import Block, overlapping_blocks
from segkit.methods.classes.magnification import Magnification, magnified
from segkit.methods.classes.pretrained import N_PLANES, Framing, Pretrained, Seen
from segkit.methods.hierarchy.merging.network import Network, checked_network, probabilities
from segkit.regions.resizing import nearest_resized, resized, resized_objects, resized_pixels
from segkit.regions.splitting import Splitting, split_objects, with_holes_filled

Planes = list[np.ndarray]  # features, each of the image's shape
_STAGE_INPUTS = {"rough": 39, "fine": 39 + 26}
_LONGEST_SIDE, _MARGIN = 608, 48  # of blocks, in the pixels that the networks see
_HALF_SIZE_SHARE = 0.35  # of the estimates, from a copy of half the size. It keeps large objects whole.
_LEAST_CONFIDENCE = 0.69  # an object's mean probability
_SURELY_IN, _SURELY_OUT = 0.8, 0.1  # probabilities that neither smoothing nor the filling of holes overrules
_PROBE_SHARE = 0.3  # in where objects are. The networks here do not see its features.


def _filtered(planes: np.ndarray, spreads: Sequence[float]) -> Planes:
    """At each spread of a Gaussian: all the planes, and the first one's slope and two principal curvatures."""
    features, blurred_by = [], 0.0
    for spread in spreads:
        more, blurred_by = (spread**2 - blurred_by**2) ** 0.5, spread
        planes = ndimage.gaussian_filter(planes, (0, more, more), truncate=3)
        around = np.pad(planes[0], 1, mode="edge")
        above, below, left, right = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        slope = np.sqrt((below - above) ** 2 + (right - left) ** 2) / 2
        down, across = above + below - 2 * planes[0], left + right - 2 * planes[0]
        twist = (around[2:, 2:] + around[:-2, :-2] - around[2:, :-2] - around[:-2, 2:]) / 4
        mean, half_gap = (down + across) / 2, np.sqrt((down - across) ** 2 / 4 + twist**2)
        features += [*planes, slope * spread, (mean + half_gap) * spread**2, (mean - half_gap) * spread**2]
    return features


def image_features(pixels: np.ndarray) -> Planes:
    """Of pixels from `zoomed`."""
    red, green, blue = np.log(np.moveaxis(pixels, 2, 0) + np.float32(14))
    brightness = (red + green + blue) / 3
    smooth = ndimage.gaussian_filter(brightness, 1.5)
    planes = np.array([brightness, red - green, blue - green, np.abs(brightness - smooth)])
    features = _filtered(planes, (0.7, 1.5, 3, 6, 12))
    for size in (7, 17):
        features += [ndimage.maximum_filter(smooth, size) - smooth, smooth - ndimage.minimum_filter(smooth, size)]
    return features


def estimate_features(estimates: np.ndarray) -> Planes:
    inside, depth = estimates
    distances = ndimage.distance_transform_edt(inside > 0.5).astype(np.float32).clip(max=_MARGIN)
    shape = [*_filtered(np.sqrt(distances)[None], (1, 3)), distances / (ndimage.maximum_filter(distances, 15) + 1)]
    return [inside, depth, *_filtered(np.array([depth, inside]), (1.5, 4, 9)), *shape]


def run_stage(networks: Sequence[Network], features: Planes) -> np.ndarray:
    """(2, H, W): the probability of being in an object, and the depth. It is the networks' mean."""
    estimates = np.empty((2, *features[0].shape), np.float32)
    for rows in (slice(*band) for band in row_bands(features[0].shape, 5000)):
        inputs = np.ascontiguousarray(np.array([plane[rows].ravel() for plane in features], np.float32).T)
        found = np.mean([probabilities(network, inputs) for network in networks], axis=0)
        estimates[:, rows] = found.T.reshape(2, -1, estimates.shape[2])
    return estimates


def zoomed(pixels: np.ndarray, zoom: float) -> np.ndarray:
    return resized_pixels(pixels, magnified(pixels.shape[:2], (zoom, zoom)))


class Estimates(NamedTuple):
    """Each is as from `run_stage`."""

    learned: np.ndarray
    pretrained: np.ndarray


class ObjectFinder(NamedTuple):
    stages: Sequence[Sequence[Network]]
    zoom: float  # at which the networks see images, so that objects have about one size
    splitting: Splitting
    least_area: float  # smaller objects are specks
    pretrained: Pretrained | None = None  # files before version 4 have none

    def _estimates_at(self, pixels: np.ndarray, zoom: float, seen: Seen | None) -> np.ndarray:
        features = image_features(zoomed(pixels, zoom))
        features += seen.planes(features[0].shape) if seen else []
        rough = run_stage(self.stages[0], features)
        return resized(run_stage(self.stages[1], features + estimate_features(rough)), pixels.shape[:2])

    def estimates(
        self, pixels: np.ndarray, as_taken: np.ndarray, magnification: Magnification, framing: Framing | None
    ) -> Estimates:
        """At the training's scale. `pixels` are under the training's light. It goes by blocks, to save memory."""
        shape = magnified(pixels.shape[:2], magnification)
        if shape != pixels.shape[:2]:
            pixels, as_taken = resized_pixels(pixels, shape), resized_pixels(as_taken, shape)
        framing = framing and framing._replace(zoom=framing.zoom / math.prod(magnification) ** 0.5)
        estimates = Estimates(*np.zeros((2, 2, *shape), np.float32))

        def estimate(block: Block) -> None:
            window, own = block
            part, inner = pixels[window.slices], np.s_[:, *own.inside(window)]
            seen = self.pretrained.look_at(as_taken[window.slices], framing) if self.pretrained and framing else None
            full, half = (self._estimates_at(part, zoom, seen) for zoom in (self.zoom, self.zoom / 2))
            estimates.learned[:, *own.slices] = (full + _HALF_SIZE_SHARE * (half - full))[inner]
            if seen:
                estimates.pretrained[:, *own.slices] = np.array(seen.planes(window.shape, 2))[inner]

        thread_map(estimate, overlapping_blocks(shape, _LONGEST_SIDE / self.zoom, 2 * _MARGIN / self.zoom))
        return estimates

    def _objects(self, inside: np.ndarray, depth: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Their numbers, without the specks and the doubtful ones."""
        smooth = ndimage.gaussian_filter(inside, 1)
        is_object = (smooth > 0.5) | (inside > _SURELY_IN)
        is_hole = with_holes_filled(is_object, 10 * self.least_area) & ~is_object
        is_true_hole = ndimage.binary_propagation(is_hole & (inside < _SURELY_OUT), mask=is_hole)
        is_object |= is_hole & ~is_true_hole
        numbers, _ = split_objects((is_object & valid).astype(np.int32), depth, self.splitting)

        def mean_of(plane: np.ndarray) -> np.ndarray:
            return np.bincount(numbers.ravel(), plane.ravel()) / areas.clip(1)

        areas = np.bincount(numbers.ravel())
        is_believed = (mean_of(smooth) >= _LEAST_CONFIDENCE) | (mean_of(inside) >= _SURELY_IN)
        return numbers * (is_believed & (areas >= self.least_area))[numbers]

    def find(
        self, estimates: Estimates, valid: np.ndarray, of_probe: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """At the size of `valid`: the objects' numbers, and each pixel's probability of being in one."""
        share = np.float32(self.pretrained.share if self.pretrained else 0)
        inside, depth = estimates.learned + share * (estimates.pretrained - estimates.learned)
        shape = inside.shape
        if of_probe is not None:
            inside += _PROBE_SHARE * (resized(of_probe[None], shape)[0] - inside)
        numbers = self._objects(inside, depth, nearest_resized(valid, shape))
        return resized_objects(numbers, valid), resized(inside[None], valid.shape)[0]

    def arrays(self) -> dict[str, Any]:
        found = {"zoom": self.zoom, "least_area": self.least_area, **self.splitting._asdict()}
        for stage, networks in zip(_STAGE_INPUTS, self.stages, strict=True):
            layers = zip(Network._fields, zip(*networks, strict=True), strict=True)
            found |= {f"{stage}_{name}": np.array(of_each) for name, of_each in layers}
        found = {f"objects_{name}": value for name, value in found.items()}
        return found | (self.pretrained.arrays() if self.pretrained else {})

    @classmethod
    def stored_in(cls, arrays: dict[str, np.ndarray]) -> "ObjectFinder":
        def number(name: str, low: float, high: float) -> float:
            return checks.number(f"objects_{name}", arrays[f"objects_{name}"].tolist(), low, high)

        stages, pretrained = [], Pretrained.stored_in(arrays)
        for stage, inputs in _STAGE_INPUTS.items():
            inputs += N_PLANES if pretrained else 0
            stacks = [arrays[f"objects_{stage}_{name}"] for name in Network._fields]
            if any(each.ndim != 3 or not 0 < len(each) == len(stacks[0]) for each in stacks):
                raise DataError(f"its {stage} networks for objects do not fit each other")
            stages.append([checked_network("object", layers, inputs, 2) for layers in zip(*stacks, strict=True)])
        splitting = Splitting(number("depth_share", 0, 1), number("least_drop", 0, 100))
        return cls(stages, number("zoom", 1e-3, 4), splitting, number("least_area", 0, 1e12), pretrained)

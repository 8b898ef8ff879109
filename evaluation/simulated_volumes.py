"""Simulated volumes of several kinds and spacings, their slices as a finder might give them, and their images."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.measure import label, regionprops


class Kind(NamedTuple):
    closest: float = 0.95  # the least distance between two centres, over the sum of their radii
    elongation: float = 1.0  # the most, of the longest axis over the shortest
    sizes: float = 1.4  # the largest radius over the smallest
    lumps: float = 0.0  # how far space is warped, in radii
    swelling: float = 1.0  # once placed, objects grow by this, until they press on each other
    piled: float = 0.0  # the share that are put nearly on top of another
    bites: bool = False  # where two overlap, one stays whole. Otherwise they share the space.


KINDS = {
    "balls": Kind(),
    "piles": Kind(closest=0.8, elongation=1.2, piled=0.7),
    "ellipsoids": Kind(closest=0.9, elongation=2.2),
    "lumpy": Kind(closest=0.9, elongation=1.5, lumps=0.15),
    "mixed sizes": Kind(closest=0.85, elongation=1.4, sizes=3),
    "bitten": Kind(closest=0.8, elongation=1.4, lumps=0.05, piled=0.2, bites=True),
    "tissue": Kind(closest=0.9, elongation=1.3, lumps=0.08, swelling=1.35),
    "rods": Kind(closest=1.5, elongation=5),
}


def _centres(kind, radius, extent, random):
    """With their radii. Some lie outside, so that the volume's sides cut objects."""
    centres, radii = np.empty((0, 3)), np.empty(0)
    for _ in range(int(np.prod(extent) / radius**3 * random.uniform(0.3, 2))):
        own = radius * kind.sizes ** random.uniform(-0.5, 0.5)
        centre = random.uniform(-radius / 2, extent + radius / 2)
        if len(radii) and random.random() < kind.piled:
            other, way = random.integers(len(radii)), np.array([random.choice([-1, 1]), *random.normal(0, 0.15, 2)])
            centre = centres[other] + way / np.linalg.norm(way) * (own + radii[other]) * random.uniform(
                kind.closest, 1.1
            )
        is_near = ((centre > -radius) & (centre < extent + radius)).all()
        if is_near and (np.linalg.norm(centres - centre, axis=1) >= kind.closest * (radii + own)).all():
            centres, radii = np.vstack([centres, centre]), np.append(radii, own)
    return centres, radii


def volume(kind, spacing, radius, seed, extent=(9, 10, 10)):
    """(Z, H, W) labels. The slices' `spacing` and the objects' `radius` are in pixels, and the `extent` in radii."""
    random, steps, extent = np.random.default_rng(seed), np.array([spacing, 1, 1]), np.multiply(extent, radius)
    shape = (extent / steps).astype(int)
    places = np.indices(shape, np.float32) * np.float32(steps)[:, None, None, None]
    for axis in places if kind.lumps else ():
        coarse = random.normal(0, kind.lumps * radius, (extent / radius + 2).astype(int))
        axis += ndimage.zoom(ndimage.zoom(coarse, 3), shape / coarse.shape / 3, order=1)
    labels, nearest = np.zeros(shape, np.int32), np.ones(shape, np.float32)
    for number, (centre, own) in enumerate(zip(*_centres(kind, radius, extent, random), strict=True), 1):
        axes = kind.elongation ** (random.uniform(0.3, 1) * np.array([1, random.random() ** 2, 0]))
        axes *= kind.swelling * own / axes.prod() ** (1 / 3)
        reach = axes.max() + 3 * kind.lumps * radius
        first, last = ((centre + np.array([[-reach], [reach]])) / steps + [[0], [2]]).clip(0).astype(int)
        box = tuple(map(slice, first, last))
        offsets = np.moveaxis(places[:, *box], 0, -1) - centre
        distances = np.linalg.norm(offsets @ Rotation.from_quat(random.normal(size=4)).as_matrix() / axes, axis=-1)
        is_own = distances < (1 if kind.bites else nearest[box])
        labels[box][is_own], nearest[box][is_own] = number, distances[is_own]
    return labels


def _with_faults(numbers, share, random):
    """This share of the objects is cut in two, and of those that touch another, joined to it."""
    for region in regionprops(numbers):
        if random.random() < share and region.area > 40:
            side = (region.coords - region.centroid) @ random.normal(size=2) > 0
            numbers[*region.coords[side].T] = numbers.max() + 1
        elif random.random() < share:
            around = numbers[ndimage.binary_dilation(numbers == region.label)]
            numbers[numbers == region.label] = np.append(around[(around > 0) & (around != region.label)], region.label)[
                0
            ]
    return numbers


def sliced(labels, seed, missed=0.0, roughness=0.0, faults=0.0):
    """Each slice is numbered anew. A share of its objects is `missed`, and outlines stray by `roughness` pixels."""
    random, slices = np.random.default_rng(seed), []
    for plane in labels:
        if roughness:
            strays = ndimage.gaussian_filter(random.normal(size=(2, *plane.shape)), (0, 4, 4), mode="wrap")
            places = np.indices(plane.shape) + strays * roughness / strays.std()
            plane = ndimage.map_coordinates(plane, places, order=0, mode="nearest")
        numbers = _with_faults(label(plane), faults, random) if faults else label(plane)
        count = numbers.max()
        slices.append(np.append(0, (random.permutation(count) + 1) * (random.random(count) >= missed))[numbers])
    return np.array(slices, np.int32)


def image_of(labels, spacing, seed):
    """As a confocal microscope shows stained nuclei: uneven, blurred most in depth, hazy and noisy."""
    random = np.random.default_rng(seed)
    is_inner = ndimage.minimum_filter(labels, (1, 3, 3)) == ndimage.maximum_filter(labels, (1, 3, 3))
    light = np.append(0, random.uniform(0.5, 1, labels.max()))[labels] * np.where(is_inner, 1, 0.6)
    light *= 1 + ndimage.gaussian_filter(random.normal(size=labels.shape), (1.5 / spacing, 1.5, 1.5))
    blur = np.array([random.uniform(1, 4) / spacing, 0.8, 0.8])
    haze = random.uniform(0, 0.3) * ndimage.gaussian_filter(light, 4 * blur)
    photons = (ndimage.gaussian_filter(light, blur) + haze) * random.uniform(40, 300)
    return (random.poisson(photons.clip(0) + 10) + 100).astype(np.uint16)

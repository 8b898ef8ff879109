"""Simulated 12-bit pictures of round things, some of which touch."""

import numpy as np
import tifffile
from scipy import ndimage

import segkit
from segkit.results.class_map import ClassMap


def nuclei(seed, shape=(96, 128)):
    """Pairs that overlap a little, single ones, and bright specks that are no objects. It returns the labels too."""
    random, (y, x) = np.random.RandomState(seed), np.mgrid[: shape[0], : shape[1]]
    centres = []
    for cell in np.mgrid[24 : shape[0] - 20 : 46, 22 : shape[1] - 20 : 42].reshape(2, -1).T:
        step = np.exp(1j * random.uniform(0, np.pi)) * 7.5 * (random.rand() < 0.6)
        centres += {tuple(cell + sign * np.array([step.real, step.imag])) for sign in (1, -1)}
    distances = np.array([np.hypot(y - row, x - column) for row, column in sorted(centres)])
    labels = np.where(distances.min(axis=0) < 9, distances.argmin(axis=0) + 1, 0)
    light = (labels > 0) * 2500.0
    for row in range(1, shape[0] - 2, 46):
        light[row : row + 2, random.randint(shape[1] - 3) :][:, :3] = 2500
    return (ndimage.gaussian_filter(light, 0.7) + random.normal(400, 40, shape)).astype(np.uint16), labels


def write_nuclei(root, seeds):
    for seed in seeds:
        image, labels = nuclei(seed)
        (root / "images").mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(root / f"images/{seed}.tif", image)
        segkit.write_labels(root / f"masks/{seed}.png", labels)
    return root


def class_map(labels, names=None):
    """With a flat picture."""
    labels = np.asarray(labels, np.int32)
    names = names or {value: str(value) for value in sorted({0, 1, *labels.ravel().tolist()})}
    pixels, valid = np.zeros((*labels.shape, 3), np.uint8), np.ones(labels.shape, bool)
    return ClassMap(labels, names, np.full(labels.shape, 0.75, np.float32), pixels, valid)

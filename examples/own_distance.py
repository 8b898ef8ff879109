"""A distance that mostly ignores shading, compiled by numba and used like any other."""

import numba
import numpy as np
from PIL import Image
from skimage import data

import segkit


@numba.njit
def chromaticity(a, b):
    total_a, total_b = a[0] + a[1] + a[2] + 30, b[0] + b[1] + b[2] + 30
    squared = (0.1 * (total_a - total_b) / (total_a + total_b)) ** 2
    for channel in range(3):
        squared += (a[channel] / total_a - b[channel] / total_b) ** 2
    return np.sqrt(squared)


photo = data.coffee()
pictures = []
for metric in map(segkit.load_metric, ("rgb", chromaticity)):
    result = segkit.segment(photo, metric, threshold=2 * metric.scale, min_size=200)
    pictures.append(result.overlay())
    print(f"{metric.name}: {result.n_segments} segments")
Image.fromarray(np.hstack(pictures)).save("own_distance.png")

"""From a mask to a soft *alpha*, and to the object's own colours where it lets the background show through.

Alpha comes from closed-form matting (Levin, Lischinski and Weiss, 2008): within each 3 x 3 patch, it should be a linear
function of the colour. It is also drawn towards the mask, and towards the pixel's place between the two sides'
colours. The object's colours come from blur fusion (Forte and Pitié, 2021).
The constants were chosen on simulated fur, and on things in BSDS train.
"""

import numpy as np
from PIL.Image import Resampling
from scipy import ndimage, sparse
from scipy.sparse.linalg import LinearOperator, cg

from segkit.io.resampling import resampled, working_shape
from segkit.regions.nearest import filled_from_nearest

_WORKING_PIXELS = 700_000
_REACH, _LEAST_REACH = 0.04, 4  # how far from the mask's border alpha may be soft: of the root of its area, and pixels
_NOISE = 0.3  # a variance that is added to each patch's colours, on the 0-255 scale
_PULL_AT_BORDER, _PULL_AT_REACH = 0.05, 0.2  # towards the mask
_SAMPLING_WIDTH = 5  # in reaches
_SCATTER_COST, _MISFIT_COST = 15, 300  # a mixture is trusted only between plain colours that explain it
_HAZE = 0.08  # alphas so near to 0 or 1 come from texture, and are rounded
_STEPS = 150
_FUSION_WIDTHS = (6, 0.5)  # in reaches


def _reach(mask: np.ndarray) -> float:
    return max(_REACH * np.count_nonzero(mask) ** 0.5, _LEAST_REACH)


def _blurred(values: np.ndarray, width: float) -> np.ndarray:
    return ndimage.uniform_filter(values, 2 * round(width / 2) + 1, axes=(0, 1))


def _mixtures(
    colours: np.ndarray, mask: np.ndarray, is_free: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each free pixel: its alpha as a mix of the two sides' sure colours nearby, and how far to trust that."""
    means, scatter, width = [], _NOISE, _SAMPLING_WIDTH * reach
    with_squares = np.dstack([colours, (colours**2).sum(axis=2)])
    for side in (mask, ~mask):
        weights = (side & ~is_free)[..., None] + np.float32(1e-4)
        sums = _blurred(with_squares * weights, width)[is_free] / _blurred(weights, width)[is_free]
        means.append(sums[:, :3])
        scatter += (sums[:, 3] - (sums[:, :3] ** 2).sum(axis=1)).clip(0)
    step, offset = means[0] - means[1], colours[is_free] - means[1]
    contrast = (step**2).sum(axis=1) + _NOISE
    alpha = ((offset * step).sum(axis=1) / contrast).clip(0, 1)
    unexplained = ((offset - alpha[:, None] * step) ** 2).sum(axis=1)
    return alpha, (contrast / (contrast + _SCATTER_COST * scatter + _MISFIT_COST * unexplained)) ** 2


def _whitened_patches(colours: np.ndarray, is_middle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's nine pixels, and (patches, 4, 9) rows that span the linear functions of its colours."""
    height, width = is_middle.shape
    numbers = np.pad(np.arange(height * width, dtype=np.int32).reshape(height, width), 1, mode="edge")
    pixels = np.lib.stride_tricks.sliding_window_view(numbers, (3, 3))[is_middle].reshape(-1, 9)
    deviations = colours.reshape(-1, 3)[pixels].mT
    deviations -= deviations.mean(axis=2, keepdims=True)
    roots = np.linalg.cholesky(deviations @ deviations.mT + 9 * _NOISE * np.eye(3, dtype=np.float32))
    return pixels, np.pad(np.linalg.solve(roots, deviations), ((0, 0), (0, 1), (0, 0)), constant_values=1 / 3)


def _alpha(colours: np.ndarray, mask: np.ndarray, reach: float) -> np.ndarray:
    inwards, outwards = ndimage.distance_transform_edt(mask), ndimage.distance_transform_edt(~mask)
    # A thin part, or a narrow gap, is sure along its middle.
    room = np.where(mask, *(ndimage.maximum_filter(each, 2 * round(reach) + 1) for each in (inwards, outwards)))
    sureness = (inwards + outwards) / room.clip(1, reach)
    if not (is_free := sureness < 1).any():
        return mask.astype(np.float32)
    pixels, rows = _whitened_patches(colours, ndimage.maximum_filter(is_free, 3))
    starts = np.arange(0, rows.size + 1, 9)
    fits = sparse.csr_array((rows.ravel(), pixels.repeat(4, axis=0).ravel(), starts), (len(starts) - 1, mask.size))
    counts, free = np.bincount(pixels.ravel(), minlength=mask.size), np.flatnonzero(is_free)

    # The matting Laplacian is counts - fits.T @ fits. This solves for each free pixel's change from the mask.
    alpha = mask.astype(np.float32)
    misfit = (counts * alpha.ravel() - fits.T @ (fits @ alpha.ravel()))[free].astype(np.float32)
    pulls = _PULL_AT_BORDER * (_PULL_AT_REACH / _PULL_AT_BORDER) ** sureness[is_free]
    mixtures, trust = _mixtures(colours, mask, is_free, reach)
    misfit += trust * (alpha[is_free] - mixtures)
    fits, diagonal = fits[:, free], (counts[free] + pulls + trust).astype(np.float32)
    system = LinearOperator((len(free),) * 2, lambda x: diagonal * x - fits.T @ (fits @ x), dtype=np.float32)
    alpha[is_free] -= cg(system, misfit, rtol=1e-3, maxiter=_STEPS)[0]
    return alpha.clip(0, 1)


def _fused(colours: np.ndarray, alpha: np.ndarray, front: np.ndarray, back: np.ndarray) -> np.ndarray:
    """What the smooth `front` and `back` leave unexplained goes to the object, as far as it is opaque."""
    return (front + alpha * (colours - alpha * front - (1 - alpha) * back)).clip(0, 255)


def _smooth_layers(colours: np.ndarray, alpha: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The object's colours and the background's, as they are near each pixel."""
    front = back = colours
    for width in np.multiply(_FUSION_WIDTHS, reach):
        smooth = [
            _blurred(layer * weights, width) / _blurred(weights, width)
            for layer, weights in ((front, alpha**2 + 1e-4), (back, (1 - alpha) ** 2 + 1e-4))
        ]
        front, back = _fused(colours, alpha, *smooth), _fused(colours, 1 - alpha, *smooth[::-1])
    return smooth[0], smooth[1]


def _without_haze(alpha: np.ndarray) -> np.ndarray:
    return ((alpha - _HAZE) / (1 - 2 * _HAZE)).clip(0, 1)


def _alpha_by_colour(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """For each pixel, three weights and an offset that give alpha from a colour, as in a guided filter."""
    mean, mean_alpha = _blurred(colours, 3), _blurred(alpha, 3)
    covariances = _blurred(colours[..., None] * colours[..., None, :], 3) - mean[..., None] * mean[..., None, :]
    shared = _blurred(colours * alpha, 3) - mean * mean_alpha
    weights = np.linalg.solve(covariances + 9 * _NOISE * np.eye(3, dtype=np.float32), shared[..., None])[..., 0]
    return np.dstack([weights, mean_alpha - (weights * mean).sum(axis=2, keepdims=True)])


def _matted(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    shape = working_shape(mask.shape, _WORKING_PIXELS)
    colours = resampled(pixels, shape, Resampling.BOX).astype(np.float32)
    small_mask = resampled(mask * np.uint8(255), shape, Resampling.BOX) > 127
    picture, reach = np.dstack([pixels, mask * np.uint8(255)]), _reach(small_mask)
    if small_mask.all() or not small_mask.any():
        return picture
    alpha = _alpha(colours, small_mask, reach)[..., None]
    front, back = _smooth_layers(colours, _without_haze(alpha), reach)

    is_near = ndimage.maximum_filter(alpha[..., 0], 3) - ndimage.minimum_filter(alpha[..., 0], 3) > 0
    near = np.nonzero(resampled(is_near.view(np.uint8), mask.shape, Resampling.NEAREST))
    places = [(near[axis] + 0.5) * shape[axis] / mask.shape[axis] - 0.5 for axis in (0, 1)]

    def at_full_size(planes: np.ndarray) -> np.ndarray:
        planes = planes.transpose(2, 0, 1)
        return np.column_stack([ndimage.map_coordinates(each, places, order=1, mode="nearest") for each in planes])

    if shape == mask.shape:
        soft = _without_haze(alpha[near])
    else:
        terms = at_full_size(_alpha_by_colour(colours, alpha))
        soft = _without_haze((terms[:, :3] * pixels[near]).sum(axis=1, keepdims=True) + terms[:, 3:])
    own_colours = _fused(pixels[near], soft, at_full_size(front), at_full_size(back))
    picture[near] = np.rint(np.hstack([own_colours, 255 * soft]))
    return picture


def cut_out(pixels: np.ndarray, mask: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """uint8 RGB to RGBA. Nothing of the background is left in the pixels that are transparent."""
    picture = np.dstack([pixels, mask * np.uint8(255)])
    for around in ndimage.find_objects(mask.view(np.uint8)):  # one, unless the mask is empty
        margin = round(2 * _reach(mask))
        around = tuple(slice(max(side.start - margin, 0), side.stop + margin) for side in around)
        picture[around] = _matted(*(filled_from_nearest(each[around], valid[around]) for each in (pixels, mask)))
    picture[~valid | (picture[..., 3] == 0)] = 0
    return picture

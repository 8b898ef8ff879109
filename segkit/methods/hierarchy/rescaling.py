"""Large images: analysed on a small copy, whose regions are then fitted to the full-size edges."""

import numpy as np
from PIL import Image

from segkit._support.progress import report
from segkit._support.threads import row_bands, thread_map
from segkit.methods.hierarchy.fitting import fitted_labels
from segkit.methods.hierarchy.tree import Edges, Tree, joining_steps, spanning_tree
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.regions.runs import find_components, painted
from segkit.results.label_map import eight_bit

_SLACK = 1.5  # images up to this many times the working size are analysed whole
_CRUMB, _SLIVER = 60, 2  # areas, in small pixels
_REDUCING_GAP = 4  # blocks of pixels are averaged first, as long as that leaves this many times the wanted size


def working_shape(shape: tuple[int, ...], pixels: float) -> tuple[int, int]:
    height, width = shape
    if height * width <= _SLACK * pixels:
        return height, width
    shrink = (pixels / (height * width)) ** 0.5
    return max(1, round(height * shrink)), max(1, round(width * shrink))


def _shrink_opaque(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Pillow's Lanczos `resize` with a `reducing_gap`, taken apart so that bands of rows can be narrowed at once."""
    (height, width), lanczos = pixels.shape[:2], Image.Resampling.LANCZOS
    down, across = (max(1, int(pixels.shape[axis] / shape[axis] / _REDUCING_GAP)) for axis in (0, 1))

    def narrowed(band: tuple[int, int]) -> np.ndarray:
        image = Image.fromarray(eight_bit(pixels[band[0] * down : band[1] * down])).reduce((across, down))
        return np.asarray(image.resize((shape[1], image.height), lanczos, (0, 0, width / across, image.height)))

    bands = row_bands((-(-height // down), width * down), 400_000)
    narrow = Image.fromarray(np.concatenate(thread_map(narrowed, bands)))
    return np.array(narrow.resize(shape[::-1], lanczos, (0, 0, shape[1], height / down)))


def shrink(pixels: np.ndarray, valid: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    if valid.all():
        return _shrink_opaque(pixels, shape), np.ones(shape, bool)
    image = Image.fromarray(eight_bit(pixels))
    # Pillow weights by alpha, so hidden colours stay out.
    image.putalpha(Image.fromarray(valid.view(np.uint8) * np.uint8(255)))
    small = np.array(image.resize(shape[::-1], Image.Resampling.HAMMING))
    return small[..., :3].copy(), small[..., 3] >= 32


def _crumbs(areas: np.ndarray, origins: np.ndarray, tree: Tree, size: int) -> np.ndarray:
    """Which components broke off their region, or are all that is left of one worn down to a sliver."""
    by_size = np.argsort(areas[1:], kind="stable") + 1
    largest = np.zeros(tree.n_regions + 1, np.intp)
    largest[origins[by_size]] = by_size
    least = np.full(len(areas), _CRUMB)
    least[largest[1:]] = _SLIVER
    return areas < least * size / tree.labels.size


def enlarge(tree: Tree, small: FirstRegions, pixels: np.ndarray, valid: np.ndarray, min_size: int) -> Tree:
    """The tree of a `small` copy, carried over to the full-size `pixels`."""
    report("Refining boundaries", 0, 2)
    fitted = fitted_labels(tree.labels, small, pixels, valid)
    report("Refining boundaries", 1, 2)
    components = find_components(fitted, valid.shape[1])
    areas = np.where(
        _crumbs(components.areas, components.origins, tree, valid.size), 0, components.areas
    )  # so they join others
    regions = components.origins[components.pairs]
    steps = joining_steps(tree.n_regions, tree.joins, regions[:, 0].copy(), regions[:, 1].copy())
    levels = np.concatenate([[0], tree.heights, [1]])[steps + 1]
    # Components whose regions did not touch in the small copy take the level at which those join as their strength.
    edges = Edges(components.pairs, components.sides, tree.edges.strengths_between(regions, levels))
    order = np.argsort(steps << 32 | components.first_met)
    run_labels = components.runs.labels[None]  # as one row, which is renumbered in place
    tree = spanning_tree(run_labels, areas, components.pairs[order], levels[order], edges, max(min_size, 1))
    labels = painted(components.runs, valid.shape)
    report("Refining boundaries", 2, 2)
    return tree._replace(labels=labels)

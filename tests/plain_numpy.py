"""The algorithm, stated plainly. The kernels are tested against this."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from segkit.metrics import delta_e_2000

EXACT = [(1, 1, 0, 0)] * 10
# (row stride, column stride, top, left) of the pixels that each pass on a lattice reads.
SPARSE = [(4, 2, top, left) for top, left in ((0, 0), (2, 1), (1, 0), (3, 1), (2, 0), (0, 1))]
SPARSE += [(2, 2, top, left) for top, left in ((1, 0), (0, 1), (0, 0), (1, 1))]


def working_distance(metric):
    """The distance between colours of the metric's working space."""
    if metric.kind in ("luv", "lab", "space"):
        return lambda a, b: np.linalg.norm(a - b, axis=-1)
    return delta_e_2000 if metric.kind == "ciede2000" else metric


def space_coordinates(colour, direct, first, second, last):
    """One colour in a learned space, as docs/model-files.md gives it."""
    m = sum(colour) / len(colour)
    f = [m / 255, ((max(m, 0) + 8) / 255) ** 0.5, *((colour - m) / 255), *((colour - m) / (max(m, 0) + 8))]

    def s(values):
        return [np.sign(x) if abs(x) > 1.5 else x - 4 * x**3 / 27 for x in values]

    return f @ direct + s([*s([*f, 1] @ first), 1] @ second) @ last


def mean_shift(colours, distance, hr, hs, kernel="normal", variant="colour", valid=None, passes=EXACT):
    grid = np.indices(colours.shape[:2]).reshape(2, -1).T
    valid = np.ones(len(grid), bool) if valid is None else valid.ravel()
    original = colours.reshape(-1, 3)
    x, c, moving = grid.astype(float), original.copy(), valid.copy()
    g = (lambda u: np.exp(-2 * u)) if kernel == "normal" else (lambda u: 1.0 * (u < 1))
    for down, across, top, left in passes:
        read = valid & (grid[:, 0] % down == top) & (grid[:, 1] % across == left)
        source = (c if variant == "colour" else original)[read]
        spread = ((x[:, None] - grid[read]) ** 2).sum(axis=2) / hs**2
        w = (spread < 1) * g(spread) * g((distance(c[:, None], source) / hr) ** 2)
        total = w.sum(axis=1, keepdims=True)
        share = moving[:, None] / np.maximum(total + ~read[:, None] / (down * across), 1e-30)
        dx, dc = (w @ grid[read] - total * x) * share, (w @ source - total * c) * share
        moving &= (dx**2).sum(axis=1) / hs**2 + (distance(c, c + dc) / hr) ** 2 >= 0.001
        x, c = x + dx, c + dc
    return c.reshape(colours.shape)


def mean_shift_by_stencils(colours, distance, hr, hs, stencils, valid=None, overshoot=1.15):
    """Each stencil lists (down, across, the pixels that it stands for), from where a pixel started."""
    height, width = colours.shape[:2]
    valid = np.ones((height, width), bool) if valid is None else valid
    rows, columns = np.indices((height, width))
    c, offset, moving = colours.copy(), np.zeros((height, width, 2)), valid.copy()
    for stencil in stencils:
        total, colour_sum, place_sum = np.zeros((height, width, 1)), np.zeros_like(c), np.zeros_like(offset)
        for down, across, area in [(0, 0, 1), *stencil]:
            y, x = (rows + down).clip(0, height - 1), (columns + across).clip(0, width - 1)
            spread = ((offset - (down, across)) ** 2).sum(axis=2) / hs**2
            counts = (y == rows + down) & (x == columns + across) & valid[y, x] & (spread < 1)
            w = (counts | (down == across == 0)) * area * np.exp(-2 * (spread + (distance(c, c[y, x]) / hr) ** 2))
            total += w[..., None]
            colour_sum += w[..., None] * c[y, x]
            place_sum += w[..., None] * (down, across)
        new_c = np.where(moving[..., None], colour_sum / total, c)
        new_offset = overshoot * place_sum / total
        moving &= ((new_offset - offset) ** 2).sum(axis=2) / hs**2 + (distance(c, new_c) / hr) ** 2 >= 0.001
        c, offset = new_c, new_offset
    return c


def neighbours(shape, connectivity):
    grid = np.indices(shape).reshape(2, -1).T
    squared = ((grid[:, None] - grid) ** 2).sum(axis=2)
    return (squared > 0) & (squared <= connectivity // 4)


def link_pixels(colours, distance, threshold, connectivity=4):
    c = colours.reshape(-1, 3)
    close = neighbours(colours.shape[:2], connectivity) & (distance(c[:, None], c) < threshold)
    return connected_components(close)[1]


def join_regions(colours, distance, threshold, connectivity=4):
    """From pixels linked at a quarter of the threshold, sweep over close neighbours, closest first."""
    c, labels = colours.reshape(-1, 3), link_pixels(colours, distance, threshold / 4, connectivity)
    touching = np.argwhere(np.triu(neighbours(colours.shape[:2], connectivity)))

    def apart(pair):
        a, b = labels[pair]
        return distance(c[labels == a].mean(axis=0), c[labels == b].mean(axis=0)) if a != b else np.inf

    while close := sorted((pair for pair in touching if apart(pair) < threshold), key=apart):
        for pair in close:
            if apart(pair) < threshold:
                labels[labels == labels[pair[1]]] = labels[pair[0]]
    return labels


def merge_by_ward(labels, colours, distance):
    """Every label map on the way from `labels` to one region, cheapest neighbours first."""
    labels = labels.copy()
    while len(np.unique(labels)) > 1:
        pairs = {
            *zip(labels[1:].flat, labels[:-1].flat, strict=True),
            *zip(labels[:, 1:].flat, labels[:, :-1].flat, strict=True),
        }

        def cost(pair):
            a, b = (colours[labels == region] for region in pair)
            return distance(a.mean(axis=0), b.mean(axis=0)) / np.sqrt(1 / len(a) + 1 / len(b))

        a, b = min((pair for pair in pairs if pair[0] != pair[1]), key=cost)
        labels[labels == b] = a
        yield labels.copy()

"""Simulated pictures of plants and stones on soil."""

import numpy as np

SOIL, PLANT, STONE = 0, 60_000, 7  # the second is above the pixel count
COLOURS = {SOIL: (110, 85, 60), PLANT: (70, 150, 60), STONE: (170, 170, 180)}


def field(seed, zoom=1):
    """Discs of two classes on a third, and their mask."""
    random = np.random.RandomState(seed)  # its stream never changes
    rows, columns = (np.mgrid[: 48 * zoom, : 64 * zoom] + 0.5) / zoom
    mask, image = np.zeros(rows.shape, int), np.zeros((*rows.shape, 3))
    for value in (PLANT, STONE, PLANT):
        row, column = random.uniform(8, (40, 56))
        mask[np.hypot(rows - row, columns - column) < 8] = value
    for value, colour in COLOURS.items():
        image[mask == value] = colour
    return (image + random.randint(-8, 9, image.shape)).astype(np.uint8), mask


def plants_on_soil(seed):
    """A simulated photograph of two plants on soil, its true classes, and the plants' places."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:60, :90]
    plants = [(int(random.integers(18, 32)), int(random.integers(20, 40))), (65, int(random.integers(20, 40)))]
    truth = 1 + np.any([np.hypot(x - left, y - top) < 11 for left, top in plants], axis=0)
    colours = np.array([[0, 0, 0], [120, 90, 60], [60, 150, 50]])[truth] * (0.8 + 0.2 * np.sin(x / 9 + seed))[..., None]
    return (colours + random.normal(0, 3, colours.shape)).astype(np.uint8), truth, plants


FIELDS = dict(zip("abcd", map(plants_on_soil, range(4)), strict=True))

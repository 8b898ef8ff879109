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

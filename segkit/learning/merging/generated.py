"""Simulated pictures with exact labels, for what photographs teach badly: flat objects, however small or many.

A picture is a background, perhaps some large panels, and perhaps many small objects. Backgrounds and panels are flat,
shaded or textured, and a texture counts as one segment.
"""

import numpy as np
from PIL import Image, ImageDraw
from PIL.Image import Resampling
from scipy.ndimage import gaussian_filter

from segkit.io.resampling import resampled
from segkit.learning.labelled_images import LabelledImage
from segkit.learning.merging.views import degraded
from segkit.measures.truth import GroundTruth
from segkit.metrics import Lab

Random = np.random.Generator
_FINE = 2  # pictures are drawn this many times too large, and then shrunk, which softens their edges as a camera does
_MOST_OBJECTS = 450


def _log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _colour(random: Random, is_grey: bool) -> np.ndarray:
    grey = random.choice([random.uniform(0, 255), 0, 255], p=[0.8, 0.08, 0.12])
    vividness = 0 if is_grey else random.choice([0, random.uniform(), 1], p=[0.2, 0.5, 0.3])
    return grey + vividness * (random.uniform(-30, 285, 3).clip(0, 255) - grey)


def _colour_apart(random: Random, is_grey: bool, others: list[np.ndarray], least: float) -> np.ndarray:
    """At least `least` ΔE from the others, where that can be found. Some are only just so far."""
    nearness = random.choice([1, 0.3], p=[0.7, 0.3])
    tries = others[0] + nearness * (np.array([_colour(random, is_grey) for _ in range(12)]) - others[0])
    gaps = Lab()(tries[:, None], np.array(others)).min(axis=1)
    return tries[np.argmax(np.minimum(gaps, least))]


def _smooth_noise(random: Random, shape: tuple[int, int], grain: float) -> np.ndarray:
    """Blotches about `grain` pixels wide, with a spread near 1."""
    cells = random.normal(size=[int(side / grain) + 2 for side in shape]).astype(np.float32)
    return resampled(cells, shape, Resampling.BICUBIC)


def _strokes(random: Random, shape: tuple[int, int]) -> np.ndarray:
    """Overlapping blades or hairs of many shades, with a spread near 1."""
    canvas = Image.new("F", shape[::-1])
    draw, length, width = ImageDraw.Draw(canvas), _log_uniform(random, 8, 50), int(random.integers(1, 4))
    count = int(2 * shape[0] * shape[1] / (length * width))
    angles = random.uniform(0, np.pi) + random.normal(0, _log_uniform(random, 0.1, 2), count)
    middles = random.uniform(0, 1, (count, 2)) * shape[::-1]
    reach = length * random.uniform(0.2, 0.8, (count, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    for ends, shade in zip(
        np.hstack([middles - reach, middles + reach]).tolist(), random.normal(size=count), strict=True
    ):
        draw.line(ends, float(shade), width)
    return gaussian_filter(np.asarray(canvas), 0.6)


def _surface(random: Random, shape: tuple[int, int], colour: np.ndarray, texture: float) -> np.ndarray:
    """(H, W, 3) colours. `texture` is the spread of its pattern, in grey levels."""
    pattern = np.zeros(shape, np.float32)
    if random.random() < 0.4:
        pattern += _smooth_noise(random, shape, random.uniform(80, 400)) * random.uniform(0, 12)
    if texture and random.random() < 0.5:
        pattern += texture * _strokes(random, shape)
    elif texture:
        grain = _log_uniform(random, 1, 4)
        pattern += texture * (0.8 * _smooth_noise(random, shape, grain) + 0.5 * _smooth_noise(random, shape, 3 * grain))
    return (colour + pattern[..., None] * (0.6 + colour / 320)).astype(np.float32)


def _outline(random: Random) -> np.ndarray:
    """The corners of a shape around 0, whose narrowest width is about 1."""
    kind = random.choice(["round", "regular", "lumpy", "box"], p=[0.3, 0.2, 0.3, 0.2])
    corners = {"regular": int(random.integers(3, 8)), "box": 4}.get(kind, 40)
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    radii = np.full(corners, 0.5 / np.cos(np.pi / corners) ** (0.5 if corners == 3 else 1))
    if kind == "lumpy":
        radii *= 1.1 + random.uniform(0.1, 0.5) * np.cos(random.integers(2, 7) * angles + random.uniform(0, 7))
    stretch = 1 if random.random() < 0.55 else _log_uniform(random, 1, 4)
    return radii[:, None] * np.column_stack([np.cos(angles) * stretch, np.sin(angles)])


def _placed(outline: np.ndarray, position: np.ndarray, size: float, angle: float) -> list[float]:
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return ((outline @ turn * size + position) * _FINE).ravel().tolist()


def _positions(random: Random, shape: tuple[int, int], spacing: float) -> np.ndarray:
    """(n, 2) points, as x and y: a lattice that may be staggered, shaken, thinned and confined to a patch."""
    rows, columns = np.mgrid[: int(shape[0] / spacing) + 1, : int(shape[1] / spacing) + 1]
    points = np.column_stack([(columns + random.choice([0, 0.5]) * (rows % 2)).ravel(), rows.ravel()])
    points = (
        points + random.uniform(0, 1, 2) + random.normal(0, random.choice([0, 0.08, 0.3]), points.shape)
    ) * spacing
    points = points[random.random(len(points)) < random.choice([1, random.uniform(0.1, 1)])]
    nearest = np.argsort(np.abs(points - random.uniform(0, 1, 2) * shape[::-1]).max(axis=1))
    return points[nearest[:_MOST_OBJECTS]]


class _Canvas:
    """Labels at the fine size, and the colour or the surface of each."""

    def __init__(self, random: Random, shape: tuple[int, int]) -> None:
        self.random, self.shape, self.is_grey = random, shape, random.random() < 0.15
        self._labels = Image.new("I", (shape[1] * _FINE, shape[0] * _FINE))
        self._draw = ImageDraw.Draw(self._labels)
        self._colours = [_colour(random, self.is_grey)]
        self._surfaces: dict[int, np.ndarray] = {}

    def _paint(self, corners: list[float], colour: np.ndarray) -> None:
        self._draw.polygon(corners, len(self._colours))
        self._colours.append(colour)

    def add_surface(self, texture: float) -> None:
        """To what was painted last."""
        self._surfaces[len(self._colours) - 1] = _surface(self.random, self.shape, self._colours[-1], texture)

    def add_panel(self, least_contrast: float) -> None:
        random = self.random
        size, position = min(self.shape) * _log_uniform(random, 0.15, 0.9), random.uniform(0, 1, 2) * self.shape[::-1]
        corners = _placed(_outline(random), position, size, random.choice([0, random.uniform(0, 7)]))
        self._paint(corners, _colour_apart(random, self.is_grey, self._colours, least_contrast))

    def add_objects(self, least_contrast: float) -> None:
        random, behind = self.random, list(self._colours)
        size, variety = _log_uniform(random, 5.5, 36), random.choice([0, 0.1, 0.3])
        outlines = [_outline(random) for _ in range(random.choice([1, 1, 8]))]
        colours = [
            _colour_apart(random, self.is_grey, behind, least_contrast) for _ in range(random.choice([1, 3, 16]))
        ]
        reach = 2 * size * np.median([np.abs(outline).max() for outline in outlines])
        is_turned, is_hollow = random.random() < 0.7, size > 12 and random.random() < 0.15
        for position in _positions(
            random, self.shape, 2 + reach * random.choice([1, 1.2, _log_uniform(random, 1.2, 6)])
        ):
            outline, own_size = outlines[random.integers(len(outlines))], max(4, size * random.lognormal(0, variety))
            angle = is_turned * random.uniform(0, 7)
            self._paint(_placed(outline, position, own_size, angle), colours[random.integers(len(colours))])
            if is_hollow:
                self._paint(_placed(outline, position, own_size / 2, angle), behind[0])

    def rendered(self) -> tuple[np.ndarray, np.ndarray]:
        """Float colours and labels. Objects of one colour that touch cannot be told apart, and share a label."""
        fine, colours = np.asarray(self._labels), np.array(self._colours, np.float32)
        phases = [fine[row::_FINE, column::_FINE] for row in range(_FINE) for column in range(_FINE)]
        phases = phases[: self.random.choice([1, len(phases)], p=[0.3, 0.7])]  # a drawing's edges may be hard
        pixels = np.zeros((*self.shape, 3), np.float32)
        for labels in phases:
            painted = colours[labels]
            for label, surface in self._surfaces.items():
                np.copyto(painted, surface, where=(labels == label)[..., None])
            pixels += painted / len(phases)
        return pixels, np.unique(colours, axis=0, return_inverse=True)[1].ravel()[phases[0]]


def generated_image(random: Random) -> LabelledImage:
    from skimage.measure import label

    is_small = random.random() < 0.3
    area = _log_uniform(random, 2000, 30_000) if is_small else _log_uniform(random, 30_000, 200_000)
    aspect = _log_uniform(random, 1, 3 if is_small else 1.8)
    canvas = _Canvas(random, (round((area / aspect) ** 0.5), round((area * aspect) ** 0.5)))
    kind = random.choice(["objects", "drawing", "textures"], p=[0.3, 0.3, 0.4] if is_small else [0.66, 0.16, 0.18])
    noise = random.choice([0, random.uniform(0, 4), random.uniform(4, 14)], p=[0.25, 0.4, 0.35])
    texture = random.uniform(10, 40) if kind == "textures" else random.choice([0, random.uniform(2, 8)], p=[0.85, 0.15])
    least_contrast = 4 + noise + 0.5 * texture

    canvas.add_surface(texture)
    for _ in range(random.integers(1, 12) if kind == "drawing" else random.choice([0, 0, 1, 3])):
        canvas.add_panel(least_contrast)
        if kind == "textures" or random.random() < 0.2:
            canvas.add_surface(texture * random.choice([0, 1], p=[0.2, 0.8]))
    if kind == "objects" or random.random() < 0.3:
        canvas.add_objects(least_contrast + 6 + texture)

    pixels, labels = canvas.rendered()
    blur = random.choice([0, random.uniform(0.4, 1.8)], p=[0.4, 0.6])
    pixels = degraded(pixels, random, blur=blur, noise=noise, is_compressed=random.random() < 0.25)
    return LabelledImage(pixels, np.ones(labels.shape, bool), GroundTruth([label(labels + 1, connectivity=2)]))

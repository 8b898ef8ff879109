"""The crops that the network learns from: turned, zoomed, re-toned, stained, blurred, noised and lettered."""

from typing import NamedTuple

import cv2
import numpy as np
import simulation
from network import UNIT_DIAMETER
from scipy import ndimage
from simulation import log_uniform

SIDE = 128
PERCENTILES = (0.5, 99.8)  # that become black and white


class Targets(NamedTuple):
    inside: np.ndarray
    depth: np.ndarray  # from 0 on an object's outline to 1 in its middle
    size: np.ndarray
    weight: np.ndarray  # of the first two in the loss
    is_unfamiliar: np.ndarray


class Picture(NamedTuple):
    pixels: np.ndarray  # (H, W, 3) float32, with the percentiles at 0 and 1
    planes: np.ndarray  # (H, W, 4): the first four of the targets
    diameter: float  # of its typical object
    places: np.ndarray  # (n, 2) pixels in objects, as x and y
    is_grey: bool
    is_dark: bool  # most of it is darker than its mean


def stretched(pixels):
    low, high = np.percentile(pixels[::2, ::2], PERCENTILES)
    return (pixels - np.float32(low)) / np.float32(max(high - low, 1e-6))


def is_dark(pixels):
    grey = pixels[::2, ::2].sum(axis=2)
    return bool(np.median(grey) <= grey.mean())


def prepared(pixels, numbers):
    numbers = np.unique(np.append(0, numbers), return_inverse=True)[1][1:].reshape(numbers.shape)
    inside, cross = numbers > 0, ndimage.generate_binary_structure(2, 1)
    is_outline = ndimage.maximum_filter(numbers, footprint=cross) != ndimage.minimum_filter(numbers, footprint=cross)
    distances = (ndimage.distance_transform_edt(~is_outline) + 0.5) * inside
    deepest = np.full(numbers.max() + 1, 0.5)
    np.maximum.at(deepest, numbers, distances)
    depth = distances / deepest[numbers]
    size = np.log2(2 * np.sqrt(np.bincount(numbers.ravel()).clip(1) / np.pi) / UNIT_DIAMETER)[numbers] * inside
    typical = np.average(size, weights=depth + 1e-9)
    # Where two objects nearly touch, and in small ones, a few pixels decide the count.
    is_between = ndimage.maximum_filter(numbers, 5) > ndimage.minimum_filter(np.where(inside, numbers, 2**30), 5)
    weight = 1 + 2 * is_between + inside * (2 ** (typical - size) - 1).clip(0, 2)
    pixels = stretched(pixels.astype(np.float32))
    planes = np.dstack([inside, depth, np.where(inside, size, typical), weight]).astype(np.float32)
    places = np.argwhere(inside if inside.any() else ~inside)[::37, ::-1]
    is_grey = bool(np.ptp(pixels, axis=2).max() < 0.02)
    return Picture(pixels, planes, UNIT_DIAMETER * 2**typical, places, is_grey, is_dark(pixels))


class Crops:
    def __init__(self, pictures, diameter, simulates_nuclei, has_rare_kinds, random):
        """Most crops show objects at about this `diameter`."""
        self.diameter, self.simulates_nuclei, self.has_rare_kinds = diameter, simulates_nuclei, has_rare_kinds
        self.pictures = pictures
        self.favour_bright(2 if simulates_nuclei else 1)
        self.lettering = [simulation.lettering(random) for _ in range(1000)]
        self.leaves = [simulation.dead_leaves(random) for _ in range(150)]
        if simulates_nuclei:
            self.fluorescent = [each for each in pictures if each.is_grey and each.is_dark and len(each.places) > 150]
            drawn = (simulation.nuclei(random) for _ in range(400))
            self.nuclei = [prepared(np.dstack([density] * 3), numbers) for density, numbers in drawn]
            self.stroma = [simulation.stroma(random) for _ in range(300)]
        if has_rare_kinds:
            drawn = (simulation.discs(random) for _ in range(200))
            self.discs = [prepared(np.dstack([light] * 3), numbers) for light, numbers in drawn]

    def favour_bright(self, factor):
        """Draw the pictures on a bright ground this many times as often. Large ones are drawn more often anyway."""
        chances = np.array([each.pixels.size**0.3 * (1 if each.is_dark else factor) for each in self.pictures])
        self.chances = chances / chances.sum()

    def _zoom_for(self, picture, random, is_usual):
        if not is_usual and random.random() < 0.15:  # so that it can say that objects are far too small or large
            return float(np.clip(self.diameter * log_uniform(random, 0.2, 5) / picture.diameter, 0.15, 6))
        if 0.6 < picture.diameter / self.diameter < 1.7 and random.random() < 0.4:
            return 1.0
        return self.diameter * random.lognormal(0, 0.3) / picture.diameter

    def _cut(self, picture, random, is_usual=False):
        zoom, (height, width) = self._zoom_for(picture, random, is_usual), picture.pixels.shape[:2]
        centre = random.choice(picture.places) + random.normal(0, SIDE / 4 / zoom, 2)
        if random.random() < 0.25:
            centre = random.uniform(0, (width, height))
        reach = np.minimum(SIDE / 2 / zoom, (width / 2, height / 2))
        centre = np.rint(np.clip(centre, reach, (width, height) - reach))
        angle = random.integers(4) * np.pi / 2 if zoom == 1 else random.uniform(0, 2 * np.pi)
        squeeze = 1 if zoom == 1 else random.lognormal(0, 0.1)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = turn * (squeeze * random.choice([-1, 1]), 1 / squeeze) / zoom

        def warped(planes, finer=1):
            matrix = np.column_stack([linear / finer, centre - linear.sum(axis=1) * (SIDE / 2 + 0.5 - 0.5 / finer)])
            flags, side = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, SIDE * finer
            large = cv2.warpAffine(planes, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)
            return large if finer == 1 else cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA)

        planes = warped(picture.planes)
        planes[..., 2] += np.log2(zoom)
        return warped(picture.pixels, 1 if zoom > 0.7 else 2), planes

    def _real(self, random):
        picture = self.pictures[random.choice(len(self.pictures), p=self.chances)]
        pixels, planes = self._cut(picture, random)
        if not picture.is_grey and random.random() < 0.6:
            pixels = cv2.transform(pixels, np.eye(3) + random.normal(0, 0.1, (3, 3)))
        if not picture.is_grey and random.random() < 0.15:
            pixels = cv2.transform(pixels, np.full((3, 3), 1 / 3))
        return self._toned(pixels if picture.is_dark else 1 - pixels, random, picture.is_grey), planes

    def _toned(self, pixels, random, is_grey):
        """As a microscope and its software may show a picture on a dark ground."""
        if random.random() < 0.6:
            pixels = cv2.pow(pixels.clip(0), random.lognormal(0, 0.25))
        pixels = pixels * np.float32(
            random.lognormal(0, 0.25) * (random.uniform(1, 4) if random.random() < 0.06 else 1)
        )
        if random.random() < 0.25:  # haze, and uneven light
            haze, light = (simulation.noise(random, random.uniform(50, 200), SIDE)[..., None] for _ in range(2))
            pixels = pixels * (1 + 0.15 * light) + (haze + 1.5) * np.float32(random.uniform(0, 0.1))
        if is_grey and random.random() < 0.2:
            tint = random.random(3) ** 2 * (random.random(3) < 0.8) + np.eye(3)[random.integers(3)]
            pixels = pixels * np.float32(tint / tint.max())
        return pixels

    def _section(self, random):
        """Real or simulated nuclei in simulated tissue."""
        source = self.nuclei if random.random() < 0.7 else self.fluorescent
        pixels, planes = self._cut(source[random.integers(len(source))], random, is_usual=random.random() < 0.6)
        inside, density = planes[..., 0], pixels[..., 0].clip(0, 1.5)
        density = density * (0.85 * inside.sum() / ((density * inside).sum() + 1e-3) if inside.sum() > 50 else 1)
        side = round(SIDE * random.uniform(0.8, 1.6))
        top, left = random.integers(simulation.SIDE - side, size=2)
        tissue = self.stroma[random.integers(len(self.stroma))][top : top + side, left : left + side]
        turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), random.uniform(0, 360), 1)
        tissue = cv2.warpAffine(cv2.resize(tissue, (SIDE, SIDE)), turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
        pixels = stretched(simulation.stained(random, density, inside, tissue))
        if random.random() < 0.1:
            pixels = cv2.transform(pixels, np.full((3, 3), 1 / 3))
        pixels = pixels * np.float32(random.uniform(0.75, 1))
        return (pixels if is_dark(pixels) and random.random() < 0.7 else 1 - pixels), planes

    def _fluorescent(self, random):
        pixels, planes = self._cut(self.nuclei[random.integers(len(self.nuclei))], random)
        glow = cv2.GaussianBlur(pixels, (0, 0), 3) * np.float32(random.uniform(0, 0.6))
        return self._toned(0.8 * pixels + glow, random, is_grey=True), planes

    def _discs(self, random):
        pixels, planes = self._cut(self.discs[random.integers(len(self.discs))], random)
        return (self._toned(pixels, random, is_grey=True) if random.random() < 0.3 else pixels), planes

    def _empty(self, random, frame=simulation.empty_frame):
        planes = np.zeros((SIDE, SIDE, 4), np.float32) + np.float32([0, 0, 0, 1])
        side = round(SIDE / random.choice([1, 1, 1, 1.5, 2.5]))
        return cv2.resize(stretched(frame(random, side)), (SIDE, SIDE)), planes

    def _blank_jpeg(self, random):
        return self._empty(random, simulation.blank_jpeg)

    def _foreign(self, random):
        top, left = random.integers(simulation.SIDE - SIDE, size=2)
        pixels = self.leaves[random.integers(len(self.leaves))][top : top + SIDE, left : left + SIDE]
        pixels = stretched(np.rot90(pixels, random.integers(4))[..., random.permutation(3)])
        return np.ascontiguousarray(pixels), np.zeros((SIDE, SIDE, 4), np.float32)

    def _letter(self, pixels, planes, random):
        stamp = self.lettering[random.integers(len(self.lettering))][:SIDE, :SIDE, None]
        top, left = (random.integers(SIDE - length + 1) for length in stamp.shape[:2])
        place = np.s_[top : top + stamp.shape[0], left : left + stamp.shape[1]]
        ink = np.float32(random.choice([0, 1, 1, 1, random.uniform(1, 3)]))
        if random.random() < 0.25:  # on a panel
            pixels[place], planes[place][..., :2] = ink < 0.5, 0
        colour = ink * (random.random(3) < 0.7 if random.random() < 0.15 else np.ones(3))
        pixels[place] += stamp * (colour - pixels[place])
        planes[place][..., :2] *= 1 - stamp

    def _degraded(self, pixels, random):
        if random.random() < 0.25:
            side = round(SIDE / random.uniform(1.2, 2.5))
            pixels = cv2.resize(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA), (SIDE, SIDE))
        if random.random() < 0.4:
            grain = simulation.noise(random, random.choice([1, 1, 2]), SIDE)[..., None]
            pixels = pixels + grain * np.float32(log_uniform(random, 0.005, 0.12))
        return pixels

    def draw(self, random):
        """(3, SIDE, SIDE) pixels, and the planes of their `Targets`."""
        shares = {self._real: 0.93, self._empty: 0.03, self._foreign: 0.04}
        if self.simulates_nuclei:
            shares |= {self._real: 0.6, self._section: 0.27, self._fluorescent: 0.06}
        if self.has_rare_kinds:
            shares |= {self._real: shares[self._real] - 0.04, self._discs: 0.025, self._blank_jpeg: 0.015}
        make = list(shares)[random.choice(len(shares), p=list(shares.values()))]
        pixels, planes = make(random)
        pixels = self._degraded(pixels, random)
        if random.random() < (0.3 if make == self._empty else 0.08):
            self._letter(pixels, planes, random)
        # Counting turns each picture so that most of it is dark, but a crowded one may end up the other way.
        if random.random() < (0.05 if self.simulates_nuclei else 0.2):
            pixels = 1 - pixels
        targets = Targets(*np.moveaxis(planes, 2, 0), np.full((SIDE, SIDE), make == self._foreign, np.float32))
        return np.moveaxis(pixels.clip(-0.5, 2), 2, 0), np.array(targets)

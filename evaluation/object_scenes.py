"""Simulated scenes of flat objects, and textures, for testing. They share no code with those of training.

Objects here are written as inequalities, scattered by dart throwing or set in rows, and seen through other blurs and
noises than training's.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage import color, data, morphology

SHAPES = {  # each fills the square from -1 to 1, or is twice as long
    "disc": lambda u, v: u**2 + v**2 <= 1,
    "square": lambda u, v: np.maximum(abs(u), abs(v)) <= 1,
    "pill": lambda u, v: np.maximum(abs(u) - 1, 0) ** 2 + v**2 <= 1,
    "seed": lambda u, v: (u / 1.6) ** 2 + (v / (1 - 0.2 * u.clip(-2, 2))) ** 2 <= 1,
    "cross": lambda u, v: (np.maximum(abs(u), abs(v)) <= 1) & (np.minimum(abs(u), abs(v)) <= 0.5),
    "ell": lambda u, v: (np.maximum(abs(u), abs(v)) <= 1) & ((u <= 0.1) | (v <= 0.1)),
    "wedge": lambda u, v: (abs(u) <= 1) & (abs(v) <= (1 - u) * 0.6),
    "bean": lambda u, v: (u / 1.5) ** 2 + ((v - 0.35 * u**2 + 0.2) / 0.9) ** 2 <= 1,
}
LONG_SHAPES = ("pill", "seed", "bean")
BLURS = {
    "none": np.ones((1, 1)),
    "box 3": np.ones((3, 3)),
    "defocus 5": morphology.disk(2),
    "motion 4": np.eye(4)[::-1],
}
NOISES = ("none", "uniform", "photon")
LEAST_CONTRAST = 20  # CIE76, between an object and the background: what "distinct" means here
SIZES = (8, 10, 12, 16, 24, 40)  # pixels across
FOUND_IOU = 0.5


class ObjectScene(NamedTuple):
    image: np.ndarray
    objects: np.ndarray  # 1 to n, and 0 for the background
    settings: dict


def _palette(random, count, is_grey):
    """The background's colour, and then `count` that are distinct from it."""
    hsv = random.uniform([0, 0, 0.05], [1, 0 if is_grey else 1, 1], (200, 3))
    rgb = color.hsv2rgb(hsv)
    lab = color.rgb2lab(rgb)
    return 255 * np.vstack([rgb[:1], rgb[color.deltaE_cie76(lab, lab[:1]) >= LEAST_CONTRAST][:count]])


def _objects(random, shape, names, size, gap, in_rows):
    """No two objects are closer than `gap`."""
    radius = int(size * 1.1) + gap + 1
    v, u = np.mgrid[-radius : radius + 1, -radius : radius + 1] / (size / 2)
    if in_rows:
        across = (2 if set(names) & set(LONG_SHAPES) else 1) * size + gap + 1
        places = (
            np.mgrid[radius : shape[0] - radius : size + gap + 1, radius : shape[1] - radius : across].reshape(2, -1).T
        )
    else:
        places = random.integers(radius, np.subtract(shape, radius), (random.choice([12, 150, 1500]), 2))
    objects, is_taken, count = np.zeros(shape, int), np.zeros(shape, bool), 0
    for y, x in places:
        angle = 0 if in_rows else random.uniform(0, 2 * np.pi)
        cosine, sine, shift = np.cos(angle), np.sin(angle), 1 / size
        inside = SHAPES[random.choice(names)](u * cosine + v * sine + shift, v * cosine - u * sine + shift)
        window = np.s_[y - radius : y + radius + 1, x - radius : x + radius + 1]
        if not is_taken[window][inside].any():
            count += 1
            objects[window][inside] = count
            is_taken[window] |= ndimage.distance_transform_edt(~inside) <= gap
    return objects


def object_scene(seed, shape=(320, 480)):
    random = np.random.default_rng([2026, seed])
    settings = {
        "size": SIZES[seed % len(SIZES)],
        "shape": str(random.choice([*SHAPES, "mixed"])),
        "gap": int(random.choice([3, 6, 15])),
        "layout": str(random.choice(["rows", "scattered"])),
        "colours": str(random.choice(["one", "many", "greys"])),
        "blur": str(random.choice(list(BLURS))),
        "noise": str(random.choice(NOISES)),
    }
    names = list(SHAPES) if settings["shape"] == "mixed" else [settings["shape"]]
    objects = _objects(random, shape, names, settings["size"], settings["gap"], settings["layout"] == "rows")
    palette = _palette(random, 1 if settings["colours"] == "one" else 30, settings["colours"] == "greys")
    image = palette[np.append(0, random.integers(1, len(palette), objects.max()))][objects]
    blur = BLURS[settings["blur"]]
    image = ndimage.convolve(image, (blur / blur.sum())[..., None])
    if settings["noise"] == "uniform":
        image += random.uniform(-12, 12, image.shape)  # a standard deviation of 7
    elif settings["noise"] == "photon":
        image = random.poisson(image * 2) / 2  # 8 at mid grey
    return ObjectScene(np.rint(image).clip(0, 255).astype(np.uint8), objects, settings)


def found_objects(labels, objects):
    """For each object, whether one segment matches it with an IoU above a half."""
    inside = objects > 0
    (own, segment), shared = np.unique([objects[inside], labels[inside]], axis=1, return_counts=True)
    union = np.bincount(objects.ravel())[own] + np.bincount(labels.ravel())[segment] - shared
    return np.isin(np.arange(1, objects.max() + 1), own[shared / union > FOUND_IOU])


def simulated_fur(shape=(320, 480)):
    """Brown noise, combed along a slowly turning direction."""
    noise, (y, x) = np.random.default_rng(0).normal(size=shape), np.indices(shape)
    angle = 0.8 + 0.6 * np.sin(x / 90) + 0.4 * np.cos(y / 70)
    places = ([y + step * np.sin(angle), x + step * np.cos(angle)] for step in range(-10, 11))
    combed = sum(ndimage.map_coordinates(noise, place, order=1, mode="reflect") for place in places)
    return np.uint8(((130 + 30 * combed / combed.std())[..., None] * [1.1, 0.8, 0.5]).clip(0, 255))


def textures():
    """Pictures of one texture each. The photographs are scikit-image's."""
    grass, cat = data.grass(), data.chelsea()
    return {
        "grass": grass,
        "grass, cropped": grass[:320, :480],
        "grass, tinted green": np.uint8(grass[192:, :480, None] * [0.55, 0.9, 0.3]),
        "simulated fur": simulated_fur(),
        "cat's forehead": cat[:80, 150:330],
        "cat's cheek": cat[165:290, 50:200],
    }


def largest_share(labels):
    return np.bincount(labels.ravel()).max() / labels.size

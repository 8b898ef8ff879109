"""Simulated pictures: nuclei, the tissue round them, empty frames, lettering, and things that are no micrographs."""

import string

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIDE = 256
# Optical densities in red, green and blue (Ruifrok and Johnston, 2001).
HAEMATOXYLIN, EOSIN, DAB = np.float32([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def noise(random, grain, side=SIDE, stretch=1.0):
    """Of unit variance, and smooth over `grain` pixels."""
    cells = [max(2, round(side / length)) + 2 for length in (grain, grain * stretch)]
    field = cv2.resize(random.standard_normal(cells, np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    return field / field.std()


def _outline(random, radius, elongation, roughness):
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    waves = sum(random.normal(0, roughness / n) * np.cos(n * angles + random.uniform(0, 7)) for n in range(2, 7))
    points = radius * (1 + waves) * (np.cos(angles) * elongation**0.5 + 1j * np.sin(angles) / elongation**0.5)
    return points + 1j * random.normal(0, 0.1) * points.real**2 / radius * (elongation > 2)  # long ones bend


def _placed_nuclei(random):
    """Their numbers. They gather in clumps, and neighbours tend to lie the same way."""
    numbers = np.zeros((SIDE, SIDE), np.int32)
    crowding = np.exp(noise(random, 70) * random.uniform(0, 2)).ravel().astype(float)
    directions, disorder = noise(random, 150) + random.uniform(0, 7), random.uniform(0.2, 2)
    kinds = [
        (random.uniform(8, 15), random.uniform(1.1, 1.8), random.uniform(0.03, 0.2)),  # epithelial
        (random.uniform(6, 9), 1.1, 0.05),  # lymphocytes
        (random.uniform(6, 10), random.uniform(2, 4.5), 0.15),  # fibroblasts
    ]
    shares, most_overlap = random.dirichlet([1.5, 0.5, 0.5]), random.uniform(0.02, 0.25)
    for place in random.choice(SIDE**2, round(log_uniform(random, 25, 450)), p=crowding / crowding.sum()):
        row, column = divmod(place, SIDE)
        radius, elongation, roughness = kinds[random.choice(3, p=shares)]
        points = _outline(random, radius * random.lognormal(0, 0.18), elongation * random.lognormal(0, 0.18), roughness)
        points = points * np.exp(1j * (directions[row, column] + random.normal(0, disorder))) + column + 1j * row
        drawn = np.zeros((SIDE, SIDE), np.uint8)
        cv2.fillPoly(drawn, [np.int32(16 * np.column_stack([points.real, points.imag]))], 1, shift=4)
        pixels = np.flatnonzero(drawn)
        is_free = numbers.flat[pixels] == 0
        if len(pixels) and is_free.mean() > 1 - most_overlap:
            numbers.flat[pixels[is_free]] = numbers.max() + 1
    return numbers


def nuclei(random):
    """The density of their stain, from 0 to about 1, and their numbers. Some are pale inside, with a dark rim."""
    numbers = _placed_nuclei(random)
    count, square = numbers.max() + 1, np.ones((3, 3), np.uint8)
    is_outline = cv2.morphologyEx(numbers.astype(np.float32), cv2.MORPH_GRADIENT, square) > 0
    inwards = cv2.distanceTransform(np.uint8(~is_outline), cv2.DIST_L2, 3)
    is_large = np.bincount(numbers.ravel()) > random.uniform(100, 350)
    hollowness = (random.uniform(-0.3, 0.8) + random.normal(0, 0.15, count)).clip(0, 0.85) * is_large
    density = 1 - hollowness[numbers] * (1 - np.exp(-((inwards / random.uniform(1.2, 3)) ** 2)))
    density *= np.exp(random.uniform(0.05, 0.3) * noise(random, random.uniform(2, 5)) + 0.1 * noise(random, 9))
    nucleoli = (noise(random, random.uniform(4, 7)) > random.uniform(1.3, 2.6)) & (inwards > 2)
    density += nucleoli * random.uniform(-0.3, 0.7)
    density *= 1 - random.uniform(0, 0.4) * is_outline
    strengths = random.lognormal(0, random.uniform(0.1, 0.35), count) * np.where(is_large, random.uniform(0.6, 1), 1)
    density = (density.clip(0) * strengths[numbers] * (numbers > 0)).astype(np.float32)
    return cv2.GaussianBlur(density, (0, 0), random.uniform(0.6, 1.4)) * 0.8, numbers


def stroma(random):
    """(H, W, 2) densities of haematoxylin and eosin: wavy fibres, cytoplasm, clear gaps, and red blood cells."""
    y, x = np.mgrid[:SIDE, :SIDE].astype(np.float32)
    fibres = noise(random, random.uniform(2, 6), stretch=random.uniform(3, 12)) + 0.7 * noise(random, 12, stretch=4)
    sways = (noise(random, grain) * random.uniform(0.02, 0.2) * grain for grain in (90, random.uniform(20, 70)))
    fibres = cv2.remap(fibres, x + next(sways), y + next(sways), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    grains = 0.5 * noise(random, 3) + 0.5 * noise(random, 7) + 0.5 * noise(random, 20)
    is_fibrous = (2 * noise(random, 110) + random.normal(0.5, 1.5)).clip(0, 1)
    texture = is_fibrous * fibres + (1 - is_fibrous) * grains
    eosin = np.exp(random.uniform(0.1, 0.45) * texture.clip(-3, 2) + 0.2 * noise(random, 60))
    holes = noise(random, log_uniform(random, 10, 90)) + 0.25 * noise(random, 8) - 0.4 * texture
    cracks = np.abs(noise(random, random.uniform(20, 60))) * random.uniform(3, 30) + random.uniform(0, 1.3)
    eosin *= (3 * (random.uniform(0.2, 3) - holes)).clip(0.03, 1) * cracks.clip(0, 1)
    haematoxylin = eosin * (1 - random.uniform(0, 0.7) * is_fibrous) * np.exp(0.2 * noise(random, 4))
    blood = np.zeros((SIDE, SIDE), np.float32)
    for centre in random.normal(random.uniform(0, SIDE, 2), 35, (random.choice([0, 0, 6, 30]), 2)):
        cv2.ellipse(blood, (centre.tolist(), random.uniform(8, 18, 2).tolist(), random.uniform(0, 180)), 1.0, -1)
    blood = cv2.GaussianBlur(blood, (0, 0), 1)
    planes = np.dstack([haematoxylin * (1 - 0.7 * blood), eosin + blood * (random.uniform(1.5, 3) - eosin)])
    return cv2.GaussianBlur(planes.astype(np.float32), (0, 0), 0.7)


def stained(random, density, inside, tissue):
    """A section in transmitted light, by Beer and Lambert's law, from nuclei and a crop of `stroma`."""

    def varied(stain):
        return np.abs(stain + random.normal(0, 0.07, 3)).astype(np.float32)

    strength, outside = log_uniform(random, 0.7, 2.4), 1 - random.uniform(0.2, 0.9) * inside
    nuclear = varied(DAB if random.random() < 0.06 else HAEMATOXYLIN)
    counterstain = varied(DAB if random.random() < 0.06 else EOSIN + random.uniform(0, 0.3) * HAEMATOXYLIN + 0.1)
    cytoplasm = strength * random.uniform(0.02, 0.33) * tissue[..., 0] * (1 - 0.5 * inside)
    total = (strength * density + cytoplasm)[..., None] * nuclear
    total += (log_uniform(random, 0.2, 1.1) * tissue[..., 1] * outside)[..., None] * counterstain
    return np.exp(-total) * random.uniform(0.9, 1, 3).astype(np.float32)


def empty_frame(random, side):
    """Noise of any grain, under uneven light, perhaps with hot pixels."""
    planes = [noise(random, random.choice([1, 1, 1, 1.5, 2.5]), side) for _ in range(random.choice([1, 1, 3]))]
    frame = np.dstack(planes * (3 // len(planes)))
    kind = random.integers(5)
    if kind == 0:
        frame = np.rint(frame * random.uniform(0.2, 1)).clip(0)  # a few photons
    elif kind == 1:
        frame = np.tanh(frame)  # nearly uniform
    light = noise(random, random.uniform(150, 600), side) * random.choice([0, log_uniform(random, 0.2, 40)])
    hot = (random.random((side, side)) < random.choice([0, 0, 0.001, 0.01])) * random.uniform(5, 50)
    return (frame + (light + hot)[..., None]).astype(np.float32)


def blank_jpeg(random, side):
    """Compression turns faint noise into blotches."""
    light = noise(random, random.uniform(150, 600), side) * random.choice([0, 0, log_uniform(random, 0.2, 5)])
    frame = random.normal(random.uniform(40, 200) + light, log_uniform(random, 0.6, 6)).clip(0, 255).astype(np.uint8)
    _, coded = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(30, 95))])
    return cv2.imdecode(coded, cv2.IMREAD_COLOR).astype(np.float32)


def discs(random):
    """Flat and sharp, as beads or saturated nuclei are, and their numbers. Some overlap a little."""
    usual, spread, gap = log_uniform(random, 4, 22), random.uniform(0, 0.25), random.uniform(0.75, 1.3)
    centres, radii = np.empty(0, complex), np.empty(0)
    for _ in range(round(log_uniform(random, 0.03, 0.6) * (SIDE / usual) ** 2) + 1):
        centre, radius = complex(*random.uniform(0, SIDE, 2)), usual * random.lognormal(0, spread)
        if (abs(centres - centre) > gap * (radii + radius)).all():
            centres, radii = np.append(centres, centre), np.append(radii, radius)
    y, x = np.mgrid[:SIDE, :SIDE]
    numbers, nearest = np.zeros((SIDE, SIDE), int), np.ones((SIDE, SIDE))
    for number, (centre, radius) in enumerate(zip(centres, radii, strict=True), 1):
        box = tuple(slice(max(0, int(at - radius)), int(at + radius) + 2) for at in (centre.imag, centre.real))
        distance = np.hypot(y[box] - centre.imag, x[box] - centre.real) / radius
        numbers[box][distance < nearest[box]] = number
        nearest[box] = np.minimum(nearest[box], distance)
    brightness = random.lognormal(0, random.choice([0, 0, 0.2]), len(radii) + 1)
    return (brightness[numbers] * (numbers > 0)).astype(np.float32), numbers


def dead_leaves(random):
    """Textured shapes of all sizes that cover one another, which have the statistics of photographs."""
    picture, palette = np.zeros((SIDE, SIDE, 3), np.float32), random.random((random.integers(3, 9), 3))
    palette += random.uniform(0, 1) * (palette.mean(axis=1, keepdims=True) - palette)
    textures = [
        sum(noise(random, grain, stretch=stretch) * grain**slope for grain in (1.5, 4, 10, 30)) / 30**slope
        for stretch, slope in zip((1, 1, 6), random.uniform(0, 0.8, 3), strict=True)
    ]
    radii = (7 / random.random(round(log_uniform(random, 10, 200))) ** 0.9).clip(max=200)
    for radius in (400, 150, 90, *radii):
        corners = _outline(random, radius, log_uniform(random, 1, 20), 0.5)[:: random.choice([1, 5, 10, 13])]
        corners = corners * 1j ** random.choice([0, 1, random.uniform(0, 2)]) + complex(*random.uniform(0, SIDE, 2))
        drawn = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [np.int32([corners.real, corners.imag]).T.copy()], 1) > 0
        texture = textures[random.integers(3)][drawn] * random.uniform(0, 0.2)
        picture[drawn] = random.choice(palette) * random.uniform(0.5, 1.2) * (1 + texture[:, None])
    return cv2.GaussianBlur(picture, (0, 0), 0.6)


def lettering(random):
    """The opacity of a scale bar, a caption, or both."""
    size, stamp = round(log_uniform(random, 9, 44)), Image.new("L", (200, 90))
    draw, length = ImageDraw.Draw(stamp), f"{random.choice([1, 2, 5, 10, 20, 50, 100, 200, 500])} "
    text = length + random.choice(["um", "nm", "mm"])
    if random.random() < 0.5:
        text = "".join(random.choice(list(string.ascii_letters + string.digits + "()  "), random.integers(1, 9)))
    if random.random() < 0.85:
        draw.text((6, 2), text, 255, ImageFont.load_default(size), stroke_width=int(random.integers(size // 14 + 1)))
    if random.random() < 0.6 or not stamp.getbbox():
        draw.rectangle((4, size + 10, random.integers(25, 196), size + 10 + round(log_uniform(random, 1, 16))), 255)
    return np.pad(np.asarray(stamp.crop(stamp.getbbox()), np.float32) / 255, 3)

"""L*u*v* and L*a*b* of float32 colours, eight at a time. The formulas are those of `spaces`, to float32 precision."""

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit._support.simd import Vector, maximum, power, store, where
from segkit._support.wide import LANES, load, padded, splat

KNEE = 6 / 29


@inlined
def _decoded(value: Vector) -> Vector:
    base = value * (1 / (255 * 1.055)) + 0.055 / 1.055
    return where(splat(0.04045 * 255) < value, base * base * power(base, 0.4), value * (1 / (255 * 12.92)))


@inlined
def _compressed(ratio: Vector) -> Vector:
    return where(splat(KNEE**3) < ratio, power(ratio, 1 / 3), ratio * (1 / (3 * KNEE**2)) + 4 / 29)


@lean_kernel
def _convert(planes: np.ndarray, matrix: np.ndarray, white_u: float, white_v: float, is_luv: bool) -> None:
    """In place. One stage at a time keeps each loop short, so that the processor overlaps its turns."""
    size = planes.shape[1]
    for at in range(0, 3 * size, LANES):
        store(planes, at, _decoded(load(planes, at)))
    for at in range(0, size, LANES):
        red, green, blue = load(planes, at), load(planes, size + at), load(planes, 2 * size + at)
        for row in range(3):
            store(planes, row * size + at, red * matrix[row, 0] + green * matrix[row, 1] + blue * matrix[row, 2])
    for at in range(0, size, LANES):
        x, y, third = load(planes, at), load(planes, size + at), load(planes, 2 * size + at)
        root = _compressed(y)
        lightness = 116.0 * (root - 4 / 29)
        if is_luv:
            inverse = 1.0 / maximum(third, 1e-12)
            first = 13.0 * lightness * (4.0 * x * inverse - white_u)
            second = 13.0 * lightness * (9.0 * y * inverse - white_v)
        else:
            first, second = 500.0 * (_compressed(x) - root), 200.0 * (root - _compressed(third))
        store(planes, at, lightness)
        store(planes, size + at, first)
        store(planes, 2 * size + at, second)


def convert(rgb: np.ndarray, matrix: np.ndarray, white: tuple[float, float] | None) -> np.ndarray:
    """(3, ...) sRGB to L*u*v* if `white` gives its u' and v', and else to L*a*b*.

    From linear light, `matrix` gives X, Y and the denominator of u' for the first, and X/Xn, Y/Yn, Z/Zn for the second.
    """
    count = rgb[0].size
    planes = np.empty((3, padded(count)), np.float32)
    planes[:, :count], planes[:, count:] = rgb.reshape(3, count), 0
    _convert(planes, matrix.astype(np.float32), *(white or (0.0, 0.0)), white is not None)
    return planes[:, :count].reshape(rgb.shape)

"""Working spaces: where a distance's colours are averaged. Channels come first here: (3, ...)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from segkit.metrics import cie_kernel

# IEC 61966-2-1's matrix. Its row sums are the white, so greys have no chroma.
RGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
WHITE = RGB_TO_XYZ.sum(axis=1)
_XYZ_TO_RGB = np.linalg.inv(RGB_TO_XYZ)
_UV_DENOMINATOR = np.array([1.0, 15.0, 3.0])
_WHITE_U = float(4 * WHITE[0] / (_UV_DENOMINATOR @ WHITE))
_WHITE_V = float(9 * WHITE[1] / (_UV_DENOMINATOR @ WHITE))
_TO_XYZ_RATIOS = RGB_TO_XYZ / WHITE[:, None]
_TO_XY_AND_DENOMINATOR = np.vstack([RGB_TO_XYZ[:2], _UV_DENOMINATOR @ RGB_TO_XYZ])
_KNEE = cie_kernel.KNEE
Conversion = Callable[[np.ndarray], np.ndarray]


def _mix(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    # Not a matrix product: BLAS would start threads of its own inside ours.
    return np.stack([a * planes[0] + b * planes[1] + c * planes[2] for a, b, c in matrix.tolist()])


def _power(values: np.ndarray, exponent: float, least: float) -> np.ndarray:
    # NumPy vectorises exp and log on every CPU, but not power or cbrt.
    return np.exp(np.log(np.maximum(values, least)) * exponent)


def decode_srgb(rgb: np.ndarray) -> np.ndarray:
    """sRGB in 0-255 to linear light in 0-1."""
    curve = _power(rgb * (1 / (255 * 1.055)) + 0.055 / 1.055, 2.4, 0.01)
    return np.where(rgb <= 0.04045 * 255, rgb * (1 / (255 * 12.92)), curve)


def encode_srgb(linear: np.ndarray) -> np.ndarray:
    """Linear light in 0-1 to sRGB in 0-255, not clipped."""
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * _power(linear, 1 / 2.4, 1e-3) - 0.055)


def _compress(ratio: np.ndarray) -> np.ndarray:
    return np.where(ratio > _KNEE**3, _power(ratio, 1 / 3, 1e-3), ratio * (1 / (3 * _KNEE**2)) + 4 / 29)


def _expand(value: np.ndarray) -> np.ndarray:
    return np.where(value > _KNEE, value**3, 3 * _KNEE**2 * (value - 4 / 29))


def relative_xyz_to_lab(ratios: np.ndarray) -> np.ndarray:
    """L*a*b* from X/Xn, Y/Yn, Z/Zn."""
    x, y, z = _compress(ratios)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def rgb_to_lab(rgb: np.ndarray) -> np.ndarray:
    if rgb.dtype == np.float32:
        return cie_kernel.convert(rgb, _TO_XYZ_RATIOS, None)
    return relative_xyz_to_lab(_mix(_TO_XYZ_RATIOS, decode_srgb(rgb)))


def lab_to_rgb(lab: np.ndarray) -> np.ndarray:
    y = (lab[0] + 16) / 116
    return encode_srgb(_mix(_XYZ_TO_RGB * WHITE, _expand(np.stack([y + lab[1] / 500, y, y - lab[2] / 200]))))


def rgb_to_luv(rgb: np.ndarray) -> np.ndarray:
    if rgb.dtype == np.float32:
        return cie_kernel.convert(rgb, _TO_XY_AND_DENOMINATOR, (_WHITE_U, _WHITE_V))
    x, y, denominator = _mix(_TO_XY_AND_DENOMINATOR, decode_srgb(rgb))
    lightness = 116 * _compress(y) - 16
    inverse = 1 / np.maximum(denominator, 1e-12)
    u, v = 4 * x * inverse - _WHITE_U, 9 * y * inverse - _WHITE_V
    return np.stack([lightness, 13 * lightness * u, 13 * lightness * v])


def luv_to_rgb(luv: np.ndarray) -> np.ndarray:
    divisor = 13 * np.maximum(luv[0], 1e-4)
    u, v = luv[1] / divisor + _WHITE_U, np.maximum(luv[2] / divisor + _WHITE_V, 1e-4)
    y = _expand((luv[0] + 16) / 116)
    return encode_srgb(_mix(_XYZ_TO_RGB, np.stack([y * 9 * u / (4 * v), y, y * (12 - 3 * u - 20 * v) / (4 * v)])))


def _unchanged(colours: np.ndarray) -> np.ndarray:
    return colours


@dataclass(frozen=True)
class Space:
    """Conversions from and to sRGB in 0-255. They keep float32 as float32. A learned space has no way back."""

    from_rgb: Conversion
    to_rgb: Conversion | None


RGB = Space(_unchanged, _unchanged)
LAB = Space(rgb_to_lab, lab_to_rgb)
LUV = Space(rgb_to_luv, luv_to_rgb)

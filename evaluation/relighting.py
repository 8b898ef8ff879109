"""Simulated changes of light and camera, for testing. Training uses none of this code."""

from functools import partial

import numpy as np

from segkit.learning.colour_pairs import spectra
from segkit.learning.colour_pairs.simulation import _colour_matrix

LUMA = np.array([0.2126, 0.7152, 0.0722])


def in_linear_light(image, matrix):
    shares = np.arange(256) / 255
    linear = np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92).astype("f4")[image]
    linear = (linear @ np.float32(matrix).T).clip(0, 1)
    return np.rint(255 * np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)).astype("u1")


def with_look(image, saturation, gamma):
    """As a camera's picture style."""
    luma = (image @ LUMA)[..., None]
    return np.rint(255 * ((luma + saturation * (image - luma)).clip(0, 255) / 255) ** gamma).astype("u1")


def camera_matrices(data):
    """From true linear sRGB to what each measured camera gives under a lamp, with its matrix for daylight."""
    samples, lights = spectra.builtin_reflectances(), spectra.lights()

    def rendered(sensitivities, light):
        responses = sensitivities * lights[light]
        return samples @ responses.T / responses.sum(axis=1) @ _colour_matrix(sensitivities, lights["D65"], samples).T

    true = rendered(spectra.observer(), "D65")
    return {
        f"{name} under {light}": np.linalg.lstsq(true, rendered(sensitivities, light))[0].T
        for name, sensitivities in spectra.read_cameras([data / "cameras"]).items()
        for light in ("A", "FL11")
    }


def changes(data):
    """By name, a function from an 8-bit image to the changed one."""
    gains = {
        "warm": (1.2, 1, 0.8),
        "cool": (0.8, 1, 1.2),
        "green": (1, 1.15, 1),
        "magenta": (1, 0.85, 1),
        "a stop darker": (0.5, 0.5, 0.5),
        "a stop brighter": (2, 2, 2),
        "warm and a stop darker": (0.6, 0.5, 0.4),
        "cool and a stop brighter": (1.6, 2, 2.4),
    }
    cameras = camera_matrices(data)
    by_error = sorted(cameras, key=lambda name: np.linalg.norm(cameras[name] - np.eye(3)))
    matrices = {name: np.diag(each) for name, each in gains.items()}
    matrices |= {name: cameras[name] for name in (by_error[len(by_error) // 2], by_error[-1])}  # usual, and worst
    return {
        "unchanged": np.asarray,
        **{name: partial(in_linear_light, matrix=matrix) for name, matrix in matrices.items()},
        "vivid style": partial(with_look, saturation=1.25, gamma=1.15),
        "flat style": partial(with_look, saturation=0.8, gamma=0.87),
    }

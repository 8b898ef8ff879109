"""*nclx* colours: in place of an ICC profile, HEIC and AVIF may name a colour space by its numbers in ITU-T H.273."""

from collections.abc import Callable

import numpy as np

_D65, _ILLUMINANT_C, _CINEMA_WHITE = (0.3127, 0.3290), (0.310, 0.316), (0.314, 0.351)
_SRGB_PRIMARIES, _SRGB_CURVE = 1, 13
_P3 = (0.680, 0.320), (0.265, 0.690), (0.150, 0.060)
_SMPTE_170 = (0.630, 0.340), (0.310, 0.595), (0.155, 0.070)
# The chromaticities (x, y) of white, red, green and blue.
_PRIMARIES = {
    _SRGB_PRIMARIES: (_D65, (0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    4: (_ILLUMINANT_C, (0.670, 0.330), (0.210, 0.710), (0.140, 0.080)),  # NTSC of 1953
    5: (_D65, (0.640, 0.330), (0.290, 0.600), (0.150, 0.060)),  # PAL
    6: (_D65, *_SMPTE_170),
    7: (_D65, *_SMPTE_170),
    9: (_D65, (0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    11: (_CINEMA_WHITE, *_P3),
    12: (_D65, *_P3),  # Display P3
    22: (_D65, (0.630, 0.340), (0.295, 0.605), (0.155, 0.077)),  # EBU 3213
}
# Where the two HDR curves have the white of paper (ITU-R BT.2408).
_PQ_WHITE_NITS, _HLG_WHITE_SIGNAL = 203, 0.75


def _srgb(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _bt709(signal: np.ndarray) -> np.ndarray:
    return np.where(signal < 0.081, signal / 4.5, ((signal + 0.099) / 1.099) ** (1 / 0.45))


def _pq(signal: np.ndarray) -> np.ndarray:
    root = signal ** (1 / 78.84375)
    nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return nits / _PQ_WHITE_NITS


def _hlg(signal: np.ndarray) -> np.ndarray:
    light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return light / np.interp(_HLG_WHITE_SIGNAL, signal, light)


# From the stored signal to linear light, both with white at 1.
_CURVES: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    **dict.fromkeys((1, 6, 14, 15), _bt709),
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    8: lambda signal: signal,
    _SRGB_CURVE: _srgb,
    16: _pq,
    18: _hlg,
}
_PROFILE_DATE = slice(24, 36)


def icc_profile(primaries: int, curve: int) -> bytes | None:
    """The same colour space as a profile, or None for sRGB, which also stands in for what is unspecified."""
    primaries = primaries if primaries in _PRIMARIES else _SRGB_PRIMARIES
    curve = curve if curve in _CURVES else _SRGB_CURVE
    if (primaries, curve) == (_SRGB_PRIMARIES, _SRGB_CURVE):
        return None
    import imagecodecs

    white, *colours = ((x, y, 1.0) for x, y in _PRIMARIES[primaries])
    light = _CURVES[curve](np.linspace(0, 1, 4096)).clip(0, 1)
    table = np.rint(light * 65535).astype(np.uint16)
    made = imagecodecs.cms_profile(
        "rgb", whitepoint=white, primaries=np.ravel(colours).tolist(), transferfunction=table
    )
    profile = bytearray(made)
    profile[_PROFILE_DATE] = bytes(12)  # so that a file has the same fingerprint each time that it is read
    return bytes(profile)

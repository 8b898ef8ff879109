"""ICC profiles and CMYK to sRGB."""

from functools import lru_cache

import numpy as np

from segkit._support.threads import row_bands, thread_map
from segkit.errors import warn
from segkit.io.pixels import colour_channels, compact_copy

_RELATIVE_COLORIMETRIC = 1
_BLACK_POINT_COMPENSATION, _NO_OPTIMISATION = 0x2000, 0x0100
_SIGNATURES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}
_BAND_PIXELS = 2_000_000  # large, since each band prepares the conversion anew


def _transform_band(colours: np.ndarray, profile: bytes) -> np.ndarray:
    import imagecodecs

    space = _SIGNATURES[colours.shape[2]].decode().strip().lower()
    # Little CMS's shortcut for 16-bit pixels is a coarse table, which is several levels off near black.
    flags = _BLACK_POINT_COMPENSATION | (_NO_OPTIMISATION if colours.dtype == np.uint16 else 0)
    return imagecodecs.cms_transform(
        compact_copy(colours)[..., 0] if space == "gray" else compact_copy(colours),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=space,
        outcolorspace="rgb",
        planar=False,
        intent=_RELATIVE_COLORIMETRIC,
        flags=flags,
    )


def _transform(colours: np.ndarray, profile: bytes) -> np.ndarray:
    shown = np.empty((*colours.shape[:2], 3), colours.dtype)

    def convert(band: tuple[int, int]) -> None:
        shown[slice(*band)] = _transform_band(colours[slice(*band)], profile)

    thread_map(convert, row_bands(colours.shape, _BAND_PIXELS))
    return shown


@lru_cache(maxsize=8)
def _is_srgb(profile: bytes, channels: int) -> bool:
    """The many sRGB profiles differ by rounding, and converting would only add noise."""
    probe = np.random.RandomState(0).randint(0, 256, (32, 32, channels)).astype(np.uint8)
    return channels < 4 and np.abs(_transform(probe, profile).astype(int) - probe).max() <= 1


def _convert(colours: np.ndarray, profile: bytes | None, source: object) -> np.ndarray:
    channels = colours.shape[2]
    if profile and profile[16:20] == _SIGNATURES[1] and channels == 3 and (colours == colours[..., :1]).all():
        colours, channels = colours[..., :1], 1
    if profile and profile[16:20] == _SIGNATURES[3] and channels == 1:
        colours, channels = colours.repeat(3, axis=2), 3
    try:
        if profile and not _is_srgb(profile, channels):
            return _transform(colours, profile)
    except (RuntimeError, ValueError):
        warn(f"the ICC profile of {source} is unusable and was ignored")
    if channels < 4:
        return colours
    white = np.iinfo(colours.dtype).max
    paper = white - colours.astype(np.uint32)
    return ((paper[..., :3] * paper[..., 3:] + white // 2) // white).astype(colours.dtype)


def to_srgb(values: np.ndarray, profile: bytes | None, is_cmyk: bool, source: object) -> np.ndarray:
    """Convert uint8 or uint16 colour channels, and carry alpha over. Without a profile, RGB is taken to be sRGB."""
    if not profile and not is_cmyk:
        return values
    colours = colour_channels(values, is_cmyk)
    alpha = np.atleast_3d(values)[..., colours.shape[2] :]
    shown = _convert(colours, profile, source)
    return np.dstack([shown, alpha]) if alpha.size else shown

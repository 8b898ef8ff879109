"""Label maps and masks on disk. Their values are identities, and are never converted as colours."""

from pathlib import Path

import numpy as np

from segkit._support.files import PathLike, atomic_file, file_start
from segkit.defaults import MAX_PIXELS
from segkit.errors import ImageError, warn
from segkit.io.decoded import Decoded, explaining, pick_bands
from segkit.io.readers.frames import decode_file
from segkit.io.reading import Reading
from segkit.io.writing import write_grey_tiff, write_png

_WRITABLE_SUFFIXES = (".png", ".tif", ".tiff", ".npy")
PNG_LABEL_LIMIT = 65_535


def packed_colours(colours: np.ndarray) -> np.ndarray:
    """One number for each of these (..., 3) colours."""
    if colours.dtype.kind != "u" or colours.dtype.itemsize > 2:
        raise ImageError(f"colour-coded labels must be 8- or 16-bit, not {colours.dtype}")
    bits = 8 * colours.dtype.itemsize
    return colours.astype(np.int64) @ np.array([1 << 2 * bits, 1 << bits, 1])


def _pack_channels(values: np.ndarray) -> np.ndarray:
    """One number per colour. Alpha matters only where it is 0, which gives label 0."""
    has_alpha = values.shape[2] in (2, 4)
    colours = values[..., :-1] if has_alpha else values
    labels = colours[..., 0] if (colours == colours[..., :1]).all() else packed_colours(colours)
    if has_alpha and (hidden := values[..., -1] == 0).any():
        labels = labels.astype(np.int64)
        return np.where(hidden, 0, np.where(labels == 0, labels.max() + 1, labels))
    return labels


def labels_in(decoded: Decoded) -> np.ndarray:
    """(H, W) values of any type. Where NaN is the declared nodata, it becomes 0."""
    colours, alpha = decoded.band_roles()
    if len(colours) not in (1, 3) and not decoded.is_cmyk:
        raise ImageError(f"it has {len(colours)} bands, but labels are one band, or colours")
    values = _pack_channels(pick_bands(np.atleast_3d(decoded.values), colours + (() if alpha is None else (alpha,))))
    return np.where(np.isnan(values), 0, values) if decoded.nodata != decoded.nodata else values


def whole_labels(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f" and (np.abs(values) < 2**63).all() and (values == np.rint(values)).all():
        values = values.astype(np.int64)
    if values.dtype.kind not in "biu":
        raise ImageError(f"labels are whole numbers, but this holds other {values.dtype} values")
    return np.ascontiguousarray(values, np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="))


def decode_labels(path: PathLike, reading: Reading) -> tuple[np.ndarray, Decoded | None]:
    """And the file as it is stored, if it is a picture."""
    is_npy = file_start(path, 6) == b"\x93NUMPY"
    decoded = None if is_npy else decode_file(path, reading)
    with explaining(path):
        if decoded is None:
            values = np.load(path, mmap_mode="r")
            if values.ndim != 2:
                raise ImageError(f"a label map is 2-D, but this has shape {values.shape}")
            reading.check_size("it", *values.shape)
            values = np.array(values)
        else:
            values = labels_in(decoded.upright() if reading.upright else decoded)
        return whole_labels(values), decoded


def read_labels_with(path: PathLike, reading: Reading) -> np.ndarray:
    values, decoded = decode_labels(path, reading)
    if decoded is not None and decoded.is_lossy:
        warn(f"{path} is lossy, like any JPEG: its compression invents labels along edges")
    return values


def read_labels(
    path: PathLike,
    *,
    upright: bool = True,
    frame: int | None = None,
    series: int | str | None = None,
    t: int | None = None,
    z: int | str | None = None,
    max_pixels: int = MAX_PIXELS,
) -> np.ndarray:
    """Read a label map or a mask, keeping the identity of each value.

    Parameters
    ----------
    path : str or path
        A `.npy` file, or any image that `read_image` reads. A lossy one gives a warning.
    upright : bool
        Apply the file's EXIF orientation.
    frame, series, t, z : int, optional
        Which frame of a stack to read, as for `read_image`.
    max_pixels : int
        Refuse larger maps from their header.

    Returns
    -------
    ndarray
        (H, W) integers. Grey values, bits and palette indices are as stored, and 8-bit colours are
        `65536 R + 256 G + B`. Fully transparent pixels are 0, and opaque black then gets an unused label.

    Examples
    --------
    >>> import imageio.v3 as iio
    >>> iio.imwrite("painted.png", np.uint8([[[0, 0, 0], [0, 0, 255], [0, 1, 0]]]))
    >>> segkit.read_labels("painted.png").tolist()
    [[0, 255, 256]]
    """
    return read_labels_with(path, Reading(upright=upright, frame=frame, series=series, t=t, z=z, max_pixels=max_pixels))


def label_suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITABLE_SUFFIXES:
        raise ImageError(f"cannot write labels to {path}: use .png, .tif or .npy, which are lossless")
    return suffix


def write_labels(path: PathLike, labels: np.ndarray) -> None:
    """Write a label map without loss. The file appears whole or not at all, in place of any that was there.

    Parameters
    ----------
    path : str or path
        Its suffix chooses the format: `.png` (16-bit, so labels from 0 to 65,535), `.tif` or `.npy`.
        Missing folders are made.
    labels : ndarray
        (H, W) integers.

    Examples
    --------
    >>> segkit.write_labels("labels.tif", np.array([[1, 1], [2, 70_000]]))
    >>> segkit.read_labels("labels.tif").tolist()
    [[1, 1], [2, 70000]]
    """
    write_noted_labels(path, labels, {})


def write_noted_labels(path: PathLike, labels: np.ndarray, note: dict[str, str]) -> None:
    """The note is kept in a PNG's text chunks or a TIFF's description."""
    suffix, labels = label_suffix(path), np.asarray(labels)
    if labels.ndim != 2 or labels.dtype.kind not in "iu" or labels.size == 0:
        raise ImageError(f"labels are a 2-D integer array, not {labels.dtype} of shape {labels.shape}")
    if suffix == ".png":
        if labels.min() < 0 or labels.max() > PNG_LABEL_LIMIT:
            raise ImageError(
                f"a PNG holds labels from 0 to {PNG_LABEL_LIMIT:,}, but these span {labels.min():,} to "
                f"{labels.max():,}: use .tif or .npy"
            )
        write_png(path, labels.astype(np.uint16), note)
    elif suffix == ".npy":
        with atomic_file(path) as file:
            np.save(file, labels)
    else:
        write_grey_tiff(path, labels, note)

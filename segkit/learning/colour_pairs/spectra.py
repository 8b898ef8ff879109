"""Measured spectra for the simulator, from colour-science and from files. All are sampled at `WAVELENGTHS`."""

import json
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.io.folders import find_files

WAVELENGTHS = np.arange(380, 781, 5.0)
_LIGHTS = ("A", "D50", "D55", "D65", "D75", "FL2", "FL7", "FL11", "LED-B2", "LED-B3", "LED-B5")


def _colour() -> Any:
    # On import it warns about its optional dependencies, and changes how NumPy prints.
    with warnings.catch_warnings(action="ignore"), np.printoptions():
        import colour
    return colour


def _resample(wavelengths: np.ndarray, values: np.ndarray, beyond: float | None = None) -> np.ndarray:
    """(spectra, WAVELENGTHS) from (wavelengths, spectra). The ends are held, unless `beyond` is given."""
    columns = np.reshape(values, (len(wavelengths), -1)).T
    return np.array([np.interp(WAVELENGTHS, wavelengths, column, beyond, beyond) for column in columns])


def _sampled(spectra: Iterable[Any], beyond: float | None = None) -> np.ndarray:
    return np.vstack([_resample(spectrum.wavelengths, spectrum.values, beyond) for spectrum in spectra])


def observer() -> np.ndarray:
    return _sampled([_colour().MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]])


def lights() -> dict[str, np.ndarray]:
    return {name: _sampled([_colour().SDS_ILLUMINANTS[name]])[0] for name in _LIGHTS}


def builtin_cameras() -> dict[str, np.ndarray]:
    cameras = _colour().MSDS_CAMERA_SENSITIVITIES
    return {name: _sampled([cameras[name]], 0.0) for name in ("Nikon 5100 (NPL)", "Sigma SDMerill (NPL)")}


def builtin_reflectances() -> np.ndarray:
    """The ColorChecker, the CIE 2017 colour-fidelity samples and the saturated CQS samples."""
    colour = _colour()
    from colour.quality.cfi2017 import load_TCS_CIE2017

    return _sampled(
        [
            *colour.SDS_COLOURCHECKERS["BabelColor Average"].values(),
            load_TCS_CIE2017(colour.SpectralShape(380, 780, 5)),
            *colour.quality.SDS_VS["NIST CQS 9.0"].values(),
        ]
    )


def _read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Wavelengths and the other columns, from rawtoaces JSON or from text with a row per wavelength."""
    text = path.read_text("utf-8-sig", "replace")
    try:
        if text.lstrip().startswith("{"):
            data = json.loads(text)["spectral_data"]["data"]["main"]
            table = np.array([[float(wavelength), *np.atleast_1d(row)] for wavelength, row in data.items()], float)
        else:
            text = text.replace(",", ".") if ";" in text or "\t" in text else text
            rows = [line.replace(",", " ").replace(";", " ").split() for line in text.splitlines()]
            table = np.array([row for row in rows if row and row[0][0].isdigit()], float)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is not a table of spectra ({error})") from None
    if table.ndim != 2 or min(table.shape) < 2 or not np.isfinite(table).all():
        raise DataError(f"{path} is not a table of spectra: it needs rows of a wavelength and finite values")
    table = table[np.argsort(table[:, 0])]
    if table[0, 0] > 420 or table[-1, 0] < 680:
        raise DataError(f"{path} spans {table[0, 0]:g} to {table[-1, 0]:g}, but must cover 420 to 680 nm")
    return table[:, 0], table[:, 1:]


def read_cameras(paths: Iterable[PathLike]) -> dict[str, np.ndarray]:
    """Red, green and blue sensitivities by name, from files or folders of them."""
    cameras: dict[str, np.ndarray] = {}
    for given in map(Path, paths):
        files = find_files(given, (".json", ".csv")) if given.is_dir() else [given]
        if not files:
            raise DataError(f"{given} holds no .json or .csv camera files")
        for path in files:
            sensitivities = _resample(*_read_table(path), 0.0)
            if (
                len(sensitivities) != 3
                or np.linalg.matrix_rank(sensitivities) < 3
                or sensitivities.sum(axis=1).min() <= 0
            ):
                raise DataError(f"{path} must hold three different sensitivities: red, green and blue")
            name = path.stem.removesuffix("_380_780_5")
            cameras[name if name not in cameras else f"{name} ({len(cameras)})"] = sensitivities
    return cameras


def read_reflectances(path: PathLike) -> np.ndarray:
    wavelengths, values = _read_table(Path(path))
    if values.min() < -0.05 or values.max() > 1.5:
        raise DataError(f"{path} spans {values.min():g} to {values.max():g}, but reflectances lie in 0-1")
    return _resample(wavelengths, values)

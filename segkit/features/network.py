"""A pretrained vision network, run by torch and transformers. No other file imports either, nor this one before use."""

import hashlib
import inspect
import json
import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock
from typing import Any

import numpy as np

from segkit._support.archive import digest
from segkit._support.failures import error_line
from segkit.errors import FeatureError
from segkit.features.hub import PREPROCESSING, WEIGHTS, model_folder
from segkit.features.source import FeatureSource, resized

_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_TEST_SIDE = 224  # a multiple of every usual patch size
_INNER_DEPTH = 2 / 3
_NO_GRID = "its output is not a grid over the image"
_ONE_PASS = Lock()  # torch spreads a pass over all cores, so a second beside it would only take memory


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers draws a progress bar, and lists the weights of any head that is left unused."""
    import transformers

    settings = transformers.utils.logging
    verbosity, had_bars = settings.get_verbosity(), settings.is_progress_bar_enabled()
    settings.set_verbosity_error()
    settings.disable_progress_bar()
    try:
        yield
    finally:
        settings.set_verbosity(verbosity)
        if had_bars:
            settings.enable_progress_bar()


def _first_sentence(error: Exception) -> str:
    """These libraries' messages go on with pages of advice for programmers."""
    return textwrap.shorten(error_line(error).partition(". ")[0], 300)


def _checked_device(device: str) -> Any:
    import torch

    try:
        return torch.zeros(1, device=device).add(1).cpu().to(device).device
    except Exception as error:  # which kind depends on the device, and on how torch was built
        raise FeatureError(f"torch cannot use the device {device!r}: {_first_sentence(error)}") from None


def _vision_config(name: str, folder: Path) -> Any:
    """Of a model for images and text, such as CLIP, that of the part which sees."""
    import torch
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    config = getattr(config, "vision_config", None) or config
    with torch.device("meta"):  # no memory for the weights
        takes = transformers.AutoModel.from_config(config, trust_remote_code=False).main_input_name
    if takes != "pixel_values":
        raise FeatureError(f"{name} is no vision backbone: it is a {config.model_type} model, which takes no images")
    return config


def _load_model(name: str, folder: Path, config: Any) -> Any:
    import transformers

    model, outcome = transformers.AutoModel.from_pretrained(
        folder,
        config=config,
        dtype="float32",
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers would fill them with random numbers. The pooler comes after the features.
    if missing := sorted(key for key in outcome["missing_keys"] if "pooler" not in key):
        raise FeatureError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}")
    return model


def _normalisation(folder: Path) -> np.ndarray:
    """The mean and the standard deviation of red, green and blue that the network was trained with."""
    path = folder / PREPROCESSING
    stated = json.loads(path.read_bytes()) if path.is_file() else {}
    return np.array([np.broadcast_to(stated.get(name) or usual, 3) for name, usual in _IMAGENET.items()], np.float32)


def _weight_hashes(folder: Path) -> list[str]:
    """Of the numbers alone, so that a copy which names or divides them otherwise is still the same network."""
    from safetensors import safe_open

    hashes = []
    for path in folder.glob(WEIGHTS):
        with safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118, since the file is no dict
                hashes.append(hashlib.sha256(file.get_tensor(key).float().numpy().data).hexdigest())
    return sorted(hashes)


class NetworkSource(FeatureSource):
    """Two layers of a transformer or a convolutional network, side by side.

    The last knows best what a thing is. One at two thirds of the depth knows better where it ends.
    """

    def __init__(self, name: str, location: str, device: str) -> None:
        from safetensors import SafetensorError

        self.name, self._device = name, _checked_device(device)
        try:
            with _quietly():
                config = _vision_config(name, model_folder(location, with_weights=False))
                folder = model_folder(location, with_weights=True)
                self._model = _load_model(name, folder, config).to(self._device)
            self._normalisation = _normalisation(folder)
            self._patches = self._measure_patches()
        except FeatureError:
            raise
        except (OSError, ValueError, TypeError, AttributeError, ImportError, RuntimeError, SafetensorError) as error:
            raise FeatureError(f"{name} cannot be used as a vision backbone: {_first_sentence(error)}") from None
        self.weights = digest([*_weight_hashes(folder), self._normalisation])

    def _layers(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Each as (cells, channels) in reading order. A transformer's tokens for the whole image come first."""
        import torch

        mean, spread = self._normalisation
        batch = torch.from_numpy((pixels / np.float32(255) - mean) / spread).permute(2, 0, 1)[None]
        # Some transformers take other sizes than they were trained on only when asked to.
        asking = {"interpolate_pos_encoding"} & inspect.signature(self._model.forward).parameters.keys()
        with _ONE_PASS, torch.inference_mode():
            try:
                output = self._model(batch.to(self._device), output_hidden_states=True, **dict.fromkeys(asking, True))
            except torch.OutOfMemoryError:
                raise FeatureError(f"the device {self._device} has too little free memory for {self.name}") from None
            if not getattr(output, "hidden_states", None):
                raise FeatureError(f"{self.name} is no vision backbone: {_NO_GRID}")
            inner = output.hidden_states[round(_INNER_DEPTH * (len(output.hidden_states) - 1))]
            tables = [each[0].flatten(1).T if each.ndim == 4 else each[0] for each in (inner, output.last_hidden_state)]
            return [torch.nn.functional.layer_norm(table, table.shape[1:]).cpu().numpy() for table in tables]

    def _measure_patches(self) -> list[int]:
        """The side of a *patch*, the square of pixels under one cell, in each layer.

        A configuration does not reliably say, so this counts the cells that an image of twice the width adds.
        """
        picture = np.zeros((_TEST_SIDE, 2 * _TEST_SIDE, 3), np.uint8)
        squares, wides = self._layers(picture[:, :_TEST_SIDE]), self._layers(picture)
        added = [len(wide) - len(square) for square, wide in zip(squares, wides, strict=True)]
        is_shuffled = getattr(self._model.config, "mask_ratio", 0)  # as by a masked autoencoder
        if is_shuffled or not all(cells > 0 and math.isqrt(cells) ** 2 == cells for cells in added):
            raise FeatureError(f"{self.name} is no vision backbone: {_NO_GRID}")
        return [_TEST_SIDE // math.isqrt(cells) for cells in added]

    def _compute(self, pixels: np.ndarray, scale: float) -> Any:
        largest, smallest = max(self._patches), min(self._patches)
        height, width = (max(1, round(side * scale / largest)) * largest for side in pixels.shape[:2])
        grids = []
        for layer, patch in zip(self._layers(resized(pixels, height, width)), self._patches, strict=True):
            rows, columns = height // patch, width // patch
            grid = layer[-rows * columns :].reshape(rows, columns, -1)
            grids.append(grid.repeat(patch // smallest, axis=0).repeat(patch // smallest, axis=1))
        return np.concatenate(grids, axis=2)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker loads its own copy, once."""
        return resolve_name("segkit.features.loading:load_features"), (self.name, str(self._device))

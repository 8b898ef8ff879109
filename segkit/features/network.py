"""A pretrained vision network, run by torch and transformers. Neither is imported before it is used."""

import hashlib
import inspect
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Resampling

from segkit._support.archive import digest
from segkit._support.failures import error_line
from segkit.errors import FeatureError, warn
from segkit.features.cells import NO_GRID, locate_cells
from segkit.features.feeding import Feeding, first_releases_feeding, measure_feeding
from segkit.features.hub import PINNED_REVISIONS, WEIGHTS, cached_folders, model_folder
from segkit.features.source import FeatureSource
from segkit.io.resampling import resampled

_INNER_DEPTH = 2 / 3
MISUSES = (ValueError, TypeError, AttributeError, LookupError, RuntimeError)  # what a network raises at a wrong input
ONE_PASS = Lock()  # torch spreads a pass over all cores, so a second beside it would only take memory


@contextmanager
def quietly() -> Iterator[None]:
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


def first_sentence(error: Exception) -> str:
    """These libraries' messages go on with pages of advice for programmers."""
    return textwrap.shorten(error_line(error).partition(". ")[0], 300)


def checked_device(device: str) -> Any:
    import torch

    try:
        return torch.zeros(1, device=device).add(1).cpu().to(device).device
    except Exception as error:  # which kind depends on the device, and on how torch was built
        raise FeatureError(f"torch cannot use the device {device!r}: {first_sentence(error)}") from None


@contextmanager
def memory_of(device: Any, name: str) -> Iterator[None]:
    import torch

    try:
        yield
    except torch.OutOfMemoryError:
        raise FeatureError(f"the device {device} has too little free memory for {name}") from None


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


def whole_model(kind: Any, name: str, folder: Path, config: Any = None) -> Any:
    """`kind` is a class of transformers."""
    model, outcome = kind.from_pretrained(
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


def _load_model(name: str, folder: Path, config: Any) -> Any:
    import transformers

    model = whole_model(transformers.AutoModel, name, folder, config)
    for module in model.modules():
        if "always_partition" in inspect.signature(module.forward).parameters:
            module.register_forward_pre_hook(_always_partition, with_kwargs=True)
    return model


def _always_partition(module: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> tuple[Any, Any]:
    """Swin's layers would otherwise shrink their windows to fit a small image, and never enlarge them again."""
    place = list(inspect.signature(module.forward).parameters).index("always_partition")
    if place < len(arguments):
        return (*arguments[:place], True, *arguments[place + 1 :]), options
    return arguments, options | {"always_partition": True}


def weight_hashes(folder: Path) -> list[str]:
    """Of the numbers alone, so that a copy which names or divides them otherwise is still the same network."""
    from safetensors import safe_open

    hashes = []
    for path in folder.glob(WEIGHTS):
        with safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118, since the file is no dict
                hashes.append(hashlib.sha256(file.get_tensor(key).float().numpy().data).hexdigest())
    return sorted(hashes)


class _Version(NamedTuple):
    """One set of weights, and one way to feed them."""

    folder: Path
    feeding: Feeding
    is_feeding_known: bool
    weights: str  # a hash of both


def _versions(name: str, location: str) -> Iterator[_Version]:
    """The one to use comes first. A model may have been trained with any of the others."""
    for folder in dict.fromkeys([model_folder(location, with_weights=True), *cached_folders(location)]):
        hashes, measured = weight_hashes(folder), measure_feeding(name, folder)
        for feeding in (measured or Feeding.stated_in({}), first_releases_feeding(folder)):
            yield _Version(folder, feeding, measured is not None, digest([*hashes, *feeding.hashed_parts()]))


class NetworkSource(FeatureSource):
    """Two layers of a transformer or a convolutional network, side by side.

    The last knows best what a thing is. One at two thirds of the depth knows better where it ends.
    """

    def __init__(self, name: str, location: str, device: str, wanted: str | None = None) -> None:
        """`wanted` is the `weights` of a trained model. They are taken if they can be found."""
        from safetensors import SafetensorError

        self.name, self.device, self._wanted = name, checked_device(device), wanted
        try:
            with quietly():
                _vision_config(name, model_folder(location, with_weights=False))  # before any weights are downloaded
                versions = _versions(name, location)
                usual = next(versions)
                version = next((each for each in chain([usual], versions) if wanted in (None, each.weights)), usual)
                self._model = _load_model(name, version.folder, _vision_config(name, version.folder)).to(self.device)
                self._feeding, self.weights = version.feeding, version.weights
                self._cells = locate_cells(name, self._layers)
        except FeatureError:
            raise
        except (OSError, ImportError, SafetensorError, *MISUSES) as error:
            raise FeatureError(f"{name} cannot be used as a vision backbone: {first_sentence(error)}") from None
        if not version.is_feeding_known and location not in PINNED_REVISIONS:
            message = f"{name} comes without its image processor, so ImageNet's normalisation is assumed"
            warn(f"{message}: save the processor with it")

    def _layers(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Each as (tokens, channels) or as (rows, columns, channels)."""
        import torch

        batch = torch.from_numpy(self._feeding.applied_to(pixels)).permute(2, 0, 1)[None]
        # Some transformers take other sizes than they were trained on only when asked to.
        asking = {"interpolate_pos_encoding"} & inspect.signature(self._model.forward).parameters.keys()
        with ONE_PASS, torch.inference_mode():
            with memory_of(self.device, self.name):
                output = self._model(batch.to(self.device), output_hidden_states=True, **dict.fromkeys(asking, True))
            if not getattr(output, "hidden_states", None):
                raise FeatureError(f"{self.name} is no vision backbone: {NO_GRID}")
            inner = output.hidden_states[round(_INNER_DEPTH * (len(output.hidden_states) - 1))]
            layers = [
                each[0].movedim(0, 2) if each.ndim == 4 else each[0] for each in (inner, output.last_hidden_state)
            ]
            return [torch.nn.functional.layer_norm(layer, layer.shape[-1:]).cpu().numpy() for layer in layers]

    def _compute(self, pixels: np.ndarray, scale: float) -> Any:
        patches = [cells.patch for cells in self._cells]
        largest, smallest = max(patches), min(patches)
        height, width = (max(1, round(side * scale / largest)) * largest for side in pixels.shape[:2])
        try:
            layers = self._layers(resampled(pixels, (height, width), Resampling.BICUBIC))
        except FeatureError:
            raise
        except MISUSES as error:
            raise FeatureError(f"{self.name} cannot take {width} x {height} pixels: {first_sentence(error)}") from None
        grids = []
        for layer, cells in zip(layers, self._cells, strict=True):
            grid, zoom = cells.grid(self.name, layer, (height, width)), cells.patch // smallest
            grids.append(grid.repeat(zoom, axis=0).repeat(zoom, axis=1))
        return np.concatenate(grids, axis=2)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker loads its own copy, once."""
        return resolve_name("segkit.features.loading:load_network"), (self.name, str(self.device), self._wanted)

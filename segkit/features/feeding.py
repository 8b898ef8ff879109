"""How a network's own image processor turns colours into the numbers that the network was trained on."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from segkit.errors import FeatureError
from segkit.features.hub import CONFIG, PREPROCESSING, PROCESSING

_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_RGB = (0, 1, 2)
_TEST_COLOURS = np.array([[0, 0, 0], [255, 255, 255], [40, 130, 220], [200, 20, 90]], np.uint8)
_TEST_SIDE = 224


class Feeding(NamedTuple):
    normalisation: np.ndarray  # (2, 3): each fed channel's mean and standard deviation, where white is 1
    order: tuple[int, ...] = _RGB  # some networks take blue first

    @classmethod
    def stated_in(cls, settings: dict[str, Any]) -> "Feeding":
        """ImageNet's values stand in for those that the settings lack."""
        rows = [np.broadcast_to(settings.get(name) or usual, 3) for name, usual in _IMAGENET.items()]
        return cls(np.array(rows, np.float32))

    def applied_to(self, pixels: np.ndarray) -> np.ndarray:
        mean, spread = self.normalisation
        return (np.take(pixels, self.order, axis=-1) / np.float32(255) - mean) / spread

    def hashed_parts(self) -> list[Any]:
        return [self.normalisation] if self.order == _RGB else list(self)


def _settings_in(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def first_releases_feeding(folder: Path) -> Feeding:
    """It read only these two settings. What was trained on such features needs them to stay the same."""
    return Feeding.stated_in(_settings_in(folder / PREPROCESSING))


def _processor(folder: Path) -> Any:
    """None if the folder has no settings for one."""
    import transformers

    settings = _settings_in(folder / PROCESSING).get("image_processor") or _settings_in(folder / PREPROCESSING)
    if not settings and "pretrained_cfg" not in _settings_in(folder / CONFIG):  # where timm keeps them
        return None
    try:
        return transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    except (ImportError, ValueError):  # some need torchvision, or their author's code
        if not _IMAGENET.keys() <= settings.keys():
            raise
        steps = ("do_rescale", "rescale_factor", "do_normalize", *_IMAGENET)
        return transformers.ViTImageProcessor(**{name: settings[name] for name in steps if name in settings})


def _processed(processor: Any, colour: np.ndarray) -> np.ndarray:
    """The middle pixel of what it makes of a picture of one colour."""
    picture = Image.new("RGB", (_TEST_SIDE, _TEST_SIDE), tuple(colour.tolist()))
    planes = np.asarray(processor(picture, return_tensors="pt")["pixel_values"], float)
    return planes[..., planes.shape[-2] // 2, planes.shape[-1] // 2].ravel()[:3]


def measure_feeding(name: str, folder: Path) -> Feeding | None:
    """Processors differ in their defaults and their steps, so this watches what one does. None if there is none."""
    if (processor := _processor(folder)) is None:
        return None
    fed = np.array([_processed(processor, colour) for colour in _TEST_COLOURS])
    black, white = fed[:2]
    options = [Feeding.stated_in({key: getattr(processor, key, None) for key in _IMAGENET})]  # exact, if they fit
    if fed.shape == _TEST_COLOURS.shape and (white > black).all():
        measured = np.array([-black, np.ones(3)]) / (white - black)
        options += [Feeding(measured.round(6).astype(np.float32) + 0, order) for order in (_RGB, _RGB[::-1])]
    for feeding in options:
        if np.allclose(feeding.applied_to(_TEST_COLOURS), fed, rtol=1e-3, atol=1e-3):
            return feeding
    raise FeatureError(f"{name} cannot be fed rightly: its image processor does more than scale red, green and blue")

"""Segment Anything 2 (Ravi et al., 2024), run by torch and transformers. Neither is imported before it is used.

Its encoder is slow, and turns an image into an *embedding*. Its decoder is quick, and turns that and a *prompt* of
points or a box into *logits*: a square grid that spans the image, and is positive on the object.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Resampling

from segkit._support.archive import digest
from segkit.errors import FeatureError
from segkit.features.feeding import Feeding
from segkit.features.hub import model_folder
from segkit.features.network import (
    MISUSES,
    ONE_PASS,
    checked_device,
    first_sentence,
    memory_of,
    quietly,
    weight_hashes,
    whole_model,
)
from segkit.io.resampling import resampled

_MODEL_TYPES = ("sam2", "sam2_video")
_REMEMBERED = 6  # embeddings, of 17 MB each
# By a network's weights: which of its three answers is the whole thing. Training decides that.
_WHOLE_ANSWERS = {"4660c18a32346bad77cd": 0}
_LARGEST_LOGIT = 32  # that the decoder takes back


class Prompt(NamedTuple):
    """Places are (row, column), from 0 at the image's top left corner to 1 at the opposite one."""

    points: np.ndarray  # (n, 2)
    is_inside: np.ndarray  # for each point
    corners: np.ndarray | None = None  # (2, 2), of a box
    earlier: np.ndarray | None = None  # logits to improve on


class Answer(NamedTuple):
    logits: np.ndarray
    score: float  # the IoU that the network expects
    may_be_whole: bool = True  # false for those that the network is known to keep for parts


class Sam:
    def __init__(self, name: str, location: str, device: str) -> None:
        import transformers
        from safetensors import SafetensorError

        self.name, self.device = name, checked_device(device)
        try:
            with quietly():
                # Before any weights are downloaded.
                settings, _ = transformers.PreTrainedConfig.get_config_dict(model_folder(location, with_weights=False))
                if (kind := settings.get("model_type")) not in _MODEL_TYPES:
                    raise FeatureError(f"{name} is no SAM 2: its type of model is {kind or 'not stated'}")
                folder = model_folder(location, with_weights=True)
                self._model = whole_model(transformers.Sam2Model, name, folder).to(self.device)
        except FeatureError:
            raise
        except (OSError, ImportError, SafetensorError, *MISUSES) as error:
            raise FeatureError(f"{name} cannot be used as a SAM 2: {first_sentence(error)}") from None
        self._side = self._model.config.prompt_encoder_config.image_size
        self._remembered = lru_cache(_REMEMBERED)(self._encode)
        self.weights = digest(weight_hashes(folder))

    def embed(self, pixels: np.ndarray) -> Any:
        """Of a uint8 picture. The last few are remembered."""
        square = resampled(pixels, (self._side, self._side), Resampling.BILINEAR)
        with ONE_PASS:
            return self._remembered(square.tobytes())

    def _encode(self, square: bytes) -> Any:
        import torch

        pixels = np.frombuffer(square, np.uint8).reshape(self._side, self._side, 3)
        batch = torch.from_numpy(Feeding.stated_in({}).applied_to(pixels)).permute(2, 0, 1)[None]
        with memory_of(self.device, self.name), torch.inference_mode():
            return self._model.get_image_embeddings(batch.to(self.device))

    def decode(self, embedding: Any, prompt: Prompt, *, several: bool) -> list[Answer]:
        """One answer, or with `several` three that are roughly a whole thing, a part of it, and a part of that."""
        import torch

        def in_square(places: np.ndarray) -> np.ndarray:
            """As x and y, which are whole numbers in the middle of a pixel."""
            return (places[:, ::-1] * self._side - 0.5).astype(np.float32)

        given = {}
        if len(prompt.points):
            given = {"input_points": in_square(prompt.points), "input_labels": prompt.is_inside.astype(np.int64)}
        if prompt.corners is not None:
            given["input_boxes"] = in_square(prompt.corners).ravel()
        if prompt.earlier is not None:
            given["input_masks"] = prompt.earlier.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
        tensors = {name: torch.from_numpy(values)[None, None].to(self.device) for name, values in given.items()}
        with memory_of(self.device, self.name), torch.inference_mode():
            output = self._model(image_embeddings=embedding, multimask_output=several, **tensors)
        answers = enumerate(zip(output.pred_masks[0, 0].cpu().numpy(), output.iou_scores[0, 0].tolist(), strict=True))
        return [Answer(*each, _WHOLE_ANSWERS.get(self.weights, index) == index) for index, each in answers]

"""Finding a network's files: in a folder, in Hugging Face's cache, or by downloading them there."""

import errno
import logging
from contextlib import suppress
from pathlib import Path

from segkit.errors import FeatureError

CONFIG, PREPROCESSING, WEIGHTS = "config.json", "preprocessor_config.json", "model*.safetensors"
_ALL = [CONFIG, PREPROCESSING, WEIGHTS, "model.safetensors.index.json"]


def _download(model_id: str, patterns: list[str]) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():
            files = hub.snapshot_download(model_id, allow_patterns=patterns, dry_run=True)
        if WEIGHTS in patterns and (size := sum(file.file_size for file in files if file.will_download)) > 1e5:
            notice = f"Downloading {model_id} ({size / 1e6:,.1f} MB) from Hugging Face to {hub.constants.HF_HUB_CACHE}."
            logging.getLogger("segkit").warning(f"{notice} Later runs reuse it.")
        return Path(hub.snapshot_download(model_id, allow_patterns=patterns))
    except (HFValidationError, RepositoryNotFoundError):
        raise FeatureError(f"no features {model_id!r}: it is no folder, and no model on Hugging Face") from None
    except Exception as error:  # the hub's, or its HTTP library's
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EACCES, errno.EROFS):  # the cache cannot be written
            raise
        raise FeatureError(
            f"{model_id} is not cached, and could not be downloaded from Hugging Face: "
            "check the name and the connection, or give a folder that holds the model"
        ) from None


def model_folder(location: str, *, with_weights: bool) -> Path:
    """Cached weights are never updated, so that models trained with them keep working."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HFValidationError

    folder, needed = Path(location), WEIGHTS if with_weights else CONFIG
    if not folder.is_absolute():
        with suppress(OSError, HFValidationError):
            folder = Path(hub.snapshot_download(location, allow_patterns=_ALL, local_files_only=True))
        if not folder.is_absolute() or not any(folder.glob(needed)):
            folder = _download(location, _ALL if with_weights else [CONFIG])
        elif with_weights and not (folder / PREPROCESSING).exists():  # other programs often fetch the model without it
            with suppress(OSError):
                hub.hf_hub_download(location, PREPROCESSING, revision=folder.name)
    if not any(folder.glob(needed)):
        reason = ", and segkit loads no other weights, since those are pickles" if with_weights else ""
        raise FeatureError(f"{location} has no {needed.replace('*', '')}{reason}")
    return folder

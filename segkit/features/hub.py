"""Finding a network's files: in a folder, in Hugging Face's cache, or by downloading them there."""

import errno
import json
import logging
from contextlib import suppress
from pathlib import Path

from segkit.errors import FeatureError

CONFIG, WEIGHTS = "config.json", "model*.safetensors"
PREPROCESSING, PROCESSING = "preprocessor_config.json", "processor_config.json"  # transformers 5 may save either
_WHOLE_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_ALL = [CONFIG, PREPROCESSING, PROCESSING, WEIGHTS, _INDEX]
# The commits whose weights the shipped models were trained with, and the constants chosen with.
PINNED_REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
}


def _why_not_downloaded(model_id: str, error: Exception) -> str:
    from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError

    causes = (error, error.__cause__)
    if any(isinstance(each, GatedRepoError) for each in causes):
        return f"{model_id} is gated: ask for access at https://huggingface.co/{model_id}, and then run hf auth login"
    if any(isinstance(each, HFValidationError | RepositoryNotFoundError) for each in causes):
        return f"no network {model_id!r}: it is no folder, and no model on Hugging Face that you have access to"
    return (
        f"{model_id} is not cached, and could not be downloaded from Hugging Face: "
        "check the name and the connection, or give a folder that holds the model"
    )


def _download(model_id: str, patterns: list[str]) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.utils import disable_progress_bars

    revision = PINNED_REVISIONS.get(model_id)
    try:
        with disable_progress_bars():
            files = hub.snapshot_download(model_id, revision=revision, allow_patterns=patterns, dry_run=True)
        if WEIGHTS in patterns and (size := sum(file.file_size for file in files if file.will_download)) > 1e5:
            notice = f"Downloading {model_id} ({size / 1e6:,.1f} MB) from Hugging Face to {hub.constants.HF_HUB_CACHE}."
            logging.getLogger("segkit").warning(f"{notice} Later runs reuse it.")
        return Path(hub.snapshot_download(model_id, revision=revision, allow_patterns=patterns))
    except Exception as error:  # the hub's, or its HTTP library's
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EACCES, errno.EROFS):  # the cache cannot be written
            raise
        raise FeatureError(_why_not_downloaded(model_id, error)) from None


def _is_whole(folder: Path) -> bool:
    """A download may have been cut short, and other programs fetch only the files that they need."""
    index = folder / _INDEX
    weights = json.loads(index.read_bytes())["weight_map"].values() if index.is_file() else [_WHOLE_WEIGHTS]
    return all((folder / name).is_file() for name in {CONFIG, *weights})


def cached_folders(location: str) -> list[Path]:
    """The cache has a folder for each commit. These are the whole ones that are or were `main`, oldest first."""
    from huggingface_hub.constants import HF_HUB_CACHE

    if Path(location).is_absolute():
        return []
    cache = Path(HF_HUB_CACHE, f"models--{location.replace('/', '--')}").expanduser().absolute()
    folders = list(filter(_is_whole, cache.glob(f"snapshots/{PINNED_REVISIONS.get(location, '*')}")))
    if location not in PINNED_REVISIONS:
        commits = {path: path.read_text("utf-8") for path in cache.glob("refs/**/*") if path.is_file()}
        of_other_branches = set(commits.values()) - {commits.get(cache / "refs/main")}
        folders = [folder for folder in folders if folder.name not in of_other_branches]
    return sorted(folders, key=lambda folder: min(path.lstat().st_mtime_ns for path in folder.glob(WEIGHTS)))


def _fetch_preprocessing(model_id: str, folder: Path) -> None:
    """Other programs often fetch a model without it."""
    import huggingface_hub as hub

    for name in (PREPROCESSING, PROCESSING):
        if (folder / PREPROCESSING).exists():
            return
        if hub.try_to_load_from_cache(model_id, name, revision=folder.name) is None:  # nor known to be absent
            with suppress(Exception):  # the hub's, or its HTTP library's
                hub.hf_hub_download(model_id, name, revision=folder.name)


def model_folder(location: str, *, with_weights: bool) -> Path:
    """The weights that were cached first stay in use, whatever is published or downloaded later."""
    folder, needed = Path(location), WEIGHTS if with_weights else CONFIG
    if cached := cached_folders(location):
        folder = cached[0]
        if with_weights:
            _fetch_preprocessing(location, folder)
    elif not folder.is_absolute():
        folder = _download(location, _ALL if with_weights else [CONFIG])
    if not any(folder.glob(needed)):
        reason = ", and segkit loads no other weights, since those are pickles" if with_weights else ""
        raise FeatureError(f"{location} has no {needed.replace('*', '')}{reason}")
    return folder

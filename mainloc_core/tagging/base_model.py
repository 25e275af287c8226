"""Find the pretrained model under an adapter. This needs no torch, so a driver can do it early."""

import logging
import os
from importlib.util import find_spec
from pathlib import Path

from mainloc_core.errors import UsageError
from mainloc_core.tagging.config import BaseModel

log = logging.getLogger(__name__)
FOLDER_VARIABLE = "MAINLOC_BASE_MODEL"
_FILES = ("config.json", "vocab.txt", "model.safetensors")


def check_extra() -> None:
    if not find_spec("huggingface_hub"):
        raise UsageError("this model reads with BERT; pip install 'mainloc[accurate]' first")


def base_folder(base: BaseModel) -> Path:
    """A local folder with the model's files. Only files that are not cached are downloaded."""
    check_extra()
    if own := os.environ.get(FOLDER_VARIABLE) or (None if base.revision else base.name):
        return _checked(Path(own).expanduser())
    paths = [_cached_or_downloaded(base, name) for name in _FILES]
    return paths[0].parent


def _cached_or_downloaded(base: BaseModel, name: str) -> Path:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(base.name, name, revision=base.revision)
    if isinstance(cached, str):
        return Path(cached)
    mirror = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
    if mirror:
        # Both may reach the hub's own servers, whatever the mirror.
        constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_TELEMETRY = True
    log.info("Downloading %s of %s", name, base.name)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it would log every retry
    try:
        return Path(hf_hub_download(base.name, name, revision=base.revision, endpoint=mirror))
    except Exception as error:  # the hub's errors have no common class but this
        if constants.HF_HUB_OFFLINE:
            cause, remedy = "while HF_HUB_OFFLINE is set", "Unset it"
        elif mirror:
            cause, remedy = "from the mirror in HF_ENDPOINT", "Check that address or try another"
        else:
            cause, remedy = "from the hub", "Set HF_ENDPOINT to a mirror"
        raise UsageError(
            f"{name} of {base.name} could not be downloaded {cause} ({type(error).__name__}). "
            f"{remedy}, or set {FOLDER_VARIABLE} to a folder with its {', '.join(_FILES)}"
        ) from error


def _checked(folder: Path) -> Path:
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise UsageError(f"the base model's folder {folder} lacks {', '.join(missing)}")
    return folder

"""Which model answers, on what device, and with which of the user's own names."""

import re
from functools import cache
from pathlib import Path

import msgspec
import xxhash

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.own_names import OwnNames
from mainloc_core.model.folder import ModelFolder, model_location
from mainloc_core.storage import Location
from mainloc_core.tagging.base_model import base_folder, check_extra
from mainloc_core.tagging.config import BaseModel

WORKER_NUMBER = "MAINLOC_WORKER"  # an environment variable
DEVICES = ("auto", "cpu", "cuda")
# Raise this when a change of code changes answers, so that output folders are located again.
# The tests pin a sample of answers to it.
ANSWERS_REVISION = 3
_NO_OWN_NAMES = OwnNames()
_COMMENT = re.compile(rb"\n#[^\n]*")


def digest_of(*values: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(values))


class ModelChoice(msgspec.Struct, frozen=True):
    """Where a model is, and how to run it. `label` changes whenever an article's answer may."""

    location: str
    label: str
    is_slow: bool
    device: str = "auto"
    own: OwnNames = _NO_OWN_NAMES
    read_below: float | None = None  # None where there is no cascade
    base: BaseModel | None = None

    @classmethod
    def of(
        cls,
        model: Location = "default",
        device: str = "auto",
        own: OwnNames = _NO_OWN_NAMES,
        read_below: float | None = None,
    ) -> "ModelChoice":
        """Check the model folder, without loading torch."""
        if device not in DEVICES:
            raise UsageError(f"there is no device {device}; give auto, cpu or cuda")
        if read_below is not None and not 0 <= read_below <= 1:
            raise UsageError(f"read_below is {read_below}; give a confidence from 0 to 1")
        location = model_location(model)
        folder = ModelFolder.read(location)
        meta = folder.meta
        if meta.cascade is None:
            read_below = None
        elif read_below is None:
            read_below = meta.cascade.read_below
        base = meta.tagger.base if meta.tagger.encoder == "bert" else None
        if base:
            check_extra()
        if device == "auto" and not folder.is_slow:
            device = "cpu"  # a small network gains nothing from a GPU
        label = label_of(folder, own, read_below)
        return cls(location, label, folder.is_slow, device, own, read_below, base)

    def fetch(self) -> None:
        """Download what the model needs, so that workers on this machine do not each do so."""
        if self.base:
            base_folder(self.base)


def label_of(folder: ModelFolder, own: OwnNames, read_below: float | None) -> str:
    threshold = None if read_below is None else float(read_below)
    digest = digest_of(folder.digest, own, threshold, _tables_digest(), ANSWERS_REVISION)
    return f"{folder.meta.name}@{digest[:8]}"


@cache
def _tables_digest() -> str:
    """Of the gazetteer and the tables of characters, whatever their comments and line ends."""
    digest = xxhash.xxh3_64()
    for path in sorted(Path(__file__).parent.parent.rglob("*.tsv"), key=Path.as_posix):
        digest.update(_COMMENT.sub(b"", b"\n" + path.read_bytes().replace(b"\r", b"")))
    return digest.hexdigest()

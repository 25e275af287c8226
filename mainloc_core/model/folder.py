"""A model folder's files, which can be checked and told apart without loading torch."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import msgspec
import xxhash

from mainloc_core.errors import UsageError
from mainloc_core.model.migration import migrated_meta
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.storage import Location, canonical, filesystem, read_bytes
from mainloc_core.tagging.config import TaggerConfig

FORMAT_VERSION = 3
SHIPPED = Path(__file__).parent.parent / "models"
SHIPPED_NAMES = ("default", "accurate", "paper")
META, TAGGER, RANKER, NAMES = "meta.json", "tagger.safetensors", "ranker.safetensors", "names.json"
QUICK: Final = "quick"

MethodName = Literal["places", "names"]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Cascade(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A quick model answers first, and this one reads only what that is unsure of."""

    quick: Literal["default", "quick"]  # the shipped model, or the one in the subfolder
    read_below: Fraction
    weight: Fraction  # of this model's scores, beside the quick one's


class Meta(msgspec.Struct, frozen=True):
    """`training` records, for the tagger and the ranker, the data used and the scores reached."""

    format_version: int
    name: str
    tagger: TaggerConfig
    method: MethodName
    calibration: tuple[float, float]
    ranker: RankerShape | None = None
    cascade: Cascade | None = None
    training: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if (self.method == "places") != (self.ranker is not None):
            raise ValueError("the method places, and no other, needs `ranker`")
        if self.cascade and (self.tagger.encoder != "bert" or self.method != "places"):
            raise ValueError("a cascade needs the encoder bert and the method places")


def model_location(model: Location) -> str:
    """A shipped model keeps its name, so that each machine finds its own copy."""
    return str(model) if model in SHIPPED_NAMES else canonical(model)


@dataclass(frozen=True)
class ModelFolder:
    """`meta` is as today's format spells it, but keeps the version that the files have."""

    meta: Meta
    files: dict[str, bytes]
    quick: "ModelFolder | None" = None

    @classmethod
    def read(cls, model: str) -> "ModelFolder":
        """`model` is a shipped model's name, or a folder's path or URL."""
        folder = str(SHIPPED / model) if model in SHIPPED_NAMES else canonical(model)
        try:
            files = {META: read_bytes(f"{folder}/{META}")}
            stored = msgspec.json.decode(files[META], type=dict)
            if (version := stored.get("format_version")) not in range(1, FORMAT_VERSION + 1):
                raise ValueError(
                    f"its format version is {version}, and this release reads 1 to {FORMAT_VERSION}"
                )
            meta = msgspec.convert(migrated_meta(stored), Meta)
            files |= {name: read_bytes(f"{folder}/{name}") for name in (TAGGER, RANKER, NAMES)}
        except (OSError, ValueError) as error:
            raise UsageError(
                f"model {model}: {error}. "
                f"Give {', '.join(SHIPPED_NAMES)} or a folder that `train` wrote"
            ) from error
        if meta.cascade is None:
            return cls(meta, files)
        quick = f"{folder}/{QUICK}" if meta.cascade.quick == QUICK else meta.cascade.quick
        return cls(meta, files, cls.read(quick))

    def write(self, location: str) -> None:
        folder = canonical(location)
        filesystem(folder).makedirs(folder, exist_ok=True)
        if self.quick and self.meta.cascade and self.meta.cascade.quick == QUICK:
            self.quick.write(f"{folder}/{QUICK}")
        for name, content in self.files.items():
            filesystem(folder).pipe_file(f"{folder}/{name}", content)

    @cached_property
    def digest(self) -> str:
        """Of all that bears on an answer, which the notes on training do not."""
        digest = xxhash.xxh3_64(
            msgspec.json.encode(msgspec.structs.replace(self.meta, training={}))
        )
        for name in (TAGGER, RANKER, NAMES):
            digest.update(self.files[name])
        return digest.hexdigest() + (self.quick.digest if self.quick else "")

    @property
    def is_slow(self) -> bool:
        """Whether it runs a large network, which is worth a GPU."""
        return self.meta.method == "names" or self.meta.tagger.encoder not in _SMALL_ENCODERS


_SMALL_ENCODERS = ("window", "residual_cnn")

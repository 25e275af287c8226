"""A tagger and a ranker as live networks, loaded from or packed into a model folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import nn

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.lexicon import Aliases
from mainloc_core.model.choice import WORKER_NUMBER
from mainloc_core.model.folder import FORMAT_VERSION, META, NAMES, RANKER, TAGGER, Meta, ModelFolder
from mainloc_core.model.migration import migrate_weights
from mainloc_core.ranking.features import unknown_features
from mainloc_core.ranking.name_method import FeatureWeights, NameMethod
from mainloc_core.ranking.place_method import PlaceMethod, state_size
from mainloc_core.ranking.place_network import PlaceNetwork
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.ranking.usage import NameCounts
from mainloc_core.tagging.engine import Engine
from mainloc_core.tagging.network import TaggerNetwork
from mainloc_core.tagging.tagger import Tagger


@dataclass(frozen=True)
class Model:
    """In a cascade, the tagger is the reader, and the ranker takes the quick model's mentions."""

    meta: Meta
    tagger: Tagger
    ranker: PlaceNetwork | FeatureWeights
    name_counts: NameCounts = field(default_factory=dict)
    quick: "Model | None" = None

    @classmethod
    def load(
        cls, folder: ModelFolder, device: str = "cpu", engine: Engine | None = None
    ) -> "Model":
        """With an `engine`, the tagger's batches are run there."""
        meta, quick = folder.meta, cls.load(folder.quick) if folder.quick else None
        with _checking(folder):
            tagger_weights, weights = (
                safetensors.torch.load(folder.files[name]) for name in (TAGGER, RANKER)
            )
            if meta.ranker:
                sees_tagger = meta.ranker.sees_tagger
                migrate_weights(tagger_weights, weights, meta.format_version, sees_tagger)
            network = TaggerNetwork(meta.tagger, tagger_weights["alphabet"])
            network.load_state_dict(tagger_weights)
            network.fix()
            ranker = new_ranker(meta.ranker, quick.tagger.network if quick else network).eval()
            ranker.load_state_dict(weights)
            counts = msgspec.json.decode(folder.files[NAMES], type=dict[str, tuple[int, int]])
        return cls(meta, Tagger(network, device, engine), ranker, counts, quick)

    @classmethod
    def around(cls, tagger: Tagger, notes: dict[str, Any]) -> "Model":
        """A new tagger with the paper model's ranker, which suits any tagger."""
        paper = cls.load(ModelFolder.read("paper"))
        training = {**paper.meta.training, "tagger": notes}
        meta = msgspec.structs.replace(paper.meta, tagger=tagger.config, training=training)
        return cls(meta, tagger, paper.ranker)

    def with_meta(self, **changes: Any) -> "Model":
        return replace(self, meta=msgspec.structs.replace(self.meta, **changes))

    def packed(self) -> ModelFolder:
        meta = msgspec.structs.replace(self.meta, format_version=FORMAT_VERSION)
        files = {
            TAGGER: _half_precision(self.tagger.network),
            RANKER: _half_precision(self.ranker),
            NAMES: msgspec.json.encode(self.name_counts, order="sorted"),
            META: msgspec.json.format(msgspec.json.encode(meta)) + b"\n",
        }
        return ModelFolder(meta, files, self.quick.packed() if self.quick else None)

    def method(self, aliases: Aliases) -> PlaceMethod | NameMethod:
        """How it answers by itself or, in a cascade, how it answers first."""
        if self.quick:
            return self.quick.method(aliases)
        if isinstance(self.ranker, FeatureWeights):
            return NameMethod(self.tagger, self.ranker, aliases)
        return PlaceMethod(self.tagger, self.ranker, self.name_counts, aliases)


def new_ranker(shape: RankerShape | None, tagger: TaggerNetwork) -> PlaceNetwork | FeatureWeights:
    if shape is None:
        return FeatureWeights()
    if unknown := unknown_features(shape.features):
        raise ValueError(f"this release has no feature {unknown[0]}")
    return PlaceNetwork(shape, state_size(tagger, shape))


def choose_device(wanted: str) -> str:
    """auto, cpu or cuda as a torch device. Workers take GPUs in turn, by number or process id."""
    if wanted != "cpu" and torch.cuda.is_available():
        worker = int(os.environ.get(WORKER_NUMBER, os.getpid()))
        return f"cuda:{worker % torch.cuda.device_count()}"
    if wanted == "cuda":
        raise UsageError("the device is cuda, but torch sees no GPU; use the device auto or cpu")
    return "cpu"


@contextmanager
def _checking(folder: ModelFolder) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, RuntimeError, KeyError, ValueError) as error:
        cause = " ".join(str(error).split())[:300]
        raise UsageError(
            f"model {folder.meta.name} is damaged or does not fit its {META}: {cause}"
        ) from error


def _half_precision(network: nn.Module) -> bytes:
    return safetensors.torch.save(
        {
            name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
            for name, value in network.state_dict().items()
        }
    )

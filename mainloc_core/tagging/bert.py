"""Chinese BERT under a LoRA adapter, as an encoder with one token for each character."""

import json
import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from mainloc_core.arrays import Ints
from mainloc_core.errors import UsageError
from mainloc_core.tagging.base_model import base_folder
from mainloc_core.tagging.config import BaseModel
from mainloc_core.tagging.precision import in_fastest_precision
from mainloc_core.text.folding import BOUNDARY, CODE_COUNT

_ADAPTED = (
    *("attention.self.query", "attention.self.value", "attention.output.dense"),
    *("intermediate.dense", "output.dense"),
)
_ADAPTER_SCALE = 2
_MERGING = threading.Lock()
_READY_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_SPELLINGS = {BOUNDARY: "[SEP]", " ": "[unused1]", "“": '"', "”": '"', "—": "-"}


@cache
def _vocabulary(base: BaseModel) -> dict[str, int]:
    tokens = (base_folder(base) / "vocab.txt").read_text(encoding="utf-8").split("\n")
    return {token: number for number, token in enumerate(tokens)}


def token_ids(base: BaseModel) -> Ints:
    """BERT's number for each folded code. Its padding is 0, as ours is."""
    vocabulary = _vocabulary(base)
    ids = np.full(CODE_COUNT, vocabulary["[UNK]"], dtype=np.int64)
    for character, token in ({token: token for token in vocabulary} | _SPELLINGS).items():
        if len(character) == 1 and ord(character) < CODE_COUNT and token in vocabulary:
            ids[ord(character)] = vocabulary[token]
    return ids


class _LowRank(nn.Module):
    """What the adapter adds to one linear layer. It starts as nothing."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.empty(rank, inputs))
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        nn.init.kaiming_uniform_(self.down, a=math.sqrt(5))

    def forward(self, rows: Tensor) -> Tensor:
        return _ADAPTER_SCALE * (rows @ self.down.T) @ self.up.T

    def as_weight(self) -> Tensor:
        return _ADAPTER_SCALE * self.up @ self.down


class BertEncoder(nn.Module):
    """Only the adapter is among its parameters, so only the adapter is trained and saved.

    BERT itself is loaded at the first use. If `is_fixed` is set by then, the adapter is merged into
    it, in the fastest precision that the device has.
    """

    def __init__(self, base: BaseModel) -> None:
        super().__init__()
        self.base, self.is_fixed = base, False
        self._merged: list[nn.Module] = []  # a list hides it from the parameters
        settings = json.loads((base_folder(base) / "config.json").read_bytes())
        self.size, inner = settings["hidden_size"], settings["intermediate_size"]
        sizes = [*3 * [(self.size, self.size)], (self.size, inner), (inner, self.size)]
        self.adapter = nn.ModuleList(
            _LowRank(inputs, outputs, base.adapter_rank)
            for inputs, outputs in settings["num_hidden_layers"] * sizes
        )

    def forward(self, characters: Tensor) -> Tensor:
        """States [sentences, 1 + length, size], with that of [CLS] first."""
        vocabulary = _vocabulary(self.base)
        tokens = functional.pad(characters, (1, 1))
        tokens[:, 0] = vocabulary["[CLS]"]
        tokens.scatter_(1, (tokens != 0).sum(dim=1, keepdim=True), vocabulary["[SEP]"])
        with self._adapted(characters.device) as bert:
            return bert(tokens, attention_mask=tokens != 0).last_hidden_state[:, :-1].float()

    def _merge(self, device: torch.device) -> nn.Module:
        bert = _load_bert(base_folder(self.base))
        with torch.no_grad():
            for layer, added in zip(_adapted_layers(bert), self.adapter, strict=True):
                assert isinstance(added, _LowRank)
                layer.weight += added.as_weight().cpu()
        return in_fastest_precision(bert, device)

    @contextmanager
    def _adapted(self, device: torch.device) -> Iterator[nn.Module]:
        if self.is_fixed:
            # Autocast would round the merge, and widen every normalisation.
            with torch.autocast(device.type, enabled=False):
                with _MERGING:
                    self._merged = self._merged or [self._merge(device)]
                with sdpa_kernel(_READY_KERNELS):  # cuDNN's is compiled anew for each shape
                    yield self._merged[0]
            return
        bert = _shared_bert(base_folder(self.base)).to(device).train(self.training)
        with ExitStack() as hooks:
            for layer, added in zip(_adapted_layers(bert), self.adapter, strict=True):
                hooks.enter_context(layer.register_forward_hook(partial(_add_low_rank, added)))
            yield bert


def summed_up(states: Tensor, characters: Tensor, rows: Tensor) -> Tensor:
    """The states of some characters, counted row after row; then each row's [CLS] and mean."""
    mask = (characters != 0).unsqueeze(-1)
    means = (states[:, 1:] * mask).sum(dim=1) / mask.sum(dim=1)
    return torch.cat([states[:, 1:].flatten(0, 1).index_select(0, rows), states[:, 0], means])


def _add_low_rank(added: nn.Module, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return output + added(inputs[0])


def _adapted_layers(bert: Any) -> list[nn.Linear]:
    return [block.get_submodule(name) for block in bert.encoder.layer for name in _ADAPTED]


@cache
def _shared_bert(folder: Path) -> Any:
    """While training, an adapter's copies all work over one BERT."""
    return _load_bert(folder)


def _load_bert(folder: Path) -> Any:
    from transformers import BertModel
    from transformers.utils import logging

    logging.set_verbosity_error()  # it would list the pretraining heads that it leaves out
    logging.disable_progress_bar()
    try:
        bert = BertModel.from_pretrained(
            folder, add_pooling_layer=False, use_safetensors=True, local_files_only=True
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UsageError(f"the base model in {folder} is damaged; delete it: {error}") from error
    return bert.float().requires_grad_(False)

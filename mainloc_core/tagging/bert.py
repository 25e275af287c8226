"""Chinese BERT under a LoRA adapter, as an encoder with one token for each character."""

import json
import math
import threading
import warnings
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

from mainloc_core.arrays import Ints
from mainloc_core.errors import UsageError
from mainloc_core.tagging.base_model import base_folder
from mainloc_core.tagging.config import BaseModel
from mainloc_core.text.folding import BOUNDARY, CODE_COUNT

_ADAPTED = (
    *("attention.self.query", "attention.self.value", "attention.output.dense"),
    *("intermediate.dense", "output.dense"),
)
_ADAPTER_SCALE = 2
_MERGING = threading.Lock()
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
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            for layer, added in zip(_adapted_layers(bert), self.adapter, strict=True):
                assert isinstance(added, _LowRank)
                layer.weight += added.as_weight().cpu()
        return _in_fastest_precision(bert, device)

    @contextmanager
    def _adapted(self, device: torch.device) -> Iterator[nn.Module]:
        if self.is_fixed:
            with _MERGING:
                self._merged = self._merged or [self._merge(device)]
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


def _in_fastest_precision(bert: Any, device: torch.device) -> nn.Module:
    bert = bert.to(device).eval()
    if device.type == "cuda":
        return bert.half()
    # Without these instructions bfloat16 is emulated, and eight times slower than float32.
    if getattr(torch.cpu, "_is_avx512_bf16_supported", bool)():
        return bert.bfloat16()
    if "x86" not in torch.backends.quantized.supported_engines:
        return bert
    for name, layer in list(bert.named_modules()):
        if isinstance(layer, nn.Linear):
            bert.set_submodule(name, _EightBitLinear(layer))
    return bert


class _EightBitLinear(nn.Module):
    """Each token is scaled by itself first. One scale for all loses too much to a few outliers."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.bias = layer.bias.data
        layer.register_parameter("bias", None)
        with warnings.catch_warnings(action="ignore"):
            from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

            self.product = quantize_dynamic(
                nn.Sequential(layer), {"0": per_channel_dynamic_qconfig}
            )

    def forward(self, rows: Tensor) -> Tensor:
        scales = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)) + 1e-6
        product = self.product(rows / scales)
        return torch.addcmul(self.bias, product, scales, out=product)

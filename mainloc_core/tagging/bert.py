"""Chinese BERT under a LoRA adapter, as an encoder with one token for each character.

Texts lie end to end with no padding, so a batch costs just what its characters do.
"""

import json
import math
import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from mainloc_core.arrays import Ints, offsets_of, owners, ranges
from mainloc_core.errors import UsageError
from mainloc_core.layers import dropped
from mainloc_core.tagging.base_model import base_folder
from mainloc_core.tagging.config import BaseModel
from mainloc_core.tagging.precision import has_bfloat16, in_fastest_precision
from mainloc_core.text.folding import BOUNDARY, CODE_COUNT

_ADAPTER_SCALE, _ADAPTED_PER_BLOCK, _DROPOUT = 2, 5, 0.1
_MERGING = threading.Lock()
_SPELLINGS = {BOUNDARY: "[SEP]", " ": "[unused1]", "“": '"', "”": '"', "—": "-"}

Attention = Callable[[Tensor], Tensor]  # from [token, 3, head, size] to [token, head, size]
LayerWeights = Callable[[str], dict[str, Tensor]]  # of one layer, by its name in the model's file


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
        return (rows @ self.down.T) @ (_ADAPTER_SCALE * self.up.T)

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
        self._merged: list[_Bert] = []  # a list hides it from the parameters
        settings = _settings(base_folder(base))
        self.size, inner = settings["hidden_size"], settings["intermediate_size"]
        self._depth: int = base.layers or settings["num_hidden_layers"]
        # The query, the value, the attention's output and both feed-forward layers.
        sizes = [*3 * [(self.size, self.size)], (self.size, inner), (inner, self.size)]
        self.adapter = nn.ModuleList(
            _LowRank(inputs, outputs, base.adapter_rank) for inputs, outputs in self._depth * sizes
        )

    def forward(self, characters: Ints, lengths: Ints) -> tuple[Tensor, Tensor]:
        """The states [character, size] of texts laid end to end, and that of each one's [CLS]."""
        vocabulary, device = _vocabulary(self.base), next(self.parameters()).device
        firsts = offsets_of(lengths + 2)[:-1]
        inside = ranges(firsts + 1, lengths)
        tokens = np.full(len(characters) + 2 * len(lengths), vocabulary["[SEP]"])
        tokens[firsts], tokens[inside] = vocabulary["[CLS]"], characters
        if self.is_fixed:
            # Autocast would round the merge, and widen every normalisation.
            with torch.autocast(device.type, enabled=False):
                states = self.merged()(tokens, lengths + 2)
        else:
            is_narrow = torch.is_autocast_enabled(device.type)
            bert = _shared_bert(base_folder(self.base), self._depth, device, is_narrow)
            states = bert.train(self.training)(tokens, lengths + 2, self._by_block())
        inside_rows, first_rows = (torch.from_numpy(at).to(device) for at in (inside, firsts))
        return states.index_select(0, inside_rows).float(), states[first_rows].float()

    @torch.no_grad()
    def merged(self) -> "_Bert":
        with _MERGING:
            if not self._merged:
                device = next(self.parameters()).device
                bert = _Bert(base_folder(self.base), self._depth).to(device).eval()
                for block, adapter in zip(bert.blocks, self._by_block(), strict=True):
                    block.merge(adapter)
                if has_bfloat16(device):
                    bert.attention_precision = torch.bfloat16
                self._merged.append(in_fastest_precision(bert, device))
        return self._merged[0]

    def _by_block(self) -> list[list[_LowRank]]:
        layers = [layer for layer in self.adapter if isinstance(layer, _LowRank)]
        starts = range(0, len(layers), _ADAPTED_PER_BLOCK)
        return [layers[start : start + _ADAPTED_PER_BLOCK] for start in starts]


class _Block(nn.Module):
    def __init__(self, weights: LayerWeights, heads: int, epsilon: float) -> None:
        super().__init__()
        self._heads = heads
        parts = [weights(f"attention.self.{name}") for name in ("query", "key", "value")]
        joined = {name: torch.cat([part[name] for part in parts]) for name in ("weight", "bias")}
        self.before_attention = _linear(joined)
        self.after_attention = _linear(weights("attention.output.dense"))
        self.first_norm = _norm(weights("attention.output.LayerNorm"), epsilon)
        self.widen = _linear(weights("intermediate.dense"))
        self.narrow = _linear(weights("output.dense"))
        self.second_norm = _norm(weights("output.LayerNorm"), epsilon)

    def merge(self, adapter: Sequence[_LowRank]) -> None:
        query, _, value = self.before_attention.weight.chunk(3)
        others = (self.after_attention.weight, self.widen.weight, self.narrow.weight)
        for weight, added in zip((query, value, *others), adapter, strict=True):
            weight += added.as_weight()

    def forward(self, states: Tensor, attend: Attention, adapter: Sequence[_LowRank]) -> Tensor:
        """An adapter that is not merged is applied beside each layer."""

        def adapted(number: int, rows: Tensor, result: Tensor) -> Tensor:
            return result + adapter[number](rows) if adapter else result

        parts = self.before_attention(states).unflatten(1, (3, -1))
        if adapter:
            query, key, value = parts.unbind(1)
            parts = torch.stack([adapted(0, states, query), key, adapted(1, states, value)], dim=1)
        mixed = attend(parts.unflatten(2, (self._heads, -1))).flatten(1)
        mixed = adapted(2, mixed, self.after_attention(mixed))
        states = self.first_norm(states + dropped(mixed, _DROPOUT, self.training))
        wide = functional.gelu(adapted(3, states, self.widen(states)))
        narrow = adapted(4, wide, self.narrow(wide))
        return self.second_norm(states + dropped(narrow, _DROPOUT, self.training))


class _Bert(nn.Module):
    """The first `depth` blocks of a pretrained BERT."""

    def __init__(self, folder: Path, depth: int) -> None:
        super().__init__()
        settings = _settings(folder)
        heads, epsilon = settings["num_attention_heads"], settings.get("layer_norm_eps", 1e-12)
        try:
            with safe_open(folder / "model.safetensors", "pt") as file:
                self.words, self.positions, types = (
                    nn.Parameter(_layer(file, "embeddings", f"{name}_embeddings")["weight"])
                    for name in ("word", "position", "token_type")
                )
                self.positions.data += types[0].data
                self.norm = _norm(_layer(file, "embeddings", "LayerNorm"), epsilon)
                self.blocks: Any = nn.ModuleList(
                    _Block(partial(_layer, file, f"encoder.layer.{number}"), heads, epsilon)
                    for number in range(depth)
                )
        except (OSError, KeyError, SafetensorError) as error:
            raise UsageError(
                f"the base model in {folder} is damaged; delete it: {error}"
            ) from error
        self.requires_grad_(False)
        self.attention_precision = torch.float32

    def forward(
        self, tokens: Ints, lengths: Ints, adapter: Sequence[Sequence[_LowRank]] = ()
    ) -> Tensor:
        device, columns = self.words.device, ranges(np.zeros_like(lengths), lengths)
        words, positions = (torch.from_numpy(ids).to(device) for ids in (tokens, columns))
        states = self.norm(self.words[words] + self.positions[positions])
        attend: Attention = partial(_attend_one_by_one, lengths.tolist(), self.attention_precision)
        if device.type != "cpu":
            cells = torch.from_numpy(owners(lengths) * lengths.max() + columns).to(device)
            mask = torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]).to(device)
            attend = partial(_attend_together, cells, mask)
        for number, block in enumerate(self.blocks):
            states = block(states, attend, adapter[number] if adapter else ())
        return states


def _attend_one_by_one(lengths: list[int], precision: torch.dtype, parts: Tensor) -> Tensor:
    """On a CPU this beats torch's own kernel, and a text's states never depend on its batch."""
    mixed = []
    for text in parts.to(precision).split(lengths):
        query, key, value = text.permute(1, 2, 0, 3).contiguous()  # each is [head, token, size]
        scores = (query / math.sqrt(query.shape[-1])) @ key.transpose(1, 2)
        mixed.append((scores.softmax(dim=-1) @ value).transpose(0, 1))
    return torch.cat(mixed).to(parts.dtype)


def _attend_together(cells: Tensor, mask: Tensor, parts: Tensor) -> Tensor:
    """`cells` says where each token lies in `mask`, which is [text, longest length]."""
    padded = parts.new_zeros(mask.numel(), *parts.shape[1:]).index_copy_(0, cells, parts)
    query, key, value = padded.unflatten(0, mask.shape).permute(2, 0, 3, 1, 4)
    # cuDNN's kernel is compiled anew for each shape.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        mixed = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
    return mixed.transpose(1, 2).flatten(0, 1).index_select(0, cells)


def _settings(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "config.json").read_bytes())


def _layer(file: Any, part: str, name: str) -> dict[str, Tensor]:
    """Files differ in their prefix, and older ones say gamma and beta for weight and bias."""
    found = {}
    for key in file.keys():  # noqa: SIM118 (not a dict)
        layer, _, role = key.removeprefix("bert.").rpartition(".")
        if layer == f"{part}.{name}":
            role = {"gamma": "weight", "beta": "bias"}.get(role, role)
            found[role] = file.get_tensor(key).to(torch.float32, copy=True)
    return found


def _linear(weights: dict[str, Tensor]) -> nn.Linear:
    outputs, inputs = weights["weight"].shape
    layer = nn.Linear(inputs, outputs, device="meta")
    layer.load_state_dict(weights, assign=True)
    return layer


def _norm(weights: dict[str, Tensor], epsilon: float) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(weights["weight"]), epsilon)
    layer.load_state_dict(weights)
    return layer


@cache
def _shared_bert(folder: Path, depth: int, device: torch.device, is_narrow: bool) -> _Bert:
    """While training, an adapter's copies all work over one BERT."""
    bert = _Bert(folder, depth).to(device)
    for layer in bert.modules():
        if is_narrow and isinstance(layer, nn.Linear):
            layer.bfloat16()  # once, where autocast would do so at every step
    return bert

"""The tagging network: embeddings, one encoder, and a CRF or softmax head."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchcrf import CRF

from mainloc_core.arrays import Ints
from mainloc_core.layers import dropped
from mainloc_core.tagging.bert import BertEncoder
from mainloc_core.tagging.config import TaggerConfig
from mainloc_core.tagging.decoding import viterbi
from mainloc_core.tagging.dictionary import MATCH_BITS
from mainloc_core.tagging.encoders import Window, build_encoder
from mainloc_core.tagging.reader import Passages, Projection
from mainloc_core.tagging.tags import legal_moves, tag_count

PADDING, UNKNOWN, FIRST_CHARACTER = 0, 1, 2
_BIGRAM_MULTIPLIER = 40_503
_FORBIDDEN = -1e4
_HEAD_START = 4.0


class Inputs(NamedTuple):
    """Character ids, places in words and dictionary matches: [sentences, length], padded with 0."""

    characters: Tensor
    segments: Tensor | None = None
    matches: Tensor | None = None

    @classmethod
    def of(cls, columns: Mapping[str, Ints], device: torch.device) -> "Inputs":
        return cls(**{name: torch.from_numpy(ids).to(device) for name, ids in columns.items()})

    @property
    def mask(self) -> Tensor:
        return self.characters != PADDING


class TaggerNetwork(nn.Module):
    alphabet: Tensor

    def __init__(self, config: TaggerConfig, alphabet: Tensor) -> None:
        """`alphabet` holds the code of each character that has a vector of its own."""
        super().__init__()
        self.config = config
        self.is_fixed = False
        self.register_buffer("alphabet", alphabet)
        self.characters = nn.Embedding(FIRST_CHARACTER + len(alphabet), config.character_size)
        self.segments = nn.Embedding(5, config.segment_size) if config.segment_size else None
        self.bigrams = None
        if config.bigram_size:
            self.bigrams = nn.Embedding(config.bigram_buckets, config.bigram_size)
            nn.init.zeros_(self.bigrams.weight)
        self.matches = (
            nn.Linear(MATCH_BITS, config.dictionary_size) if config.dictionary_size else None
        )
        self.encoder = (
            BertEncoder(config.base) if config.encoder == "bert" else build_encoder(config)
        )
        self.projection = None
        if config.projection_size:
            self.projection = Projection(self.encoder.size, config.projection_size)
        tags = tag_count(len(config.types))
        self.output = _output_layers(config, self.encoder.size, tags)
        self.crf = _new_crf(tags) if config.head == "crf" else None

    def fix(self, is_fixed: bool = True) -> None:
        """Say that the weights will not change, so that they may be rearranged for speed."""
        self.is_fixed = is_fixed
        if isinstance(self.encoder, BertEncoder):
            self.encoder.is_fixed = is_fixed

    def encode(self, inputs: Inputs) -> Tensor:
        """States [sentences, length, encoder size]."""
        if isinstance(self.encoder, BertEncoder):
            characters, mask = inputs.characters.cpu().numpy(), inputs.mask.cpu().numpy()
            states, _ = self.encoder(characters[mask], mask.sum(axis=1))
            return states.new_zeros(*mask.shape, states.shape[1]).index_put((inputs.mask,), states)
        return self.encoder(self._embed(inputs), inputs.mask.unsqueeze(-1).float())

    def read(self, passages: Passages) -> Tensor:
        assert self.projection is not None
        return self.projection(self.encoder, passages)

    def encode_centres(self, windows: Tensor) -> Tensor:
        """The window encoder's state for each row of ids, which has one more before its window."""
        assert isinstance(self.encoder, Window)
        return self.encoder.centres(self._embed(Inputs(windows))[:, 1:])

    def pair_ids(self, firsts: Tensor, seconds: Tensor) -> Tensor:
        return torch.add(seconds, firsts, alpha=_BIGRAM_MULTIPLIER) % self.config.bigram_buckets

    def _embed(self, inputs: Inputs) -> Tensor:
        parts = [self.characters(inputs.characters)]
        if self.segments is not None:
            parts.append(self.segments(inputs.segments))
        if self.bigrams is not None:
            previous = functional.pad(inputs.characters, (1, -1))
            parts.append(self.bigrams(self.pair_ids(previous, inputs.characters)))
        if self.matches is not None and inputs.matches is not None:
            bits = torch.arange(MATCH_BITS, device=inputs.matches.device)
            parts.append(self.matches((inputs.matches.unsqueeze(-1) >> bits & 1).float()))
        return self._drop(torch.cat(parts, dim=-1).mul_(inputs.mask.unsqueeze(-1).float()))

    def forward(self, inputs: Inputs) -> Tensor:
        """Tag scores [sentences, length, tags]."""
        return self.output(self._drop(self.encode(inputs))).float()

    def loss(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The negative log likelihood of the tags, summed over the sentences."""
        if self.crf is None:
            return functional.cross_entropy(scores[mask], tags[mask], reduction="sum")
        return -self.crf(scores, tags, mask)

    def decode(self, scores: Tensor, mask: Tensor) -> Tensor:
        """The best tags. With a CRF they always form whole entities."""
        if self.crf is None:
            return scores.argmax(dim=-1)
        learned = (self.crf.start_transitions, self.crf.transitions, self.crf.end_transitions)
        opening, moves, closing = (
            weights.masked_fill(~torch.from_numpy(legal).to(weights.device), _FORBIDDEN)
            for weights, legal in zip(learned, legal_moves(scores.shape[-1]), strict=True)
        )
        return viterbi(scores, mask, opening, moves, closing)

    def _drop(self, values: Tensor) -> Tensor:
        return dropped(values, self.config.dropout, self.training)


def _output_layers(config: TaggerConfig, size: int, tags: int) -> nn.Sequential:
    hidden = [nn.Linear(size, config.lstm_size), nn.Tanh()] if config.encoder == "bilstm" else []
    last = nn.Linear(config.lstm_size if hidden else size, tags)
    # Most characters are outside. An iterated CNN that must learn this blows up in doing so.
    last.bias.data[0] = _HEAD_START
    return nn.Sequential(*hidden, last)


def _new_crf(tags: int) -> CRF:
    crf = CRF(tags, batch_first=True)
    _, legal, _ = legal_moves(tags)
    crf.transitions.data[~torch.from_numpy(legal)] = -_HEAD_START
    return crf

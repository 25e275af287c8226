"""BERT as a reader: from a passage of each article to a short vector for it and each mention."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mainloc_core.arrays import Ints, offsets_of
from mainloc_core.layers import Dense, dropped
from mainloc_core.tagging.bert import BertEncoder

_DROPOUT, _SCALE = 0.2, 0.25


class Passages(NamedTuple):
    """What is read of some articles."""

    characters: Ints  # BERT's ids, article after article
    lengths: Ints  # [article]
    edges: Ints  # [mention, 2]: where its ends are in its article's passage, or -1 if outside
    mention_counts: Ints  # [article]

    @classmethod
    def joined(cls, several: Sequence["Passages"]) -> "Passages":
        return cls(*map(np.concatenate, zip(*several, strict=True)))

    @property
    def vector_count(self) -> int:
        return len(self.lengths) + len(self.edges)

    def in_batches(self, size: int) -> Iterator["Passages"]:
        """Whole articles, in order, with about `size` characters in each batch."""
        characters, mentions = offsets_of(self.lengths), offsets_of(self.mention_counts)
        firsts = np.flatnonzero(np.diff(characters[:-1] // size, prepend=-1)).tolist()
        for first, last in zip(firsts, [*firsts[1:], len(self.lengths)], strict=True):
            yield Passages(
                self.characters[characters[first] : characters[last]],
                self.lengths[first:last],
                self.edges[mentions[first] : mentions[last]],
                self.mention_counts[first:last],
            )


class CloseReading(NamedTuple):
    mentions: Tensor  # [mention, width]
    articles: Tensor  # [article, width]

    @classmethod
    def of(cls, vectors: Tensor, mention_counts: Ints) -> "CloseReading":
        """From what `Projection` gives."""
        is_article = np.zeros(len(vectors), dtype=bool)
        is_article[offsets_of(mention_counts + 1)[:-1]] = True
        rows = (torch.from_numpy(np.flatnonzero(chosen)) for chosen in (~is_article, is_article))
        return cls(*(vectors.index_select(0, each.to(vectors.device)) for each in rows))


class Projection(nn.Module):
    """Shortens BERT's states on its own device, so that little has to leave a GPU."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.mention = Dense(2 * size + 1, width)  # both ends, or zeros and a 1 if it is not read
        self.article = Dense(2 * size, width)  # [CLS] and the mean

    def forward(self, encoder: BertEncoder, passages: Passages) -> Tensor:
        """[vector, width]: each article's, followed by those of its mentions."""
        states, first_states = encoder(passages.characters, passages.lengths)
        device, counts = states.device, passages.mention_counts

        def tensor(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device)

        starts = offsets_of(passages.lengths)[:-1]
        rows = passages.edges.clip(0) + np.repeat(starts, counts)[:, None]
        unread = tensor(passages.edges[:, :1] < 0).float()
        ends = states.index_select(0, tensor(rows.ravel())).view(len(rows), 2 * encoder.size)
        every = torch.arange(len(states), device=device)
        means = functional.embedding_bag(every, states, tensor(starts), mode="mean")
        with torch.autocast(device.type, enabled=False):
            articles = self.article(self._damped(first_states, means))
            mentions = self.mention(self._damped(ends * (1 - unread), unread))
        owners = np.r_[np.arange(len(counts)), np.repeat(np.arange(len(counts)), counts)]
        return torch.cat([articles, mentions])[tensor(np.argsort(owners, kind="stable"))]

    def _damped(self, *parts: Tensor) -> Tensor:
        return dropped(_SCALE * torch.cat(parts, dim=1), _DROPOUT, self.training)

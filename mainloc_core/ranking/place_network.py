"""Score places: read each mention, let it vote, and compare places up and down the tree."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mainloc_core.gazetteer.names import KINDS
from mainloc_core.ranking.place_inputs import NGRAM_BUCKETS, PLACE_TYPES, Groups, PlaceInputs

_WIDTH, _VOTES, _NGRAM_SIZE = 48, 16, 16
_ARTICLE_NUMBERS, _MENTION_NUMBERS, _READING_NUMBERS, _CANDIDATE_NUMBERS = 27, 23, 11, 5
_ROW_STEP, _ROWS_WORTH_COPYING = 64, 512

_NGRAM_DROPOUT, _TOPIC_DROPOUT, _STATE_DROPOUT, _CANDIDATE_DROPOUT = 0.8, 0.3, 0.3, 0.1


class Dense(nn.Linear):
    """Rows are padded to whole blocks, so that each is rounded the same way in any batch."""

    def forward(self, rows: Tensor) -> Tensor:
        if self.training:
            return super().forward(rows)
        whole = 0 if len(rows) < _ROWS_WORTH_COPYING else len(rows) - len(rows) % _ROW_STEP
        rest = super().forward(functional.pad(rows[whole:], (0, 0, 0, -len(rows) % _ROW_STEP)))
        rest = rest[: len(rows) - whole]
        return torch.cat([super().forward(rows[:whole]), rest]) if whole else rest


def pool(values: Tensor, groups: Groups, mode: str, weights: Tensor | None = None) -> Tensor:
    return functional.embedding_bag(
        groups.rows,
        values,
        groups.offsets.to(groups.rows.dtype),
        mode=mode,
        per_sample_weights=weights,
    )


def take(values: Tensor, rows: Tensor) -> Tensor:
    return values.index_select(0, rows)


class PlaceNetwork(nn.Module):
    def __init__(self, state_size: int) -> None:
        super().__init__()
        self.ngrams = nn.Parameter(torch.zeros(NGRAM_BUCKETS, _NGRAM_SIZE))
        self.article = Dense(2 * _NGRAM_SIZE + _ARTICLE_NUMBERS, _WIDTH)
        self.states = Dense(state_size, _WIDTH)
        self.mention = Dense(_MENTION_NUMBERS, _WIDTH)
        self.reading = Dense(_WIDTH + _READING_NUMBERS, _WIDTH)
        self.kinds = nn.Parameter(torch.zeros(len(KINDS), _WIDTH))
        self.reading_types = nn.Parameter(torch.zeros(PLACE_TYPES, _WIDTH))
        self.votes = Dense(_WIDTH, _VOTES)
        self.belief = Dense(_WIDTH, 2)
        self.candidate_types = nn.Parameter(torch.randn(PLACE_TYPES, _WIDTH) / 4)
        self.candidate = Dense(6 * _VOTES + _WIDTH + _CANDIDATE_NUMBERS, _WIDTH)
        self.topic = Dense(_WIDTH, _WIDTH)
        self.compared = Dense(4 * _WIDTH, _WIDTH)
        self.score = Dense(_WIDTH, 1)
        self.topic_bias = Dense(_WIDTH, PLACE_TYPES)

    def forward(self, inputs: PlaceInputs) -> tuple[Tensor, Tensor]:
        """Each candidate's score, and the strength of each link."""
        articles = self._read_articles(inputs)
        readings, belief = self._read_mentions(inputs)
        votes = _squash(self.votes(readings)) * belief
        candidates = self._count_votes(inputs, votes, readings * belief)
        candidates = candidates + take(self.topic(articles), inputs.candidate_articles)
        candidates = self._drop(candidates.relu(), _CANDIDATE_DROPOUT)
        best_child = pool(candidates, inputs.children, "max")
        around = [
            candidates,
            take(candidates, inputs.parents),
            best_child,
            take(best_child, inputs.roots),
        ]
        scores = self.score(self.compared(torch.cat(around, dim=1)).relu()).squeeze(1)
        scores = (
            scores + self.topic_bias(articles)[inputs.candidate_articles, inputs.candidate_types]
        )
        return scores, take(votes.sum(dim=1), inputs.candidate_readings.rows)

    def _read_articles(self, inputs: PlaceInputs) -> Tensor:
        kept = (
            self._drop(torch.ones(len(inputs.ngrams.rows)), _NGRAM_DROPOUT)
            if self.training
            else None
        )
        sums = pool(self.ngrams, inputs.ngrams, "sum", kept)
        sizes = inputs.ngrams.offsets.diff(append=torch.tensor([len(inputs.ngrams.rows)]))
        words = (sums / (sizes[:, None] + 10).sqrt()).view(-1, 2 * _NGRAM_SIZE)
        words = words * self._drop(torch.ones(len(words), 1), _TOPIC_DROPOUT)
        return self.article(torch.cat([words, inputs.article_numbers], dim=1)).relu()

    def _read_mentions(self, inputs: PlaceInputs) -> tuple[Tensor, Tensor]:
        """Each reading's vector, and the belief that its mention means that place."""
        blocks = (self._drop(block, _STATE_DROPOUT) for block in inputs.mention_states.blocks())
        mentions = torch.cat([self.states(block) for block in blocks])
        mentions = mentions.add_(self.mention(inputs.mention_numbers)).relu_()
        readings = self.reading(
            torch.cat([take(mentions, inputs.reading_mentions), inputs.reading_numbers], dim=1)
        )
        readings += take(self.kinds, inputs.reading_kinds)
        readings = readings.add_(take(self.reading_types, inputs.reading_types)).relu_()
        preference, is_place = self.belief(readings).split(1, dim=1)
        odds = (3 * preference).clamp(-20, 20).exp()
        shares = odds / take(pool(odds, inputs.mention_readings, "sum"), inputs.reading_mentions)
        return readings, shares * _squash(is_place + 1)

    def _count_votes(self, inputs: PlaceInputs, votes: Tensor, readings: Tensor) -> Tensor:
        direct = pool(votes, inputs.candidate_readings, "sum", inputs.link_is_direct)
        total = pool(votes, inputs.candidate_readings, "sum")
        is_root = (inputs.roots == torch.arange(len(total))).unsqueeze(1)
        total = torch.where(is_root, pool(total, inputs.children, "sum"), total)
        direct, total = (4 * direct).log1p(), (4 * total).log1p()
        best_child = pool(total, inputs.children, "max")
        parts = [
            direct,
            total,
            best_child,
            take(total, inputs.parents),
            take(best_child, inputs.parents),
        ]
        parts += [take(total, inputs.roots), pool(readings, inputs.candidate_readings, "max")]
        counted = self.candidate(torch.cat([*parts, inputs.candidate_numbers], dim=1))
        return counted + take(self.candidate_types, inputs.candidate_types)

    def _drop(self, values: Tensor, share: float) -> Tensor:
        return (
            values * (torch.rand_like(values) >= share) / (1 - share) if self.training else values
        )


def _squash(values: Tensor) -> Tensor:
    """The logistic function. torch's own rounds the last few values of a tensor differently."""
    return 1 / (1 + (-values).clamp(max=30).exp())

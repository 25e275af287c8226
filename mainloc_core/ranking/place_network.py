"""Score places: read each mention, let it vote, and compare places up and down the tree."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mainloc_core.gazetteer.names import KINDS
from mainloc_core.layers import Dense, dropped
from mainloc_core.ranking.place_inputs import PLACE_TYPES, REGIONS, Groups, PlaceInputs
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.tagging.reader import CloseReading

PAIR_SIZE = 16
_PAIR_DROPOUT, _TOPIC_DROPOUT, _STATE_DROPOUT, _CANDIDATE_DROPOUT = 0.85, 0.3, 0.2, 0.1
_SUBJECT_START = -4.0  # as log odds: without labels of subjects, it finds none
_UNSEEN_MENTIONS = 0.03  # are trained without their states, as a user's aliases are served


class Outputs(NamedTuple):
    """As `Scores`."""

    main: Tensor
    subject: Tensor
    strengths: Tensor
    shares: Tensor


def pool(values: Tensor, groups: Groups, mode: str, weights: Tensor | None = None) -> Tensor:
    return functional.embedding_bag(
        groups.rows, values, groups.offsets, mode=mode, per_sample_weights=weights
    )


def take(values: Tensor, rows: Tensor) -> Tensor:
    return values.index_select(0, rows)


class PlaceNetwork(nn.Module):
    def __init__(self, shape: RankerShape, state_size: int) -> None:
        super().__init__()
        self.shape = shape
        width, votes, names = shape.width, shape.votes, shape.features
        self.ngrams = nn.Parameter(torch.zeros(shape.pair_buckets, PAIR_SIZE))
        self.article = Dense(2 * PAIR_SIZE + len(names.article), width)
        self.states = Dense(state_size, width) if shape.sees_tagger else None
        self.mention = Dense(len(names.mention), width)
        self.reading = Dense(width + len(names.reading), width)
        self.kinds = nn.Parameter(torch.zeros(len(KINDS), width))
        self.reading_types = nn.Parameter(torch.zeros(PLACE_TYPES, width))
        self.votes = Dense(width, votes)
        self.belief = Dense(width, 2)
        self.candidate_types = nn.Parameter(torch.randn(PLACE_TYPES, width) / 4)
        self.candidate = Dense(6 * votes + width + len(names.candidate), width)
        self.topic = Dense(width, width)
        self.compared = Dense(4 * width, width)
        self.score = Dense(width, 2)  # as the main place, and as one of several subjects
        self.score.bias.data[1] = _SUBJECT_START
        self.topic_bias = Dense(width, PLACE_TYPES)
        if shape.has_reader:
            self.regions = nn.Parameter(torch.zeros(REGIONS, width))

    def forward(
        self, inputs: PlaceInputs, states: Tensor | None, close: CloseReading | None = None
    ) -> Outputs:
        """`states` is [mention, size], from the small tagger."""
        articles = self._read_articles(inputs, close)  # [article, width]
        mentions = self._read_mentions(inputs, states, close)  # [mention, width]
        readings, shares, belief = self._weigh_readings(inputs, mentions)
        votes = _squash(self.votes(readings)) * (belief * inputs.reading_counts)
        candidates = self._count_votes(inputs, votes, readings * belief)  # [candidate, width]
        owners = inputs.candidate_articles
        candidates = candidates.add_(take(self.topic(articles), owners)).relu_()
        candidates = dropped(candidates, _CANDIDATE_DROPOUT, self.training)
        best_child = pool(candidates, inputs.children, "max")
        best_of_all = take(take(best_child, inputs.roots), owners)
        around = [candidates, take(candidates, inputs.parents), best_child, best_of_all]
        main, subject = self.score(self.compared(torch.cat(around, dim=1)).relu_()).unbind(dim=1)
        main = main + self.topic_bias(articles)[owners, inputs.candidate_types]
        if close is not None:
            likeness = take(articles, owners) * take(self.regions, inputs.candidate_regions)
            main = main + likeness.sum(dim=1)
        links = inputs.candidate_readings.rows
        return Outputs(main, subject, take(votes.sum(dim=1), links), take(shares[:, 0], links))

    def _read_articles(self, inputs: PlaceInputs, close: CloseReading | None) -> Tensor:
        pairs, kept = inputs.pairs, None
        if self.training:
            kept = dropped(self.ngrams.new_ones(len(pairs.rows)), _PAIR_DROPOUT, self.training)
        sizes = pairs.offsets.diff(append=pairs.offsets.new_full((1,), len(pairs.rows)))
        words = pool(self.ngrams, pairs, "sum", kept) / (sizes[:, None] + 10).sqrt()
        words = words.view(-1, 2 * PAIR_SIZE)
        words = words * dropped(words.new_ones(len(words), 1), _TOPIC_DROPOUT, self.training)
        articles = self.article(torch.cat([words, inputs.article_numbers], dim=1))
        return (articles if close is None else articles + close.articles).relu()

    def _read_mentions(
        self, inputs: PlaceInputs, states: Tensor | None, close: CloseReading | None
    ) -> Tensor:
        mentions = self.mention(inputs.mention_numbers)
        if self.states is not None and states is not None:
            if self.training:
                is_seen = torch.rand_like(states[:, :1]) >= _UNSEEN_MENTIONS
                states = dropped(states, _STATE_DROPOUT, self.training) * is_seen
            mentions += self.states(states)
        if close is not None:
            mentions += close.mentions
        return mentions.relu_()

    def _weigh_readings(self, inputs: PlaceInputs, mentions: Tensor) -> tuple[Tensor, ...]:
        """Each reading's vector, its share among its mention's, and the belief that it is meant."""
        own = take(mentions, inputs.reading_mentions)
        readings = self.reading(torch.cat([own, inputs.reading_numbers], dim=1))
        readings += take(self.kinds, inputs.reading_kinds)
        readings = readings.add_(take(self.reading_types, inputs.reading_types)).relu_()
        preference, is_place = self.belief(readings).split(1, dim=1)
        odds = (3 * preference).clamp(-20, 20).exp()
        shares = odds / take(pool(odds, inputs.mention_readings, "sum"), inputs.reading_mentions)
        return readings, shares, shares * _squash(is_place + 1)

    def _count_votes(self, inputs: PlaceInputs, votes: Tensor, readings: Tensor) -> Tensor:
        direct = pool(votes, inputs.candidate_readings, "sum", inputs.link_is_direct)
        total = pool(votes, inputs.candidate_readings, "sum")
        everything = take(pool(total, inputs.children, "sum"), inputs.roots)
        total = total.index_copy(0, inputs.roots, everything)
        direct, total = (4 * direct).log1p(), (4 * total).log1p()
        best_child = pool(total, inputs.children, "max")
        parts = [
            *(direct, total, best_child),
            *(take(total, inputs.parents), take(best_child, inputs.parents)),
            take(take(total, inputs.roots), inputs.candidate_articles),
            pool(readings, inputs.candidate_readings, "max"),
            inputs.candidate_numbers,
        ]
        counted = self.candidate(torch.cat(parts, dim=1))
        return counted.add_(take(self.candidate_types, inputs.candidate_types))


def _squash(values: Tensor) -> Tensor:
    """The logistic function. torch's own rounds the last few values of a tensor differently."""
    return 1 / (1 + (-values).clamp(max=30).exp())

"""Our method: find names with the lexicon, let the tagger read each, and rank places."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mainloc_core.arrays import Floats
from mainloc_core.gazetteer.lexicon import Aliases, Lexicon
from mainloc_core.gazetteer.matching import Hits
from mainloc_core.ranking.candidates import Candidates, Scores
from mainloc_core.ranking.features import Facts
from mainloc_core.ranking.finding import MentionFinder
from mainloc_core.ranking.place_inputs import place_inputs
from mainloc_core.ranking.place_network import PlaceNetwork
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.ranking.usage import NameCounts, Usage
from mainloc_core.tagging.network import TaggerNetwork
from mainloc_core.tagging.reader import CloseReading
from mainloc_core.tagging.tagger import Tagger
from mainloc_core.text.articles import ArticleText, GivenArticles

_BEFORE, _AFTER = np.arange(-3, 0), np.arange(5)


@dataclass(frozen=True)
class TaggedReadings:
    facts: Facts
    states: Tensor  # [mention, size]


def scores_of(
    network: PlaceNetwork, tagged: TaggedReadings, close: CloseReading | None = None
) -> Scores:
    outputs = network(place_inputs(tagged.facts, network.shape), tagged.states, close)
    return Scores(*(values.numpy() for values in outputs))


def state_size(tagger: TaggerNetwork, shape: RankerShape) -> int:
    neighbours = len(_BEFORE) + len(_AFTER) if shape.sees_neighbours else 0
    return 2 * tagger.encoder.size + neighbours * tagger.config.character_size


class PlaceMethod:
    def __init__(
        self, tagger: Tagger, network: PlaceNetwork, counts: NameCounts, aliases: Aliases
    ) -> None:
        self.tagger, self.network, self.shape = tagger, network, network.shape
        self.lexicon = Lexicon(aliases)
        self.usage = Usage(counts, self.lexicon)
        self.finder = MentionFinder(self.lexicon, self.shape)

    def tag(self, articles: GivenArticles) -> TaggedReadings:
        readings = self.finder.find(articles)
        text, hits = readings.mentions.text, readings.mentions.hits
        states = self.tagger.edge_states(text, hits.starts, hits.ends).flatten(1)
        if self.shape.sees_neighbours:
            states = torch.cat([states, self._neighbours(text, hits)], dim=1)
        # The user vouches for an alias, however unlike a place it looks.
        states[torch.from_numpy(np.flatnonzero(self.lexicon.is_alias[hits.names]))] = 0
        return TaggedReadings(Facts(readings, self.usage), states)

    def score(self, tagged: TaggedReadings) -> tuple[Candidates, Scores]:
        return tagged.facts.candidates, scores_of(self.network, tagged)

    def place_chances(self, text: ArticleText, hits: Hits) -> Floats:
        """The tagger's belief that each hit is the name of a place, and not of a person, say."""
        opens, closes = self.tagger.place_edges(text, hits.starts, hits.ends)
        # The frame round a one-character form, as in 在沪, is no part of the name.
        is_framed = self.lexicon.is_abbreviation[hits.names]
        chances = np.where(is_framed, np.maximum(opens, closes), np.sqrt(opens * closes))
        return np.where(self.lexicon.is_alias[hits.names], 1, chances)

    def _neighbours(self, text: ArticleText, hits: Hits) -> Tensor:
        around = np.hstack([hits.starts[:, None] + _BEFORE, hits.ends[:, None] + _AFTER])
        part = text.part_at(hits.starts)[:, None]
        ids = self.tagger.ids_at(text, around.clip(text.starts[part] - 1, text.ends[part]))
        return (
            self.tagger.network.characters.weight.detach().cpu()[torch.from_numpy(ids)].flatten(1)
        )

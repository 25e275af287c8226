"""Tong et al.'s method: tag the whole text, rank the distinct names, and complete them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from mainloc_core.arrays import Floats, Ints
from mainloc_core.gazetteer.completion import complete_as_published
from mainloc_core.gazetteer.lexicon import Aliases
from mainloc_core.gazetteer.matching import Hits, NameFinder
from mainloc_core.gazetteer.names import OFFICIAL
from mainloc_core.gazetteer.places import NOWHERE
from mainloc_core.ranking.candidates import FEATURES, Candidates, Links, Scores
from mainloc_core.ranking.mentions import Mentions
from mainloc_core.tagging.tagger import PEOPLE, Tagger
from mainloc_core.text.articles import ArticleText, GivenArticles
from mainloc_core.text.folding import spell


@dataclass(frozen=True)
class CompletedMentions:
    mentions: Mentions
    places: Ints


class NameMethod:
    def __init__(self, tagger: Tagger, network: "FeatureWeights", aliases: Aliases) -> None:
        self.tagger, self.network, self.aliases = tagger, network, aliases
        self._alias_finder = NameFinder(list(aliases))
        self._is_wanted = np.array([kind.upper() not in PEOPLE for kind in tagger.config.types])

    def tag(self, articles: GivenArticles) -> CompletedMentions:
        """The paper makes no use of an outlet or a date."""
        text = ArticleText.tidied(articles.fields)
        folded, numbers = spell(text.codes), dict[str, int]()
        rows = []
        for start, end in self._spans(text):
            name = folded[start:end]
            place = self.aliases[name] if name in self.aliases else complete_as_published(name)
            if place is not None:
                rows.append((start, end, numbers.setdefault(name, len(numbers)), place))
        starts, ends, names, places = np.array(rows, dtype=np.int64).reshape(-1, 4).T
        return CompletedMentions(Mentions(text, Hits(starts, ends, names)), places)

    def candidates(self, tagged: CompletedMentions) -> Candidates:
        """One for each distinct name, in order of appearance, or else one for nowhere."""
        mentions, count = tagged.mentions, len(tagged.mentions)
        _, firsts, group, _ = np.unique_all(mentions.articles * count + mentions.hits.names)
        nameless = np.setdiff1d(np.arange(mentions.article_count), mentions.articles)
        articles = np.r_[mentions.articles[firsts], nameless]
        places = np.r_[tagged.places[firsts], np.full_like(nameless, NOWHERE)]
        order = np.lexsort((np.r_[firsts, nameless], articles))
        owners = np.argsort(order)[group]
        linked = np.argsort(owners, kind="stable")
        links = Links(owners[linked], linked, np.zeros_like(linked), np.full_like(linked, OFFICIAL))
        return Candidates(mentions, articles[order], places[order], links)

    def score(self, tagged: CompletedMentions) -> tuple[Candidates, Scores]:
        candidates, ones = self.candidates(tagged), np.ones(len(tagged.mentions))
        main = self.network(torch.from_numpy(candidates.features).float()).numpy()
        return candidates, Scores(main, np.full_like(main, -np.inf), ones, ones)

    def place_chances(self, text: ArticleText, hits: Hits) -> Floats:
        """Every hit is one that the tagger chose."""
        return np.ones(len(hits.starts))

    def _spans(self, text: ArticleText) -> list[tuple[int, int]]:
        """The tagger's entities, with the user's aliases in place of any that they overlap."""
        entities, own = self.tagger.entities(text), self._alias_finder.find(text.codes)
        next_alias = np.r_[own.starts, len(text.codes)][
            np.searchsorted(own.ends, entities.starts, "right")
        ]
        kept = self._is_wanted[entities.types] & (next_alias >= entities.ends)
        starts, ends = (
            np.r_[entities.starts[kept], own.starts],
            np.r_[entities.ends[kept], own.ends],
        )
        return sorted(zip(starts.tolist(), ends.tolist(), strict=True))


class FeatureWeights(nn.Module):
    """Equation 16. Its bias cancels in the softmax, so there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.ones(len(FEATURES)))

    def forward(self, features: Tensor) -> Tensor:
        frequency, length, position = (features * self.weights).unbind(dim=1)
        return frequency + length + position

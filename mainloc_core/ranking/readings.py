"""The places that each mention may mean, and what the rest of its article says of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mainloc_core.arrays import Flags, Floats, Ints
from mainloc_core.gazetteer.lexicon import Lexicon
from mainloc_core.gazetteer.places import ABROAD, NOWHERE, load_places
from mainloc_core.ranking.candidates import Candidates
from mainloc_core.ranking.mentions import Mentions

# Stories from these two often never name them.
ALWAYS_POSSIBLE = ("香港特别行政区", "台湾省")


@dataclass(frozen=True)
class Links:
    """For each link of the candidates: its reading, and how many levels up the candidate is."""

    readings: Ints
    steps: Ints


class Readings:
    """A reading votes for its place and that place's ancestors, which become the candidates."""

    def __init__(self, mentions: Mentions, lexicon: Lexicon) -> None:
        self.mentions, self.lexicon, self.gazetteer = mentions, lexicon, load_places()
        self.entries, self.owners = lexicon.readings_of(mentions.hits.names)
        self.places = lexicon.places[self.entries]
        self.lineage = self.gazetteer.lineage[self.places]
        self.candidates, self.links = self._link()

    def _link(self) -> tuple[Candidates, Links]:
        size, articles = len(self.gazetteer), np.arange(self.mentions.article_count)
        readings, steps = np.nonzero(self.lineage >= 0)
        linked = (
            self.mentions.articles[self.owners[readings]] * size + self.lineage[readings, steps]
        )
        always = [NOWHERE, ABROAD, *(self.gazetteer.number[path] for path in ALWAYS_POSSIBLE)]
        keys = np.sort(np.r_[linked, (articles[:, None] * size + always).ravel()])
        keys = keys[np.diff(keys, prepend=-1) > 0]
        order = np.argsort(linked * len(linked) + np.arange(len(linked)))
        links = Links(readings[order], steps[order])
        link_candidates = np.searchsorted(keys, linked[order])
        link_mentions = self.owners[links.readings]
        return Candidates(self.mentions, *divmod(keys, size), link_candidates, link_mentions), links

    @cached_property
    def repeats(self) -> tuple[Ints, Flags]:
        """For each mention, how often its article has the name, and whether this is the first."""
        keys = self.mentions.articles * len(self.lexicon.names) + self.mentions.hits.names
        _, firsts, group, counts = np.unique_all(keys)
        return counts[group], firsts[group] == np.arange(len(keys))

    def support(self, weights: Floats) -> Floats:
        """[reading, 3]: the weight of other names within its place, parent and grandparent.

        A mention's weight is shared evenly among its readings.
        """
        share = (weights / self.lexicon.reading_counts[self.mentions.hits.names])[self.owners]
        links, linked = self.links, self.candidates.link_candidates
        within = np.zeros(self.lineage.shape)
        within[links.readings, links.steps] = np.bincount(linked, share[links.readings])[linked]
        own = (share * self.repeats[0][self.owners])[:, None] * self.lexicon.namesakes[self.entries]
        return np.maximum(within - own, 0)

    def in_addresses(self) -> tuple[Flags, Flags]:
        """Which readings come straight after an ancestor, and which just before a descendant."""
        size = len(self.gazetteer)
        keys = self.owners * size + self.places
        close = np.abs(self.mentions.gaps[self.owners]) <= 1
        readings, steps = np.nonzero((self.lineage[:, 1:] >= 0) & close[:, None])
        wanted = (self.owners[readings] - 1) * size + self.lineage[readings, steps + 1]
        nearest = np.searchsorted(keys, wanted)
        found = keys[nearest] == wanted
        follows, leads = np.zeros((2, len(keys)), dtype=bool)
        follows[readings[found]] = leads[nearest[found]] = True
        return follows, leads

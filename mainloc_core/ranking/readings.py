"""The places that each mention may mean, and what the rest of its article says of them.

Pairs of numbers are packed into one key, so that sorting and searching serve as joins. With 3,500
places, the candidate "place 40 in article 2" has the key 2 * 3,500 + 40 = 7,040. Its parent, place
31, is found by searching the sorted keys for 7,031. A reading's key is made likewise from its
mention and its place.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mainloc_core.arrays import Flags, Floats, Ints
from mainloc_core.gazetteer.lexicon import Lexicon
from mainloc_core.gazetteer.places import ABROAD, NOWHERE, load_places
from mainloc_core.ranking.candidates import Candidates, Links
from mainloc_core.ranking.mentions import Mentions

# Stories from these two often never name them.
ALWAYS_POSSIBLE = ("香港特别行政区", "台湾省")


class ScopeWords(NamedTuple):
    """How often each article has words, such as 全省, that say how wide it is."""

    by_group: Ints  # [article, 2, group]: in the heading, and after it
    ours: Ints  # [article]: 我市 and the like


@dataclass(frozen=True)
class Readings:
    """A reading votes for its place and that place's ancestors, which become the candidates."""

    mentions: Mentions
    lexicon: Lexicon
    entries: Ints  # [reading]: of the lexicon
    owners: Ints  # [reading]: its mention; these rise
    homes: Ints  # [article]: the place of its outlet
    years: Ints  # [article]: of publication
    scope_words: ScopeWords

    @cached_property
    def places(self) -> Ints:
        return self.lexicon.places[self.entries]

    @cached_property
    def lineage(self) -> Ints:
        """[reading, 3]: its place, parent and grandparent, with -1 for none."""
        return load_places().lineage.take(self.places, axis=0)

    @cached_property
    def articles(self) -> Ints:
        return self.mentions.articles[self.owners]

    @cached_property
    def counts(self) -> Ints:
        """[mention]: how many readings it has."""
        return np.bincount(self.owners, minlength=len(self.mentions))

    @property
    def candidates(self) -> Candidates:
        return self._linked[0]

    @property
    def link_readings(self) -> Ints:
        return self._linked[1]

    @cached_property
    def _linked(self) -> tuple[Candidates, Ints]:
        gazetteer = load_places()
        size, articles = len(gazetteer), np.arange(len(self.homes))
        cells = np.flatnonzero(self.lineage >= 0)
        linked = self.articles[cells // 3] * size + self.lineage.take(cells)  # [link]
        linked, cells = divmod(np.sort(linked * self.lineage.size + cells), self.lineage.size or 1)
        always = [NOWHERE, ABROAD, *(gazetteer.number[path] for path in ALWAYS_POSSIBLE)]
        at_home = np.maximum(gazetteer.lineage[self.homes], NOWHERE)  # [article, 3]
        unlinked = [(articles[:, None] * size + places).ravel() for places in (always, at_home)]
        keys = np.sort(np.concatenate([linked, *unlinked]))
        keys = keys[np.diff(keys, prepend=-1) > 0]  # [candidate]
        readings, steps = divmod(cells, 3)
        kinds = self.lexicon.kinds[self.entries[readings]]
        links = Links(np.searchsorted(keys, linked), self.owners[readings], steps, kinds)
        return Candidates(self.mentions, *divmod(keys, size), links), readings

    @cached_property
    def name_groups(self) -> tuple[Ints, Ints]:
        """[mention]: a number for its name in its article, and the first mention of that."""
        keys = self.mentions.articles * len(self.lexicon.names) + self.mentions.hits.names
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        return groups, firsts[groups]

    def summed_by_name(self, values: Ints | Flags) -> Ints:
        """[mention]: the sum over the mentions of its name in its article."""
        groups = self.name_groups[0]
        return np.bincount(groups, values).astype(np.int64)[groups]

    @cached_property
    def repeats(self) -> Ints:
        """[mention]: how often its article has the name."""
        return self.summed_by_name(self.mentions.counts)

    def support(self, weights: Floats) -> Floats:
        """[reading, 3]: the weight of other names within its place, parent and grandparent.

        A mention's weight is shared evenly among its plain readings.
        """
        plain_counts = np.maximum(self.lexicon.plain_counts[self.mentions.hits.names], 1)
        share = (weights / plain_counts)[self.owners]
        lent = share * self.mentions.counts[self.owners] * self.lexicon.is_plain[self.entries]
        readings, links = self.link_readings, self.candidates.links
        within = np.zeros(self.lineage.size)
        totals = np.bincount(links.candidates, lent[readings])
        within[3 * readings + links.steps] = totals[links.candidates]
        namesakes = self.lexicon.namesakes.take(self.entries, axis=0)
        own = (share * self.repeats[self.owners])[:, None] * namesakes
        return np.maximum(within.reshape(-1, 3) - own, 0)

    @property
    def is_borne_out(self) -> Flags:
        """[mention]: whether its article has another name within its place or that one's parent."""
        nearby = self.support(np.ones(len(self.mentions)))[:, :2].max(axis=1) >= 0.5
        return np.bincount(self.owners, nearby, len(self.mentions)) > 0

    @cached_property
    def addresses(self) -> tuple[Flags, Flags]:
        close = np.flatnonzero(np.abs(self.mentions.gaps[self.owners]) <= 1)
        gazetteer = load_places()
        keys = self.owners * len(gazetteer) + self.places
        return in_addresses(keys, close, gazetteer.lineage[:, 1:])


def in_addresses(keys: Ints, asked: Ints, ancestors: Ints) -> tuple[Flags, Flags]:
    """Which of the asked readings follow an ancestor's mention, and which readings lead them.

    `keys` are those of all readings, and rise. `ancestors` is [place, n], with -1 for none.
    """
    size = len(load_places())
    mentions, places = divmod(keys[asked], size)
    ancestors = ancestors.take(places, axis=0)
    rows, columns = np.nonzero(ancestors >= 0)
    wanted = (mentions[rows] - 1) * size + ancestors[rows, columns]
    nearest = np.searchsorted(keys, wanted)
    found = keys[nearest] == wanted
    follows, leads = np.zeros((2, len(keys)), dtype=bool)
    follows[asked[rows[found]]] = leads[nearest[found]] = True
    return follows, leads

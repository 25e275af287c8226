"""How names are used in unlabelled news. 合作 is common, yet hardly ever near its prefecture."""

from collections.abc import Iterable, Mapping

import numpy as np

from mainloc_core.arrays import Flags, Floats, owners
from mainloc_core.gazetteer.lexicon import Lexicon
from mainloc_core.gazetteer.names import FORMER, SHORT
from mainloc_core.gazetteer.places import Level, load_places
from mainloc_core.ranking.mentions import Mentions
from mainloc_core.ranking.readings import Readings

# For a name: the articles that have it, and those in which another name bears it out.
NameCounts = Mapping[str, tuple[int, int]]

_FEWEST_ARTICLES = 3
_ORDINARY_TRUST = 0.15


def count_names(batches: Iterable[Mentions], lexicon: Lexicon) -> NameCounts:
    counts = np.zeros((2, len(lexicon.names)), dtype=np.int64)
    for mentions in batches:
        readings = Readings(mentions, lexicon)
        nearby = readings.support(np.ones(len(mentions)))[:, :2].max(axis=1) >= 0.5
        borne_out = np.bincount(readings.owners, nearby, len(mentions)) > 0
        _, first = readings.repeats
        for row, chosen in zip(counts, (first, first & borne_out), strict=True):
            np.add.at(row, mentions.hits.names[chosen], 1)
    seen = np.flatnonzero(counts[0] >= _FEWEST_ARTICLES)
    return {lexicon.names[name]: (int(counts[0, name]), int(counts[1, name])) for name in seen}


class Usage:
    """The counts as arrays by name and by place. A user's alias starts with a clean record."""

    def __init__(self, counts: NameCounts, lexicon: Lexicon) -> None:
        places = load_places()
        known = [name for name in counts if name in lexicon.number]
        table = np.zeros((len(lexicon.names), 2))
        table[[lexicon.number[name] for name in known]] = np.reshape(
            [counts[n] for n in known], (-1, 2)
        )
        table[lexicon.is_alias] = 0
        self.articles: Floats = table[:, 0]
        self.trust: Floats = (table[:, 1] + 1) / (table[:, 0] + 1.5)

        names = owners(lexicon.reading_counts)
        sure = np.where(lexicon.reading_counts == 1, table[:, 1], 0)[names]
        within = np.bincount(
            places.lineage[lexicon.places].ravel() + 1, np.repeat(sure, 3), len(places) + 1
        )
        self.popularity: Floats = np.log1p(within[1:])

        bare_county = np.isin(lexicon.kinds, (SHORT, FORMER)) & (
            places.level[lexicon.places] == Level.COUNTY
        )
        only_that = np.bincount(names, ~bare_county, len(lexicon.names)) == 0
        self.is_ordinary_word: Flags = only_that & (self.trust < _ORDINARY_TRUST)

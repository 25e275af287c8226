"""How names are used in unlabelled news. 合作 is common, yet hardly ever near its prefecture."""

from collections.abc import Iterable, Mapping

import numpy as np

from mainloc_core.arrays import Floats
from mainloc_core.gazetteer.lexicon import Lexicon
from mainloc_core.gazetteer.places import load_places
from mainloc_core.ranking.finding import MentionFinder
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.text.articles import GivenArticles

# For a name: the articles that have it, and those in which another name bears it out.
NameCounts = Mapping[str, tuple[int, int]]

_FEWEST_ARTICLES = 3


def count_names(batches: Iterable[GivenArticles], shape: RankerShape) -> NameCounts:
    lexicon = Lexicon({})
    finder = MentionFinder(lexicon, shape)
    counts = np.zeros((2, len(lexicon.names)), dtype=np.int64)
    for readings in map(finder.find, batches):
        mentions = readings.mentions
        is_first = readings.name_groups[1] == np.arange(len(mentions))
        for row, chosen in zip(counts, (is_first, is_first & readings.is_borne_out), strict=True):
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

        sure = np.where(lexicon.plain_counts == 1, table[:, 1], 0)[lexicon.entry_names]
        lineage = places.lineage[lexicon.places].ravel()
        within = np.bincount(lineage + 1, np.repeat(sure * lexicon.is_plain, 3), len(places) + 1)
        # [place, 3]: for each place of its lineage, the log of the articles that surely name it.
        self.popularity: Floats = np.where(
            places.lineage < 0, 0, np.log1p(within[places.lineage + 1])
        )

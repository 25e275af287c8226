"""Real clauses round the doubtful matches of every name, so that rare names are taught too."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from mainloc_core.gazetteer.places import NOWHERE
from mainloc_core.ranking.finding import MentionFinder
from mainloc_core.text.folding import spell
from mainloc_core.training.lessons import Lesson, given_articles, in_groups

_PER_NAME, _SHORTEST, _REACH = 24, 8, 28
_BREAK = re.compile("[。!?;,\n]")


def clauses_round_names(finder: MentionFinder, articles: Sequence[Lesson]) -> Iterator[Lesson]:
    """Up to a fixed number for each name, from articles in which no other name bears it out."""
    taken = Counter[int]()
    for some in in_groups(articles, 500):
        readings = finder.find(given_articles(some))
        mentions, text = readings.mentions, spell(readings.mentions.text.codes)
        firsts = np.unique(readings.name_groups[1])
        doubtful = firsts[~readings.is_borne_out[firsts]]
        rows = np.stack([*mentions.hits, mentions.articles], axis=1)[doubtful]
        for start, end, name, article in rows.tolist():
            if taken[name] < _PER_NAME:
                before = _BREAK.split(text[max(start - _REACH, 0) : start])[-1]
                clause = before + _BREAK.split(text[start : end + _REACH])[0]
                if len(clause) >= _SHORTEST:
                    taken[name] += 1
                    yield Lesson("", clause, NOWHERE, {}, year=some[article].year)

"""Real clauses round the doubtful matches of every name, so that rare names are taught too."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mainloc_core.gazetteer.places import NOWHERE, data_rows
from mainloc_core.ranking.place_method import PlaceMethod
from mainloc_core.text.folding import spell
from mainloc_core.training.lessons import Lesson, given_articles, in_groups

_PER_NAME, _PER_WORD, _SHORTEST, _REACH = 12, 120, 6, 20
_ORDINARY_WORDS = Path(__file__).with_name("ordinary_words.tsv")
_BREAK = re.compile("[。!?;,\n]")


class Clause(NamedTuple):
    """A name that is nearly always an ordinary word, such as 牡丹, is hidden from the teachers.

    They have seen it swapped into many headlines as a county, and would often take it for one.
    """

    lesson: Lesson
    for_teachers: Lesson


@cache
def ordinary_words() -> list[str]:
    return [word for (row,) in data_rows(_ORDINARY_WORDS) for word in row.split()]


def clauses_round_names(method: PlaceMethod, articles: Sequence[Lesson]) -> Iterator[Clause]:
    """Up to a fixed number for each name, from articles in which no other name bears it out."""
    taken = Counter[int]()
    words = set(ordinary_words())
    for some in in_groups(articles, 500):
        readings = method.finder.find(given_articles(some))
        mentions, text = readings.mentions, spell(readings.mentions.text.codes)
        firsts = np.unique(readings.name_groups[1])
        doubtful = firsts[~readings.is_borne_out[firsts]]
        rows = np.stack([*mentions.hits, mentions.articles], axis=1)[doubtful]
        for start, end, name, article in rows.tolist():
            before = _BREAK.split(text[max(start - _REACH, 0) : start])[-1]
            clause = before + _BREAK.split(text[start : end + _REACH])[0]
            is_word = text[start:end] in words
            most = _PER_WORD if is_word else _PER_NAME
            if taken[name] < most and len(clause) >= _SHORTEST:
                taken[name] += 1
                lesson = Lesson("", clause, NOWHERE, {}, year=some[article].year)
                shown = clause.replace(text[start:end], "某某") if is_word else clause
                yield Clause(lesson, lesson._replace(body=shown))

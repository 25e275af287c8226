"""Real clauses round the matches of every name, so that rare names are taught like common ones."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mainloc_core.gazetteer.names import ABBREVIATED, CUE_KINDS
from mainloc_core.gazetteer.places import NOWHERE
from mainloc_core.ranking.finding import MentionFinder
from mainloc_core.tagging.tagger import PEOPLE, Tagger
from mainloc_core.text.folding import JoinedText, spell
from mainloc_core.training.corpus import Sentence
from mainloc_core.training.lessons import Lesson, given_articles, in_groups

_SHORTEST, _REACH = 8, 28
_PER_NAME = {True: 5, False: 64}  # fewer where it is borne out, as those teach less
_BREAK = re.compile("[。!?;,\n]")


class Clause(NamedTuple):
    text: str
    year: int
    is_borne_out: bool  # by another name in its article, so that it is surely a place


def clauses_round_names(finder: MentionFinder, articles: Sequence[Lesson]) -> Iterator[Clause]:
    """Up to a fixed number for each name, from its first mention in each article."""
    taken = Counter[tuple[int, bool]]()
    for some in in_groups(articles, 500):
        readings = finder.find(given_articles(some))
        mentions, text = readings.mentions, spell(readings.mentions.text.codes)
        firsts = np.unique(readings.name_groups[1])
        columns = (*mentions.hits, mentions.articles, readings.is_borne_out)
        for start, end, name, article, is_borne_out in np.stack(columns).T[firsts].tolist():
            if taken[name, is_borne_out] < _PER_NAME[is_borne_out]:
                before = _BREAK.split(text[max(start - _REACH, 0) : start])[-1]
                clause = before + _BREAK.split(text[start : end + _REACH])[0]
                if len(clause) >= _SHORTEST:
                    taken[name, is_borne_out] += 1
                    yield Clause(clause, some[article].year, bool(is_borne_out))


def tagged_by(tagger: Tagger, clauses: Sequence[Clause]) -> list[Sentence]:
    text = JoinedText.of([clause.text for clause in clauses])
    spans = tagger.entities(text)
    parts = text.part_at(spans.starts)
    rows = (parts, spans.starts - text.starts[parts], spans.ends - text.starts[parts], spans.types)
    sentences = [Sentence(clause.text, []) for clause in clauses]
    for part, start, end, kind in np.stack(rows).T.tolist():
        sentences[part].entities.append((start, end, tagger.config.types[kind]))
    return sentences


def placeless_lessons(
    finder: MentionFinder, clauses: Sequence[Clause], tagged: Sequence[Sentence]
) -> list[Lesson]:
    """The clauses in which neither the tagger nor the article finds a place, whatever matches."""
    lessons = [
        Lesson("", clause.text, NOWHERE, {NOWHERE: 1.0}, {}, year=clause.year)
        for clause, sentence in zip(clauses, tagged, strict=True)
        if not clause.is_borne_out and all(kind in PEOPLE for _, _, kind in sentence.entities)
    ]
    readings = finder.find(given_articles(lessons))
    # A leader or a short form points to a place without being tagged as one.
    is_cue = np.isin(readings.lexicon.kinds[readings.entries], [*CUE_KINDS, ABBREVIATED])
    with_cues = set(readings.articles[is_cue].tolist())
    return [lesson for number, lesson in enumerate(lessons) if number not in with_cues]

"""A lesson with its names marked, so that they can be rewritten."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mainloc_core.gazetteer.names import KindByPlace
from mainloc_core.ranking.finding import MentionFinder
from mainloc_core.text.folding import spell
from mainloc_core.training.lessons import Lesson, given_articles


class Mark(NamedTuple):
    start: int
    end: int
    readings: KindByPlace


class Marked(NamedTuple):
    """`text` is the title and the body as the model reads them, and the marks do not overlap."""

    lesson: Lesson
    text: str
    marks: list[Mark]

    def rewritten(self, edits: Iterable[tuple[int, int, str]]) -> Lesson:
        """With some spans, which are in order, replaced. It has no title of its own."""
        parts, done = [], 0
        for start, end, new in edits:
            parts += [self.text[done:start], new]
            done = end
        return self.lesson._replace(title="", body="".join([*parts, self.text[done:]]))


def marked_lessons(finder: MentionFinder, lessons: Sequence[Lesson]) -> Iterator[Marked]:
    found = finder.find(given_articles(lessons))
    readings: dict[int, KindByPlace] = defaultdict(dict)
    columns = (found.owners, found.places, found.lexicon.kinds[found.entries])
    for mention, place, kind in np.stack(columns, axis=1).tolist():
        readings[mention][place] = kind
    text, (hits, stand_ins) = found.mentions.text, found.mentions.in_full()
    articles = found.mentions.articles[stand_ins]
    spans = np.stack([hits.starts, hits.ends]) - text.starts[2 * articles]
    marks: list[list[Mark]] = [[] for _ in lessons]
    for article, start, end, mention in np.vstack([articles, spans, stand_ins]).T.tolist():
        if not marks[article] or marks[article][-1].end <= start:
            marks[article].append(Mark(start, end, readings[mention]))
    bounds = (text.starts[::2], text.ends[1::2])
    for lesson, start, end, own in zip(lessons, *bounds, marks, strict=True):
        yield Marked(lesson, spell(text.codes[start:end]), own)

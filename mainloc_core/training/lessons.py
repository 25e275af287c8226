"""Articles to learn from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mainloc_core.evaluation.labels import Labelled
from mainloc_core.gazetteer.outlets import Outlets
from mainloc_core.gazetteer.own_names import OwnNames
from mainloc_core.text.articles import GivenArticles
from mainloc_core.text.markup import plain_text

Chances = Mapping[int, float]  # by place


class Lesson(NamedTuple):
    """A label gives its best answer the chance 1 and other accepted ones 0. Teachers give any."""

    title: str
    body: str
    home: int
    answers: Chances
    subjects: Chances | None = None  # None where nobody has said
    is_labelled: bool = True
    year: int = 0

    @property
    def best(self) -> int:
        return max(self.answers, key=self.answers.__getitem__)

    def moved(self, new_place: Callable[[int], int]) -> "Lesson":
        def renamed(chances: Chances) -> Chances:
            return {
                new_place(place): chances[place]
                for place in sorted(chances, key=chances.__getitem__)
            }

        subjects = None if self.subjects is None else renamed(self.subjects)
        return self._replace(answers=renamed(self.answers), subjects=subjects)


def lessons_of(articles: Sequence[Labelled]) -> list[Lesson]:
    outlets = Outlets(OwnNames())
    return [
        Lesson(
            plain_text(article.title),
            plain_text(article.body),
            outlets.place_of(article.outlet),
            dict.fromkeys(article.answers, 0.0) | dict.fromkeys(article.answers[:1], 1.0),
            None if article.subjects is None else dict.fromkeys(article.subjects, 1.0),
            year=article.year,
        )
        for article in articles
    ]


def given_articles(lessons: Sequence[Lesson]) -> GivenArticles:
    fields = [field for lesson in lessons for field in (lesson.title, lesson.body)]
    homes = np.array([lesson.home for lesson in lessons], dtype=np.int64)
    return GivenArticles(fields, homes, np.array([lesson.year for lesson in lessons]))


def in_groups(lessons: Sequence[Lesson], size: int) -> Iterator[Sequence[Lesson]]:
    return (lessons[start : start + size] for start in range(0, len(lessons), size))

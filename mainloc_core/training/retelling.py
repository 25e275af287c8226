"""Retell lessons, so that a ranker learns how news names its place, and not which places it names.

A batch is told with other places, with footers and without dates, and gains short items of the
kinds that labelled news has too few of.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from mainloc_core.gazetteer.names import (
    ABBREVIATED,
    COUNTRIES,
    CUE_KINDS,
    KINDS,
    crowded_names,
    known_names,
)
from mainloc_core.gazetteer.places import ABROAD, NOWHERE, Level, load_places
from mainloc_core.ranking.finding import OURS, MentionFinder
from mainloc_core.ranking.usage import NameCounts
from mainloc_core.tagging.segmentation import word_cutter
from mainloc_core.training.clauses import ordinary_words
from mainloc_core.training.footers import Footers
from mainloc_core.training.frames import Frame
from mainloc_core.training.lessons import Chances, Lesson
from mainloc_core.training.marked import Mark, Marked, marked_lessons
from mainloc_core.training.naming import FOREIGN_PLACES, LANDMARKS, ZONES, Naming, divisions_among

# Shares of the lessons.
_SWAPPED, _WITH_FOOTER, _UNDATED, _WITH_OWN_OUTLET, _WITH_ANY_OUTLET = 0.25, 0.12, 0.2, 0.8, 0.1
_HEADLINE, _BRIEF = 45, 400  # at most, in characters
_MEDIA = KINDS.index("media")
_UNSWAPPABLE = {ABBREVIATED, *CUE_KINDS} - {_MEDIA}
_AN_OUTLET = re.compile(r"[^，,。]{0,6}?(?:报|网|新闻|发布|融媒|电视台)")
_CLAUSE = re.compile(r"[^。!?;\n]{6,30}")
_TOWN_ENDINGS = ("", "", "镇", "村", "市", "州", "省", "地区", "岛", "山", "河")
_OUR_OWN = {Level.PROVINCE: "省", Level.CITY: "市", Level.COUNTY: "县"}

Retelling = Callable[[Marked], Lesson | None]


class Reteller:
    def __init__(self, finder: MentionFinder, counts: NameCounts) -> None:
        self._finder, self._counts, self._draw = finder, counts, random.Random()
        self._places, self._footers = load_places(), Footers(self._draw)
        self._naming = Naming(self._draw)
        self._lineage, self._level = self._naming.lineage, self._naming.level
        self._shared_names = [
            name for name, readings in known_names().items() if len(divisions_among(readings)) > 1
        ]
        self._borrowed_names = [
            name
            for name, readings in known_names().items()
            if {*readings.values()} <= {LANDMARKS, ZONES}
            or (name in crowded_names() and name.endswith("区"))
        ]
        self._crowded_names = [name for name in crowded_names() if name in known_names()]
        self._foreign_sounds, self._foreign_looking = _foreign_sounds_and_lookalikes()

    def retold(
        self, lessons: Sequence[Lesson], frames: Sequence[Frame], seed: float
    ) -> list[Lesson]:
        draw = self._draw
        draw.seed(seed)
        batch = list(marked_lessons(self._finder, lessons))
        told = [self._varied(marked) for marked in batch]
        told += (frame.filled(self._naming, self._footers, draw) for frame in frames)
        for marked in batch:
            chosen = (retell for retell, share in self._suited(marked) if draw.random() < share)
            told += filter(None, [retell(marked) for retell in chosen])
        told += self._after_other_openings(batch)
        return [self._as_crawled(lesson) for lesson in told]

    def _suited(self, marked: Marked) -> Iterator[tuple[Retelling, float]]:
        """The further retellings that a lesson allows, and how often to make each."""
        best, is_brief = marked.lesson.best, len(marked.text) <= _BRIEF
        if best == NOWHERE:
            yield self._with_a_name_as_a_word, 0.12
        if marked.lesson.answers[best] < 0.9 or not marked.marks:
            return
        if self._level[best] == Level.COUNTRY and is_brief:
            yield self._with_a_foreign_town, 0.1
        if self._level[best] > Level.PROVINCE:
            yield self._told_at_home, 0.05
            yield self._without_dateline, 0.2
        is_single = len(self._marks_within(marked, best)) == len(marked.marks)
        if self._level[best] >= Level.PROVINCE and is_single and is_brief:
            yield self._told_of_a_shared_name, 0.08
            yield self._with_a_borrowed_name, 0.1
            yield self._told_of_a_crowded_spot, 0.08
            yield self._told_at_home, 0.04
            yield self._told_of_anywhere, 0.6 if len(marked.text) <= _HEADLINE else 0.1
            yield self._bare_name, 0.08

    def _after_other_openings(self, batch: Sequence[Marked]) -> Iterator[Lesson]:
        """A story that keeps naming its place is there, though its first words name another."""
        openings = [each.text for each in batch if each.marks and len(each.text) <= _HEADLINE]
        for marked in batch if openings else ():
            best = marked.lesson.best
            is_insistent = sum(best in mark.readings for mark in marked.marks) >= 4
            if best != NOWHERE and is_insistent and self._draw.random() < 0.1:
                yield marked.rewritten([(0, 0, self._draw.choice(openings) + "。")])

    def _as_crawled(self, lesson: Lesson) -> Lesson:
        footer = self._footers() if self._draw.random() < _WITH_FOOTER else ""
        year = 0 if self._draw.random() < _UNDATED else lesson.year
        return lesson._replace(body=lesson.body + footer, year=year)

    def _varied(self, marked: Marked) -> Lesson:
        draw, lesson = self._draw, marked.lesson
        if draw.random() < _SWAPPED and (swapped := self._swapped(marked)):
            lesson = swapped
        # Labellers do not see the outlet, so they call a story of 我市 nowhere.
        if lesson.best == NOWHERE and OURS.search(marked.text):
            return lesson._replace(home=NOWHERE)
        if draw.random() >= _WITH_OWN_OUTLET:
            lesson = lesson._replace(home=NOWHERE)
        if draw.random() < _WITH_ANY_OUTLET:
            # A local paper's story of somewhere else stays there, and so does its own.
            near = [n for n in self._lineage[lesson.best] if self._level[n] >= Level.PROVINCE]
            lesson = lesson._replace(
                home=draw.choice([self._naming.any_division(), draw.choice(near or [NOWHERE])])
            )
        return lesson

    def _swapped(self, marked: Marked) -> Lesson | None:
        """One province or country becomes another, and each place in it a place in that."""
        draw, named = self._draw, [place for mark in marked.marks for place in mark.readings]
        place = marked.lesson.best if draw.random() < 0.8 else NOWHERE
        if place in (NOWHERE, ABROAD):
            place = draw.choice(named or [NOWHERE])
        old = place if self._level[place] == Level.COUNTRY else self._lineage[place][-1]
        if self._level[old] < Level.COUNTRY:
            return None
        new = {old: draw.choice(self._naming.at_level[self._level[old]])}
        if any(new[old] in self._lineage[other] for other in named):
            return None

        def moved(place: int) -> int:
            if place not in new and old in self._lineage[place]:
                parent = moved(self._lineage[place][1])
                choices = self._naming.children[parent, self._level[place]]
                new[place] = draw.choice([n for n in choices if n not in new.values()])
            return new.get(place, place)

        try:
            edits = [
                (mark.start, mark.end, self._name_of(moved(meant), mark.readings[meant]))
                for mark in marked.marks
                if (meant := self._meant(mark, old, marked.lesson.best)) is not None
            ]
            return marked.rewritten(edits).moved(moved)._replace(home=moved(marked.lesson.home))
        except IndexError:  # the new province has no such place, or no such name for it
            return None

    def _told_of_anywhere(self, headline: Marked) -> Lesson:
        place = self._naming.any_division()
        return self._told_of(headline, self._naming.way_to_say(place), place)

    def _with_a_name_as_a_word(self, placeless: Marked) -> Lesson | None:
        """Swaps put 牡丹 where a place belongs. This puts it where any other word does."""
        draw, clauses = self._draw, _CLAUSE.findall(placeless.text)
        words = word_cutter().lcut(draw.choice(clauses)) if clauses else []
        slots = [n for n, word in enumerate(words) if len(word) == 2 and word not in known_names()]
        if not slots:
            return None
        words[draw.choice(slots)] = draw.choice(ordinary_words())
        return Lesson("", "".join(words), NOWHERE, {NOWHERE: 1.0}, {})

    def _bare_name(self, _: Marked) -> Lesson:
        place = self._naming.any_division()
        return Lesson("", self._naming.way_to_say(place), NOWHERE, {place: 1.0}, {})

    def _told_of_a_shared_name(self, brief: Marked) -> Lesson:
        """Labels never show a 鼓楼区 that nothing settles, so a ranker would always be sure of one.

        A higher level is likelier, and so, a little, is a city that is more in the news.
        """
        name = self._draw.choice(self._shared_names)
        places = divisions_among(known_names()[name])
        if self._draw.random() < 0.4:
            place = self._draw.choice(places)
            home = self._draw.choice(self._lineage[place][1:] or [place])
            if sum(home in self._lineage[other] for other in places) == 1:
                return self._told_of(brief, name, place)._replace(home=home)
        fame = [
            math.log(2 + self._counts.get(self._places[self._lineage[n][:2][-1]].short, (0, 0))[0])
            * 30 ** (Level.COUNTY - self._level[n])
            for n in places
        ]
        return self._told_of(brief, name, self._draw.choices(places, fame)[0])

    def _with_a_borrowed_name(self, brief: Marked) -> Lesson | None:
        """Many cities have a 东城区 or a 西湖 that no list knows. The city before it decides."""
        city, name = (
            self._draw.choice(self._naming.at_level[Level.CITY]),
            self._draw.choice(self._borrowed_names),
        )
        if any(self._lineage[city][-1] in self._lineage[n] for n in known_names()[name]):
            return None
        said = self._naming.way_to_say(city, spots=False)
        words = [
            said + name,
            *(self._draw.choice((said, name, said + name)) for _ in brief.marks[1:]),
        ]
        return self._with_words(brief, words, {city: 1.0})

    def _with_a_foreign_town(self, brief: Marked) -> Lesson | None:
        """A transliterated name may hold a Chinese one, and is still abroad."""
        draw, marks = self._draw, self._marks_within(brief, brief.lesson.best)
        if not marks:
            return None
        before, after = (
            "".join(draw.choices(self._foreign_sounds, k=draw.randint(0, 3))) for _ in "ab"
        )
        town = before + draw.choice(self._foreign_looking) + after + draw.choice(_TOWN_ENDINGS)
        at = draw.choice([draw.choice(marks).end, draw.randint(marks[0].end, len(brief.text))])
        if any(mark.start < at < mark.end for mark in brief.marks):
            return None
        return brief.rewritten([(at, at, draw.choice(("", "的", "在")) + town)])

    def _told_of_a_crowded_spot(self, brief: Marked) -> Lesson:
        """A township that many cities have is the one in the city that is named."""
        draw, name = self._draw, self._draw.choice(self._crowded_names)
        place = draw.choice(list(crowded_names()[name]))
        city = self._lineage[place][-2:][0]
        said = self._naming.way_to_say(city, spots=False)
        words = draw.sample([said, *[name] * (len(brief.marks) - 1)], len(brief.marks))
        if len(words) == 1:
            words = [said + name]
        return self._with_words(brief, words, {place: 0.0, city: 1.0})

    def _told_at_home(self, marked: Marked) -> Lesson | None:
        """As the place's own paper tells it, which writes 我市 and leaves out the levels above."""
        draw, lineage = self._draw, self._lineage[marked.lesson.best]
        home = draw.choice(lineage[:2])
        ours = draw.choice("我我我本") + _OUR_OWN[Level(self._level[home])]
        if self._places[home].name[-1] in "市区":
            ours = ours[0] + self._places[home].name[-1]
        edits = [
            (mark.start, mark.end, ours if home in named else "")
            for mark in marked.marks
            if (named := {*divisions_among(mark.readings)} & {*self._lineage[home]})
        ]
        if not any(new for _, _, new in edits):
            return None
        return marked.rewritten(edits)._replace(home=home)

    def _without_dateline(self, marked: Marked) -> Lesson | None:
        if dateline := self._dateline(marked):
            start, end, home = dateline
            return marked.rewritten([(start, end, "")])._replace(home=home)
        return None

    def _dateline(self, marked: Marked) -> tuple[int, int, int] | None:
        """The span and the place of a local outlet's name near the start, as in 潍坊晚报讯."""
        lineage = self._lineage[marked.lesson.best]
        for mark in marked.marks[:4]:
            homes = [place for place in mark.readings if place in lineage]
            if homes and mark.start < 150:
                if mark.readings[homes[0]] == _MEDIA:
                    return mark.start, mark.end, homes[0]
                if outlet := _AN_OUTLET.match(marked.text, mark.end, mark.end + 4):
                    return mark.start, outlet.end(), homes[0]
        return None

    def _told_of(self, marked: Marked, name: str, place: int) -> Lesson:
        """Each name, or each run of names that is an address, becomes this one."""
        ends = {mark.end for mark in marked.marks}
        words = ["" if mark.start in ends else name for mark in marked.marks]
        return self._with_words(marked, words, {place: 1.0})

    def _with_words(self, marked: Marked, words: Sequence[str], answers: Chances) -> Lesson:
        edits = ((m.start, m.end, word) for m, word in zip(marked.marks, words, strict=True))
        return marked.rewritten(edits)._replace(home=NOWHERE, answers=answers, subjects={}, year=0)

    def _name_of(self, place: int, kind: int) -> str:
        if kind in _UNSWAPPABLE:
            raise IndexError
        return self._naming.name_of(place, kind)

    def _meant(self, mark: Mark, region: int, answer: int) -> int | None:
        """The mark's reading inside a region, and one above the answer before any other."""
        inside = [place for place in mark.readings if region in self._lineage[place]]
        return max(inside, key=self._lineage[answer].__contains__, default=None)

    def _marks_within(self, marked: Marked, place: int) -> list[Mark]:
        """Those that name the place or one above it."""
        return [m for m in marked.marks if not m.readings.keys().isdisjoint(self._lineage[place])]


def _foreign_sounds_and_lookalikes() -> tuple[list[str], list[str]]:
    """The characters of transliteration, and the short names that could lie inside one."""
    known = known_names()
    foreign = (name for name, readings in known.items() if FOREIGN_PLACES in readings.values())
    sounds = [sound for sound, _ in Counter("".join(foreign)).most_common(150)]
    common, levels = set(sounds), load_places().level
    return sounds, [
        name
        for name, readings in known.items()
        if 1 < len(name) <= 3
        and not common.isdisjoint(name[:2])
        and (len(name) == 2 or common.issuperset(name[:2]))
        and levels[next(iter(readings))] not in (Level.PROVINCE, Level.ABROAD)
        and COUNTRIES not in readings.values()
    ]

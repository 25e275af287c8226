"""From text to the mentions that are worth a network's time, and their possible readings."""

import re
from functools import cache

import numpy as np

from mainloc_core.arrays import Flags, Ints, rank_within
from mainloc_core.gazetteer.history import former_parents
from mainloc_core.gazetteer.lexicon import TODAY, Condition, Lexicon
from mainloc_core.gazetteer.names import abbreviations, scope_words
from mainloc_core.gazetteer.places import (
    MUNICIPALITIES,
    NOWHERE,
    OWN_COUNTRY_CODES,
    Level,
    load_places,
)
from mainloc_core.ranking.mentions import Mentions, Repeats
from mainloc_core.ranking.readings import Readings, ScopeWords, in_addresses
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.text.articles import ArticleText, GivenArticles
from mainloc_core.text.folding import CODE_COUNT
from mainloc_core.text.words import pair_strengths

OURS = re.compile("[我本][省市县区州]")  # what a local paper calls its own place
# Within these, naming the whole is enough to say which township is meant.
_CITY_STATES = (*MUNICIPALITIES, *OWN_COUNTRY_CODES)


class MentionFinder:
    def __init__(self, lexicon: Lexicon, shape: RankerShape) -> None:
        self.lexicon, self._shape = lexicon, shape
        words = scope_words()
        self._word_groups = np.full(len(lexicon.names), -1)
        self._word_groups[[lexicon.number[word] for word in words]] = list(words.values())
        self._group_count = max(words.values()) + 1
        self._is_ours = np.zeros(len(lexicon.names), dtype=bool)
        self._is_ours[[lexicon.number[word] for word in words if OURS.fullmatch(word)]] = True
        free = lexicon.entry_names[lexicon.conditions != Condition.ADJACENT]
        self._may_stand_alone = np.bincount(free, minlength=len(lexicon.names)) > 0

    def find(self, articles: GivenArticles) -> Readings:
        text = ArticleText.tidied(articles.fields, self._shape.glues_titles)
        homes = np.where(self._shape.weighs_outlets, articles.homes, NOWHERE)
        years = np.where(articles.years > 0, articles.years, TODAY)
        found = Mentions(text, self.lexicon.finder.find(text.codes))
        likely = Mentions(text, found.hits.take(self._likely(found)))
        stand_ins = self._stand_ins(likely)
        read = np.flatnonzero(stand_ins == np.arange(len(likely)))
        entries, owners = self._entries(Mentions(text, likely.hits.take(read)), homes)

        has_reading = np.zeros(len(likely), dtype=bool)
        has_reading[read[owners]] = True
        numbers = np.cumsum(has_reading) - 1
        further = np.flatnonzero(has_reading[stand_ins] & ~has_reading)
        repeats = Repeats(likely.hits.take(further), numbers[stand_ins[further]])
        mentions = Mentions(text, likely.hits.take(has_reading), repeats)
        ours = np.bincount(found.articles[self._is_ours[found.hits.names]], minlength=len(homes))
        words = ScopeWords(self._count_scope_words(found), ours)
        return Readings(mentions, self.lexicon, entries, numbers[read[owners]], homes, years, words)

    def _likely(self, found: Mentions) -> Flags:
        names, gaps = found.hits.names, found.gaps
        is_name = self.lexicon.entry_counts[names] > 0
        in_address = (gaps[:-1] == 0) & np.roll(is_name, 1)
        likely = self._may_stand_alone[names] | (is_name & in_address)

        # 在杭 is not a name in 在杭州, nor 在美 in 在美容院.
        is_full = likely & ~self.lexicon.is_abbreviation[names]
        framed = np.flatnonzero(self.lexicon.is_abbreviation[names] & (found.lengths > 1))
        codes, starts, lasts = (
            found.text.codes,
            found.hits.starts[framed],
            found.hits.ends[framed] - 1,
        )
        lost_first = (gaps[framed] < 0) & is_full.take(framed - 1, mode="clip")
        lost_last = (gaps[framed + 1] < 0) & is_full.take(framed + 1, mode="clip")
        lost_first |= _is_form()[codes[starts]] & (pair_strengths(codes, starts - 1) > 0)
        lost_last |= _is_form()[codes[lasts]] & (pair_strengths(codes, lasts) > 0)
        likely[framed[lost_first | lost_last]] = False
        return likely

    def _stand_ins(self, mentions: Mentions) -> Ints:
        """For each mention itself, or the last that is read of its name in its article."""
        keys = mentions.articles * len(self.lexicon.names) + mentions.hits.names
        itself = np.arange(len(keys))
        order = np.argsort(keys * len(keys) + itself)
        beyond = np.maximum(rank_within(keys[order]) - self._shape.reads_per_name + 1, 0)
        stand_ins = np.empty_like(order)
        stand_ins[order] = order[itself - beyond]
        # A name's neighbour is read with it, since together they may be an address.
        is_read, close = stand_ins == itself, mentions.gaps <= 1
        beside = (close[:-1] & np.roll(is_read, 1)) | (close[1:] & np.roll(is_read, -1))
        return np.where(beside, itself, stand_ins)

    def _entries(self, mentions: Mentions, homes: Ints) -> tuple[Ints, Ints]:
        """The lexicon's entries whose conditions are met, and the mention of each."""
        gazetteer, (entries, owners) = load_places(), self.lexicon.entries_of(mentions.hits.names)
        places, conditions = self.lexicon.places[entries], self.lexicon.conditions[entries]
        articles, kept = mentions.articles[owners], conditions == Condition.ALWAYS

        is_present = np.zeros((len(homes), len(gazetteer) + 1), dtype=bool)
        is_present[articles[kept, None], gazetteer.lineage[places[kept]]] = True
        is_present[np.arange(len(homes))[:, None], gazetteer.lineage[homes]] = True
        is_near = conditions == Condition.NEAR
        near = np.flatnonzero(is_near)
        kept[near] = is_present[articles[near], _surroundings()[places[near]]]

        keys = owners * len(gazetteer) + places
        touching = np.flatnonzero(mentions.gaps[owners] == 0)
        follows, leads = in_addresses(keys, touching, gazetteer.lineage[:, 1:])
        # In 巢湖市无为县, the first name only says where the second used to belong.
        asked = touching[kept[touching] | ~is_near[touching]]
        followed, led = in_addresses(keys, asked, _former_parents())
        kept = (kept | follows | followed) & (leads | ~led)
        return entries[kept], owners[kept]

    def _count_scope_words(self, found: Mentions) -> Ints:
        """[article, 2, group]: in the heading, and after it."""
        groups = self._word_groups[found.hits.names]
        cells = ((2 * found.articles + ~found.in_heading) * self._group_count + groups)[groups >= 0]
        counts = np.bincount(cells, minlength=len(found.text.starts) * self._group_count)
        return counts.reshape(-1, 2, self._group_count)


@cache
def _surroundings() -> Ints:
    """For each place, the widest one whose presence bears it out: mostly its city."""
    places = load_places()
    in_city = places.level[np.maximum(places.parent, NOWHERE)] == Level.CITY
    in_city_state = np.isin(places.top, [places.number[path] for path in _CITY_STATES])
    itself = np.arange(len(places))
    return np.where(in_city_state, places.top, np.where(in_city, places.parent, itself))


@cache
def _former_parents() -> Ints:
    """[place, 2]: the latest two, with -1 for none."""
    table = np.full((len(load_places()), 2), -1)
    for place, parents in former_parents().items():
        table[place, : len(parents[-2:])] = parents[-2:]
    return table


@cache
def _is_form() -> Flags:
    """By code: whether it is the one-character form of a place."""
    flags = np.zeros(CODE_COUNT, dtype=bool)
    flags[[ord(form) for form, _, _ in abbreviations()]] = True
    return flags

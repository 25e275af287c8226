"""The numbers that a place ranker is told, each under the name that its meta.json lists.

Counts are logged, and divided so that most lie between 0 and 3. A feature's meaning is fixed once a
release has shipped it: to change one, add another under a new name.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from mainloc_core.arrays import Flags, Floats, Ints, rank_within
from mainloc_core.gazetteer.lexicon import TODAY
from mainloc_core.gazetteer.names import scope_groups
from mainloc_core.gazetteer.places import NOWHERE, Level, load_places
from mainloc_core.ranking.context import Context, word_kinds
from mainloc_core.ranking.mentions import FAR
from mainloc_core.ranking.readings import Readings
from mainloc_core.ranking.shape import FeatureNames
from mainloc_core.ranking.usage import Usage
from mainloc_core.text.words import pair_strengths

Column = Floats | Ints | Flags


class Facts:
    """What several features share, worked out once for a batch."""

    def __init__(self, readings: Readings, usage: Usage) -> None:
        self.readings, self.usage, self.gazetteer = readings, usage, load_places()
        self.mentions, self.candidates = readings.mentions, readings.candidates
        self.context = Context(self.mentions)
        self.hits, self.codes = self.mentions.hits, self.mentions.text.codes
        self.before, self.after = self.mentions.gaps[:-1], self.mentions.gaps[1:]
        text = self.mentions.text
        self.first_length, self.second_length = (text.ends - text.starts).reshape(-1, 2).T

        keys = self.candidates.articles * len(self.gazetteer) + self.candidates.places
        above = np.maximum(self.gazetteer.parent[self.candidates.places], NOWHERE)
        # [candidate]: nowhere is the root of each article's tree, and its own parent.
        self.parents = np.searchsorted(keys, keys - self.candidates.places + above)
        self.below_root = np.flatnonzero(self.candidates.places != NOWHERE)
        self.child_counts = np.bincount(self.parents[self.below_root], minlength=len(keys))
        self.link_counts = np.bincount(self.candidates.links.candidates, minlength=len(keys))

    @cached_property
    def rank(self) -> Ints:
        return rank_within(self.mentions.parts)

    @cached_property
    def support(self) -> Floats:
        return self.readings.support(self.usage.trust[self.hits.names]).T

    @cached_property
    def popularity(self) -> Floats:
        return self.usage.popularity.take(self.readings.places, axis=0).T

    @cached_property
    def reading_years(self) -> Ints:
        """[reading]: when its article was published."""
        return self.readings.years[self.readings.articles]

    @cached_property
    def name_years(self) -> Ints:
        """[2, reading]: the first and the last year in which the name had this meaning."""
        return self.readings.lexicon.years.take(self.readings.entries, axis=1)

    @cached_property
    def candidate_homes(self) -> Ints:
        return self.readings.homes[self.candidates.articles]

    def holds(self, outer: Ints, inner: Ints) -> Flags:
        """Whether each outer place is the inner one or above it. Nowhere holds nothing."""
        parents = self.gazetteer.parent[inner]
        is_above = (outer == parents) | (outer == self.gazetteer.top[inner])
        return ((outer == inner) | is_above) & (outer != NOWHERE)

    def same_beside(self, positions: Ints) -> Flags:
        """Whether all repeats of a name have one character there, as 韩国 has in 韩国强."""
        beside = self.codes[positions]
        differ = self.readings.summed_by_name(beside != beside[self.readings.name_groups[1]])
        return (differ == 0) & (self.readings.repeats > 1)

    def ever(self, by_reading: Flags) -> Flags:
        """Whether it holds for that reading of any mention of the name in the article."""
        readings = self.readings
        keys = readings.articles * len(readings.lexicon.places) + readings.entries
        true_keys = np.sort(np.append(keys[by_reading], np.iinfo(np.int64).max))
        return true_keys[np.searchsorted(true_keys, keys)] == keys


Feature = Callable[[Facts], Column]


def _log(counts: Column) -> Floats:
    return np.log1p(counts, dtype=np.float32)


def _scope_words(zone: int, group: int) -> Feature:
    return lambda f: _log(f.readings.scope_words.by_group[:, zone, group])


def _home_is(level: Level) -> Feature:
    return lambda f: f.gazetteer.level[f.readings.homes] == level


def _has_word(where: str, kind: str) -> Feature:
    return lambda f: getattr(f.context, where) & word_kinds()[kind] != 0


_WORDS_ROUND_A_NAME = {
    "next_word": "estate road goods firm team school unit local outlet origin",
    "later_words": "estate road goods firm outlet earlier now",
    "last_word": "at from",
    "earlier_words": "earlier now",
}

ARTICLE: dict[str, Feature] = {
    "has_no_title": lambda f: f.first_length == 0,
    "body_length": lambda f: _log(f.second_length) / 2,
    "mention_count": lambda f: _log(
        np.bincount(f.mentions.articles, f.mentions.counts, f.mentions.article_count)
    ),
    **{
        f"{group}_words_in_{name}": _scope_words(zone, number)
        for zone, name in enumerate(("heading", "body"))
        for number, group in enumerate(scope_groups())
    },
    "says_ours_at_home": lambda f: 2 * _log(f.readings.scope_words.ours * (f.readings.homes > 0)),
    "home_is_province": _home_is(Level.PROVINCE),
    "home_is_city": _home_is(Level.CITY),
    "home_is_county": _home_is(Level.COUNTY),
    "before_1950": lambda f: f.readings.years < 1950,
    "before_1980": lambda f: f.readings.years < 1980,
    "before_2000": lambda f: f.readings.years < 2000,
}
MENTION: dict[str, Feature] = {
    "in_heading": lambda f: f.mentions.in_heading,
    "progress": lambda f: ~f.mentions.in_heading * f.mentions.offsets / f.mentions.part_lengths,
    "part_length": lambda f: _log(f.mentions.part_lengths) / 3,
    "body_offset": lambda f: ~f.mentions.in_heading * _log(f.mentions.offsets) / 2,
    "opens_part": lambda f: f.mentions.offsets == 0,
    "is_first_mention": lambda f: f.rank == 0,
    "mentions_before": lambda f: _log(f.rank),
    "distance_to_end": lambda f: (
        _log(np.minimum(f.mentions.part_lengths - f.mentions.offsets, FAR)) / 2
    ),
    "overlaps_previous": lambda f: f.before < 0,
    "touches_previous": lambda f: f.before == 0,
    "one_after_previous": lambda f: f.before == 1,
    "gap_before": lambda f: _log(f.before + 1) / 2,
    "overlaps_next": lambda f: f.after < 0,
    "touches_next": lambda f: f.after == 0,
    "one_before_next": lambda f: f.after == 1,
    "gap_after": lambda f: _log(f.after + 1) / 2,
    "is_short": lambda f: f.mentions.lengths <= 2,
    "name_length": lambda f: _log(f.mentions.lengths),
    "repeats": lambda f: _log(f.readings.repeats),
    "is_first_of_name": lambda f: f.readings.name_groups[1] == np.arange(len(f.mentions)),
    "trust": lambda f: 2 * f.usage.trust[f.hits.names],
    "articles_with_name": lambda f: _log(f.usage.articles[f.hits.names]) / 3,
    "other_readings": lambda f: _log(f.readings.counts - 1),
    "offset": lambda f: _log(f.mentions.offsets) / 2,
    "stands_for": lambda f: _log(f.mentions.counts - 1),
    "word_across_start": lambda f: pair_strengths(f.codes, f.hits.starts - 1) / 2,
    "word_across_end": lambda f: pair_strengths(f.codes, f.hits.ends - 1) / 2,
    "starts_as_word": lambda f: pair_strengths(f.codes, f.hits.starts) / 2,
    "same_character_before": lambda f: f.same_beside(f.hits.starts - 1),
    "same_character_after": lambda f: f.same_beside(f.hits.ends),
    "inside_common_word": lambda f: f.context.longer_word == 1,
    "inside_proper_name": lambda f: f.context.longer_word == 2,
    "sentences_before": lambda f: _log(f.context.sentences_before),
    "in_unfinished_end": lambda f: f.context.in_unfinished_end,
    "near_licence": lambda f: 2 * (1 - f.context.licence_distance / FAR),
    **{
        f"{where}_{kind}": _has_word(where, kind)
        for where, kinds in _WORDS_ROUND_A_NAME.items()
        for kind in kinds.split()
    },
}
READING: dict[str, Feature] = {
    "support_in_place": lambda f: _log(f.support[0]),
    "support_in_parent": lambda f: _log(f.support[1]),
    "support_in_grandparent": lambda f: _log(f.support[2]),
    # One name with a quarter's weight is already some support.
    "any_support_in_place": lambda f: np.minimum(4 * f.support[0], 1),
    "any_support_in_parent": lambda f: np.minimum(4 * f.support[1], 1),
    "any_support_in_grandparent": lambda f: np.minimum(4 * f.support[2], 1),
    "popularity_of_place": lambda f: f.popularity[0] / 4,
    "popularity_of_parent": lambda f: f.popularity[1] / 4,
    "popularity_of_grandparent": lambda f: f.popularity[2] / 4,
    "follows_ancestor": lambda f: f.readings.addresses[0],
    "leads_descendant": lambda f: f.readings.addresses[1],
    "ever_follows_ancestor": lambda f: f.ever(f.readings.addresses[0]),
    "ever_follows_stranger": lambda f: f.ever(
        (f.before[f.readings.owners] == 0) & ~f.readings.addresses[0]
    ),
    "is_conditional": lambda f: ~f.readings.lexicon.is_plain[f.readings.entries],
    "is_within_home": lambda f: f.holds(f.readings.homes[f.readings.articles], f.readings.places),
    "before_1950": lambda f: f.reading_years < 1950,
    "before_1980": lambda f: f.reading_years < 1980,
    "name_is_bygone": lambda f: f.name_years[1] < TODAY,
    "name_is_yet_to_come": lambda f: f.reading_years < f.name_years[0],
    "name_is_past": lambda f: f.reading_years > f.name_years[1],
}
CANDIDATE: dict[str, Feature] = {
    "frequency": lambda f: f.candidates.features[:, 0],
    "length": lambda f: f.candidates.features[:, 1],
    "position": lambda f: f.candidates.features[:, 2],
    "links": lambda f: _log(f.link_counts),
    "children": lambda f: _log(f.child_counts),
    "earliness": lambda f: f.candidates.largest(4 - _log(f.mentions.offsets) / 2),
    "is_home": lambda f: (
        (f.candidates.places == f.candidate_homes) & (f.candidate_homes != NOWHERE)
    ),
    "holds_home": lambda f: f.holds(f.candidates.places, f.candidate_homes),
    "is_within_home": lambda f: f.holds(f.candidate_homes, f.candidates.places),
}
TABLES = {"article": ARTICLE, "mention": MENTION, "reading": READING, "candidate": CANDIDATE}


def todays_features() -> FeatureNames:
    """What a new ranker is told. It must answer alike whether a title is given apart or glued."""
    return FeatureNames(
        *(tuple(name for name in table if name != "has_no_title") for table in TABLES.values())
    )


def unknown_features(names: FeatureNames) -> list[str]:
    return [
        name for row, table in TABLES.items() for name in getattr(names, row) if name not in table
    ]


def columns(table: Mapping[str, Feature], names: Sequence[str], facts: Facts) -> Floats:
    """[row, name]"""
    return np.array([table[name](facts) for name in names], dtype=np.float32).T

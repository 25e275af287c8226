"""The names to look for in text, and the places that each can stand for, as flat arrays."""

from collections.abc import Mapping
from enum import IntEnum
from functools import cached_property
from itertools import chain

import numpy as np

from mainloc_core.arrays import Flags, Ints, offsets_of, owners, ranges
from mainloc_core.gazetteer.history import name_years
from mainloc_core.gazetteer.matching import NameFinder
from mainloc_core.gazetteer.names import (
    ABBREVIATED,
    OFFICIAL,
    SHORT,
    KindByPlace,
    crowded_names,
    dated_names,
    known_names,
    names_of_all_years,
    scope_words,
)
from mainloc_core.gazetteer.places import Level, load_places

Aliases = Mapping[str, int | None]  # a user's own folded names; None is a name to ignore
TODAY = 9999  # the last year of a name that is in use, and the year of an undated article


class Condition(IntEnum):
    """When a reading of a name counts."""

    ALWAYS = 0
    NEAR = 1  # its city or county is in the article too: 城关镇
    ADJACENT = 2  # it comes straight after a place that holds it: 青海海南


class Lexicon:
    """An entry is one reading of one name. A name's entries lie together, in order of place."""

    def __init__(self, aliases: Aliases) -> None:
        known: dict[str, KindByPlace] = {word: {} for word in scope_words()} | names_of_all_years()
        near, adjacent = dict(crowded_names()), _namesakes_of_provinces()
        for name, place in aliases.items():
            # The user's reading leads, and a built-in one still counts where it is borne out.
            built_in = {} if place is None else near.get(name, {}) | known.get(name, {})
            near[name] = {other: kind for other, kind in built_in.items() if other != place}
            known[name] = {} if place is None else {place: OFFICIAL}
            adjacent.pop(name, None)
        self.names = [*known, *(name for name in near if name not in known)]
        self.number = dict(zip(self.names, range(len(self.names)), strict=True))
        self.finder = NameFinder(self.names)
        self.is_alias: Flags = np.zeros(len(self.names), dtype=bool)
        self.is_alias[[self.number[name] for name in aliases]] = True

        tables = (known, near, adjacent)  # in the order of Condition
        entries = np.hstack([self._entries(table, n) for n, table in enumerate(tables)])
        entries = entries[:, np.argsort(entries[0] * len(load_places()) + entries[1])]
        self.entry_names, self.places, self.kinds, self.conditions = np.ascontiguousarray(entries)
        self.entry_counts: Ints = np.bincount(self.entry_names, minlength=len(self.names))
        self._first_entry = offsets_of(self.entry_counts)
        self.is_plain: Flags = self.conditions == Condition.ALWAYS
        self.plain_counts: Ints = np.bincount(
            self.entry_names[self.is_plain], minlength=len(self.names)
        )
        self.is_abbreviation = self.names_with_only(self.kinds == ABBREVIATED)

    def entries_of(self, names: Ints) -> tuple[Ints, Ints]:
        """All entries of some names, and for each which of those names it belongs to."""
        counts = self.entry_counts[names]
        return ranges(self._first_entry[names], counts), owners(counts)

    def names_with_only(self, chosen: Flags) -> Flags:
        """The names whose plain entries are all among the chosen."""
        count = np.bincount(self.entry_names[chosen & self.is_plain], minlength=len(self.names))
        return (count > 0) & (count == self.plain_counts)

    @cached_property
    def namesakes(self) -> Ints:
        """[entry, 3]: how many plain entries of its name lie within each place of its lineage."""
        places = load_places()
        counts = np.repeat(self.is_plain[:, None], 3, axis=1).astype(np.int64)
        shared = np.flatnonzero(self.entry_counts[self.entry_names] > 1)
        keys = self.entry_names[shared, None] * (len(places) + 1)
        groups = np.unique(keys + places.lineage[self.places[shared]], return_inverse=True)[1]
        counts[shared] = np.bincount(groups.ravel(), counts[shared].ravel())[groups]
        return counts

    @cached_property
    def years(self) -> Ints:
        """[2, entry]: the first and the last year in which its name stood for its place."""
        spans = dict(name_years())
        for name, place, first, last in dated_names():
            known_first, known_last = spans.get((name, place), (first, last))
            spans[name, place] = (min(first, known_first or first), max(last, known_last))
        names, places = zip(*spans, strict=True)
        years = np.repeat([[0], [TODAY]], len(self.places), axis=1)
        keys = self.entry_names * len(load_places()) + self.places
        wanted = np.array([self.number.get(name, -1) for name in names]) * len(load_places())
        wanted += places
        entries = np.searchsorted(keys[:-1], wanted)
        is_listed = keys[entries] == wanted
        years[:, entries[is_listed]] = np.array(list(spans.values()))[is_listed].T
        return years

    def _entries(self, table: Mapping[str, KindByPlace], condition: int) -> Ints:
        """[4, entry]: name, place, kind and condition."""
        counts = np.fromiter(map(len, table.values()), np.int64)
        names = np.repeat(np.fromiter(map(self.number.__getitem__, table), np.int64), counts)
        places = np.fromiter(chain.from_iterable(table.values()), np.int64)
        kinds = np.fromiter(chain.from_iterable(map(dict.values, table.values())), np.int64)
        return np.stack([names, places, kinds, np.full_like(names, condition)])


def _namesakes_of_provinces() -> dict[str, KindByPlace]:
    """Cities and counties that a province's short name hides."""
    places, known, near = load_places(), known_names(), crowded_names()
    hidden: dict[str, KindByPlace] = {}
    for number, place in enumerate(places.all):
        if place.level > Level.PROVINCE and place.short in places.provinces_by_short_name:
            offered = known[place.short] | near.get(place.short, {})
            if number not in offered:
                hidden.setdefault(place.short, {})[number] = SHORT
    return hidden

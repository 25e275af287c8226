"""The places of rows as small numbers, on the boundaries that a selection asks for."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.selection import Selection
from mainloc_core.arrays import Flags, Ints
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.boundaries import areas_of_year, nearest_year, recode
from mainloc_core.gazetteer.completion import readings_of_address
from mainloc_core.gazetteer.history import stem
from mainloc_core.gazetteer.places import Area, load_places
from mainloc_core.text.folding import fold

log = logging.getLogger(__name__)
_SEPARATORS = " /,、-"


def areas_spelled(text: str, year: int) -> list[Area]:
    """The divisions of that year that have this code, or this name after any of those above."""
    folded = fold(text)
    return [a for a in areas_of_year(year) if a.code == text or _spells(folded, a.names)]


class _Region(NamedTuple):
    """What --within stands for in one year. A place of later making is known by today's rows."""

    area: Area | None
    is_present: bool

    def holds(self, present: Area, recoded: Area) -> bool:
        return self.area is not None and self.area.holds(present if self.is_present else recoded)


class Areas:
    """Numbers each area as it is first met, so that all other work is done on numbers."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.all: list[Area] = []
        self._numbers: dict[Area, int] = {}
        self._known: dict[tuple[object, ...], tuple[int, bool]] = {}
        self.columns = list(Area._fields)
        if selection.boundaries is not None:
            self.columns += ["former_name", "published"]
        # Resolved now, so that a wrong place is refused before any row is read.
        within = selection.within
        self.within = _checked_within(within, self.year_of(None)) if within else None

    def year_of(self, published: int | None) -> int | None:
        """The year whose boundaries serve a row of that year, or None for today's."""
        if self.selection.boundaries != "published":
            return self.selection.boundaries
        return None if published is None else nearest_year(published)

    def chosen_in(self, year: int | None) -> list[Area]:
        """The divisions of that year that the selection covers."""
        if not self.selection.within:
            return areas_of_year(year)
        region = _region_named(self.selection.within, year)
        if region.is_present:
            inside = (area for area in areas_of_year(None) if region.holds(area, area))
            return list(dict.fromkeys(recode(area.code, None, year) or area for area in inside))
        return [area for area in areas_of_year(year) if region.holds(area, area)]

    def of_rows(self, rows: pa.Table) -> tuple[Ints, Flags]:
        """Each row's number in `all`, and whether it is within the selection's place."""
        keys = rows.select(self.columns)
        if "published" in self.columns:
            keys = keys.drop_columns("published").append_column("year", pc.year(rows["published"]))
        # Few rows differ in their keys, so each group of like rows is looked up once.
        numbered = keys.append_column("row", pa.array(np.arange(len(keys))))
        groups = numbered.group_by(keys.column_names, use_threads=False).aggregate(
            [("row", "list")]
        )
        distinct = zip(*(groups[name].to_pylist() for name in keys.column_names), strict=True)
        of_group = np.array([self._look_up(key) for key in distinct], np.int64).reshape(-1, 2)
        of_row = np.empty((len(keys), 2), np.int64)
        members = groups["row_list"]
        of_row[pc.list_flatten(members)] = of_group[pc.list_parent_indices(members)]
        return of_row[:, 0], of_row[:, 1].astype(bool)

    def spelled(self, numbers: Ints, column: str) -> pa.Array:
        return pa.array([getattr(area, column) for area in self.all], pa.string()).take(numbers)

    def _look_up(self, key: tuple) -> tuple[int, bool]:
        if key not in self._known:
            present = Area(*key[: len(Area._fields)])
            former_name, published = key[len(Area._fields) :] or (None, None)
            year, within = self.year_of(published), self.selection.within
            area = recode(present.code, former_name, year, published) or present
            if area not in self._numbers:
                self._numbers[area] = len(self.all)
                self.all.append(area)
            is_within = not within or _region_named(within, year).holds(present, area)
            self._known[key] = self._numbers[area], is_within
        return self._known[key]


def _checked_within(text: str, year: int | None) -> Area:
    region = _region_named(text, year)
    try:
        area = region.area or load_places().areas[place_named(text)]  # which says what is wrong
    except ValueError as error:
        raise UsageError(f"--within: {error}") from error
    if year is not None and area.country == "CN" and region.is_present:
        log.info("In %d there was no %s, so its land today is taken.", year, area.path)
    elif area.is_domestic and not _spells(fold(text), area.names):
        log.info("%s is taken as %s.", text, area.path)
    return area


@cache
def _region_named(text: str, year: int | None) -> _Region:
    """That year's own division of the name, and otherwise today's."""
    present = _present_area_named(text)
    found = areas_spelled(text, year) if year else []
    if year and present and not found:  # only the gazetteer knows nicknames, and forms such as 延边
        found = [area for area in areas_of_year(year) if area.names == present.names]
    if not found:
        return _Region(present, is_present=True)
    if (widest := _widest(found)) is None:
        choices = " or ".join(area.path for area in found)
        raise UsageError(f"--within: in {year}, {text} may be {choices}; write one in full")
    # 襄阳 is the city, although in 2005 only one of its districts had that name.
    is_short = not text.endswith(widest.names[-1]) and not text.isdecimal()
    if present and is_short and widest.county and not present.county:
        return _Region(present, is_present=True)
    return _Region(widest, is_present=False)


def _present_area_named(text: str) -> Area | None:
    try:
        return load_places().areas[place_named(text)]
    except ValueError:
        return _widest(
            [load_places().areas[place] for place in readings_of_address(text, whole=True)]
        )


def _widest(areas: Sequence[Area]) -> Area | None:
    """The one that holds all the others, as 长沙市 does 长沙县."""
    return next((area for area in areas if all(map(area.holds, areas))), None)


def _spells(text: str, names: Sequence[str]) -> bool:
    """Whether the text is the last of these names, after any of the others, full or short."""
    name, *below = map(fold, names)
    for spelling in (name, stem(name)):
        if text.startswith(spelling):
            rest = text[len(spelling) :].lstrip(_SEPARATORS)
            if _spells(rest, below) if below else not rest:
                return True
    return bool(below) and _spells(text, below)

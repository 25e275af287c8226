"""Articles and stories by place and period, with a row for every cell."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.rows import AREA, ChosenRows, Scanned, articles_in_words, days_of
from mainloc_core.analysis.sheet import MONTHS
from mainloc_core.arrays import Flags, Ints
from mainloc_core.database import Database
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.places import ABROAD_NAME, NOWHERE, Area, load_places

log = logging.getLogger(__name__)
LEVELS, PERIODS = ("province", "city", "county"), ("year", "month", "day")
MOST_CELLS, _BATCH_CELLS = 25_000_000, 400_000
_NUMPY_TYPES = {"year": "datetime64[Y]", "month": "datetime64[M]", "day": "datetime64[D]"}
_LEFT_OUT = {
    "above_level": "placed above the {level} level",
    "no_code": "in Taiwan's cities, which have no codes (--within 台湾省 counts them)",
    "abroad": "abroad",
    "nowhere": "with no place",
    "undated": "with no date",
}
# In place of a unit's number, a negative one says why there is no unit.
_REASONS = {reason: -n for n, reason in enumerate(_LEFT_OUT, 1)}
# Release 0.1.0 knew no stories, so a row without one is its own.
_COUNT_COPIES = """
    CREATE TABLE stories AS
    SELECT unit, period, count(*)::INT AS copies, (count(*) FILTER (is_match))::INT AS matching
    FROM placed GROUP BY unit, period, coalesce(story, uuid()::TEXT)
"""
_COUNTS_OF_UNITS = """
    SELECT list_position($units, unit) - 1 AS position, period,
        sum(matching)::INT AS articles, count(*) FILTER (matching > 0) AS stories,
        sum(copies)::INT AS total_articles, count(*) AS total_stories
    FROM stories WHERE unit IN (SELECT unnest($units)) GROUP BY unit, period
"""

# The code and name of a province, and of a city and a county down to the panel's level.
UnitNames = tuple[str | None, ...]


class Grouping(NamedTuple):
    level: str | None
    period: str | None

    @classmethod
    def of(cls, by: str | Sequence[str]) -> "Grouping":
        """Of several levels or periods the finest counts, since it implies the others."""
        words = (by if isinstance(by, str) else " ".join(by)).replace(",", " ").split()
        if not words or set(words) - {*LEVELS, *PERIODS}:
            raise UsageError(
                f"--by {' '.join(words)}: give one of {', '.join(LEVELS)}, "
                f"or one of {', '.join(PERIODS)}, or one of each"
            )
        level = max(set(words) & set(LEVELS), key=LEVELS.index, default=None)
        period = max(set(words) & set(PERIODS), key=PERIODS.index, default=None)
        return cls(level, period)

    @property
    def place_columns(self) -> list[str]:
        levels = LEVELS[: LEVELS.index(self.level) + 1] if self.level else ()
        return [name for level in levels for name in (f"{level}_code", level)]


class _Periods:
    """Every period that was asked for, or else the whole folder's, so a quiet place has its zeros.

    Without a kind of period there is one, for all time.
    """

    def __init__(self, chosen: ChosenRows, kind: str | None) -> None:
        self.kind, self._type = kind, _NUMPY_TYPES[kind or "year"]
        selection = chosen.selection
        needs_days = kind or selection.has_dates or selection.boundaries == "published"
        days = chosen.days if needs_days else []
        first = selection.since.date() if selection.since else min(days, default=date.max)
        last = selection.until.date() if selection.until else max(days, default=date.min)
        ends = np.array([first, last], self._type)
        self.starts = np.arange(ends[0], ends[1] + 1)
        self.years: list[int] = [start.year for start in self.starts.tolist()]
        covered = np.array([day for day in days if first <= day <= last], self._type)
        is_empty = selection.has_dates and not len(covered)
        self.is_missing = ~np.isin(self.starts, covered) if kind else np.array([is_empty])

    def __len__(self) -> int:
        return len(self.is_missing)

    def of_rows(self, rows: pa.Table) -> Ints:
        """Any number will do for a row with no date."""
        if not self.kind or not len(self):
            return np.zeros(len(rows), np.int64)
        days = days_of(rows["published"]).to_numpy()
        return (days.astype(self._type) - self.starts[0]).astype(np.int64)

    def column(self) -> tuple[pa.Field, pa.Array]:
        if self.kind == "month":
            months = pa.array(np.datetime_as_string(self.starts).tolist(), pa.string())
            return pa.field("month", pa.string(), metadata=MONTHS), months
        if self.kind == "day":
            return pa.field("day", pa.date32()), pa.array(self.starts, pa.date32())
        return pa.field("year", pa.int64()), pa.array(self.years, pa.int64())


class Panel:
    """Counts as it is made. `further` names the columns whose places count beside a row's own."""

    def __init__(self, chosen: ChosenRows, grouping: Grouping, further: Sequence[str] = ()) -> None:
        self._chosen, self._grouping, self._further = chosen, grouping, further
        self.left_out = Counter[str]()
        self.units: dict[UnitNames, int] = {}
        self._unit_of_area: list[int] = []  # a unit's number, or one of the _REASONS
        self._lacks_stories = False
        self._periods, self._database = _Periods(chosen, grouping.period), Database()
        self._years = [chosen.areas.year_of(year) for year in self._periods.years]
        years = set(self._years) or {chosen.areas.year_of(None)}
        self._units_by_year = {year: self._units_in(year) for year in years}
        if (cells := len(self.units) * len(self._periods)) > MOST_CELLS:
            first, last = self._periods.starts[[0, -1]]
            raise UsageError(
                f"from {first} to {last} the panel would have {cells:,} rows, and the limit is "
                f"{MOST_CELLS:,}; narrow it with --since, --until or --within"
            )
        scanned = chosen.scan([AREA, "story", *further], everywhere=bool(further))
        self._database.add_stream("placed", map(self._placed, scanned))
        self._database.query(_COUNT_COPIES)
        totals = ["total_articles", "total_stories"] if chosen.selection.has_subject else []
        self._counts = ["articles", "stories", *totals]
        fields = [pa.field(name, pa.string()) for name in grouping.place_columns]
        if grouping.period:
            fields.append(self._periods.column()[0])
        self.schema = pa.schema([*fields, *((name, pa.int64()) for name in self._counts)])

    @property
    def span(self) -> str:
        """By which a stray date shows."""
        kind, starts = self._periods.kind, self._periods.starts
        return f", from {starts[0]} to {starts[-1]}" if kind and len(starts) else ""

    def batches(self) -> Iterator[pa.Table]:
        """In the order of the codes, and then of time. A few units at once, to bound the memory."""
        in_order = sorted(self.units, key=lambda unit: [part or "" for part in unit])
        periods = [self._periods.column()[1]] if self._grouping.period else []
        step = max(_BATCH_CELLS // max(len(self._periods), 1), 1)
        for start in range(0, len(in_order), step):
            some = in_order[start : start + step]
            counts, is_shown = self._counts_of([self.units[unit] for unit in some])
            units, moments = np.nonzero(is_shown)
            is_missing = self._periods.is_missing[moments]
            columns = [
                *(pa.array(names, pa.string()).take(units) for names in zip(*some, strict=True)),
                *(column.take(moments) for column in periods),
                *(pa.array(each[is_shown], mask=is_missing) for each in counts),
            ]
            yield pa.table(columns, schema=self.schema)

    def tell_of_gaps(self) -> None:
        told = [
            f"{self.left_out[reason]:,} {words.format(level=self._grouping.level)}"
            for reason, words in _LEFT_OUT.items()
            if self.left_out[reason]
        ]
        if told:
            total = articles_in_words(self.left_out.total())
            which = " of those that match" if self._chosen.selection.has_subject else ""
            log.warning("Not in the panel, %s%s: %s.", total, which, "; ".join(told))
        missing = np.flatnonzero(self._periods.is_missing).tolist()
        if missing and not self._grouping.period:
            log.warning("The folder has no article between those dates: missing, and not 0.")
        elif missing:
            log.warning(
                "The folder has no article in %d of the %d %ss, such as %s: missing, and not 0.",
                len(missing),
                len(self._periods),
                self._grouping.period,
                self._periods.starts[missing[0]],
            )
        if self._lacks_stories:
            log.warning("Reprints are not known for rows of release 0.1.0, so each is a story.")
        self._chosen.tell_of_gaps()

    def _units_in(self, year: int | None) -> list[int]:
        numbers = set(map(self._unit_number, self._chosen.areas.chosen_in(year)))
        return [number for number in numbers if number >= 0]

    def _counts_of(self, units: list[int]) -> tuple[Ints, Flags]:
        """[count, unit, period], and whether each unit existed then or has an article anyway."""
        found = self._database.query(_COUNTS_OF_UNITS, {"units": units})
        cells = found["position"].to_numpy(), found["period"].to_numpy()
        counts = np.zeros((len(self._counts), len(units), len(self._periods)), np.int64)
        for each, name in zip(counts, self._counts, strict=True):
            each[cells] = found[name].to_numpy()
        is_shown = np.zeros(counts.shape[1:], bool)
        is_shown[cells] = True
        for year, existing in self._units_by_year.items():
            is_then = [each == year for each in self._years] if self._grouping.period else [True]
            is_shown[np.ix_(np.isin(units, existing), np.array(is_then, bool))] = True
        return counts, is_shown

    def _unit_number(self, area: Area) -> int:
        within = self._chosen.areas.within
        unit = _unit_of(area, self._grouping, needs_code=not within or within.country != "TW")
        return (
            _REASONS[unit]
            if isinstance(unit, str)
            else self.units.setdefault(unit, len(self.units))
        )

    def _placed(self, scanned: Scanned) -> pa.Table:
        """A row for each cell that an article counts in. Notes why a matching one is in none."""
        table, is_match = scanned.rows, scanned.is_match
        rows, units = self._rows_and_units(scanned)
        is_counted = units >= 0
        is_missed = is_match[rows] & ~np.isin(rows, rows[is_counted], kind="table")
        _, firsts = np.unique(rows[is_missed], return_index=True)
        reasons = units[is_missed][firsts]
        self.left_out += {name: int((reasons == n).sum()) for name, n in _REASONS.items()}

        cells = pa.table({"row": rows, "unit": units}).filter(is_counted)
        if self._further:  # two counties of one city count once for it
            cells = cells.group_by(["row", "unit"]).aggregate([])
        rows = cells["row"].to_numpy()
        self._lacks_stories |= table["story"].null_count > 0
        return pa.table(
            {
                "unit": cells["unit"],
                "period": self._periods.of_rows(table)[rows].astype(np.int32),
                "story": table["story"].take(rows),
                "is_match": is_match[rows],
            }
        )

    def _rows_and_units(self, scanned: Scanned) -> tuple[Ints, Ints]:
        """A pair for each of an article's places within the selection. Its own place is first."""
        table, rows = scanned.rows, np.flatnonzero(scanned.is_within)
        areas = table[AREA].to_numpy()[rows]
        for column in self._further:
            more_rows, places = _further_places(table, column)
            more_areas, is_within = self._chosen.areas.of_rows(places)
            rows = np.append(rows, more_rows[is_within])
            areas = np.append(areas, more_areas[is_within])
        new_areas = self._chosen.areas.all[len(self._unit_of_area) :]
        self._unit_of_area += map(self._unit_number, new_areas)
        units = np.array(self._unit_of_area, np.int32)[areas]
        if self._grouping.period or self._chosen.selection.has_dates:
            units[table["published"].is_null().to_numpy()[rows]] = _REASONS["undated"]
        return rows, units


def _further_places(table: pa.Table, column: str) -> tuple[Ints, pa.Table]:
    """For each place in `also` or `mentions`, its row's position and its own columns."""
    lists = table[column].combine_chunks()
    if column == "also":
        lists = pc.split_pattern(lists, ";")
        paths = lists.flatten()
        names = pa.nulls(len(paths), pa.string())
    else:
        paths, names = lists.flatten().field("place"), lists.flatten().field("text")
    rows, distinct = pc.list_parent_indices(lists).to_numpy(), pc.dictionary_encode(paths)
    numbers = pa.array(map(_place_of_path, distinct.dictionary.to_pylist()), pa.int64())
    places = load_places().table.take(numbers.take(distinct.indices))
    places = places.append_column("former_name", names)  # 莱芜 is its own city in 2015
    return rows, places.append_column("published", table["published"].take(rows))


def _unit_of(area: Area, grouping: Grouping, needs_code: bool) -> UnitNames | str:
    """The unit that an area lies in, or the reason why there is none."""
    if not grouping.level:
        return ()
    if not area.is_domestic:
        return "abroad" if area.province == ABROAD_NAME else "nowhere"
    province = (area.province_code, area.province)
    city = (area.city_code, area.city or area.county)
    unit = (*province, *city, area.code, area.county)[: len(grouping.place_columns)]
    if unit[-1] is None:
        return "above_level"
    return "no_code" if unit[-2] is None and needs_code else unit


def _place_of_path(path: str) -> int:
    try:
        return place_named(path)
    except ValueError:  # only a folder of another release can have such a path
        return NOWHERE

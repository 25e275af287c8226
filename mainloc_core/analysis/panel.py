"""Articles and stories by place and period, with a row for every cell."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.areas import Area
from mainloc_core.analysis.distinct import DistinctCounter, Hashes, hashes_of
from mainloc_core.analysis.rows import ChosenRows, Scanned, articles_in_words
from mainloc_core.analysis.sheet import MONTHS
from mainloc_core.arrays import Flags, Ints
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.places import ABROAD_NAME, NOWHERE, load_places

log = logging.getLogger(__name__)
LEVELS, PERIODS = ("province", "city", "county"), ("year", "month", "day")
MOST_CELLS = 25_000_000
_MOST_UNITS, _BATCH_CELLS = 1 << 14, 100_000
_NUMPY_UNITS = {"year": "Y", "month": "M", "day": "D"}
_LEFT_OUT = {
    "above_level": "placed above the {level} level",
    "no_code": "in Taiwan's cities, which have no codes (--within 台湾省 counts them)",
    "abroad": "abroad",
    "nowhere": "with no place",
    "undated": "with no date",
}
_REASONS = list(_LEFT_OUT)

# The code and name of a province, and of a city and a county down to the panel's level.
Unit = tuple[str | None, ...]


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
        level, period = (
            next((word for word in reversed(known) if word in words), None)
            for known in (LEVELS, PERIODS)
        )
        return cls(level, period)

    @property
    def place_columns(self) -> list[str]:
        levels = LEVELS[: LEVELS.index(self.level) + 1] if self.level else ()
        return [name for level in levels for name in (f"{level}_code", level)]


class _Periods:
    """Every period from the first to the last. Without a kind of period there is one, for all."""

    def __init__(self, kind: str | None, days: tuple[date, date] | None) -> None:
        self.kind, self.type = kind, f"datetime64[{_NUMPY_UNITS[kind or 'year']}]"
        first, last = np.array(days or ("2001", "2000"), "datetime64[D]").astype(self.type)
        self.starts = np.arange(first, last + 1)
        self.years: list[int] = (self.starts.astype("datetime64[Y]").astype(int) + 1970).tolist()

    def __len__(self) -> int:
        return len(self.starts) if self.kind else 1

    def of_rows(self, rows: pa.Table) -> Ints:
        """Any number will do for a row with no date."""
        if not self.kind or not len(self.starts):
            return np.zeros(len(rows), np.int64)
        moments = pc.local_timestamp(rows["published"]).to_numpy()
        return (moments.astype(self.type) - self.starts[0]).astype(np.int64)

    def column(self) -> tuple[pa.Field, pa.Array]:
        if self.kind == "month":
            months = pa.array(np.datetime_as_string(self.starts).tolist(), pa.string())
            return pa.field("month", pa.string(), metadata=MONTHS), months
        if self.kind == "day":
            return pa.field("day", pa.date32()), pa.array(self.starts, pa.date32())
        return pa.field("year", pa.int64()), pa.array(self.years, pa.int64())


class _Tally:
    """Articles and distinct stories in each cell."""

    def __init__(self, most_cells: int, cleanup: ExitStack) -> None:
        self.articles, self._storyless = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self._stories = DistinctCounter(most_cells, cleanup)

    def make_room(self, cell_count: int) -> None:
        if more := cell_count - len(self.articles):
            self.articles = np.pad(self.articles, (0, more))
            self._storyless = np.pad(self._storyless, (0, more))

    def add(self, cells: Ints, stories: Hashes, has_story: Flags) -> None:
        np.add.at(self.articles, cells, np.int32(1))
        np.add.at(self._storyless, cells[~has_story], np.int32(1))
        self._stories.add(cells[has_story], stories[has_story])

    def stories(self) -> Ints:
        return self._stories.counts(len(self.articles)) + self._storyless


class Panel:
    """Counts as it is made. A cell's number is its unit's times the periods, plus its period's."""

    def __init__(self, chosen: ChosenRows, grouping: Grouping, all_places: bool = False) -> None:
        self._chosen, self._grouping, self._all_places = chosen, grouping, all_places
        self.left_out = Counter[str]()
        self._storyless = 0
        self._periods = _Periods(grouping.period, self._days())
        self._units: dict[Unit, int] = {}
        self._unit_of_area: list[int] = []  # a unit's number, or minus one minus a reason's
        self._units_by_year = {year: self._units_in(year) for year in self._boundary_years()}
        if (cells := len(self._units) * len(self._periods)) > MOST_CELLS:
            first, last = self._periods.starts[[0, -1]]
            raise UsageError(
                f"from {first} to {last} the panel would have {cells:,} rows, and the limit is "
                f"{MOST_CELLS:,}; narrow it with --since, --until or --within"
            )
        self._counts = self._count()
        fields = [pa.field(name, pa.string()) for name in grouping.place_columns]
        if grouping.period:
            fields.append(self._periods.column()[0])
        self.schema = pa.schema([*fields, *((name, pa.int64()) for name in self._counts)])

    def __len__(self) -> int:
        return sum(len(cells) for cells in self._cells())

    def __str__(self) -> str:
        """With its span, by which a stray date shows."""
        starts = self._periods.starts
        span = (
            f", from {starts[0]} to {starts[-1]}" if self._grouping.period and len(starts) else ""
        )
        return f"{len(self):,} rows{span}"

    def batches(self) -> Iterator[pa.Table]:
        """In the order of the codes, and then of time."""
        names = [pa.array(column, pa.string()) for column in zip(*self._units, strict=True)]
        periods = [self._periods.column()[1]] if self._grouping.period else []
        for cells in self._cells():
            units, moments = np.divmod(cells, len(self._periods))
            columns = [
                *(column.take(units) for column in names),
                *(column.take(moments) for column in periods),
                *(counts[cells].astype(np.int64) for counts in self._counts.values()),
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
            which = " of those that match" if self._chosen.selection.match else ""
            log.warning("Not in the panel, %s%s: %s.", total, which, "; ".join(told))
        if self._storyless:
            log.warning(
                "Reprints are not known for %s written by an earlier release, so each is a story.",
                articles_in_words(self._storyless),
            )
        self._chosen.tell_of_gaps()

    def _days(self) -> tuple[date, date] | None:
        """As asked for, and otherwise the whole folder's, so that a quiet place keeps its zeros."""
        selection = self._chosen.selection
        if not self._grouping.period and selection.boundaries != "published":
            return None
        held = (self._chosen.days[0], self._chosen.days[-1]) if self._chosen.days else None
        first = selection.since.date() if selection.since else held and held[0]
        last = selection.until.date() if selection.until else held and held[1]
        if not first or not last:
            return None
        if held and self._grouping.period:
            asked, there = (_Periods(self._grouping.period, days) for days in ((first, last), held))
            if first > last or not np.isin(asked.starts, there.starts).all():
                log.warning("The folder runs from %s to %s; periods outside that are 0.", *held)
        return first, last

    def _boundary_years(self) -> set[int | None]:
        year_of = self._chosen.areas.year_of
        return set(map(year_of, self._periods.years)) or {year_of(None)}

    def _units_in(self, year: int | None) -> list[int]:
        if not self._grouping.level:
            return [self._units.setdefault((), 0)]
        numbers = {self._unit_number(area) for area in self._chosen.areas.chosen_in(year)}
        return [number for number in numbers if number >= 0]

    def _unit_number(self, area: Area) -> int:
        within = self._chosen.areas.within
        unit = _unit_of(area, self._grouping, needs_code=not within or within.country != "TW")
        if isinstance(unit, str):
            return -1 - _REASONS.index(unit)
        return self._units.setdefault(unit, len(self._units))

    def _count(self) -> dict[str, Ints]:
        most_cells = max(len(self._periods), 1) * (_MOST_UNITS if self._grouping.level else 1)
        columns = ["story", "published", *(["also"] if self._all_places else [])]
        with ExitStack() as cleanup:
            matching, total = _Tally(most_cells, cleanup), _Tally(most_cells, cleanup)
            tallies = {"": matching}
            if self._chosen.selection.match:
                tallies["total_"] = total
            for scanned in self._chosen.scan(columns, everywhere=self._all_places):
                rows, cells = self._placed(scanned)
                stories = scanned.rows["story"]
                hashes, has_story = hashes_of(stories)[rows], stories.is_valid().to_numpy()[rows]
                self._storyless += int((~has_story).sum())
                for tally in tallies.values():
                    some = scanned.is_match[rows] if tally is matching else slice(None)
                    tally.make_room(len(self._units) * len(self._periods))
                    tally.add(cells[some], hashes[some], has_story[some])
            counts: dict[str, Ints] = {}
            for prefix, tally in tallies.items():
                tally.make_room(len(self._units) * len(self._periods))
                counts |= {f"{prefix}articles": tally.articles, f"{prefix}stories": tally.stories()}
        return counts

    def _placed(self, scanned: Scanned) -> tuple[Ints, Ints]:
        """Rows with the cells that they count in. Notes why a matching row counts in none."""
        table, selection = scanned.rows, self._chosen.selection
        rows = np.flatnonzero(scanned.is_within)
        areas = scanned.areas[rows]
        if has_more := self._all_places and table["also"].null_count < len(table):
            more_rows, more_areas = self._other_places(table)
            rows, areas = np.append(rows, more_rows), np.append(areas, more_areas)
        for area in self._chosen.areas.all[len(self._unit_of_area) :]:
            self._unit_of_area.append(self._unit_number(area))
        units = np.array(self._unit_of_area, np.int64)[areas]
        if self._grouping.period or selection.since or selection.until:
            units[table["published"].is_null().to_numpy()[rows]] = -1 - _REASONS.index("undated")
        counts = units >= 0

        is_missed = scanned.is_match.copy()
        is_missed[rows[counts]] = False
        reasons = np.full(len(table), -1)
        reasons[rows[::-1]] = -1 - units[::-1]  # reversed, so that a row's own place has the say
        missed = np.bincount(reasons[is_missed & (reasons >= 0)], minlength=len(_REASONS))
        self.left_out += dict(zip(_REASONS, missed.tolist(), strict=True))

        rows, units = rows[counts], units[counts]
        if has_more:  # two counties of one city count once for it
            rows, units = np.divmod(np.unique(rows * _MOST_UNITS + units), _MOST_UNITS)
        return rows, units * len(self._periods) + self._periods.of_rows(table)[rows]

    def _other_places(self, table: pa.Table) -> tuple[Ints, Ints]:
        """The row and the area of each place in `also` that is within the selection's."""
        listed = pc.split_pattern(table["also"].combine_chunks(), ";")
        rows = pc.list_parent_indices(listed).to_numpy()
        paths = pc.dictionary_encode(listed.flatten())
        numbers = pa.array(map(_place_of_path, paths.dictionary.to_pylist()), pa.int64())
        places = (
            load_places()
            .table.take(numbers.take(paths.indices))
            .append_column("former_name", pa.nulls(len(rows), pa.string()))
            .append_column("published", table["published"].take(rows))
        )
        areas, is_within = self._chosen.areas.of_rows(places)
        return rows[is_within], areas[is_within]

    def _cells(self) -> Iterator[Ints]:
        """Those of every unit that existed at the time, and any other that has an article."""
        width = len(self._periods)
        seen = self._counts.get("total_articles", self._counts["articles"])
        shown = seen.reshape(len(self._units), width) > 0
        years = [self._chosen.areas.year_of(year) for year in self._periods.years]
        for year, units in self._units_by_year.items():
            moments = [n for n, each in enumerate(years) if each == year]
            shown[np.ix_(units, moments if self._grouping.period else [0])] = True
        in_order = sorted(self._units, key=lambda unit: [part or "" for part in unit])
        numbers = np.array([self._units[unit] for unit in in_order], np.int64)
        step = max(_BATCH_CELLS // max(width, 1), 1)
        for start in range(0, len(numbers), step):
            some = numbers[start : start + step]
            rows, columns = np.nonzero(shown[some])
            yield some[rows] * width + columns


def _unit_of(area: Area, grouping: Grouping, needs_code: bool) -> Unit | str:
    """The unit that an area lies in, or the reason why there is none."""
    if not grouping.level:
        return ()
    if not area.is_domestic:
        return "abroad" if area.province == ABROAD_NAME else "nowhere"
    province = (f"{(area.code or '')[:2]}0000", area.province)
    city = (area.city_code, area.city or area.county)
    unit = (*province, *city, area.code, area.county)[: len(grouping.place_columns)]
    if unit[-1] is None:
        return "above_level"
    return "no_code" if unit[-2] is None and needs_code else unit


@lru_cache(maxsize=1 << 13)
def _place_of_path(path: str) -> int:
    try:
        return place_named(path)
    except ValueError:  # only a folder of another release can have such a path
        return NOWHERE

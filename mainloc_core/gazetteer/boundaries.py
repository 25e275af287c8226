"""Say which unit of an earlier year a place in the output was."""

from collections.abc import Iterator
from functools import cache
from numbers import Integral

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.history import FIRST_YEAR, LAST_YEAR, Period, load_history, stem
from mainloc_core.gazetteer.places import OWN_COUNTRY_CODES, Area, Level, load_places
from mainloc_core.text.folding import fold

RECODED_COLUMNS = ("province", "city", "county", "code", "city_code")


def check_year(year: object) -> int:
    """The year, if there is a table for it."""
    if not isinstance(year, Integral) or not FIRST_YEAR <= int(year) <= LAST_YEAR:
        raise UsageError(
            f"there are no boundaries for {year!r}; give a year from {FIRST_YEAR} to {LAST_YEAR}"
        )
    return int(year)


def nearest_year(year: int) -> int:
    """The year whose table serves an article published in any year."""
    return min(max(year, FIRST_YEAR), LAST_YEAR)


@cache
def areas_of_year(year: int | None = None) -> list[Area]:
    """The divisions at a year's end, or today. Taiwan, Hong Kong and Macao are always today's."""
    present = [area for area in load_places().areas if area.is_domestic]
    if year is None or check_year(year) == LAST_YEAR:
        return present
    mainland = [_area_of(period, year) for period in load_history().in_year(year)]
    mainland.sort(key=lambda area: (area.province_code, area.city_code or "", area.code))
    return mainland + [area for area in present if area.province in OWN_COUNTRY_CODES]


def recode(
    code: str | None, former_name: str | None, year: int | None, published: int | None = None
) -> Area | None:
    """The unit of a year for a row's `code` and `former_name`, or None if the row stays as it is.

    `published`, the article's own year, says what its names meant: 东城区 was smaller in 2009.
    Where the place lay in several units that year, the answer is the one that held them all.
    """
    history = load_history()
    if year is None or code not in history.by_code:
        return None
    year, written = check_year(year), None if published is None else nearest_year(published)
    place = history.today(history.by_code[code][-1])
    if year == LAST_YEAR:
        return _area_of(place, year)
    named = _formerly_named(place, fold(former_name), written or year) if former_name else None
    if named and not named.later and named.last + 1 == year and written in (year, None):
        return _area_of(named, named.last)  # It was abolished in the course of that year.
    named = named or _meant_by_own_name(place, written or year, is_dated=written is not None)
    found = _back_to(named, year) if year <= named.last else _on_to(named, year, place)
    return _area_of(history.around(found, year), year)


def _formerly_named(place: Period, name: str, year: int) -> Period | None:
    """The part or forerunner of a place that had a name, as near to a year as can be."""
    bearers = [
        unit
        for unit in (*_kin(place), *_namesake_parents(place))
        if name in (fold(unit.name), fold(stem(unit.name)))
    ]
    return min(
        bearers,
        key=lambda unit: (max(unit.first - year, year - unit.last, 0), unit.level),
        default=None,
    )


def _meant_by_own_name(place: Period, year: int, is_dated: bool) -> Period:
    """What a text of some year meant by today's name for a place."""
    itself = [unit for unit in _selves(place) if unit.covers(year)]
    if not is_dated:
        return (*itself, place)[0]
    parents = [unit for unit in _namesake_parents(place) if unit.covers(year)]
    name = stem(place.name)
    parts = [unit for unit in _kin(place) if unit.covers(year) and stem(unit.name) == name]
    return (*parents, *itself, *parts, place)[0]


def _namesake_parents(place: Period) -> Iterator[Period]:
    """The dissolved prefecture whose name a county has taken over, as 巢湖市 and 莱芜区 have."""
    history, name = load_history(), stem(place.name)
    for unit in _selves(place):
        if unit.level == Level.COUNTY and stem(unit.name) != name:
            for parent in history.by_code[unit.parent_code]:
                if stem(parent.name) == name and stem(history.today(parent).name) != name:
                    yield parent


def _selves(period: Period) -> list[Period]:
    """A unit, and what it was before each change of name, code, parent or size."""
    return [period, *(_selves(period.earlier) if period.earlier else ())]


@cache
def _past(period: Period) -> tuple[Period, ...]:
    """A unit and all that its land was ever part of."""
    older = (unit for source in period.sources for unit in _past(source))
    return tuple(dict.fromkeys((period, *older)))


@cache
def _kin(place: Period) -> tuple[Period, ...]:
    """The units of all years that a name for one of today's places, or a part of it, can mean."""
    history = load_history()
    parts = [unit for unit in history.children[place.code] if unit.last == LAST_YEAR]
    own = [unit for unit in _past(place) if unit.level >= place.level or unit in _selves(place)]
    return tuple(dict.fromkeys((*own, *(unit for part in parts for unit in _kin(part)))))


def _back_to(period: Period, year: int) -> list[Period]:
    """The units that held a unit's land in an earlier year.

    A city that took in a neighbour's counties is still that city; a county that took in another
    is made of both.
    """
    if period.first <= year:
        return [period]
    is_itself = period.earlier and period.level < Level.COUNTY
    sources = period.sources[:1] if is_itself else period.sources
    return [unit for source in sources for unit in _back_to(source, year)]


def _on_to(period: Period, year: int, place: Period) -> list[Period]:
    """The units that held a unit's land in a later year, as far as it lies in a place of today."""
    if period in _selves(place):
        return [unit for unit in _selves(place) if unit.covers(year)]
    heirs = [unit for unit in _kin(place) if unit.covers(year) and period in _past(unit)]
    return [unit for unit in heirs if unit.level == period.level] or heirs or _back_to(place, year)


def _area_of(period: Period, year: int) -> Area:
    return Area.of(load_history().lineage(period, year))

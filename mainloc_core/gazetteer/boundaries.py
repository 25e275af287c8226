"""Say which unit of an earlier year a place in the output was."""

from collections.abc import Iterator, Sequence
from functools import cache
from numbers import Integral
from typing import NamedTuple

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.history import FIRST_YEAR, LAST_YEAR, Period, load_history, stem
from mainloc_core.gazetteer.places import (
    MUNICIPALITIES,
    OWN_COUNTRY_CODES,
    Level,
    Place,
    load_places,
)
from mainloc_core.text.folding import fold

RECODED_COLUMNS = ("province", "city", "county", "code", "city_code")


class Unit(NamedTuple):
    """A province, city or county, with the names and codes that it had in some year."""

    path: str
    level: str
    name: str
    province: str
    city: str | None
    county: str | None
    code: str | None
    province_code: str | None
    city_code: str | None
    county_code: str | None
    parent_code: str | None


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


def units(year: int | None = None) -> list[Unit]:
    """Every unit at the end of a year, or today. Taiwan, Hong Kong and Macao are always today's."""
    if year is None or check_year(year) == LAST_YEAR:
        return list(current_units().values())
    mainland = [_unit_of(period, year) for period in load_history().in_year(year)]
    mainland.sort(key=lambda unit: (unit.province_code, unit.city_code or "", unit.code))
    return [*mainland, *(unit for unit in units() if unit.province in OWN_COUNTRY_CODES)]


@cache
def current_units() -> dict[int, Unit]:
    """Today's units by their places' numbers."""
    places = load_places()
    return {
        number: _unit([places[n] for n in places.lineage[number] if n >= 0])
        for number, place in enumerate(places.all)
        if place.level >= Level.PROVINCE
    }


def recode(
    code: str | None, former_name: str | None, year: int | None, published: int | None = None
) -> Unit | None:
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
        return _unit_of(place, year)
    named = _formerly_named(place, fold(former_name), written or year) if former_name else None
    if named and not named.later and named.last + 1 == year and written in (year, None):
        return _unit_of(named, named.last)  # It was abolished in the course of that year.
    named = named or _meant_by_own_name(place, written or year, is_dated=written is not None)
    found = _back_to(named, year) if year <= named.last else _on_to(named, year, place)
    return _unit_of(history.around(found, year), year)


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


def _unit_of(period: Period, year: int) -> Unit:
    return _unit(load_history().lineage(period, year))


def _unit(lineage: Sequence[Place | Period]) -> Unit:
    """From a unit and those above it."""
    own, top = lineage[0], lineage[-1]
    county = own if own.level == Level.COUNTY else None
    city = next((step for step in lineage if step.level == Level.CITY), None)
    if top.name in MUNICIPALITIES:
        city = top
    has_code = own is top or own.code != top.code  # Taiwan's cities have none of their own
    own_city = city or county
    return Unit(
        path="/".join(step.name for step in reversed(lineage)),
        level=own.level.name.lower(),
        name=own.name,
        province=top.name,
        city=city.name if city else None,
        county=county.name if county else None,
        code=own.code if has_code else None,
        province_code=top.code,
        city_code=own_city.code if own_city and has_code else None,
        county_code=county.code if county else None,
        parent_code=lineage[1].code if own is not top else None,
    )

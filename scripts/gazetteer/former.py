"""Names that have gone since 1981, under the places that took them over, and each name's years."""

import re
from collections import defaultdict
from collections.abc import Iterator

from mainloc_core.gazetteer.history import (
    FIRST_YEAR,
    LAST_YEAR,
    History,
    Period,
    place_numbers,
    stem,
)
from mainloc_core.gazetteer.places import Level, Place, load_places
from mainloc_core.text.folding import fold
from scripts.gazetteer.divisions import city_of, short_name
from scripts.gazetteer.sources import Named

GENERIC = re.compile("辖|郊区|^([市城矿新一二]|公园)?区$|^[县市]$|中区$|行政|^海南")
# A unit that went before this year is no longer known by its bare name, nor by a
# name that a district elsewhere still has.
REMEMBERED_SINCE = 1993
DISTRICTS_LISTED = 1983  # the first year in which the source has most urban districts
# How a prefecture was also written: 专区 until about 1970, and its office and party committee.
PREFECTURE_FORMS = ("专区", "行署", "地委")
# Model-written: names that news uses for the seat, and not for all the land that the unit had.
MEANT = {
    "涪陵市": "500102", "万县市": "500101", "思茅市": "530800", "温江地区": "510100",
    "上海县": "310112", "陶乐县": "640221",
}  # fmt: skip


def former_names(history: History) -> Named:
    places = load_places()
    in_use: dict[int, set[str]] = defaultdict(set)
    for number, place in enumerate(places.all):
        in_use[places.top[number]] |= {place.name, place.short}
    latest = {}
    for period in sorted(history.periods, key=lambda period: period.last):
        if period.last < LAST_YEAR and not GENERIC.search(period.name):
            number = _meant(history, period)
            latest[period.name, places.top[number]] = period, places[number]
    anywhere = {place.name for place in places.all}
    for (name, province), (period, heir) in latest.items():
        is_forgotten = name.endswith("区") and period.last < REMEMBERED_SINCE and name in anywhere
        if name not in in_use[province] and not is_forgotten:
            yield from _forms(period, heir, in_use[province])


def name_years(history: History, former: Named) -> Iterator[tuple[str, str, int | str, int | str]]:
    """A place, a folded name, and its first and last year. An unknown or open end is empty."""
    places, bearers = load_places(), defaultdict(list)
    for period in history.periods:
        short = places[_meant(history, period)].short
        for name in {period.name, stem(period.name), *([short] if short in period.name else [])}:
            bearers[name].append(period)
    own = [
        (place.label, name) for place in places.all for name in (place.name, place.short) if name
    ]
    for label, name in sorted({*own, *former}):
        number = places.number[label]
        periods = [
            period
            for period in bearers[name]
            if places.holds(number, heir := _meant(history, period)) or places.holds(heir, number)
        ]
        if periods:
            oldest = min(periods, key=lambda period: period.first)
            last = max(period.last for period in periods)
            years = "" if _is_older(oldest) else oldest.first, "" if last == LAST_YEAR else last + 1
            if any(years):
                yield label, fold(name), *years


def _is_older(period: Period) -> bool:
    """Whether a unit may be older than its first listing."""
    is_district = period.name.endswith("区") and not period.earlier
    return period.first == FIRST_YEAR or (is_district and period.first == DISTRICTS_LISTED)


def _meant(history: History, period: Period) -> int:
    return place_numbers()[MEANT.get(period.name) or history.today(period).code]


def _forms(period: Period, heir: Place, in_use: set[str]) -> Named:
    name, path = period.name, heir.path
    if period.level == Level.CITY and name.endswith("地区"):
        path = city_of(path)  # 惠阳地区 was all of 惠州, and not only 惠阳区
        if stem(name) not in path:
            yield from ((path, stem(name) + form) for form in PREFECTURE_FORMS)
    yield path, name
    short = short_name(name, {name: stem(name)})
    if short and period.last >= REMEMBERED_SINCE and short not in in_use and short not in path:
        yield path, short

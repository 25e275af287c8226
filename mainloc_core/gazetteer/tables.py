"""The gazetteer as DataFrames, for joins."""

from functools import cache
from typing import Literal

import pandas as pd

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.boundaries import (
    RECODED_COLUMNS,
    areas_of_year,
    check_year,
    nearest_year,
    recode,
)
from mainloc_core.gazetteer.completion import readings_of_address
from mainloc_core.gazetteer.history import LAST_YEAR, load_history, place_numbers, stem
from mainloc_core.gazetteer.places import TAIWAN, Area, Level, Place, load_places
from mainloc_core.schema import CHINA_TIME


def divisions(year: int | None = None) -> pd.DataFrame:
    """Every province, city and county, with its codes, parents, pinyin and seat.

    With a year from 1980 on, they are those in force at the end of that year.
    """
    if year is None or check_year(year) == LAST_YEAR:
        return _by_place_number().reset_index(drop=True)
    return pd.DataFrame([_row(area, _same_place_today(area, year)) for area in areas_of_year(year)])


def complete(address: str) -> pd.DataFrame:
    """The rows of `divisions()` that an address can mean: one for 厦门思明区, four for 鼓楼区."""
    table = _by_place_number()
    return table[table.index.isin(readings_of_address(address))].reset_index(drop=True)


def with_boundaries(rows: pd.DataFrame, year: int | Literal["published"]) -> pd.DataFrame:
    """A copy of some rows of the output, with the names and codes of a year, or each of its own.

    `province`, `city`, `county`, `code` and `city_code` change. Under "published", rows without
    a date keep today's.
    """
    by_own_year = isinstance(year, str) and year == "published"
    fixed = None if by_own_year else check_year(year)
    for name in ("code", "published") if by_own_year else ("code",):
        if name not in rows:
            raise UsageError(f"the rows have no column {name}, which recoding needs")
    keys = pd.DataFrame(index=pd.RangeIndex(len(rows)))
    keys["code"] = _as_text(rows["code"]).array
    keys["former_name"] = rows["former_name"].array if "former_name" in rows else None
    keys["published"] = _years_of(rows["published"]).array if "published" in rows else None
    group = keys.groupby(list(keys), dropna=False, sort=False).ngroup().to_numpy()
    distinct = keys.drop_duplicates().astype(object)
    found = [
        recode(code, name, fixed or (written and nearest_year(written)), written)
        for code, name, written in distinct.where(distinct.notna(), None).to_numpy()
    ]
    changes = pd.Series([unit is not None for unit in found], dtype=bool).to_numpy()[group]
    recoded = rows.copy()
    for name in RECODED_COLUMNS:
        if name in rows:
            values = pd.array([unit and getattr(unit, name) for unit in found], dtype="string")
            recoded[name] = _as_text(rows[name]).mask(changes, values[group]).array
    return recoded


def _as_text(column: pd.Series) -> pd.Series:
    """Codes read back from a CSV file are floats if any is missing."""
    return column.astype("string").str.removesuffix(".0")


def _years_of(published: pd.Series) -> pd.Series:
    try:
        times = pd.to_datetime(published, format="ISO8601")
    except ValueError as error:
        raise UsageError(f"the column published does not hold dates: {error}") from error
    return (times.dt.tz_convert(CHINA_TIME) if times.dt.tz else times).dt.year.astype("Int64")


@cache
def _by_place_number() -> pd.DataFrame:
    places = load_places()
    rows = {area.number: _row(area, places[area.number]) for area in areas_of_year()}
    return pd.DataFrame.from_dict(rows, orient="index")


def _same_place_today(area: Area, year: int) -> Place | None:
    """What a division is today, unless it has been merged or split up since."""
    places, history = load_places(), load_history()
    if area.code not in history.by_code:
        return places[area.number]
    period = history.at(area.code, year)
    while period.later:
        period = period.later
    return places[place_numbers()[period.code]] if period.last == LAST_YEAR else None


def _row(area: Area, today: Place | None) -> dict[str, str | float | None]:
    name = area.names[-1]
    short_name, pinyin = stem(name), None
    if today and stem(today.name) == short_name:
        short_name, pinyin = today.short or name, today.latin
    return {
        "path": area.path,
        "level": area.level.name.lower(),
        "name": name,
        "short_name": short_name,
        "pinyin": pinyin,
        "province": area.province,
        "city": area.city,
        "county": area.county,
        "code": None if area.province == TAIWAN and area.city else area.code,
        "province_code": area.province_code,
        "city_code": area.city_code,
        "county_code": area.code if area.county else None,
        "parent_code": None if area.level == Level.PROVINCE else area.parent.code,
        "latitude": today.latitude if today else None,
        "longitude": today.longitude if today else None,
    }

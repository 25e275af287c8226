"""The gazetteer as DataFrames, for joins."""

from functools import cache
from typing import Any

import pandas as pd

from mainloc_core.gazetteer.completion import readings_of_address
from mainloc_core.gazetteer.places import Level, Place, load_places


def divisions() -> pd.DataFrame:
    """Every province, city and county, with its codes, parents, pinyin and seat."""
    return _by_place_number().reset_index(drop=True)


def complete(address: str) -> pd.DataFrame:
    """The rows of `divisions()` that an address can mean: one for 厦门思明区, four for 鼓楼区."""
    table = _by_place_number()
    return table[table.index.isin(readings_of_address(address))].reset_index(drop=True)


@cache
def _by_place_number() -> pd.DataFrame:
    places = load_places()
    rows = {
        number: _row(place, [places[n] for n in places.lineage[number] if n >= 0])
        for number, place in enumerate(places.all)
        if place.level >= Level.PROVINCE
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _row(place: Place, lineage: list[Place]) -> dict[str, Any]:
    columns, top = place.columns(), lineage[-1]
    # Taiwan's cities have no codes of their own.
    codes = {each.level: each.code for each in lineage if each is top or each.code != top.code}
    is_own_city = columns["city"] == top.name
    return {
        "path": place.path,
        "level": place.level.name.lower(),
        "name": place.name,
        "short_name": place.short or place.name,
        "pinyin": place.latin,
        **{name: columns[name] for name in ("province", "city", "county")},
        "code": codes.get(place.level),
        "province_code": top.code,
        "city_code": top.code if is_own_city else codes.get(Level.CITY),
        "county_code": codes.get(Level.COUNTY),
        "parent_code": lineage[1].code if place is not top else None,
        "latitude": place.latitude,
        "longitude": place.longitude,
    }

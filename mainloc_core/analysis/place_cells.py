"""The place that a person means by the cells of a row, as written afresh or as mended."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import combinations

from mainloc_core.analysis.areas import areas_spelled
from mainloc_core.analysis.headers import chinese_values
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.boundaries import recode
from mainloc_core.gazetteer.completion import readings_of_address
from mainloc_core.gazetteer.places import (
    ABROAD,
    ABROAD_NAME,
    NOWHERE,
    Area,
    Level,
    load_places,
)
from mainloc_core.text.folding import fold

# From the widest to the narrowest, but for `country`, which is under the province 国外.
PLACE_COLUMNS = ("province", "country", "city", "county")
_LEVELS = (Level.PROVINCE, Level.COUNTRY, Level.CITY, Level.COUNTY)
_CHINA = ("cn", "china", "中国", "domestic", "国内")
_WORDS = {
    **dict.fromkeys(("none", "nowhere", "无", "全国"), NOWHERE),
    **dict.fromkeys(("foreign", "abroad", "海外", "外国"), ABROAD),
}
_DASHES = ("-", "—", "——", "/")

PlaceCells = Mapping[str, str]


@lru_cache(maxsize=1 << 14)
def place_of_columns(
    province: str | None, city: str | None, county: str | None, country: str | None
) -> int:
    """The place that the output's columns, or a person's shorter spellings of them, stand for."""
    cells = _filled({"province": province, "country": country, "city": city, "county": county})
    if not cells:
        return NOWHERE
    found = _areas_of(cells)
    if not found and "province" in cells and cells["province"] != ABROAD_NAME:
        cells.pop("country", None)  # the province says more, as it does where both fit
        found = _areas_of(cells)
    return _the_one(found, cells).number


def mended_area(cells: PlaceCells, exported: Area, year: int | None = None) -> Area:
    """The place of a row that was exported with another, or the same, on that year's boundaries.

    People mend one cell and leave the rest. So what was changed is right, and what was not counts
    only where it still fits: 金华市 changed to 苏州 overrules 浙江省, 义乌市 and their code.
    """
    was = {name: getattr(exported, name) or "" for name in (*Area._fields, "scope")}
    in_chinese = {name: words.get(was.get(name)) for name, words in chinese_values().items()}
    cells = {name: text for name, text in cells.items() if text != in_chinese.get(name)}
    now = _filled({name: cells.get(name, was[name]) for name in PLACE_COLUMNS})
    typed = {name: text for name, text in now.items() if text != was[name]}
    left = {name: text for name, text in now.items() if name not in typed}
    if typed:
        return _first_named([{**context, **typed} for context in _subsets(left)], year)
    cleared = [name for name in PLACE_COLUMNS if was[name] and name not in now]
    if exported.is_domestic and "country" in cleared:
        cleared.remove("country")
    if cleared:
        wider = PLACE_COLUMNS[: PLACE_COLUMNS.index(cleared[0])]
        above = _filled({name: was[name] for name in wider})
        return _first_named([above], year) if above else load_places().areas[NOWHERE]
    for name in ("code", "scope"):
        if (text := cells.get(name)) and text != was[name]:
            return _first_named([{"county": text}], year)
    return exported


def says_nowhere(cells: PlaceCells) -> bool:
    """In words, and not merely by empty cells."""
    texts = _filled({name: cells.get(name) for name in (*PLACE_COLUMNS, "scope")}).values()
    return any(NOWHERE in _readings(text, "province") for text in texts)


def _first_named(choices: list[dict[str, str]], year: int | None) -> Area:
    """The place of the first cells that name any. The year's own names go before today's."""
    for cells in choices:
        if found := year and areas_spelled(_path_of(cells), year):
            as_deep = [area for area in found if bool(area.county) == ("county" in cells)]
            return _the_one(as_deep or found, cells)
    cells = next(filter(_areas_of, choices), choices[-1])
    present = _the_one(_areas_of(cells), cells)
    return recode(present.code, None, year) or present


def _filled(cells: Mapping[str, str | None]) -> dict[str, str]:
    stripped = {name: (text or "").strip() for name, text in cells.items()}
    return {name: text for name, text in stripped.items() if text and text not in _DASHES}


def _subsets(cells: PlaceCells) -> Iterator[dict[str, str]]:
    """The largest first, and of those the ones with the widest places."""
    for size in range(len(cells), -1, -1):
        yield from map(dict, combinations(cells.items(), size))


def _areas_of(cells: PlaceCells) -> list[Area]:
    """Every place that is named by one of the cells, and lies in what the others name."""
    places = load_places()
    named = {name: text for name, text in cells.items() if fold(text) not in _CHINA}
    readings = [_readings(text, name) for name, text in named.items()]
    found = {
        place
        for place in set().union(*readings)
        if all(each.intersection(places.lineage[place].tolist()) for each in readings)
    }
    if len(named) < len(cells):
        found = {place for place in found if places[place].level >= Level.PROVINCE}
    return [load_places().areas[place] for place in sorted(found)]


@lru_cache(maxsize=1 << 14)
def _readings(text: str, column: str) -> frozenset[int]:
    """Those of the column's own level, if there are any: 吉林 may be a province or a city."""
    places = load_places()
    if fold(text) in _WORDS:
        return frozenset([_WORDS[fold(text)]])
    if column == "country" and text.isascii() and text.isalpha():
        codes = [area.country for area in places.areas]
        if text.upper() in codes:
            return frozenset([codes.index(text.upper())])
    try:
        exact = {place_named(text)}
    except ValueError:
        exact = set()
    found = exact.union(readings_of_address(text, whole=True))
    level = _LEVELS[PLACE_COLUMNS.index(column)]
    return frozenset({place for place in found if places[place].level == level} or found)


def _the_one(found: list[Area], cells: PlaceCells) -> Area:
    """Raises ValueError, which says why, unless the cells name one place."""
    if len(found) == 1:
        return found[0]
    path = _path_of(cells)
    if found:
        choices = " or ".join(area.path for area in found)
        raise ValueError(f"{path} may be {choices}; write its city or province too")
    if not path:
        raise ValueError(f"{next(iter(cells.values()))} needs a province; write 无地域 for nowhere")
    return load_places().areas[place_named(path)]  # which knows former parents, and suggests names


def _path_of(cells: PlaceCells) -> str:
    names = (cells[name] for name in PLACE_COLUMNS if name in cells)
    return "/".join(dict.fromkeys(name for name in names if fold(name) not in _CHINA))

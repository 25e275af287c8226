"""Every name that can stand for a place: the divisions' own, and those in the data files."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mainloc_core.gazetteer.places import (
    ABROAD,
    DATA,
    NOWHERE,
    OWN_COUNTRY_CODES,
    TAIWAN,
    Level,
    Place,
    data_rows,
    load_places,
)
from mainloc_core.text.folding import fold

# Models know a kind by its position here, so a new one goes at the end. Those from "former" on
# are the files KIND.tsv and KIND.*.tsv in data/names. The first kind to give a reading keeps it.
KINDS = (
    *("official", "short", "abbreviated", "former", "countries", "nicknames", "zones", "towns"),
    *("landmarks", "institutions", "media", "regional_places", "regional_cues", "foreign_places"),
    *("foreign_cues", "foreign_cities", "townships"),
)
OFFICIAL, SHORT, ABBREVIATED, FORMER, COUNTRIES = range(5)
FOREIGN_CITIES, TOWNSHIPS = KINDS.index("foreign_cities"), KINDS.index("townships")
# These point to a place without naming one: 白宫, 特首, 新京报.
CUE_KINDS = [KINDS.index(kind) for kind in ("regional_cues", "foreign_cues", "media")]
NAMES = DATA / "names"
_MOST_NAMESAKES = 3

# The kind of name that it is, by place. Names share these dicts, so never change one.
KindByPlace = dict[int, int]


class _Row(NamedTuple):
    """Names of one kind for one place, with spaces between."""

    names: str
    place: int
    kind: int


def known_names() -> dict[str, KindByPlace]:
    """The readings of each folded name."""
    return _known_and_crowded()[0]


def crowded_names() -> dict[str, KindByPlace]:
    """Readings that count only beside their city or county, such as the scores of 城关镇.

    A name may also be in `known_names()`, but no reading is in both.
    """
    return _known_and_crowded()[1]


def names_of_all_years() -> dict[str, KindByPlace]:
    """Also the names of 1912 to 1980, which news may hold and an address does not."""
    names = dict(known_names())
    for name, place, _, _ in dated_names():
        if place not in crowded_names().get(name, {}):
            names[name] = {place: _kind_of_dated(place)} | names.get(name, {})
    return names


@cache
def dated_names() -> list[tuple[str, int, int, int]]:
    """Folded names, each with a place and the first and last year in which it stood for that."""
    return [
        (name, load_places().number[label], int(first), int(last))
        for label, first, last, names in data_rows(NAMES / "dated.tsv")
        for name in fold(names).split()
    ]


def scope_groups() -> dict[str, list[str]]:
    """The words, such as 全省, that say how wide a story is, under the names of their groups."""
    return {group: words.split() for group, words in data_rows(DATA / "scope_words.tsv")}


def scope_words() -> dict[str, int]:
    """The number of each such word's group."""
    return {word: group for group, words in enumerate(scope_groups().values()) for word in words}


def abbreviations() -> Iterator[tuple[str, str, str]]:
    """Each one-character form, its place's label, and the frames, such as 在_, that it needs."""
    for frames, forms in data_rows(DATA / "abbreviations.tsv"):
        for form, label in (pair.split("=") for pair in forms.split()):
            yield form, label, frames


@cache
def _known_and_crowded() -> tuple[dict[str, KindByPlace], dict[str, KindByPlace]]:
    listed = _rows_in(NAMES, range(FORMER, FOREIGN_CITIES))
    known = _readings([*_division_rows(), *listed, *_abbreviation_rows()])
    _reserve_province_names(known)

    # These two lists are long and unchecked, so they only add names that are still free.
    for name, readings in _readings(_rows_in(NAMES, [FOREIGN_CITIES])).items():
        if len(readings) <= _MOST_NAMESAKES:
            known.setdefault(name, readings)
    in_taiwan = {n for n, place in enumerate(load_places().all) if place.path.startswith(TAIWAN)}
    crowded = _readings(_rows_in(NAMES / "crowded", range(FORMER, len(KINDS))))
    for name, readings in _readings(_rows_in(NAMES, [TOWNSHIPS])).items():
        taken = known.get(name)
        if len(readings) <= _MOST_NAMESAKES and not taken:
            known[name] = readings
        elif len(readings) <= _MOST_NAMESAKES and taken and taken.keys() <= in_taiwan:
            known[name] = taken | readings  # Taiwan's townships are no better known than these
        else:
            crowded[name] = readings | crowded.get(name, {})

    for name in crowded.keys() & known.keys():
        crowded[name] = {n: kind for n, kind in crowded[name].items() if n not in known[name]}
    return known, {name: readings for name, readings in crowded.items() if readings}


@cache
def _kind_of_dated(place: int) -> int:
    """Off the mainland, the list mixes places with the leaders and parties of their time."""
    places = load_places()
    if places.top[place] == ABROAD:
        return KINDS.index("foreign_cues")
    is_mainland = place != NOWHERE and places[places.top[place]].path not in OWN_COUNTRY_CODES
    return FORMER if is_mainland else KINDS.index("regional_cues")


def _readings(rows: Iterable[_Row]) -> dict[str, KindByPlace]:
    rows = list(rows)
    # Folding all rows at once, and one dict for each row, shorten every start-up.
    folded = fold("|".join(row.names for row in rows)).split("|")
    found: dict[str, KindByPlace] = {}
    for (_, place, kind), names in zip(rows, folded, strict=True):
        reading = {place: kind}
        for name in names.split():
            earlier = found.setdefault(name, reading)
            if place not in earlier:
                found[name] = earlier | reading
    return found


def _division_rows() -> Iterator[_Row]:
    for number, place in enumerate(load_places().all):
        if place.level == Level.COUNTRY:
            yield _Row(place.name, number, COUNTRIES)
        elif place.level >= Level.PROVINCE:
            yield _Row(_full_names(place), number, OFFICIAL)
            yield _Row(place.short, number, SHORT)


def _full_names(place: Place) -> str:
    """延边朝鲜族自治州 is also 延边自治州 and 延边州."""
    if not place.short or "自治" not in place.name:
        return place.name
    unit = place.name[-1]
    names = f"{place.name} {place.short}自治{unit}"
    return names if unit == "区" else f"{names} {place.short}{unit}"


def _rows_in(folder: Path, kinds: Iterable[int]) -> Iterator[_Row]:
    number, files = load_places().number, sorted(folder.glob("*.tsv"))
    for kind in kinds:
        for file in files:
            if file.name.startswith(f"{KINDS[kind]}."):
                yield from (_Row(names, number[label], kind) for label, names in data_rows(file))


def _abbreviation_rows() -> Iterator[_Row]:
    number = load_places().number
    for form, label, frames in abbreviations():
        yield _Row(frames.replace("_", form), number[label], ABBREVIATED)


def _reserve_province_names(names: dict[str, KindByPlace]) -> None:
    """Bare 河南 is the province; Qinghai's county of that name is always written 河南县."""
    places = load_places()
    for number, place in enumerate(places.all):
        if place.level == Level.PROVINCE:
            readings = names[place.short].items()
            names[place.short] = {n: kind for n, kind in readings if places.top[n] == number}

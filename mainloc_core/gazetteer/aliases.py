"""Alias and outlet files: tables of name and place, where the place may be `ignore`."""

import difflib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mainloc_core.archive.user_tables import read_table
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.completion import readings_of_address
from mainloc_core.gazetteer.outlet_names import plain_outlet
from mainloc_core.gazetteer.places import NOWHERE, load_places
from mainloc_core.text.folding import fold

_IGNORE = ("ignore", "忽略", "-")
_NAME_HEADERS = (
    *("name", "alias", "outlet", "source", "host"),
    *("名称", "别名", "媒体", "来源", "媒体名称", "域名"),
)
_PLACE_HEADERS = ("place", "地点", "region", "地区", "地域", "所在地")
_LEVEL_HEADERS = ("province", "省", "省份", "city", "市", "城市", "地市", "county", "县", "区县")
_LATITUDE_HEADERS = ("latitude", "lat", "纬度")
_LONGITUDE_HEADERS = ("longitude", "lon", "lng", "long", "经度")
_ROWS_ABOVE_HEADER = 20
# No point in China is still in it with its latitude and longitude swapped.
_CHINA, _WORLD = ("China", 3, 54, 73, 136), ("the world", -90, 90, -180, 180)


class _NameRow(NamedTuple):
    number: int
    name: str
    place: str
    point: list[str]  # its latitude and longitude, or nothing


def plain_alias(name: str) -> str:
    """As it stands in the text that a model reads, which is folded and has no white space."""
    return fold(name).replace(" ", "")


def read_aliases(path: str) -> tuple[tuple[str, str | None], ...]:
    """Names with their places, as `OwnNames` holds them."""
    return tuple(sorted(_entries(path, plain_alias, _label_and_point).values()))


def read_outlets(path: str) -> tuple[tuple[str, str], ...]:
    """Outlets' plain names and hosts with their places' labels. One to ignore is nowhere."""
    nowhere = load_places()[NOWHERE].label
    entries = _entries(path, plain_outlet, _label)
    return tuple(sorted((name, label or nowhere) for name, (_, label) in entries.items()))


def _entries(
    path: str, spell: Callable[[str], str], place_of: Callable[[_NameRow], str | None]
) -> dict[str, tuple[str, str | None]]:
    """Under each name's plain spelling, the name as it was first written, and its place."""
    entries: dict[str, tuple[str, str | None]] = {}
    for row in _rows(path):
        try:
            if not spell(row.name) or not row.place:
                raise ValueError("expected a name, a comma or tab, and a place or the word ignore")
            place = place_of(row)
            if entries.setdefault(spell(row.name), (row.name, place))[1] != place:
                raise ValueError(f"{row.name} already has another place or point")
        except ValueError as error:
            raise UsageError(f"{path}: row {row.number}: {error}") from error
    return entries


def _label(row: _NameRow) -> str | None:
    return None if fold(row.place) in _IGNORE else load_places()[place_named(row.place)].label


def _label_and_point(row: _NameRow) -> str | None:
    label = _label(row)
    if label is None or not row.point:
        return label
    if len(row.point) != 2 or not all(map(_is_degrees, row.point)):
        raise ValueError("a point is a latitude and a longitude in degrees, such as 30.08,120.49")
    latitude, longitude = (float(fold(cell)) for cell in row.point)
    area, south, north, west, east = _WORLD if label.startswith("F:") else _CHINA
    if not (south <= latitude <= north and west <= longitude <= east):
        raise ValueError(f"latitude {latitude} and longitude {longitude} lie outside {area}")
    return f"{label}@{latitude},{longitude}"


def place_named(text: str) -> int:
    """The one place that a path, a code or a whole address stands for."""
    places = load_places()
    if text in places.number:
        return places.number[text]
    found = readings_of_address(text, whole=True)
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(
            f"{text} may be {' or '.join(places[n].path for n in found)}; write one in full"
        )
    spellings = {
        key: place.path for place in places.all[NOWHERE + 1 :] for key in (place.path, place.name)
    }
    near = dict.fromkeys(
        spellings[key] for key in difflib.get_close_matches(text, spellings, 5, 0.5)
    )
    hint = f"; the nearest are {', '.join(near)}" if near else ""
    raise ValueError(f"there is no place {text}{hint}")


def _rows(path: str) -> Iterator[_NameRow]:
    """Each line below the header, if there is one."""
    table = [
        # Typed with a Chinese comma, a line is one cell.
        (row, cells if any(cells[1:]) else [cell.strip() for cell in cells[0].split("，")])
        for row, cells in read_table(path, ("name", "place"))
        if not cells[0].startswith("#")
    ]
    first = next((at for at, (_, cells) in enumerate(table) if _is_header(cells)), 0)
    name, places, point = 0, list[int](), list[int]()
    for row, cells in table[first if first < _ROWS_ABOVE_HEADER else 0 :]:
        if _is_header(cells):  # each sheet of a workbook may have its own
            name = _columns(cells, _NAME_HEADERS)[0]
            places = _columns(cells, _PLACE_HEADERS)[:1] or _columns(cells, _LEVEL_HEADERS)
            point = _columns(cells, _LATITUDE_HEADERS)[:1] + _columns(cells, _LONGITUDE_HEADERS)[:1]
            continue
        filled = {at: cell for at, cell in enumerate(cells) if cell}
        written = filled.pop(name, "")
        # Without a column called place, the other cells are its levels and point, as in 浙江,绍兴.
        numbers = point or [at for at in filled if not places and _is_degrees(filled[at])]
        degrees = [filled.pop(at) for at in numbers if at in filled]
        levels = (cell for at, cell in filled.items() if at in places or not places)
        yield _NameRow(row, written, "/".join(levels), degrees)


def _is_degrees(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d{1,3}(\.\d+)?(e[+-]?\d+)?", fold(cell)))


def _is_header(cells: list[str]) -> bool:
    """Neither 蓝鲸厂,柯桥,别名 nor 来源,ignore is one, although each has a column's name."""
    if _columns(cells, _IGNORE) or not _columns(cells, _NAME_HEADERS):
        return False
    return fold(cells[0]) in _NAME_HEADERS or bool(_columns(cells, _PLACE_HEADERS + _LEVEL_HEADERS))


def _columns(cells: list[str], headers: tuple[str, ...]) -> list[int]:
    """Where some headers are, in the order in which they are given."""
    folded = [fold(cell) for cell in cells]
    return [folded.index(header) for header in headers if header in folded]

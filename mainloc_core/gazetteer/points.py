"""Spots below the divisions, such as townships, landmarks and foreign cities, and their points."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from mainloc_core.gazetteer.names import KINDS, crowded_names, known_names
from mainloc_core.gazetteer.places import DATA, data_rows, load_places

Point = tuple[float, float]  # latitude and longitude, in WGS-84

SPOT_KINDS = frozenset(
    KINDS.index(kind)
    for kind in (
        *("zones", "towns", "landmarks", "regional_places"),
        *("foreign_places", "foreign_cities", "townships"),
    )
)
_SUFFIX = re.compile("(?<=..)(?:街道|苏木|古镇|[镇乡区市])$")
_REMEMBERED = 1 << 16


class Spot(NamedTuple):
    name: str
    place: int
    point: Point | None


@lru_cache(_REMEMBERED)
def spot_named(name: str, place: int) -> Spot | None:
    """The spot of a folded name in a place. Leaders, firms and media are not spots.

    It has no point if none is known, or if the place holds another of its name.
    """
    readings = crowded_names().get(name, {}) | known_names().get(name, {})
    holds = load_places().holds
    owners = [n for n, kind in readings.items() if kind in SPOT_KINDS and holds(place, n)]
    if not owners or name in _not_spots():
        return None
    points = {_points_in(n).get(spot_stem(name)) for n in ([place] if place in owners else owners)}
    return Spot(name, place, points.pop() if len(points) == 1 else None)


def spot_stem(name: str) -> str:
    """虎门镇 and 虎门 are one spot, with one point."""
    return _SUFFIX.sub("", name)


@cache
def _not_spots() -> frozenset[str]:
    return frozenset(
        name for (names,) in data_rows(DATA / "not_spots.tsv") for name in names.split()
    )


@cache
def _points_in(place: int) -> dict[str, Point]:
    entries = (
        entry.split(",") for entry in _unparsed().get(load_places()[place].label, "").split()
    )
    return {stem: (float(latitude), float(longitude)) for stem, latitude, longitude in entries}


@cache
def _unparsed() -> dict[str, str]:
    """A place's row is parsed only when it is first needed."""
    return {row[0]: row[1] for row in data_rows(DATA / "spots.tsv")}

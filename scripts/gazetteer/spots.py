"""Points for townships, landmarks, zones and foreign cities: model-written, or else GeoNames'."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mainloc_core.gazetteer.names import KINDS, crowded_names, known_names
from mainloc_core.gazetteer.places import Level, data_rows, load_places
from mainloc_core.gazetteer.points import SPOT_KINDS, Point, spot_named, spot_stem
from mainloc_core.text.folding import fold
from scripts.gazetteer.checks import Checks, distance_km
from scripts.gazetteer.geonames import Town, towns_by_country

WRITTEN = Path(__file__).with_name("written_spots.tsv")
# Abroad, a smaller town that bears a famous name is seldom the place that is meant.
SMALLEST_FOREIGN_TOWN = 10_000
SAME_SPOT_KM = 5
# GeoNames lists towns, so a hill or a park that shares a town's name would be misplaced.
_NOT_TOWNS = {KINDS.index("landmarks"), KINDS.index("zones")}

Spots = dict[int, dict[str, Point]]  # by place, then by the stem of the name


def spots(sources: Path, checks: Checks) -> Spots:
    """Only points that lie inside the place that their name is listed under."""
    places, found = load_places(), _written(checks)
    towns = _towns_by_stem(sources)
    for name, number in _readings_of_towns():
        place, stem = places[number], spot_stem(name)
        country = places.areas[number].country
        if stem in found[number] or not country:
            continue
        inside = [t for t in towns.get((country, stem), ()) if checks.is_inside(t.point, place)]
        if place.level == Level.COUNTRY:
            inside = [town for town in inside[:1] if town.population >= SMALLEST_FOREIGN_TOWN]
        if inside and all(distance_km(inside[0].point, t.point) < SAME_SPOT_KM for t in inside):
            found[number][stem] = inside[0].point
    return {number: points for number, points in sorted(found.items()) if points}


def _written(checks: Checks) -> Spots:
    """A written point that fails the check, or whose name is not listed, stops the build."""
    found: Spots = defaultdict(dict)
    places, wrong = load_places(), []
    for label, names, latitude, longitude in data_rows(WRITTEN):
        number, point = places.number[label], (float(latitude), float(longitude))
        for name in fold(names).split():
            found[number][spot_stem(name)] = point
            if not (spot_named(name, number) and checks.is_inside(point, places[number])):
                wrong.append(name)
    if wrong:
        raise SystemExit(f"{WRITTEN}: these points fail the check: {' '.join(wrong)}")
    return found


def _readings_of_towns() -> Iterator[tuple[str, int]]:
    for names in (known_names(), crowded_names()):
        for name, readings in names.items():
            for number, kind in readings.items():
                if kind in SPOT_KINDS - _NOT_TOWNS and spot_named(name, number):
                    yield name, number


def _towns_by_stem(sources: Path) -> dict[tuple[str, str], list[Town]]:
    found = defaultdict(list)
    for country, towns in towns_by_country(sources).items():
        for town in towns:
            for stem in {spot_stem(name) for name in town.names if not name.isascii()}:
                found[country, stem].append(town)
    return found

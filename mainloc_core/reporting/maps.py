"""What the page knows of each place: its names, its seat, and its outline if the user has one."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from mainloc_core.analysis.areas import Areas
from mainloc_core.analysis.outlines import Outlines, Polygon
from mainloc_core.arrays import Floats
from mainloc_core.gazetteer.boundaries import recode
from mainloc_core.gazetteer.history import LAST_YEAR, stem
from mainloc_core.gazetteer.places import MUNICIPALITIES, Area, Place, load_places
from mainloc_core.reporting.tree import PlaceTree

Figures = dict[str, Any]
_ENGLISH = Path(__file__).parent / "parts" / "english.toml"
_PROVINCE, _CITY, _COUNTY = 1, 2, 3  # as LEVELS in map.js
_UNITS_TO_A_DEGREE = 1000
_POINTS_AT_A_LEVEL, _POINTS_IN_AN_OUTLINE = 250_000, 1_500


def place_figures(tree: PlaceTree) -> list[Figures]:
    english = tomllib.loads(_ENGLISH.read_text(encoding="utf-8"))
    figures: list[Figures] = [{"name": ""}]
    for number in range(1, len(tree)):
        area, parent = tree.areas[number], tree.lineages[number][-2]
        name, today = tree.paths[number].rpartition("/")[2], _today(area)
        figure: Figures = {"name": name, "parent": parent, "short": stem(name)}
        if today and today.name == name:
            figure["short"] = today.short or name
            figure["english"] = english.get(today.path, today.latin)
        if area.is_domestic:
            figure["level"] = _level(area)
            if area.code != tree.areas[parent].code:  # Taiwan's cities have none of their own
                figure["code"] = area.code
            if today and today.longitude and today.latitude:
                figure["seat"] = today.longitude, today.latitude
        figures.append(figure)
    return figures


def add_outlines(places: list[Figures], outlines: Outlines, areas: Areas) -> Figures:
    """Give each place its outline, and list what does not join on either side."""
    codes = outlines.join([place["code"] for place in places if place.get("code")])
    joined = [place for place in places if place.get("code") in codes]
    at_level = Counter(place["level"] for place in joined)
    for place in joined:
        points = min(_POINTS_IN_AN_OUTLINE, _POINTS_AT_A_LEVEL // at_level[place["level"]])
        place |= _outline_figures(outlines.polygons(place["code"]), points)
    levels = {
        each["level"] for each in joined if not _is_at_two_levels(each, places[each["parent"]])
    }
    missing = [
        f"{place.get('code', '')} {place['name']}".strip()
        for place in places
        if place.get("level") in levels and "outline" not in place
    ]
    unknown = outlines.tell_of_gaps(codes, missing, areas)
    return {"unknownOutlines": unknown, "missingOutlines": missing}


def _is_at_two_levels(place: Figures, parent: Figures) -> bool:
    """A file of provinces has municipalities, and one of cities has counties under a province."""
    is_under_province = place["level"] == _COUNTY and parent.get("level") == _PROVINCE
    return is_under_province or place["name"] in MUNICIPALITIES


def _today(area: Area) -> Place | None:
    """A division that is no more is drawn on the seat of its heir."""
    places, path = load_places(), area.path
    if path not in places.number and (heir := recode(area.code, None, LAST_YEAR)):
        path = heir.path
    return places[places.number[path]] if path in places.number else None


def _level(area: Area) -> int:
    if area.county:
        return _COUNTY
    return _CITY if area.city or area.province in MUNICIPALITIES else _PROVINCE


def _outline_figures(polygons: list[Polygon], points: int) -> Figures:
    """An SVG path of about so many points, and two opposite corners of its frame."""
    rings = [np.array([each[:2] for each in ring]) for rings in polygons for ring in rings if ring]
    if not rings:
        return {}
    step = sum(_distances(ring)[-1] for ring in rings) / points
    whole = np.concatenate(rings)
    corners = np.round([whole.min(axis=0), whole.max(axis=0)], 3).tolist()
    return {"outline": "".join(_path(ring, step) for ring in rings), "corners": corners}


def _distances(ring: Floats) -> Floats:
    return np.hypot(*np.diff(ring, axis=0, prepend=ring[:1]).T).cumsum()


def _path(ring: Floats, step: float) -> str:
    """Through the first point of each step along the ring. An islet keeps enough to be seen."""
    distances = _distances(ring)
    _, kept = np.unique(distances // (min(step, distances[-1] / 5) or 1), return_index=True)
    points = np.rint(ring[kept] * _UNITS_TO_A_DEGREE).astype(int)
    moves = np.diff(points, axis=0, prepend=0).ravel().tolist()
    return f"M0 0m{' '.join(map(str, moves))}z".replace(" -", "-")

"""A user's own GeoJSON outlines, by the division codes that they carry."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import msgspec

from mainloc_core.analysis.areas import Areas
from mainloc_core.archive.decoding import encoding_of
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.boundaries import areas_of_year
from mainloc_core.gazetteer.history import load_history, place_numbers
from mainloc_core.storage import Location, canonical, read_bytes

log = logging.getLogger(__name__)
Polygon = list[list[list[float]]]  # rings of [longitude, latitude]; the first is the outer one
# Two, four or six digits, perhaps after China's 156, or filled with zeros to nine or twelve.
_CODE = re.compile(r"(?:156|CN-?)?((?:\d\d){1,3})(?:000|000000)?(?:\.0)?")
# The code table has a row for a municipality's districts together. We count by the municipality.
_MUNICIPAL_DISTRICTS = {f"{start}0{n}00" for start in (11, 12, 31, 50) for n in (1, 2)}
_MOST_LISTED = 60


class _Geometry(msgspec.Struct):
    type: str
    coordinates: msgspec.Raw = msgspec.Raw()


class _Feature(msgspec.Struct):
    id: str | float | None = None
    properties: dict[str, Any] | None = None
    geometry: _Geometry | None = None


class _FeatureCollection(msgspec.Struct):
    features: list[_Feature]


class Outlines:
    """`codes` have six digits. Features that share one, such as islands, are one outline."""

    def __init__(self, path: Location) -> None:
        self._path = path
        features = _read_polygons(path)
        self._by_code: dict[str, list[_Geometry]] = defaultdict(list)
        codes = [_as_code(each) or each or "(no code)" for each in self._codes_in(features)]
        for code, (_, geometry) in zip(codes, features, strict=True):
            if code in _MUNICIPAL_DISTRICTS and f"{code[:2]}0000" not in codes:
                code = f"{code[:2]}0000"
            self._by_code[code].append(geometry)
        self.codes = self._by_code.keys()

    def polygons(self, code: str) -> list[Polygon]:
        polygons: list[Polygon] = []
        try:
            for geometry in self._by_code[code]:
                if geometry.type == "Polygon":
                    polygons.append(msgspec.json.decode(geometry.coordinates, type=Polygon))
                else:
                    polygons += msgspec.json.decode(geometry.coordinates, type=list[Polygon])
        except msgspec.DecodeError as error:
            raise UsageError(f"{self._path}: the outline {code} is damaged: {error}") from error
        points = (point for polygon in polygons for ring in polygon for point in ring)
        if not all(len(p) >= 2 and abs(p[0]) <= 360 and abs(p[1]) <= 90 for p in points):
            raise UsageError(
                f"{self._path}: the outline {code} is not in longitude and latitude; "
                "save the file in WGS-84 (EPSG:4326)"
            )
        return polygons

    def join(self, codes: Collection[str]) -> set[str]:
        """Which of these codes have an outline."""
        joined = self.codes & set(codes)
        if codes and not joined:
            raise UsageError(
                f"{self._path} has codes such as {min(self.codes)}, and the places have codes such "
                f"as {min(codes)}; give outlines of the same level, and their year as --boundaries"
            )
        return joined

    def tell_of_gaps(self, joined: set[str], missing: list[str], areas: Areas) -> list[str]:
        """Logs the `missing` places and the codes of no place, and gives the latter.

        The outline of a division outside --within is no gap.
        """
        year = areas.year_of(None)
        outside = {area.code for area in {*areas_of_year(year)} - {*areas.chosen_in(year)}}
        unknown = sorted(self.codes - joined - outside)
        for gap, listed in (("Outlines of no place", unknown), ("Places with no outline", missing)):
            if listed:
                more = f" and {len(listed) - _MOST_LISTED:,} more" if listed[_MOST_LISTED:] else ""
                log.warning("%s: %s%s.", gap, ", ".join(listed[:_MOST_LISTED]), more)
        return unknown

    def _codes_in(self, features: list[tuple[dict[str, Any], _Geometry]]) -> list[str]:
        """Of the properties that mostly hold division codes, the one with the most distinct."""
        known = {*load_history().by_code, *place_numbers(), *_MUNICIPAL_DISTRICTS}
        best: list[str] = []
        most = 0
        for name in dict.fromkeys(name for properties, _ in features for name in properties):
            written = [str(properties.get(name) or "").strip() for properties, _ in features]
            found = [code for code in map(_as_code, written) if code in known]
            if 2 * len(found) >= len(features) and len(set(found)) > most:
                best, most = written, len(set(found))
        if not best:
            raise UsageError(
                f"{self._path} has no polygons with division codes, in a property such as adcode"
            )
        return best


def _read_polygons(path: Location) -> list[tuple[dict[str, Any], _Geometry]]:
    try:
        content = read_bytes(canonical(path))
        text = content.decode(encoding_of(content) or "ascii", "replace").lstrip("\ufeff")
        features = msgspec.json.decode(text, type=_FeatureCollection).features
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror or error}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not a GeoJSON FeatureCollection: {error}") from error
    return [
        ({**(feature.properties or {}), "": feature.id}, feature.geometry)
        for feature in features
        if feature.geometry and feature.geometry.type in ("Polygon", "MultiPolygon")
    ]


def _as_code(written: str) -> str | None:
    found = _CODE.fullmatch(written)
    return found[1].ljust(6, "0") if found else None

"""GeoJSON (RFC 7946): a point for each article, or an outline for each place of a panel."""

import logging
from collections.abc import Container, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.headers import CHINESE
from mainloc_core.analysis.outlines import Outlines
from mainloc_core.analysis.rows import articles_in_words
from mainloc_core.analysis.sheet import Sheet

log = logging.getLogger(__name__)
_SLICE_ROWS = 5_000
_WIDE_LEVELS = ("province", "country", CHINESE["province"], CHINESE["country"])


def write(sheet: Sheet, path: Path) -> int:
    x, y, level = map(sheet.schema.names.index, ("longitude", "latitude", "point_level"))
    pointless = wide = 0

    def features() -> Iterator[dict[str, Any]]:
        nonlocal pointless, wide
        for row in _rows(sheet):
            if row[x] is None:
                pointless += 1
            else:
                wide += row[level] in _WIDE_LEVELS
                yield _feature("Point", [row[x], row[y]], zip(sheet.headers, row, strict=True))

    points = _write_features(features(), path)
    if pointless:
        log.warning("Left off the map for having no point: %s.", articles_in_words(pointless))
    if wide:
        log.warning(
            "%s of the points stand for a whole province or country, as %s says.",
            f"{wide:,}",
            sheet.headers[level],
        )
    return points


def write_outlines(sheet: Sheet, outlines: Outlines, codes: Container[str], path: Path) -> int:
    """One feature for each place. With periods, its counts have names such as articles_2024-03."""
    # A panel's columns are codes and names down to the place's own, perhaps a period, and counts.
    code = max(n for n, name in enumerate(sheet.schema.names) if name.endswith("_code"))
    period, counts = code + 2, sheet.schema.names.index("articles")

    def features() -> Iterator[dict[str, Any]]:
        for place, rows in groupby(_rows(sheet), lambda row: row[:period]):
            if place[code] in codes:
                properties = list(zip(sheet.headers[:period], place, strict=True))
                for row in rows:
                    suffix = f"_{row[period]}" if period < counts else ""
                    headers = (header + suffix for header in sheet.headers[counts:])
                    properties += zip(headers, row[counts:], strict=True)
                yield _feature("MultiPolygon", outlines.polygons(place[code]), properties)

    return _write_features(features(), path)


def _feature(kind: str, coordinates: list, properties: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": dict(properties)}


def _write_features(features: Iterable[dict[str, Any]], path: Path) -> int:
    count = 0
    with path.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","features":[\n')
        for count, feature in enumerate(features, 1):
            file.write((b",\n" if count > 1 else b"") + msgspec.json.encode(feature))
        file.write(b"\n]}\n")
    return count


def _rows(sheet: Sheet) -> Iterator[tuple]:
    for table in sheet.batches():
        for batch in table.to_batches(_SLICE_ROWS):
            yield from zip(*map(_values, batch.columns), strict=True)


def _values(column: pa.Array) -> list[object]:
    if pa.types.is_timestamp(column.type):
        seconds = column.cast(pa.timestamp("s", column.type.tz), safe=False)
        column = pc.strftime(seconds, "%Y-%m-%dT%H:%M:%S%Ez")
    return column.to_pylist()

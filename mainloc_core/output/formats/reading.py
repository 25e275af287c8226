"""The ledger and the rows of a folder of any format, in today's terms."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mainloc_core import schema
from mainloc_core.gazetteer.places import load_places
from mainloc_core.output.folder.columns import places_of, with_columns, with_fields
from mainloc_core.output.folder.layout import LEDGER, OutputFolder
from mainloc_core.output.folder.ledger import Ledger, decoded
from mainloc_core.output.formats.format_1 import Format1
from mainloc_core.output.formats.format_2 import Format2
from mainloc_core.output.settings import OptionalColumns

_PLACED = ("city_code", "latitude", "longitude", "point_level")


def stored_ledger(folder: OutputFolder, name: str = LEDGER) -> Format1 | Format2 | Ledger:
    kinds: dict[int, type[Format1 | Format2 | Ledger]] = {1: Format1, 2: Format2, 3: Ledger}
    return decoded(folder, name, kinds)


def load_ledger(folder: OutputFolder, name: str = LEDGER) -> Ledger:
    """One of an earlier format keeps its `format_version`."""
    stored = stored_ledger(folder, name)
    return stored if isinstance(stored, Ledger) else stored.upgraded()


def read_old_part(
    part: pq.ParquetFile, province: str, columns: OptionalColumns, fields: pa.Schema
) -> Iterator[pa.Table]:
    """Kept columns come last, and may have had names that are now ours. A kept url is the url."""
    stored, kept = part.schema_arrow.names, schema.kept_names(columns.kept)
    today = dict(zip(stored, [*stored[: len(stored) - len(kept)], *kept], strict=True))
    wanted = {*fields.names, "source_row"}
    kept_url = dict(zip(columns.kept, kept, strict=True)).get("url")
    if kept_url and "url" in wanted:
        wanted.add(kept_url)
    if is_placed := not wanted.isdisjoint(_PLACED):
        wanted.update(("city", "county", "country", "locality", *_PLACED))
    for group in range(part.num_row_groups):
        rows = part.read_row_group(group, [n for n in stored if today[n] in wanted], False)
        usual = {"province": province, "corrected": False}
        cells = {name: pa.repeat(value, len(rows)) for name, value in usual.items()}
        rows = pa.table(cells | {today[name]: rows[name] for name in rows.column_names})
        if kept_url in wanted:
            rows = with_columns(rows, {"url": rows[kept_url]})
        yield with_fields(_with_points(rows) if is_placed else rows, fields)


def place_numbers(rows: pa.Table) -> pa.ChunkedArray:
    return pc.index_in(places_of(rows), places_of(load_places().table).combine_chunks())


def _with_points(rows: pa.Table) -> pa.Table:
    seats = load_places().table.select(_PLACED).take(place_numbers(rows))
    if "latitude" not in rows.column_names:
        return with_columns(rows, {name: seats[name] for name in _PLACED})
    is_elsewhere = pc.or_(*(pc.not_equal(rows[name], seats[name]) for name in _PLACED[1:3]))
    is_spot = pc.and_(is_elsewhere.fill_null(False), rows["locality"].is_valid())
    return with_columns(
        rows, {"point_level": pc.if_else(is_spot, "locality", seats["point_level"])}
    )

"""The columns of a row during a run: those of the output, and those that only the folder needs.

A kept column goes by `kept:` and its name here, so that it can clash with none of these.
"""

from collections.abc import Mapping
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core import schema
from mainloc_core.output.folder.layout import REJECTED, REPEATS, REPLACED
from mainloc_core.output.settings import OptionalColumns

KEPT = "kept:"
# A part's footer has these, where pandas does not see them. matching/identity.py explains them.
IN_FOOTER = pa.schema(
    [
        *((name, pa.int64()) for name in ("record", "article", "seen", "updated")),
        *((name, pa.uint64()) for name in ("key", "opening", "values_hash")),
        ("id_hash", pa.int32()),
        ("family", pa.uint32()),
        ("file", pa.string()),
        ("vanished", pa.bool_()),
        ("correction", pa.string()),
    ]
)
# Only the index has these.
SKETCH_COLUMNS = pa.schema(
    [("sketch", pa.binary()), *((f"story_key_{number}", pa.uint32()) for number in range(4))]
)
_OURS = schema.output_schema(candidates=True, mentions=True, excerpts=True)
_OF_A_REPEAT = ("id", "published", "outlet", "source_file", "source_row")
_MATCHED = (*_OF_A_REPEAT, "url", "added", "story")


def inner_name(name: str) -> str:
    return name if name in _OURS.names else KEPT + name


def part_schema(columns: OptionalColumns, partition: str) -> pa.Schema:
    """As users see it. A province's name is in its folder's, and not in its parts."""
    if partition == REJECTED:
        return schema.REJECTED
    if partition == REPEATS:
        return pa.schema(map(_OURS.field, _OF_A_REPEAT))
    return pa.schema(f for f in columns.schema if f.name != "province" or partition == REPLACED)


@cache
def row_schema(columns: OptionalColumns, partition: str = "") -> pa.Schema:
    if partition in (REJECTED, REPEATS):
        return pa.schema([*part_schema(columns, partition), *IN_FOOTER])
    shown = (field.with_name(inner_name(field.name)) for field in columns.schema)
    return pa.schema([*shown, *IN_FOOTER, *SKETCH_COLUMNS])


@cache
def entry_schema(columns: OptionalColumns) -> pa.Schema:
    """What matching needs to know of a record."""
    kept = (field for field in row_schema(columns) if field.name.startswith(KEPT))
    derived = [("place", pa.string()), ("partition", pa.string())]
    return pa.schema([*IN_FOOTER, *derived, *map(_OURS.field, _MATCHED), *kept])


def with_fields(rows: pa.Table, fields: pa.Schema) -> pa.Table:
    """With exactly these columns. One that the rows lack is null."""
    there = set(rows.column_names)
    columns = [rows[f.name] if f.name in there else pa.nulls(len(rows), f.type) for f in fields]
    return pa.Table.from_arrays(columns, schema=fields)


def with_columns(rows: pa.Table, columns: Mapping[str, object]) -> pa.Table:
    """With these columns added, or in place of those of their names."""
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | dict(columns))


def under_new_paths(rows: pa.Table, moved: Mapping[str, str]) -> pa.Table:
    """A member of an archive keeps what follows the archive's path."""
    if not moved:
        return rows
    files, sources = [], []
    for file, source in zip(rows["file"].to_pylist(), rows["source_file"].to_pylist(), strict=True):
        files.append(moved.get(file, file))
        sources.append(files[-1] + source.removeprefix(file))
    paths = {"file": pa.array(files, pa.string()), "source_file": pa.array(sources, pa.string())}
    return with_columns(rows, paths)


def places_of(rows: pa.Table) -> pa.ChunkedArray:
    levels = (rows[level] for level in ("province", "city", "county", "country"))
    return pc.binary_join_element_wise(*levels, "/", null_handling="replace")


def is_among(column: pa.ChunkedArray, values: object) -> pa.ChunkedArray:
    return pc.is_in(column, pa.array(values, column.type))


def value_counts(column: pa.ChunkedArray) -> dict[str, int]:
    return {each["values"]: each["counts"] for each in pc.value_counts(column).to_pylist()}

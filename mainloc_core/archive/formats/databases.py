"""Typed tables: Parquet and SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mainloc_core.archive.cells import any_text
from mainloc_core.archive.chinese import is_prose
from mainloc_core.archive.column_names import is_beside_the_article
from mainloc_core.archive.content import CHUNK
from mainloc_core.archive.formats.json_records import flattened
from mainloc_core.archive.formats.tables import TOP_ROWS, roles_in
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import NotNewsError, Record, Skip
from mainloc_core.archive.sources import Source
from mainloc_core.errors import UnreadableFileError

_UTC = pa.timestamp("us", "UTC")
_LIST = "SELECT name, rootpage FROM sqlite_master WHERE type='table' AND name NOT GLOB 'sqlite_*'"
_BATCH_ROWS, _BATCH_BYTES = 500, 8 << 20


def parquet_records(source: Source, options: ReadOptions) -> Iterator[Record]:
    with pa.OSFile(source.on_disk()) as stream:
        parquet = pq.ParquetFile(
            stream, buffer_size=CHUNK, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        rows = (fields for batch in _batches(parquet) for fields in batch.to_pylist())
        is_nested = any(pa.types.is_struct(field.type) for field in parquet.schema_arrow)
        yield from enumerate(map(flattened, rows) if is_nested else rows, 1)


def _batches(parquet: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    """A time with any zone is stored in UTC, and so is Spark's and Hive's INT96."""
    stored = map(parquet.schema.column, range(len(parquet.schema)))
    in_utc = {column.path for column in stored if column.physical_type == "INT96"}
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    row_bytes = max((group.total_byte_size // (group.num_rows + 1) for group in groups), default=0)
    size = min(_BATCH_ROWS, 1 + _BATCH_BYTES // (row_bytes + 1))
    for batch in parquet.iter_batches(size, use_threads=False):
        for number, field in enumerate(batch.schema):
            if pa.types.is_timestamp(field.type):
                wanted = _UTC if field.type.tz or field.name in in_utc else pa.timestamp("us")
                batch = batch.set_column(number, field.name, batch[number].cast(wanted, safe=False))
        yield batch


def sqlite_records(source: Source, options: ReadOptions) -> Iterator[Record]:
    with closing(_connect(source.on_disk())) as database:
        tables = dict(database.execute(_LIST).fetchall())
        stored = [name for name, page in tables.items() if page]  # a search index has no page
        chosen = options.table or _likely_table(database, stored, options)
        if chosen not in tables:
            raise UnreadableFileError(f"it has no table {chosen}, only {', '.join(tables)}")
        for table in tables:
            if table != chosen:
                yield 0, Skip(f"table {table}", "another table is read; see --table")
        names, rows = _select(database, chosen)
        yield from enumerate((dict(zip(names, row, strict=True)) for row in rows), 1)


def _connect(path: str) -> sqlite3.Connection:
    """Unless a writer has left a log to take into account, nothing is made beside the file."""
    has_log = any(Path(path + ending).exists() for ending in ("-wal", "-journal"))
    how = "mode=ro" if has_log else "immutable=1"
    database = sqlite3.connect(f"{Path(path).as_uri()}?{how}", uri=True, check_same_thread=False)
    database.text_factory = lambda stored: stored.decode("utf-8", "surrogateescape")
    return database


def _select(database: sqlite3.Connection, table: str) -> tuple[list[str], sqlite3.Cursor]:
    quoted = table.replace('"', '""')
    rows = database.execute(f'SELECT * FROM "{quoted}"')
    return [column[0] for column in rows.description], rows


def _likely_table(database: sqlite3.Connection, tables: list[str], options: ReadOptions) -> str:
    """The one that shows most of: a title, a name for the text, and sentences."""

    def likelihood(table: str) -> float:
        names, rows = _select(database, table)
        cells = [cell for row in rows.fetchmany(TOP_ROWS) for cell in row]
        roles = roles_in(names, options) if cells else set()
        signs = len(roles & {"title", "body"}) + any(is_prose(any_text(cell)) for cell in cells)
        return signs and signs - 0.5 * bool(is_beside_the_article(table))

    scores = {table: likelihood(table) for table in tables}
    best = [table for table, score in scores.items() if score == max(scores.values()) and score]
    if not best:
        raise NotNewsError(f"none of its tables holds articles: {', '.join(tables)}")
    if len(best) > 1:
        raise UnreadableFileError(f"{' or '.join(best)} may be the news; name one with --table")
    return best[0]

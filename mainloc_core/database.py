"""DuckDB over Arrow batches, in bounded memory. It opens no file of ours and loads no extension."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import duckdb
import pyarrow as pa

from mainloc_core.schema import CHINA_TIME

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,  # or a name in a query could mean a Python variable
    "preserve_insertion_order": False,
    "memory_limit": "160MB",
    "threads": 1,  # each needs memory of its own, and the batches come from one in any case
}


class Database:
    """What outgrows its memory goes to a temporary folder, which lasts as long as it does."""

    def __init__(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="mainloc-")
        self._connection = duckdb.connect(config={**_SETTINGS, "temp_directory": scratch.name})
        self._connection.execute("SET enable_external_access = false")
        self._connection.execute("SET enable_progress_bar = false")
        self._connection.execute(f"SET TimeZone = '{CHINA_TIME}'")
        self._failures: list[BaseException] = []
        weakref.finalize(self, _close, self._connection, scratch)

    def add_table(self, name: str, table: "pa.Table | pa.dataset.Dataset") -> None:
        self._connection.register(name, table)

    def add_stream(self, name: str, tables: Iterator[pa.Table]) -> None:
        """At least one table, of rows that need not fit in memory. One query may read them."""
        first = next(tables)
        batches = _batches_of(chain([first], tables), self._failures)
        self._connection.register(name, pa.RecordBatchReader.from_batches(first.schema, batches))

    def query(self, sql: str, parameters: Mapping[str, object] | None = None) -> pa.Table:
        """`$name` stands for a parameter. A statement such as CREATE TABLE gives no columns."""
        try:
            result = self._connection.sql(sql, params=parameters)
            return pa.table({}) if result is None else result.to_arrow_table()
        except duckdb.Error:
            if self._failures:  # DuckDB passes on only the text of a stream's error
                raise self._failures.pop() from None
            raise


def _batches_of(
    tables: Iterable[pa.Table], failures: list[BaseException]
) -> Iterator[pa.RecordBatch]:
    try:
        for table in tables:
            yield from table.combine_chunks().to_batches()
    except (Exception, KeyboardInterrupt) as error:
        failures.append(error)
        raise


def _close(connection: duckdb.DuckDBPyConnection, scratch: tempfile.TemporaryDirectory) -> None:
    connection.close()
    scratch.cleanup()

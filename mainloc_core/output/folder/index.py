"""The index: beside each part, a Parquet file of what matching needs to know of its rows.

It is sorted by the hash of the id, so that a task reads only its own range. All but the sketches
can be made again from the part.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash
from msgspec.structs import replace
from numpy.typing import ArrayLike

from mainloc_core.archive.discovery import look_at
from mainloc_core.output.folder.columns import with_fields
from mainloc_core.output.folder.layout import INDEX, OutputFolder
from mainloc_core.output.folder.ledger import IndexFile

GROUP_ENTRIES = 8192
FILE = pa.schema([("file", pa.string())])


class Span(NamedTuple):
    """The values of a column from `low` to `high`, both included."""

    column: str
    low: int
    high: int


def write_index(folder: OutputFolder, entries: pa.Table) -> IndexFile:
    sink, name = pa.BufferOutputStream(), f"{INDEX}/{uuid.uuid4().hex}.parquet"
    pq.write_table(
        entries.sort_by("id_hash"),
        sink,
        GROUP_ENTRIES,
        compression="lz4",
        use_dictionary=["file", "source_file"],
        write_statistics=["id_hash", "published"],
        write_page_checksum=True,
        store_schema=False,
    )
    content = sink.getvalue()
    folder.write(name, content)
    return IndexFile(name, xxhash.xxh3_64_hexdigest(content), look_at(folder.path(name)).stamp)


def checked(folder: OutputFolder, index: IndexFile) -> IndexFile | None:
    """None if the file is damaged or gone. It is read only if something has touched it."""
    try:
        stamp = look_at(folder.path(index.name)).stamp
    except FileNotFoundError:
        return None
    if stamp == index.stamp or xxhash.xxh3_64_hexdigest(folder.read(index.name)) == index.digest:
        return replace(index, stamp=stamp)
    return None


def search(
    folder: OutputFolder,
    index: IndexFile,
    columns: Sequence[str],
    is_wanted: Callable[[pa.ChunkedArray], ArrayLike],
    fields: pa.Schema,
    within: Span | None = None,
) -> Iterator[pa.Table]:
    """The entries that have a wanted value in one of the columns.

    Those columns are read first, and the others only where they have a match. `within` passes over
    the groups of entries that are wholly outside it.
    """
    with folder.parquet(index.name) as file:
        groups = [n for n in range(file.num_row_groups) if _may_hold(file, n, within)]
        if not groups:
            return
        searched = file.read_row_groups(groups, columns, use_threads=False)
        is_found = np.any([np.asarray(is_wanted(cells)) for cells in searched.columns], axis=0)
        sizes = [file.metadata.row_group(n).num_rows for n in groups]
        for group, found in zip(groups, np.split(is_found, np.cumsum(sizes)), strict=False):
            if found.any():
                entries = file.read_row_group(group, fields.names, use_threads=False)
                yield with_fields(entries.filter(found), fields)


def entries_with(
    folder: OutputFolder,
    index: IndexFile,
    column: str,
    values: pa.Array,
    fields: pa.Schema,
    within: Span | None = None,
) -> Iterator[pa.Table]:
    if len(values):
        is_wanted = partial(pc.is_in, value_set=values)
        yield from search(folder, index, [column], is_wanted, fields, within)


def _may_hold(file: pq.ParquetFile, group: int, span: Span | None) -> bool:
    if span is None or not file.metadata.num_rows:
        return True
    known = file.metadata.row_group(group).column(file.schema.names.index(span.column)).statistics
    return known.null_count > 0 or (known.min_raw <= span.high and known.max_raw >= span.low)

"""The Parquet files of the output, each with its index."""

import base64
import uuid

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mainloc_core.errors import UsageError
from mainloc_core.output.folder.columns import (
    IN_FOOTER,
    SKETCH_COLUMNS,
    entry_schema,
    inner_name,
    part_schema,
    places_of,
    row_schema,
    value_counts,
    with_columns,
    with_fields,
)
from mainloc_core.output.folder.index import write_index
from mainloc_core.output.folder.layout import (
    LEDGER,
    REJECTED,
    REMEDY,
    STAGING,
    OutputFolder,
    holds_articles,
    partition_in,
    province_of,
)
from mainloc_core.output.folder.ledger import IndexFile, Part
from mainloc_core.output.settings import OptionalColumns

GROUP_ROWS = 25_000
_FOOTER = b"mainloc.records"  # itself Parquet, of the columns IN_FOOTER


def read_part(
    folder: OutputFolder,
    name: str,
    columns: OptionalColumns,
    part: Part,
    with_sketches: bool = True,
) -> pa.Table:
    partition = partition_in(name)
    with folder.parquet(name) as file:
        rows, metadata = file.read(use_threads=False), file.metadata.metadata or {}
        if len(rows) != part.rows or _FOOTER not in metadata:
            raise UsageError(f"{folder.path(name)} is not the part that {LEDGER} knows; {REMEDY}")
        footer = pa.BufferReader(base64.b64decode(metadata[_FOOTER]))
        hidden = pq.ParquetFile(footer, page_checksum_verification=True).read(use_threads=False)
    if partition != REJECTED:
        rows = rows.rename_columns(list(map(inner_name, rows.column_names)))
    added = dict(zip(hidden.column_names, hidden.columns, strict=True))
    if holds_articles(partition):
        added["province"] = pa.repeat(province_of(partition), len(rows))
    if holds_articles(partition) and with_sketches:
        with folder.parquet(part.index.name) as file:
            entries = file.read(["record", *SKETCH_COLUMNS.names], use_threads=False)
        entries = entries.take(pc.index_in(hidden["record"], entries["record"]))
        added |= {name: entries[name] for name in SKETCH_COLUMNS.names}
    return with_fields(with_columns(rows, added), row_schema(columns, partition))


def stage_part(
    folder: OutputFolder, rows: pa.Table, columns: OptionalColumns, partition: str
) -> tuple[str, Part]:
    """Gives the name that the part is to have in the folder."""
    name, fields = f"part-{uuid.uuid4().hex}.parquet", part_schema(columns, partition)
    shown = fields.names if partition == REJECTED else map(inner_name, fields.names)
    footer = pa.BufferOutputStream()
    pq.write_table(
        rows.select(IN_FOOTER.names),
        footer,
        compression="zstd",
        use_dictionary=["file"],
        write_statistics=False,
        write_page_checksum=True,
        store_schema=False,
    )
    with (
        folder.creating(f"{STAGING}/{name}") as file,
        pq.ParquetWriter(file, fields, compression="zstd", use_dictionary=False) as writer,
    ):
        writer.write_table(rows.select(list(shown)).rename_columns(fields.names), GROUP_ROWS)
        writer.add_key_value_metadata({_FOOTER: base64.b64encode(footer.getvalue())})
    part = Part(len(rows), index_for(folder, rows, columns, partition))
    if holds_articles(partition):
        part.models = value_counts(rows["model"])
        part.vanished = value_counts(rows["file"].filter(rows["vanished"]))
        part.corrections = len(rows) - rows["correction"].null_count
    return f"{partition}/{name}", part


def index_for(
    folder: OutputFolder, rows: pa.Table, columns: OptionalColumns, partition: str
) -> IndexFile:
    entries = entries_of(rows, columns, pa.repeat(partition, len(rows)))
    if holds_articles(partition):
        entries = with_columns(entries, {name: rows[name] for name in SKETCH_COLUMNS.names})
    return write_index(folder, entries)


def entries_of(rows: pa.Table, columns: OptionalColumns, partitions: pa.Array) -> pa.Table:
    derived = {"partition": partitions}
    if "province" in rows.column_names:
        derived["place"] = places_of(rows)
    return with_fields(with_columns(rows, derived), entry_schema(columns))

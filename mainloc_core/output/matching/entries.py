"""From entries of the index to the records that the rules take, and from upserts to Arrow."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

import msgspec
import pyarrow as pa
import xxhash

from mainloc_core.output.folder.columns import KEPT, entry_schema, with_columns, with_fields
from mainloc_core.output.folder.layout import REPEATS, REPLACED
from mainloc_core.output.manifest import Manifest
from mainloc_core.output.matching.identity import IndexedRecord, RecordKind
from mainloc_core.output.matching.upserts import Upsert
from mainloc_core.output.settings import OptionalColumns

OBJECTS_AT_ONCE = 10_000
_FIELDS = IndexedRecord.__struct_fields__[: IndexedRecord.__struct_fields__.index("values")]
_KINDS: dict[str, RecordKind] = {REPEATS: "repeat", REPLACED: "replaced"}
_TIMES = ("published", "added")


def upsert_schema(columns: OptionalColumns) -> pa.Schema:
    """An entry, and what is to become of the row whose record is `target`."""
    own = [("target", pa.int64()), ("fate", pa.string()), ("is_repeat", pa.bool_())]
    return pa.schema([*entry_schema(columns), *own])


def _value_names(columns: OptionalColumns) -> list[str]:
    kept = (name for name in entry_schema(columns).names if name.startswith(KEPT))
    return ["published", "outlet", "url", *kept]


def as_records(entries: pa.Table, manifest: Manifest) -> Iterator[IndexedRecord]:
    """Under the paths that their files have now. In the index, a default is null."""
    entries = with_columns(entries, {name: entries[name].cast(pa.int64()) for name in _TIMES})
    for batch in entries.to_batches(OBJECTS_AT_ONCE):
        cells = batch.to_pydict()
        values = zip(*map(cells.get, _value_names(manifest.columns)), strict=True)
        for fields in zip(*map(cells.get, _FIELDS), values, cells["part"], strict=True):
            record = IndexedRecord(*fields)
            record.article = record.article or record.record
            record.seen = record.record if record.seen is None else record.seen
            record.values_hash = record.values_hash or xxhash.xxh3_64_intdigest(
                msgspec.json.encode(record.values)
            )
            record.correction = manifest.moved_corrections.get(record.record, record.correction)
            if record.part:
                _bring_up_to_date(record, manifest)
            yield record


def _bring_up_to_date(record: IndexedRecord, manifest: Manifest) -> None:
    files, path = manifest.files, record.file
    record.kind = _KINDS.get(record.partition, "row")
    record.has_ended = record.is_held and path in files.reread
    # An article that an earlier release took keeps its row, though this one rejects it.
    is_rejected = record.source_row in files.rejected_rows.get(path, ())
    record.was_misread = record.has_ended and path in files.same_bytes and not is_rejected
    record.is_outdated = record.vanished or path in files.outdated
    record.is_deleted = path in files.deleted
    record.file = files.moved.get(path, path)
    record.source_file = record.file + record.source_file.removeprefix(path)
    if manifest.forgets_corrections:
        record.correction = None


def as_entries(records: Sequence[IndexedRecord], columns: OptionalColumns) -> pa.Table:
    cells = {name: list(map(attrgetter(name), records)) for name in _FIELDS}
    for number, name in enumerate(_value_names(columns)):
        cells[name] = [record.values[number] for record in records]
    return pa.Table.from_pydict(cells, entry_schema(columns))


def upsert_table(upserts: Sequence[Upsert], columns: OptionalColumns) -> pa.Table:
    own = {
        "partition": [each.target.partition for each in upserts],
        "target": [each.target.record for each in upserts],
        "fate": [each.fate for each in upserts],
        "is_repeat": [each.is_repeat for each in upserts],
    }
    entries = as_entries([each.written_as for each in upserts], columns)
    return with_fields(with_columns(entries, own), upsert_schema(columns))

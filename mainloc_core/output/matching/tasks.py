"""Match this run's records with each other and with the index.

A task takes a range of the ids' hashes, so that all the records of one id meet in it.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mainloc_core.errors import UsageError
from mainloc_core.output.folder.blocks import (
    StagedBlock,
    by_value,
    read_blocks,
    write_block,
    write_sorted,
)
from mainloc_core.output.folder.columns import (
    KEPT,
    entry_schema,
    row_schema,
    with_columns,
    with_fields,
)
from mainloc_core.output.folder.index import Span, search
from mainloc_core.output.folder.layout import (
    REJECTED,
    REPEATS,
    REPLACED,
    STAGING,
    OutputFolder,
    partition_in,
)
from mainloc_core.output.folder.staging import new_name
from mainloc_core.output.manifest import Manifest, ManifestTask
from mainloc_core.output.matching.corrections import Corrector
from mainloc_core.output.matching.identity import ID_HASHES, IndexedRecord, Kind, id_hash_of
from mainloc_core.output.matching.upserts import Upserter
from mainloc_core.output.settings import OptionalColumns

_LEAST_TASK_BYTES, TASK_BYTES, _ENTRY_BYTES = 2 << 20, 16 << 20, 300
_OBJECTS_AT_ONCE = 10_000
_ERRORS_LISTED = 10
_FIELDS = IndexedRecord.__struct_fields__[: IndexedRecord.__struct_fields__.index("values")]
_KINDS: dict[str, Kind] = {REPEATS: "repeat", REPLACED: "replaced"}
_TIMES = ("published", "added")


class MatchReceipt(msgspec.Struct):
    counts: dict[str, int] = {}
    faults: dict[int, str] = {}  # of corrections, by their rows
    upserts: list[StagedBlock] = []
    repeats: list[StagedBlock] = []
    changed_parts: set[str] = set()


class Match(ManifestTask, frozen=True):
    """For the ids whose hashes are from `low` to `high`, both included."""

    low: int
    high: int

    def run(self) -> None:
        manifest = self.manifest
        hashes = np.array([id_hash_of(each.id) for each in manifest.corrections], np.int32)
        is_ours = (hashes >= self.low) & (hashes <= self.high)
        corrector = Corrector([manifest.corrections[n] for n in np.flatnonzero(is_ours)])
        upserter, receipt = Upserter(manifest.files, corrector), MatchReceipt()
        upserts: list[pa.Table] = []
        repeats: list[pa.Table] = []

        def put_away() -> None:
            receipt.changed_parts.update(filter(None, (e.target.part for e in upserter.upserts)))
            upserts.append(_upsert_table(upserter, manifest.columns))
            repeats.append(_as_table(upserter.repeats, manifest.columns))
            upserter.upserts, upserter.repeats = [], []

        records = _as_records(self._in_doubt(hashes[is_ours]), manifest)
        for _, group in groupby(records, lambda record: record.id.strip()):
            upserter.settle(list(group))
            if len(upserter.upserts) >= _OBJECTS_AT_ONCE:
                put_away()
        if upserts or upserter.upserts:
            put_away()
            self._stage(pa.concat_tables(upserts), pa.concat_tables(repeats), receipt)
        receipt.counts, receipt.faults = dict(upserter.counts), corrector.faults
        self.leave(receipt)

    def _in_doubt(self, corrected: np.ndarray) -> pa.Table:
        """Without the new records that are like no other, which are written as they were staged."""
        manifest, fields = self.manifest, entry_schema(self.manifest.columns)
        files, new = manifest.files, self._new_entries(fields)
        few = pa.schema(map(fields.field, ("id_hash", "family", "vanished")))
        renamed = {old for old, path in files.moved.items() if path in files.prunable}
        prunable = self._search("file", pa.array(files.prunable | renamed, pa.string()), few)
        touched = [
            new,
            self._search("file", pa.array(files.reread, pa.string()), few),
            prunable.filter(prunable["vanished"]),
            self._search("id_hash", pa.array(corrected), few),
        ]
        families = np.concatenate([entries["family"].to_numpy() for entries in touched])
        known = self._search("family", pa.array(np.unique(families)), fields)

        families, counts = np.unique(new["family"], return_counts=True)
        is_in_doubt = np.isin(
            new["family"], np.append(families[counts > 1], known["family"])
        ) | np.isin(new["id_hash"], np.append(corrected, known["id_hash"]))
        entries = pa.concat_tables([known, new.filter(is_in_doubt)], promote_options="default")
        ids = pa.array([id_.strip() for id_ in entries["id"].to_pylist()], pa.string())
        order = pa.table({"id": ids, "record": entries["record"]})
        return entries.take(
            pc.sort_indices(order, [(name, "ascending") for name in order.schema.names])
        )

    def _new_entries(self, fields: pa.Schema) -> pa.Table:
        blocks = [
            each
            for each in self.manifest.entries
            if each.block.low <= self.high and each.block.high >= self.low
        ]
        staged = map(self._in_range, read_blocks(self.folder, blocks, fields))
        return self.manifest.admitted(pa.concat_tables([fields.empty_table(), *staged]))

    def _search(self, column: str, values: pa.Array, fields: pa.Schema) -> pa.Table:
        """The entries of the index that have one of the values, with the names of their parts."""
        parts, span = self.manifest.parts, Span("id_hash", self.low, self.high)

        def search_part(name: str) -> list[pa.Table]:
            found = search(self.folder, parts[name].index, [column], values, fields, span)
            return [
                entries.append_column("part", pa.repeat(name, len(entries)))
                for entries in map(self._in_range, found)
            ]

        names = [name for name, part in parts.items() if partition_in(name) != REJECTED]
        found = [entries for some in self.folder.each(search_part, names) for entries in some]
        empty = fields.append(pa.field("part", pa.string())).empty_table()
        return pa.concat_tables([empty, *found])

    def _in_range(self, entries: pa.Table) -> pa.Table:
        hashes = entries["id_hash"].to_numpy()
        return entries.filter((hashes >= self.low) & (hashes <= self.high))

    def _stage(self, upserts: pa.Table, repeats: pa.Table, receipt: MatchReceipt) -> None:
        name = f"{STAGING}/{self.name}.upserts"
        repeats = with_fields(repeats, row_schema(self.manifest.columns, REPEATS))
        with self.folder.creating(name) as file:
            for partition, batch in by_value(upserts, "partition"):
                blocks = write_sorted(file, partition, pa.table(batch), "target")
                receipt.upserts += (StagedBlock(name, 0, block) for block in blocks)
            for batch in filter(len, repeats.combine_chunks().to_batches()):
                receipt.repeats.append(StagedBlock(name, 0, write_block(file, REPEATS, batch)))


def match_tasks(folder: OutputFolder, manifest: Manifest, workers: int) -> list[Match]:
    size = sum(each.block.end - each.block.start for each in manifest.entries)
    size += manifest.rows_in_doubt * _ENTRY_BYTES
    if not size and not manifest.corrections:
        return []
    count = max(-(-size // TASK_BYTES), min(workers, size // _LEAST_TASK_BYTES), 1)
    bounds = pairwise(ID_HASHES * number // count for number in range(count + 1))
    name = manifest.post(folder)
    return [Match(new_name("match"), folder.root, name, low, end - 1) for low, end in bounds]


def check_corrections(manifest: Manifest, receipts: Iterable[MatchReceipt]) -> None:
    faults = sorted(fault for receipt in receipts for fault in receipt.faults.items())
    lines = [
        f"{manifest.corrections[0].sheet}: row {row}: {text}"
        for row, text in faults[:_ERRORS_LISTED]
    ]
    if len(faults) > _ERRORS_LISTED:
        lines.append(f"and {len(faults) - _ERRORS_LISTED:,} more")
    if lines:
        raise UsageError("\n".join(lines))


def upsert_schema(columns: OptionalColumns) -> pa.Schema:
    """An entry, and what is to become of the row whose record is `target`."""
    own = [("target", pa.int64()), ("fate", pa.string()), ("is_repeat", pa.bool_())]
    return pa.schema([*entry_schema(columns), *own])


def _value_names(columns: OptionalColumns) -> list[str]:
    kept = (name for name in entry_schema(columns).names if name.startswith(KEPT))
    return ["published", "outlet", "url", *kept]


def _as_records(entries: pa.Table, manifest: Manifest) -> Iterator[IndexedRecord]:
    """Under the paths that their files have now. What goes without saying is null in the index."""
    entries = with_columns(entries, {name: entries[name].cast(pa.int64()) for name in _TIMES})
    for batch in entries.to_batches(_OBJECTS_AT_ONCE):
        cells = batch.to_pydict()
        values = zip(*map(cells.get, _value_names(manifest.columns)), strict=True)
        for fields in zip(*map(cells.get, _FIELDS), values, cells["part"], strict=True):
            record = IndexedRecord(*fields)
            record.article = record.article or record.record
            record.seen = record.record if record.seen is None else record.seen
            record.values_hash = record.values_hash or xxhash.xxh3_64_intdigest(
                msgspec.json.encode(record.values)
            )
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


def _as_table(records: Sequence[IndexedRecord], columns: OptionalColumns) -> pa.Table:
    cells = {name: list(map(attrgetter(name), records)) for name in _FIELDS}
    for number, name in enumerate(_value_names(columns)):
        cells[name] = [record.values[number] for record in records]
    return pa.Table.from_pydict(cells, entry_schema(columns))


def _upsert_table(upserter: Upserter, columns: OptionalColumns) -> pa.Table:
    upserts = upserter.upserts
    own = {
        "partition": [each.target.partition for each in upserts],
        "target": [each.target.record for each in upserts],
        "fate": [each.fate for each in upserts],
        "is_repeat": [each.is_repeat for each in upserts],
    }
    entries = _as_table([each.written_as for each in upserts], columns)
    return with_fields(with_columns(entries, own), upsert_schema(columns))

"""Match this run's records with each other and with the index.

A task takes a range of the ids' hashes, so that all the records of one id meet in it.
"""

from collections.abc import Iterable
from itertools import groupby, pairwise

import msgspec
import numpy as np
import pyarrow as pa

from mainloc_core.errors import UsageError
from mainloc_core.output.folder.blocks import (
    StagedBlock,
    by_value,
    read_blocks,
    write_block,
    write_sorted,
)
from mainloc_core.output.folder.columns import entry_schema, row_schema, with_fields
from mainloc_core.output.folder.index import Span, entries_with
from mainloc_core.output.folder.layout import (
    REJECTED,
    REPEATS,
    STAGING,
    OutputFolder,
    partition_in,
)
from mainloc_core.output.folder.staging import new_name
from mainloc_core.output.manifest import Manifest, ManifestTask
from mainloc_core.output.matching.corrections import Corrector
from mainloc_core.output.matching.entries import (
    OBJECTS_AT_ONCE,
    as_entries,
    as_records,
    upsert_table,
)
from mainloc_core.output.matching.identity import ID_HASHES, id_hash_of
from mainloc_core.output.matching.upserts import Upserter

_LEAST_TASK_BYTES, TASK_BYTES, _ENTRY_BYTES = 2 << 20, 16 << 20, 300
_ERRORS_LISTED = 10
_BY_ID_AND_NUMBER = [("bare_id", "ascending"), ("record", "ascending")]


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
            upserts.append(upsert_table(upserter.upserts, manifest.columns))
            repeats.append(as_entries(upserter.repeats, manifest.columns))
            upserter.upserts, upserter.repeats = [], []

        records = as_records(self._in_doubt(hashes[is_ours]), manifest)
        for _, group in groupby(records, lambda record: record.id.strip()):
            upserter.settle(list(group))
            if len(upserter.upserts) >= OBJECTS_AT_ONCE:
                put_away()
        if upserts or upserter.upserts:
            put_away()
            self._stage(pa.concat_tables(upserts), pa.concat_tables(repeats), receipt)
        receipt.counts, receipt.faults = dict(upserter.counts), corrector.faults
        self.leave(receipt)

    def _in_doubt(self, corrected: np.ndarray) -> pa.Table:
        """The entries that this run may change, by id. A new record that is like no other is
        left out, and so is written as it was staged."""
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

        arriving, counts = np.unique(new["family"], return_counts=True)
        is_in_doubt = np.isin(new["family"], np.append(arriving[counts > 1], known["family"]))
        is_in_doubt |= np.isin(new["id_hash"], np.append(corrected, known["id_hash"]))
        is_in_doubt |= np.isin(new["record"], list(manifest.moved_corrections))
        entries = pa.concat_tables([known, new.filter(is_in_doubt)], promote_options="default")
        ids = pa.array([id_.strip() for id_ in entries["id"].to_pylist()], pa.string())
        return entries.append_column("bare_id", ids).sort_by(_BY_ID_AND_NUMBER)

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
            found = entries_with(self.folder, parts[name].index, column, values, fields, span)
            return [
                entries.append_column("part", pa.repeat(name, len(entries)))
                for entries in map(self._in_range, found)
            ]

        names = [name for name in parts if partition_in(name) != REJECTED]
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

"""How tasks pass rows to each other: as Arrow batches in a staged file, found by their offsets."""

from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.output.folder.layout import OutputFolder

SORTED_BLOCK_ROWS, GROUP_BYTES = 1000, 4 << 20


class Block(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Rows of one partition. If they are sorted, `low` and `high` are the first and last value."""

    partition: str
    start: int
    end: int
    rows: int
    low: int = 0
    high: int = 0


class StagedBlock(NamedTuple):
    """A shard numbers its records from 0, and `first_record` is added to those numbers."""

    file: str
    first_record: int
    block: Block


def by_value(rows: pa.Table, column: str) -> Iterator[tuple[str, pa.RecordBatch]]:
    """The rows that share each value of a column, in their order."""
    values = pc.dictionary_encode(rows[column].combine_chunks())
    numbers, start = values.indices.to_numpy(), 0
    for batch in rows.take(np.argsort(numbers, kind="stable")).combine_chunks().to_batches():
        for value, count in zip(values.dictionary.to_pylist(), np.bincount(numbers), strict=True):
            yield value, batch.slice(start, count)
            start += count


def write_block(
    file: IO[bytes], partition: str, rows: pa.RecordBatch, low: int = 0, high: int = 0
) -> Block:
    start = file.tell()
    file.write(memoryview(rows.serialize()))
    return Block(partition, start, file.tell(), len(rows), low, high)


def write_sorted(file: IO[bytes], partition: str, rows: pa.Table, column: str) -> list[Block]:
    """So that a task can read a range of the column's values, and little else."""
    batches = rows.sort_by(column).combine_chunks().to_batches(SORTED_BLOCK_ROWS)
    return [
        write_block(file, partition, batch, batch[column][0].as_py(), batch[column][-1].as_py())
        for batch in batches
    ]


def read_blocks(
    folder: OutputFolder, staged: Sequence[StagedBlock], fields: pa.Schema
) -> Iterator[pa.Table]:
    """Joined into larger tables, as most blocks are of a few rows."""

    def read(each: StagedBlock) -> pa.RecordBatch:
        content = folder.read_span(each.file, each.block.start, each.block.end)
        return pa.ipc.read_record_batch(pa.py_buffer(content), fields)

    for group in _in_groups(staged):
        rows = pa.Table.from_batches(list(folder.each(read, group))).combine_chunks()
        firsts = np.repeat([each.first_record for each in group], [e.block.rows for e in group])
        records = pc.add(rows["record"], firsts)
        yield rows.set_column(fields.get_field_index("record"), "record", records)


def _in_groups(staged: Sequence[StagedBlock]) -> Iterator[list[StagedBlock]]:
    group, size = list[StagedBlock](), 0
    for each in staged:
        group.append(each)
        size += each.block.end - each.block.start
        if size >= GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group

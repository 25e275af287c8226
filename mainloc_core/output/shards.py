"""Shards of input: cutting a large file for them, and staging what comes of each."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core import schema
from mainloc_core.archive.articles import ArticleBatch
from mainloc_core.archive.discovery import InputFile
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.portions import Portion, cut_file
from mainloc_core.archive.tally import FileTally
from mainloc_core.errors import WorkerError
from mainloc_core.output.folder.blocks import Block, by_value, write_block, write_sorted
from mainloc_core.output.folder.columns import (
    inner_name,
    row_schema,
    value_counts,
    with_columns,
    with_fields,
)
from mainloc_core.output.folder.layout import REJECTED, STAGING, partition_of
from mainloc_core.output.folder.ledger import Yield
from mainloc_core.output.folder.parts import entries_of
from mainloc_core.output.folder.staging import StagedTask
from mainloc_core.output.matching.identity import digests_of
from mainloc_core.output.matching.stories import sketch_columns
from mainloc_core.output.settings import OptionalColumns, Topics

if TYPE_CHECKING:
    from mainloc_core.model.locator import Answers

_HELD_BYTES = 16 << 20
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it loses nothing


class CutReceipt(msgspec.Struct):
    path: str
    tally: FileTally
    portions: list[Portion]


class Cut(StagedTask, frozen=True):
    """Cut one large file into portions, or find the new end of one that has grown."""

    file: InputFile
    options: ReadOptions
    size: int
    resume_at: int

    def run(self) -> None:
        tally, portions = cut_file(self.file, self.options, self.size, self.resume_at, self._keep)
        self.leave(CutReceipt(self.file.path, tally, portions))

    def _keep(self, number: int, spool: bytes) -> str:
        name = f"{STAGING}/{self.name}-{self.size}-{number}.spool"
        try:
            self.folder.write(name, spool)
        except OSError as error:  # a fault of the output's disk, not of the input
            raise WorkerError(f"{self.output}: {error}") from error
        return self.folder.path(name)


class Shard(StagedTask, frozen=True):
    """Portions that follow each other in the input. By their `ids` a later run reuses the work."""

    portions: list[Portion]
    ids: list[str]
    options: ReadOptions

    @property
    def weight(self) -> int:
        return sum(portion.weight for portion in self.portions)


class ShardReceipt(msgspec.Struct):
    """In its `file` are its `rows` by partition, and their `entries` by the hashes of their ids."""

    name: str
    file: str
    ids: list[str] = []
    records: int = 0
    rows: list[Block] = []
    entries: list[Block] = []
    tallies: dict[str, FileTally] = {}
    yields: dict[str, Yield] = {}
    device: str = ""
    read_closely: int = 0


class ShardWriter:
    def __init__(
        self,
        task: StagedTask,
        columns: OptionalColumns,
        topics: Topics = (),
        ids: Sequence[str] = (),
    ) -> None:
        self.receipt = ShardReceipt(task.name, f"{STAGING}/{task.name}.rows", list(ids))
        self._task, self._columns, self._topics = task, columns, topics
        self._open = ExitStack()
        self._file: IO[bytes] = self._open.enter_context(task.folder.creating(self.receipt.file))
        self._held: list[pa.Table] = []
        self._held_bytes = 0

    def add(self, batch: ArticleBatch, answers: "Answers | None", device: str) -> None:
        for path, tally in batch.tallies.items():
            self.receipt.tallies.setdefault(path, FileTally()).add(tally)
        if batch.rejects:
            files = [reject.file for reject in batch.rejects]
            self.add_rejects(with_columns(batch.rejected_table(), {"file": files}))
        if answers is None:
            return
        self.receipt.device = device
        self.receipt.read_closely += answers.read_closely
        titles, bodies = batch.texts.plain[0::2], batch.texts.plain[1::2]
        rows, ids = batch.table(), [article.id for article in batch.rows]
        has_id = np.array([each.has_id for each in batch.rows])
        columns = {
            **dict(zip(map(inner_name, rows.column_names), rows.columns, strict=True)),
            **sketch_columns(titles, bodies),
            "key": record_keys(rows[schema.KEY.name].to_numpy(), has_id, rows["published"]),
            **digests_of(ids, titles, bodies),
            "file": [article.file for article in batch.rows],
            "vanished": np.zeros(len(rows), bool),
            "corrected": np.zeros(len(rows), bool),
        }
        columns["opening"] *= has_id
        if self._topics:
            from mainloc_core.topics import topics_in

            columns["topics"] = topics_in(self._topics, titles, bodies)
        is_legible = np.array(["，" in body or "的" in body for body in bodies])
        self.add_rows(with_columns(answers.table, columns), is_legible)

    def add_rejects(self, rejects: pa.Table) -> None:
        self._note_yield("rejects", rejects["file"])
        for batch in self._numbered(rejects, REJECTED).combine_chunks().to_batches():
            self.receipt.rows.append(write_block(self._file, REJECTED, batch))

    def add_rows(self, rows: pa.Table, is_legible: np.ndarray) -> None:
        self._note_yield("rows", rows["file"])
        self._note_yield("legible", rows["file"].filter(is_legible))
        self._note_yield("dated", rows["file"].filter(rows["published"].is_valid()))
        self._held.append(self._numbered(rows, ""))
        self._held_bytes += self._held[-1].get_total_buffer_size()
        if self._held_bytes > _HELD_BYTES:
            self._flush()

    def finish(self) -> None:
        self._flush()
        self._open.close()
        self._task.leave(self.receipt)

    def _numbered(self, rows: pa.Table, partition: str) -> pa.Table:
        numbers = np.arange(len(rows)) + self.receipt.records
        self.receipt.records += len(rows)
        rows = with_columns(rows, {"record": numbers})
        return with_fields(rows, row_schema(self._columns, partition))

    def _note_yield(self, measure: str, files: pa.ChunkedArray) -> None:
        yields = self.receipt.yields
        for path, count in value_counts(files).items():
            yields[path] = yields.get(path, Yield()) + Yield(**{measure: count})

    def _flush(self) -> None:
        if not self._held:
            return
        rows = pa.concat_tables(self._held).combine_chunks()
        for province, batch in by_value(rows, "province"):
            self.receipt.rows.append(write_block(self._file, partition_of(province), batch))
        partitions = pc.binary_join_element_wise(partition_of(""), rows["province"], "")
        entries = entries_of(rows, self._columns, partitions)
        self.receipt.entries += write_sorted(self._file, "", entries, "id_hash")
        self._held, self._held_bytes = [], 0


def record_keys(digests: np.ndarray, has_id: np.ndarray, published: pa.ChunkedArray) -> np.ndarray:
    """From digests of the ids and texts. With no id, the date is part of the key."""
    times = published.cast(pa.int64()).fill_null(0).to_numpy().astype(np.uint64)
    return np.where(has_id, digests, digests ^ times * _SCATTER)

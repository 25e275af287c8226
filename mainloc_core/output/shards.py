"""Shards of input: cutting a large file for them, and staging what comes of each."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mainloc_core import schema
from mainloc_core.archive.articles import ArticleBatch
from mainloc_core.archive.discovery import InputFile
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.portions import Portion, cut_file
from mainloc_core.archive.tally import FileTally
from mainloc_core.arrays import Flags, Ints
from mainloc_core.errors import WorkerError
from mainloc_core.output import stories
from mainloc_core.output.entries import (
    KEYED_SKETCH,
    OWN_VERSION,
    SIGHTING,
    SKETCH,
    UNSKETCHED,
    VISIT_SHIFT,
    State,
    TableName,
)
from mainloc_core.output.folder import REJECTED, STAGING, OutputFolder, partition_of
from mainloc_core.output.index import Entries, Keys, Segment, append_segment, joined
from mainloc_core.output.ledger import Yield
from mainloc_core.output.members import member_entries
from mainloc_core.output.parts import GROUP_ROWS
from mainloc_core.output.settings import Columns
from mainloc_core.output.staging import StagedTask

if TYPE_CHECKING:
    from mainloc_core.model.locator import Answers

_HELD_BYTES = 16 << 20
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it loses nothing

Rows = dict[str, pa.ChunkedArray]  # by column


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


class Slice(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Rows for one partition, as an Arrow record batch at these offsets of a shard's file."""

    partition: str
    start: int
    end: int
    rows: int


StagedSlice = tuple[str, int, Slice]  # a shard's file and its shift, and a slice of that file


def read_slices(
    folder: OutputFolder, slices: Sequence[StagedSlice], fields: pa.Schema
) -> Iterator[pa.Table]:
    """Joined into tables, with their serials shifted. Most slices are of a few rows."""
    batches: list[pa.RecordBatch] = []
    shifts: list[Keys] = []
    count = 0
    for number, (file, shift, piece) in enumerate(slices, 1):
        content = pa.py_buffer(folder.read_spans(file, [(piece.start, piece.end)]))
        batches.append(pa.ipc.read_record_batch(content, fields))
        shifts.append(np.full(piece.rows, shift, np.uint64))
        count += piece.rows
        if count >= GROUP_ROWS or number == len(slices):
            rows = pa.Table.from_batches(batches)
            serials = rows[schema.SERIAL.name].to_numpy() + np.concatenate(shifts)
            yield rows.set_column(len(fields) - 1, schema.SERIAL, pa.array(serials))
            batches, shifts, count = [], [], 0


class ShardReceipt(msgspec.Struct):
    """A shard numbers its `visits` from 0, and the driver shifts them to their place later."""

    name: str
    file: str
    visits: list[str]  # the path that each one read
    ids: list[str] = []
    tallies: dict[str, FileTally] = {}
    yields: dict[str, Yield] = {}
    slices: list[Slice] = []
    segments: dict[TableName, list[Segment]] = {}
    device: str = ""
    read_closely: int = 0


class Traits(NamedTuple):
    """What identity needs to know of some records, beside their rows."""

    files: Sequence[str]
    source_files: Sequence[str]
    has_id: Flags
    sizes: Ints
    is_legible: Flags
    sketches: stories.Sketches | None


def staged_schema(columns: Columns, partition: str) -> pa.Schema:
    if partition == REJECTED:
        return schema.REJECTED.append(schema.SERIAL)
    later = (schema.STORY, schema.CORRECTED, schema.ADDED)
    fields = [field for field in columns.schema if field not in later]
    return pa.schema([*fields, schema.KEY, schema.SERIAL])


def columns_of(table: pa.Table) -> Rows:
    return dict(zip(table.column_names, table.columns, strict=True))


def id_hash(id_: str) -> int:
    """Spaces round an id are left out, as a spreadsheet of corrections loses them."""
    return xxhash.xxh3_64_intdigest(id_.strip().encode())


class ShardWriter:
    """Stages one shard in one file: its rows by partition, and its entries by key."""

    def __init__(
        self, task: StagedTask, columns: Columns, files: Iterable[str], ids: Sequence[str] = ()
    ) -> None:
        self._visits = {path: number for number, path in enumerate(dict.fromkeys(files))}
        self.receipt = ShardReceipt(
            task.name, f"{STAGING}/{task.name}.rows", list(self._visits), list(ids)
        )
        self._task, self._schema = task, staged_schema(columns, "")
        self._open = ExitStack()
        self._file: IO[bytes] = self._open.enter_context(task.folder.creating(self.receipt.file))
        self._records = 0
        self._rows: list[pa.Table] = []
        self._entries: dict[TableName, list[Entries]] = defaultdict(list)
        self._held_bytes = 0

    def add(
        self,
        batch: ArticleBatch,
        answers: "Answers | None",
        device: str,
        topics: pa.Array | None = None,
    ) -> None:
        for path, tally in batch.tallies.items():
            self.receipt.tallies.setdefault(path, FileTally()).add(tally)
        if batch.rejects:
            self.add_rejects(batch.rejected_table(), [reject.file for reject in batch.rejects])
        if answers is None:
            return
        self.receipt.device = device
        self.receipt.read_closely += answers.read_closely
        titles, bodies = batch.texts.plain[0::2], batch.texts.plain[1::2]
        traits = Traits(
            [article.file for article in batch.rows],
            [article.source_file for article in batch.rows],
            np.array([article.has_id for article in batch.rows]),
            np.fromiter(map(len, bodies), int, len(bodies)),
            np.array(["，" in body or "的" in body for body in bodies]),
            stories.sketch(titles, bodies),
        )
        found = {"topics": topics or pa.nulls(len(bodies), pa.string())}
        self.add_rows(columns_of(batch.table()) | columns_of(answers.table) | found, traits)

    def add_rejects(self, rejects: pa.Table, files: Sequence[str]) -> None:
        serials = self._serials(files)
        self._note_yield(serials, rejects=np.ones(len(serials), bool))
        rejects = rejects.append_column(schema.SERIAL, pa.array(serials))
        self._write_slice(REJECTED, rejects.combine_chunks().to_batches()[0])

    def add_rows(self, rows: Rows, traits: Traits) -> None:
        serials = self._serials(traits.files)
        sightings = _sightings(rows, serials, traits)
        rows = rows | {schema.KEY.name: sightings["key"], schema.SERIAL.name: serials}
        self._rows.append(pa.Table.from_pydict(rows, self._schema))
        self._held_bytes += self._rows[-1].get_total_buffer_size()
        every, is_dated = np.ones(len(serials), bool), sightings["published"] != 0
        self._note_yield(serials, rows=every, legible=traits.is_legible, dated=is_dated)
        self._hold("sightings", sightings)
        if traits.source_files != traits.files:
            self._hold("members", member_entries(serials, traits.files, traits.source_files))
        if traits.sketches is not None:
            sketches = np.zeros(len(serials), SKETCH)
            sketches["serial"], sketches["sketch"] = serials, traits.sketches
            sketches["story"] = sightings["key"]  # unless it turns out to have an earlier one's
            self._hold("sketches", sketches)
            self._hold("story_keys", _keyed_sketches(serials, traits.sketches))
        if self._held_bytes > _HELD_BYTES:
            self._flush()

    def finish(self) -> None:
        self._flush()
        self._open.close()
        self._task.leave(self.receipt)

    def _serials(self, files: Sequence[str]) -> Keys:
        visits = np.array([self._visits[path] for path in files], np.uint64)
        first, self._records = self._records + 1, self._records + len(files)
        places = np.arange(first, first + len(files), dtype=np.uint64)
        return (visits << np.uint64(VISIT_SHIFT)) + places

    def _note_yield(self, serials: Keys, **measures: Flags) -> None:
        visits, owners = np.unique(serials >> VISIT_SHIFT, return_inverse=True)
        counts = {
            measure: np.bincount(owners[flags], minlength=len(visits)).tolist()
            for measure, flags in measures.items()
        }
        for n, visit in enumerate(visits.tolist()):
            path, yields = self.receipt.visits[visit], self.receipt.yields
            own = Yield(**{measure: each[n] for measure, each in counts.items()})
            yields[path] = yields.get(path, Yield()) + own

    def _hold(self, table: TableName, entries: Entries) -> None:
        self._entries[table].append(entries)
        self._held_bytes += entries.nbytes

    def _flush(self) -> None:
        if self._rows:
            rows = pa.concat_tables(self._rows).combine_chunks().to_batches()[0]
            provinces = pc.dictionary_encode(rows["province"])
            numbers = provinces.indices.to_numpy()
            rows, start = rows.take(np.argsort(numbers, kind="stable")), 0
            counts = np.bincount(numbers).tolist()
            for province, count in zip(provinces.dictionary.to_pylist(), counts, strict=True):
                self._write_slice(partition_of(province), rows.slice(start, count))
                start += count
        while self._entries:
            table, held = self._entries.popitem()
            written = append_segment(self._file, self.receipt.file, joined(held, held[0].dtype))
            self.receipt.segments.setdefault(table, []).extend(written)
        self._rows, self._held_bytes = [], 0

    def _write_slice(self, partition: str, rows: pa.RecordBatch) -> None:
        start = self._file.tell()
        self._file.write(memoryview(rows.serialize()))
        self.receipt.slices.append(Slice(partition, start, self._file.tell(), len(rows)))


def _sightings(rows: Rows, serials: Keys, traits: Traits) -> Entries:
    """Each record as an article of its own, which is what most turn out to be."""
    sightings = np.zeros(len(serials), SIGHTING)
    published = rows["published"].cast(pa.int64()).fill_null(0).to_numpy()
    keys = rows[schema.KEY.name].to_numpy()
    dated_keys = keys ^ published.astype(np.uint64) * _SCATTER
    sightings["id_hash"] = np.fromiter(map(id_hash, rows["id"].to_pylist()), np.uint64)
    sightings["serial"] = serials
    titles = rows["title"].cast(pa.binary()).to_pylist()
    sightings["title"] = [zlib.crc32(title) if title else 0 for title in titles]
    sightings["key"] = sightings["article"] = np.where(traits.has_id, keys, dated_keys)
    sightings["version"] = UNSKETCHED if traits.sketches is None else OWN_VERSION
    sightings["published"], sightings["row"] = published, rows["source_row"].to_numpy()
    sightings["size"], sightings["has_id"] = traits.sizes, traits.has_id
    sightings["state"] = State.SHOWN
    return sightings


def _keyed_sketches(serials: Keys, sketches: stories.Sketches) -> Entries:
    keys = stories.keys_of(sketches)
    records, columns = np.nonzero(keys)
    keyed = np.zeros(len(records), KEYED_SKETCH)
    keyed["story_key"] = keys[records, columns].astype(np.uint64) * _SCATTER
    keyed["serial"], keyed["sketch"] = serials[records], sketches[records]
    return keyed

"""Write each partition's new parts: its staged rows, and the old ones that matching has changed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.gazetteer.places import NOWHERE_NAME
from mainloc_core.output.folder.blocks import StagedBlock, by_value, read_blocks
from mainloc_core.output.folder.columns import (
    is_among,
    places_of,
    row_schema,
    under_new_paths,
    value_counts,
    with_columns,
)
from mainloc_core.output.folder.index import FILE, entries_with
from mainloc_core.output.folder.layout import (
    REJECTED,
    REPEATS,
    REPLACED,
    OutputFolder,
    holds_articles,
    partition_in,
    partition_of,
)
from mainloc_core.output.folder.ledger import Part
from mainloc_core.output.folder.parts import read_part, stage_part
from mainloc_core.output.folder.rejects import without_columns
from mainloc_core.output.folder.staging import new_name
from mainloc_core.output.manifest import Manifest, ManifestTask
from mainloc_core.output.matching.corrections import corrected
from mainloc_core.output.matching.entries import upsert_schema
from mainloc_core.output.matching.stories import StoryFinder
from mainloc_core.output.matching.tasks import MatchReceipt

FULL_PART_BYTES = 24 << 20  # in memory
TINY_PART_ROWS = 5_000
# These always hold a part, so that pandas finds the columns even where there are no rows.
_NEVER_EMPTY = (partition_of(NOWHERE_NAME), REJECTED, REPLACED)


class WriteReceipt(msgspec.Struct):
    """`swaps` has a new part that holds every row of an old one, and so can take its name."""

    added: dict[str, Part] = {}
    removed: list[str] = []
    swaps: dict[str, str] = {}
    new_rows: dict[str, int] = {}  # by province


class Write(ManifestTask, frozen=True):
    """Writes again the `rewritten` parts, and any that have rows of a file that has changed."""

    partition: str
    rewritten: list[str]
    staged: list[StagedBlock]
    upserts: list[StagedBlock]

    def run(self) -> None:
        self.leave(_PartitionWriter(self).write())


def write_tasks(
    folder: OutputFolder,
    manifest: Manifest,
    staged: Sequence[StagedBlock],
    matches: Sequence[MatchReceipt],
) -> list[Write]:
    """The largest first, so that the workers finish together."""
    name, tasks = manifest.post(folder), dict[str, Write]()

    def task_for(partition: str) -> Write:
        if partition not in tasks:
            tasks[partition] = Write(new_name("write"), folder.root, name, partition, [], [], [])
        return tasks[partition]

    arriving = Counter[str]()
    for each in [*staged, *(block for match in matches for block in match.repeats)]:
        task_for(each.block.partition).staged.append(each)
        arriving[each.block.partition] += each.block.rows
    for each in (block for match in matches for block in match.upserts):
        task_for(each.block.partition).upserts.append(each)
    changed = _parts_to_merge(manifest.parts, arriving).union(*(m.changed_parts for m in matches))
    for part_name, part in manifest.parts.items():
        is_undone = part.corrections and manifest.forgets_corrections
        if part_name in changed or is_undone or manifest.has_other_columns:
            task_for(partition_in(part_name)).rewritten.append(part_name)
        elif _changed_files(manifest, partition_in(part_name)):
            task_for(partition_in(part_name))
    for partition in set(_NEVER_EMPTY).difference(map(partition_in, manifest.parts)):
        task_for(partition)
    return sorted(tasks.values(), key=lambda task: -arriving[task.partition])


def _parts_to_merge(parts: dict[str, Part], arriving: Counter[str]) -> set[str]:
    """A part is merged with other rows if it is tiny, or if that at least doubles it."""
    merged, rows = defaultdict(list), arriving.copy()
    for name, part in sorted(parts.items(), key=lambda item: item[1].rows):
        if not part.is_full and part.rows <= max(rows[partition_in(name)], TINY_PART_ROWS):
            merged[partition_in(name)].append(name)
            rows[partition_in(name)] += part.rows
    worthwhile = (names for at, names in merged.items() if arriving[at] or len(names) > 1)
    return {name for names in worthwhile for name in names}


def _changed_files(manifest: Manifest, partition: str) -> set[str]:
    """A file's rejects and repeats are those of its last reading."""
    files = manifest.files
    return {*files.moved, *(files.reread if partition in (REJECTED, REPEATS) else ())}


class _Batch(NamedTuple):
    """Rows as their upserts leave them, from an old part or else staged, and where they go."""

    old_part: str | None
    partition: str
    rows: pa.Table


class _PartitionWriter:
    def __init__(self, task: Write) -> None:
        self._task, self._folder, self._manifest = task, task.folder, task.manifest
        self._receipt = WriteReceipt()
        self._held: dict[str, list[pa.Table]] = defaultdict(list)  # by where they are going

    def write(self) -> WriteReceipt:
        task, receipt, parts = self._task, self._receipt, self._manifest.parts
        own = [name for name in parts if partition_in(name) == task.partition]
        receipt.removed = [name for name in own if name in task.rewritten or self._changes(name)]
        staying, new_rows = Counter[str | None](), Counter[str]()
        for old_part, partition, rows in self._batches_with_stories():
            if partition == task.partition:
                staying[old_part] += len(rows)
            if not old_part and "province" in rows.column_names:
                new_rows.update(value_counts(_without_repeats(rows)["province"]))
            self._hold(partition, rows.select(row_schema(self._manifest.columns, partition).names))
        for partition in list(self._held):
            self._flush(partition)

        written = [name for name in receipt.added if partition_in(name) == task.partition]
        if task.partition in _NEVER_EMPTY and not written and receipt.removed == own:
            self._held[task.partition].append(self._fields.empty_table())
            self._flush(task.partition)
        intact = [name for name in receipt.removed if staying[name] == parts[name].rows]
        if len(written) == 1 and intact:
            receipt.swaps = {written[0]: intact[0]}
        receipt.new_rows = dict(new_rows)
        return receipt

    @property
    def _fields(self) -> pa.Schema:
        return row_schema(self._manifest.columns, self._task.partition)

    def _batches_with_stories(self) -> Iterator[_Batch]:
        """Stories are found among all the rows at once. More than a part's worth are read twice."""
        finders, batches, size = dict[str, StoryFinder](), list[_Batch](), 0
        for batch in self._batches():
            if holds_articles(batch.partition):
                if batch.partition not in finders:
                    finders[batch.partition] = self._story_finder(batch.partition)
                finders[batch.partition].add(batch.rows)
            size += batch.rows.nbytes
            batches.append(batch)
            if size > FULL_PART_BYTES:
                batches.clear()
        for batch in batches or self._batches():
            finder = finders.get(batch.partition)
            yield batch._replace(rows=finder.with_stories(batch.rows)) if finder else batch

    def _story_finder(self, partition: str) -> StoryFinder:
        parts = self._manifest.parts
        index = [parts[name].index for name in parts if partition_in(name) == partition]
        return StoryFinder(self._folder, index)

    def _batches(self) -> Iterator[_Batch]:
        for name in self._receipt.removed:
            if len(rows := self._old_rows(name)):
                yield from self._upserted(rows, name)
        for staged in read_blocks(self._folder, self._task.staged, self._fields):
            if len(rows := self._manifest.admitted(staged)):
                yield from self._upserted(rows, None)

    def _changes(self, name: str) -> bool:
        files = pa.array(_changed_files(self._manifest, self._task.partition), pa.string())
        index = self._manifest.parts[name].index
        return any(map(len, entries_with(self._folder, index, "file", files, FILE)))

    def _old_rows(self, name: str) -> pa.Table:
        manifest, partition = self._manifest, self._task.partition
        rows = read_part(self._folder, name, manifest.columns, manifest.parts[name])
        if partition in (REJECTED, REPEATS):
            rows = rows.filter(pc.invert(is_among(rows["file"], manifest.files.reread)))
        if partition == REJECTED and manifest.forgotten_columns:
            rows = without_columns(rows, manifest.forgotten_columns)
        if manifest.forgets_corrections:
            rows = with_columns(rows, {"correction": pa.nulls(len(rows), pa.string())})
        return under_new_paths(rows, manifest.files.moved)

    def _upserted(self, rows: pa.Table, old_part: str | None) -> Iterator[_Batch]:
        if not self._task.upserts:
            yield _Batch(old_part, self._task.partition, rows)
            return
        upserts = self._upserts_for(rows)
        found = pc.index_in(rows["record"], upserts["target"])
        if found.null_count:
            yield _Batch(old_part, self._task.partition, rows.filter(found.is_null()))
        upserts = upserts.take(found.drop_null())
        is_kept = pc.not_equal(upserts["fate"], "dropped")
        if not pc.any(is_kept).as_py():
            return
        rows, upserts = rows.filter(found.is_valid()).filter(is_kept), upserts.filter(is_kept)
        given = {name: upserts[name] for name in rows.column_names if name in upserts.column_names}
        rows = _in_their_places(with_columns(rows, given), upserts)
        for partition, batch in by_value(rows, "partition"):
            yield _Batch(old_part, partition, pa.table(batch))

    def _upserts_for(self, rows: pa.Table) -> pa.Table:
        records, fields = np.sort(rows["record"]), upsert_schema(self._manifest.columns)

        def may_target_one(each: StagedBlock) -> bool:
            first, end = np.searchsorted(records, (each.block.low, each.block.high + 1))
            return first < end

        tables = read_blocks(self._folder, list(filter(may_target_one, self._task.upserts)), fields)
        wanted = (each.filter(is_among(each["target"], records)) for each in tables)
        return pa.concat_tables([fields.empty_table(), *wanted])

    def _hold(self, partition: str, rows: pa.Table) -> None:
        self._held[partition].append(rows)
        if sum(each.nbytes for each in self._held[partition]) >= FULL_PART_BYTES:
            self._flush(partition, is_full=True)

    def _flush(self, partition: str, is_full: bool = False) -> None:
        rows = pa.concat_tables(self._held.pop(partition))
        name, part = stage_part(self._folder, rows, self._manifest.columns, partition)
        part.is_full = is_full
        self._receipt.added[name] = part


def _without_repeats(rows: pa.Table) -> pa.Table:
    """A repeat may stand in for its article's old row, and is still no new row."""
    return rows.filter(pc.invert(rows["is_repeat"])) if "is_repeat" in rows.column_names else rows


def _in_their_places(rows: pa.Table, upserts: pa.Table) -> pa.Table:
    """Corrected, and with the partition that each goes to. A row that moves leaves its story."""
    if (uncorrected := rows["correction"].null_count) < len(rows):
        order = pc.sort_indices(rows["correction"].is_valid())
        rows, upserts = rows.take(order), upserts.take(order)
        rows = pa.concat_tables([rows[:uncorrected], corrected(rows[uncorrected:])])
    has_stayed = pc.equal(places_of(rows), upserts["place"])
    provinces = pc.binary_join_element_wise(partition_of(""), rows["province"], "")
    columns = {
        "story": pc.if_else(has_stayed, rows["story"], None),
        "partition": pc.if_else(pc.equal(upserts["fate"], "row"), provinces, REPLACED),
        "is_repeat": upserts["is_repeat"],
    }
    return with_columns(rows, columns)

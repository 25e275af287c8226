"""Write what matching has settled: each partition's new parts, and the rest of the index."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from mainloc_core import schema
from mainloc_core.arrays import Flags
from mainloc_core.gazetteer.places import NOWHERE_NAME
from mainloc_core.output import matching
from mainloc_core.output.corrections import corrected
from mainloc_core.output.entries import (
    MEMBER,
    NO_PLACE,
    SKETCH,
    VERDICT,
    VISIT_SHIFT,
    TableName,
    from_visits,
    visit_of,
)
from mainloc_core.output.folder import (
    REJECTED,
    OutputFolder,
    partition_in,
    partition_of,
    province_of,
)
from mainloc_core.output.index import KEY_SPACE, Entries, Keys, Segment, SortedTable
from mainloc_core.output.intake import Intake
from mainloc_core.output.ledger import Ledger, Part
from mainloc_core.output.members import members_of
from mainloc_core.output.orders import MatchReceipt, OrderedTask, Orders
from mainloc_core.output.parts import (
    part_schema,
    read_part,
    serials_in,
    stage_part,
    stage_parts,
    value_counts,
)
from mainloc_core.output.rejects import without_columns
from mainloc_core.output.reprints import Stories
from mainloc_core.output.settings import Columns
from mainloc_core.output.shards import StagedSlice, read_slices, staged_schema
from mainloc_core.output.staging import new_name

_TASK_ROWS = 1_000_000
# A part is merged with new rows if it is tiny, or if it is small and that at least doubles it.
TINY_PART_ROWS, _SMALL_PART_ROWS = 5_000, 50_000
# These always hold a part, so that pandas finds the columns even where there are no rows.
_NEVER_EMPTY = (partition_of(NOWHERE_NAME), REJECTED)


class WriteReceipt(msgspec.Struct):
    """Parts go by their names in the folder.

    `swaps` has a new part that holds every row of an old one, and so can take its name.
    """

    added: dict[str, Part] = {}
    replaced: list[str] = []
    swaps: dict[str, str] = {}
    new_rows: dict[str, int] = {}  # by province
    index: dict[TableName, list[Segment]] = {}


class PartitionWrite(OrderedTask, frozen=True):
    """Old parts under `merged` are written again, and `examined` ones only if a row changes."""

    partition: str
    merged: list[str]
    examined: list[str]
    staged: list[StagedSlice]

    def run(self) -> None:
        self.leave(_PartitionWriter(self).write())


class SketchWrite(OrderedTask, frozen=True):
    """Store the sketches of new texts with their stories, and those of the layers that merge."""

    segments: list[Segment]

    def run(self) -> None:
        visits = self.orders.visits
        sketches = SortedTable(self.folder, SKETCH, self.segments).between(0, KEY_SPACE)
        serials = sketches["serial"]
        is_known = verdicts_of(self).lookup(serials)["is_known"]
        sketches = sketches.compress(~is_known & ~from_visits(serials, visits.failed))
        new = np.flatnonzero(sketches["serial"] >> VISIT_SHIFT >= visits.first_new)
        sketches["story"][new] = Stories(self).of(sketches["serial"][new], sketches["story"][new])
        self.leave(WriteReceipt(index={"sketches": self.write_index("sketches", sketches)}))


class MemberWrite(OrderedTask, frozen=True):
    """Store the members of new records that have no row, and those of the layers that merge."""

    segments: list[Segment]

    def run(self) -> None:
        members = SortedTable(self.folder, MEMBER, self.segments).between(0, KEY_SPACE)
        is_old = members["serial"] >> VISIT_SHIFT < self.orders.visits.first_new
        members = members.compress(
            is_old | verdicts_of(self).lookup(members["serial"])["is_dropped"]
        )
        self.leave(WriteReceipt(index={"members": self.write_index("members", members)}))


Write = PartitionWrite | SketchWrite | MemberWrite


def verdicts_of(task: OrderedTask) -> SortedTable:
    return SortedTable(task.folder, VERDICT, task.orders.verdicts)


def write_tasks(
    folder: OutputFolder, old_columns: Columns, intake: Intake, matches: Sequence[MatchReceipt]
) -> list[Write]:
    """The largest first, so that the workers finish together."""
    orders = replace(
        intake.orders,
        verdicts=[segment for match in matches for segment in match.verdicts],
        links=[segment for match in matches for segment in match.links],
        forgotten_columns=set(old_columns.schema.names) - set(intake.orders.columns.schema.names),
    )
    name = orders.post(folder)
    sketches, members = _grouped(orders, "sketches"), _grouped(orders, "members")
    return [
        *_partition_writes(folder, name, old_columns, intake, orders),
        *(SketchWrite(new_name("write"), folder.root, name, group) for group in sketches),
        *(MemberWrite(new_name("write"), folder.root, name, group) for group in members),
    ]


def _grouped(orders: Orders, table: TableName) -> list[list[Segment]]:
    groups: list[list[Segment]] = []
    room = 0
    for segment in [*orders.index[table].merged, *orders.staged[table]]:
        if segment.entries > room:
            groups.append([])
            room = matching.TASK_BYTES // SKETCH.itemsize
        groups[-1].append(segment)
        room -= segment.entries
    return groups


def _partition_writes(
    folder: OutputFolder, orders_name: str, old_columns: Columns, intake: Intake, orders: Orders
) -> list[PartitionWrite]:
    tasks: dict[str, list[PartitionWrite]] = defaultdict(list)
    loads = Counter[str]()

    def task_for(partition: str, rows: int) -> PartitionWrite:
        if not tasks[partition] or loads[tasks[partition][-1].name] >= _TASK_ROWS:
            task = PartitionWrite(
                new_name("write"), folder.root, orders_name, partition, [], [], []
            )
            tasks[partition].append(task)
        loads[tasks[partition][-1].name] += rows
        return tasks[partition][-1]

    arriving = Counter[str]()
    for shard in intake.shards:
        for piece in shard.receipt.slices:
            arriving[piece.partition] += piece.rows
    merged = _parts_to_merge(intake.ledger, arriving)
    has_other_columns = orders.columns != old_columns
    visits = orders.visits
    judged = (visit_of(segment.lowest) for segment in orders.verdicts)
    oldest_changed = min(chain(judged, visits.moved_from, visits.ended, [visits.first_new]))
    for name, part in intake.ledger.parts.items():
        if name in merged or has_other_columns:
            task_for(partition_in(name), part.rows).merged.append(name)
        elif visit_of(part.newest) >= oldest_changed:
            task_for(partition_in(name), part.rows).examined.append(name)
    for shard in intake.shards:
        file, shift = shard.receipt.file, shard.shift
        for piece in shard.receipt.slices:
            task_for(piece.partition, piece.rows).staged.append((file, shift, piece))
    for partition in set(_NEVER_EMPTY).difference(map(partition_in, intake.ledger.parts)):
        task_for(partition, 0)
    return sorted(chain.from_iterable(tasks.values()), key=lambda task: -loads[task.name])


def _parts_to_merge(ledger: Ledger, arriving: Counter[str]) -> set[str]:
    merged, rows = set(), arriving.copy()
    for name, part in sorted(ledger.parts.items(), key=lambda item: item[1].rows):
        so_far = rows[partition_in(name)]
        if so_far and part.rows <= min(max(so_far, TINY_PART_ROWS), _SMALL_PART_ROWS):
            merged.add(name)
            rows[partition_in(name)] += part.rows
    return merged


class _PartitionWriter:
    def __init__(self, task: PartitionWrite) -> None:
        self._task, self._folder, self._visits = task, task.folder, task.orders.visits
        self._verdicts, self._are_rejects = verdicts_of(task), task.partition == REJECTED
        self._receipt, self._new_rows = WriteReceipt(), Counter[str]()
        self._staged_schema = staged_schema(task.orders.columns, task.partition)
        self._intact: list[str] = []  # replaced parts, none of whose rows has left the partition
        self._leaving: dict[str, list[pa.Table]] = defaultdict(list)  # corrected to elsewhere

    def write(self) -> WriteReceipt:
        task, receipt, columns = self._task, self._receipt, self._task.orders.columns
        fields = part_schema(columns, task.partition)
        added = stage_parts(self._folder, chain(self._old_rows(), self._staged_rows()), fields)
        has_parts_left = added or set(task.examined) - set(receipt.replaced)
        if task.partition in _NEVER_EMPTY and not has_parts_left:
            added = dict([stage_part(self._folder, [], fields)])
        receipt.added = {f"{task.partition}/{name}": part for name, part in added.items()}
        if len(added) == 1 and self._intact:
            receipt.swaps = dict.fromkeys(receipt.added, self._intact[0])
        for partition, tables in self._leaving.items():
            for name, part in stage_parts(self._folder, tables, fields).items():
                receipt.added[f"{partition}/{name}"] = part
        receipt.new_rows = dict(self._new_rows)
        return receipt

    def _old_rows(self) -> Iterator[pa.Table]:
        province = province_of(self._task.partition)
        for name in [*self._task.merged, *filter(self._changes, self._task.examined)]:
            self._receipt.replaced.append(name)
            is_intact = True
            for rows in read_part(self._folder, name):
                if self._are_rejects and (forgotten := self._task.orders.forgotten_columns):
                    rows = without_columns(rows, forgotten)
                count = len(rows)
                rows = rows.append_column("province", pa.repeat(province, count))
                rows = self._staying(self._revised(self._under_new_paths(rows)))
                is_intact &= len(rows) == count
                yield rows
            if is_intact:
                self._intact.append(name)

    def _changes(self, name: str) -> bool:
        serials = serials_in(self._folder, name)
        if from_visits(serials, self._visits.moved_from).any():
            return True
        if self._are_rejects:
            return bool(self._are_void(serials).any())
        return len(self._verdicts.find(serials)) > 0

    def _staged_rows(self) -> Iterator[pa.Table]:
        stories = Stories(self._task)
        for rows in read_slices(self._folder, self._task.staged, self._staged_schema):
            if self._are_rejects:
                yield self._revised(rows)
                continue
            rows = self._revised(rows.append_column(schema.CORRECTED, pa.repeat(False, len(rows))))
            named = stories.of(_serials(rows), rows[schema.KEY.name].to_numpy())
            digits = np.frombuffer(named.astype(">u8").tobytes().hex().encode(), "S16")
            rows = rows.append_column(schema.STORY, pa.array(digits).cast(pa.string()))
            began = pa.scalar(self._task.orders.began, schema.ADDED.type)
            rows = rows.append_column(schema.ADDED, pa.repeat(began, len(rows)))
            self._new_rows.update(value_counts(rows["province"]))
            yield self._staying(rows)

    def _are_void(self, serials: Keys) -> Flags:
        """A failed file gives nothing, and a file's rejects are those of its last reading."""
        void = (
            self._visits.failed | self._visits.ended if self._are_rejects else self._visits.failed
        )
        return from_visits(serials, void)

    def _revised(self, rows: pa.Table) -> pa.Table:
        """The rows as their verdicts leave them."""
        serials = _serials(rows)
        verdicts = self._verdicts.lookup(serials)
        stays = ~verdicts["is_dropped"] & ~self._are_void(serials)
        if not stays.all():
            rows, verdicts = rows.filter(stays), verdicts.compress(stays)
        if verdicts["moved_to"].any():
            rows = self._at_other_records(rows, verdicts)
        is_corrected = (verdicts["serial"] != 0) & (verdicts["corrected_place"] != NO_PLACE)
        if not is_corrected.any():
            return rows
        mended = corrected(rows.filter(is_corrected), verdicts["corrected_place"][is_corrected])
        return pa.concat_tables([rows.filter(~is_corrected), mended])

    def _under_new_paths(self, rows: pa.Table) -> pa.Table:
        """A member of an archive keeps what follows the archive's path."""
        paths, moved_from = self._visits.paths, self._visits.moved_from
        if not from_visits(_serials(rows), moved_from).any():
            return rows
        visits = (_serials(rows) >> VISIT_SHIFT).tolist()
        files = [
            paths[visit] + file.removeprefix(moved_from[visit]) if visit in moved_from else file
            for visit, file in zip(visits, rows[schema.SOURCE_FILE.name].to_pylist(), strict=True)
        ]
        return _with_column(rows, schema.SOURCE_FILE, files)

    def _at_other_records(self, rows: pa.Table, verdicts: Entries) -> pa.Table:
        moves = verdicts["moved_to"] != 0
        paths, members = (
            self._visits.paths,
            members_of(self._task.members, verdicts["moved_to"][moves]),
        )
        files = [
            paths[visit_of(serial)] + members.get(serial, "") if serial else None
            for serial in verdicts["moved_to"].tolist()
        ]
        for field, values in (
            (schema.SOURCE_FILE, files),
            (schema.SOURCE_ROW, verdicts["moved_to_row"]),
            (schema.SERIAL, verdicts["moved_to"]),
        ):
            column = pc.if_else(moves, pa.array(values, field.type), rows[field.name])
            rows = rows.set_column(rows.schema.get_field_index(field.name), field, column)
        return rows

    def _staying(self, rows: pa.Table) -> pa.Table:
        """Without those that a correction sends to another province, which are set aside."""
        if self._are_rejects:
            return rows
        here = province_of(self._task.partition)
        others = set(value_counts(rows["province"])) - {here}
        for province in others:
            leaving = rows.filter(pc.equal(rows["province"], province))
            self._leaving[partition_of(province)].append(leaving)
        return rows.filter(pc.equal(rows["province"], here)) if others else rows


def _serials(rows: pa.Table) -> Keys:
    return rows[schema.SERIAL.name].to_numpy()


def _with_column(rows: pa.Table, field: pa.Field, values: Sequence[object]) -> pa.Table:
    position = rows.schema.get_field_index(field.name)
    return rows.set_column(position, field, pa.array(values, field.type))

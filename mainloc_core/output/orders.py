"""What the tasks that match and write are told, and what matching reports back."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache

import msgspec
import numpy as np

from mainloc_core.output.corrections import Correction
from mainloc_core.output.entries import MEMBER, SKETCH, TableName, from_visits, visit_of
from mainloc_core.output.folder import INDEX, STAGING, OutputFolder
from mainloc_core.output.identity import Visits
from mainloc_core.output.index import Entries, Layers, Segment, SortedTable, write_segment
from mainloc_core.output.settings import Columns
from mainloc_core.output.staging import StagedTask, new_name


class Orders(msgspec.Struct):
    """`staged` are this run's entries. `verdicts` and `links` are what matching has found."""

    columns: Columns
    visits: Visits
    staged: dict[TableName, list[Segment]]
    index: dict[TableName, Layers]
    corrected: dict[int, str] = {}  # a place's label, by article
    corrections: list[Correction] = []
    verdicts: list[Segment] = []
    links: list[Segment] = []
    forgotten_columns: set[str] = set()
    began: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))

    @property
    def segments_to_search(self) -> list[Segment]:
        """Those that may have a sighting from a visit that has ended or is being pruned."""
        oldest = min(self.visits.ended | self.visits.prunable, default=self.visits.first_new)
        return [
            each for each in self.index["sightings"].segments if visit_of(each.newest) >= oldest
        ]

    def post(self, folder: OutputFolder) -> str:
        """Stage the orders, which are too large to send with each task, and give their name."""
        name = f"{STAGING}/{new_name('orders')}.json"
        folder.save(name, self)
        return name


class OrderedTask(StagedTask, frozen=True):
    orders_name: str

    @property
    def orders(self) -> Orders:
        return _posted(self.output, self.orders_name)

    @property
    def sketches(self) -> SortedTable:
        segments = [*self.orders.index["sketches"].segments, *self.orders.staged["sketches"]]
        return SortedTable(self.folder, SKETCH, segments)

    @property
    def members(self) -> SortedTable:
        segments = [*self.orders.index["members"].segments, *self.orders.staged["members"]]
        return SortedTable(self.folder, MEMBER, segments)

    def write_index(self, table: TableName, entries: Entries) -> list[Segment]:
        return write_segment(self.folder, f"{INDEX}/{self.name}.{table}", entries)


class HashRange(OrderedTask, frozen=True):
    """A task for the entries whose keys are from `low` up to `high`."""

    low: int
    high: int

    def in_range(self, layout: np.dtype[np.void], segments: Sequence[Segment]) -> Entries:
        return SortedTable(self.folder, layout, segments).between(self.low, self.high)

    def new_entries(self, table: TableName, layout: np.dtype[np.void]) -> Entries:
        entries = self.in_range(layout, self.orders.staged[table])
        failed = self.orders.visits.failed
        return entries.compress(~from_visits(entries["serial"], failed)) if failed else entries


class RowCounts(msgspec.Struct):
    """What matching did to rows. `lost` is the change in each visit's count in Source.lost."""

    repeats: int = 0
    edited: int = 0
    replaced: int = 0
    vanished: int = 0
    pruned: int = 0
    lost: dict[int, int] = {}


class MatchReceipt(msgspec.Struct):
    counts: RowCounts = msgspec.field(default_factory=RowCounts)
    corrected: dict[int, str | None] = {}  # by article; None for one whose row has gone
    faults: dict[int, str] = {}  # by the correction's position in the orders
    verdicts: list[Segment] = []
    links: list[Segment] = []
    index: dict[TableName, list[Segment]] = {}


@lru_cache(maxsize=1)
def _posted(output: str, name: str) -> Orders:
    return OutputFolder(output).load(name, Orders)

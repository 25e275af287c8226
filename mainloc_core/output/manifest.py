"""What a run has staged and what has become of the files, for the tasks that match and write."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, Self

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from mainloc_core import schema
from mainloc_core.output.folder.blocks import StagedBlock
from mainloc_core.output.folder.columns import is_among, with_columns
from mainloc_core.output.folder.layout import STAGING, OutputFolder
from mainloc_core.output.folder.ledger import Ledger, Part
from mainloc_core.output.folder.staging import StagedTask, new_name
from mainloc_core.output.settings import OptionalColumns, PlaceCorrection
from mainloc_core.output.shards import ShardReceipt


class FileStates(msgspec.Struct):
    """Files go by the paths that they had before this run, but for `failed` and `prunable`."""

    moved: dict[str, str] = {}  # to where
    reread: set[str] = set()  # from the start, so that their earlier records no longer stand
    same_bytes: set[str] = set()  # read again, and still holding all that was read before
    rejected_rows: dict[str, set[int]] = {}  # of those of them that have more rejects than before
    outdated: set[str] = set()  # last read with another model or other columns
    deleted: set[str] = set()
    failed: set[str] = set()
    prunable: set[str] = set()


class Manifest(msgspec.Struct):
    columns: OptionalColumns
    began: datetime | None  # None in a migration, whose rows were added nobody knows when
    parts: dict[str, Part]
    entries: list[StagedBlock]
    files: FileStates = msgspec.field(default_factory=FileStates)
    corrections: list[PlaceCorrection] = []
    moved_corrections: dict[int, str | None] = {}  # by record: the place that it gains, or None
    forgets_corrections: bool = False
    has_other_columns: bool = False
    forgotten_columns: set[str] = set()
    rows_in_doubt: int = 0  # about how many old ones the tasks must hold

    def post(self, folder: OutputFolder) -> str:
        """Stage it, as it is too large to send with each task, and give its name."""
        name = f"{STAGING}/{new_name('manifest')}.json"
        folder.save(name, self)
        return name

    def admitted(self, staged: pa.Table) -> pa.Table:
        """Staged rows but for those of files that failed, with the time of their arrival."""
        if self.files.failed:
            staged = staged.filter(pc.invert(is_among(staged["file"], self.files.failed)))
        if "added" not in staged.column_names:
            return staged
        began = pa.scalar(self.began, schema.ADDED.type)
        return with_columns(staged, {"added": pa.repeat(began, len(staged))})


class StagedRun(NamedTuple):
    """`ledger` is the next one, but for the parts that the run will write."""

    ledger: Ledger
    manifest: Manifest
    rows: list[StagedBlock]

    @classmethod
    def of(cls, ledger: Ledger, shards: Sequence[ShardReceipt], began: datetime | None) -> Self:
        """Numbers the records, in the order of the input."""
        first, rows, entries = ledger.next_record, list[StagedBlock](), list[StagedBlock]()
        for shard in shards:
            rows += (StagedBlock(shard.file, first, block) for block in shard.rows)
            entries += (StagedBlock(shard.file, first, block) for block in shard.entries)
            first += shard.records
        manifest = Manifest(ledger.settings.columns, began, ledger.parts, entries)
        return cls(replace(ledger, next_record=first), manifest, rows)


class ManifestTask(StagedTask, frozen=True):
    manifest_name: str

    @property
    def manifest(self) -> Manifest:
        return _posted(self.output, self.manifest_name)


@lru_cache(maxsize=1)
def _posted(output: str, name: str) -> Manifest:
    return OutputFolder(output).load(name, Manifest)

"""Bring a folder of an earlier format to today's.

Each old part is staged as a shard would be. Matching then merges the rows that are repeats, and the
usual writing and commit replace every part, so a migration is as safe to kill as any run.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec.structs import replace

from mainloc_core import schema
from mainloc_core.gazetteer.places import load_places
from mainloc_core.model.folder import SHIPPED_NAMES
from mainloc_core.output.folder.columns import inner_name, with_columns
from mainloc_core.output.folder.layout import (
    OutputFolder,
    holds_articles,
    partition_in,
    province_of,
)
from mainloc_core.output.folder.ledger import FORMAT_VERSION, READ_AGAIN, Ledger
from mainloc_core.output.folder.rejects import cut_down
from mainloc_core.output.folder.staging import StagedTask, new_name
from mainloc_core.output.formats.format_1 import Format1
from mainloc_core.output.formats.format_2 import Format2
from mainloc_core.output.formats.reading import place_numbers, read_old_part, stored_ledger
from mainloc_core.output.manifest import StagedRun
from mainloc_core.output.matching.identity import digests_of
from mainloc_core.output.matching.stories import sketch_columns
from mainloc_core.output.settings import Job, OptionalColumns, Request
from mainloc_core.output.shards import ShardReceipt, ShardWriter
from mainloc_core.text.markup import plain_text


class Conversion(StagedTask, frozen=True):
    part: str
    columns: OptionalColumns

    def run(self) -> None:
        old, writer = _old_ledger(self.folder), ShardWriter(self, self.columns)
        with self.folder.parquet(self.part) as part:
            records = old.records_of(self.folder, part)
            if holds_articles(self.part):
                has_corrections = isinstance(old, Format2) and bool(old.corrections)
                self._stage_rows(part, records, has_corrections, writer)
            else:
                rejects = part.read(use_threads=False).cast(schema.REJECTED)
                if isinstance(old, Format1):
                    rejects = cut_down(rejects, old.asked_for)
                writer.add_rejects(with_columns(rejects, {"file": records["file"]}))
        writer.finish()

    def _stage_rows(
        self, part: pq.ParquetFile, records: pa.Table, has_corrections: bool, writer: ShardWriter
    ) -> None:
        province, start = province_of(partition_in(self.part)), 0
        for group in read_old_part(part, province, self.columns, self.columns.schema):
            positions = records["row_number"].to_numpy() - start
            start += len(group)
            is_here = (positions >= 0) & (positions < len(group))
            own, rows = records.filter(is_here), group.take(positions[is_here])
            titles = list(map(plain_text, rows["title"].fill_null("").to_pylist()))
            # No text was kept, so the old story stands for it until the file is read again.
            stories = pc.coalesce(rows["story"], own["key"].cast(pa.string())).to_pylist()
            columns = {
                **dict(zip(own.column_names, own.columns, strict=True)),
                **sketch_columns(stories, [""] * len(rows)),
                "story": pa.nulls(len(rows), pa.string()),
                **digests_of(rows["id"].to_pylist(), titles, [""] * len(rows)),
                "seen": np.zeros(len(rows), np.int64),
            }
            if has_corrections:
                labels = pa.array(place.label for place in load_places().all)
                columns["correction"] = pc.if_else(
                    rows["corrected"], labels.take(place_numbers(rows)), None
                )
            rows = rows.rename_columns(list(map(inner_name, rows.column_names)))
            writer.add_rows(with_columns(rows, columns), np.zeros(len(rows), bool))


class Migration:
    """`ledger` is today's, with no parts. It has the named files read again, but for `waiting`.

    Format 1 kept no flags, so a file that it read with some keeps its rows if none are given now.
    """

    def __init__(self, folder: OutputFolder, request: Request) -> None:
        old = _old_ledger(folder)
        self._folder, self._before = folder, old.upgraded()
        self._is_format_1, remembered = isinstance(old, Format1), old.settings_shown(folder)
        settings = request.settings(remembered)
        self.job = Job.of(request.output, settings, request.device)
        reading = settings.reading | request.reading
        with_names, with_flags = old.files_with_lost_flags()
        has_names = settings.aliases or settings.model not in SHIPPED_NAMES
        self.waiting = set() if has_names or request.forget & {"aliases", "model"} else with_names
        self.waiting |= set() if reading else with_flags
        edition, files = READ_AGAIN + 1, dict(self._before.files)
        for path in with_flags:
            files[path] = replace(files[path], reading=reading)
        for path in self.waiting:
            files[path] = replace(files[path], edition=edition)
        self.ledger = Ledger(
            FORMAT_VERSION,
            remembered,
            self.job.fingerprint,
            edition,
            files=files,
            failed_files=self._before.failed_files,
        )

    def tasks(self) -> list[Conversion]:
        columns = self.ledger.settings.columns
        names = (name for name, part in self._before.parts.items() if part.rows)
        return [Conversion(new_name("convert"), self._folder.root, name, columns) for name in names]

    def staged_run(self, shards: Sequence[ShardReceipt]) -> StagedRun:
        if self._is_format_1:
            files = self.ledger.files
            for path, yielded in (each for shard in shards for each in shard.yields.items()):
                files[path] = replace(files[path], yielded=files[path].yielded + yielded)
        return StagedRun.of(self.ledger, shards, began=None)


def _old_ledger(folder: OutputFolder) -> Format1 | Format2:
    old = stored_ledger(folder)
    assert not isinstance(old, Ledger)
    return old

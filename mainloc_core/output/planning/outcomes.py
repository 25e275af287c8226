"""Once the shards are staged: which files count, and what that means for the ledger."""

import os
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from mainloc_core.archive.discovery import Found, is_as_it_was
from mainloc_core.archive.records import UNFINISHED
from mainloc_core.archive.sources import MEMBER_MARK
from mainloc_core.archive.tally import FileTally
from mainloc_core.output.folder.blocks import read_blocks
from mainloc_core.output.folder.columns import row_schema
from mainloc_core.output.folder.layout import REJECTED
from mainloc_core.output.folder.ledger import KnownFile, Ledger, Yield
from mainloc_core.output.manifest import FileStates, StagedRun
from mainloc_core.output.matching.corrections import moved_corrections
from mainloc_core.output.planning.changes import Change, still_holds
from mainloc_core.output.planning.plan import Plan, Read
from mainloc_core.output.settings import Reading
from mainloc_core.output.shards import CutReceipt, ShardReceipt
from mainloc_core.storage import is_remote


class FileOutcomes:
    """`tallies` are of the files that were read and count, and `failed` has why others do not."""

    def __init__(
        self, plan: Plan, found: Found, cuts: Sequence[CutReceipt], shards: Sequence[ShardReceipt]
    ) -> None:
        self._plan, self._found, self._shards = plan, found, shards
        self._states, self.failed = FileStates(), dict(found.unreadable)
        self.tallies: dict[str, FileTally] = defaultdict(FileTally)
        self.tallies |= {cut.path: cut.tally for cut in cuts}
        self._yields: dict[str, Yield] = defaultdict(Yield)
        for shard in shards:
            for path, tally in shard.tallies.items():
                self.tallies[path].add(tally)
            for path, yielded in shard.yields.items():
                self._yields[path] += yielded
        self._redone: set[str] = set()  # read from the same bytes, with other settings
        self._relabelled: set[str] = set()  # those of them that take titles in another way
        origins = {change.origin for change in plan.changes}
        self._files = {
            path: each for path, each in plan.ledger.files.items() if path not in origins
        }
        for change in plan.changes:
            self._enter(change)

    def staged_run(self, began: datetime) -> StagedRun:
        plan, before, states = self._plan, self._plan.ledger, self._states
        run = StagedRun.of(self._next_ledger(), self._shards, began)
        manifest, columns = run.manifest, before.settings.columns
        manifest.files, manifest.corrections = states, list(plan.request.corrections)
        manifest.forgets_corrections = plan.forgets_corrections
        manifest.has_other_columns = columns != manifest.columns
        manifest.forgotten_columns = set(columns.schema.names) - set(manifest.columns.schema.names)
        manifest.rows_in_doubt = sum(before.files[path].yielded.rows for path in states.reread)
        manifest.rows_in_doubt += plan.prunable_rows
        if plan.may_change_rows:
            states.outdated = replace(before, edition=plan.edition).outdated_files
            states.deleted = self._deleted()
            self._note_rejected_rows(run)
            if not plan.forgets_corrections:
                manifest.moved_corrections = moved_corrections(
                    plan.folder, manifest, self._redone, self._relabelled
                )
        return run

    def _next_ledger(self) -> Ledger:
        plan, settings = self._plan, self._plan.settings
        # Later files get this run's reading flags, unless those were a failure or a repair.
        is_repair = plan.ledger.files and any(map(self._had_failed, self.tallies))
        if is_repair or (plan.reads and not self.tallies):
            earlier = replace(plan.request, reading={}).reading_over(plan.ledger.settings.reading)
            settings = replace(settings, reading=earlier)
        return replace(
            plan.ledger,
            settings=settings,
            fingerprint=plan.job.fingerprint,
            edition=plan.edition,
            files=self._files,
            late_topics=plan.ledger.late_topics_with(settings.topics, plan.edition),
            failed_files=_still_failing(plan.ledger, self._found) | self.failed,
        )

    def _enter(self, change: Change) -> None:
        path, states = change.file.path, self._states
        known = earlier = self._plan.ledger.files.get(change.origin or "")
        if change.origin and change.has_moved:
            states.moved[change.origin] = path
        if not (read := self._plan.reads.get(path)):
            assert earlier
            known = replace(earlier, stamp=change.file.stamp)
        elif cause := self._cause_of_failure(read, earlier):
            self.failed[path] = cause
            states.failed.add(path)
            del self.tallies[path]
        else:
            self.failed |= self.tallies[path].failed
            known = self._as_read(read, earlier)
        if known is None:
            return
        if path in self._files:  # this file has been moved over that one
            states.reread.add(path)
        self._files[path] = known
        # A file that is still being copied has not lost the records that have yet to come.
        is_arriving = path in self.tallies and UNFINISHED in self.tallies[path].skipped.values()
        if self._plan.request.prune and known.is_whole and not (is_arriving or path in self.failed):
            states.prunable.add(path)

    def _cause_of_failure(self, read: Read, earlier: KnownFile | None) -> str:
        tally = self.tallies[read.file.path]
        if tally.error or not tally.survey:
            return tally.error or "nothing in it could be read"
        if not still_holds(read.file, tally.survey.content):
            return "it changed while it was being read"
        if not earlier or read.reading == earlier.reading:
            return ""
        now, before = self._yields[read.file.path], earlier.yielded
        worse = _how_much_worse(now, before, read.change)
        has_lost_some = now.rows < before.rows and now.rejects > before.rejects
        if has_lost_some and before.legible and read.change.kind != "rewritten":
            worse = f"{now.rows:,} articles where it had {before.rows:,}"
        return worse and f"these flags read it worse than before ({worse}), so its rows stand"

    def _as_read(self, read: Read, earlier: KnownFile | None) -> KnownFile:
        tally, yielded = self.tallies[read.file.path], self._yields[read.file.path]
        assert tally.survey
        content, edition = tally.survey.content, self._plan.edition
        known = KnownFile(
            read.file.stamp, content, read.reading, edition, yielded, not tally.failed
        )
        if not earlier or not (origin := read.change.origin):
            return known
        if tally.survey.resumed:
            return replace(known, yielded=earlier.yielded + yielded)
        self._states.reread.add(origin)
        is_worse = read.is_redone and _how_much_worse(yielded, earlier.yielded, read.change)
        if read.change.kind != "rewritten" and known.is_whole and not is_worse:
            self._states.same_bytes.add(origin)
            if read.is_redone:
                self._redone.add(origin)
            if _changes_titles(read.reading, earlier.reading):
                self._relabelled.add(read.file.path)
            if read.is_redone and yielded.rejects > earlier.yielded.rejects:
                self._states.rejected_rows[origin] = set()
        return known

    def _note_rejected_rows(self, run: StagedRun) -> None:
        states = self._states
        wanted = {states.moved.get(path, path): rows for path, rows in states.rejected_rows.items()}
        blocks = [each for each in run.rows if wanted and each.block.partition == REJECTED]
        fields = row_schema(run.manifest.columns, REJECTED)
        for rejects in read_blocks(self._plan.folder, blocks, fields):
            for reject in rejects.select(["file", "source_row"]).to_pylist():
                wanted.get(reject["file"], set()).add(reject["source_row"])

    def _deleted(self) -> set[str]:
        """Asking an object store is slow, so it is asked only about what may have been moved."""
        just_read = {tally.survey.content for tally in self.tallies.values() if tally.survey}

        def is_gone(path: str, known: KnownFile) -> bool:
            if is_remote(path):
                return known.content in just_read and not is_as_it_was(path, known.stamp)
            return not os.path.exists(path)  # noqa: PTH110 (pathlib takes three times as long)

        named = self._found.files
        return {p for p, known in self._files.items() if p not in named and is_gone(p, known)}

    def _had_failed(self, path: str) -> bool:
        ledger = self._plan.ledger
        earlier = ledger.files.get(path)
        return path in ledger.failed_files or bool(earlier and earlier.yielded.is_mostly_rejects)


def _changes_titles(now: Reading, before: Reading) -> bool:
    """Whether new flags give the same records other titles."""
    changed = {flag for flag, _ in now.items() ^ before.items()}
    return bool(changed & {"title_column", "encoding"}) and not changed & {"format", "table"}


def _how_much_worse(now: Yield, before: Yield, change: Change) -> str:
    """A rewritten file may be of any length, so there only the shares are compared."""
    scale = 1.0
    if change.kind == "rewritten":
        scale = (now.rows + now.rejects) / max(before.rows + before.rejects, 1)
    measures = {"rows": "articles", "legible": "articles in legible Chinese", "dated": "dates"}
    for measure, words in measures.items():
        if getattr(now, measure) < scale * getattr(before, measure) / 2:
            return f"{getattr(now, measure):,} {words} where it had {getattr(before, measure):,}"
    return ""


def _still_failing(ledger: Ledger, found: Found) -> dict[str, str]:
    """The failures of earlier runs, in files that this run does not name and that are there."""
    files = {name: name.partition(MEMBER_MARK)[0] for name in ledger.failed_files}
    return {
        name: ledger.failed_files[name]
        for name, path in files.items()
        if path not in found.files and (is_remote(path) or Path(path).is_file())
    }

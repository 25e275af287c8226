"""What a run did, as it is saved for schedulers and as it is told to people."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from zoneinfo import ZoneInfo

import msgspec

from mainloc_core.archive.discovery import Found
from mainloc_core.archive.tally import FileTally
from mainloc_core.output.folder.layout import RUNS, OutputFolder
from mainloc_core.output.folder.ledger import Ledger
from mainloc_core.output.matching.tasks import MatchReceipt
from mainloc_core.output.planning.changes import Change
from mainloc_core.output.planning.outcomes import FileOutcomes
from mainloc_core.output.planning.plan import Plan
from mainloc_core.output.settings import Reading, Settings
from mainloc_core.output.shards import ShardReceipt
from mainloc_core.output.writing import WriteReceipt
from mainloc_core.schema import CHINA_TIME

log = logging.getLogger(__name__)
_EXAMPLES, _DESCRIPTIONS_LOGGED = 3, 10


class RunRecord(msgspec.Struct):
    """`rows_written` includes each version that an edit then replaced, even within the run."""

    started: str
    output: str
    version: str
    model: str = ""
    settings: Settings = Settings()
    reading_flags: Reading = {}
    seconds: float = 0.0
    devices: list[str] = []
    files: dict[str, int] = {}
    files_read_otherwise: int = 0
    files_lacking_flags: int = 0
    skipped_files: dict[str, str] = {}
    failed_files: dict[str, str] = {}
    records_read: int = 0
    rows_written: int = 0
    rejects: dict[str, int] = {}
    repeats: int = 0
    unreadable_dates: int = 0
    read_closely: int = 0
    rows_by_province: dict[str, int] = {}
    rows_replaced: int = 0
    rows_edited: int = 0
    rows_updated: int = 0
    rows_vanished: int = 0
    rows_pruned: int = 0
    rows_corrected: int = 0
    rows_merged: int = 0
    migrated_from: int | None = None
    rows_from_older_models: int = 0
    files_outdated: int = 0
    rows_in_output: int = 0
    shards_reused: int = 0
    index_files_rebuilt: int = 0
    last_new: datetime | None = None

    @classmethod
    def begin(cls, output: str, found: Found) -> "RunRecord":
        record = cls(datetime.now(UTC).isoformat(), output, _version())
        record.skipped_files, record.failed_files = dict(found.skipped), dict(found.unreadable)
        return record

    @property
    def rejected_share(self) -> float:
        return sum(self.rejects.values()) / max(self.records_read, 1)

    @property
    def found_news(self) -> bool:
        """Whether there was a new article or an edit, and not only new readings of old ones."""
        return self.rows_written > self.rows_replaced - self.rows_edited

    def note_plan(self, plan: Plan) -> None:
        self.model, self.reading_flags = plan.job.model.label, plan.request.reading
        self.files_read_otherwise = plan.files_read_otherwise
        self.last_new = plan.ledger.last_new
        counted = (each for each in plan.changes if each.file.path not in self.failed_files)
        self.files = dict(Counter(describe(change, plan) for change in counted))
        if self.failed_files:
            self.files["failed"] = len(self.failed_files)

    def note_reading(self, outcomes: FileOutcomes, shards: Sequence[ShardReceipt]) -> None:
        total, descriptions = FileTally(), Counter[str]()
        for tally in outcomes.tallies.values():
            total.add(tally)
            descriptions[tally.survey.description if tally.survey else ""] += 1
        for description, count in descriptions.most_common(_DESCRIPTIONS_LOGGED):
            log.info("Read %s as %s", f"{count:,} files" if count > 1 else "1 file", description)
        self.skipped_files |= total.skipped
        self.failed_files |= outcomes.failed
        self.records_read, self.rejects = total.rows + sum(total.rejects.values()), total.rejects
        self.unreadable_dates = total.unreadable_dates
        self.devices = sorted({shard.device for shard in shards} - {""})
        self.read_closely = sum(shard.read_closely for shard in shards)

    def note_rows(self, matches: Sequence[MatchReceipt], writes: Sequence[WriteReceipt]) -> None:
        counts, by_province = Counter[str](), Counter[str]()
        for match in matches:
            counts.update(match.counts)
        for write in writes:
            by_province.update(write.new_rows)
        self.repeats = counts.pop("repeats", 0)
        for what, count in counts.items():
            setattr(self, f"rows_{what}", count)
        self.rows_by_province = dict(by_province.most_common())
        self.rows_written = by_province.total()

    def note_folder(self, ledger: Ledger) -> None:
        self.settings, self.rows_in_output = ledger.settings, ledger.rows
        self.rows_from_older_models = ledger.rows_not_from(self.model)
        self.files_outdated = len(ledger.outdated_files)

    def save(self, folder: OutputFolder) -> None:
        started = datetime.fromisoformat(self.started)
        self.seconds = round((datetime.now(UTC) - started).total_seconds(), 2)
        name = f"{RUNS}/{started:%Y%m%dT%H%M%S.%fZ}.json"
        folder.write(name, msgspec.json.format(msgspec.json.encode(self)))

    def file_lines(self) -> Iterator[str]:
        yield f"Files: {_counts(self.files) or 'none'}"
        if count := self.files_read_otherwise:
            yield f"Unchanged files that keep their earlier reading flags (see --reread): {count:,}"
        if count := self.files_lacking_flags:
            yield (
                "Files whose rows stand, because release 0.1 read them with aliases, a model "
                f"folder or reading flags (give those again, with --reread): {count:,}"
            )
        by_reason = defaultdict(list)
        for name, reason in self.skipped_files.items():
            by_reason[reason].append(name)
        for reason, names in by_reason.items():
            more = " …" if len(names) > _EXAMPLES else ""
            yield f"Skipped {len(names):,} ({reason}): {'; '.join(names[:_EXAMPLES])}{more}"
        if remembered := " ".join(self.settings.in_words()):
            yield f"The folder remembers {remembered} (see --forget)"

    def summary_lines(self) -> Iterator[str]:
        if self.migrated_from:
            yield f"Migrated from format {self.migrated_from}, merging {self.rows_merged:,} repeats"
        yield from self.file_lines()
        on = f" on {', '.join(self.devices)}" if self.devices else ""
        yield (
            f"Read {self.records_read:,} records in {self.seconds:.1f} s with {self.model}{on}: "
            f"{self.rows_written:,} rows written, {sum(self.rejects.values()):,} rejected, "
            f"{self.repeats:,} repeats, {self.rows_edited:,} edits"
        )
        if self.last_new and not self.found_news:
            since = self.last_new.astimezone(ZoneInfo(CHINA_TIME))
            yield f"Nothing new since {since:%Y-%m-%d %H:%M}, China's time"
        articles = self.rows_written + self.repeats
        if articles and (self.read_closely or self.settings.model == "accurate"):
            share = min(self.read_closely / articles, 1)
            yield f"The reader read {self.read_closely:,} of the articles ({share:.0%})"
        if self.rejects:
            yield f"Rejected, and kept in {self.output}/_rejected: {_counts(self.rejects)}"
        if self.rows_by_province:
            yield f"Most rows: {_counts(dict(Counter(self.rows_by_province).most_common(6)))}"
        notes = {
            "Unreadable dates, left null": self.unreadable_dates,
            "Shards reused from an interrupted run": self.shards_reused,
            "Damaged or missing index files that were rebuilt": self.index_files_rebuilt,
            "Earlier rows replaced": self.rows_replaced,
            "Of those, by an edit, and kept in _replaced": self.rows_edited,
            "Rows that took newer values from a repeat": self.rows_updated,
            "Rows corrected": self.rows_corrected,
            "Rows kept though their records have vanished (see --prune)": self.rows_vanished,
            "Rows pruned": self.rows_pruned,
            "Rows that still come from an older model": self.rows_from_older_models,
            "Files last read with another model, topics or columns": self.files_outdated,
        }
        yield from (f"{note}: {count:,}" for note, count in notes.items() if count)
        yield f"{self.output} holds {self.rows_in_output:,} rows"


def describe(change: Change, plan: Plan) -> str:
    read = plan.reads.get(change.file.path)
    if change.kind != "unchanged":
        return change.kind
    if read:
        return "done again for another model or option" if read.is_redone else "tried again"
    return "moved" if change.has_moved else change.kind


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _version() -> str:
    try:
        return version("mainloc")
    except PackageNotFoundError:
        return "not installed"

"""Which files a run reads, in what way, and in which shards."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from mainloc_core.archive.discovery import InputFile
from mainloc_core.archive.portions import Portion, group_portions
from mainloc_core.archive.tally import FileTally
from mainloc_core.model.choice import digest_of
from mainloc_core.output.folder.layout import OutputFolder
from mainloc_core.output.folder.ledger import KnownFile, Ledger
from mainloc_core.output.folder.staging import (
    CUT,
    SHARD,
    discard_receipt,
    finished_tasks,
    receipts_of,
)
from mainloc_core.output.planning.changes import Change, find_changes
from mainloc_core.output.settings import Job, Reading, Request, Settings
from mainloc_core.output.shards import Cut, CutReceipt, Shard, ShardReceipt

SMALLEST_SHARD, _LARGEST_SHARD = 2 << 20, 128 << 20
_SLOW_MODEL_FACTOR = 16
# Many shards let workers finish together. A lone worker has them only to save its work.
_SHARDS_PER_WORKER, _SHARDS_OF_A_LONE_WORKER = 48, 12
# A file is cut only if it is more than this part of a worker's load, because cutting may copy it.
_UNCUT_SHARE = 0.1
_NUMBERS = re.compile(r"\d+")


class Read(NamedTuple):
    """A file to read, from `resume_at` on. It is `redone` if its old rows would differ."""

    change: Change
    reading: Reading
    resume_at: int = 0
    is_redone: bool = False

    @property
    def file(self) -> InputFile:
        return self.change.file

    @property
    def weight(self) -> int:
        return max(Portion(self.file).weight - self.resume_at, 0)


class Sharding(NamedTuple):
    """`names` are of every shard in the order of the input, with any that an earlier run left."""

    names: list[str]
    unfinished: list[Shard]


@dataclass
class Plan:
    """`reads` are by path, in the order in which a later record counts as the later version."""

    request: Request
    ledger: Ledger
    settings: Settings
    job: Job
    edition: int
    changes: list[Change]
    reads: dict[str, Read]
    workers: int

    @classmethod
    def of(
        cls, request: Request, files: Mapping[str, InputFile], ledger: Ledger, workers: int
    ) -> "Plan":
        settings = request.settings(ledger.settings)
        job = Job.of(request.output, settings, request.device)
        edition = ledger.edition
        if job.fingerprint != ledger.fingerprint or _forgets_corrections(request, ledger):
            edition += 1
        changes = find_changes(files, ledger.files)
        wanted = (
            _read_for(change, ledger.files.get(change.origin or ""), request, settings, edition)
            for change in changes
        )
        reads = sorted(filter(None, wanted), key=lambda read: _natural_order(read.file.path))
        by_path = {read.file.path: read for read in reads}
        return cls(request, ledger, settings, job, edition, changes, by_path, workers)

    @property
    def folder(self) -> OutputFolder:
        return OutputFolder(self.request.output)

    @property
    def prunable_rows(self) -> int:
        """At most: those known to have vanished from the files that this run names."""
        vanished = self.ledger.vanished
        return sum(vanished[each.origin or ""] for each in self.changes if self.request.prune)

    @property
    def files_read_otherwise(self) -> int:
        """The unchanged files that this run's reading flags would differ for, but do not reach."""
        skipped = (each for each in self.changes if each.file.path not in self.reads)
        readings = (self.ledger.files[each.origin].reading for each in skipped if each.origin)
        return sum(self.request.reading_over(reading) != reading for reading in readings)

    @property
    def forgets_corrections(self) -> bool:
        return _forgets_corrections(self.request, self.ledger)

    @property
    def may_change_rows(self) -> bool:
        return bool(
            self.reads
            or any(change.has_moved for change in self.changes)
            or self.prunable_rows
            or self.forgets_corrections
            or self.request.corrections
            or self.settings.columns != self.ledger.settings.columns
            or not self.ledger.parts
        )

    @property
    def smallest_shards(self) -> int:
        """How many the input would fill. Each keeps a worker busy for a good part of a second."""
        return self._weight // self._smallest_shard

    def cuts(self) -> list[Cut]:
        """For each file that is too large for a shard, or of which only the end is new."""
        largest_uncut = max(self._shard_size, int(_UNCUT_SHARE * self._weight / self.workers))
        cuts = []
        for path, read in self.reads.items():
            if read.resume_at or self._weights[path] > largest_uncut:
                options, output = self.job.read_options(read.reading), self.job.output
                file = path, read.file.stamp, read.resume_at
                name = CUT + digest_of(file, options, output, self.job.fingerprint)
                cuts.append(Cut(name, output, read.file, options, self._shard_size, read.resume_at))
        return cuts

    def unfinished(self, cuts: Sequence[Cut]) -> list[Cut]:
        done = sorted({cut.name for cut in cuts}.intersection(finished_tasks(self.folder)))
        receipts = zip(done, receipts_of(self.folder, done, CutReceipt), strict=True)
        sound = {name for name, receipt in receipts if _is_sound(receipt.tally)}
        return [cut for cut in cuts if cut.name not in sound]

    def shards(self, cuts: Sequence[CutReceipt]) -> Sharding:
        cut = {receipt.path: receipt.portions for receipt in cuts}
        fingerprint = self.job.fingerprint
        portions = {
            digest_of(portion, read.reading, fingerprint): portion
            for path, read in self.reads.items()
            for portion in cut.get(path, [Portion(read.file)])
        }
        id_of = {portion: id_ for id_, portion in portions.items()}
        shard_of = self._finished_shards(portions)
        unfinished = []

        def reading_needed(id_: str) -> Reading | None:
            return None if id_ in shard_of else self.reads[portions[id_].file.path].reading

        # A shard has portions that follow each other, and that are read in the same way.
        for reading, ids in groupby(portions, reading_needed):
            if reading is None:
                continue
            options = self.job.read_options(reading)
            for group in group_portions([portions[id_] for id_ in ids], self._shard_size):
                own = [id_of[portion] for portion in group]
                name = SHARD + digest_of(own)
                unfinished.append(Shard(name, self.job.output, group, own, options))
        shard_of |= {id_: shard.name for shard in unfinished for id_ in shard.ids}
        unfinished.sort(key=lambda shard: -shard.weight)  # so that the workers finish together
        return Sharding(list(dict.fromkeys(shard_of[id_] for id_ in portions)), unfinished)

    def _finished_shards(self, portions: Mapping[str, Portion]) -> dict[str, str]:
        """By portion, the shards of an interrupted run that hold nothing but wanted portions."""
        folder, shard_of = self.folder, dict[str, str]()
        names = [name for name in finished_tasks(folder) if name.startswith(SHARD)]
        for receipt in receipts_of(folder, names, ShardReceipt):
            is_wanted = all(id_ in portions and id_ not in shard_of for id_ in receipt.ids)
            if is_wanted and all(map(_is_sound, receipt.tallies.values())):
                shard_of |= dict.fromkeys(receipt.ids, receipt.name)
            else:
                discard_receipt(folder, receipt.name)
        return shard_of

    @cached_property
    def _weights(self) -> dict[str, int]:
        return {path: read.weight for path, read in self.reads.items()}

    @cached_property
    def _weight(self) -> int:
        return sum(self._weights.values())

    @property
    def _smallest_shard(self) -> int:
        return SMALLEST_SHARD // _SLOW_MODEL_FACTOR if self.job.model.is_slow else SMALLEST_SHARD

    @property
    def _shard_size(self) -> int:
        is_alone = self.workers == 1 and not self.job.model.is_slow
        count = _SHARDS_OF_A_LONE_WORKER if is_alone else self.workers * _SHARDS_PER_WORKER
        even = self._weight // count
        return min(max(even, self._smallest_shard), _LARGEST_SHARD)


def _read_for(
    change: Change, known: KnownFile | None, request: Request, settings: Settings, edition: int
) -> Read | None:
    """A known file is read as it was before, but for the flags given when it has changed."""
    as_new = settings.reading | request.reading
    if known is None:
        return Read(change, as_new)
    if request.reread:
        return Read(change, request.reading_over(known.reading) | as_new, is_redone=True)
    is_outdated = known.edition != edition
    reading = request.reading_over(known.reading)
    may_be_mended = known.yielded.is_mostly_rejects and reading != known.reading
    if change.kind == "unchanged" and known.is_whole and not may_be_mended:
        return Read(change, known.reading, is_redone=True) if is_outdated else None
    if is_outdated or reading != known.reading:
        return Read(change, reading, is_redone=True)
    can_resume = change.kind == "grown" and known.content.can_resume
    return Read(change, reading, known.content.size if can_resume else 0)


def _forgets_corrections(request: Request, ledger: Ledger) -> bool:
    has_some = any(part.corrections for part in ledger.parts.values())
    return has_some and "corrections" in request.forget


def _natural_order(path: str) -> str:
    """day2 comes before day10, and feed.jsonl after its rotated feed.jsonl-20240801."""
    return _NUMBERS.sub(lambda number: number[0].zfill(20), path) + "\U0010ffff"


def _is_sound(tally: FileTally) -> bool:
    return not tally.error and not tally.failed

"""What an output folder knows of itself: its settings and parts, and the files that it has read."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

import msgspec

from mainloc_core.archive.content import Content
from mainloc_core.errors import UsageError
from mainloc_core.output.folder.layout import (
    LEDGER,
    REMEDY,
    OutputFolder,
    holds_articles,
    is_partition,
)
from mainloc_core.output.settings import Reading, Settings, Topics

FORMAT_VERSION = 3
READ_AGAIN = 0  # as a file's edition, since every run's is higher

State = TypeVar("State")


class Yield(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How well a file was read: of its `rows`, so many read as Chinese and so many had a date."""

    rows: int = 0
    rejects: int = 0
    legible: int = 0
    dated: int = 0

    @property
    def is_mostly_rejects(self) -> bool:
        return self.rejects > self.rows

    def __add__(self, other: "Yield") -> "Yield":
        return Yield(
            self.rows + other.rows,
            self.rejects + other.rejects,
            self.legible + other.legible,
            self.dated + other.dated,
        )


class KnownFile(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An input file as it was last read. It is not `is_whole` if a member of it failed."""

    stamp: str
    content: Content
    reading: Reading
    edition: int
    yielded: Yield
    is_whole: bool = True


class IndexFile(msgspec.Struct, frozen=True, gc=False):
    name: str = ""
    digest: str = ""
    stamp: str = ""


class Part(msgspec.Struct):
    """A Parquet file. Its rows are counted by model, and those that have `vanished` by file."""

    rows: int
    index: IndexFile = IndexFile()
    is_full: bool = False
    models: dict[str, int] = {}
    vanished: dict[str, int] = {}
    corrections: int = 0


class _Versioned(msgspec.Struct):
    format_version: int = FORMAT_VERSION


class _Remembered(_Versioned):
    settings: Settings = Settings()


class Ledger(_Remembered, forbid_unknown_fields=True):
    """`edition` goes up with each change of `fingerprint`, and a file of an older one is redone.

    `late_topics` has the edition of each topic that some rows may not have been searched for.
    """

    fingerprint: str = ""
    edition: int = READ_AGAIN
    next_record: int = 1
    last_new: datetime | None = None  # when the latest run began that found a new article or edit
    files: dict[str, KnownFile] = {}
    failed_files: dict[str, str] = {}
    late_topics: dict[str, int] = {}
    parts: dict[str, Part] = {}  # by their names in the folder

    @property
    def rows(self) -> int:
        return sum(part.rows for name, part in self.parts.items() if holds_articles(name))

    @property
    def vanished(self) -> Counter[str]:
        counts = Counter[str]()
        for part in self.parts.values():
            counts.update(part.vanished)
        return counts

    @property
    def outdated_files(self) -> set[str]:
        return {path for path, known in self.files.items() if known.edition != self.edition}

    def late_topics_with(self, topics: Topics, edition: int) -> dict[str, int]:
        """What `late_topics` becomes in a run that has these topics."""
        late = dict(self.late_topics)
        if late and not (self.outdated_files or self.vanished):
            late.clear()  # every row has been searched since
        if self.rows:
            new = set(topics) - set(self.settings.topics)
            late |= {name: edition for name, _ in sorted(new)}
        return late

    def rows_not_from(self, model: str) -> int:
        counts = (count for part in self.parts.values() for count in part.models.items())
        return sum(rows for label, rows in counts if label != model)


def decoded(folder: OutputFolder, name: str, kinds: Mapping[int, type[State]]) -> State:
    """A ledger or a journal, as the type that `kinds` has for its format version."""
    content = folder.read(name)
    try:
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise UsageError(
                f"{folder.path(name)} has format version {version}, and this release knows up to "
                f"{FORMAT_VERSION}; upgrade mainloc"
            )
        return msgspec.json.decode(content, type=kinds[version])
    except (msgspec.DecodeError, UnicodeError, KeyError) as error:
        raise UsageError(f"{folder.path(name)} is damaged ({error}); {REMEDY}") from error


def remembered_settings(folder: OutputFolder) -> Settings:
    """A quick look, for before the folder is locked. A damaged ledger is reported after that."""
    try:
        return folder.load(LEDGER, _Remembered).settings
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeError):
        return Settings()


def check_parts(folder: OutputFolder, ledger: Ledger) -> None:
    partitions = list(filter(is_partition, folder.names_in("")))
    listings = zip(partitions, folder.each(folder.names_in, partitions), strict=True)
    parts = {f"{p}/{name}" for p, names in listings for name in names if name.startswith("part-")}
    if missing := ledger.parts.keys() - parts:
        raise UsageError(f"{folder.path(min(missing))} has been removed; {REMEDY}")
    if strays := parts - ledger.parts.keys():
        raise UsageError(f"{folder.path(min(strays))} is not in {LEDGER}; {REMEDY}")

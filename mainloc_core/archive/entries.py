"""From a file to its entries: through any archives, readers and choice of columns in between."""

import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any

from mainloc_core.archive.columns import SAMPLE_RECORDS, ColumnChoice, keys_in
from mainloc_core.archive.content import ExpansionError
from mainloc_core.archive.discovery import MANY, InputFile, is_collection
from mainloc_core.archive.file_names import (
    HIDDEN,
    MARKDOWN,
    extension_of,
    folder_fields,
    reason_to_skip,
)
from mainloc_core.archive.formats.detection import Layout, layout_of, read_records
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.picking import parsed, picked, with_folder_fields
from mainloc_core.archive.records import (
    Entry,
    Fields,
    NotNewsError,
    Record,
    Skip,
    TruncatedError,
    cause_of,
)
from mainloc_core.archive.sources import Member, OpenFile, Source, tar_members, zip_members
from mainloc_core.archive.tally import FileTally, Survey
from mainloc_core.errors import UnreadableFileError
from mainloc_core.text.folding import printable

_SAMPLE_CHARACTERS = 1_000_000
_MOST_SKIPS_NAMED = 20  # for one reason in one file
# Their readers name the columns, so the flags for those are meant for the other inputs.
_OWN_COLUMNS = ("article", "lines", "blocks", "markdown", "html", "warc")


class FileReading:
    """One pass over an input file. Its `tally` is complete once the entries have been taken.

    `is_for_copy` leaves the values of JSON Lines as they are written, since they will be again.
    """

    def __init__(self, file: InputFile, options: ReadOptions, is_for_copy: bool = False) -> None:
        self.tally = FileTally()
        self.description = ""
        self._file, self._options, self._is_for_copy = file, options, is_for_copy
        self._skips: dict[str, int] = {}  # by reason

    def entries(self) -> Iterator[Entry]:
        try:
            with closing(OpenFile(self._file)) as opened:
                yield from self.entries_in(opened)
        except Exception as error:
            self.tally.error = cause_of(error)

    def entries_in(self, opened: OpenFile, layout: Layout | None = None) -> Iterator[Entry]:
        source = opened.source
        try:
            layout = layout or layout_of(source, self._options)
            yield from self._source_entries(source, layout)
            opened.read_to_end()
        except NotNewsError as error:
            if not self._file.is_one_of_many:
                raise
            self.skip("", str(error))
            opened.read_to_end()
        except TruncatedError:
            if not source.has_grown():
                raise
            self.skip(", its end", Skip.unfinished(0).reason)
        if self.tally.failed and not self.description:
            name, cause = next(iter(self.tally.failed.items()))
            raise UnreadableFileError(f"{name.removeprefix(self._file.path)[2:]}: {cause}")
        can_resume = bool(layout and layout.format == "jsonl" and opened.is_cuttable(layout.text))
        self.tally.survey = Survey(opened.content(can_resume), self.description or "no articles")

    def skip(self, part: str, reason: str) -> None:
        """Of many parts skipped for one reason, the first are named and the rest counted."""
        skipped, path = self.tally.skipped, self._file.path
        self._skips[reason] = self._skips.get(reason, 0) + 1
        more = self._skips[reason] - _MOST_SKIPS_NAMED
        if more > 0:
            skipped.pop(f"{path}, {more - 1:,} more ({reason})", None)
            part = f", {more:,} more ({reason})"
        skipped[printable(path + part)] = printable(reason)

    def pick(
        self,
        records: Iterable[Record],
        choice: ColumnChoice,
        member: str = "",
        options: ReadOptions | None = None,
    ) -> Iterator[Entry]:
        options, name = options or self._options, self._file.path + member
        in_folders = folder_fields(name) if "=" in name else None
        is_lazy = self._is_for_copy and not in_folders
        entries = picked(records, choice, options, member, self.skip, is_lazy)
        return with_folder_fields(entries, in_folders, options) if in_folders else entries

    def choose(
        self, records: Iterator[Record], layout: Layout
    ) -> tuple[ColumnChoice, Iterator[Record]]:
        """The choice of columns that the first records show, and all the records again."""
        first: list[Record] = []
        sample: list[Fields] = []
        characters = 0
        try:
            for record in records:
                held = list(parsed([record], self._options))  # a line may hold many
                first += held
                sample += (content for _, content in held if isinstance(content, dict))
                characters += sum(_rough_size(content) for _, content in held)
                if len(sample) >= SAMPLE_RECORDS or characters > _SAMPLE_CHARACTERS:
                    break
        except TruncatedError as error:
            records = _raising(error)
        return self._judged(sample, layout), chain(first, records)

    def _judged(self, sample: list[Fields], layout: Layout) -> ColumnChoice:
        if not sample:
            self.description = self.description or str(layout)
            return ColumnChoice()
        choice = ColumnChoice.of(sample, self._options)
        if not self.description:
            self.description = printable(
                f"{layout}: {choice.columns(keys_in(sample), self._options)}"
            )
        return choice

    def _source_entries(self, source: Source, layout: Layout) -> Iterator[Entry]:
        if layout.format == "tar":
            return self._member_entries(source, tar_members(source))
        if layout.format == "zip":
            return self._zip_entries(source)
        options = self._options
        records = read_records(source, layout, options)
        has_own_labels = layout.format == "labelled" and not options.named_columns
        if layout.format in _OWN_COLUMNS or has_own_labels:
            choice = self._judged([], layout)
            return self.pick(records, choice, source.member, options.without_roles())
        choice, records = self.choose(records, layout)
        return self.pick(records, choice, source.member)

    def _zip_entries(self, source: Source) -> Iterator[Entry]:
        with zipfile.ZipFile(source.on_disk()) as archive:
            infos = archive.infolist()
            sizes = [i.file_size for i in infos if extension_of(i.filename) in ("txt", *MARKDOWN)]
            are_many = len(sizes) >= MANY or source.is_one_of_many
            members = zip_members(archive, source.allowance)
            yield from self._member_entries(source, members, are_many, is_collection(sizes))

    def _member_entries(
        self,
        archive: Source,
        members: Iterable[Member],
        are_many: bool = True,
        collected: bool = True,
    ) -> Iterator[Entry]:
        """As the files of a folder: each is read, skipped, or fails alone.

        A tar archive does not say beforehand what it holds, and is taken for a collection.
        """
        for name, stored in members:
            member = archive.name_of(name)
            reason = reason_to_skip(name, any_extension=bool(self._options.format))
            if any(part.startswith(HIDDEN) and part.strip(".") for part in name.split("/")):
                reason = "hidden"
            if reason:
                self.skip(member, reason)
                continue
            try:
                with closing(archive.inner(name, extension_of(name), stored)) as source:
                    source.is_one_of_many, source.is_in_collection = are_many, collected
                    yield from self._source_entries(source, layout_of(source, self._options))
            except NotNewsError as error:
                self.skip(member, str(error))
            except ExpansionError:
                raise
            except Exception as error:
                self.tally.failed[self._file.path + member] = cause_of(error)
        if not (self.description or self.tally.failed):
            reasons = "".join(f" ({why})" for why, _ in Counter(self._skips).most_common(1))
            raise NotNewsError(f"it is an archive, but of no file that mainloc reads{reasons}")


def _rough_size(content: Any) -> int:
    parts = content.values() if isinstance(content, dict) else content
    return sum(len(part) if isinstance(part, str) else len(str(part)) for part in parts)


def _raising(error: Exception) -> Iterator[Record]:
    """What is left of a reader that has failed."""
    yield from ()
    raise error

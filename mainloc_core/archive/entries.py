"""From a file to its entries: through any archives, readers and choice of columns in between."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

from mainloc_core.archive.columns import SAMPLE_RECORDS, ColumnChoice, keys_in
from mainloc_core.archive.discovery import InputFile, has_grown
from mainloc_core.archive.file_names import HIDDEN, LOG, folder_fields, reason_to_skip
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
from mainloc_core.archive.sources import MEMBER_MARK, MEMBERS, Member, OpenFile, Source
from mainloc_core.archive.tally import FileTally, Survey
from mainloc_core.errors import UnreadableFileError
from mainloc_core.text.folding import printable

_SAMPLE_SIZE, _RECORD_SIZE = 1_000_000, 100  # in characters; even a fault takes some room
_MOST_SKIPS_NAMED = 20  # for one reason in one file
# Their readers name the columns, so the flags for those are meant for the other inputs.
_OWN_COLUMNS = ("article", "lines", "blocks", "markdown", "html", "warc")
_GROWING = ("csv", "tsv", "lines", "blocks", "labelled", "json", "xml", "warc")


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
            with closing(OpenFile(self._file)) as source:
                yield from self._file_entries(source)
        except Exception as error:
            self.tally.error = cause_of(error)

    def pick(
        self, records: Iterable[Record], choice: ColumnChoice, member: str, options: ReadOptions
    ) -> Iterator[Entry]:
        name = self._file.path + member
        in_folders = folder_fields(name) if "=" in name else None
        is_lazy = self._is_for_copy and not in_folders
        entries = picked(records, choice, options, member, self._skip, is_lazy)
        return with_folder_fields(entries, in_folders, options) if in_folders else entries

    def choose(
        self, records: Iterator[Record], layout: Layout
    ) -> tuple[ColumnChoice, Iterator[Record]]:
        """The choice of columns that the first records show, and all the records again."""
        first: list[Record] = []
        sample: list[Fields] = []
        size = 0
        for record in records:
            held = list(parsed([record], self._options))  # a line may hold many
            first += held
            found = [content for _, content in held if isinstance(content, dict)]
            sample += found
            size += _RECORD_SIZE + sum(len(str(value)) for each in found for value in each.values())
            if len(sample) >= SAMPLE_RECORDS or size > _SAMPLE_SIZE:
                break
        choice = ColumnChoice.of(sample, self._options) if sample else ColumnChoice()
        if not self.description:
            columns = choice.columns(keys_in(sample), self._options)
            columns = columns._replace(date="-".join(choice.date_parts) or columns.date)
            self.description = printable(f"{layout}: {columns}".rstrip(": "))
        return choice, chain(first, records)

    def _file_entries(self, source: OpenFile) -> Iterator[Entry]:
        can_resume = False
        try:
            layout = layout_of(source, self._options)
            yield from self._source_entries(source, layout)
            can_resume = source.lies_plain and layout.is_cuttable and not layout.delimiter
        except NotNewsError as error:
            if self._file.is_alone:
                raise
            self._skip("", str(error))
        if self.tally.failed and not self.description:
            name, cause = next(iter(self.tally.failed.items()))
            raise UnreadableFileError(f"{name.removeprefix(self._file.path)[2:]}: {cause}")
        self.tally.survey = Survey(source.content(can_resume), self.description or "no articles")

    def _source_entries(self, source: Source, layout: Layout) -> Iterator[Entry]:
        if layout.format in MEMBERS:
            return self._member_entries(source, MEMBERS[layout.format](source))
        options = self._options
        records = read_records(source, layout, options)
        if layout.format in _GROWING:
            records = self.finished(records)
        has_own_labels = layout.format == "labelled" and not options.named_columns
        if layout.format in _OWN_COLUMNS or has_own_labels:
            self.description = self.description or str(layout)
            choice, options = ColumnChoice(), ReadOptions(keep_columns=options.keep_columns)
        else:
            choice, records = self.choose(records, layout)
        return self.pick(records, choice, source.member, options)

    def finished(self, records: Iterator[Record]) -> Iterator[Record]:
        """In a file that is being written, the last record may not be whole, and waits."""
        last: Record | None = None
        try:
            for record in records:
                if last:
                    yield last
                last = record
        except TruncatedError:
            if not has_grown(self._file):
                raise
        if last:
            yield (last[0], Skip.unfinished(last[0], "record")) if has_grown(self._file) else last

    def _member_entries(self, archive: Source, members: Iterable[Member]) -> Iterator[Entry]:
        """As the files of a folder: each is read, skipped, or fails alone."""
        for name, stored in members:
            member = archive.member + MEMBER_MARK + printable(name)
            is_hidden = any(part.startswith(HIDDEN) and part.strip(".") for part in name.split("/"))
            reason = "hidden" if is_hidden else reason_to_skip(name, bool(self._options.format))
            try:
                if reason and not name.endswith(LOG):
                    raise NotNewsError(reason)
                with closing(archive.inner(member, stored)) as source:
                    yield from self._source_entries(source, layout_of(source, self._options))
            except NotNewsError as error:
                self._skip(member, str(error))
            except Exception as error:
                self.tally.failed[self._file.path + member] = cause_of(error)
                archive.allowance.spend(0)  # if that has run out, the whole file fails
        if not (self.description or self.tally.failed):
            reason = max(self._skips, key=self._skips.__getitem__, default="empty")
            raise NotNewsError(f"it is an archive, but of no file that mainloc reads ({reason})")

    def _skip(self, part: str, reason: str) -> None:
        """Of many parts skipped for one reason, the first are named and the rest counted."""
        skipped, path = self.tally.skipped, self._file.path
        self._skips[reason] = self._skips.get(reason, 0) + 1
        more = self._skips[reason] - _MOST_SKIPS_NAMED
        if more > 0:
            skipped.pop(f"{path}, {more - 1:,} more ({reason})", None)
            part = f", {more:,} more ({reason})"
        skipped[printable(path + part)] = printable(reason)

"""Cut files into portions that can be read apart, and group the portions into shards of work.

Plain JSON Lines and CSV on a disk are cut where they lie. Anything else is read through once, and
its entries are copied to spools.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from mainloc_core.archive.cells import as_json, cell_text
from mainloc_core.archive.columns import ColumnChoice
from mainloc_core.archive.content import stored_chunks
from mainloc_core.archive.decoding import OPENING_BYTES, Text
from mainloc_core.archive.discovery import InputFile
from mainloc_core.archive.entries import FileReading
from mainloc_core.archive.file_names import PACKED, PAGES
from mainloc_core.archive.formats.delimited import delimited_rows, starts_row
from mainloc_core.archive.formats.detection import layout_of
from mainloc_core.archive.formats.json_records import decode_line
from mainloc_core.archive.formats.tables import Table
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Entry, Record, cause_of
from mainloc_core.archive.sources import OpenFile
from mainloc_core.archive.tally import FileTally, Survey
from mainloc_core.errors import UnreadableFileError
from mainloc_core.storage import is_remote, read_bytes

# How much more work a byte is than one of plain text.
_SLOWNESS = dict.fromkeys(PACKED, 3) | dict.fromkeys(PAGES, 10) | {"warc": 30}
_OPENING_WEIGHT = 1000  # opening a file costs about as much as this many bytes
_TRIES_IN_A_CHUNK = 200
_encode = msgspec.json.Encoder().encode

Keep = Callable[[int, bytes], str]


class Lines(msgspec.Struct, frozen=True, array_like=True):
    """What the start of a file says about reading its other lines. JSON Lines has no delimiter."""

    encoding: str
    delimiter: str
    header: tuple[str, ...]
    choice: ColumnChoice


class Portion(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A whole file, a range of its bytes (with `lines`), or a copy of some entries (`spool`)."""

    file: InputFile
    start: int = 0
    end: int = 0
    first_row: int = 1
    lines: Lines | None = None
    spool: str = ""

    @property
    def weight(self) -> int:
        """About how many bytes of text would be as much work."""
        if self.lines or self.spool:
            return self.end - self.start
        _, _, ending = self.file.path.replace(".warc.gz", ".warc").rpartition(".")
        return self.file.size * _SLOWNESS.get(ending.lower(), 1)


def group_portions(portions: Sequence[Portion], size: int) -> list[list[Portion]]:
    """Shards of about `size` bytes."""
    shards: list[list[Portion]] = []
    load = 0
    for portion in portions:
        weight = portion.weight + _OPENING_WEIGHT
        load += weight
        if not shards or load > size:
            shards.append([])
            load = weight
        shards[-1].append(portion)
    return shards


def portion_entries(
    portion: Portion, reading: FileReading, options: ReadOptions
) -> Iterator[Entry]:
    """A whole file has not been looked at before, so that a small one is opened only once."""
    if portion.spool:
        return (Entry(*decode_line(line)) for line in io.BytesIO(read_bytes(portion.spool)))
    if portion.lines:
        return _range_entries(portion, portion.lines, reading, options)
    return reading.entries()


def cut_file(
    file: InputFile, options: ReadOptions, size: int, resume_at: int, keep: Keep
) -> tuple[FileTally, list[Portion]]:
    """Portions of about `size` bytes, from `resume_at` on if the file allows.

    `keep` stores each spool and says where. A file that cannot be read has only its tally's error.
    """
    # Any fault is met again, and reported, when the file is read through.
    with suppress(Exception):
        if not (is_remote(file.path) or file.path.endswith(PACKED)):
            with closing(OpenFile(file)) as source:
                if cut := _cut_in_place(source, options, size, resume_at):
                    return cut
    reading = FileReading(file, options, is_for_copy=True)
    spools = enumerate(_spools_of(reading.entries(), size))
    portions = [Portion(file, 0, weight, spool=keep(n, spool)) for n, (spool, weight) in spools]
    return reading.tally, [] if reading.tally.error else portions


def _cut_in_place(
    source: OpenFile, options: ReadOptions, size: int, resume_at: int
) -> tuple[FileTally, list[Portion]] | None:
    """The start is read a second time, by itself, so that the one pass need not parse anything."""
    file, layout = source.file, layout_of(source, options)
    if not (source.lies_plain and layout.is_cuttable and (text := layout.text)):
        return None
    reading, mark = FileReading(file, options), layout.delimiter
    table, again = Table(options, mark), Text(stored_chunks(file), options.encoding)
    choice, _ = reading.choose(_records(again, table, mark, 1), layout)

    def may_cut(chunk: bytes, at: int, offset: int) -> bool:
        return offset >= OPENING_BYTES and starts_row(chunk, at, mark, len(table.header))

    first = 0 if mark else resume_at
    cuts = list(_cuts(text.chunks(), first, size, may_cut if mark else lambda *_: True))
    lines = Lines(text.encoding or "utf-8", mark, table.header, choice)
    portions = [Portion(file, start, end, row, lines) for (start, row), (end, _) in pairwise(cuts)]
    return FileTally(Survey(source.content(not mark), reading.description, first > 0)), portions


def _cuts(
    chunks: Iterable[bytes], start: int, size: int, may_cut: Callable[[bytes, int, int], bool]
) -> Iterator[tuple[int, int]]:
    """The offset and the row of a line about every `size` bytes from `start`, and of the end."""
    if not start:
        yield 0, 1
    done, rows, wanted = 0, 1, start or size
    for chunk in chunks:
        is_break, tries = np.frombuffer(chunk, np.uint8) == ord("\n"), _TRIES_IN_A_CHUNK
        while tries and (at := chunk.find(b"\n", max(wanted - done - 1, 0)) + 1):
            if may_cut(chunk, at, done + at):
                yield done + at, rows + int(np.count_nonzero(is_break[:at]))
                wanted = done + at + size
            else:
                wanted, tries = done + at + 1, tries - 1
        done, rows = done + len(chunk), rows + int(np.count_nonzero(is_break))
    yield done, rows


def _records(text: Text, table: Table, delimiter: str, first_row: int) -> Iterator[Record]:
    if delimiter:
        return table.records(delimited_rows(text, delimiter, first_row))
    return enumerate(text.utf8_lines(), first_row)


def _range_entries(
    portion: Portion, lines: Lines, reading: FileReading, options: ReadOptions
) -> Iterator[Entry]:
    is_last = portion.end == portion.file.size
    table = Table(options, lines.delimiter, lines.header if portion.start else ())
    try:
        text = Text(stored_chunks(portion.file, portion.start, portion.end), lines.encoding)
        records = _records(text, table, lines.delimiter, portion.first_row)
        records = reading.finished(records) if lines.delimiter and is_last else records
        yield from reading.pick(records, lines.choice, "", options)
        if not is_last and table.header != lines.header:
            raise UnreadableFileError(
                f"another header, of as many columns, comes after row {portion.first_row}; "
                "in a file so large, give each table a file of its own"
            )
    except Exception as error:
        reading.tally.error = cause_of(error)


def _spools_of(entries: Iterable[Entry], size: int) -> Iterator[tuple[bytes, int]]:
    """Lines of JSON, and their weight."""
    lines: list[bytes] = []
    weight = 0
    for entry in entries:
        lines.append(_spooled(entry))
        weight += len(lines[-1]) * (_SLOWNESS["html"] if entry.is_page else 1)
        if weight >= size:
            yield b"\n".join(lines), weight
            lines, weight = [], 0
    if lines:
        yield b"\n".join(lines), weight


def _spooled(entry: Entry) -> bytes:
    if type(entry.body) is msgspec.Raw:  # then so is every other value
        return _encode(entry)
    member, row, *cells, kept, is_page, fault = msgspec.structs.astuple(entry)
    values = [member, row, *map(_plain, cells), list(map(_plain, kept)), is_page, fault]
    try:
        return _encode(values)
    except (UnicodeError, TypeError):  # lone surrogates, or typed values in a list
        return as_json(values).encode("utf-8", "backslashreplace")


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | list | dict | msgspec.Raw) else cell_text(value)

"""Cut files into portions that can be read apart, and group the portions into shards of work.

Plain JSON Lines and CSV on a disk are cut where they lie. Anything else is read through once, and
its entries are copied to spools.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, pairwise
from typing import Any

import msgspec
import numpy as np

from mainloc_core.archive.cells import as_json, cell_text
from mainloc_core.archive.columns import ColumnChoice
from mainloc_core.archive.content import stored_chunks
from mainloc_core.archive.decoding import OPENING_BYTES, Text
from mainloc_core.archive.discovery import InputFile, has_grown
from mainloc_core.archive.entries import FileReading
from mainloc_core.archive.file_names import PAGES, is_packed
from mainloc_core.archive.formats.delimited import delimited_rows, starts_row
from mainloc_core.archive.formats.detection import Layout, layout_of, read_records
from mainloc_core.archive.formats.json_records import decode_line
from mainloc_core.archive.formats.tables import TOP_ROWS, Table, is_blank
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Entry, NotNewsError, Record, cause_of
from mainloc_core.archive.sources import OpenFile
from mainloc_core.archive.tally import FileTally, Survey
from mainloc_core.errors import UnreadableFileError
from mainloc_core.storage import read_bytes

_PACKING, _PAGE_SLOWNESS = 3, 10  # how much more work a byte is than one of plain text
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
        slowness = _PAGE_SLOWNESS if self.file.extension in (*PAGES, "warc") else 1
        return self.file.size * slowness * (_PACKING if is_packed(self.file.path) else 1)


def group_portions(portions: Sequence[Portion], size: int) -> list[list[Portion]]:
    """Shards of about `size` bytes, the largest first so that workers finish together."""
    shards: list[list[Portion]] = []
    loads: list[int] = []
    for portion in portions:
        weight = portion.weight + _OPENING_WEIGHT
        if not shards or loads[-1] + weight > size:
            shards.append([])
            loads.append(0)
        shards[-1].append(portion)
        loads[-1] += weight
    return [shards[n] for n in sorted(range(len(shards)), key=lambda n: -loads[n])]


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
    reading = FileReading(file, options, is_for_copy=True)
    try:
        with closing(OpenFile(file)) as opened:
            try:
                layout = layout_of(opened.source, options)
                if (
                    layout.text
                    and layout.format in ("jsonl", "csv", "tsv")
                    and opened.is_cuttable(layout.text)
                ):
                    return _cut_in_place(opened, layout, layout.text, options, size, resume_at)
            except NotNewsError:
                return reading.tally, [Portion(file)]
            spools = enumerate(_spools_of(reading.entries_in(opened, layout), size))
            return reading.tally, [
                Portion(file, 0, weight, spool=keep(number, spool))
                for number, (spool, weight) in spools
            ]
    except Exception as error:
        return FileTally(error=cause_of(error)), []


def _cut_in_place(
    opened: OpenFile, layout: Layout, text: Text, options: ReadOptions, size: int, resume_at: int
) -> tuple[FileTally, list[Portion]]:
    """The start is read a second time, by itself, so that the one pass need not parse anything."""
    file, delimiter = opened.file, layout.delimiter

    def from_start() -> Text:
        return Text(stored_chunks(file), options.encoding)

    reading, again = FileReading(file, options), layout._replace(text=from_start())
    choice, _ = reading.choose(read_records(opened.source, again, options), again)
    header = _header_of(from_start(), delimiter, options) if delimiter else ()

    def may_cut(chunk: bytes, at: int, offset: int) -> bool:
        return offset >= OPENING_BYTES and starts_row(chunk, at, delimiter, len(header))

    first = 0 if delimiter else resume_at
    cuts, end = _cuts(text.chunks(), first, size, may_cut if delimiter else None)
    lines = Lines(text.encoding, delimiter, header, choice)
    spans = pairwise([*cuts, (end, 0)])
    portions = [Portion(file, start, stop, row, lines) for (start, row), (stop, _) in spans]
    survey = Survey(opened.content(can_resume=not delimiter), reading.description, first > 0)
    return FileTally(survey), portions


def _header_of(text: Text, delimiter: str, options: ReadOptions) -> tuple[str, ...]:
    rows = (row for row in delimited_rows(text, delimiter) if not is_blank(row[1]))
    table = Table(options, delimiter)
    table.read_top(list(islice(rows, TOP_ROWS)))
    return table.header


def _cuts(
    chunks: Iterable[bytes],
    start: int,
    size: int,
    may_cut: Callable[[bytes, int, int], bool] | None,
) -> tuple[list[tuple[int, int]], int]:
    """The offset and the row of a line about every `size` bytes from `start`, and the end."""
    cuts = [] if start else [(0, 1)]
    done, rows, wanted = 0, 1, start or size
    for chunk in chunks:
        is_break = np.frombuffer(chunk, np.uint8) == ord("\n")
        tries = _TRIES_IN_A_CHUNK
        while tries and (at := chunk.find(b"\n", max(wanted - done - 1, 0)) + 1):
            if may_cut and not may_cut(chunk, at, done + at):
                wanted, tries = done + at + 1, tries - 1
                continue
            cuts.append((done + at, rows + int(np.count_nonzero(is_break[:at]))))
            wanted = done + at + size
        done, rows = done + len(chunk), rows + int(np.count_nonzero(is_break))
    return cuts, done


def _range_entries(
    portion: Portion, lines: Lines, reading: FileReading, options: ReadOptions
) -> Iterator[Entry]:
    file = portion.file
    try:
        chunks = stored_chunks(file, portion.start, portion.end)
        text = Text(chunks, lines.encoding or "utf-8", lambda: has_grown(file))
        table = Table(options, lines.delimiter, lines.header if portion.start else ())
        records: Iterable[Record]
        if lines.delimiter:
            records = table.records(delimited_rows(text, lines.delimiter, portion.first_row))
        else:
            records = enumerate(text.utf8_lines(), portion.first_row)
        yield from reading.pick(records, lines.choice)
        if portion.end < file.size and table.header != lines.header:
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
        weight += len(lines[-1]) * (_PAGE_SLOWNESS if entry.is_page else 1)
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

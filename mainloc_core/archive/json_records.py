"""JSON Lines, and JSON arrays of any size."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import IO

from mainloc_core.archive.content import CHUNK
from mainloc_core.archive.records import LONGEST_RECORD, Fault, Fields, Record
from mainloc_core.errors import UnreadableFileError

# Numbers stay as they were written. NaN is what pandas leaves in an empty field.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_NOT_AN_OBJECT = "not a JSON object"
_FIRST_KEY, _CLOSES_ARRAY = re.compile(r'\{\s*("[^"]*")'), re.compile(r"\}\s*\]\s*\Z")
_BETWEEN_VALUES = re.compile(r"[\s,]*")


def line_records(text: IO[str], first_row: int = 1) -> Iterator[Record]:
    for row in count(first_row):
        line = text.readline(LONGEST_RECORD)
        if not line:
            return
        if len(line) == LONGEST_RECORD and line[-1] != "\n":
            yield row, Fault.of(f"too long: the line has over {LONGEST_RECORD:,} characters", line)
            while line and line[-1] != "\n":
                line = text.readline(CHUNK)
        elif not line.isspace():
            yield row, line


def parse_line(line: str) -> Fields | Fault:
    try:
        # Files that were joined end to end keep their byte-order marks.
        value = _DECODER.decode(line.removeprefix("\ufeff"))
        return value if isinstance(value, dict) else Fault.of(_NOT_AN_OBJECT, line.rstrip("\n"))
    except RecursionError:
        return Fault.of("broken JSON: it is nested too deeply", line.rstrip("\n"))
    except json.JSONDecodeError as error:
        return Fault.of(f"broken JSON: {error.msg} (character {error.pos + 1})", line.rstrip("\n"))


def array_records(text: IO[str]) -> Iterator[Record]:
    """The elements of an array, or objects one after another however they are indented."""
    buffer = text.read(CHUNK).removeprefix("\ufeff").lstrip()
    is_open = buffer.startswith("[")
    position, row = int(is_open), 1
    while True:
        position = _BETWEEN_VALUES.match(buffer, position).end()  # type: ignore[union-attr]
        if buffer.startswith("]" if is_open else "[", position):
            position, is_open = position + 1, not is_open
            continue
        try:
            value, end = _DECODER.raw_decode(buffer, position)
        except (json.JSONDecodeError, RecursionError) as error:
            end = _next_element(buffer, position, getattr(error, "pos", position + 1))
            if not end:
                buffer, position = buffer[position:], 0
                if (
                    more := text.read(max(CHUNK, len(buffer)))
                    if len(buffer) < LONGEST_RECORD
                    else ""
                ):
                    buffer += more
                    continue
                if not buffer and not is_open:
                    return
                if not (is_open and _CLOSES_ARRAY.search(buffer[-100:])):
                    raise UnreadableFileError(
                        f"record {row} is truncated, too long or broken JSON"
                    ) from error
                end = buffer.rindex("]")
            cause = getattr(error, "msg", "it is nested too deeply")
            yield row, Fault.of(f"broken JSON: {cause}", buffer[position:end])
            position, row = end, row + 1
        else:
            yield (
                row,
                value
                if isinstance(value, dict)
                else Fault.of(_NOT_AN_OBJECT, buffer[position:end]),
            )
            position, row = end, row + 1


def _next_element(buffer: str, broken: int, after: int) -> int:
    """Where the next object with the broken one's first key starts, or 0 if none is in sight."""
    opening = _FIRST_KEY.match(buffer, broken)
    found = opening and re.compile(rf",\s*\{{\s*{re.escape(opening[1])}").search(buffer, after)
    return found.start() if found else 0

"""JSON Lines, and JSON arrays of any size."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import IO, Any

from mainloc_core.archive.content import CHUNK
from mainloc_core.archive.records import LONGEST_RECORD, Fault, Fields, Record
from mainloc_core.errors import UnreadableFileError

# Numbers stay as they were written. NaN is what pandas leaves in an empty field.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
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
        return _fields(_DECODER.decode(line.removeprefix("\ufeff")))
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
            value, position = _DECODER.raw_decode(buffer, position)
        except RecursionError as error:
            raise UnreadableFileError(f"record {row} is nested too deeply") from error
        except json.JSONDecodeError as error:
            buffer, position = buffer[position:], 0
            more = text.read(max(CHUNK, len(buffer))) if len(buffer) < LONGEST_RECORD else ""
            if not more and (buffer or is_open):
                cause = "is truncated, too long or broken JSON"
                raise UnreadableFileError(f"record {row} {cause}: {error.msg}") from error
            if not more:
                return
            buffer += more
        else:
            yield row, _fields(value)
            row += 1


def _fields(value: Any) -> Fields | Fault:
    if isinstance(value, dict):
        return value
    return Fault.of("not a JSON object", json.dumps(value, ensure_ascii=False))

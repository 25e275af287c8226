"""Copies of records, for a file that can only be read from its start but must be shared out."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from mainloc_core.archive.articles import cell_text
from mainloc_core.archive.records import Fault, Record

_BYTES_PER_CHARACTER = 3


def spooled_records(spool: bytes) -> Iterator[Record]:
    return map(_unspooled, filter(None, spool.decode("utf-8", "surrogatepass").split("\n")))


def spools_of(records: Iterable[Record], size: int) -> Iterator[bytes]:
    lines: list[str] = []
    characters = 0
    for record in records:
        lines.append(_spooled(record))
        characters += len(lines[-1])
        if characters * _BYTES_PER_CHARACTER >= size:
            yield "".join(lines).encode("utf-8", "surrogatepass")
            lines, characters = [], 0
    if lines:
        yield "".join(lines).encode("utf-8", "surrogatepass")


def _spooled(record: Record) -> str:
    """The row, with a minus sign for a fault, then a tab and a line of JSON."""
    row, content = record
    if isinstance(content, Fault):
        return f"{-row}\t{json.dumps([content.reason, content.raw])}\n"
    if isinstance(content, str):
        return f"{row}\t{content}\n"
    cells: Any = {
        k: v if isinstance(v, str | list | dict) else cell_text(v) for k, v in content.items()
    }
    return f"{row}\t{json.dumps(cells, ensure_ascii=False, default=str)}\n"


def _unspooled(line: str) -> Record:
    row, _, content = line.partition("\t")
    return (-int(row), Fault(*json.loads(content))) if row[0] == "-" else (int(row), content)
